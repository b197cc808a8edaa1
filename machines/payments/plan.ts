import { assign, setup } from "xstate";
import { effect, type OutsideEvent } from "../effect.ts";
import { isEqual } from "../equal.ts";
import type { Refusal } from "../refusal.ts";
import {
  countOf,
  dueRows,
  goesOnByItself,
  lookRequestOf,
  needsPerson,
  withChanges,
  type Change,
  type Look,
  type LookRequest,
  type PlanContext,
  type PlanInput,
} from "./rules.ts";

const afterLook = ({ rows }: PlanContext, { changes, held, cancelled }: Look): Partial<PlanContext> => ({
  ...{ held, cancelled, recheck: false },
  rows: withChanges(rows, changes),
});

/** Pays a list through one operation for each payment. It sends nothing itself. */
export const paymentsMachine = setup({
  types: { input: {} as PlanInput, context: {} as PlanContext, events: {} as OutsideEvent },
  actors: {
    checkFunds: effect<PlanInput["needs"], Refusal[]>(),
    look: effect<LookRequest, Look>(),
    startPayments: effect<number[], Change[]>(),
  },
  delays: { pause: 3_000 },
  guards: {
    fundsCoverAll: (_, refusals: Refusal[]) => refusals.length === 0,
    someMayStart: ({ context }) => dueRows(context).length > 0,
    someGoOnByThemselves: ({ context }) => goesOnByItself(context),
    someNeedAPerson: ({ context }) => needsPerson(context),
    allPaid: ({ context: { rows } }) => countOf(rows, "paid") === rows.length,
    onlySetbacks: (_, changes: Change[]) => changes.every(({ state }) => state === "waiting"),
    nothingChanged: ({ context }, { changes, held, cancelled }: Look) =>
      changes.length === 0 && cancelled === context.cancelled && isEqual(held, context.held),
  },
}).createMachine({
  id: "payments",
  version: "1",
  description: "Starts each payment once its locks are free, and follows them all to their ends.",
  context: ({ input: { needs, rows } }) => ({ needs, rows, held: {}, cancelled: false, recheck: false }),
  initial: "checkingFunds",
  states: {
    checkingFunds: {
      description: "Reading whether the balances still cover every payment",
      invoke: {
        src: "checkFunds",
        input: ({ context }) => context.needs,
        onDone: [
          { guard: { type: "fundsCoverAll", params: ({ event }) => event.output }, target: "looking" },
          {
            target: "looking",
            actions: assign({
              rows: ({ context, event: { output } }) =>
                context.rows.map((row) =>
                  row.state === "waiting" ? { ...row, state: "unpaid", refusal: output[0] } : row,
                ),
            }),
          },
        ],
      },
    },
    looking: {
      description: "Reading how the payments and their locks stand",
      invoke: {
        src: "look",
        input: ({ context }) => lookRequestOf(context, false),
        onDone: { target: "deciding", actions: assign(({ context, event }) => afterLook(context, event.output)) },
      },
    },
    deciding: {
      description: "Deciding what comes next",
      always: [
        { guard: "someMayStart", target: "starting" },
        { guard: "someGoOnByThemselves", target: "following" },
        { guard: "someNeedAPerson", target: "held" },
        { guard: "allPaid", target: "paid" },
        { target: "incomplete" },
      ],
    },
    starting: {
      description: "Checking the next payments afresh, and starting each once",
      invoke: {
        src: "startPayments",
        input: ({ context }) => dueRows(context),
        onDone: [
          {
            guard: { type: "onlySetbacks", params: ({ event }) => event.output },
            target: "pausing",
            actions: assign({ rows: ({ context, event }) => withChanges(context.rows, event.output) }),
          },
          {
            target: "looking",
            actions: assign({ rows: ({ context, event }) => withChanges(context.rows, event.output) }),
          },
        ],
      },
    },
    following: {
      description: "Waiting for a payment to move on, or for a lock",
      invoke: {
        src: "look",
        input: ({ context }) => lookRequestOf(context, true),
        onDone: [
          { guard: { type: "nothingChanged", params: ({ event }) => event.output }, target: "pausing" },
          { target: "deciding", actions: assign(({ context, event }) => afterLook(context, event.output)) },
        ],
      },
    },
    pausing: { description: "Waiting before the next look", after: { pause: "looking" } },
    held: {
      description: "All that is left waits for a person",
      on: { RECHECK: { target: "looking", actions: assign({ recheck: true }) } },
    },
    paid: { description: "Every payment is confirmed", type: "final" },
    incomplete: { description: "Not every payment was made", type: "final" },
  },
});
