import { below, plus, type Amount } from "../model/amount.ts";
import { assetsIn, balanceOf, SATS, type AssetId } from "../model/asset.ts";
import { txidOf, valueOf, type Evidence, type Utxo } from "../model/evidence.ts";
import { REOPEN_MIN } from "./economics.ts";

/**
 * What SatoshiNet has already issued against an output at the channel's address. `fresh`: nothing. `anchored`: an
 * anchor for this very output. `continued`: it is the change of a splice, whose sats were anchored under another name.
 */
export type Provenance = "fresh" | "anchored" | "continued";

export interface Stray extends Utxo {
  provenance: Provenance;
  /** Its anchor's output is unspent and outside the channel, so an expand can take that up and make no new one. */
  resumable: boolean;
}

/** The outputs at the channel's address that the channel does not manage, largest first. `null` if not known. */
export function straysOf(evidence: Evidence): Stray[] | null {
  const [survey, l2] = [valueOf(evidence.survey), valueOf(evidence.l2)];
  if (!survey || !l2) return null;
  const managed = valueOf(evidence.wallet)?.channel?.outpointsL2 ?? [];
  const strays = survey.unmanaged.map((utxo): Stray => {
    const anchor = survey.ledger.find((it) => it.direction === "ascending" && it.outpoints.includes(utxo.outpoint));
    const continued =
      survey.splicePoints.includes(utxo.outpoint) ||
      survey.ledger.some(
        (it) =>
          it.outpoints.includes(utxo.outpoint) ||
          (((it.direction === "ascending" && !it.adoption) || it.legacy) && it.l1TxIds.includes(txidOf(utxo.outpoint))),
      );
    const issued = `${anchor?.l2TxId ?? ""}:0`;
    const resumable = l2.channelOutpoints.includes(issued) && !managed.includes(issued);
    return { ...utxo, provenance: anchor ? "anchored" : continued ? "continued" : "fresh", resumable };
  });
  return strays.sort((a, b) => (below(a.sats, b.sats) ? 1 : below(b.sats, a.sats) ? -1 : 0));
}

/** An output's sats count only when it carries nothing else. */
export const amountOn = ({ sats, assets }: Utxo, asset: AssetId): Amount =>
  asset === SATS ? (assetsIn(assets).length > 0 ? "0" : sats) : balanceOf(assets, asset);

export const carrying = (strays: Stray[], asset: AssetId): Stray[] =>
  strays.filter((it) => amountOn(it, asset) !== "0");
export const totalOn = (strays: Stray[], asset: AssetId): Amount => plus(...strays.map((it) => amountOn(it, asset)));
export const expandable = ({ provenance, resumable }: Stray): boolean => provenance === "fresh" || resumable;

/** What the wallet would reopen on. It passes over an anchored output, but not over a splice's change. */
export const reopenPick = (strays: Stray[]): Stray | undefined =>
  carrying(strays, SATS).find(({ sats, provenance }) => !below(sats, REOPEN_MIN) && provenance !== "anchored");

/** What the wallet could rebuild on. */
export const rebuildPicks = (strays: Stray[]): Stray[] =>
  carrying(strays, SATS).filter(({ provenance }) => provenance !== "fresh");

/** Anyone can pay dust to the address, and that must not cost a reopening or raise an alarm. */
export const worthCollecting = (utxos: Utxo[]): boolean =>
  utxos.some(({ assets }) => assetsIn(assets).length > 0) || !below(plus(...utxos.map(({ sats }) => sats)), "2000");
