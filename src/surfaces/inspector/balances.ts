import Big from "big.js";
import { grouped } from "../../../machines/amount.ts";
import type { Movement, Place } from "../../core/action.ts";
import type { AccountView } from "../../core/explanation.ts";
import { ANY, balanceIn, keyOfPlace, signedSum, type Book } from "../../core/history/books.ts";
import type { HistoryRecord } from "../../core/history/records.ts";
import type { IntentRecord } from "../../core/intents.ts";
import type { BalanceChange, BalancesView } from "./views.ts";

// An operation's balances before and after.

const PLACES: Record<string, string> = { bitcoin: "L1", channel: "Channel", satoshinet: "SatoshiNet" };
export const nameOfPlace = (place: string): string => PLACES[place] ?? place;
/** The policy names a token with its chain, which the place has already said. */
export const nameOfAsset = (asset: string, place: string): string =>
  asset.startsWith(`${place}:`) ? asset.slice(place.length + 1) : asset;

const unsigned = (amount: Big): string => grouped(amount.abs().toFixed());
const shown = (amount: Big): string => `${amount.lt(0) ? "−" : ""}${unsigned(amount)}`;
const signed = (amount: Big): string => `${amount.gt(0) ? "+" : ""}${shown(amount)}`;

/** From the operation's own first and latest reads. A place that holds none of an asset, or other assets unchanged, is left out. */
export function balancesAsRead(first: AccountView, last: AccountView): BalancesView {
  const placesIn = ({ assets }: AccountView, asset: string): AccountView["assets"][number]["places"] =>
    assets.find(({ name }) => name === asset)?.places ??
    (assets[0]?.places ?? []).map(([place, amount]) => [place, amount && "0"]);
  const figure = (amount: string): Big => Big(amount.replaceAll(",", ""));
  const assets = [...new Set([...first.assets, ...last.assets].map(({ name }) => name))];
  const rows = assets.flatMap((asset, index) => {
    const [earlier, later] = [placesIn(first, asset), placesIn(last, asset)];
    return [...new Set([...earlier, ...later].map(([place]) => place))].flatMap((place): BalanceChange[] => {
      const [, before = "0"] = earlier.find(([it]) => it === place) ?? [];
      const [, after = "0", stale = null] = later.find(([it]) => it === place) ?? [];
      const change = before !== null && after !== null ? signed(figure(after).minus(figure(before))) : null;
      const matters = (change ?? "0") !== "0" || ((index === 0 || stale !== null) && (before !== "0" || after !== "0"));
      return matters ? [{ place, asset, before, change, after, stale }] : [];
    });
  });
  return { rows, basis: `As the engine read them, at steps ${first.step} and ${last.step}.` };
}

type Account = Place & { asset: string };
const keyOf = (account: Account): string => `${keyOfPlace(account)} ${account.asset}`;
const sumAt = (account: Account, changes: (Account & { amount: string })[]): string =>
  signedSum(changes.flatMap((it) => (keyOf(it) === keyOf(account) ? it.amount : [])));

function rowsOf(
  own: Movement[],
  ends: (account: Account) => Pick<BalanceChange, "before" | "after" | "stale">,
): BalanceChange[] {
  return [...new Map(own.map((it) => [keyOf(it), it])).values()].map((account) => ({
    ...{ place: nameOfPlace(account.place), asset: nameOfAsset(account.asset, account.place) },
    ...{ change: signed(Big(sumAt(account, own))), ...ends(account) },
  }));
}

export const changesOnly = (own: Movement[]): BalancesView | null =>
  own.length === 0
    ? null
    : {
        rows: rowsOf(own, () => ({ before: null, after: null, stale: null })),
        basis: "The changes include fees. The balances themselves are not known here.",
      };

/** For an operation that has not ended: the books leave it out until it has. */
export function balancesBefore({ chain, spending }: IntentRecord, books: Book[]): BalancesView | null {
  const rows = books.flatMap(({ place, amounts, ...book }) =>
    Object.entries(book.chain === chain ? amounts : {})
      .filter(([asset]) => Object.hasOwn(spending.amounts, asset))
      .map(([asset, amount]) => ({
        ...{ place: nameOfPlace(place), asset: nameOfAsset(asset, place) },
        ...{ before: shown(Big(amount)), change: null, after: null, stale: null },
      })),
  );
  return rows.length > 0 ? { rows, basis: "As last read. What it changes is counted once it ends." } : null;
}

const UNITEMIZED = "The operation may have changed this by more than it could itemize.";

/** Works back from the books through history, newest first, as a statement does. A plan's movements are its payments'. */
export function balancesFromBooks(id: string, books: Book[], newestFirst: HistoryRecord[]): BalancesView | null {
  const changesIn = (records: HistoryRecord[]): (Account & { amount: string })[] =>
    records.flatMap<Account & { amount: string }>((record) =>
      "entry" in record ? record.entry.movements : [record.difference],
    );
  const ownIn = (record: HistoryRecord): Movement[] =>
    "entry" in record && [record.entry.operationId, record.entry.planId].includes(id) ? record.entry.movements : [];
  const isOwn = (record: HistoryRecord): boolean => ownIn(record).length > 0;
  const own = newestFirst.flatMap(ownIn);
  const sinceEnd = changesIn(newestFirst.slice(0, newestFirst.findIndex(isOwn)));
  const sinceStart = changesIn(newestFirst.slice(0, newestFirst.findLastIndex(isOwn) + 1));
  const rows = rowsOf(own, (account) => {
    const book = books.find((it) => keyOfPlace(it) === keyOfPlace(account));
    const now = balanceIn(book, account.asset);
    const without = (changes: typeof sinceEnd): string | null =>
      now === undefined ? null : shown(Big(now).minus(sumAt(account, changes)));
    const isPartial =
      (book?.unitemized[account.asset] ?? book?.unitemized[ANY]) === id ||
      newestFirst.some(
        (it) => "difference" in it && it.difference.operationId === id && keyOf(it.difference) === keyOf(account),
      );
    return { before: without(sinceStart), after: without(sinceEnd), stale: isPartial ? UNITEMIZED : null };
  });
  if (rows.every(({ before }) => before === null)) return changesOnly(own);
  return { rows, basis: "Worked back from the balances as last read. The changes include fees." };
}
