import type { InstructionResult } from "../../../../machines/stp/model/attempt.ts";
import { valueOf } from "../../../../machines/stp/model/evidence.ts";
import { faultInPackage } from "../../../../machines/stp/rules/claim.ts";
import { decodeL1 } from "../chain/decode.ts";
import { messageOf, plainText } from "../../../common/errors.ts";
import { penaltiesSavedOn, signedPenalties, type SavedPenalty } from "./tables.ts";
import { reading, type Sources } from "./sources.ts";

/** An engine that meets an old channel catches up over several reads, so that no one of them is slow. */
const SAVES_A_READ_MAX = 32;

/** One penalty that cannot be had must not keep the others unsaved, and a wallet that gives none is not asked for all. */
const FAILURES_A_READ_MAX = 4;

/** `null` unless the wallet hands over transactions that take the commitment to our address. */
async function fetchPenalty(
  { wallet, owner }: Sources,
  channelId: string,
  commitment: string,
): Promise<(SavedPenalty & { hex: string[] }) | null> {
  const hex = await wallet.penalty(channelId, commitment);
  const txs = hex.map(decodeL1);
  const txids = txs.map(({ txid }) => txid);
  return faultInPackage(commitment, owner.script, { ok: true, txids, txs })
    ? null
    : { format: "stp.penalty/v1", commitment, txids, hex };
}

/**
 * Keeps a copy of each of these commitments' penalties, since the wallet may be down when one is needed, and drops
 * them all during a splicing-out. Resolves to whether every one is now saved. The copies are listed under the first of `points`.
 */
export async function savePenalties(
  sources: Sources,
  channelId: string,
  points: string[],
  commitments: string[],
  timeoutMs?: number,
): Promise<boolean> {
  const [point] = points;
  if (!point || commitments.length === 0) return true;
  const logs = await sources.store.transact((tx) => Promise.all(points.map((it) => tx.readLog(penaltiesSavedOn(it)))));
  const saved = new Set(logs.flat().map(({ commitment }) => commitment));
  const due = commitments.filter((txid) => !saved.has(txid));
  const fetched: NonNullable<Awaited<ReturnType<typeof fetchPenalty>>>[] = [];
  let failures = 0;
  for (const commitment of due.slice(-SAVES_A_READ_MAX).reverse()) {
    const penalty = valueOf(await reading(() => fetchPenalty(sources, channelId, commitment), timeoutMs));
    if (penalty) fetched.push(penalty);
    else if (++failures === FAILURES_A_READ_MAX) break;
  }
  if (fetched.length > 0) {
    await sources.store.transact((tx) => {
      for (const { hex, ...entry } of fetched) {
        tx.archive(signedPenalties, entry.commitment, { ...entry, hex });
        tx.append(penaltiesSavedOn(point), entry);
      }
    });
  }
  return fetched.length === due.length;
}

/** Broadcasts the engine's copy of a penalty through the indexer. Each part is tried, since any may be out already. */
export async function relayPenalty({ store, indexers }: Sources, commitTxid: string): Promise<InstructionResult> {
  const penalty = await store.transact((tx) => tx.getArchived(signedPenalties, commitTxid));
  if (!penalty) return { ok: false, error: "the engine has no copy of it", final: true };
  const errors: string[] = [];
  for (const hex of penalty.hex)
    await indexers.btc_l1.broadcast(hex).catch((error: unknown) => errors.push(messageOf(error)));
  const [error] = errors;
  if (error !== undefined && (await indexers.btc_l1.statuses(penalty.txids)).size < penalty.txids.length)
    return { ok: false, error: `the indexer refused the engine's copy: ${plainText(error)}`, final: false };
  return { ok: true, txids: penalty.txids, txs: penalty.hex.map(decodeL1) };
}
