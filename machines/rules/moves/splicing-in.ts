import { plus } from "../../model/amount.ts";
import { quantity, SATS } from "../../model/asset.ts";
import { credit, debit, estimated, minerFee, sidesOf } from "../economics.ts";
import { aboveDust, affordsOnL1, anchorOf, pays, spendsFrom, type MoveRules } from "./shape.ts";

const VBYTES = 300;
/** The wallet picks its inputs for a larger transaction than it usually builds, and fails without them. */
const VBYTES_SET_ASIDE = 650;

export const splicingIn: MoveRules = {
  reservationType: "splicing",
  layer: "btc_l1",
  heights: 1,
  describe: (move) => `Splice ${quantity(move.amount, move.asset)} into the channel`,

  refuse: (move, position) => [
    ...aboveDust("The splice", move.amount),
    ...affordsOnL1(
      "INSUFFICIENT_L1_BALANCE",
      "Splicing in",
      plus(move.amount, minerFee(VBYTES_SET_ASIDE, move.feeRate)),
      position,
    ),
  ],

  project(move, position) {
    const miner = minerFee(VBYTES, move.feeRate);
    const { local, remote, inputs } = sidesOf(position);
    return {
      position: {
        ...position,
        l1: debit(debit(position.l1, move.asset, move.amount), SATS, miner),
        channel: { inputs: inputs + 1, local: credit(local, move.asset, move.amount), remote },
      },
      fees: [estimated("miner fee", miner)],
      risks: [],
    };
  },

  // The first output is what ascends; the re-created channel point may hold the same amount by chance.
  hasEffect: (tx, { move, channelScript }) =>
    spendsFrom(tx, channelScript) &&
    pays({ ...tx, outputs: tx.outputs.slice(0, 1) }, channelScript, move.asset, move.amount),

  legs: (principal, activity) => [{ role: "splice", layer: "btc_l1", txid: principal }, anchorOf(principal, activity)],
  localChanges: (move) => [move.amount],
};
