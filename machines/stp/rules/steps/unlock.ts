import { lt, minus, plus, type Amount } from "../../../amount.ts";
import { balanceOf, quantity, SATS, type AssetId } from "../../model/asset.ts";
import { availableInChannel, credit, debit, L2_FEE, l2Fee, sidesOf, type Position } from "../economics.ts";
import { affordsL2Fee, shortOf } from "./funds.ts";
import { pays, spendsFrom, type StepRules } from "./types.ts";

/** With no sats of its own on SatoshiNet, the wallet takes the fee from the sats that it unlocks. */
export const unlockFeeFromChannel = (position: Position, asset: AssetId): Amount =>
  asset === SATS && lt(balanceOf(position.l2, SATS), L2_FEE) ? L2_FEE : "0";

export const unlock: StepRules = {
  needs: "channel",
  reservationType: "pay",
  layer: "satoshinet",
  onlyOnL2: true,
  commitHeightIncrease: () => 1,
  describe: (step) =>
    `Unlock ${quantity(step.amount, step.asset)} to ${step.to?.address ?? "the wallet"} on SatoshiNet`,

  // When the channel cannot also cover the fee, the wallet silently delivers 10 sats less. Adding the fee to what is
  // needed refuses that case.
  refuse: (step, position) => [
    ...(step.asset === SATS ? [] : affordsL2Fee(L2_FEE, position)),
    ...shortOf(
      "INSUFFICIENT_SPENDABLE_BALANCE",
      {
        needs: plus(step.amount, unlockFeeFromChannel(position, step.asset)),
        has: availableInChannel(position, step.asset),
      },
      ({ needs, has }) =>
        `Unlocking takes ${needs} from the channel, which can release ${has}` +
        (step.asset === SATS ? `: ${quantity(position.fees.commitment)} stay while it is open` : "") +
        ". Ask for less, or bring more in with stp.enter.",
    ),
  ],

  predict(step, position, wallet) {
    const fromChannel = unlockFeeFromChannel(position, step.asset);
    const { local, remote, inputs } = sidesOf(position);
    const paidToSelf = step.to?.script === wallet.script ? step.amount : "0";
    return {
      position: {
        ...position,
        l2: credit(debit(position.l2, SATS, minus(L2_FEE, fromChannel)), step.asset, paidToSelf),
        channel: {
          inputs,
          local: debit(local, step.asset, step.amount, fromChannel),
          remote: credit(remote, step.asset, step.amount, fromChannel),
        },
      },
      fees: [l2Fee],
      risks: ["What is unlocked leaves the channel's commitment and is held on SatoshiNet."],
    };
  },

  matchesTx: (tx, { step, channelScript }) =>
    spendsFrom(tx, channelScript) && pays(tx, step.to?.script, step.asset, step.amount),

  trackedTxs: (mainTx) => [{ role: "unlock", layer: "satoshinet", txid: mainTx }],
  acceptedBalanceChanges: (step) => [
    minus("0", step.amount),
    minus("0", step.amount, step.asset === SATS ? L2_FEE : "0"),
  ],
};
