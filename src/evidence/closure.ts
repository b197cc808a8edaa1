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
import type { Penalties } from "../wallet/dialect.ts";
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
export async function readClosure(
  sources: Sources,
  read: Read,
  penalties: Penalties,
): Promise<Reading<Closure | null>> {
  const covered = Object.keys(penalties);
  if (!read.l1.ok) return read.l1;
  const { spent, pointTx } = read.l1.value;
  const { channel, dormant } = valueOf(read.wallet) ?? {};
  const marks = read.memory.channel;
  const live = channel && pointTx && !spent.includes(channel.point);
  const known = new Set([channel?.point, dormant?.point, marks?.point, ...(marks?.former ?? [])]);
  const points = spent.filter((point) => known.has(point));
  // With a splice beaten, the point that was spent may be one that the engine never saw.
  if (live || points.length + covered.length === 0) return { ok: true, value: null };
  const kinds = await suspects(sources, points, read, covered);
  const indexer = sources.indexers.btc_l1;
  return reading(async () => {
    for (const txid of await indexer.existingAmong([...kinds.keys()])) {
      const [commitment, kind] = [await readCommitment(indexer, txid), kinds.get(txid)];
      if (!commitment || !kind) continue;
      const penalty = penalties[txid] ?? [];
      const out = (await indexer.existingAmong(penalty)).length;
      return {
        ...commitment,
        txid,
        kind,
        covered: txid in penalties,
        ...(out > 0 && out < penalty.length && { halfPunished: true }),
      };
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
  // The coin may have been spent since, so the search goes back from the wallet's outputs through their parents.
  const queue = new Set(outpointsOf(await indexer.plainUtxos(owner.address)).map(txidOf));
  let looked = 0;
  for (const txid of queue) {
    if (++looked > TAKERS_MAX) break;
    const { inputs = [], outputs = [] } = (await indexer.contents(txid)) ?? {};
    if (txids.includes(txid) || !outputs.some(({ script }) => script === owner.script)) continue;
    const parents = inputs.map(({ outpoint }) => txidOf(outpoint));
    if (parents.includes(commitTxid)) txs.push(...(await visible(txid)));
    else for (const parent of parents) queue.add(parent);
  }
  return { commitment, txs };
}
