import { plus } from "../../model/amount.ts";
import { quantity, SATS } from "../../model/asset.ts";
import type { Wallet } from "../../model/evidence.ts";
import { CS_CLOSED } from "../../model/codes.ts";
import { unacceptableFees } from "../core-fees.ts";
import { debit, estimated, minerFee } from "../economics.ts";
import { checkRebuild, checkReopen } from "../recovery-checks.ts";
import { anchorsFor } from "./expand.ts";
import { affordsOnL1 } from "./funds.ts";
import { open, OPEN_VBYTES } from "./open.ts";
import type { MoveRules, Scene } from "./shape.ts";

/** The wallet has a channel, ready or on its way, on the output that the move adopts. */
function adopted({ channel, dormant }: Wallet, { move }: Scene): boolean {
  const point = channel?.point ?? (dormant && dormant.status > CS_CLOSED ? dormant.point : null);
  return point !== null && point === move.subjects?.[0];
}

export const reopen: MoveRules = {
  ...open,
  describe: ({ amount, subjects }) =>
    `Reopen the channel with ${quantity(amount)} ${subjects?.length ? "that lie at its address" : "from the wallet"}`,
  checks: checkReopen,

  refuse: (move, position) =>
    move.subjects?.length
      ? []
      : [
          ...unacceptableFees(position.fees),
          ...affordsOnL1(
            "INSUFFICIENT_L1_BALANCE",
            "Reopening",
            plus(move.amount, minerFee(OPEN_VBYTES, move.feeRate)),
            position,
          ),
        ],

  project(move, position) {
    const channel = { inputs: 1, local: { [SATS]: move.amount }, remote: {} };
    if (move.subjects?.length) return { position: { ...position, channel }, fees: [], risks: [] };
    const miner = minerFee(OPEN_VBYTES, move.feeRate);
    return {
      position: { ...position, l1: debit(position.l1, SATS, move.amount, miner), channel },
      fees: [estimated("miner fee", miner)],
      risks: ["The wallet sets a reopening's fee rate itself."],
    };
  },

  hasEffect: (tx, scene) => !scene.move.subjects?.length && open.hasEffect(tx, scene),
  shown: adopted,
  legs: (principal, activity, scene) =>
    scene.move.subjects?.length ? anchorsFor(scene.move, activity) : open.legs(principal, activity, scene),
};

export const rebuild: MoveRules = {
  ...reopen,
  describe: ({ amount }) => `Rebuild the channel on ${quantity(amount)} that are already anchored, with no new anchor`,
  checks: checkRebuild,
  project: (move, position, wallet) => ({
    ...reopen.project(move, position, wallet),
    risks: [
      "A commitment of the lost channel that spends the same output stays valid. If the engine saw one, only a close will be allowed.",
    ],
  }),
};
