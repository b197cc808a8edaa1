import { grouped, positive, type Amount, type Parsed } from "../../amount.ts";

/** `protocol:type:ticker`, as the wallet and the indexers name it. */
export type AssetId = string;
export type Balances = Record<AssetId, Amount>;

export const SATS: AssetId = "::";

export interface Asset {
  id: AssetId;
  decimals: number;
  /** Units a sat: 1 for sats, N for ORDX, and 0 for assets that are bound to no sat. */
  binding: number;
  deployTx: string | null;
}

export const PLAIN_SATS: Asset = { id: SATS, decimals: 0, binding: 1, deployTx: null };

export const protocolOf = (asset: AssetId): string => asset.slice(0, asset.indexOf(":"));

export const balanceOf = (balances: Balances, asset: AssetId): Amount => balances[asset] ?? "0";
/** The assets other than sats of which there is something. */
export const assetsIn = (...all: Balances[]): AssetId[] => [
  ...new Set(all.flatMap((it) => Object.keys(it).filter((asset) => asset !== SATS && positive(balanceOf(it, asset))))),
];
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
  const [, protocol = "", ticker] = /^(runes|brc20|ordx):f:([^\s\p{C}]{1,100})$/iu.exec(name) ?? [];
  if (ticker) {
    const spelt = /runes/i.test(protocol) ? ticker.toUpperCase().replace(/[.·∙]/g, "•") : ticker.toLowerCase();
    return { ok: true, value: `${protocol.toLowerCase()}:f:${spelt}` };
  }
  return {
    ok: false,
    reason:
      'is not a full asset name, and a ticker is not guessed; use "sats" or protocol:f:ticker, where the protocol is runes, brc20 or ordx',
  };
}
