import type { Attempt, Decision, TrackedTx, AttemptStatus } from "../model/attempt.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import type { Evidence } from "../model/evidence.ts";
import type { StepInput } from "../model/step.ts";
import { repliedTxs } from "./attribution.ts";
import { drains, isNegotiated, layerOf, STEP_RULES } from "./steps/index.ts";
import { assessAttempt } from "./attempt-status.ts";
import { answeredBy, backoffMs } from "./timing.ts";

export type AssessedAttempt = Attempt & { status: AttemptStatus };

export const isConfirmed = (trackedTx: TrackedTx): boolean => trackedTx.confirmations >= trackedTx.required;

/**
 * A refusal that does not prove that nothing left. The SDK passes the Core Node's text on unmarked, even from the
 * last round of a handshake, after our revocation secret has gone. And a wallet that asks its user reports a failure
 * of an approved request as it does a refusal to approve.
 */
export function isUnprovenRejection({ request: { step }, reply, baseline }: Attempt): boolean {
  if (reply?.result !== "rejected" || !reply.source) return false;
  const asksCoreNode = isNegotiated(step) || step.kind === "restore" || step.kind === "deploy_runes";
  return !!baseline.asksUser || (asksCoreNode && reply.source === "sdk");
}

/** Everything was read, and nothing shows that the request arrived. The Core Node's word may still be lacking. */
export const isQuiet = (it: AttemptStatus): boolean =>
  it.gaps.length === 0 &&
  it.wallet === "baseline" &&
  it.peer !== "moved" &&
  !it.pointSpent &&
  !it.drain &&
  !it.reservation &&
  !it.found &&
  it.candidates.length === 0;

/**
 * Whether a read counts towards the proof that the request did not take effect. An opening begins with a drain, and may
 * be refused only after that. The refusal ends the wallet's call, so such a drain is no sign of a funding to come.
 */
export const countsAsQuiet = ({ request: { step }, reply }: Attempt, status: AttemptStatus): boolean =>
  isQuiet(reply?.result === "rejected" && drains(step) ? { ...status, drain: null } : status);

/** The pause before the next read of an unknown result: even while proof builds up, and slower otherwise. */
export function watchPauseMs(attempt: Attempt): number {
  const { status, limits, watchedMs } = attempt;
  const even = Math.max(limits.pollMs, Math.ceil(limits.settleMs / 20));
  return status && countsAsQuiet(attempt, status) ? even : backoffMs(limits, watchedMs);
}

/** A clock that jumps forward passes for one pause of quiet, so the proof takes one more than the settling time. */
export const hasSettled = (attempt: Attempt): boolean =>
  attempt.quietMs >= attempt.limits.settleMs + watchPauseMs(attempt);

/** The attempt after one more read. Only observed time counts, so a restart or a clock jump is worth little. */
export function updateAttempt(stepInput: StepInput, attempt: Attempt, evidence: Evidence): AssessedAttempt {
  const before = attempt.status;
  const status = assessAttempt(stepInput, attempt, evidence);
  const elapsedMs = before ? evidence.at - Math.max(before.at, answeredBy(attempt)) : 0;
  const observedMs = Math.max(0, Math.min(elapsedMs, 2 * watchPauseMs(attempt)));
  const stillQuiet = before && countsAsQuiet(attempt, before) && countsAsQuiet(attempt, status);
  return {
    ...attempt,
    // The timeout that the request was sent under still bounds it.
    limits: { ...evidence.limits, requestTimeoutMs: attempt.limits.requestTimeoutMs },
    status,
    watchedMs: attempt.watchedMs + observedMs,
    quietMs: stillQuiet ? attempt.quietMs + Math.min(observedMs, watchPauseMs(attempt)) : 0,
  };
}

/** Evidence that no wait will explain, whether or not the result is known. */
export function anomaly(it: AttemptStatus): Refusal | null {
  const settled = it.mainTx?.attribution === "wallet" || it.mainTx?.attribution === "person";
  if (it.candidates.length > 1 && !settled) {
    const list = it.candidates.join(", ");
    const message = `Several new transactions have this effect: ${list}. Someone else may be using the wallet.`;
    return refusal("SEVERAL_CANDIDATES", "1", String(it.candidates.length), message);
  }
  if (it.misdirected) {
    const message = `The wallet answered with ${it.misdirected}, which does not move what was asked to where it was asked.`;
    return refusal("WRONG_EFFECT", "the requested effect", it.misdirected, message);
  }
  if (it.reservation?.failed && it.mainTx?.attribution !== "person") {
    const message = `The wallet's reservation ${it.reservation.id} failed. Check on both chains where the assets are.`;
    return refusal("RESERVATION_FAILED", "finished", "failed", message);
  }
  const replaced = it.replaced ? it.mainTx?.txid : it.replacedStubs;
  if (replaced) {
    const message = `Another transaction has spent the inputs of ${replaced}, which can no longer confirm.`;
    return refusal("TRANSACTION_REPLACED", replaced, "replaced", message);
  }
  return null;
}

/** Why an unknown result stays unknown. */
export function missingEvidence(attempt: AssessedAttempt): Refusal[] {
  const { reply } = attempt;
  if (reply?.result !== "rejected") return missingProof(attempt);
  const message = `The wallet refused the request (${reply.error}), but it can say so after the request has taken effect.`;
  return [...missingProof(attempt), refusal("WALLET_REJECTED", "accepted", "rejected", message)];
}

