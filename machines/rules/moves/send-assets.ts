import { quantity, SATS } from "../../model/asset.ts";
import { refusal } from "../../model/codes.ts";
import type { AnyMove } from "../../model/move.ts";
import { failed } from "../check.ts";
import { debit, estimated, feesIn, l2Fee, minerFee, type Fee } from "../economics.ts";
import { carriageFees, companions, inscriptionRisks, uncarriable } from "./carriage.ts";
import { spendsOnL1, spendsOnL2 } from "./funds.ts";
import { pays, paysFirst, spendsFrom, withInscription, type MoveRules } from "./shape.ts";

const VBYTES = 270;
const onL1 = ({ layer }: AnyMove): boolean => layer === "btc_l1";
const feesOf = (move: AnyMove): Fee[] =>
  onL1(move) ? [estimated("miner fee", minerFee(VBYTES, move.feeRate)), ...carriageFees(move)] : [l2Fee];

export const sendAssets: MoveRules = {
  needs: "wallet",
  reservationType: null,
  layer: "btc_l1",
  heights: () => null,
  describe: (move) =>
    `Send ${quantity(move.amount, move.asset)} to ${move.to?.address ?? ""} on ${onL1(move) ? "L1" : "SatoshiNet"}`,

  checks({ to, layer }, { script, channelPlace }) {
    const refuse = (message: string): ReturnType<typeof failed>[] => [
      failed("funds", "fix", refusal("INVALID_DESTINATION", "any other address", to?.address ?? "", message)),
    ];
    if (to?.script === script) return refuse("The destination is the wallet itself. Name another address.");
    const drained = layer === "satoshinet" && to?.script === channelPlace?.script;
    return drained
      ? refuse(
          "What is sent to the channel's address on SatoshiNet is outside the channel, and a reopening burns it. Use stp.lock.",
        )
      : [];
  },

  refuse: (move, position) =>
    onL1(move)
      ? [...uncarriable(move, move.amount), ...spendsOnL1("Sending", move, feesIn(feesOf(move)), position)]
      : spendsOnL2(move, feesIn(feesOf(move)), position),

  project(move, position) {
    const [side, fees] = [onL1(move) ? ("l1" as const) : ("l2" as const), feesOf(move)];
    const mixed = companions(move, position).map(
      (it) => `The wallet may have to use an output with other assets, and ${it} could go along.`,
    );
    return {
      position: { ...position, [side]: debit(debit(position[side], move.asset, move.amount), SATS, feesIn(fees)) },
      fees,
      risks: onL1(move) ? [...inscriptionRisks(move), ...mixed] : [],
    };
  },

  // Anyone may pay the same address the same amount, so the inputs must be ours.
  hasEffect: (tx, { move, baseline }) =>
    spendsFrom(tx, baseline.wallet.script) &&
    (onL1(move) ? paysFirst(tx, move.to?.script, move) : pays(tx, move.to?.script, move.asset, move.amount)),
  legs: (principal, activity, { move }) =>
    onL1(move)
      ? withInscription("payment", principal, activity, move)
      : [{ role: "payment", layer: "satoshinet", txid: principal }],
  booked: () => "yes",
};
