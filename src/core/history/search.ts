import { z } from "zod";
import { parseOrExplain } from "../../common/errors.ts";
import { runs } from "../../runtime/tables.ts";
import type { EngineCore } from "../core.ts";
import { reportOf } from "../operation-status.ts";
import { outcomeSchema } from "../summary.ts";
import { addEarlierOperations, entryOf } from "./finished.ts";
import { recordsBelow } from "./pages.ts";
import { isWithin, periodSchema } from "./period.ts";
import type { HistoryEntry } from "./records.ts";
import { termsOfEntry, termsOfSearch } from "./terms.ts";

const text = z.string().trim().min(1).max(200).optional();

const querySchema = periodSchema.safeExtend({
  /** A symbol, or a name as the policy writes it. */
  asset: text,
  recipient: text,
  outcome: outcomeSchema.optional(),
  txid: text,
  /** Each of its words must be a word of the memo. */
  memo: text,
  /** The idempotency key that the caller gave. */
  key: z.string().min(1).max(200).optional(),
  /** The id of a `payments.send` operation, for its payments. */
  plan: text,
  limit: z.int().min(1).max(1_000).default(50),
  /** The `next` of the page before. */
  cursor: z
    .string()
    .regex(/^(-?\d+|open_\S+)$/, "must be the next of an earlier page")
    .optional(),
});
export type HistoryQuery = z.input<typeof querySchema>;

export interface HistoryPage {
  /** The unfinished ones, then the finished ones, each newest first. */
  operations: HistoryEntry[];
  /** The `cursor` of the next page. `null` on the last. */
  next: string | null;
}

const OPEN = "open_";

export async function searchHistory(core: EngineCore, given: unknown): Promise<HistoryPage> {
  const query = parseOrExplain(querySchema, given, "invalid_input", "The search is not valid");
  const { limit, cursor, asset } = query;
  await addEarlierOperations(core);
  const terms = termsOfSearch({ ...query, asset: asset && core.policy().spell.asset(asset) });
  const matches = (entry: HistoryEntry): boolean =>
    isWithin(query, entry.at) && (terms.length === 0 || terms.every((term) => termsOfEntry(entry).includes(term)));
  const below = cursor === undefined || cursor.startsWith(OPEN) ? Infinity : Number(cursor);
  const open = below === Infinity ? await core.store.transact((tx) => tx.list(runs)) : [];
  const found = open
    .map((run) => entryOf(run, reportOf(core, run)))
    .map((entry) => ({ entry, cursor: `${OPEN}${entry.startedAt}_${entry.operationId}` }))
    .filter((it) => matches(it.entry) && (cursor === undefined || it.cursor < cursor))
    .sort((a, b) => (a.cursor < b.cursor ? 1 : -1));
  // One more than a page shows whether there is another.
  for await (const record of found.length > limit ? [] : recordsBelow(core.store, below, query, terms)) {
    if (!("entry" in record) || !matches(record.entry)) continue;
    // It has ended since the unfinished ones were read.
    if (found.some(({ entry }) => entry.operationId === record.entry.operationId)) continue;
    if (found.push({ entry: record.entry, cursor: String(record.position) }) > limit) break;
  }
  const page = found.slice(0, limit);
  return {
    operations: page.map(({ entry }) => entry),
    next: found.length > limit ? (page.at(-1)?.cursor ?? null) : null,
  };
}
