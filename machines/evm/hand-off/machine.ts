import { assign, setup } from "xstate";
import { effect, errorText, type OutsideEvent } from "../../effect.ts";
import { refusal, type Refusal, type SendOutcome } from "../../refusal.ts";
import { ON_REQUEST } from "../../transaction/model.ts";
import { LONG_WAIT, pollMs } from "../../transaction/networks.ts";
import { bridgeMachine, type BridgeInput, type BridgeResult } from "../bridge.ts";
import { arrivedInFull, bridging, undelivered } from "../bridging.ts";
import type { Hex } from "../chains.ts";
import type { Delivery } from "../plan.ts";
import type {
  Check,
  ClaimRequest,
  DeliveryResult,
  Execution,
  HandOffContext,
  HandOffInput,
  OperationRef,
  Sighting,
  TrackRequest,
} from "./model.ts";
import { afterLook, evidenceOf, executionsWith, releaseRefusals, straySightings } from "./rules.ts";

/** A caller's request for the calls. `again` is their word that the wallet never got them. */
export type ReleaseEvent = { type: "RELEASE"; again: boolean };
type Sent = SendOutcome<DeliveryResult>;

const pauseOf = (context: HandOffContext): number =>
  pollMs(
    context.plan.network,
    context.polls > LONG_WAIT || (!!evidenceOf(context) && context.plan.network.kind !== "fork"),
  );

const unacknowledged = (words: string): Refusal[] => [refusal("NOT_ACKNOWLEDGED", "acknowledged", "unknown", words)];

const asLeft = ({ left, afterBlock, check }: HandOffContext): Partial<HandOffContext> => ({
  left: true,
  afterBlock: left ? afterBlock : (check as Check).simulation.block,
});

/** Only the policy's refusal, or a connection that was never made, shows that nothing left. */
function afterSend(context: HandOffContext, sent: Sent): Partial<HandOffContext> {
  if ("refused" in sent) return { refusals: sent.refused };
  if ("unknown" in sent) return { ...asLeft(context), refusals: unacknowledged(sent.unknown) };
  if ("unsent" in sent.result) return { problem: sent.result.unsent };
  const { proposal } = sent.result;
  return { ...asLeft(context), proposals: [...context.proposals, ...(proposal ? [proposal] : [])] };
}

function departure(context: HandOffContext): BridgeInput {
  const [{ network, account, delivery }, { hash, logRange }] = [context.plan, evidenceOf(context) as Execution];
  return { source: { network, account, hash, logRange }, delivery: delivery as Delivery };
}

const vouch = { guard: "personNamesHash", target: "tracking", actions: "noteVouched" } as const;
const atRest = { RECHECK: "tracking", RESOLVE: vouch } as const;
const giveAgain = { RELEASE: { guard: "walletNeverGotThem", target: "simulating", actions: "noteAsked" } } as const;

/**
 * The calls have no nonce, so once they have left they can be signed at any time, and more than once. Nothing on the
 * chain can rule that out, which is why no path leads from there to `refused`.
 */
