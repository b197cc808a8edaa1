import { z } from "zod";
import { parseAmount, type Amount } from "../../../../machines/amount.ts";
import { parseAsset, quantity, SATS, type Asset, type AssetId } from "../../../../machines/stp/model/asset.ts";
import type { AddressWithScript } from "../../../../machines/stp/model/evidence.ts";
import { parseAddress, parseDestination } from "../chain/addresses.ts";
import { txidSchema } from "../chain/bytes.ts";
import { unwrapped } from "../chain/pasted.ts";
import { EngineError } from "../../../common/errors.ts";
import { take } from "../../../common/parsed.ts";
import { reading } from "../evidence/sources.ts";
import { redact } from "../../../common/redaction/redact.ts";
import type { StpContext } from "../context.ts";

const amount = z.union([z.string(), z.number()], {
  error: ({ input }) => (input === undefined ? undefined : "must be a decimal string"),
});
/** Long enough for a URI or an invoice, so that it is read, or refused as what it is. The pattern only guides a model. */
const address = z.string().max(4_000).meta({ pattern: "^([A-Za-z]+:)?[0-9A-Za-z]+(\\?.*)?$" });
/** A note is stored, shown, and may be written on a chain. */
const note = z
  .string()
  .max(200)
  .refine((text) => redact(text) === text, "seems to hold a password, a key or a recovery phrase; leave that out")
  .optional();

/** The adapter contract's field names. A caller never names a UTXO. */
export const fields = {
  asset: z.string().max(200).describe('The asset: "sats", or protocol:f:ticker.'),
  amount: amount.describe("A decimal string in the asset's own unit."),
  amount_sats: amount.describe("Sats, as a decimal string."),
  to: address.optional().describe("The SatoshiNet address to pay. By default, the wallet's own."),
  to_l1_address: address.describe("The Bitcoin address to pay, or a bitcoin: URI."),
  channel_id: address.optional().describe("The channel's address. Needed only if the wallet has several."),
  fee_rate: amount.optional().describe("Whole sat/vB. By default, the indexer's estimate."),
  layer: z.enum(["btc_l1", "satoshinet"]).describe("Bitcoin L1 or SatoshiNet."),
  commit_txid: txidSchema.describe("A commitment's txid. By default, the one on L1."),
  memo: note.describe("A note for the wallet."),
  reason: note.describe("Why this is done, for the wallet's records."),
  more: note.describe("Extra data for the wallet's records."),
};

export const amountIn = (field: string, typed: string | number, decimals: number): Amount =>
  take(field, typed, parseAmount(typeof typed === "string" ? unwrapped(typed) : typed, decimals));

export const addressIn = (field: string, typed: string, context: StpContext): AddressWithScript =>
  take(field, typed, parseAddress(typed, context.policy().network));

/** Whom to pay. A URI states the payee's terms, and a payment on other terms would not settle what it asks for. */
export function payeeIn(
  field: string,
  typed: string,
  { asset, amount, onL1 }: { asset: AssetId; amount: Amount; onL1: boolean },
  context: StpContext,
): AddressWithScript {
  const { place, uri } = take(field, typed, parseDestination(typed, context.policy().network));
  const refuse = (reason: string): AddressWithScript => take(field, typed, { ok: false, reason });
  if (uri && !onL1)
    return refuse(
      "is a bitcoin: URI, which asks to be paid on L1, and this pays on SatoshiNet; pay on L1, or give the address alone",
    );
  if (!uri?.sats || (asset === SATS && amount === uri.sats)) return place;
  return refuse(
    `asks for ${quantity(uri.sats)}, and the request is for ${quantity(amount, asset)}; make them agree, or give the address alone`,
  );
}

export const channelIn = (typed: string | undefined, context: StpContext): string | null =>
  typed === undefined ? null : addressIn("channel_id", typed, context).address;

export const assetNameIn = (typed: string): AssetId => take("asset", typed, parseAsset(unwrapped(typed)));

/** The asset as the indexer names it, with its decimals. */
export async function assetIn(typed: string, { indexers }: Pick<StpContext, "indexers">): Promise<Asset> {
  const id = assetNameIn(typed);
  const found = await reading(() => indexers.btc_l1.asset(id));
  if (!found.ok)
    throw new EngineError(
      "error",
      `The L1 indexer could not be asked about ${id} (${found.error}). Check it, then try again.`,
    );
  return take(
    "asset",
    typed,
    found.value
      ? { ok: true, value: found.value }
      : { ok: false, reason: "is not known to the indexer; check its name" },
  );
}

export function runeNameIn(typed: string): AssetId {
  const id = assetNameIn(typed);
  const valid = /^runes:f:[A-Z](•?[A-Z]){0,25}$/.test(id);
  return take(
    "asset",
    typed,
    valid
      ? { ok: true, value: id }
      : { ok: false, reason: "is not a Rune's name: runes:f: and up to 26 letters, with single spacers between them" },
  );
}

export function wholeIn(field: string, typed: string | number, low: number, high: number): number {
  const value = Number(/^\s*\d{1,9}(\.0{1,2})?\s*$/.exec(unwrapped(String(typed)))?.[0]);
  return take(
    field,
    typed,
    value >= low && value <= high
      ? { ok: true, value }
      : { ok: false, reason: `is not a whole number from ${low} to ${high}` },
  );
}

export const feeRateIn = (typed: string | number | undefined): number | null =>
  typed === undefined ? null : wholeIn("fee_rate", typed, 1, 100_000);
