import type { Attempt } from "../model/attempt.ts";
import { valueOf, type Evidence, type IdleProbe, type TxProbe } from "../model/evidence.ts";
import type { StepInput } from "../model/step.ts";
import { repliedTxs } from "./attribution.ts";
import { isConfirmed } from "./reconcile.ts";
import { STEP_RULES } from "./steps/index.ts";
import { WATCH_INTERVAL_POLLS } from "./timing.ts";
import type { ChannelWatch } from "./watch.ts";

// When a wait may be spent on a few calls instead of a full read. A probe only ever prolongs a wait: nothing is sent,
// confirmed or given up on the strength of one.

/** What a probe cannot show, such as a failed reservation or a lost penalty, is noticed within this time. */
export const FULL_READ_MS = 600_000;

/** The transaction that an attempt waits for, if nothing can end its stage before that has more confirmations. */
export function txProbeOf({ step, planContext }: StepInput, attempt: Attempt): TxProbe | undefined {
  const { status, reply, limits } = attempt;
  if (!status) {
    const [named, ...others] = repliedTxs(attempt);
    if (!reply || !named || others.length > 0 || !STEP_RULES[step.kind].onlyOnL2) return undefined;
    // The first full read copies the penalty of the commitment that was just revoked, so it comes no later than a
    // watcher's would.
    return { ...named, confirmations: 0, until: reply.at + WATCH_INTERVAL_POLLS * limits.pollMs };
  }
  const awaited = status.trackedTxs.find((it) => !isConfirmed(it));
  if (!awaited?.txid || !awaited.visible || !status.found || status.gaps.length > 0 || status.breach) return undefined;
  const { layer, txid, confirmations } = awaited;
  return { layer, txid, confirmations, until: Math.min(status.at + FULL_READ_MS, planContext.deadline) };
}

/** All that the wallet, the Core Node and the policy say of a channel. Finished reservations only pile up. */
export function idleStateOf({ wallet, peer, limits }: Pick<Evidence, "wallet" | "peer" | "limits">): string {
  const own = valueOf(wallet);
  const reservations = own?.reservations.filter(({ state }) => state !== "finished");
  return JSON.stringify([{ ...own, reservations }, valueOf(peer)?.channel, limits]);
}

/** The probe for the polls after a full read, if that found nothing wrong and nothing left to do. */
export function idleProbeOf({ state, alarm, problems }: ChannelWatch, evidence: Evidence): IdleProbe | null {
  const isIdle = state === "READY_SAFE" && !alarm && problems.length === 0 && !evidence.unfinished;
  return isIdle && !evidence.memory.penaltiesDue
    ? { state: idleStateOf(evidence), until: evidence.at + FULL_READ_MS }
    : null;
}
