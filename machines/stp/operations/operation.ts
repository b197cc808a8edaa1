import { assign, setup } from "xstate";
import { isEqual } from "../../equal.ts";
import { evidenceIn, observe, outputOf, send } from "../effects.ts";
import type { Decision, Reply } from "../model/attempt.ts";
import type { StepInput } from "../model/step.ts";
import { WALLET_SHOWS, type Milestone } from "../rules/progress.ts";
import { isUnprovenRejection } from "../rules/reconcile.ts";
import { queryFor } from "../rules/attempt-status.ts";
import { ATTEMPTS_MAX, resendPauseMs } from "../rules/timing.ts";
import { gate, type GateOutput } from "../phases/gate.ts";
import { tracking, type TrackingOutput } from "../phases/tracking.ts";
import { unknownResult, type UnknownResultOutput } from "../phases/unknown-result.ts";
import {
  asDecided,
  attemptOf,
  beginAttempt,
  decideDuplicate,
  decisionIn,
  dropAttempt,
  duplicatesIn,
  gateInput,
  giveUp,
  hasBegun,
  initialContext,
  noteDrained,
  noteNotApplied,
  noteRefusal,
  review,
  type Ending,
  type OperationContext,
  type OperationEvent,
} from "./context.ts";

const replied = (event: object, result: Reply["result"]): boolean => outputOf<Reply>(event).result === result;
const judged = (event: object, verdict: (TrackingOutput | UnknownResultOutput)["verdict"]): boolean =>
  outputOf<TrackingOutput | UnknownResultOutput>(event).verdict === verdict;
const upheld = ({ resolution }: OperationContext, decision: Decision["decision"]): boolean =>
  resolution?.decision.decision === decision && resolution.objection === null;

const base = setup({
  types: {
    input: {} as StepInput,
    context: {} as OperationContext,
    output: {} as OperationContext,
    events: {} as OperationEvent,
  },
  actors: { gate, send, unknownResult, tracking, observe },
  guards: {
    // A retry goes ahead only on the very state that the proof was about.
    gatePassed: ({ context: { attempt }, event }) => {
      const { pass } = outputOf<GateOutput>(event);
      return !!pass && (!attempt || isEqual(attempt.baseline.channel, pass.baseline.channel));
    },
    mayBePaidAlready: ({ event }) => duplicatesIn(outputOf<GateOutput>(event).checks).length > 0,
    wasSent: ({ context }) => context.attempt !== null,
    accepted: ({ event }) => replied(event, "accepted"),
    rejected: ({ event }) => replied(event, "rejected"),
    rejectionUnproven: ({ context, event }) =>
      isUnprovenRejection({ ...attemptOf(context), reply: outputOf<Reply>(event) }),
    passExpired: ({ event }) => replied(event, "unsent"),
    rejectedForNow: ({ context, event }) => {
      const reply = outputOf<Reply>(event);
      return (
        reply.result === "rejected" &&
        reply.transient &&
        hasBegun({ stepInput: context.stepInput, attempt: context.previous })
      );
    },
    worthAnotherTry: ({ context }) => hasBegun(context) || context.attempts < ATTEMPTS_MAX,
    applied: ({ event }) => judged(event, "applied"),
    provenNotApplied: ({ event }) => judged(event, "not_applied"),
    drained: ({ context }) => !!context.attempt?.status?.drain,
    // Asking again would only be refused again, unless the plan is under way and the reason is one that passes.
    refusedForGood: ({ context: { stepInput, attempt, previous } }) =>
      attempt?.reply?.result === "rejected" && !(attempt.reply.transient && hasBegun({ stepInput, attempt: previous })),
    mayRetry: ({ context: { abandoned, attempt, retryBy } }) =>
      // On mainnet an approval covers one request, so a person approves the next one afresh.
      attempt?.limits.network !== "mainnet" &&
      abandoned.length < ATTEMPTS_MAX &&
      (attempt?.status?.at ?? Infinity) < (retryBy ?? 0),
    reached: ({ event }) => judged(event, "reached"),
    unbacked: ({ event }) => judged(event, "unbacked"),
    appliedUpheld: ({ context }) => upheld(context, "applied"),
    notAppliedUpheld: ({ context }) => upheld(context, "not_applied"),
    abandonChosen: ({ context }) => upheld(context, "abandon"),
    abandonUnsent: ({ event }) => event.type === "RESOLVE" && event.decision === "abandon",
  },
  delays: { pause: ({ context }) => resendPauseMs(context.attempts) },
  actions: {
    beginAttempt: assign(({ context, event }) => beginAttempt(context, outputOf(event))),
    noteRefusal: assign(({ event }) => noteRefusal(outputOf(event))),
    forbidRetry: assign({ retryBy: 0 }),
    noteReply: assign({ attempt: ({ context, event }) => ({ ...attemptOf(context), reply: outputOf<Reply>(event) }) }),
    dropAttempt: assign(({ context, event }) => dropAttempt(context, outputOf(event))),
    noteAttempt: assign({ attempt: ({ event }) => outputOf<TrackingOutput>(event).attempt }),
    noteRefusals: assign({ refusals: ({ event }) => outputOf<TrackingOutput>(event).refusals }),
    clearRefusals: assign({ refusals: [] }),
    giveUp: assign(({ context }) => giveUp(context)),
    noteDrained: assign(({ context }) => noteDrained(context)),
    noteNotApplied: assign(({ context }, why: string) => noteNotApplied(context, why)),
    noteDecision: assign(({ context, event }) => {
      if (event.type !== "RESOLVE") return {};
      return { resolution: { decision: decisionIn(event), reviewed: context.attempt === null, objection: null } };
    }),
    decideDuplicate: assign(({ context, event }) =>
      event.type === "RESOLVE" ? decideDuplicate(context, decisionIn(event)) : {},
    ),
    review: assign(({ context, event }) => review(context, evidenceIn(event))),
    end: assign({ ending: (_, ending: Ending) => ending }),
  },
});

