import type { Attempt, Decision, Reply } from "../model/attempt.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import type { Evidence } from "../model/evidence.ts";
import { claimantOf, type Abandoned, type StepKind, type StepInput } from "../model/step.ts";
import { isBlocking, refusalsOf, type Check } from "../rules/check.ts";
import { objection, updateAttempt } from "../rules/reconcile.ts";
import { patienceMs } from "../rules/timing.ts";
import type { GateInput, GateOutput } from "../phases/gate.ts";

export type Ending = "confirmed" | "blocked" | "failed" | "drained" | "abandoned";

/** What every kind of step keeps, and hands to its workflow. */
export interface StepContext {
  stepInput: StepInput<StepKind>;
  attempts: number;
  refusals: Refusal[];
  /** A person's latest decision. */
  resolution: { decision: Decision; reviewed: boolean; objection: Refusal | null } | null;
  ending: Ending | null;
}

export interface OperationContext extends StepContext {
  stepInput: StepInput;
  /** The request that is, or may be, with the wallet. */
  attempt: Attempt | null;
  /** The one before it, which a retry that never left falls back to. */
  previous: Attempt | null;
  /** No retry may start after this. */
  retryBy: number | null;
  checks: Check[];
  abandoned: Abandoned[];
  /** The transaction that a person took for this step, although this store never sent its request. */
  adopted?: string;
}

export type OperationEvent = { type: "RECHECK" } | ({ type: "RESOLVE" } & Decision);

export const decisionIn = (event: Decision): Decision =>
  event.decision === "applied" ? { decision: "applied", txid: event.txid } : { decision: event.decision };

type Change = Partial<OperationContext>;

export const initialContext = (stepInput: StepInput): OperationContext => ({
  stepInput,
  attempt: null,
  previous: null,
  attempts: 0,
  retryBy: null,
  checks: [],
  refusals: [],
  abandoned: [],
  resolution: null,
  ending: null,
});

export function attemptOf({ attempt }: OperationContext): Attempt {
  if (!attempt) throw new Error("This state is reached only after a send.");
  return attempt;
}

/** Whether part of the plan has reached the wallet, or may have. */
export const hasBegun = ({ stepInput, attempt }: Pick<OperationContext, "stepInput" | "attempt">): boolean =>
  stepInput.index > 0 || attempt !== null;

export function gateInput({ stepInput, attempt, retryBy }: OperationContext): GateInput {
  const deadline =
    attempt && retryBy !== null ? Math.min(stepInput.planContext.deadline, retryBy) : stepInput.planContext.deadline;
  return {
    stepInput: { ...stepInput, planContext: { ...stepInput.planContext, deadline } },
    begun: hasBegun({ stepInput, attempt }),
  };
}

export function beginAttempt(
  { stepInput, attempt, attempts, retryBy }: OperationContext,
  { pass, checks }: GateOutput,
): Change {
  if (!pass) throw new Error("Nothing is sent without a gate pass.");
  const { baseline, limits, sendBy } = pass;
  const request = {
    id: `${claimantOf(stepInput)}/${attempts + 1}`,
    operationId: stepInput.planContext.operationId,
    step: stepInput.step,
    channelId: baseline.channelAddress?.address ?? null,
    sendBy,
    expiresAt: sendBy + limits.requestTimeoutMs,
    ...(baseline.coins && { coins: baseline.coins }),
  };
  return {
    checks,
    refusals: [],
    previous: attempt,
    attempts: attempts + 1,
    retryBy: (attempt ? retryBy : null) ?? sendBy + patienceMs(limits),
    attempt: { request, baseline, limits, reply: null, status: null, operatorTxid: null, watchedMs: 0, quietMs: 0 },
  };
}

export const noteRefusal = ({ checks }: GateOutput): Change => ({ checks, refusals: refusalsOf(checks) });

const rejectionOf = (error: string): Refusal =>
  refusal("WALLET_REJECTED", "accepted", "rejected", `The wallet refused the request: ${error}`);

