import { lt, plus, positive, times, type Amount } from "../../amount.ts";
import { assetsIn, balanceOf, SATS, type AssetId } from "../model/asset.ts";
import { txidOf, valueOf, type CoreFees, type Evidence, type Utxo } from "../model/evidence.ts";
import { feesOf, penaltyFeeOf, reopenMin } from "./core-fees.ts";

/**
 * What SatoshiNet has already issued against an output at the channel's address. `fresh`: nothing. `anchored`: an
 * anchor for this very output. `continued`: it is the change of a splice, whose sats were anchored under another name.
 */
export type Provenance = "fresh" | "anchored" | "continued";

export interface UnmanagedUtxo extends Utxo {
  provenance: Provenance;
  /** Its anchor's output is unspent and outside the channel, so an expand can take that up and make no new one. */
  resumable: boolean;
}

/** The outputs at the channel's address that the channel does not manage, largest first. `null` if not known. */
export function unmanagedUtxosOf(evidence: Evidence): UnmanagedUtxo[] | null {
  const [addressScan, l2] = [valueOf(evidence.addressScan), valueOf(evidence.l2)];
  if (!addressScan || !l2) return null;
  const managed = valueOf(evidence.wallet)?.channel?.outpointsL2 ?? [];
  const unmanagedUtxos = addressScan.unmanaged.map((utxo): UnmanagedUtxo => {
    const anchor = addressScan.ledger.find(
      (it) => it.direction === "ascending" && it.outpoints.includes(utxo.outpoint),
    );
    const continued =
      addressScan.splicePoints.includes(utxo.outpoint) ||
      addressScan.ledger.some(
        (it) =>
          it.outpoints.includes(utxo.outpoint) ||
          (((it.direction === "ascending" && !it.adoption) || it.legacy) && it.l1TxIds.includes(txidOf(utxo.outpoint))),
      );
    const issued = `${anchor?.l2TxId ?? ""}:0`;
    const resumable = l2.channelOutpoints.includes(issued) && !managed.includes(issued);
    return { ...utxo, provenance: anchor ? "anchored" : continued ? "continued" : "fresh", resumable };
  });
  return unmanagedUtxos.sort((a, b) => (lt(a.sats, b.sats) ? 1 : lt(b.sats, a.sats) ? -1 : 0));
}

/** An output's sats count only when it carries nothing else. */
export const amountOn = ({ sats, assets, others }: Utxo, asset: AssetId): Amount =>
  asset === SATS ? (assetsIn(assets).length > 0 || others ? "0" : sats) : balanceOf(assets, asset);

export const carrying = (unmanagedUtxos: UnmanagedUtxo[], asset: AssetId): UnmanagedUtxo[] =>
  unmanagedUtxos.filter((it) => amountOn(it, asset) !== "0");
export const totalOn = (unmanagedUtxos: UnmanagedUtxo[], asset: AssetId): Amount =>
  plus(...unmanagedUtxos.map((it) => amountOn(it, asset)));
export const expandable = ({ provenance, resumable }: UnmanagedUtxo): boolean => provenance === "fresh" || resumable;

/** What the wallet would reopen on. It passes over an anchored output, but not over a splice's change. */
export const reopenPick = (unmanagedUtxos: UnmanagedUtxo[], fees: CoreFees): UnmanagedUtxo | undefined =>
  carrying(unmanagedUtxos, SATS).find(
    ({ sats, provenance }) => !lt(sats, reopenMin(fees)) && provenance !== "anchored",
  );

/** What the wallet could rebuild on. */
export const rebuildPicks = (unmanagedUtxos: UnmanagedUtxo[]): UnmanagedUtxo[] =>
  carrying(unmanagedUtxos, SATS).filter(({ provenance }) => provenance !== "fresh");

/** What an input adds to a commitment's miner fee, at the highest rate. A smaller output costs more than it brings. */
const INPUT_COST: Amount = "1000";
/** The most outputs of one token that a plan takes in without being told to. */
const TOKEN_OUTPUTS_MAX = 10;

/** Whether the channel's address has more outputs of an asset than the scan lists. */
export const isCrowded = (asset: AssetId, { addressScan }: Evidence): boolean =>
  positive(balanceOf(valueOf(addressScan)?.unlisted ?? {}, asset));

/**
 * Whether to adopt an asset's unmanaged outputs unasked. The wallet adopts all of them or none, each makes every later
 * commitment dearer, and anyone can add dust to them.
 */
export const worthAdopting = (picks: UnmanagedUtxo[], asset: AssetId, evidence: Evidence): boolean =>
  picks.every(expandable) &&
  !isCrowded(asset, evidence) &&
  (asset === SATS ? !lt(totalOn(picks, SATS), times(INPUT_COST, picks.length)) : picks.length <= TOKEN_OUTPUTS_MAX);

/** Anyone can pay dust to the address, and that must not cost a reopening or raise an alarm. */
export const worthCollecting = (utxos: Utxo[]): boolean =>
  utxos.some(({ assets }) => assetsIn(assets).length > 0) ||
  !lt(plus(...utxos.flatMap(({ sats }) => (lt(sats, INPUT_COST) ? [] : sats))), "2000");

/**
 * No commitment can be signed on less than the Core Node's reserve, or than the half of the commitment fee that its own
 * commitment takes. The fees are the offer's or the last channel's, whichever ask less.
 */
export function coversCommitment(utxos: UnmanagedUtxo[], evidence: Evidence): boolean {
  const sats = totalOn(utxos, SATS);
  return [feesOf(evidence), evidence.memory.channel?.fees].some(
    (fees) => fees && !lt(sats, fees.reserve) && !lt(sats, penaltyFeeOf(fees)),
  );
}

/**
 * The outputs that could be the channel point of a lost channel. Anchored dust alone is no sign of one. Nor is too little
 * for a commitment, once the last channel is known to have ended. Such outputs are left when a revoked commitment is
 * mined, since that omits whatever was adopted after it was signed.
 */
export function lostChannelPicks(unmanagedUtxos: UnmanagedUtxo[], evidence: Evidence): UnmanagedUtxo[] {
  const picks = rebuildPicks(unmanagedUtxos);
  const isSign = evidence.memory.channel?.ended
    ? coversCommitment(picks, evidence)
    : worthCollecting(unmanagedUtxos.filter(({ provenance }) => provenance !== "fresh"));
  return isSign ? picks : [];
}

export const unadoptableMessage = (ours: Utxo[]): string =>
  `A close left our ${ours.map(({ outpoint }) => outpoint).join(", ")} at the channel's address, among outputs that ` +
  "strangers have sent, or that are anchored already. An adapter takes in all or none, so only you can free it, in the wallet itself: " +
  "expand the channel with just that output.";
