import type { HistoryEntry } from "./records.ts";

/** The fields by which history is indexed. */
export interface Searched {
  asset?: string;
  recipient?: string;
  outcome?: string;
  txid?: string;
  memo?: string;
  key?: string;
  plan?: string;
}

const folded = (text: string): string => text.normalize("NFKC").toLowerCase().trim();
/** An address without its chain, and an asset without its chain or protocol. */
const lastPart = (name: string): string => folded(name).split(":").at(-1) ?? "";
const wordsOf = (memo: string): string[] => folded(memo).match(/[\p{L}\p{N}]+/gu) ?? [folded(memo)];

const tagged = (field: string, values: (string | null | undefined)[]): string[] =>
  values.flatMap((value) => (value === null || value === undefined ? [] : `${field} ${value}`));

/** An entry matches a search that has no term outside these. */
export const termsOfEntry = ({ assets, recipients, outcome, txIds, memo, key, planId }: HistoryEntry): string[] => [
  ...new Set([
    ...tagged("asset", [...assets.map(folded), ...assets.map(lastPart)]),
    ...tagged("recipient", recipients.map(lastPart)),
    ...tagged("outcome", [outcome]),
    ...tagged("txid", txIds.map(folded)),
    ...tagged("memo", memo === null ? [] : wordsOf(memo)),
    ...tagged("key", [key]),
    ...tagged("plan", [planId]),
  ]),
];

export const termsOfSearch = ({ asset, recipient, outcome, txid, memo, key, plan }: Searched): string[] => [
  ...tagged("asset", [asset && folded(asset)]),
  ...tagged("recipient", [recipient && lastPart(recipient)]),
  ...tagged("outcome", [outcome]),
  ...tagged("txid", [txid && folded(txid)]),
  ...tagged("memo", memo === undefined ? [] : wordsOf(memo)),
  ...tagged("key", [key]),
  ...tagged("plan", [plan]),
];
