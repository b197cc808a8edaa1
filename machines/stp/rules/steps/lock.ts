import type { Amount } from "../../../amount.ts";
import { quantity, SATS } from "../../model/asset.ts";
import type { Tx } from "../../model/evidence.ts";
import { credit, debit, L2_FEE, l2Fee, roomInChannel, sidesOf } from "../economics.ts";
import { shortOf, spendsOnL2 } from "./funds.ts";
import { pays, spendsFrom, type StepRules, type MatchContext } from "./types.ts";

export const locks = (tx: Tx, { step, channelScript }: MatchContext, amount: Amount): boolean =>
  !spendsFrom(tx, channelScript) && pays(tx, channelScript, step.asset, amount);

export const lock: StepRules = {
  needs: "channel",
  reservationType: "pay",
  layer: "satoshinet",
  onlyOnL2: true,
  commitHeightIncrease: () => 1,
  describe: (step) => `Lock ${quantity(step.amount, step.asset)} from SatoshiNet into the channel`,

  refuse: (step, position) => [
    ...spendsOnL2(step, L2_FEE, position),
    ...shortOf(
      "INSUFFICIENT_CHANNEL_CAPACITY",
      { needs: step.amount, has: roomInChannel(position, step.asset), asset: step.asset },
      ({ needs, has }) =>
        `The channel has room to take back ${has}, not ${needs}. Use stp.lock_with_expand, or stp.exit to reach L1.`,
    ),
  ],

  predict(step, position) {
    const { local, remote, inputs } = sidesOf(position);
    return {
      position: {
        ...position,
        l2: debit(debit(position.l2, step.asset, step.amount), SATS, L2_FEE),
        channel: {
          inputs,
          local: credit(local, step.asset, step.amount),
          remote: debit(remote, step.asset, step.amount),
        },
      },
      fees: [l2Fee],
      risks: [],
    };
  },

  matchesTx: (tx, matchContext) => locks(tx, matchContext, matchContext.step.amount),
  trackedTxs: (mainTx) => [{ role: "lock", layer: "satoshinet", txid: mainTx }],
  acceptedBalanceChanges: (step) => [step.amount],
};