type StateConfig = Parameters<typeof base.createStateConfig>[0];

export interface TrackingStage {
  state: string;
  /** The role of the transaction that ends this stage. */
  milestone: Milestone;
  description: string;
}

const SAFETY_SNAPSHOT: TrackingStage = {
  state: "takingSafetySnapshot",
  milestone: WALLET_SHOWS,
  description: "Waiting for the wallet to show it, and taking a safety snapshot",
};

const resolvable = { RESOLVE: { target: "#reviewing", actions: "noteDecision" } } as const;

const unsent = {
  RESOLVE: [
    { guard: "wasSent", target: "reviewing", actions: "noteDecision" },
    { guard: "abandonUnsent", target: "blocked", actions: "noteDecision" },
  ],
} as const;

const refusalProven = {
  guard: "refusedForGood",
  target: "failed",
  actions: { type: "noteNotApplied", params: "The Core Node and both chains show that it did nothing." },
} as const;

const DUPLICATE_STATES: Record<string, StateConfig> = {
  possibleDuplicate: {
    description: "The wallet has made this payment without this store; stopped for a person",
    tags: "needsOperator",
    on: { RECHECK: "gating", RESOLVE: { target: "decidingDuplicate", actions: "decideDuplicate" } },
  },
  decidingDuplicate: {
    description: "It was this step, it was another payment, or the person gives up",
    always: [
      { guard: "appliedUpheld", target: "confirmed" },
      { guard: "notAppliedUpheld", target: "gating" },
      { guard: "abandonChosen", target: "abandoned" },
      { target: "possibleDuplicate" },
    ],
  },
};

const DRAINED_STATE: Record<string, StateConfig> = {
  drained: {
    description: "Refused after the channel's address was emptied on SatoshiNet; nothing left the wallet",
    type: "final",
    entry: { type: "end", params: "drained" },
  },
};

function stageStates(stages: TrackingStage[], ownTransaction: boolean): Record<string, StateConfig> {
  return Object.fromEntries(
    stages.map(({ state, milestone, description }, index): [string, StateConfig] => [
      state,
      {
        description,
        invoke: {
          id: "tracking",
          src: "tracking",
          input: ({ context }) => ({ stepInput: context.stepInput, attempt: attemptOf(context), milestone }),
          onDone: [
            { guard: "reached", target: stages[index + 1]?.state ?? "#confirmed", actions: "noteAttempt" },
            // A transaction that was once taken as ours is kept through an eviction. The wallet's record is not.
            ...(index === 0 || !ownTransaction
              ? [{ guard: "unbacked", target: "#reconciling", actions: "noteAttempt" } as const]
              : []),
            { target: "#needsOperator", actions: ["noteAttempt", "noteRefusals"] },
          ],
        },
      },
    ]),
  );
}

export type OperationMachine = ReturnType<typeof defineOperation>;

