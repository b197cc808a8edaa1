import { assign, setup } from "xstate";
import { effect, errorText, type OutsideEvent } from "../effect.ts";
import { refusal, refusalsIn, type Refusal, type SendOutcome } from "../refusal.ts";
import { LONG_WAIT, PATIENCE, pollMs } from "../transaction/networks.ts";
import type { SafePlan, SignedProposal } from "./plan.ts";
import type { Execution } from "./safe-executions.ts";
import type { Transfer } from "./transaction/model.ts";
import { showsReceipts } from "./transaction/rules.ts";
import { boundsRefusals } from "../transaction/bounds.ts";
import { type Simulation } from "./types.ts";

export interface ProposalInput {
  operationId: string;
  plan: Omit<SafePlan, "subject">;
}

export interface ProposalSighting {
  /** Whether the Safe has passed the proposal's nonce. */
  nonceUsed: boolean;
  /** The Safe's own event for that nonce and, where it is of this proposal, the tokens that the call moved. */
  execution: (Execution & { confirmations: number; final: boolean; transfers: Transfer[] }) | null;
  /** Whether the Safe's service has the proposal, so that the other owners can see it. */
  listed: boolean;
}

export interface ProposalContext extends ProposalInput {
  simulation: Simulation | null;
  signed: SignedProposal | null;
  sighting: ProposalSighting | null;
  refusals: Refusal[];
  problem: string | null;
  /** Reads and posts since it last rested. */
  tries: number;
}

const inputOf = ({ operationId, plan }: ProposalContext): ProposalInput => ({ operationId, plan });
const pauseOf = ({ plan, sighting }: ProposalContext): number =>
  pollMs(plan.network, !!sighting?.execution && plan.network.kind !== "fork");

const signingRefusals = ({ plan, simulation, problem }: ProposalContext): Refusal[] =>
  simulation
    ? boundsRefusals(plan.bounds, simulation)
    : [refusal("simulation_required", "simulated", "unknown", problem ?? "Nothing was simulated.")];

const isExecutedForGood = ({ sighting, signed }: ProposalContext): boolean =>
  !!sighting?.execution?.final && sighting.execution.safeTxHash === signed?.safeTxHash;

const recheck = { RECHECK: { target: "tracking", actions: "lookAfresh" } } as const;

