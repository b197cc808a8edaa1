import { lt, minus, plus, positive, saturatingSub, times, type Amount } from "../../amount.ts";
import { assetsIn, balanceOf, protocolOf, SATS } from "../model/asset.ts";
import type { FeesPaid } from "../model/attempt.ts";
import { txidOf, valueOf, type Activity, type Evidence, type Tx } from "../model/evidence.ts";
import { feesOf } from "./core-fees.ts";
import { DUST } from "./economics.ts";
import { isPriced, minerFeeOf, satsIn } from "./miner-fee.ts";
import { layerOf, STEP_RULES } from "./steps/index.ts";
import { satsOf } from "./steps/l1-asset-outputs.ts";
import { spendsFrom, type MatchContext } from "./steps/types.ts";

// A fee is whatever sats leave the wallet and the channel together, other than the amount. So sats that carry an
// asset to someone else count, and stubs that stay in the channel do not.

/** The sats that these transactions took from a script's outputs, less those that they paid to it. */
export function leftScript(txs: Tx[], own: string | null): Amount {
  const at = (parts: Tx["inputs"] | Tx["outputs"]): Amount => satsIn(parts.filter(({ script }) => script === own));
  return minus(at(txs.flatMap(({ inputs }) => inputs)), at(txs.flatMap(({ outputs }) => outputs)));
}

/** The transactions that a step paid for: its own, and those made since the baseline to fund them, such as a stub's. */
export function paidFor(own: Tx[], { txs, ledger }: Activity, { step, baseline, channelScript }: MatchContext): Tx[] {
  // Left out: anchors, which the Core Node pays for, and the transactions that made the outputs which this step adopts,
  // which were paid for earlier.
  const others = new Set([...ledger.map(({ l2TxId }) => l2TxId), ...(step.subjects ?? []).map(txidOf)]);
  // A step on L1 pays no fee on SatoshiNet. A lagging ledger may not list its de-anchor yet, so that is excluded by
  // layer too.
  const mayPay = ({ layer }: Tx): boolean => layer === "btc_l1" || layerOf(step) === "satoshinet";
  const all = new Set(own.filter((tx) => !others.has(tx.txid) && mayPay(tx)));
  const recent = txs.filter(
    ({ txid, layer, height }) => !others.has(txid) && layer === "btc_l1" && (height ?? Infinity) > baseline.heightL1,
  );
  for (const { inputs } of all)
    for (const tx of recent) if (inputs.some(({ outpoint }) => txidOf(outpoint) === tx.txid)) all.add(tx);
  const spendsOurs = ({ inputs }: Tx): boolean =>
    inputs.some(({ script }) => script === baseline.wallet.script || script === channelScript);
  const ours = [...all].filter(spendsOurs);
  // A reveal spends from a one-off address, so `spendsOurs` misses it. It is ours if it spends only outputs of our
  // transactions and one of those spends from it, which is not so for the Core Node's reveals.
  const isReveal = (tx: Tx): boolean =>
    tx.inputs.every(({ outpoint }) => ours.some(({ txid }) => txid === txidOf(outpoint))) &&
    ours.some(({ inputs }) => inputs.some(({ outpoint }) => txidOf(outpoint) === tx.txid));
  return [...all].filter((tx) => spendsOurs(tx) || isReveal(tx));
}

/** The sats of the amount that went to someone else, or through the contract and back. */
function amountSent(txs: Tx[], { step, baseline }: MatchContext): Amount {
  if (step.kind === "lock_with_expand") {
    const shortfall = minus(step.amount, balanceOf(baseline.channel?.remote ?? {}, step.asset));
    return txs.length > 1 ? satsOf({ ...step, amount: shortfall }) : "0";
  }
  if (!step.to || step.kind === "deploy_runes" || step.to.script === baseline.wallet.script) return "0";
  if (step.to.script === baseline.channelAddress?.script) return "0";
  // On SatoshiNet an asset needs no carrier, so all that the payee gets is the amount.
  const onL2 = txs.every(({ layer }) => layer === "satoshinet") && step.asset !== SATS;
  return onL2
    ? satsIn(txs.flatMap(({ outputs }) => outputs.filter(({ script }) => script === step.to?.script)))
    : satsOf(step);
}

