import { below, floorTo, isMultipleOf, plus, times, type Amount } from "../../model/amount.ts";
import { assetsIn, balanceOf, protocolOf, quantity, SATS, type AssetId } from "../../model/asset.ts";
import { refusal, type Refusal } from "../../model/codes.ts";
import type { Utxo } from "../../model/evidence.ts";
import type { AnyMove } from "../../model/move.ts";
import { DUST, estimated, minerFee, sidesOf, type Fee, type Position } from "../economics.ts";
import { aboveDust, dustAt } from "./funds.ts";

// What it takes to carry an asset on L1. On SatoshiNet an output needs no sats, except those that ORDX is bound to.

const INSCRIPTION_VBYTES = 320;
/** The outputs that the wallet adds with an asset's first arrival, so that a commitment can split it. */
const STUBS: Record<string, Amount> = { runes: DUST, ordx: times(DUST, 2), brc20: "4000" };

const boundSats = (amount: Amount, binding: number): Amount =>
  (BigInt(floorTo(amount, binding)) / BigInt(binding)).toString();

/** Why an amount cannot be one L1 output. */
export function uncarriable({ asset, binding, to }: AnyMove, amount: Amount, what = "The amount"): Refusal[] {
  if (asset === SATS) return aboveDust(what, amount, to);
  if (binding && !isMultipleOf(amount, binding)) {
    const message = `On L1, ${asset} moves in whole sats of ${binding} each, and ${amount} is not a multiple. Use ${floorTo(amount, binding)}, or the next multiple.`;
    return [refusal("AMOUNT_NOT_A_MULTIPLE", String(binding), amount, message)];
  }
  if (!to || dustAt(to) === DUST || (binding && !below(boundSats(amount, binding), dustAt(to)))) return [];
  const message = `The asset would ride on too few sats for nodes to relay to ${to.address}. Name a segwit or taproot address.`;
  return [refusal("INVALID_DESTINATION", "a segwit or taproot address", to.address, message)];
}

/** The plain sats that go with an asset in one L1 transaction. */
export function carriageFees({ asset, amount, binding, feeRate }: AnyMove): Fee[] {
  if (asset === SATS || (binding && !below(boundSats(amount, binding), DUST))) return [];
  const carrier = estimated("sats that carry the asset", DUST);
  return protocolOf(asset) === "brc20"
    ? [carrier, estimated("inscription's miner fee", minerFee(INSCRIPTION_VBYTES, feeRate))]
    : [carrier];
}

export function stubFees({ asset }: AnyMove, position: Position): Fee[] {
  const { local, remote } = sidesOf(position);
  const stubs = STUBS[protocolOf(asset)];
  return stubs && !assetsIn(local, remote).includes(asset) ? [estimated("stubs, kept in the channel", stubs)] : [];
}

export const inscriptionRisks = ({ asset }: AnyMove): string[] =>
  protocolOf(asset) === "brc20"
    ? [
        "BRC-20 moves on L1 by a transfer inscription. The wallet may first broadcast a commit and a reveal transaction, which takes longer.",
      ]
    : [];

/** What an output carries besides one asset. */
export const alsoOn = ({ assets, others = [] }: Utxo, asset: AssetId): string[] => [
  ...assetsIn(assets).flatMap((other) => (other === asset ? [] : quantity(balanceOf(assets, other), other))),
  ...others,
];

/** What else lies on the outputs that the wallet must use, when those with the asset alone do not cover the amount. */
export function companions({ asset, amount }: AnyMove, { carriers }: Position): string[] {
  const pure = carriers.filter((it) => alsoOn(it, asset).length === 0);
  if (!below(plus(...pure.map(({ assets }) => balanceOf(assets, asset))), amount)) return [];
  return carriers.flatMap((it) => alsoOn(it, asset).map((other) => `${other} on ${it.outpoint}`));
}