const rejectionsOf = (attempt: Attempt | null): Refusal[] =>
  attempt?.reply?.result === "rejected" ? [rejectionOf(attempt.reply.error)] : [];

/** For a request that certainly did nothing, so it leaves no attempt of its own to follow. */
export function dropAttempt({ previous }: OperationContext, reply: Reply): Change {
  const reason =
    reply.result === "rejected"
      ? rejectionOf(reply.error)
      : refusal("GATE_PASS_EXPIRED", "fresh evidence", "stale", "The checks took so long that their result was stale.");
  return { attempt: previous, refusals: (reply.result === "rejected" && reply.refusals) || [reason] };
}

/** Keeps what the attempt is recognised by if it arrives after all. */
export function giveUp(context: OperationContext): Change {
  const { stepInput, attempt, abandoned } = context;
  const status = attempt?.status;
  if (!attempt || !status || (status.found && !status.replaced)) return {};
  const request: Abandoned = {
    requestId: attempt.request.id,
    operationId: stepInput.planContext.operationId,
    step: stepInput.step,
    // A person has seen the present candidates, so they are not news.
    baseline: { ...attempt.baseline, txids: [...attempt.baseline.txids, ...status.candidates] },
    at: status.at,
  };
  return { abandoned: [...abandoned.filter((it) => it.requestId !== request.requestId), request] };
}

export function noteNotApplied({ attempt, refusals }: OperationContext, why: string): Change {
  const verdict = refusal("NOT_APPLIED", "applied", "not applied", why);
  return { refusals: [...rejectionsOf(attempt), verdict, ...refusals] };
}

export function noteDrained({ attempt }: OperationContext): Change {
  const message =
    `The wallet emptied the channel's address on SatoshiNet with ${attempt?.status?.drain}, as every opening first does. ` +
    "The Core Node and both chains show that no funding and no channel followed.";
  return { refusals: [...rejectionsOf(attempt), refusal("NOT_APPLIED", "applied", "only its drain", message)] };
}

/** The transactions that the gate found with this step's effect, and that the store knows nothing of. */
export const duplicatesIn = (checks: Check[]): string[] =>
  checks.flatMap((it) =>
    isBlocking(it) && it.id === "duplicate" && it.clears === "needs_action" ? (it.txids ?? []) : [],
  );

/** A person's decision on those: one of them is this step, none of them is, or the step is given up. */
export function decideDuplicate({ stepInput, checks }: OperationContext, decision: Decision): Change {
  const found = duplicatesIn(checks);
  const unknown = decision.decision === "applied" && !found.includes(decision.txid);
  const message = `The payment that the store does not know is ${found.join(", or ")}.`;
  const resolution = {
    decision,
    reviewed: true,
    objection: unknown ? refusal("EVIDENCE_CONTRADICTS", "applied", "no match", message) : null,
  };
  if (unknown || decision.decision === "abandon") return { resolution };
  if (decision.decision === "applied") return { resolution, adopted: decision.txid, refusals: [] };
  const distinctFrom = [...(stepInput.step.distinctFrom ?? []), ...found];
  return { resolution, refusals: [], stepInput: { ...stepInput, step: { ...stepInput.step, distinctFrom } } };
}

/** The attempt as the person would have it. */
export function asDecided(context: OperationContext): Attempt {
  const decision = context.resolution?.decision;
  return decision?.decision === "applied" ? { ...attemptOf(context), operatorTxid: decision.txid } : attemptOf(context);
}

export function review(context: OperationContext, evidence: Evidence): Change {
  if (!context.resolution) return {};
  const { decision } = context.resolution;
  const attempt = updateAttempt(context.stepInput, asDecided(context), evidence);
  const against = objection(decision, attempt);
  // A refused decision is dropped, but not its read: what that showed counts against a retry.
  const kept = against ? updateAttempt(context.stepInput, attemptOf(context), evidence) : attempt;
  // RESOLVE stopped the child machine and lost its reads. Restart the quiet time, or a request that arrived could be retried.
  return { resolution: { decision, reviewed: true, objection: against }, attempt: { ...kept, quietMs: 0 } };
}
