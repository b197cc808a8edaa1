import { plus, positive } from "../../../amount.ts";
import { quantity, SATS } from "../../model/asset.ts";
import type { AnyStep } from "../../model/step.ts";
import { credit, debit, feesIn, minerFee, sidesOf, type Fee, type Position } from "../economics.ts";
import {
  assetOutputFees,
  assetOutputVbytes,
  carriersDrawn,
  otherAssetsOnInputs,
  inscriptionRisks,
  stubFees,
  checkL1Output,
} from "./l1-asset-outputs.ts";
import { onL1, spendsOnL1 } from "./funds.ts";
import { anchorOf, isSplice, paysFirst, withInscription, type StepRules } from "./types.ts";
import { VBYTES, type Spend } from "../coin-selection.ts";

const otherFees = (step: AnyStep, position: Position): Fee[] => [...assetOutputFees(step), ...stubFees(step, position)];

function spendOf(step: AnyStep, position: Position): Spend {
  const { overhead, walletInput, channelInput, output, dataOutput } = VBYTES;
  const stubs = feesIn(stubFees(step, position));
  const outputs = positive(stubs) ? 6 : 4;
  const amount = step.asset === SATS ? step.amount : "0";
  // As `CalcFee_SplicingIn` in the SDK.
  const setAside = minerFee(overhead + 6 * walletInput + channelInput + outputs * output + dataOutput, step.feeRate);
  return {
    picks: step.asset === SATS ? "spliceAmount" : "spliceFee",
    target: plus(amount, setAside, stubs),
    sats: plus(amount, feesIn(otherFees(step, position))),
    vbytes:
      overhead +
      channelInput +
      outputs * output +
      assetOutputVbytes(step) +
      walletInput * carriersDrawn(step, position).length,
  };
}

export const splicingIn: StepRules = {
  needs: "channel",
  reservationType: "splicing",
  layer: "btc_l1",
  commitHeightIncrease: () => 1,
  describe: (step) => `Splice ${quantity(step.amount, step.asset)} into the channel`,

  refuse: (step, position) => [
    ...checkL1Output(step, step.amount),
    ...spendsOnL1("Splicing in", step, onL1(spendOf(step, position), step, position).needs, position),
  ],

  namedSpend: spendOf,

  predict(step, position) {
    const paid = onL1(spendOf(step, position), step, position);
    const { local, remote, inputs } = sidesOf(position);
    const left = otherAssetsOnInputs(step, position);
    return {
      position: {
        ...paid.position,
        l1: debit(paid.position.l1, step.asset, step.asset === SATS ? "0" : step.amount),
        channel: { inputs: inputs + 1, local: credit(local, step.asset, step.amount), remote },
      },
      fees: [paid.miner, ...otherFees(step, position)],
      risks: [
        ...inscriptionRisks(step),
        ...left.map(
          (it) =>
            `Only ${step.asset} ascends. The wallet may have to use an output with other assets, and ${it} would be left on L1, where the channel does not count it.`,
        ),
      ],
    };
  },

  matchesTx: (tx, { step, channelScript }) => isSplice(tx, channelScript) && paysFirst(tx, channelScript, step),
  trackedTxs: (mainTx, activity, { step }) => [
    ...withInscription("splice", mainTx, activity, step),
    anchorOf(mainTx, activity),
  ],
  acceptedBalanceChanges: (step) => [step.amount],
};
