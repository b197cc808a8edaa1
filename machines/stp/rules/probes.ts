import type { Attempt } from "../model/attempt.ts";
import {
  valueOf,
  type Evidence,
  type IdleProbe,
  type PenaltyProbe,
  type Query,
  type TxProbe,
} from "../model/evidence.ts";
import type { StepInput } from "../model/step.ts";
import { repliedTxs } from "./attribution.ts";
import { isConfirmed } from "./reconcile.ts";
import { WATCH_INTERVAL_POLLS } from "./timing.ts";
import type { ChannelWatch } from "./watch.ts";

// When a wait may be spent on a few calls instead of a full read. A probe only ever prolongs a wait: nothing is sent,
// confirmed or given up on the strength of one.

/** What a probe cannot show, such as a failed reservation or a lost penalty, is noticed within this time. */
export const FULL_READ_MS = 600_000;

/** For a payment on SatoshiNet that has not been read yet. The wallet answers as it broadcasts, so no block has it at first. */
function firstProbeOf(attempt: Attempt, hasProbed: boolean): PenaltyProbe | TxProbe | undefined {
  const { reply, limits, baseline } = attempt;
  const { toBeRevoked: revoked, channel, channelAddress } = baseline;
  const [named, ...others] = repliedTxs(attempt);
  if (!reply || !named || others.length > 0 || !revoked || !channel || !channelAddress) return undefined;
  // The first full read notes the new commitment, so it comes no later than a watcher's would.
  const until = reply.at + WATCH_INTERVAL_POLLS * limits.pollMs;
  return hasProbed
    ? { ...named, confirmations: 0, until }
    : { revoked, channelId: channelAddress.address, point: channel.point, until };
}

/** The probe of the transaction that an attempt waits for, if nothing can end its stage before that has more confirmations. */
export function probeOf({ planContext }: StepInput, attempt: Attempt, hasProbed: boolean): Query["probe"] {
  const { status } = attempt;
  if (!status) return firstProbeOf(attempt, hasProbed);
  const awaited = status.trackedTxs.find((it) => !isConfirmed(it));
  if (!awaited?.txid || !awaited.visible || !status.found || status.gaps.length > 0 || status.breach) return undefined;
  const { layer, txid, confirmations } = awaited;
  return { layer, txid, confirmations, until: Math.min(status.at + FULL_READ_MS, planContext.deadline) };
}

/** All that the wallet and the policy say of a channel. Finished reservations only pile up. */
export function idleStateOf({ wallet, limits }: Pick<Evidence, "wallet" | "limits">): string {
  const own = valueOf(wallet);
  const reservations = own?.reservations.filter(({ state }) => state !== "finished");
  return JSON.stringify([{ ...own, reservations }, limits]);
}

/** The probe for the polls after a full read, if that found nothing wrong and nothing left to do. */
export function idleProbeOf({ state, alarm, problems }: ChannelWatch, evidence: Evidence): IdleProbe | null {
  const isIdle = state === "READY_SAFE" && !alarm && problems.length === 0 && !evidence.unfinished;
  return isIdle && !evidence.memory.penaltiesDue
    ? { state: idleStateOf(evidence), until: evidence.at + FULL_READ_MS }
    : null;
}
