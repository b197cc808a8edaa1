import { grouped, type Amount, type Parsed } from "./amount.ts";

/** `protocol:type:ticker`, as the wallet and the indexers name it. */
export type AssetId = string;
export type Balances = Record<AssetId, Amount>;

export const SATS: AssetId = "::";

export interface Asset {
  id: AssetId;
  decimals: number;
}

export const PLAIN_SATS: Asset = { id: SATS, decimals: 0 };

export const balanceOf = (balances: Balances, asset: AssetId): Amount => balances[asset] ?? "0";
export const nameOf = (asset: AssetId): string => (asset === SATS ? "sats" : asset);
export const quantity = (amount: Amount, asset: AssetId = SATS): string => `${grouped(amount)} ${nameOf(asset)}`;

/** The wallet's own parser never fails (it reads `x` as `ordx:f:x`), so a name is settled here. */
export function parseAsset(typed: string): Parsed<AssetId> {
  const name = typed.trim();
  if (/^(::|sats?)$/i.test(name)) return { ok: true, value: SATS };
  if (/^(btc|bitcoin)$/i.test(name)) {
    return {
      ok: false,
      reason: 'does not say whether the amount is in BTC or sats; use "sats", with the amount in sats',
    };
  }
  if (/^(runes|brc20|ordx):f:\S+$/i.test(name)) return { ok: true, value: name };
  return {
    ok: false,
    reason: 'is not a full asset name, and a ticker is not guessed; use "sats" or protocol:f:ticker',
  };
}
