import { assign, setup } from "xstate";
import { evidenceIn, observe } from "../effects.ts";
import type { Attempt } from "../model/attempt.ts";
import type { Refusal } from "../model/codes.ts";
import {
  anomaly,
  missingEvidence,
  hasSettled,
  countsAsQuiet,
  updateAttempt,
  watchPauseMs,
} from "../rules/reconcile.ts";
import { queryFor } from "../rules/attempt-status.ts";
import { patienceMs } from "../rules/timing.ts";
import { anomalyGuards, anomalyTransitions, isAssessed, when, type Watch } from "./anomalies.ts";

export interface UnknownResultContext extends Watch {
  verdict: "applied" | "not_applied" | "unclear";
  refusals: Refusal[];
}

export type UnknownResultOutput = Omit<UnknownResultContext, "stepInput">;

function explain(attempt: Attempt): Refusal[] {
  if (!isAssessed(attempt)) return [];
  const odd = anomaly(attempt.status);
  return odd ? [odd] : missingEvidence(attempt);
}

export const unknownResult = setup({
  types: { input: {} as Watch, context: {} as UnknownResultContext, output: {} as UnknownResultOutput },
  actors: { observe },
  guards: {
    ...anomalyGuards,
    oursFound: when(({ status }) => status.found),
    noTrace: when((attempt) => countsAsQuiet(attempt, attempt.status)),
    walletAsking: when(({ reply, status }) => reply?.result === "unknown" && status.at < (reply.askingUntil ?? 0)),
    userMayYetApprove: when(({ baseline }) => !!baseline.asksUser),
    stillSettling: when((attempt) => !hasSettled(attempt)),
    walletSaidOk: when(({ reply }) => reply?.result === "accepted"),
    peerAtBaseline: when(({ status }) => status.peer === "baseline"),
    // An outage or a slow reservation gets longer than a change that everything agrees on.
    mayYetShow: when(({ status, watchedMs, limits }, { stepInput }) => {
      if (status.unmined) return status.at < stepInput.planContext.deadline;
      const slow = status.gaps.length > 0 || status.reservation?.pending;
      return watchedMs < (slow ? patienceMs(limits) : limits.settleMs);
    }),
  },
  delays: { poll: ({ context }) => watchPauseMs(context.attempt) },
}).createMachine({
  id: "unknown-result",
  version: "2",
  description: "The specification's workflow D: finds out what became of a request that got no clear answer.",
  context: ({ input }) => ({ ...input, verdict: "unclear", refusals: [] }),
  initial: "reading",
  states: {
    reading: {
      description: "Comparing the wallet, the Core Node and both chains with the baseline",
      invoke: {
        id: "observe",
        src: "observe",
        input: ({ context }) => queryFor(context.stepInput, context.attempt),
        onDone: {
          target: "judging",
          actions: assign({
            attempt: ({ context, event }) => updateAttempt(context.stepInput, context.attempt, evidenceIn(event)),
          }),
        },
      },
    },
    judging: {
      description: "Looking for a new, unclaimed transaction with this effect",
      always: [
        ...anomalyTransitions,
        { guard: "oursFound", target: "applied" },
        { guard: "noTrace", target: "proving" },
        { guard: "mayYetShow", target: "waiting" },
        { target: "needsPerson" },
      ],
    },
    proving: {
      description: "No trace so far; a retry needs proof that none will come",
      always: [
        { guard: "walletAsking", target: "askingUser" },
        { guard: "stillSettling", target: "waiting" },
        { guard: "walletSaidOk", target: "needsPerson" },
        { guard: "userMayYetApprove", target: "needsPerson" },
        { guard: "peerAtBaseline", target: "notApplied" },
        { target: "needsPerson" },
      ],
    },
    waiting: {
      description: "The result is unknown; watching for the request's effect",
      after: { poll: "reading" },
    },
    askingUser: { description: "Waiting for the person at the wallet to approve it", after: { poll: "reading" } },
    applied: { description: "The request took effect", type: "final", entry: assign({ verdict: "applied" }) },
    notApplied: {
      description: "Proven never to have arrived",
      type: "final",
      entry: assign({ verdict: "not_applied" }),
    },
    needsPerson: {
      description: "The evidence does not settle it",
      type: "final",
      entry: assign({ refusals: ({ context }) => explain(context.attempt) }),
    },
  },
  output: ({ context: { attempt, verdict, refusals } }) => ({ attempt, verdict, refusals }),
});
