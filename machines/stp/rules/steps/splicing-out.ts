import { minus, plus } from "../../../amount.ts";
import { protocolOf, quantity, SATS } from "../../model/asset.ts";
import type { Evidence, Wallet } from "../../model/evidence.ts";
import type { AnyStep, Step } from "../../model/step.ts";
import { missing, verified, type Check } from "../check.ts";
import {
  availableInChannel,
  credit,
  debit,
  DUST,
  estimated,
  feesIn,
  minerFee,
  sidesOf,
  type Fee,
  type Position,
} from "../economics.ts";
import { assetOutputFees, assetOutputVbytes, inscriptionRisks, checkL1Output } from "./l1-asset-outputs.ts";
import { affordsOnL1, onL1, shortOf } from "./funds.ts";
import { deAnchorOf, isSplice, paysFirst, spendsFrom, withInscription, type StepRules } from "./types.ts";
import { VBYTES, type Spend } from "../coin-selection.ts";

const otherFees = (step: AnyStep, position: Position): Fee[] => [
  estimated("Core Node's splicing-out fee", position.fees.splicingOut),
  ...assetOutputFees(step),
];

function spendOf(step: AnyStep, position: Position): Spend {
  const { overhead, walletInput, channelInput, output } = VBYTES;
  const fees = feesIn(otherFees(step, position));
  // The wallet may draw on every one of the channel's outputs, and counts the channel point twice.
  const drawn = sidesOf(position).inputs + 1;
  return {
    picks: "spliceFee",
    // As `CalcFee_SplicingOut` in the SDK.
    target: plus(fees, minerFee(overhead + 4 * (walletInput + channelInput) + 5 * output, step.feeRate)),
    // The wallet tops up the channel's change when that is under the dust limit.
    sats: plus(fees, DUST),
    vbytes: overhead + drawn * channelInput + 5 * output + assetOutputVbytes(step),
  };
}

export const PENALTIES_DROPPED =
  "SAT20's wallet drops its penalties when it broadcasts a splicing-out, and the engine has no copies of them. " +
  "Until the splice confirms, a revoked commitment could not be punished.";

function checkPenaltiesSaved({ needsSavedPenalties }: Step, _wallet: Wallet, { memory }: Evidence): Check[] {
  if (!needsSavedPenalties) return [];
  if (memory.penaltiesSaved) return [verified("penalties_saved", "The engine has its own copy of every penalty.")];
  const message = "The wallet has not handed over every penalty yet, and it will drop them during this splicing-out.";
  return [missing("penalties_saved", "maybe", "PUNISH_COVERAGE_UNKNOWN", message)];
}

export const splicingOut: StepRules = {
  needs: "channel",
  reservationType: "splicing",
  layer: "btc_l1",
  commitHeightIncrease: () => 1,
  checks: checkPenaltiesSaved,
  describe: (step) => `Splice ${quantity(step.amount, step.asset)} out to ${step.to?.address ?? "the wallet"} on L1`,

  refuse: (step, position) => [
    ...checkL1Output(step, step.amount),
    ...shortOf(
      "INSUFFICIENT_SPENDABLE_BALANCE",
      { needs: step.amount, has: availableInChannel(position, step.asset), asset: step.asset },
      ({ needs, has }) =>
        `Splicing out needs ${needs}, and the channel can release ${has}. Ask for less` +
        (step.asset === SATS
          ? `, or close the channel: ${quantity(position.fees.commitment)} stay while it is open.`
          : "."),
    ),
    ...affordsOnL1(
      "INSUFFICIENT_L1_FEE_BALANCE",
      "Paying for the splicing-out",
      onL1(spendOf(step, position), step, position).needs,
      position,
    ),
  ],

  namedSpend: spendOf,

  predict(step, position, wallet) {
    const paid = onL1(spendOf(step, position), step, position);
    const { local, remote, inputs } = sidesOf(position);
    const paidToSelf = step.to?.script === wallet.script ? step.amount : "0";
    return {
      position: {
        ...paid.position,
        l1: credit(paid.position.l1, step.asset, paidToSelf),
        channel: { inputs, local: debit(local, step.asset, step.amount), remote },
      },
      fees: [...otherFees(step, position), paid.miner],
      risks: [...inscriptionRisks(step), ...(step.needsSavedPenalties ? [] : [PENALTIES_DROPPED])],
    };
  },

  matchesTx: (tx, { step, channelScript }) =>
    // An amount of sats is in the transaction itself, and is sign enough.
    (step.asset === SATS ? spendsFrom : isSplice)(tx, channelScript) && paysFirst(tx, step.to?.script, step),
  trackedTxs: (mainTx, activity, { step }) => [
    deAnchorOf(mainTx, activity),
    ...withInscription("splice", mainTx, activity, step),
  ],
  // A BRC-20 balance that outlives its backing stops the channel, but does not undo the payment.
  acceptedBalanceChanges: (step) => (protocolOf(step.asset) === "brc20" ? null : [minus("0", step.amount)]),
};
