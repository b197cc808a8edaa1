import { lt, minus } from "../../amount.ts";
import { balanceOf, quantity, SATS } from "../model/asset.ts";
import type { Attempt } from "../model/attempt.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import { valueOf, type Evidence } from "../model/evidence.ts";
import type { Check } from "./check.ts";
import { layerOf } from "./steps/index.ts";
import { stuckWork } from "./stuck.ts";

/** For coins that the wallet has locked with no reservation. */
export const HOW_TO_FREE_COINS =
  "A payment that has left the mempool keeps its coins locked, and may still confirm. Broadcast it again or unlock " +
  "them, in the wallet itself. If that offers no way, only the wallet's maker can free them. Other coins can still " +
  "be spent, so adding sats to the wallet's L1 address lets payments go on.";

export const LOCKS_UNLISTED = "This wallet does not tell; it is left to the wallet.";

export const MAYBE_LOCKED = `The indexer listed enough sats for this, so the wallet may have locked them. ${HOW_TO_FREE_COINS}`;

/**
 * The gate lets a step out only if the indexer lists enough sats for it. So where a wallet does not list its locks, its
 * refusal for want of sats on L1 is the only sign of them.
 */
export function suggestsLockedCoins({ request, reply, status }: Attempt, gate: Check[]): boolean {
  if (reply?.result !== "rejected" || status?.found || layerOf(request.step) !== "btc_l1") return false;
  return gate.some(({ message }) => message === LOCKS_UNLISTED) && /\bno (enough )?plain sats/.test(reply.error);
}

/**
 * Locks that outlast any payment, where no stuck reservation explains them. A person may lock a coin on purpose, so
 * they count only when they hold more than they leave free.
 */
export function stuckCoins(evidence: Evidence): Refusal | null {
  const { at, limits, lockedSince = at } = evidence;
  const l1 = valueOf(evidence.l1);
  if (!l1 || at - lockedSince <= limits.staleMs || stuckWork(evidence)) return null;
  if (!lt(minus(balanceOf(l1.balances, SATS), l1.lockedSats), l1.lockedSats)) return null;
  const message =
    `The wallet has kept ${quantity(l1.lockedSats)} on L1 locked for over ${Math.round(limits.staleMs / 60_000)} min, ` +
    `and nothing in a block or mempool spends them. ${HOW_TO_FREE_COINS}`;
  return refusal("TRANSACTION_STUCK", "unlocked", "locked", message);
}
