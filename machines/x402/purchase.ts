import { assign, setup } from "xstate";
import { effect, errorText, type OutsideEvent } from "../effect.ts";
import { refusal, refusalsIn, type SendOutcome } from "../refusal.ts";
import { LONG_WAIT, PATIENCE, pollMs } from "../transaction/networks.ts";
import {
  isDelivered,
  type Offer,
  type Preflight,
  type PurchaseContext as Context,
  type PurchaseInput,
  type Sighting,
} from "./model.ts";
import { approvedOffer, signingRefusals } from "./rules.ts";

/** How often one authorization is sent to a seller whose answers are lost. */
const REQUESTS_MAX = 3;

const inputOf = ({ operationId, plan }: Context): PurchaseInput => ({ operationId, plan });
const pauseOf = ({ plan, polls }: Context): number => pollMs(plan.network, polls > LONG_WAIT);

const mayAskAgain = ({ sighting, requests }: Context): boolean => sighting?.status === null && requests < REQUESTS_MAX;

/**
 * A payment counts once it is in any block. If a reorg takes it back, the seller can use the same authorization again,
 * and the caps have already counted it. Only the finding that it was not paid must wait for a final block.
 */
export const purchaseMachine = setup({
  types: { input: {} as PurchaseInput, context: {} as Context, events: {} as OutsideEvent },
  actors: {
    readOffer: effect<PurchaseInput, Preflight>(),
    authorize: effect<PurchaseInput & { offer: Offer | null }, SendOutcome>(),
    isAuthorized: effect<PurchaseInput, boolean>(),
    request: effect<PurchaseInput, SendOutcome<number>>(),
    trackPayment: effect<PurchaseInput, Sighting>(),
  },
  delays: { pause: ({ context }) => pauseOf(context) },
  guards: {
    offerStandsAndIsAffordable: ({ context }, preflight: Preflight) =>
      signingRefusals(context.plan, preflight).length === 0,
    mayReadAgain: ({ context }) => context.polls < PATIENCE,
    savedInStore: (_, saved: boolean) => saved,
    signerFailed: ({ context }) => context.refusals.length > 0,
    paidAndDelivered: ({ context: { sighting } }) => !!sighting?.payment && isDelivered(sighting.status),
    unusableForGood: ({ context: { sighting } }) =>
      !sighting?.payment && ["expired", "cancelled"].includes(sighting?.ended ?? ""),
    answerLostAndMayAskAgain: ({ context }) => mayAskAgain(context),
    paid: ({ context }) => !!context.sighting?.payment,
    overAndUnproven: ({ context }) => context.sighting?.ended === "unknown" && context.polls > LONG_WAIT,
  },
  actions: {
    noteFailure: assign(({ context, event }) => ({ problem: errorText(event), polls: context.polls + 1 })),
  },
}).createMachine({
  id: "x402.purchase",
  version: "1",
  description:
    "Signs one authorization for a resource, sends only that one, and lets the chain say whether it was paid.",
  context: ({ input }) => ({
    ...input,
    offer: null,
    sighting: null,
    refusals: [],
    problem: null,
    requests: 0,
    polls: 0,
  }),
  initial: "checking",
  states: {
    checking: {
      description: "Reading the offer again",
      invoke: {
        src: "readOffer",
        input: ({ context }) => inputOf(context),
        onDone: [
          {
            guard: { type: "offerStandsAndIsAffordable", params: ({ event }) => event.output },
            target: "signing",
            actions: assign(({ context, event }) => ({
              offer: approvedOffer(context.plan, event.output.offers) ?? null,
              problem: null,
              polls: 0,
            })),
          },
          {
            target: "refused",
            actions: assign({ refusals: ({ context, event }) => signingRefusals(context.plan, event.output) }),
          },
        ],
        onError: [
          { guard: "mayReadAgain", target: "unreadable", actions: "noteFailure" },
          {
            target: "refused",
            actions: assign({
              refusals: ({ event }) => [refusal("OFFER_CHANGED", "an offer", "unknown", errorText(event))],
            }),
          },
        ],
      },
    },
    unreadable: { description: "The offer could not be read, and is asked for again", after: { pause: "checking" } },
    signing: {
      description: "Signing the authorization, and saving it",
      invoke: {
        src: "authorize",
        input: ({ context }) => ({ ...inputOf(context), offer: context.offer }),
        onDone: {
          target: "loading",
          actions: assign({
            refusals: ({ event }) => refusalsIn(event.output, "NOT_SIGNED", "an answer", "none"),
            offer: null,
          }),
        },
        onError: "loading",
      },
    },
    loading: {
      description: "Asking the store for the authorization. One that was not saved has never been sent",
      invoke: {
        src: "isAuthorized",
        input: ({ context }) => inputOf(context),
        onDone: [
          { guard: { type: "savedInStore", params: ({ event }) => event.output }, target: "requesting" },
          { guard: "signerFailed", target: "refused" },
          { target: "checking" },
        ],
      },
    },
    requesting: {
      description: "Asking for the resource, with the saved authorization",
      entry: assign({ requests: ({ context }) => context.requests + 1 }),
      invoke: {
        src: "request",
        input: ({ context }) => inputOf(context),
        onDone: {
          target: "tracking",
          actions: assign(({ context: { sighting }, event: { output } }) => ({
            refusals: refusalsIn(output, "NO_ANSWER", "an answer", "none"),
            // What was delivered is given even while the chain cannot be read.
            sighting:
              "result" in output ? { payment: null, ended: null, ...sighting, status: output.result } : sighting,
          })),
        },
        onError: "tracking",
      },
    },
    tracking: {
      description: "Asking the chain whether the authorization was used",
      invoke: {
        src: "trackPayment",
        input: ({ context }) => inputOf(context),
        onDone: {
          target: "deciding",
          actions: assign(({ context, event }) => ({
            sighting: event.output,
            problem: null,
            polls: event.output.ended === context.sighting?.ended ? context.polls + 1 : 1,
          })),
        },
        onError: { target: "waiting", actions: "noteFailure" },
      },
    },
    deciding: {
      description: "Deciding on what the chain shows",
      always: [
        { guard: "paidAndDelivered", target: "delivered" },
        { guard: "unusableForGood", target: "unpaid" },
        { guard: "answerLostAndMayAskAgain", target: "pausing" },
        { guard: "paid", target: "undelivered" },
        { guard: "overAndUnproven", target: "untraced" },
        { target: "waiting" },
      ],
    },
    pausing: {
      description: "The answer was lost, and the same authorization is to be sent again",
      after: { pause: "requesting" },
    },
    waiting: { description: "Waiting for the authorization to be used, or to expire", after: { pause: "tracking" } },
    untraced: { description: "The node does not show whether the authorization was used", on: { RECHECK: "tracking" } },
    delivered: { description: "Paid, and delivered", type: "final" },
    undelivered: { description: "Paid, not delivered", type: "final" },
    unpaid: { description: "Not paid, and the authorization can no longer be used", type: "final" },
    refused: { description: "Refused before it was signed", type: "final" },
  },
});
