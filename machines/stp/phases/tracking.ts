import { assign, setup } from "xstate";
import { evidenceIn, isUnchanged, observe, outputOf } from "../effects.ts";
import type { Refusal } from "../model/codes.ts";
import type { Unchanged } from "../model/observation.ts";
import { FULL_READ_MS, probeOf } from "../rules/probes.ts";
import { amountUnseen, obstacle, reached, walletLeftBehind, type Milestone } from "../rules/progress.ts";
import { updateAttempt } from "../rules/reconcile.ts";
import { queryFor } from "../rules/attempt-status.ts";
import { backoffMs } from "../rules/timing.ts";
import { anomalyGuards, anomalyTransitions, isAssessed, when, type Watch } from "./anomalies.ts";

export interface TrackingInput extends Watch {
  milestone: Milestone;
}

export interface TrackingContext extends TrackingInput {
  verdict: "reached" | "unbacked" | "stuck";
  refusals: Refusal[];
  /** When a probe last showed no change. */
  probedAt?: number;
}

export type TrackingOutput = Pick<TrackingContext, "attempt" | "verdict" | "refusals">;

export const tracking = setup({
  types: { input: {} as TrackingInput, context: {} as TrackingContext, output: {} as TrackingOutput },
  actors: { observe },
  guards: {
    ...anomalyGuards,
    nothingNew: ({ event }) => isUnchanged(event),
    justRead: when(() => true),
    // A splicing-out or a close shows nothing on L1 until SatoshiNet has confirmed, so its reservation counts.
    noTrace: when(({ status, watchedMs, limits }) => {
      const expected = status.reservation?.pending && watchedMs < limits.settleMs;
      return !status.found && !expected;
    }),
    milestoneReached: when<TrackingContext>((attempt, { milestone }) => reached(attempt, milestone)),
    balanceWrong: when(({ status }) => status.walletShows === "wrongly" && status.gaps.length === 0),
    amountUnseen: when(amountUnseen),
    walletLeftBehind: when(walletLeftBehind),
    pastDeadline: when(({ status }, { stepInput }) => status.at >= stepInput.planContext.deadline),
  },
  delays: {
    poll: ({ context: { attempt, probedAt = 0 } }) => {
      const { status, limits } = attempt;
      if (!status) return limits.pollMs;
      const at = Math.max(status.at, probedAt);
      const dueInMs = Math.max(limits.pollMs, status.at + FULL_READ_MS - at);
      return Math.min(backoffMs(limits, at - status.changedAt), at > status.at ? dueInMs : Infinity);
    },
  },
}).createMachine({
  id: "tracking",
  version: "2",
  description: "Follows a request until the chains show one milestone. An eviction or a reorg only prolongs the wait.",
  context: ({ input }) => ({ ...input, verdict: "stuck", refusals: [] }),
  initial: "starting",
  states: {
    starting: {
      description: "The read that ended the last stage also serves this one",
      always: [{ guard: "justRead", target: "judging" }, { target: "reading" }],
    },
    reading: {
      description:
        "Reading the reservation and each transaction on its own layer, unless a probe shows that nothing is new",
      invoke: {
        id: "observe",
        src: "observe",
        input: ({ context: { stepInput, attempt, probedAt } }) => {
          const probe = probeOf(stepInput, attempt, probedAt !== undefined);
          return { ...queryFor(stepInput, attempt), ...(probe && { probe }) };
        },
        onDone: [
          {
            guard: "nothingNew",
            target: "waiting",
            actions: assign({ probedAt: ({ event }) => outputOf<Unchanged>(event).unchangedAt }),
          },
          {
            target: "judging",
            actions: assign({
              attempt: ({ context, event }) => updateAttempt(context.stepInput, context.attempt, evidenceIn(event)),
            }),
          },
        ],
      },
    },
    judging: {
      description: "Success is evidence, never the wallet's word",
      always: [
        ...anomalyTransitions,
        { guard: "noTrace", target: "unbacked" },
        { guard: "milestoneReached", target: "reached" },
        { guard: "balanceWrong", target: "needsPerson" },
        { guard: "amountUnseen", target: "needsPerson" },
        { guard: "walletLeftBehind", target: "needsPerson" },
        { guard: "pastDeadline", target: "needsPerson" },
        { target: "waiting" },
      ],
    },
    waiting: { description: "Waiting for the chains", after: { poll: "reading" } },
    reached: {
      description: "This milestone and all before it hold",
      type: "final",
      entry: assign({ verdict: "reached" }),
    },
    unbacked: {
      description: "Nothing backs the wallet's answer",
      type: "final",
      entry: assign({ verdict: "unbacked" }),
    },
    needsPerson: {
      description: "Waiting will not help",
      type: "final",
      entry: assign({ refusals: ({ context: { attempt } }) => (isAssessed(attempt) ? [obstacle(attempt)] : []) }),
    },
  },
  output: ({ context: { attempt, verdict, refusals } }) => ({ attempt, verdict, refusals }),
});
