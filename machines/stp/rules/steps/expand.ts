import { quantity } from "../../model/asset.ts";
import type { Activity } from "../../model/evidence.ts";
import type { AnyStep, Step } from "../../model/step.ts";
import { credit, sidesOf, type Position } from "../economics.ts";
import { checkExpand } from "../recovery-checks.ts";
import { stubFees, stubSpend } from "./l1-asset-outputs.ts";
import { affordsOnL1, onL1 } from "./funds.ts";
import type { ExpectedTx, StepRules } from "./types.ts";

/** The anchors that are made for the outputs that a step adopts. One that was anchored before gets none. */
export const anchorsFor = ({ subjects = [], fresh = [] }: Step, { ledger }: Activity): ExpectedTx[] =>
  subjects.flatMap((outpoint, index) => {
    const entry = ledger.find((it) => it.direction === "ascending" && it.outpoints.includes(outpoint));
    return entry || fresh.includes(outpoint)
      ? { role: index === 0 ? "anchor" : `anchor ${index + 1}`, layer: "satoshinet", txid: entry?.l2TxId ?? null }
      : [];
  });

/** The wallet pays its own rate for an expand's stubs, which may be above the step's. */
const atStubRate = (step: AnyStep, { stubFeeRate = 0 }: Position): AnyStep => ({
  ...step,
  feeRate: Math.max(step.feeRate, stubFeeRate),
});

export const expand: StepRules = {
  needs: "channel",
  reservationType: "splicing",
  layer: "satoshinet",
  commitHeightIncrease: ({ subjects = [] }) => subjects.length,
  describe: (step) => `Take ${quantity(step.amount, step.asset)} that lie at the channel's address into the channel`,
  checks: checkExpand,
  refuse(step, position) {
    const spend = stubSpend(step, position);
    return spend
      ? affordsOnL1(
          "INSUFFICIENT_L1_FEE_BALANCE",
          "Making the asset's stubs",
          onL1(spend, atStubRate(step, position), position).needs,
          position,
        )
      : [];
  },

  predict(step, position) {
    const { local, remote, inputs } = sidesOf(position);
    const channel = {
      inputs: inputs + (step.subjects?.length ?? 0),
      local: credit(local, step.asset, step.amount),
      remote,
    };
    const spend = stubSpend(step, position);
    const paid = spend && onL1(spend, atStubRate(step, position), position);
    return {
      position: { ...(paid?.position ?? position), channel },
      fees: paid ? [...stubFees(step, position), paid.miner] : [],
      risks: [],
    };
  },

  matchesTx: () => false,
  shown: ({ channel }, { step }) => !!step.subjects?.some((outpoint) => channel?.outpointsL1.includes(outpoint)),
  trackedTxs: (_principal, activity, { step }) => anchorsFor(step, activity),
  acceptedBalanceChanges: (step) => [step.amount],
};
