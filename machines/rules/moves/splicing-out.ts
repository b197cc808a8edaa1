import { minus, plus } from "../../model/amount.ts";
import { quantity, SATS } from "../../model/asset.ts";
import {
  availableInChannel,
  COMMITMENT_RESERVE,
  credit,
  debit,
  estimated,
  minerFee,
  sidesOf,
  SPLICING_OUT_FEE,
} from "../economics.ts";
import { aboveDust, affordsOnL1, deAnchorOf, pays, shortOf, spendsFrom, type MoveRules } from "./shape.ts";

/** At most: the wallet may draw on every one of the channel's outputs. */
const vbytes = (inputs: number): number => 286 + 97 * Math.max(inputs, 2);
/** The wallet picks its fee inputs for a larger transaction than it usually builds, and fails without them. */
const VBYTES_SPARE = 370;

export const splicingOut: MoveRules = {
  reservationType: "splicing",
  layer: "btc_l1",
  heights: 1,
  describe: (move) => `Splice ${quantity(move.amount, move.asset)} out to ${move.to?.address ?? "the wallet"} on L1`,

  refuse: (move, position) => [
    ...aboveDust("The splice", move.amount, move.to),
    ...shortOf(
      "INSUFFICIENT_SPENDABLE_BALANCE",
      { needs: move.amount, has: availableInChannel(position, move.asset), asset: move.asset },
      ({ needs, has }) =>
        `Splicing out needs ${needs}, and the channel can release ${has}: ${quantity(COMMITMENT_RESERVE)} stay ` +
        "while it is open. Ask for less, or close the channel.",
    ),
    ...affordsOnL1(
      "INSUFFICIENT_L1_FEE_BALANCE",
      "Paying for the splicing-out",
      plus(SPLICING_OUT_FEE, minerFee(vbytes(sidesOf(position).inputs) + VBYTES_SPARE, move.feeRate)),
      position,
    ),
  ],

  project(move, position, wallet) {
    const miner = minerFee(vbytes(sidesOf(position).inputs), move.feeRate);
    const { local, remote, inputs } = sidesOf(position);
    const kept = move.to?.script === wallet.script ? move.amount : "0";
    return {
      position: {
        ...position,
        l1: credit(debit(position.l1, SATS, SPLICING_OUT_FEE, miner), move.asset, kept),
        channel: { inputs, local: debit(local, move.asset, move.amount), remote },
      },
      fees: [estimated("Core Node's splicing-out fee", SPLICING_OUT_FEE), estimated("miner fee", miner)],
      risks: [],
    };
  },

  // The first output is the payment; a later one may be change to the same address.
  hasEffect: (tx, { move, channelScript }) =>
    spendsFrom(tx, channelScript) &&
    pays({ ...tx, outputs: tx.outputs.slice(0, 1) }, move.to?.script, move.asset, move.amount),

  legs: (principal, activity) => [
    deAnchorOf(principal, activity),
    { role: "splice", layer: "btc_l1", txid: principal },
  ],
  localChanges: (move) => [minus("0", move.amount)],
};
