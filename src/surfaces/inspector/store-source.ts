import QuickLRU from "quick-lru";
import { z } from "zod";
import { EngineError } from "../../common/errors.ts";
import { toJson } from "../../common/json.ts";
import { books } from "../../core/history/books.ts";
import { movementsOf } from "../../core/history/finished.ts";
import { endOfHistory, recordsBelow } from "../../core/history/pages.ts";
import { prunedUntil } from "../../core/history/prune.ts";
import { dateOf, type HistoryRecord } from "../../core/history/records.ts";
import { amountsSchema, intents, PAYMENTS_SEND } from "../../core/intents.ts";
import {
  findOperation,
  fullReportOf,
  intentOf,
  reportOf,
  requireRun,
  type BaseReport,
} from "../../core/operation-status.ts";
import type { Registry } from "../../core/registry.ts";
import { operationIds } from "../../recording/export.ts";
import { headerOf } from "../../recording/summary.ts";
import { recordingOf, runs, type Run } from "../../runtime/tables.ts";
import { balancesBefore, balancesFromBooks, changesOnly } from "./balances.ts";
import type { ReadStore } from "./follow-directory.ts";
import { overviewOf } from "./overview.ts";
import { rowOf } from "./report.ts";
import type { Loaded, Source } from "./source.ts";
import { StoreIndex } from "./store-index.ts";
import type { BalancesView, Row } from "./views.ts";

/** A log is read whole and under the store's lock, so a long one is left alone for this many times what that took. */
const REST_FACTOR = 10;
/** A finished operation's report still changes when a request arrives late or a fee is accepted. */
const FINISHED_MS = 15_000;
/** How far back through history a balance is worked out. */
const RECORDS_MAX = 5_000;

const PRUNED = "Its steps were dropped by stp prune. Its report is kept.";
const GONE = "Its recording is gone. Restore it from a backup.";
const feeLimitsSchema = z.object({ preview: z.object({ fee_limits: amountsSchema }) });

export function storeSource(store: ReadStore, registry: Registry): Source {
  const reader = { store, reporterOf: registry.reporterOf };
  const rows = new QuickLRU<string, Row>({ maxSize: 10_000, maxAge: FINISHED_MS });
  const balances = new QuickLRU<string, BalancesView | null>({ maxSize: 16 });
  /** By id: whether its steps were there when last looked for. */
  const recorded = new QuickLRU<string, boolean>({ maxSize: 16, maxAge: FINISHED_MS });
  const reads = new WeakMap<Loaded, { tree: string; notBefore: number }>();
  let index = { generation: store.generation?.(), of: new StoreIndex(store, registry) };

  async function rowAt(id: string, unfinished: Run | undefined): Promise<Row> {
    const known = unfinished ? undefined : rows.get(id);
    if (known) return known;
    const row = rowOf(await fullReportOf(reader, unfinished ?? (await findOperation(store, id))), true);
    if (!unfinished) rows.set(id, row);
    return row;
  }

  async function whyUnrecorded({ id, updatedAt }: Run): Promise<string | null> {
    if (recorded.get(id)) return null;
    const [entries, until] = await store.transact((tx) => Promise.all([tx.readLog(recordingOf(id)), prunedUntil(tx)]));
    recorded.set(id, entries.length > 0);
    return entries.length > 0 ? null : updatedAt <= until ? PRUNED : GONE;
  }

  async function balancesOf(run: Run, report: BaseReport): Promise<BalancesView | null> {
    const [end, kept] = await store.transact((tx) => Promise.all([endOfHistory(tx), tx.list(books)]));
    const key = `${run.id} ${end}`;
    if (balances.has(key)) return balances.get(key) ?? null;
    const records: HistoryRecord[] = [];
    // Dates can step back, so the walk goes on for a day past the operation's start.
    const since = new Date(run.startedAt - 86_400_000).toISOString();
    for await (const record of recordsBelow(store, end, { since }))
      if (dateOf(record) < since || records.push(record) > RECORDS_MAX) break;
    const worked = records.length > RECORDS_MAX ? null : balancesFromBooks(run.id, kept, records);
    const view =
      worked ??
      (run.tree.root.done
        ? changesOnly(movementsOf({ registry }, run, report).movements)
        : balancesBefore(intentOf(run), kept));
    balances.set(key, view);
    return view;
  }

  return {
    ...{ registry, file: null, edit: null },
    async list(search) {
      const generation = store.generation?.();
      if (generation !== index.generation) index = { generation, of: new StoreIndex(store, registry) };
      const [all, live, overview] = await store.transact((tx) =>
        Promise.all([operationIds(tx), tx.list(runs), overviewOf(tx)]),
      );
      const unfinished = new Map(live.map((run) => [run.id, run]));
      const found = search.search || search.outcome ? await index.of.filter(all, unfinished, search) : all;
      const operations: Row[] = [];
      for (const id of found.filter((it, at) => at >= found.length - search.limit || unfinished.has(it)).reverse())
        operations.push(await rowAt(id, unfinished.get(id)));
      return { operations, total: found.length, incomplete: false, overview };
    },
    async report(id) {
      const run = await findOperation(store, id);
      const [report, intent] = [await fullReportOf(reader, run), intentOf(run)];
      // A run keeps its intent without the preview.
      const whole =
        intent.action === PAYMENTS_SEND && (await store.transact((tx) => tx.getArchived(intents, intent.id)));
      return {
        ...{ row: rowOf(report, true), report, terms: toJson([intent.plan, intent.spending]), incomplete: false },
        feeLimits: feeLimitsSchema.safeParse(whole).data?.preview.fee_limits,
        unrecorded: await whyUnrecorded(run),
        balances: () => balancesOf(run, report),
      };
    },
    load(id, known) {
      const last = known && reads.get(known);
      if (known && last && performance.now() < last.notBefore) return Promise.resolve(known);
      return store.transact(async (tx) => {
        const began = performance.now();
        const run = await requireRun(tx, id);
        const tree = toJson([run.updatedAt, run.tree]);
        if (known && tree === last?.tree) return known;
        const entries = await tx.readLog(recordingOf(id));
        if (entries.length === 0)
          throw new EngineError("invalid_input", run.updatedAt <= (await prunedUntil(tx)) ? PRUNED : GONE);
        const loaded = { about: headerOf(reportOf(registry, run), run), entries, length: entries.length };
        reads.set(loaded, {
          tree,
          notBefore: run.tree.root.done ? Infinity : began + REST_FACTOR * (performance.now() - began),
        });
        return loaded;
      });
    },
    close: () => store.close(),
  };
}
