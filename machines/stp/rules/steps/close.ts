import { lt, minus, plus, positive, times, type Amount } from "../../../amount.ts";
import { assetsIn, balanceOf, protocolOf, quantity, SATS, type Balances } from "../../model/asset.ts";
import { valueOf, type Tx } from "../../model/evidence.ts";
import { credit, DUST, estimated, minerFee, sidesOf, type Fee, type Position } from "../economics.ts";
import { minerFeeOf, satsIn } from "../miner-fee.ts";
import { shortOf } from "./funds.ts";
import { deAnchorOf, spendsFrom, type MatchContext, type StepRules, type Prediction } from "./types.ts";

/** A BRC-20 is inscribed once for each side: a commit, a reveal, and the inputs that spend what they leave. */
const INSCRIPTIONS_VBYTES = 1_100;

type Channel = NonNullable<Position["channel"]>;

/** The wallet's size estimate for spending the whole channel: two plain outputs, and up to three for each asset. */
const settlementVbytes = ({ local, remote, inputs }: Channel): number =>
  Math.ceil((42 + 386 * inputs + 172 * (2 + 3 * assetsIn(local, remote).length)) / 4);

const inscriptionFees = ({ local, remote }: Channel, feeRate: number): Amount =>
  times(
    minerFee(INSCRIPTIONS_VBYTES, feeRate),
    assetsIn(local, remote).filter((it) => protocolOf(it) === "brc20").length,
  );

export const settlementFee = (channel: Channel, feeRate: number): Amount =>
  plus(minerFee(settlementVbytes(channel), feeRate), inscriptionFees(channel, feeRate));

/** The most that a side's outputs hold: its sats, a carrier and a stub for each token, and the sats under its ORDX. */
const satsDueMax = (side: Balances): Amount =>
  plus(
    balanceOf(side, SATS),
    ...assetsIn(side).map((it) => plus(times(DUST, 2), protocolOf(it) === "ordx" ? balanceOf(side, it) : "0")),
  );

/**
 * The most that a close may keep back from our side. The wallet may raise the rate that it was given, and that close is
 * still the one that was asked for, so long as the Core Node gains nothing by it. What the miners got is an overcharge,
 * which only a step with a fee limit can flag.
 */
function keptBackMax(tx: Tx, channel: Channel, { step: { feeRate, feeMax }, baseline }: MatchContext): Amount {
  const [paid, vbytes] = [minerFeeOf(tx) ?? "0", settlementVbytes(channel)];
  const toCoreNode = satsIn(tx.outputs.filter(({ script }) => script !== baseline.wallet.script));
  const isRaised = lt(minerFee(vbytes, feeRate), paid) && !lt(satsDueMax(channel.remote), toCoreNode);
  if (!isRaised || feeMax === undefined) return settlementFee(channel, feeRate);
  return plus(paid, inscriptionFees(channel, Math.ceil(Number(paid) / vbytes)));
}

function lowerRateAdvice(channel: Channel): string {
  const rate = Math.floor((Number(balanceOf(channel.local, SATS)) - Number(DUST)) / Number(settlementFee(channel, 1)));
  return rate >= 1 ? `Use a fee_rate of ${rate} at most.` : "No rate is low enough, so add sats to the channel first.";
}

const holdingsText = (held: Balances): string =>
  [SATS, ...assetsIn(held)].map((asset) => quantity(balanceOf(held, asset), asset)).join(", ");

/**
 * A splicing-out tops the channel's change up to the dust limit, and no balance records that. A close pays out the
 * balances, so the miner gets it. Stubs cannot be told from those sats, and count here although they come back.
 */
const feesOutsideBalances = ({ satsOutsideBalances = "0" }: Position): Fee[] =>
  positive(satsOutsideBalances) ? [estimated("sats in the channel that no balance counts", satsOutsideBalances)] : [];

/** Our whole side of the channel comes back to the wallet on L1. */
export function predictSettlement(position: Position, fee: Amount): Prediction {
  const { local } = sidesOf(position);
  const l1 = Object.entries(local).reduce((sum, [asset, amount]) => credit(sum, asset, amount), position.l1);
  const stranded = positive(plus(...Object.values(position.l2)));
  return {
    position: { ...position, l1: credit(l1, SATS, minus("0", fee)), channel: null },
    fees: [estimated("miner fee", fee), ...feesOutsideBalances(position)],
    risks: stranded ? [`${holdingsText(position.l2)} stay on SatoshiNet, and need a new channel to reach L1.`] : [],
  };
}

export const close: StepRules = {
  needs: "channel",
  reservationType: "close",
  layer: "btc_l1",
  commitHeightIncrease: () => null,
  describe: (step) =>
    `Close the channel, returning ${quantity(step.amount)} less the miner fee, and any assets, to the wallet on L1`,

  // The wallet drops our output, and closes all the same, when the fee leaves it under the dust limit.
  refuse: (step, position) =>
    shortOf(
      "INSUFFICIENT_SPENDABLE_BALANCE",
      {
        needs: plus(settlementFee(sidesOf(position), step.feeRate), DUST),
        has: balanceOf(sidesOf(position).local, SATS),
      },
      ({ has }) =>
        `At ${step.feeRate} sat/vB the miner fee would take all of our ${has}. ${lowerRateAdvice(sidesOf(position))}`,
    ),

  predict: (step, position) => predictSettlement(position, settlementFee(sidesOf(position), step.feeRate)),

  matchesTx(tx, matchContext) {
    const { baseline, channelScript } = matchContext;
    const ours = tx.outputs.filter((output) => output.script === baseline.wallet.script);
    const { local = {}, remote = {} } = baseline.channel ?? {};
    const due = minus(
      balanceOf(local, SATS),
      keptBackMax(tx, { local, remote, inputs: tx.inputs.length }, matchContext),
    );
    return (
      spendsFrom(tx, channelScript) &&
      tx.outputs.every((output) => output.script !== channelScript) &&
      ours.length > 0 &&
      !lt(plus(...ours.map((output) => output.sats)), due)
    );
  },

  trackedTxs: (mainTx, activity) => [deAnchorOf(mainTx, activity), { role: "closing", layer: "btc_l1", txid: mainTx }],

  walletShows({ channel, inactiveChannel }, { baseline }, evidence) {
    const l1 = valueOf(evidence.l1);
    if (channel?.point === baseline.channel?.point || (inactiveChannel?.status ?? 0) > 0 || !l1 || l1.indexed < l1.tip)
      return "not yet";
    const local = baseline.channel?.local ?? {};
    // The closing transaction has confirmed by now, and only the summary could contradict it.
    if (l1.unsummarised) return "yes";
    const due = (asset: string): Amount => plus(balanceOf(baseline.balancesL1, asset), balanceOf(local, asset));
    return assetsIn(local).some((asset) => lt(balanceOf(l1.balances, asset), due(asset))) ? "wrongly" : "yes";
  },
};