function missingProof({ status: it, reply, baseline, request }: AssessedAttempt): Refusal[] {
  if (it.gaps.length > 0) return it.gaps;
  if (it.reservation?.pending) {
    const message = `The wallet's reservation ${it.reservation.id} has made no transaction that the chains show.`;
    return [refusal("RESERVATION_STUCK", "a visible transaction", "none", message)];
  }
  if (it.wallet === "baseline" && it.peer === "moved") {
    const message =
      "The Core Node has moved on and the wallet has not, so the wallet's commitment may be revoked. " +
      "Do not force close. Use stp.recover.";
    return [refusal("PEER_STATE_MISMATCH", "both at the baseline", "the Core Node advanced", message)];
  }
  if (it.drain && isQuiet({ ...it, drain: null })) {
    const message =
      `The wallet began the request, since ${it.drain} emptied the channel's address on SatoshiNet, ` +
      "but no channel or funding has followed. If the wallet shows none either, use --abandon and prepare it again.";
    return [refusal("CHANNEL_CHANGED", "the baseline", it.drain, message)];
  }
  if (!isQuiet(it)) {
    const message =
      "The wallet or its channel has changed since the request was sent, but no transaction has the request's effect.";
    return [refusal("CHANNEL_CHANGED", "the baseline", "changed", message)];
  }
  if (reply?.result === "accepted") {
    const [named] = reply.txs;
    const message = named
      ? `The wallet answered with ${named.txid}, which is in no block or mempool. It may have been evicted, and come back.`
      : "The wallet accepted the request, but neither it nor the chains show any trace of it.";
    return [refusal("UNBACKED_ACCEPTANCE", "a reservation or a transaction", "none", message)];
  }
  if (baseline.asksUser) {
    const message =
      "The request shows no trace, but the wallet may still be asking its user about it. Approve or cancel it there, then resume or resolve this.";
    return [refusal("AUTH_REQUIRED", "an answer", "none", message)];
  }
  if (!isNegotiated(request.step)) {
    const message =
      "The chains show no trace of the payment, but this wallet does not list its locked outputs, so nothing proves that it signed none.";
    return [refusal("MISSING_RESERVATION_STATE", "the wallet's locks", "unknown", message)];
  }
  const message =
    "The wallet and the chains show no trace of the request, but only the Core Node's state could prove that " +
    "it never arrived, and the engine cannot read that.";
  return [refusal("MISSING_PEER_CHANNEL_STATE", "the Core Node at the baseline", "unknown", message)];
}

/** Why a signed transaction could exist although the chains show none. Nobody's word can rule that out. */
function mayBeSigned(attempt: AssessedAttempt): string | null {
  const { request, reply, status } = attempt;
  const [named] = repliedTxs(attempt);
  if (named) return `The wallet has named ${named.txid} for the request.`;
  const unproven = STEP_RULES[request.step.kind].needs === "wallet" && status.peer === "unknown";
  return unproven && layerOf(request.step) === "btc_l1" && reply?.result !== "rejected"
    ? "This wallet does not list its locked outputs, so it may have signed the payment."
    : null;
}

/** What speaks against a person's decision. Evidence that is only missing does not. */
export function objection(decision: Decision, attempt: AssessedAttempt): Refusal | null {
  const it = attempt.status;
  const object = (observed: string, message: string): Refusal =>
    refusal("EVIDENCE_CONTRADICTS", decision.decision, observed, message);
  if (decision.decision === "abandon") return null;
  if (decision.decision === "applied") {
    if (it.candidates.includes(decision.txid)) return null;
    const why = it.gaps[0]?.message ?? "Check the id.";
    return object("no match", `The chains show no new, unclaimed ${decision.txid} with this step's effect. ${why}`);
  }
  if (it.misdirected) return object(it.misdirected, `The request led to ${it.misdirected}. Use --abandon.`);
  const live = it.candidates[0] ?? (it.replaced ? null : it.mainTx?.txid);
  if (live) return object(live, `The request led to ${live}. Use --applied with it, or --abandon.`);
  if (it.drain) return object(it.drain, `The request led to ${it.drain}, which emptied the address. Use --abandon.`);
  if (it.reservation?.pending && !it.replaced) {
    return object(
      "pending",
      `The wallet is still working on reservation ${it.reservation.id}. Wait, or use --abandon.`,
    );
  }
  if (it.wallet === "baseline" && it.peer === "moved") {
    return object("the Core Node advanced", "The Core Node has moved on, so the request did arrive. Use --abandon.");
  }
  const finished = it.reservation?.named && !it.reservation.pending && !it.reservation.failed;
  const unexplained = (it.wallet === "moved" || it.pointSpent) && (it.gaps.length > 0 || it.walletShows === "yes");
  if (finished || (it.found && !it.replaced) || (unexplained && !it.replaced)) {
    return object(
      "the wallet advanced",
      "The wallet has moved on as if the request took effect. Wait, or use --abandon.",
    );
  }
  const signed = it.replaced || it.reservation?.failed ? null : mayBeSigned(attempt);
  if (signed)
    return object(
      "may be signed",
      `${signed} A node can drop a transaction and take it back later. Wait, or use --abandon.`,
    );
  const waitS = Math.ceil((answeredBy(attempt) + attempt.limits.settleMs - it.at) / 1000);
  if (waitS <= 0 || it.replaced || it.reservation?.failed) return null;
  return object("too early", `The request could still arrive for another ${waitS} s. Wait, or use --abandon.`);
}
