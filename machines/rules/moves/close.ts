import { below, minus, plus, positive } from "../../model/amount.ts";
import { balanceOf, quantity, SATS } from "../../model/asset.ts";
import { credit, DUST, estimated, minerFee, sidesOf } from "../economics.ts";
import { deAnchorOf, shortOf, spendsFrom, type MoveRules } from "./shape.ts";

/** The wallet's size estimate for two outputs and this many channel inputs. */
const vbytes = (inputs: number): number => Math.ceil((42 + 386 * inputs + 172 * 2) / 4);

export const close: MoveRules = {
  reservationType: "close",
  layer: "btc_l1",
  heights: 0,
  describe: (move) => `Close the channel, returning ${quantity(move.amount)} less the miner fee to the wallet on L1`,

  // The wallet drops our output, and closes all the same, when the fee leaves it under the dust limit.
  refuse: (move, position) =>
    shortOf(
      "INSUFFICIENT_SPENDABLE_BALANCE",
      {
        needs: plus(minerFee(vbytes(sidesOf(position).inputs), move.feeRate), DUST),
        has: balanceOf(sidesOf(position).local, SATS),
      },
      ({ has }) => `At ${move.feeRate} sat/vB the miner fee would take all of our ${has}. Lower fee_rate.`,
    ),

  project(move, position) {
    const miner = minerFee(vbytes(sidesOf(position).inputs), move.feeRate);
    const left = balanceOf(position.l2, SATS);
    return {
      position: { ...position, l1: credit(position.l1, SATS, minus(move.amount, miner)), channel: null },
      fees: [estimated("miner fee", miner)],
      risks: positive(left) ? [`${quantity(left)} stay on SatoshiNet, and need a new channel to reach L1.`] : [],
    };
  },

  hasEffect(tx, { move, baseline, channelScript }) {
    const ours = tx.outputs.filter((output) => output.script === baseline.wallet.script);
    const due = minus(balanceOf(baseline.channel?.local ?? {}, SATS), minerFee(vbytes(tx.inputs.length), move.feeRate));
    return (
      spendsFrom(tx, channelScript) &&
      tx.outputs.every((output) => output.script !== channelScript) &&
      ours.length > 0 &&
      !below(plus(...ours.map((output) => output.sats)), due)
    );
  },

  legs: (principal, activity) => [
    deAnchorOf(principal, activity),
    { role: "closing", layer: "btc_l1", txid: principal },
  ],
  localChanges: () => null,
};
