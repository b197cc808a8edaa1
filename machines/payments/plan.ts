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
  type Look,
  type LookRequest,
  type PlanContext,
  type PlanInput,
} from "./rules.ts";
import {
  isApprovedWithPlan,
  isRefusedBy,
  notApproved,
  overShare,
  reasonOf,
  refusalsOf,
  type Cleared,
  type Prepared,
  type Standing,
  type Turn,
} from "./turn.ts";

const PAUSE_MS = 3_000;

const afterLook = ({ rows }: PlanContext, { changes, held, cancelled }: Look): Partial<PlanContext> => ({
  ...{ held, cancelled, recheck: false },
  rows: withChanges(rows, changes),
});

/** The payment that is being judged. */
const turnIn = ({ turns }: PlanContext): Turn => turns[0] as Turn;

const when =
  (holds: (turn: Turn) => boolean) =>
  ({ context }: { context: PlanContext }): boolean =>
    holds(turnIn(context));

function settled(context: PlanContext, standingOf: (turn: Turn) => Standing): Partial<PlanContext> {
  const turn = turnIn(context);
  const rows = withChanges(context.rows, [{ ...standingOf(turn), index: turn.index }]);
  return { rows, turns: context.turns.slice(1) };
}

function cleared(context: PlanContext): Partial<PlanContext> {
  const turn = turnIn(context);
  const { intent } = turn.prepared as Prepared;
  const next = { index: turn.index, intent, approved: isApprovedWithPlan(turn) };
  return { cleared: [...context.cleared, next], turns: context.turns.slice(1) };
}

