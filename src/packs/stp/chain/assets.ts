import { z } from "zod";
import { fromUnits, plus } from "../../../../machines/amount.ts";
import { SATS, type AssetId, type Balances } from "../../../../machines/stp/model/asset.ts";

// How SAT20's services write lists, names and amounts.

/** Go gives `null` for an empty list. */
export const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const NAME_PART_MAX = 128;

/** A BRC-20 ticker is any four or five bytes, so no name is refused. What could steer a terminal is escaped. */
const namePart = z
  .string()
  .transform((text) =>
    text
      .slice(0, NAME_PART_MAX)
      .replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (it) => `\\u{${(it.codePointAt(0) ?? 0).toString(16)}}`),
  );
export const assetNameSchema = z
  .object({ Protocol: namePart, Type: namePart, Ticker: namePart })
  .transform(({ Protocol, Type, Ticker }): AssetId => `${Protocol}:${Type}:${Ticker}`);

const amountSchema = z
  .string()
  .regex(/^\d{1,40}(\.\d{1,38})?$/)
  .transform((amount) => plus(amount));

/** The indexer's `Decimal`, as the ledger and the wallet's SatoshiNet outputs write it. */
export const scaledAmountSchema = z
  .object({ Precision: z.int().min(0).max(38), Value: z.string().regex(/^\d{1,78}$/) })
  .transform(({ Precision, Value }) => fromUnits(BigInt(Value), Precision));

export const satsSchema = z.int().min(0).transform(String);

export function totalOf(holdings: Balances[]): Balances {
  const totals = new Map<AssetId, string>();
  for (const [asset, amount] of holdings.flatMap((it) => Object.entries(it))) {
    totals.set(asset, plus(totals.get(asset) ?? "0", amount));
  }
  return Object.fromEntries(totals);
}

/** A summary row of all sats, asset carriers included, which must never be added to the rest. */
const ALL_SATS = ":*:";

/** The wallet's own books. A row that cannot be read fails them, since it could be money of ours. */
export const balanceRowsSchema = listOf(z.object({ Name: assetNameSchema, Amount: amountSchema })).transform((rows) =>
  totalOf(rows.filter(({ Name }) => Name !== ALL_SATS).map(({ Name, Amount }) => ({ [Name]: Amount }))),
);

export interface Holdings {
  /** Sats, and the tokens that a channel can hold. */
  balances: Balances;
  /** The names of the rest: inscriptions, names, rare sats, other protocols, and rows that could not be read. */
  others: string[];
}

const holdingRowSchema = z
  .object({ Name: assetNameSchema, Amount: amountSchema.or(scaledAmountSchema).nullable().catch(null) })
  .catch({ Name: "an unreadable asset", Amount: null });

/** What an indexer lists at an address or on an output. Anyone can add a row, so no row fails the list. */
export const holdingsSchema = listOf(holdingRowSchema).transform((all): Holdings => {
  const rows = all.filter(({ Name }) => Name !== ALL_SATS);
  const isModelled = ({ Name, Amount }: (typeof rows)[number]): boolean =>
    Amount !== null && (Name === SATS || /^(runes|brc20|ordx):f:/.test(Name));
  return {
    balances: totalOf(rows.filter(isModelled).map(({ Name, Amount }) => ({ [Name]: Amount ?? "0" }))),
    others: rows.filter((row) => !isModelled(row)).map(({ Name }) => Name),
  };
});
