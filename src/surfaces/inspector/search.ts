import Big from "big.js";

const folded = (text: string): string => text.normalize("NFKC").toLowerCase();
const NUMBER = /^\d[\d,]*(\.\d+)?$/;
const NUMBERS = /(?<![\p{L}\d.])\d[\d,]*(\.\d+)?(?![\p{L}\d])/gu;
/** From this length on, digits may also be the start of a transaction's id. */
const ID_DIGITS_MIN = 8;

const valueOf = (number: string): string => Big(number.replaceAll(",", "")).toFixed();

/** What a search looks in. Each number is added in one spelling, between marks that no search word can hold. */
export function searchTextOf(fields: (string | null | undefined)[]): string {
  const text = folded(fields.join("\n"));
  return `${text}\n${(text.match(NUMBERS) ?? []).map((number) => `\t${valueOf(number)}\t`).join("")}`;
}

/** Every word must be found. A number matches that number, so that 25000 finds 25,000 and not 125,000. */
export function matcherOf(search: string): (text: string) => boolean {
  const words = folded(search).split(/\s+/).filter(Boolean);
  const forms = words.map((word) =>
    NUMBER.test(word)
      ? [`\t${valueOf(word)}\t`, ...(word.length >= ID_DIGITS_MIN && !/\D/.test(word) ? [`\n${word}`] : [])]
      : [word],
  );
  return (text) => forms.every((any) => any.some((form) => text.includes(form)));
}
