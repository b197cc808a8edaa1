import Big from "big.js";
import type { Parsed } from "../../../machines/amount.ts";

// Amounts as spreadsheets write them: with a decimal comma or point, and with thousands grouped or not.

type Mark = "." | ",";
type Convention = Mark | "plain" | undefined;

/** A mark before exactly three digits, such as in 1,500, may be either kind. */
const EITHER = /^[1-9]\d{0,2}[.,]\d{3}$/;
const FORMS: Record<Mark, RegExp> = {
  ".": /^(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?$/,
  ",": /^(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$/,
};
const MARKS = [".", ","] as const;

/** Spaces and apostrophes only ever group. */
const ungrouped = (cell: string): string =>
  /^\d{1,3}([\s'’]\d{3})+([.,]\d+)?$/.test(cell) ? cell.replace(/[\s'’]/g, "") : cell;

const marksFor = (cell: string): Mark[] => MARKS.filter((mark) => FORMS[mark].test(ungrouped(cell)));

/**
 * The file's decimal mark, where its amounts show one and not the other. Where they show none, a file with commas between
 * its columns is as a program writes it, with a point. Other delimiters stand where the comma may be the decimal mark.
 */
export function conventionOf(cells: string[], delimiter: string): Convention {
  const shown = new Set(cells.map(marksFor).flatMap((marks) => (marks.length === 1 ? marks : [])));
  return shown.size === 1 ? [...shown][0] : shown.size === 0 && delimiter === "," ? "plain" : undefined;
}

/** A cell as a plain decimal. One that is no number is given back, for the payment's own check to explain. */
export function plainAmount(cell: string, convention: Convention, ofItsAsset: Convention): Parsed<string> {
  const [, digit, decimals = "", exponent] = /^(\d)(?:[.,](\d+))?e([+-]?\d{1,2})$/i.exec(cell) ?? [];
  if (exponent !== undefined)
    return Number(exponent) <= decimals.length
      ? { ok: true, value: Big(`${digit}.${decimals}0e${exponent}`).toFixed() }
      : { ok: false, reason: "does not show all its digits, and a spreadsheet may have rounded it; write them out" };
  const text = ungrouped(cell);
  const fileMark = convention === "plain" ? undefined : convention;
  const asDecimalMark = MARKS.find((it) => text.includes(it) && it === (fileMark ?? (convention && ".")));
  // Rows are often pasted from several sources, so only its own asset's rows can make an amount a thousand times larger.
  const mark = EITHER.test(text)
    ? (asDecimalMark ?? (ofItsAsset === fileMark ? fileMark : undefined))
    : marksFor(cell)[0];
  if (mark === undefined && EITHER.test(text)) {
    const [whole, rest] = text.split(/[.,]/);
    const asDecimal = `${whole}.${rest}0`;
    return {
      ok: false,
      reason: `could mean ${whole}${rest} or a number below ${Number(whole) + 1}; write ${whole}${rest} or ${asDecimal}`,
    };
  }
  if (mark === undefined) return { ok: true, value: cell };
  const plain = text.replaceAll(mark === "." ? "," : ".", "").replace(",", ".");
  // Where the file has shown its mark, zeros after it are padding, as in a column with three decimals.
  return { ok: true, value: fileMark ? plain.replace(/\.0+$/, "") : plain };
}
