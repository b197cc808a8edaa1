import { z } from "zod";
import { parseAmount, type Amount, type Parsed } from "../../machines/model/amount.ts";
import { parseAsset, type Asset } from "../../machines/model/asset.ts";
import type { Place } from "../../machines/model/evidence.ts";
import { parseAddress } from "../chain/addresses.ts";
import { EngineError, plainText } from "../errors.ts";
import { readAsset } from "../evidence/observe.ts";
import type { Context } from "./context.ts";

const amount = z.union([z.string(), z.number()], {
  error: ({ input }) => (input === undefined ? undefined : "must be a decimal string"),
});
const address = z.string().max(200);
const note = z.string().max(200).optional();

/** The adapter contract's field names. A caller never names a UTXO. */
export const fields = {
  asset: z.string().max(200).describe('The asset: "sats", or protocol:f:ticker.'),
  amount: amount.describe("A decimal string in the asset's own unit."),
  amount_sats: amount.describe("Sats, as a decimal string."),
  to: address.optional().describe("The SatoshiNet address to pay. By default, the wallet's own."),
  to_l1_address: address.describe("The Bitcoin address to pay."),
  channel_id: address.optional().describe("The channel's address. Needed only if the wallet has several."),
  fee_rate: amount.optional().describe("Whole sat/vB. By default, the indexer's estimate."),
  memo: note.describe("A note for the wallet."),
  reason: note.describe("Why this is done, for the wallet's records."),
  more: note.describe("Extra data for the wallet's records."),
};

function take<T>(field: string, typed: string | number, parsed: Parsed<T>): T {
  if (parsed.ok) return parsed.value;
  throw new EngineError("invalid_input", `${field}: "${plainText(String(typed))}" ${parsed.reason}.`);
}

export const amountIn = (field: string, typed: string | number, decimals: number): Amount =>
  take(field, typed, parseAmount(typed, decimals));

export const addressIn = (field: string, typed: string, context: Context): Place =>
  take(field, typed, parseAddress(typed, context.policy().network));

export const channelIn = (typed: string | undefined, context: Context): string | null =>
  typed === undefined ? null : addressIn("channel_id", typed, context).address;

export function assetIn(typed: string): Asset {
  const asset = readAsset(take("asset", typed, parseAsset(typed)));
  return take("asset", typed, asset.ok ? asset : { ok: false, reason: `cannot be moved (${asset.error})` });
}

export function feeRateIn(typed: string | number | undefined): number | null {
  if (typed === undefined) return null;
  const value = Number(/^\s*\d{1,9}(\.0{1,2})?\s*$/.exec(String(typed))?.[0]);
  return take(
    "fee_rate",
    typed,
    value >= 1 ? { ok: true, value } : { ok: false, reason: "is not a whole number of sat/vB, 1 or more" },
  );
}
