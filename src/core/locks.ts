import { z } from "zod";
import type { Refusal } from "../common/errors.ts";
import { runs } from "../runtime/tables.ts";
import { table, type Transaction } from "../store/store.ts";
import type { EngineCore } from "./core.ts";
import type { IntentRecord } from "./intents.ts";
import { reportOf } from "./operation-status.ts";
import type { Pack } from "./pack.ts";

// An operation holds its locks until it ends, through unknown results and restarts. They are rows in the store.

/**
 * By lock: operation ids, of which the last holds it. A `rescue` operation takes a lock by joining the end, and when it
 * finishes the one before holds it again.
 */
const queues = table("hold", z.array(z.string()));

type WithLocks = Pick<IntentRecord, "locks">;

/** Release 0.1.0 had this one lock, and did not name it in its intents. */
const ONLY_LOCK = "wallet";
const earlierSchema = z.object({ intent: z.object({ chain: z.string(), locks: z.undefined().optional() }) });

export const locksOf = ({ locks = [ONLY_LOCK] }: WithLocks): string[] => locks;

const queueOf = async (tx: Transaction, lock: string): Promise<string[]> => (await tx.get(queues, lock)) ?? [];

export interface Holder {
  lock: string;
  operationId: string;
}

/** The operations that hold any of an intent's locks. */
export async function holdersOf(tx: Transaction, intent: WithLocks): Promise<Holder[]> {
  const holders: Holder[] = [];
  for (const lock of locksOf(intent)) {
    const operationId = (await queueOf(tx, lock)).at(-1);
    if (operationId) holders.push({ lock, operationId });
  }
  // An operation that named no locks may be on another chain than the wallet's, where a new one would take that chain's.
  const [unnamed] = locksOf(intent).includes(ONLY_LOCK) ? [] : await queueOf(tx, ONLY_LOCK);
  const run = unnamed === undefined ? undefined : await tx.get(runs, unnamed);
  const earlier = run && earlierSchema.safeParse(run.meta).data?.intent;
  if (run && earlier && locksOf(intent).includes(earlier.chain))
    holders.push({ lock: earlier.chain, operationId: run.id });
  return holders;
}

/** The operation that has taken one of its locks from this one. */
export async function displacerOf(
  tx: Transaction,
  intent: WithLocks,
  operationId: string,
): Promise<Holder | undefined> {
  for (const holder of await holdersOf(tx, intent))
    if (holder.operationId !== operationId && (await queueOf(tx, holder.lock)).includes(operationId)) return holder;
  return undefined;
}

export async function takeLocks(tx: Transaction, intent: WithLocks, operationId: string): Promise<void> {
  for (const lock of locksOf(intent)) tx.put(queues, lock, [...(await queueOf(tx, lock)), operationId]);
}

export async function releaseLocks(tx: Transaction, intent: WithLocks, operationId: string): Promise<void> {
  for (const lock of locksOf(intent)) {
    const others = (await queueOf(tx, lock)).filter((id) => id !== operationId);
    if (others.length > 0) tx.put(queues, lock, others);
    else tx.delete(queues, lock);
  }
}

/** One refusal for each operation among `holders`. It is worth retrying unless that operation's own result is in doubt. */
export async function busyRefusals(
  core: EngineCore,
  tx: Transaction,
  action: string,
  holders: Holder[],
): Promise<Refusal[]> {
  const refusals: Refusal[] = [];
  for (const holder of new Map(holders.map((it) => [it.operationId, it])).values()) {
    const run = await tx.get(runs, holder.operationId);
    const report = run && reportOf(core, run);
    const retryable = report?.outcome === "pending" && !report.resultUnknown;
    refusals.push({ ...lockRefusal(core.registry.packOf(action), holder), ...(retryable && { retryable }) });
  }
  return refusals;
}

export const lockRefusal = (pack: Pick<Pack, "lockHeld"> | undefined, { lock, operationId }: Holder): Refusal =>
  pack?.lockHeld?.(operationId) ?? {
    rule: "LOCK_HELD",
    limit: lock,
    observed: operationId,
    message: `The operation ${operationId} is unfinished, and holds the lock "${lock}". Finish it first: stp resume.`,
  };