/** Pays a list through one operation for each payment. It sends nothing itself. */
export const paymentsMachine = setup({
  types: { input: {} as PlanInput, context: {} as PlanContext, events: {} as OutsideEvent },
  actors: {
    checkFunds: effect<PlanInput["needs"], Refusal[]>(),
    sleep: effect<number, null>(),
    look: effect<LookRequest, Look>(),
    preparePayments: effect<number[], Turn[]>(),
    startPayments: effect<Cleared[], Turn[]>(),
  },
  delays: { pause: PAUSE_MS },
  guards: {
    fundsCoverAll: (_, refusals: Refusal[]) => refusals.length === 0,
    someMayStart: ({ context }) => dueRows(context).length > 0,
    someGoOnByThemselves: ({ context }) => goesOnByItself(context),
    someNeedAPerson: ({ context }) => needsPerson(context),
    allPaid: ({ context: { rows } }) => countOf(rows, "paid") === rows.length,
    someToJudge: ({ context }) => context.turns.length > 0,
    someAreCleared: ({ context }) => context.cleared.length > 0,
    allStillWait: ({ context: { due, rows } }) => due.every((index) => rows[index]?.state === "waiting"),
    hasOperation: when(({ latest }) => !!latest && (latest.ofThisRun || latest.standing.state !== "unpaid")),
    takenOver: when((turn) => isRefusedBy(turn, "TAKEN_OVER")),
    anotherListMadeIt: when((turn) => isRefusedBy(turn, "ALREADY_PAID")),
    intentExpired: when((turn) => isRefusedBy(turn, "intent_ttl")),
    refusedForGood: when((turn) => refusalsOf(turn).some(({ retryable }) => !retryable)),
    lockIsBusy: when(({ failure }) => !!failure && failure.refusals.length > 0),
    errorMayPass: when(({ failure }) => failure?.code === "error"),
    cannotBeMade: when(({ failure }) => !!failure && failure.code !== "approval_required"),
    aboveItsShare: when((turn) => overShare(turn).length > 0),
    refusedForNow: when((turn) => refusalsOf(turn).length > 0),
    approvedWithPlan: when(isApprovedWithPlan),
    needsNoPerson: when(({ prepared }) => prepared?.reasonsToAsk.length === 0),
    nothingChanged: ({ context }, { changes, held, cancelled }: Look) =>
      changes.length === 0 && cancelled === context.cancelled && isEqual(held, context.held),
  },
  actions: {
    followIt: assign(({ context }) => settled(context, ({ latest }) => latest?.standing as Standing)),
    keepWaiting: assign(({ context }) => settled(context, () => ({ state: "waiting" }))),
    countSetback: assign(({ context }) => settled(context, (it) => ({ state: "waiting", refusal: reasonOf(it) }))),
    leaveUnpaid: assign(({ context }) => settled(context, (it) => ({ state: "unpaid", refusal: reasonOf(it) }))),
    leaveAboveShare: assign(({ context }) =>
      settled(context, (it) => ({ state: "unpaid", refusal: overShare(it)[0] })),
    ),
    leaveUnapproved: assign(({ context }) => settled(context, (it) => ({ state: "unpaid", refusal: notApproved(it) }))),
    clearIt: assign(({ context }) => cleared(context)),
  },
}).createMachine({
  id: "payments",
  version: "1",
  description: "Starts each payment once its locks are free, and follows them all to their ends.",
  context: ({ input: { needs, rows } }) => ({
    ...{ needs, rows, held: {}, cancelled: false, recheck: false },
    ...{ due: [], turns: [], cleared: [] },
  }),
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
        { guard: "someMayStart", target: "preparing" },
        { guard: "someGoOnByThemselves", target: "following" },
        { guard: "someNeedAPerson", target: "held" },
        { guard: "allPaid", target: "paid" },
        { target: "incomplete" },
      ],
    },
    preparing: {
      description: "Having the next payments planned afresh",
      entry: assign({ due: ({ context }) => dueRows(context) }),
      invoke: {
        src: "preparePayments",
        input: ({ context }) => context.due,
        onDone: { target: "sorting", actions: assign({ turns: ({ event }) => event.output }) },
      },
    },
    sorting: {
      description: "Taking those payments one by one",
      always: [
        { guard: "someToJudge", target: "judging" },
        { guard: "someAreCleared", target: "starting" },
        { guard: "allStillWait", target: "backingOff" },
        { target: "looking" },
      ],
    },
    judging: {
      description: "Deciding on one payment, after it was prepared and again after a try at starting it",
      always: [
        { guard: "hasOperation", target: "started" },
        { guard: "takenOver", target: "setBack" },
        { guard: "anotherListMadeIt", target: "repeated" },
        { guard: "intentExpired", target: "setBack" },
        { guard: "refusedForGood", target: "refused" },
        { guard: "lockIsBusy", target: "queued" },
        { guard: "errorMayPass", target: "setBack" },
        { guard: "cannotBeMade", target: "refused" },
        { guard: "aboveItsShare", target: "aboveShare" },
        { guard: "refusedForNow", target: "setBack" },
        { guard: "approvedWithPlan", target: "cleared" },
        { guard: "needsNoPerson", target: "cleared" },
        { target: "unapproved" },
      ],
    },
    started: { description: "It has an operation, which is followed", entry: "followIt", always: "sorting" },
    queued: { description: "It waits for a lock", entry: "keepWaiting", always: "sorting" },
    setBack: { description: "It is tried again, a few times", entry: "countSetback", always: "sorting" },
    repeated: { description: "Unpaid: another list has made it", entry: "leaveUnpaid", always: "sorting" },
    refused: { description: "Unpaid: it is refused or cancelled", entry: "leaveUnpaid", always: "sorting" },
    aboveShare: { description: "Unpaid: it costs more than planned", entry: "leaveAboveShare", always: "sorting" },
    unapproved: { description: "Unpaid: it needs a person anew", entry: "leaveUnapproved", always: "sorting" },
    cleared: { description: "It may start", entry: "clearIt", always: "sorting" },
    starting: {
      description: "Starting each cleared payment once",
      invoke: {
        src: "startPayments",
        input: ({ context }) => context.cleared,
        onDone: { target: "sorting", actions: assign({ turns: ({ event }) => event.output, cleared: [] }) },
      },
    },
    // A devnet's clock moves only while a payment is under way, and here none may be.
    backingOff: {
      description: "Waiting before another try, by the engine's clock or in real time",
      after: { pause: "looking" },
      invoke: { src: "sleep", input: PAUSE_MS, onDone: "looking" },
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
