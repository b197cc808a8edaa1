import { stringify } from "csv-stringify/sync";
import { grouped } from "../../../machines/amount.ts";
import type { HistoryQuery } from "../../core/history/search.ts";
import type { Statement, StatementAccount } from "../../core/history/statement.ts";
import type { UnreadPlace } from "../../core/pack.ts";
import type { Flags } from "./flags.ts";
import { listed, minuteOf, tableOf } from "./format.ts";
import { EXIT, note, printable, respond } from "./output.ts";
import { withEngine } from "./session.ts";

// The commands that say what is held, what happened and what it cost.

const describeUnread = (unread: UnreadPlace[]): string[] =>
  listed(
    "Could not be read:",
    unread.map(({ place, problem }) => `${place}: ${problem}`),
  );
const exitCodeFor = (unread: UnreadPlace[]): number => (unread.length > 0 ? EXIT.failed : EXIT.done);

export const balance = (flags: Flags): Promise<void> =>
  respond("balance", flags, async () => {
    const result = await withEngine(flags, (engine) => engine.balance());
    const rows = result.balances.map(({ place, address, asset, amount }) => [place, address, asset, amount]);
    const table = rows.length > 0 ? tableOf(["Where", "Address", "Asset", "Amount"], rows, 3) : "No balance was found.";
    return { result, text: [table, ...describeUnread(result.unread)].join("\n"), exitCode: exitCodeFor(result.unread) };
  });

export const history = (query: HistoryQuery, flags: Flags): Promise<void> =>
  respond("history", flags, async () => {
    const result = await withEngine(flags, (engine) => engine.history(query));
    const rows = result.operations.map((it) => [
      minuteOf(it.at),
      it.operationId,
      it.outcome,
      it.summary,
      it.memo ?? "",
    ]);
    const table =
      rows.length > 0 ? tableOf(["When (UTC)", "Operation", "Outcome", "Goal", "Memo"], rows) : "No operation matches.";
    const more = result.next === null ? [] : [`For the next page, add: --cursor=${result.next}`];
    return { result, text: [table, ...more].join("\n") };
  });

function describeAccount({ place, address, asset, opening, lines, closing }: StatementAccount): string {
  const rows = [
    ["", "opening", "", "", opening ?? "not read"],
    ...lines.map((it) => [minuteOf(it.at), it.kind, it.description, it.memo ?? "", it.amount]),
    ["", "closing", "", "", closing ?? "not read"],
  ];
  return `${asset} on ${place}${address && `, at ${address}`}\n${tableOf(["When (UTC)", "Kind", "What", "Memo", "Amount"], rows, 4)}`;
}

const HEADER = [
  "time",
  "place",
  "address",
  "asset",
  "kind",
  "amount",
  "counterparty",
  "operation",
  "transactions",
  "memo",
  "description",
];

/** A spreadsheet takes a cell that begins like a formula for one. An amount may begin with a minus, and is a number. */
const asText = (cell: string): string => (/^\s*[=+\-@＝＋－＠]/.test(cell) ? `'${cell}` : cell);

function csvOf({ since, until, accounts }: Statement): string {
  const rows = accounts.flatMap(({ place, address, asset, opening, lines, closing }) =>
    [{ at: since, kind: "opening", amount: opening }, ...lines, { at: until, kind: "closing", amount: closing }].map(
      (
        line: Partial<
          Record<"at" | "kind" | "amount" | "counterparty" | "operationId" | "memo" | "description", string | null>
        > & { txIds?: string[] },
      ) => {
        const { at, kind, amount, counterparty, operationId, txIds = [], memo, description } = line;
        const texts = (cells: (string | null | undefined)[]): string[] =>
          cells.map((cell) => asText(printable(cell ?? "")));
        return [
          ...texts([at, place, address, asset, kind]),
          amount ?? "",
          ...texts([counterparty, operationId, txIds.join(" "), memo, description]),
        ];
      },
    ),
  );
  // Some spreadsheets split at semicolons, and would take what follows an unquoted one for a cell of its own.
  return stringify([HEADER, ...rows], { quoted_match: /[;\t]/ }).trimEnd();
}

export const statement = (
  period: Pick<HistoryQuery, "since" | "until">,
  flags: Flags & { csv?: boolean },
): Promise<void> =>
  respond("statement", flags, async () => {
    const result = await withEngine(flags, (engine) => engine.statement(period));
    const { since, until, accounts, unread } = result;
    const head = `From ${since ?? "the beginning"} until ${until}.`;
    if (!flags.json) for (const line of describeUnread(unread)) note(line);
    const text = flags.csv ? csvOf(result) : [head, ...accounts.map(describeAccount)].join("\n\n");
    return { result, text, exitCode: exitCodeFor(unread) };
  });

export const prune = (flags: Flags & { keepDays?: number }): Promise<void> =>
  respond("prune", flags, async () => {
    const result = await withEngine(flags, (engine) => engine.prune({ keepDays: flags.keepDays }));
    const [recordings, intents] = [result.recordings, result.intents].map((count) => grouped(String(count)));
    return {
      result,
      text: `Dropped ${recordings} recordings and ${intents} expired intents. Receipts, keys and history are kept.`,
    };
  });
