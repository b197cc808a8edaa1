import { parseOrExplain } from "../../common/errors.ts";
import { isoDate } from "../../runtime/clock.ts";
import type { Place } from "../action.ts";
import type { EngineCore } from "../core.ts";
import type { UnreadPlace } from "../pack.ts";
import { readHoldings } from "./balances.ts";
import { balanceIn, books, keyOfPlace, negated, signedSum } from "./books.ts";
import { addEarlierOperations } from "./finished.ts";
import { endOfHistory, recordsBelow } from "./pages.ts";
import { isWithin, periodSchema } from "./period.ts";
import type { HistoryRecord } from "./records.ts";

export interface StatementLine {
  at: string;
  /**
   * `outside` moved without the engine. `unitemized` followed an operation that could not tell all that it changed, and
   * `unfinished` is what operations that have not ended have changed so far. Either may hide an outside movement.
   */
  kind: "transfer" | "fee" | "outside" | "unitemized" | "unfinished";
  /** Negative for what left. */
  amount: string;
  description: string;
  counterparty: string | null;
  operationId: string | null;
  txIds: string[];
  memo: string | null;
}

/** One asset at one place. The opening balance plus every line is the closing balance. */
export interface StatementAccount extends Place {
  asset: string;
  /** `null` where the balance has never been read, as for a custom action's. */
  opening: string | null;
  lines: StatementLine[];
  closing: string | null;
}

export interface Statement {
  since: string | null;
  until: string;
  accounts: StatementAccount[];
  /** The places that could not be read now. What moved there outside the engine since their last read is missing. */
  unread: UnreadPlace[];
}

type AccountId = Place & { asset: string };
const keyOf = (account: AccountId): string => `${keyOfPlace(account)} ${account.asset}`;
const BLANK = { counterparty: null, operationId: null, txIds: [], memo: null };

function linesOf(record: HistoryRecord): [AccountId, StatementLine][] {
  if ("entry" in record) {
    const { at, summary: description, operationId, txIds, memo, movements } = record.entry;
    return movements.map(({ kind, amount, counterparty = null, ...account }) => [
      account,
      { at, kind, amount, description, counterparty, operationId, txIds, memo },
    ]);
  }
  const { at, after, amount, operationId, ...account } = record.difference;
  const [kind, description] = operationId
    ? (["unitemized", `Changed by ${operationId}, or outside the engine, after ${after}`] as const)
    : (["outside", `Moved outside the engine, after ${after}`] as const);
  return [[account, { ...BLANK, at, kind, amount, description, operationId }]];
}

/** Reads the balances now, and works back from them through history, since no chain's past balances can be relied on. */
export async function makeStatement(core: EngineCore, given: unknown): Promise<Statement> {
  const period = parseOrExplain(periodSchema, given, "invalid_input", "The period is not valid");
  await addEarlierOperations(core);
  const { holdings, unread } = await readHoldings(core);
  const [end, kept] = await core.store.transact((tx) => Promise.all([endOfHistory(tx), tx.list(books)]));
  const now = isoDate(core.clock, core.clock.now());

  const accounts = new Map<string, AccountId & { newestFirst: StatementLine[] }>();
  function linesIn({ place, address, asset }: AccountId): StatementLine[] {
    const account = accounts.get(keyOf({ place, address, asset })) ?? { place, address, asset, newestFirst: [] };
    accounts.set(keyOf(account), account);
    return account.newestFirst;
  }
  for (const held of [...kept, ...holdings]) for (const asset of Object.keys(held.amounts)) linesIn({ ...held, asset });
  for await (const record of recordsBelow(core.store, end, { since: period.since }))
    for (const [account, line] of linesOf(record).reverse()) linesIn(account).push(line);

  const made = [...accounts.values()].map(({ newestFirst, ...id }): StatementAccount => {
    const [booked, read] = [kept, holdings].map((all) =>
      balanceIn(
        all.find((it) => keyOfPlace(it) === keyOfPlace(id)),
        id.asset,
      ),
    );
    const amount = booked === undefined || read === undefined ? "0" : signedSum([read, negated(booked)]);
    const description = "Changed while an operation is unfinished";
    const all = [
      ...newestFirst.reverse(),
      ...(amount === "0" ? [] : [{ ...BLANK, at: now, kind: "unfinished" as const, amount, description }]),
    ];
    const lines = all.filter(({ at }) => isWithin(period, at));
    const later = all.filter(({ at }) => !isWithin({ until: period.until }, at));
    const before = (balance: string | null, undone: StatementLine[]): string | null =>
      balance && signedSum([balance, ...undone.map((line) => negated(line.amount))]);
    const closing = before(read ?? booked ?? null, later);
    return { ...id, opening: before(closing, lines), lines, closing };
  });
  return {
    since: period.since ?? null,
    until: period.until && period.until < now ? period.until : now,
    accounts: made.filter(({ lines, closing }) => lines.length > 0 || (closing ?? "0") !== "0"),
    unread,
  };
}
