import { below, minus, type Amount } from "../../model/amount.ts";
import { balanceOf, quantity, SATS, type AssetId } from "../../model/asset.ts";
import { refusal, type Code, type Refusal } from "../../model/codes.ts";
import type { Activity, Layer, Place, Tx } from "../../model/evidence.ts";
import type { Baseline, Move } from "../../model/move.ts";
import { DUST, type Fee, type Position } from "../economics.ts";

/** A move, with what is needed to recognise it on a chain. */
export interface Scene {
  move: Move;
  baseline: Baseline;
  channelScript: string;
}

export interface LegPlan {
  role: string;
  layer: Layer;
  txid: string | null;
}

/** Everything that is particular to one kind of move. */
export interface MoveRules {
  /** The wallet's name for its reservation. */
  reservationType: string;
  /** The layer of the transaction by which the move is recognised. */
  layer: Layer;
  /** How far it advances the commit height. */
  heights: number;
  describe(move: Move): string;
  refuse(move: Move, position: Position): Refusal[];
  project(move: Move, position: Position, wallet: Place): { position: Position; fees: Fee[]; risks: string[] };
  hasEffect(tx: Tx, scene: Scene): boolean;
  /** The transactions that must confirm, in order. */
  legs(principal: string | null, activity: Activity, scene: Scene): LegPlan[];
  /** The changes to our side of the channel that are right; `null` where the channel begins or ends. */
  localChanges(move: Move): Amount[] | null;
}

export const spendsFrom = (tx: Pick<Tx, "inputs">, script: string): boolean =>
  tx.inputs.some((input) => input.script === script);

export const pays = (tx: Tx, script: string | undefined, asset: AssetId, amount: Amount): boolean =>
  tx.outputs.some(
    (output) => output.script === script && (asset === SATS ? output.sats : balanceOf(output.assets, asset)) === amount,
  );

/** The SatoshiNet transaction that the channel ledger pairs with an L1 one. */
function ledgerLeg(role: string, direction: string, l1TxId: string | null, activity: Activity): LegPlan {
  const entry = activity.ledger.find((it) => it.direction === direction && l1TxId && it.l1TxIds.includes(l1TxId));
  return { role, layer: "satoshinet", txid: entry?.l2TxId ?? null };
}

export const anchorOf = (l1TxId: string | null, activity: Activity): LegPlan =>
  ledgerLeg("anchor", "ascending", l1TxId, activity);
export const deAnchorOf = (l1TxId: string | null, activity: Activity): LegPlan =>
  ledgerLeg("de-anchor", "descending", l1TxId, activity);

/** Refuses when `has` is below `needs`. `explain` is given the amounts as words. */
export function shortOf(
  rule: Code,
  { needs, has, asset = SATS }: { needs: Amount; has: Amount; asset?: AssetId },
  explain: (words: { needs: string; has: string; gap: string }) => string,
): Refusal[] {
  if (!below(has, needs)) return [];
  const words = { needs: quantity(needs, asset), has: quantity(has, asset), gap: quantity(minus(needs, has), asset) };
  return [refusal(rule, needs, has, explain(words))];
}

/** Nodes relay nothing smaller, and the wallet checks only for 330, whatever the address. */
const dustAt = (script = ""): Amount => (script.startsWith("76a9") ? "546" : script.startsWith("a9") ? "540" : DUST);

export const aboveDust = (what: string, sats: Amount, to?: Place | null): Refusal[] =>
  shortOf(
    "AMOUNT_TOO_SMALL",
    { needs: dustAt(to?.script), has: sats },
    ({ needs, has }) => `${what} would be ${has}, and an L1 output needs at least ${needs}. Move a larger amount.`,
  );

export const affordsOnL1 = (rule: Code, what: string, needs: Amount, position: Position): Refusal[] =>
  shortOf(
    rule,
    { needs, has: balanceOf(position.l1, SATS) },
    (words) =>
      `${what} needs ${words.needs} on L1, fees included, and the wallet has ${words.has} in confirmed outputs ` +
      `that carry no asset. Add ${words.gap} to the wallet's L1 address.`,
  );

export const notToChannel = (move: Move, channel: Place | null): Refusal[] =>
  move.to && move.to.script === channel?.script
    ? [
        refusal(
          "INVALID_DESTINATION",
          "any other address",
          move.to.address,
          "The destination is the channel's own address, where no commitment would cover it. Name another address.",
        ),
      ]
    : [];