/** A proposal counts as spending from its signature until the Safe has used its nonce, so it stays open that long. */
export const safeProposalMachine = setup({
  types: { input: {} as ProposalInput, context: {} as ProposalContext, events: {} as OutsideEvent },
  actors: {
    simulateProposal: effect<ProposalInput, Simulation>(),
    signProposal: effect<ProposalInput, SendOutcome>(),
    savedProposal: effect<ProposalInput, SignedProposal | null>(),
    postProposal: effect<ProposalInput, SendOutcome>(),
    trackProposal: effect<ProposalInput, ProposalSighting>(),
  },
  delays: { pause: ({ context }) => pauseOf(context) },
  guards: {
    mayTryAgain: ({ context }) => context.tries < PATIENCE,
    withinBounds: ({ context }) => signingRefusals(context).length === 0,
    savedInStore: (_, signed: SignedProposal | null) => signed !== null,
    signerFailed: ({ context }) => context.refusals.length > 0,
    executedWithItsTransfers: ({ context }) =>
      isExecutedForGood(context) &&
      showsReceipts(context.sighting?.execution ?? { transfers: [] }, context.plan.bounds),
    executedForGood: ({ context }) => isExecutedForGood(context),
    personConfirmsIt: ({ context, event }) =>
      event.type === "RESOLVE" &&
      event.decision === "applied" &&
      event.txid?.toLowerCase() === context.sighting?.execution?.hash,
    anotherExecutedForGood: ({ context }) => !!context.sighting?.execution?.final,
    executionNotFinal: ({ context }) => !!context.sighting?.execution,
    nonceUsedByNothingFound: ({ context }) => !!context.sighting?.nonceUsed && context.tries > LONG_WAIT,
    nonceUsed: ({ context }) => !!context.sighting?.nonceUsed,
    listedByService: ({ context }) => !!context.sighting?.listed,
  },
  actions: {
    noteFailure: assign(({ context, event }) => ({ problem: errorText(event), tries: context.tries + 1 })),
    lookAfresh: assign({ tries: 0, refusals: [] }),
  },
}).createMachine({
  id: "safe.proposal",
  version: "1",
  description: "Signs one call for a Safe, shows it to the other owners, and follows its nonce.",
  context: ({ input }) => ({
    ...input,
    ...{ simulation: null, signed: null, sighting: null, refusals: [], problem: null, tries: 0 },
  }),
  initial: "simulating",
  states: {
    simulating: {
      description: "Simulating the call as the Safe would make it",
      invoke: {
        src: "simulateProposal",
        input: ({ context }) => inputOf(context),
        onDone: { target: "checking", actions: assign({ simulation: ({ event }) => event.output, problem: null }) },
        onError: [
          {
            guard: "mayTryAgain",
            target: "unreadable",
            actions: "noteFailure",
          },
          { target: "checking", actions: assign({ simulation: null }) },
        ],
      },
    },
    unreadable: { description: "The node could not simulate it, and is asked again", after: { pause: "simulating" } },
    checking: {
      description: "Holding its effects to what was approved",
      always: [
        { guard: "withinBounds", target: "signing" },
        { target: "refused", actions: assign({ refusals: ({ context }) => signingRefusals(context) }) },
      ],
    },
    signing: {
      description: "Signing it, and saving it with its nonce",
      invoke: {
        src: "signProposal",
        input: ({ context }) => inputOf(context),
        onDone: {
          target: "loading",
          actions: assign({ refusals: ({ event }) => refusalsIn(event.output, "NOT_SIGNED", "signed", "not signed") }),
        },
        onError: "loading",
      },
    },
    loading: {
      description: "Asking the store for the signature. One that was not saved has never been posted",
      invoke: {
        src: "savedProposal",
        input: ({ context }) => inputOf(context),
        onDone: [
          {
            guard: { type: "savedInStore", params: ({ event }) => event.output },
            target: "posting",
            actions: assign({ signed: ({ event }) => event.output, tries: 0 }),
          },
          { guard: "signerFailed", target: "refused" },
          { target: "simulating" },
        ],
      },
    },
    posting: {
      description: "Posting the saved proposal to the Safe's service",
      invoke: {
        src: "postProposal",
        input: ({ context }) => inputOf(context),
        onDone: {
          target: "waiting",
          actions: assign(({ event: { output } }) => ({
            refusals: "refused" in output ? output.refused : [],
            problem: "unknown" in output ? output.unknown : null,
          })),
        },
        onError: "tracking",
      },
    },
    waiting: { description: "Waiting", after: { pause: "tracking" } },
    tracking: {
      description: "Reading the Safe's nonce and events, and looking the proposal up",
      invoke: {
        src: "trackProposal",
        input: ({ context }) => inputOf(context),
        onDone: {
          target: "deciding",
          actions: assign(({ context, event }) => ({ sighting: event.output, tries: context.tries + 1 })),
        },
        onError: [
          {
            guard: "mayTryAgain",
            target: "waiting",
            actions: "noteFailure",
          },
          { target: "untraced", actions: "noteFailure" },
        ],
      },
    },
    deciding: {
      description: "Deciding on what the chain and the service show",
      always: [
        { guard: "executedWithItsTransfers", target: "executed" },
        { guard: "executedForGood", target: "unproven" },
        { guard: "anotherExecutedForGood", target: "superseded" },
        { guard: "executionNotFinal", target: "waiting", actions: "lookAfresh" },
        { guard: "nonceUsedByNothingFound", target: "untraced" },
        { guard: "nonceUsed", target: "waiting" },
        { guard: "listedByService", target: "proposed", actions: assign({ problem: null }) },
        { guard: "mayTryAgain", target: "posting" },
        { target: "unposted" },
      ],
    },
    proposed: { description: "Proposed", on: recheck },
    unposted: { description: "Signed, and the Safe's service does not list it", on: recheck },
    untraced: { description: "Signed, and the chain does not show what became of it", on: recheck },
    unproven: {
      description: "Executed, and the chain does not show the tokens arriving",
      on: { ...recheck, RESOLVE: { guard: "personConfirmsIt", target: "executed" } },
    },
    executed: { description: "Executed by the Safe", type: "final" },
    superseded: { description: "Superseded: the Safe used its nonce for another transaction", type: "final" },
    refused: { description: "Refused before it was signed", type: "final" },
  },
});
