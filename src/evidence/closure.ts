import {
  txidOf,
  valueOf,
  type Claiming,
  type Closure,
  type Evidence,
  type Reading,
  type Tx,
} from "../../machines/model/evidence.ts";
import type { Indexer } from "../chain/indexer.ts";
import { outpointsOf } from "./chains.ts";
import { commitmentsOn } from "./records.ts";
import { reading, type Sources } from "./sources.ts";

type Read = Pick<Evidence, "wallet" | "safety" | "l1" | "memory">;

/** Bounds the search of the wallet's outputs for a claim that the wallet made by itself. */
const TAKERS_MAX = 500;

async function readCommitment(indexer: Indexer, txid: string): Promise<Claiming["commitment"]> {
  const depth = await indexer.depth(txid);
  const contents = depth && (await indexer.contents(txid));
  if (!contents) return null;
  const outputs = contents.outputs.map(({ script, sats }, index) => ({ outpoint: `${txid}:${index}`, script, sats }));
  const spent = await indexer.spentAmong(
    outputs.flatMap(({ outpoint, script }) => (script.startsWith("6a") ? [] : outpoint)),
  );
  return {
    confirmations: depth.confirmations,
    outputs: outputs.map((it) => ({ ...it, spent: spent.includes(it.outpoint) })),
  };
}

/** Every commitment that could have spent the points, and whose it is. A later entry outranks an earlier one. */
async function suspects(
  { store }: Sources,
  points: string[],
  read: Read,
  covered: string[],
): Promise<Map<string, Closure["kind"]>> {
  const marks = read.memory.channel;
  const held = valueOf(read.safety) ?? valueOf(read.wallet)?.dormant;
  const height = Math.max(marks?.height ?? 0, held?.point === marks?.point ? (held?.height ?? 0) : 0);
  const seen = (
    await store.transact((tx) => Promise.all(points.map((point) => tx.readLog(commitmentsOn(point)))))
  ).flat();
  const kinds = new Map<string, Closure["kind"]>();
  if (held?.remoteCommitment) kinds.set(held.remoteCommitment, "current");
  for (const it of seen) kinds.set(it.txid, it.height < height || it.life !== marks?.life ? "revoked" : "current");
  for (const txid of covered) kinds.set(txid, "revoked");
  for (const txid of [...seen.map(({ ours }) => ours), held?.localCommitment]) if (txid) kinds.set(txid, "ours");
  return kinds;
}

/** No indexer names the spender of an output, so each known commitment is asked for by its id. */
export async function readClosure(sources: Sources, read: Read, covered: string[]): Promise<Reading<Closure | null>> {
  if (!read.l1.ok) return read.l1;
  const { spent, pointTx } = read.l1.value;
  const { channel, dormant } = valueOf(read.wallet) ?? {};
  const marks = read.memory.channel;
  const live = channel && pointTx && !spent.includes(channel.point);
  const known = new Set([channel?.point, dormant?.point, marks?.point, ...(marks?.former ?? [])]);
  const points = live ? [] : spent.filter((point) => known.has(point));
  if (points.length === 0) return { ok: true, value: null };
  const kinds = await suspects(sources, points, read, covered);
  const indexer = sources.indexers.btc_l1;
  return reading(async () => {
    for (const txid of await indexer.existingAmong([...kinds.keys()])) {
      const [commitment, kind] = [await readCommitment(indexer, txid), kinds.get(txid)];
      if (commitment && kind) return { ...commitment, txid, kind, covered: covered.includes(txid) };
    }
    return null;
  });
}

/** A commitment, and the transactions that take from it. */
export async function readClaiming(
  { indexers, owner }: Sources,
  commitTxid: string,
  txids: string[],
): Promise<Claiming> {
  const indexer = indexers.btc_l1;
  const commitment = await readCommitment(indexer, commitTxid);
  const visible = async (txid: string): Promise<Tx[]> => {
    const depth = await indexer.depth(txid);
    const contents = depth && (await indexer.contents(txid));
    return contents ? [{ layer: "btc_l1", txid, ...depth, ...contents, assetsKnown: false, claimedBy: null }] : [];
  };
  const txs = (await Promise.all(txids.map(visible))).flat();
  const explained = txs.flatMap(({ inputs }) => inputs.map(({ outpoint }) => outpoint));
  const unexplained = (commitment?.outputs ?? []).filter(
    ({ outpoint, spent }) => spent && !explained.includes(outpoint),
  );
  if (unexplained.length === 0) return { commitment, txs };
  const own = outpointsOf(await indexer.plainUtxos(owner.address)).slice(0, TAKERS_MAX);
  for (const txid of new Set(own.map(txidOf))) {
    const takes = (await indexer.contents(txid))?.inputs.some(({ outpoint }) => txidOf(outpoint) === commitTxid);
    if (takes && !txids.includes(txid)) txs.push(...(await visible(txid)));
  }
  return { commitment, txs };
}
