import { assetsIn, SATS, type AssetId } from "../../model/asset.ts";
import type { AnyMove, Move } from "../../model/move.ts";
import { REOPEN_MIN } from "../economics.ts";
import { carrying, expandable, rebuildPicks, reopenPick, straysOf, totalOn, type Stray } from "../provenance.ts";
import { inSats, moveOf, type Setting } from "./forecast.ts";

// The moves that take up what already lies at the channel's address.

const subjectsOf = (picks: Stray[]): Pick<Move, "subjects" | "fresh"> => ({
  subjects: picks.map(({ outpoint }) => outpoint),
  fresh: picks.filter(({ provenance }) => provenance === "fresh").map(({ outpoint }) => outpoint),
});

/** What is still outside the channel after some moves. */
export const straysAfter = (moves: AnyMove[], { evidence }: Setting): Stray[] =>
  (straysOf(evidence) ?? []).filter(({ outpoint }) => !moves.some(({ subjects }) => subjects?.includes(outpoint)));

export function expandMove(kind: "expand" | "expand_all", asset: AssetId, strays: Stray[], setting: Setting): Move {
  const picks = carrying(strays, asset);
  return moveOf(kind, totalOn(picks, asset), inSats(setting), { asset, ...subjectsOf(picks) });
}

/** One move an asset, so that each has a gate of its own. An asset with any doubtful output is left out. */
export function expandEach(earlier: AnyMove[], setting: Setting): Move[] {
  const moves: Move[] = [];
  for (const asset of [SATS, ...assetsIn(...straysAfter(earlier, setting).map(({ assets }) => assets))]) {
    const picks = carrying(straysAfter([...earlier, ...moves], setting), asset);
    if (picks.length > 0 && picks.every(expandable)) moves.push(expandMove("expand_all", asset, picks, setting));
  }
  return moves;
}

export function reopenMove(setting: Setting): Move {
  const pick = reopenPick(straysAfter([], setting));
  return moveOf("reopen", pick?.sats ?? REOPEN_MIN, inSats(setting), subjectsOf(pick ? [pick] : []));
}

export function rebuildMove(setting: Setting): Move {
  const picks = rebuildPicks(straysAfter([], setting)).slice(0, 1);
  return moveOf("rebuild", totalOn(picks, SATS), inSats(setting), subjectsOf(picks));
}
