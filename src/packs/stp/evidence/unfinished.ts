import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import { positive } from "../../../../machines/amount.ts";
import { CS_ANCHOR_BROADCASTED, CS_CLOSED, CS_FORCE_CLOSE_BROADCASTED } from "../../../../machines/stp/model/codes.ts";
import {
  txidOf,
  valueOf,
  type Evidence,
  type Unfinished,
  type Wallet,
} from "../../../../machines/stp/model/evidence.ts";
import type { Indexer } from "../chain/indexer.ts";
import { lockedCoins, refusedOpenings, unfinishedWork } from "./tables.ts";
import { reading, type Sources } from "./sources.ts";

type Row = z.infer<typeof unfinishedWork.schema>;
type Read = Pick<Evidence, "at" | "limits" | "l1" | "peer">;

/** By name: each thing that the wallet has not finished, with the L1 transactions that it may be waiting for. */
function workOf({ channel, inactiveChannel, reservations }: Wallet, { l1, peer }: Read): Map<string, string[]> {
  const work = new Map<string, string[]>();
  const theirs = channel || (inactiveChannel?.status ?? CS_CLOSED) > CS_CLOSED ? null : valueOf(peer)?.channel;
  for (const { status, point } of [inactiveChannel ?? [], theirs ?? []].flat())
    if (status > CS_CLOSED && status <= CS_ANCHOR_BROADCASTED) work.set(`opening ${point}`, [txidOf(point)]);
  if (inactiveChannel && inactiveChannel.status > CS_ANCHOR_BROADCASTED) {
    const commitment = inactiveChannel.status === CS_FORCE_CLOSE_BROADCASTED ? inactiveChannel.localCommitment : null;
    work.set(`closing ${inactiveChannel.point}`, commitment ? [commitment] : []);
  }
  if (channel && l1.ok && !l1.value.pointTx?.confirmations)
    work.set(`splice ${channel.point}`, [txidOf(channel.point)]);
  const parent = valueOf(l1)?.unminedParent?.txid;
  if (parent) work.set(`outputs ${parent}`, [parent]);
  for (const { id, txs } of reservations.filter(({ state }) => state === "pending"))
    work.set(
      `reservation ${id}`,
      txs.flatMap(({ layer, txid }) => (layer === "btc_l1" ? txid : [])),
    );
  return work;
}

/** Whether a mined transaction has spent one of the inputs. The index forgets an output once its spend is mined. */
async function lostAnInput(indexer: Indexer, inputs: string[]): Promise<boolean> {
  const spent = await indexer.spentAmong(inputs);
  const parents = await indexer.statuses(spent.map(txidOf));
  for (const outpoint of spent)
    if (parents.get(txidOf(outpoint))?.confirmations && (await indexer.output(outpoint)) === "unindexed") return true;
  return false;
}

const WORST_FIRST = ["replaced", "missing", "unconfirmed"] as const;

async function follow(
  indexer: Indexer,
  txids: string[],
  before: Row["txs"],
  tip: number,
  confirmations: number,
): Promise<Pick<Row, "txs"> & Pick<Unfinished, "tx">> {
  const depths = await indexer.statuses(txids);
  const txs: Row["txs"] = {};
  const waits: NonNullable<Unfinished["tx"]>[] = [];
  for (const txid of txids) {
    const depth = depths.get(txid);
    const inputs = before[txid]?.inputs ?? (depth && (await indexer.contents(txid))?.inputs.map((it) => it.outpoint));
    const lost = !depth && !!inputs && (await lostAnInput(indexer, inputs));
    const replacedAt = lost ? (before[txid]?.replacedAt ?? tip) : null;
    if (inputs) txs[txid] = { inputs, replacedAt };
    // A reorg could bring it back, so its replacement must be as deep as any other proof.
    const replaced = replacedAt !== null && tip - replacedAt + 1 >= confirmations;
    if (!depth?.confirmations) waits.push({ txid, state: depth ? "unconfirmed" : replaced ? "replaced" : "missing" });
  }
  return { txs, tx: WORST_FIRST.flatMap((state) => waits.filter((it) => it.state === state))[0] ?? null };
}

/** Nothing tells the Core Node that the wallet has given up an opening, so one is remembered until another begins. */
function replacedOpening({ since, txs }: Row): Unfinished | undefined {
  for (const [txid, { replacedAt }] of Object.entries(txs)) {
    const [, began] = Object.entries(since).find(([name]) => name.startsWith(`opening ${txid}`)) ?? [];
    if (began !== undefined && replacedAt !== null)
      return { since: began, tx: { txid, state: "replaced" }, deleted: true };
  }
  return undefined;
}

/** What the wallet has not finished, since when, and what became of the L1 transaction that it waits for. */
export async function readUnfinished(
  { store, indexers }: Sources,
  wallet: Wallet,
  read: Read,
  before: Row | undefined,
): Promise<Unfinished | undefined> {
  const l1 = valueOf(read.l1);
  // Without a source, work that only it shows would seem to have finished, and its transaction's inputs be forgotten.
  if (!l1) return undefined;
  const work = workOf(wallet, read);
  if (work.size === 0) {
    const deleted = before && !wallet.channel && !valueOf(read.peer) ? replacedOpening(before) : undefined;
    if (deleted) return deleted;
    if (before && read.peer?.ok !== false) await store.transact((tx) => tx.delete(unfinishedWork, "wallet"));
    return undefined;
  }
  const txids = [...new Set([...work.values()].flat())];
  const kept = wallet.reservations.flatMap(({ txs }) =>
    txs.flatMap(({ txid, inputs }) => (inputs ? [[txid, { inputs, replacedAt: null }] as const] : [])),
  );
  const known = { ...Object.fromEntries(kept), ...before?.txs };
  const followed = valueOf(
    await reading(() => follow(indexers.btc_l1, txids, known, l1.tip, read.limits.confirmations)),
  );
  if (!followed) return undefined;
  const since = Object.fromEntries([...work.keys()].map((name) => [name, before?.since[name] ?? read.at]));
  const row: Row = { format: "stp.unfinished/v1", since, txs: followed.txs };
  if (!isDeepStrictEqual(row, before)) await store.transact((tx) => tx.put(unfinishedWork, "wallet", row));
  return { since: Math.min(...Object.values(since)), tx: followed.tx };
}

/** Since when the wallet has kept the same sats locked. A payment has no reservation, so only its locks show that it waits. */
export async function readLockedSince(
  { store }: Sources,
  { at, l1 }: Read,
  before: z.infer<typeof lockedCoins.schema> | undefined,
): Promise<number | undefined> {
  if (!l1.ok || l1.value.walletUnread) return undefined;
  const sats = l1.value.lockedSats;
  if (sats === before?.sats) return before.since;
  if (positive(sats)) {
    await store.transact((tx) => tx.put(lockedCoins, "wallet", { sats, since: at }));
    return at;
  }
  if (before) await store.transact((tx) => tx.delete(lockedCoins, "wallet"));
  return undefined;
}

/** Whether a refused opening is still all that shows a channel. Once the wallet or the Core Node shows more, other rules judge that. */
export async function isStillUnlisted({ store }: Sources, wallet: Wallet, { peer }: Read): Promise<boolean> {
  if (!wallet.channel && (wallet.inactiveChannel?.status ?? CS_CLOSED) <= CS_CLOSED && !peer?.ok) return true;
  await store.transact((tx) => tx.delete(refusedOpenings, "wallet"));
  return false;
}
