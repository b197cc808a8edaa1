import { z } from "zod";
import { sha256 } from "../../common/digest.ts";
import { started } from "../../runtime/tables.ts";
import { table, type Store, type Table, type Transaction } from "../../store/store.ts";
import type { Period } from "./period.ts";
import { dateOf, RECORD_FORMAT, recordSchema, type HistoryRecord, type RecordBody } from "./records.ts";
import { termsOfEntry } from "./terms.ts";

// History is a row of numbered records, in logs of one page each. An index gives the pages on which a term occurs, so a
// common term is rewritten once a page, and a search reads only pages that can match.

export const PAGE_SIZE = 50;
const pageAt = (position: number): number => Math.floor(position / PAGE_SIZE);
const pageLog = (page: number): Table<HistoryRecord> => table(`history/pages/${page}`, recordSchema);

const endsSchema = z.object({
  format: z.literal("stp.history-ends/v1"),
  /** The lowest position. Operations that ended before the store had a history are put below zero. */
  first: z.int(),
  next: z.int(),
  /** How many operations had started when the history began, until those that had also ended are in it. */
  earlier: z.int(),
});
export type Ends = z.infer<typeof endsSchema>;
const ends = table("history_ends", endsSchema);

const INDEX_FORMAT = "stp.history-index/v1";
const index = table("index", z.object({ format: z.literal(INDEX_FORMAT), pages: z.array(z.int()) }));
const indexKey = (term: string): string => sha256(term).slice(0, 32);
/** By date: the first and the last page with a record of that day. Dates can step back, so pages are not sorted by them. */
const days = table(
  "days",
  z.object({ format: z.literal(INDEX_FORMAT), days: z.record(z.string(), z.tuple([z.int(), z.int()])) }),
);

export const endsOf = async (tx: Transaction): Promise<Ends> =>
  (await tx.get(ends, "ends")) ?? {
    ...{ format: "stp.history-ends/v1", first: 0, next: 0 },
    earlier: (await tx.readLog(started)).length,
  };

export const saveEnds = (tx: Transaction, row: Ends): void => tx.put(ends, "ends", row);

export const endOfHistory = async (tx: Transaction): Promise<number> => (await tx.get(ends, "ends"))?.next ?? 0;

export async function writeRecord(tx: Transaction, position: number, body: RecordBody): Promise<void> {
  const [page, day] = [pageAt(position), dateOf(body).slice(0, 10)];
  tx.append(pageLog(page), { format: RECORD_FORMAT, position, ...body });
  const keys = "entry" in body ? termsOfEntry(body.entry).map(indexKey) : [];
  const [known, listed] = await Promise.all([
    tx.getArchived(days, "all"),
    Promise.all(keys.map((key) => tx.getArchived(index, key))),
  ]);
  for (const [at, key] of keys.entries()) {
    const pages = listed[at]?.pages ?? [];
    if (!pages.includes(page)) tx.archive(index, key, { format: INDEX_FORMAT, pages: [...pages, page] });
  }
  const [low = Infinity, high = -Infinity] = known?.days[day] ?? [];
  if (page < low || page > high)
    tx.archive(days, "all", {
      format: INDEX_FORMAT,
      days: { ...known?.days, [day]: [Math.min(low, page), Math.max(high, page)] },
    });
}

export async function appendRecord(tx: Transaction, body: RecordBody): Promise<void> {
  const row = await endsOf(tx);
  saveEnds(tx, { ...row, next: row.next + 1 });
  await writeRecord(tx, row.next, body);
}

/** The lowest and the highest page that can hold a record of the period, below a position. */
async function rangeOf(tx: Transaction, { since, until }: Period, below: number): Promise<[number, number]> {
  const { first, next } = await endsOf(tx);
  const last = pageAt(Math.min(below, next) - 1);
  if (since === undefined && until === undefined) return [pageAt(first), last];
  const within = Object.entries((await tx.getArchived(days, "all"))?.days ?? {})
    .filter(([day]) => day >= (since?.slice(0, 10) ?? "") && day <= (until ?? day))
    .map(([, pages]) => pages);
  return [Math.min(...within.map(([low]) => low)), Math.min(last, Math.max(...within.map(([, high]) => high)))];
}

/**
 * The records below a position, newest first, from the pages that have every term and can hold the period. Each page is a
 * transaction, so that a long search does not keep a running engine from its store.
 */
export async function* recordsBelow(
  store: Store,
  below: number,
  period: Period,
  terms: string[] = [],
): AsyncGenerator<HistoryRecord> {
  const [[low, high], lists] = await store.transact((tx) =>
    Promise.all([rangeOf(tx, period, below), Promise.all(terms.map((term) => tx.getArchived(index, indexKey(term))))]),
  );
  const sets = lists.map((list) => new Set(list?.pages));
  for (let page = high; page >= low; page--) {
    if (!sets.every((pages) => pages.has(page))) continue;
    const records = await store.transact((tx) => tx.readLog(pageLog(page)));
    yield* records.filter(({ position }) => position < below).sort((a, b) => b.position - a.position);
  }
}
