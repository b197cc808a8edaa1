import { z } from "zod";
import { parseOrExplain } from "../../common/errors.ts";
import { isoDate } from "../../runtime/clock.ts";
import { findRun, recordingOf } from "../../runtime/tables.ts";
import { table, type Transaction } from "../../store/store.ts";
import { refusedExecutions } from "../admission.ts";
import { deleteAnswers } from "../approvals.ts";
import type { EngineCore } from "../core.ts";
import { intents, operationIdOf } from "../intents.ts";
import { receiptLog } from "../receipts.ts";
import { addEarlierOperations } from "./finished.ts";
import { recordsBelow } from "./pages.ts";

const DAY_MS = 86_400_000;
/** A transaction each, so that a long run does not keep a running engine from its store. */
const BATCH = 100;

const optionsSchema = z.strictObject({
  /** Recordings of operations that ended within this many days are kept. */
  keepDays: z.number().min(0).max(36_500).default(90),
});
export type PruneOptions = z.input<typeof optionsSchema>;

export interface Pruned {
  recordings: number;
  intents: number;
}

/** A recording that is missing is damage, unless its operation had ended by this time of the engine's clock. */
const marks = table("pruned", z.object({ format: z.literal("stp.pruned/v1"), until: z.number() }));

export const prunedUntil = async (tx: Transaction): Promise<number> =>
  (await tx.get(marks, "recordings"))?.until ?? -Infinity;

async function countDropped(
  core: EngineCore,
  ids: string[],
  drop: (tx: Transaction, id: string) => Promise<boolean>,
): Promise<number> {
  let count = 0;
  for (let at = 0; at < ids.length; at += BATCH) {
    const batch = ids.slice(at, at + BATCH);
    count += (await core.store.transact((tx) => Promise.all(batch.map((id) => drop(tx, id))))).filter(Boolean).length;
  }
  return count;
}

async function pruneRecordings(core: EngineCore, until: number): Promise<number> {
  await addEarlierOperations(core);
  await core.store.transact(async (tx) =>
    tx.put(marks, "recordings", { format: "stp.pruned/v1", until: Math.max(until, await prunedUntil(tx)) }),
  );
  const ids: string[] = [];
  for await (const record of recordsBelow(core.store, Infinity, { until: isoDate(core.clock, until) }))
    if ("entry" in record) ids.push(record.entry.operationId);
  return countDropped(core, ids, async (tx, id) => {
    if ((await tx.readLog(recordingOf(id))).length === 0 || ((await findRun(tx, id))?.updatedAt ?? Infinity) > until)
      return false;
    tx.deleteLog(recordingOf(id));
    return true;
  });
}

/** Archived records are found only by key, and every intent has a receipt that names it. */
async function pruneIntents(core: EngineCore): Promise<number> {
  const receipts = await core.store.transact((tx) => tx.readLog(receiptLog));
  const ids = new Set(receipts.map(({ intent_id }) => String(intent_id)));
  return countDropped(core, [...ids], async (tx, id) => {
    const intent = await tx.getArchived(intents, id);
    if (!intent || core.clock.now() < intent.expiresAt || (await findRun(tx, operationIdOf(id)))) return false;
    tx.deleteArchived(intents, id);
    tx.deleteArchived(refusedExecutions, id);
    deleteAnswers(tx, id);
    return true;
  });
}

/** Drops old recordings, and intents that expired without starting. Receipts, idempotency keys, reports and history stay. */
export async function prune(core: EngineCore, given: unknown): Promise<Pruned> {
  const { keepDays } = parseOrExplain(optionsSchema, given, "invalid_input", "The options of prune are not valid");
  return {
    recordings: await pruneRecordings(core, core.clock.now() - keepDays * DAY_MS),
    intents: await pruneIntents(core),
  };
}