export const handOffMachine = setup({
  types: { input: {} as HandOffInput, context: {} as HandOffContext, events: {} as OutsideEvent | ReleaseEvent },
  actors: {
    simulateHandOff: effect<OperationRef, Check>(),
    deliverCalls: effect<{ step: number }, Sent>(),
    trackHandOff: effect<TrackRequest, Sighting[]>(),
    claimExecution: effect<ClaimRequest, boolean>(),
    bridge: bridgeMachine,
  },
  delays: { pause: ({ context }) => pauseOf(context) },
  guards: {
    personCancels: ({ event }) => event.type === "RESOLVE" && event.decision === "not_applied",
    askedInTimeAndWithinBounds: ({ context }) => context.asked && releaseRefusals(context).length === 0,
    refusedBeforeAnythingLeft: ({ context }) => !context.left && context.refusals.length > 0,
    nothingHasLeft: ({ context }) => !context.left,
    nextProposalIsDue: ({ context: { to, proposals, plan, refusals, problem } }) =>
      to === "sato-os" && proposals.length < plan.steps.length && refusals.length === 0 && problem === null,
    walletNeverGotThem: ({ context, event }) =>
      event.type === "RELEASE" && event.again && context.to === "wallet" && context.sightings.length === 0,
    personNamesHash: ({ event }) =>
      event.type === "RESOLVE" && event.decision === "applied" && /^0x[\da-f]{64}$/i.test(event.txid ?? ""),
    carriedOutInFinalBlock: ({ context }) => !!evidenceOf(context)?.final,
    carriedOutNotFinal: ({ context }) => !!evidenceOf(context),
    hashMayYetBeMined: ({ context: { sightings, polls } }) =>
      sightings.some(({ pooled, executions }) => pooled || (executions.length === 0 && polls < LONG_WAIT)),
    didMoreOrCannotBeRead: ({ context }) => executionsWith(context, "unproven").length > 0,
    hashIsNotOfThisIntent: ({ context }) => straySightings(context).length > 0,
    proposalUnacknowledged: ({ context: { to, proposals, plan } }) =>
      to === "sato-os" && proposals.length < plan.steps.length,
    anotherOperationHasIt: (_, claimed: boolean) => !claimed,
    crossesChains: ({ context }) => context.plan.delivery !== null,
    arrivedInFull,
  },
  actions: {
    noteArrival: assign((_, arrival: BridgeResult) => ({ arrival })),
    noteAsked: assign({ asked: true, refusals: [], problem: null }),
    noteFailure: assign(({ context, event }) => ({ problem: errorText(event), polls: context.polls + 1 })),
    noteVouched: assign({
      vouched: ({ event }) => (event.type === "RESOLVE" ? (event.txid?.toLowerCase() as Hex) : null),
    }),
  },
}).createMachine({
  id: "evm.hand-off",
  version: "1",
  description: "Gives a plan's calls to another wallet, and holds the transactions that come back to the plan.",
  context: ({ input }) => ({
    ...input,
    ...{ asked: false, check: null, left: false, afterBlock: 0, proposals: [], refusals: [], problem: null },
    ...{ sightings: [], vouched: null, polls: 0, arrival: null },
  }),
  initial: "ready",
  states: {
    ready: {
      description: "Admitted, and its calls have not left",
      entry: assign({ asked: false }),
      on: {
        RELEASE: { target: "simulating", actions: "noteAsked" },
        RECHECK: "simulating",
        RESOLVE: {
          guard: "personCancels",
          target: "refused",
          actions: assign({ refusals: [refusal("CANCELLED", "confirmed", "cancelled", ON_REQUEST)] }),
        },
      },
    },
    simulating: {
      description: "Simulating the calls",
      invoke: {
        src: "simulateHandOff",
        input: ({ context: { operationId, plan } }) => ({ operationId, plan }),
        onDone: { target: "checking", actions: assign({ check: ({ event }) => event.output, problem: null }) },
        onError: { target: "routing", actions: "noteFailure" },
      },
    },
    checking: {
      description: "Holding their effects to what was approved, and the time to the intent's expiry",
      always: [
        { guard: "askedInTimeAndWithinBounds", target: "delivering" },
        { target: "routing", actions: assign({ refusals: ({ context }) => releaseRefusals(context) }) },
      ],
    },
    delivering: {
      description: "Giving the wallet its calls, or Sato OS one proposal",
      invoke: {
        src: "deliverCalls",
        input: ({ context }) => ({ step: context.proposals.length }),
        onDone: { target: "routing", actions: assign(({ context, event }) => afterSend(context, event.output)) },
        onError: {
          target: "routing",
          actions: assign(({ context }) =>
            afterSend(context, { unknown: "The process stopped while the calls were leaving." }),
          ),
        },
      },
    },
    routing: {
      description: "Deciding on what has left. A proposal that got no answer is never sent again",
      always: [
        { guard: "refusedBeforeAnythingLeft", target: "refused" },
        { guard: "nothingHasLeft", target: "ready" },
        { guard: "nextProposalIsDue", target: "delivering" },
        { target: "deciding" },
      ],
    },
    tracking: {
      description: "Looking up the hashes that came back",
      invoke: {
        src: "trackHandOff",
        input: ({ context: { operationId, plan, vouched } }) => ({ operationId, plan, vouched }),
        onDone: { target: "deciding", actions: assign(({ context, event }) => afterLook(context, event.output)) },
        onError: { target: "waiting", actions: "noteFailure" },
      },
    },
    deciding: {
      description: "Holding what the chain shows to the intent",
      always: [
        { guard: "carriedOutInFinalBlock", target: "claiming" },
        { guard: "carriedOutNotFinal", target: "waiting" },
        { guard: "hashMayYetBeMined", target: "waiting" },
        { guard: "didMoreOrCannotBeRead", target: "unproven" },
        { guard: "hashIsNotOfThisIntent", target: "mismatched" },
        { guard: "proposalUnacknowledged", target: "unacknowledged" },
        { target: "awaitingHash" },
      ],
    },
    waiting: { description: "Waiting for the chain", after: { pause: "tracking" }, on: { RESOLVE: vouch } },
    awaitingHash: { description: "Handed off", on: { ...atRest, ...giveAgain } },
    unacknowledged: { description: "Sent to Sato OS, which has not acknowledged all of it", on: atRest },
    mismatched: { description: "Handed off, and a hash that came back does not carry it out", on: atRest },
    unproven: { description: "Mined, and the chain does not show that it did the intent and no more", on: atRest },
    claiming: {
      description: "Reserving the hash, so that it confirms no other operation",
      invoke: {
        src: "claimExecution",
        input: ({ context }) => {
          const { operationId, plan } = context;
          return { operationId, plan, id: (evidenceOf(context) as Execution).id };
        },
        onDone: [
          { guard: { type: "anotherOperationHasIt", params: ({ event }) => event.output }, target: "tracking" },
          { guard: "crossesChains", target: "bridging" },
          { target: "confirmed" },
        ],
      },
    },
    bridging: bridging(departure),
    confirmed: { description: "Confirmed", type: "final" },
    undelivered,
    refused: { description: "Refused before its calls left", type: "final" },
  },
});