/** The statechart that every operation shares: gate, send once, then follow its own stages to the end. */
// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- only XState can spell a machine's type
export function defineOperation(
  id: string,
  description: string,
  stages: TrackingStage[],
  { ownTransaction = true, asksCoreNode = true, repeatable = false, drains = false } = {},
) {
  return base.createMachine({
    id,
    version: "2",
    description,
    context: ({ input }) => initialContext(input),
    initial: "gating",
    states: {
      gating: {
        description: "Checking that it is safe",
        invoke: {
          id: "gate",
          src: "gate",
          input: ({ context }) => gateInput(context),
          onDone: [
            { guard: "gatePassed", target: "sending", actions: "beginAttempt" },
            // What stopped the retry may be the first request, arriving late.
            { guard: "wasSent", target: "reconciling", actions: ["noteRefusal", "forbidRetry"] },
            ...(repeatable
              ? [{ guard: "mayBePaidAlready", target: "possibleDuplicate", actions: "noteRefusal" } as const]
              : []),
            { target: "blocked", actions: "noteRefusal" },
          ],
        },
        on: unsent,
      },
      ...(repeatable && DUPLICATE_STATES),
      sending: {
        description: "Sending the request, once; the decision is already on disk",
        invoke: {
          id: "send",
          src: "send",
          input: ({ context }) => attemptOf(context).request,
          onDone: [
            { guard: "accepted", target: "following", actions: "noteReply" },
            { guard: "passExpired", target: "notSent", actions: "dropAttempt" },
            { guard: "rejectionUnproven", target: "reconciling", actions: "noteReply" },
            { guard: "rejectedForNow", target: "notSent", actions: "dropAttempt" },
            { guard: "rejected", target: "turnedAway", actions: "dropAttempt" },
            { target: "reconciling", actions: "noteReply" },
          ],
          onError: "reconciling",
        },
      },
      notSent: {
        description: "The wallet certainly did nothing",
        always: [{ guard: "worthAnotherTry", target: "pausing" }, { target: "failed" }],
      },
      pausing: { description: "Waiting before asking the wallet again", after: { pause: "gating" }, on: unsent },
      turnedAway: {
        description: "The wallet refused; if this was a retry, the cause may be the first request, arriving late",
        always: [{ guard: "wasSent", target: "reconciling", actions: "forbidRetry" }, { target: "failed" }],
      },
      following: {
        description: "Following the transactions",
        entry: "clearRefusals",
        initial: (stages[0] ?? SAFETY_SNAPSHOT).state,
        states: stageStates([...stages, SAFETY_SNAPSHOT], ownTransaction),
        on: resolvable,
      },
      reconciling: {
        id: "reconciling",
        description: "The result is unknown; nothing is sent again without proof",
        invoke: {
          id: "unknownResult",
          src: "unknownResult",
          input: ({ context }) => ({ stepInput: context.stepInput, attempt: attemptOf(context) }),
          onDone: [
            { guard: "applied", target: "following", actions: "noteAttempt" },
            { guard: "provenNotApplied", target: "neverArrived", actions: ["noteAttempt", "giveUp"] },
            { target: "needsOperator", actions: ["noteAttempt", "noteRefusals"] },
          ],
        },
        on: resolvable,
      },
      neverArrived: {
        description: "The request is proven not to have taken effect; retries are bounded in number and age",
        always: [
          ...(drains ? [{ guard: "drained", target: "drained", actions: "noteDrained" } as const] : []),
          // Without the Core Node, only a wallet that asks its user gives an unproven refusal, and a person settles that.
          ...(asksCoreNode ? [refusalProven] : []),
          { guard: "mayRetry", target: "gating", actions: "clearRefusals" },
          {
            target: "failed",
            actions: { type: "noteNotApplied", params: "The request never arrived, and is not sent again." },
          },
        ],
      },
      needsOperator: {
        id: "needsOperator",
        description: "Stopped for a person; the wallet stays held",
        tags: "needsOperator",
        on: { RECHECK: { target: "reconciling", actions: "clearRefusals" }, ...resolvable },
      },
      reviewing: {
        id: "reviewing",
        description: "Checking a person's decision against fresh evidence",
        entry: "clearRefusals",
        invoke: {
          id: "observe",
          src: "observe",
          input: ({ context }) => queryFor(context.stepInput, asDecided(context)),
          onDone: { target: "deciding", actions: "review" },
        },
      },
      deciding: {
        description: "A decision that the evidence contradicts is refused",
        always: [
          ...(ownTransaction ? [{ guard: "appliedUpheld", target: "following" } as const] : []),
          {
            guard: "notAppliedUpheld",
            target: "failed",
            actions: ["giveUp", { type: "noteNotApplied", params: "A person found that the request did nothing." }],
          },
          { guard: "abandonChosen", target: "abandoned", actions: "giveUp" },
          { target: "reconciling" },
        ],
      },
      confirmed: {
        id: "confirmed",
        description: "Done, and proven by the chains",
        type: "final",
        entry: { type: "end", params: "confirmed" },
      },
      blocked: { description: "Refused before sending", type: "final", entry: { type: "end", params: "blocked" } },
      failed: { description: "Nothing moved", type: "final", entry: { type: "end", params: "failed" } },
      ...(drains && DRAINED_STATE),
      abandoned: {
        description: "A person stopped following it",
        type: "final",
        entry: { type: "end", params: "abandoned" },
      },
    },
    output: ({ context }) => context,
  });
}
