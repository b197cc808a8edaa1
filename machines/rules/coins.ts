import { below, minus, plus, type Amount } from "../model/amount.ts";
import { protocolOf, SATS } from "../model/asset.ts";
import { valueOf, type Evidence } from "../model/evidence.ts";
import type { Move } from "../model/move.ts";
import { DUST, minerFee, positionOf } from "./economics.ts";
import { carriageFees } from "./moves/carriage.ts";
import { MOVES } from "./moves/index.ts";

const INPUT_VBYTES = 58;

/**
 * The wallet's coins that a splice is told to spend, largest first. The SDK prefers small coins and budgets for a
 * fixed number of them, so when the wallet chooses, a stranger's dust makes every splice fail.
 */
export function coinsFor(move: Move, evidence: Evidence): string[] | undefined {
  const [coins, position] = [valueOf(evidence.l1)?.aboveDust, positionOf(evidence)];
  let due: Amount | undefined = position ? MOVES[move.kind].satsOnL1?.(move, position) : undefined;
  // The wallet picks the coins of an inscription or a stub by itself, and could pick one that the splice spends too.
  const preceded =
    protocolOf(move.asset) === "brc20" || (move.asset !== SATS && !!move.binding && carriageFees(move).length > 0);
  if (!coins || due === undefined || preceded) return undefined;
  const chosen: string[] = [];
  due = plus(due, DUST);
  for (const { outpoint, sats } of coins) {
    chosen.push(outpoint);
    due = minus(plus(due, minerFee(INPUT_VBYTES, move.feeRate)), sats);
    if (!below("0", due)) return chosen;
  }
  return undefined;
}
