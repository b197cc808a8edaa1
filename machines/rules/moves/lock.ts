import { plus, type Amount } from "../../model/amount.ts";
import { balanceOf, quantity, SATS } from "../../model/asset.ts";
import type { Refusal } from "../../model/codes.ts";
import type { Tx } from "../../model/evidence.ts";
import type { Move } from "../../model/move.ts";
import { credit, debit, L2_FEE, l2Fee, sidesOf, type Position } from "../economics.ts";
import { pays, shortOf, spendsFrom, type MoveRules, type Scene } from "./shape.ts";

export const affordsOnL2 = (move: Move, fees: Amount, position: Position): Refusal[] =>
  shortOf(
    "INSUFFICIENT_SPENDABLE_BALANCE",
    { needs: plus(move.amount, fees), has: balanceOf(position.l2, SATS) },
    ({ needs, has, gap }) =>
      `Locking needs ${needs} on SatoshiNet, fees included, and the wallet has ${has} there. Ask for ${gap} less.`,
  );

export const locks = (tx: Tx, { move, channelScript }: Scene, amount: Amount): boolean =>
  !spendsFrom(tx, channelScript) && pays(tx, channelScript, move.asset, amount);

export const lock: MoveRules = {
  reservationType: "pay",
  layer: "satoshinet",
  heights: 1,
  describe: (move) => `Lock ${quantity(move.amount, move.asset)} from SatoshiNet into the channel`,

  refuse: (move, position) => [
    ...affordsOnL2(move, L2_FEE, position),
    ...shortOf(
      "INSUFFICIENT_CHANNEL_CAPACITY",
      { needs: move.amount, has: balanceOf(sidesOf(position).remote, move.asset), asset: move.asset },
      ({ needs, has }) =>
        `The channel has room to take back ${has}, not ${needs}. Use stp.lock_with_expand, or stp.exit to reach L1.`,
    ),
  ],

  project(move, position) {
    const { local, remote, inputs } = sidesOf(position);
    return {
      position: {
        ...position,
        l2: debit(debit(position.l2, move.asset, move.amount), SATS, L2_FEE),
        channel: {
          inputs,
          local: credit(local, move.asset, move.amount),
          remote: debit(remote, move.asset, move.amount),
        },
      },
      fees: [l2Fee],
      risks: [],
    };
  },

  hasEffect: (tx, scene) => locks(tx, scene, scene.move.amount),
  legs: (principal) => [{ role: "lock", layer: "satoshinet", txid: principal }],
  localChanges: (move) => [move.amount],
};
