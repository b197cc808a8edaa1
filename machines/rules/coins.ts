import { valueOf, type Evidence } from "../model/evidence.ts";
import type { Move } from "../model/move.ts";
import { countCoins } from "./coin-selection.ts";
import { positionOf } from "./economics.ts";
import { isPreceded } from "./moves/carriage.ts";
import { MOVES } from "./moves/index.ts";

/** The SDK budgets a splice's fee for this many of the wallet's coins. */
export const SPLICE_COINS = 4;

/**
 * The wallet's coins that a splice is told to spend, largest first. The SDK prefers small coins and budgets for a
 * fixed number of them, so when the wallet chooses, a stranger's dust makes every splice fail.
 */
export function coinsFor(move: Move, evidence: Evidence): string[] | undefined {
  const [largest, position] = [valueOf(evidence.l1)?.largest, positionOf(evidence)];
  const spend = position && MOVES[move.kind].namedSpend?.(move, position);
  // The wallet picks the coins of an inscription or a stub by itself, and could pick one that the splice spends too.
  if (!largest || !spend || isPreceded(move)) return undefined;
  const { own, fewest } = countCoins(position.coins, spend, move.feeRate);
  const needed = countCoins(
    largest.map(({ sats }) => sats),
    spend,
    move.feeRate,
  ).fewest;
  return Math.max(own, fewest ?? 0) > SPLICE_COINS && needed
    ? largest.slice(0, needed).map(({ outpoint }) => outpoint)
    : undefined;
}
