import { z } from "zod";
import { plus } from "../../machines/model/amount.ts";
import type { AssetId, Balances } from "../../machines/model/asset.ts";

/** How SAT20's services write names and amounts. Go gives `null` for an empty list. */
export const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const namePart = z.string().regex(/^[^\p{C}\s]{0,128}$/u);
export const assetNameSchema = z
  .object({ Protocol: namePart, Type: namePart, Ticker: namePart })
  .transform(({ Protocol, Type, Ticker }): AssetId => `${Protocol}:${Type}:${Ticker}`);

export const amountSchema = z
  .string()
  .regex(/^\d{1,40}(\.\d{1,38})?$/)
  .transform((amount) => plus(amount));

export const satsSchema = z.int().min(0).transform(String);

export function totalOf(holdings: Balances[]): Balances {
  const totals = new Map<AssetId, string>();
  for (const [asset, amount] of holdings.flatMap((it) => Object.entries(it))) {
    totals.set(asset, plus(totals.get(asset) ?? "0", amount));
  }
  return Object.fromEntries(totals);
}

/** `:*:` is a summary of all sats, asset carriers included, and must never be added to the rest. */
export const balanceRowsSchema = listOf(z.object({ Name: assetNameSchema, Amount: amountSchema })).transform((rows) =>
  totalOf(rows.filter(({ Name }) => Name !== ":*:").map(({ Name, Amount }) => ({ [Name]: Amount }))),
);
