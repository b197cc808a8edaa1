import type { Amount } from "../../../amount.ts";
import { balanceOf, protocolOf, SATS, type AssetId } from "../../model/asset.ts";
import type { TxRole } from "../../model/attempt.ts";
import type { Refusal } from "../../model/codes.ts";
import type { Activity, Evidence, Layer, AddressWithScript, Reservation, Tx, Wallet } from "../../model/evidence.ts";
import type { AnyStep, Baseline, Step } from "../../model/step.ts";
import type { Check } from "../check.ts";
import type { Fee, Position } from "../economics.ts";
import type { Spend } from "../coin-selection.ts";

/** A step, with what is needed to recognise it on a chain. */
export interface MatchContext {
  step: Step;
  baseline: Baseline;
  channelScript: string;
}

export interface ExpectedTx {
  role: TxRole;
  layer: Layer;
  txid: string | null;
  /** Confirmations that the protocol itself demands. */
  atLeast?: number;
}

export interface Prediction {
  position: Position;
  fees: Fee[];
  risks: string[];
}

/** What a plan must know of one kind of step. */
export interface PlanRules {
  /** `channel` is a READY_SAFE one, `wallet` is none at all, and `own` leaves it to the step's own checks. */
  needs: "channel" | "no_channel" | "wallet" | "own";
  describe(step: AnyStep): string;
  refuse(step: AnyStep, position: Position): Refusal[];
  predict(step: AnyStep, position: Position, wallet: AddressWithScript): Prediction;
}

/** Everything that is particular to one kind of request. */
export interface StepRules extends PlanRules {
  /** The wallet's name for its reservation. */
  reservationType: string | null;
  /** The layer of the transaction by which the step is recognised, unless the step names one. */
  layer: Layer;
  /** It is one transaction on SatoshiNet, and touches nothing on L1. */
  onlyOnL2?: true;
  /** How far it advances the commit height; `null` where the channel begins or ends, or is not touched. */
  commitHeightIncrease(step: Step): number | null;
  checks?(step: Step, wallet: Wallet, evidence: Evidence): Check[];
  /** What it takes from the wallet's L1 coins, for a step that can be told which to spend. */
  namedSpend?(step: Step, position: Position): Spend;
  matchesTx(tx: Tx, matchContext: MatchContext): boolean;
  /** For a step that makes no transaction of its own: whether the wallet shows it. */
  shown?(wallet: Wallet, matchContext: MatchContext): boolean;
  /** The transactions that must confirm, in order. */
  trackedTxs(mainTx: string | null, activity: Activity, matchContext: MatchContext & { hints: TxHints }): ExpectedTx[];
  /** The changes to our side of the channel of which any one is right, where that can be said. */
  acceptedBalanceChanges?(step: Step): Amount[] | null;
  /** Whether it is done, for a step that does not simply leave a ready channel. */
  walletShows?(wallet: Wallet, matchContext: MatchContext, evidence: Evidence): "yes" | "not yet" | "wrongly";
}

export interface TxHints {
  reservation: Reservation["txs"];
  deployTx: string | null;
}

export const spendsFrom = (tx: Pick<Tx, "inputs">, script: string): boolean =>
  tx.inputs.some((input) => input.script === script);

/**
 * The wallet pays for a splice from its own coins. A commitment, a close and a sweep spend only what is at the channel's
 * address, and can pay the same script first.
 */
export const isSplice = (tx: Tx, channelScript: string): boolean =>
  spendsFrom(tx, channelScript) && tx.inputs.some(({ script }) => script !== channelScript);

/** Where the assets are not known yet, the script alone counts; the amount is proven before the step confirms. */
export const pays = (tx: Tx, script: string | undefined, asset: AssetId, amount: Amount): boolean =>
  tx.outputs.some((output) => {
    if (output.script !== script) return false;
    return asset === SATS ? output.sats === amount : !tx.assetsKnown || balanceOf(output.assets, asset) === amount;
  });

/** On L1 the first output is the payment; a later one may be change to the same address. */
export const paysFirst = (tx: Tx, script: string | undefined, { asset, amount }: Step): boolean =>
  pays({ ...tx, outputs: tx.outputs.slice(0, 1) }, script, asset, amount);

/** The SatoshiNet transaction that the channel ledger pairs with an L1 one. */
function pairedL2Tx(role: TxRole, direction: string, l1TxId: string | null, activity: Activity): ExpectedTx {
  const entry = activity.ledger.find((it) => it.direction === direction && l1TxId && it.l1TxIds.includes(l1TxId));
  return { role, layer: "satoshinet", txid: entry?.l2TxId ?? null };
}

export const anchorOf = (l1TxId: string | null, activity: Activity): ExpectedTx =>
  pairedL2Tx("anchor", "ascending", l1TxId, activity);
export const deAnchorOf = (l1TxId: string | null, activity: Activity): ExpectedTx =>
  pairedL2Tx("de-anchor", "descending", l1TxId, activity);

/** The new transaction that another's first input spends from. */
export function parentOf(txid: string | null | undefined, { txs }: Activity): string | null {
  const spent = txs.find((tx) => tx.txid === txid)?.inputs[0]?.outpoint;
  return txs.find((tx) => spent?.startsWith(tx.txid))?.txid ?? null;
}

/** An L1 transaction, after the commit and the reveal of the transfer inscription that was made for it, if one was. */
export function withInscription(role: TxRole, txid: string | null, activity: Activity, { asset }: Step): ExpectedTx[] {
  const reveal = protocolOf(asset) === "brc20" ? parentOf(txid, activity) : null;
  const commit = parentOf(reveal, activity);
  const trackedTxs = [
    ...(commit
      ? ([
          ["commit", commit],
          ["reveal", reveal],
        ] as const)
      : []),
    [role, txid] as const,
  ];
  return trackedTxs.map(([name, id]) => ({ role: name, layer: "btc_l1", txid: id }));
}
