import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { parse } from "csv-parse/sync";
import { z } from "zod";
import { EngineError, messageOf, plainText } from "../../common/errors.ts";
import { PAYMENTS_MAX, type MemoPayment } from "../../core/payments/model.ts";
import { conventionOf, plainAmount } from "./payroll-amounts.ts";

const BYTES_MAX = 1024 * 1024;
const REQUIRED = ["chain", "to", "asset", "amount"] as const;
const COLUMNS = [...REQUIRED, "memo"] as const;
const ADDRESS = /[a-z\d]{32,}/i;
const DELIMITERS = [",", ";", "\t", "|"];

export interface Payroll {
  payments: MemoPayment[];
  /** The line on which each payment begins. */
  lines: number[];
}

interface Row {
  cells: string[];
  line: number;
}

const recordsSchema = z.array(z.object({ record: z.array(z.string()), info: z.object({ lines: z.int() }) }));

/** Text that is copied from a page brings characters along that cannot be seen. */
const cleaned = (cell: string): string =>
  stripVTControlCharacters(cell)
    .replace(/[\u200b\u200e\u200f\u2060\ufeff]/g, "")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
const namesIn = (cells: string[]): string[] => cells.map((cell) => cleaned(cell).toLowerCase());
const isHeader = (cells: string[]): boolean => REQUIRED.every((name) => namesIn(cells).includes(name));

function invalid(where: string, why: string): never {
  throw new EngineError("invalid_input", `${where}: ${why} Nothing was sent.`);
}

function textOf(path: string): string {
  try {
    if (fs.statSync(path).size > BYTES_MAX) throw new Error("it is larger than 1 MiB");
    const bytes = fs.readFileSync(path);
    // Excel's plain CSV is in the system's code page, and has no byte order mark.
    return legacyHookDecode(bytes, isUtf8(bytes) ? "utf-8" : "windows-1252");
  } catch (error) {
    return invalid(plainText(path), `The file cannot be read (${messageOf(error)}).`);
  }
}

/** The header and the rows below it. What stands above the header, such as a title, is passed over. */
function tableIn(path: string): { header: Row; rows: Row[]; delimiter: string } {
  const lines = textOf(path).split(/\r*\n|\r/);
  const [found] = lines.flatMap((text, at) =>
    DELIMITERS.filter((delimiter) => isHeader(text.replaceAll('"', "").split(delimiter))).map((delimiter) => ({
      at,
      delimiter,
    })),
  );
  if (!found)
    invalid(
      plainText(path),
      `No line names the columns ${REQUIRED.join(", ")}. Save it as CSV with that header, and memo if you like.`,
    );
  const { at, delimiter } = found;
  const above = lines
    .slice(0, at)
    .findIndex((text) => text.split(delimiter).filter(Boolean).length >= REQUIRED.length && ADDRESS.test(text));
  if (above >= 0)
    invalid(`Line ${above + 1}`, "It looks like a payment, and stands above the header. Move the header to the top.");
  try {
    const options = { delimiter, info: true, ltrim: delimiter !== "\t", relax_column_count: true };
    const [header = { cells: [], line: 0 }, ...rows] = recordsSchema
      .parse(parse(lines.fill("", 0, at).join("\n"), { ...options, skip_empty_lines: true }))
      .map(({ record, info }) => ({
        cells: record.map(cleaned),
        line: info.lines - record.join().split("\n").length + 1,
      }));
    return { header, delimiter, rows: rows.filter(({ cells }) => cells.some(Boolean)) };
  } catch (error) {
    return invalid(
      plainText(path),
      `A quoted cell is not closed, or a quote stands inside a cell (${plainText(messageOf(error))}).`,
    );
  }
}

/** Reads a file of payments. Other columns than ours are the owner's own, and are passed over. */
export function readPayroll(path: string): Payroll {
  const { header, rows: all, delimiter } = tableIn(path);
  const names = namesIn(header.cells);
  const twice = COLUMNS.find((name) => names.indexOf(name) !== names.lastIndexOf(name));
  if (twice) invalid(`Line ${header.line}`, `There are two columns named ${twice}. Rename one.`);
  const cellOf = ({ cells }: Row, name: (typeof COLUMNS)[number]): string => cells[names.indexOf(name)] ?? "";
  const isTotal = (row: Row): boolean =>
    /^(grand |sub)?(totals?|sum):?$/i.test(row.cells.find(Boolean) ?? "") &&
    !(cellOf(row, "chain") && cellOf(row, "to"));
  const otherHeader = all.find(
    ({ cells }) => isHeader(cells) && COLUMNS.some((it) => namesIn(cells).indexOf(it) !== names.indexOf(it)),
  );
  if (otherHeader)
    invalid(
      `Line ${otherHeader.line}`,
      "It is a second header, with other columns. Put its rows in a file of their own.",
    );
  const rows = all.filter((row) => !isTotal(row) && !isHeader(row.cells));
  if (rows.length === 0) invalid(plainText(path), "It has no payment below its header.");
  if (rows.length > PAYMENTS_MAX)
    invalid(plainText(path), `It has ${rows.length} payments. Split it into files of at most ${PAYMENTS_MAX}.`);

  const convention = conventionOf(
    rows.map((row) => cellOf(row, "amount")),
    delimiter,
  );
  const assetOf = (row: Row): string => cellOf(row, "asset").toLowerCase();
  const amountsOf = (asset: string): string[] =>
    rows.filter((row) => assetOf(row) === asset).map((row) => cellOf(row, "amount"));
  const conventions = new Map(
    [...new Set(rows.map(assetOf))].map((it) => [it, conventionOf(amountsOf(it), delimiter)]),
  );
  const payments = rows.map((row): MemoPayment => {
    const where = `Line ${row.line}`;
    const [chain = "", to = "", asset = "", typed = "", memo = ""] = COLUMNS.map((name) => cellOf(row, name));
    // An unquoted 1,500 is two cells, and moves all after it one column on.
    const next = row.cells[names.indexOf("amount") + 1] ?? "";
    const isSplit = delimiter === "," && /^\d+$/.test(next) && row.cells.length > names.length;
    if (isSplit || row.cells.slice(names.length).some(Boolean))
      invalid(where, `It has more cells than the header. Put quotes around a cell that has "${delimiter}" in it.`);
    // Sats have no decimals, so for them a comma could only have grouped thousands.
    const isSats = asset.toLowerCase() === "sats";
    const mayBeOne = isSats ? /^[1-9]\d{0,2},\d{3}$/ : /^\d+,\d{1,3}(\.\d+)?$/;
    if (delimiter === "," && mayBeOne.test(`${typed},${next}`))
      invalid(
        where,
        `The amount may go on in the next cell, as ${typed},${next}. Write it with no comma or, if it is ${typed}, as ${typed}.0.`,
      );
    const missing = REQUIRED.find((name) => !cellOf(row, name));
    if (missing) invalid(where, `It has no ${missing}. Fill that in, or remove the row.`);
    const amount = plainAmount(typed, convention, isSats ? convention : conventions.get(asset.toLowerCase()));
    if (!amount.ok) invalid(where, `The amount "${typed}" ${amount.reason}.`);
    return { chain, to, asset, amount: amount.value, ...(memo && { memo }) };
  });
  return { payments, lines: rows.map(({ line }) => line) };
}
