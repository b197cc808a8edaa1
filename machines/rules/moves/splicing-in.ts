import { plus, type Amount } from "../../model/amount.ts";
import { quantity, SATS } from "../../model/asset.ts";
import type { AnyMove } from "../../model/move.ts";
import { credit, debit, estimated, feesIn, minerFee, sidesOf, type Fee, type Position } from "../economics.ts";
import { carriageFees, companions, inscriptionRisks, stubFees, uncarriable } from "./carriage.ts";
import { spendsOnL1 } from "./funds.ts";
import { anchorOf, paysFirst, spendsFrom, withInscription, type MoveRules } from "./shape.ts";

/** The wallet picks its inputs for a larger transaction than it usually builds, and fails without them. */
const VBYTES_SPARE = 350;

const feesOf = (move: AnyMove, position: Position): Fee[] => [
  estimated("miner fee", minerFee(move.asset === SATS ? 300 : 450, move.feeRate)),
  ...carriageFees(move),
  ...stubFees(move, position),
];

const budgetOf = (move: AnyMove, position: Position): Amount =>
  plus(feesIn(feesOf(move, position)), minerFee(VBYTES_SPARE, move.feeRate));

export const splicingIn: MoveRules = {
  needs: "channel",
  reservationType: "splicing",
  layer: "btc_l1",
  heights: () => 1,
  describe: (move) => `Splice ${quantity(move.amount, move.asset)} into the channel`,

  refuse: (move, position) => [
    ...uncarriable(move, move.amount),
    ...spendsOnL1("Splicing in", move, budgetOf(move, position), position),
  ],

  satsOnL1: (move, position) => plus(budgetOf(move, position), move.asset === SATS ? move.amount : "0"),

  project(move, position) {
    const fees = feesOf(move, position);
    const { local, remote, inputs } = sidesOf(position);
    const left = companions(move, position);
    return {
      position: {
        ...position,
        l1: debit(debit(position.l1, move.asset, move.amount), SATS, feesIn(fees)),
        channel: { inputs: inputs + 1, local: credit(local, move.asset, move.amount), remote },
      },
      fees,
      risks: [
        ...inscriptionRisks(move),
        ...left.map(
          (it) =>
            `Only ${move.asset} ascends. The wallet may have to use an output with other assets, and ${it} would be left on L1, where the channel does not count it.`,
        ),
      ],
    };
  },

  hasEffect: (tx, { move, channelScript }) => spendsFrom(tx, channelScript) && paysFirst(tx, channelScript, move),
  legs: (principal, activity, { move }) => [
    ...withInscription("splice", principal, activity, move),
    anchorOf(principal, activity),
  ],
  localChanges: (move) => [move.amount],
};