/** Our commitment sets sats aside in a taproot output to inscribe each BRC-20 again, and only the carriers come back. */
function inscribedAfter(txs: Tx[], { step, baseline }: MatchContext): Amount {
  const { point, local = {} } = baseline.channel ?? {};
  const tickers = assetsIn(local).filter((it) => protocolOf(it) === "brc20" && positive(balanceOf(local, it))).length;
  if (step.kind !== "force_close" || tickers === 0) return "0";
  const commitment = txs.find(({ inputs }) => inputs.some(({ outpoint }) => outpoint === point));
  const setAside = commitment?.outputs.findLast(({ script }) => /^5120.{64}$/.test(script));
  return saturatingSub(setAside?.sats ?? "0", times(DUST, tickers));
}

/** A share under the dust limit gets no output, so the miner takes it. It was the Core Node's, and costs us nothing. */
function coreNodeDust({ baseline }: MatchContext): Amount {
  const share = balanceOf(baseline.channel?.remote ?? {}, SATS);
  return lt(share, DUST) ? share : "0";
}

/**
 * What an opening gave the Core Node inside the channel. That is its whole side until the first payment, which someone
 * else may make before the engine's next read. After that, it is what the anchor paid to others than the channel.
 */
export function reserveGiven(own: Tx[], { step, channelScript }: MatchContext, evidence: Evidence): Amount {
  if (STEP_RULES[step.kind].reservationType !== "open") return "0";
  const channel = valueOf(evidence.wallet)?.channel;
  if (channel && !channel.lastPaymentId) return balanceOf(channel.remote, SATS);
  const anchors = valueOf(evidence.activity)?.ledger.filter(({ direction }) => direction === "ascending") ?? [];
  const anchor = own.find(({ txid }) => anchors.some(({ l2TxId }) => l2TxId === txid));
  if (anchor) return satsIn(anchor.outputs.filter(({ script }) => script !== channelScript));
  return channel ? feesOf(evidence).reserve : "0";
}

/** `reserve` is what an opening gave the Core Node inside the channel. */
export function feesPaid(txs: Tx[], matchContext: MatchContext, reserve: Amount): FeesPaid {
  const { step, baseline } = matchContext;
  if (!txs.every(isPriced)) return { sats: "0", complete: false };
  const fromWallet = leftScript(txs, baseline.wallet.script);
  // For a close, inputs less our outputs is not the fee: the Core Node takes its own share, and ours may go to a
  // delayed script. So only what miners get is counted.
  const toMiners = plus(...txs.map((tx) => minerFeeOf(tx) ?? "0"));
  if (step.kind === "close" || step.kind === "force_close")
    return {
      sats: saturatingSub(plus(toMiners, inscribedAfter(txs, matchContext)), coreNodeDust(matchContext)),
      complete: true,
      fromWallet,
    };
  const isOurs = ({ script }: { script: string | null }): boolean =>
    script === baseline.wallet.script || script === (matchContext.channelScript || baseline.channelAddress?.script);
  const left = minus(
    satsIn(txs.flatMap(({ inputs }) => inputs.filter(isOurs))),
    satsIn(txs.flatMap(({ outputs }) => outputs.filter(isOurs))),
  );
  // A lock-with-expand also makes a withdrawal, whose txid only the wallet's reservation gives. If no read saw that,
  // the total is incomplete.
  const complete = step.kind !== "lock_with_expand" || txs.length > 1;
  const sats = saturatingSub(plus(left, reserve), amountSent(txs, matchContext));
  if (step.kind !== "splicing_out") return { sats, complete, fromWallet };
  // The payee's output is the first. What else goes to neither us nor a miner is the Core Node's.
  const splice = txs.find((tx) => spendsFrom(tx, matchContext.channelScript));
  return {
    sats,
    complete,
    fromWallet,
    toCoreNode: satsIn(splice?.outputs.slice(1).filter((output) => !isOurs(output)) ?? []),
  };
}
