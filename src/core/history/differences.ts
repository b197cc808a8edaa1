import { isoDate } from "../../runtime/clock.ts";
import { runs } from "../../runtime/tables.ts";
import type { Transaction } from "../../store/store.ts";
import type { Holding } from "../action.ts";
import type { EngineCore } from "../core.ts";
import { PAYMENTS_SEND, type IntentRecord } from "../intents.ts";
import { intentOf } from "../operation-status.ts";
import { ANY, balanceIn, books, keyOfPlace, negated, signedSum, type Book } from "./books.ts";
import { appendRecord, endOfHistory } from "./pages.ts";

/** Anyone can send a wallet new tokens, and a book is live state. */
const ASSETS_MAX = 100;

function bounded(holding: Holding, book: Book | undefined): Holding {
  const entries = Object.entries(holding.amounts);
  if (entries.length <= ASSETS_MAX) return holding;
  const kept = book ? entries.filter(([asset]) => asset in book.amounts) : entries.slice(0, ASSETS_MAX);
  return { ...holding, amounts: Object.fromEntries(kept), complete: false };
}

async function reconcile(tx: Transaction, given: Holding, at: string): Promise<void> {
  const book = await tx.get(books, keyOfPlace(given));
  const { place, address, amounts, complete } = bounded(given, book);
  const assets = Object.keys({ ...(complete && book?.amounts), ...amounts });
  for (const asset of assets) {
    const expected = balanceIn(book, asset);
    const amount = expected === undefined ? "0" : signedSum([amounts[asset] ?? "0", negated(expected)]);
    if (!book || amount === "0") continue;
    const after = book.readAt[asset] ?? book.readAt[ANY] ?? at;
    const operationId = book.unitemized[asset] ?? book.unitemized[ANY] ?? null;
    await appendRecord(tx, { difference: { place, address, asset, amount, at, after, operationId } });
  }
  const unread = Object.keys(book?.amounts ?? {}).filter((asset) => !assets.includes(asset));
  const ofUnread = (by: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(unread.flatMap((asset) => [by[asset] ?? by[ANY] ?? []].flat().map((value) => [asset, value])));
  tx.put(books, keyOfPlace(given), {
    ...{ format: "stp.book/v1", chain: given.chain, place, address, complete, stale: given.stale },
    amounts: { ...ofUnread(book?.amounts), ...amounts },
    readAt: complete
      ? { [ANY]: at }
      : { ...ofUnread(book?.readAt), ...Object.fromEntries(assets.map((it) => [it, at])) },
    unitemized: ofUnread(book?.unitemized),
  });
}

/** Where an unfinished operation may be changing a balance. A plan leaves that to its payments' own operations. */
export const chainsChangedBy = ({ action, chain, deliversOn }: IntentRecord): string[] =>
  action === PAYMENTS_SEND ? [] : [chain, ...(deliversOn ? [deliversOn] : [])];

/**
 * Records how balances differ from the books. They were read when history ended at `readFrom`. A balance is passed over
 * if an operation may have been changing it, since that change would be taken for an outside one.
 */
export async function noteHoldings(
  core: EngineCore,
  tx: Transaction,
  holdings: Holding[],
  readFrom: number,
): Promise<void> {
  if (holdings.length === 0 || (await endOfHistory(tx)) !== readFrom) return;
  const busy = (await tx.list(runs)).map(intentOf).flatMap(chainsChangedBy);
  for (const holding of holdings)
    if (!busy.includes(holding.chain)) await reconcile(tx, holding, isoDate(core.clock, core.clock.now()));
}
