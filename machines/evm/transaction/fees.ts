import { CHAINS, type ChainName } from "../chains.ts";
import type { GapFill, GasPrice, Market } from "./model.ts";

const max = (a: bigint, b: bigint): bigint => (a > b ? a : b);
const min = (a: bigint, b: bigint): bigint => (a < b ? a : b);

/** How many times the first offer the approved fee is. The rest pays for bumps, a cancellation or a gap fill. */
const HEADROOM = 3n;

/** The base fee rises by at most an eighth a block, so twice it lasts six full blocks. */
const marketPrice = ({ baseFee, tip }: Market): GasPrice => ({ maxFee: 2n * baseFee + tip, tip });

export const feeLimitFor = (gas: bigint, market: Market, surcharge: bigint): bigint =>
  HEADROOM * (gas * marketPrice(market).maxFee + surcharge);

export const likelyFee = (gas: bigint, { baseFee, tip }: Market, surcharge: bigint): bigint =>
  gas * (baseFee + tip) + surcharge;

/** Nodes take a replacement only if both of its fees are 10% higher. This adds an eighth. */
export const raised = (fee: bigint): bigint => fee + fee / 8n + 1n;

/** The highest price of a call, which leaves enough of `budget` for a cancellation to outbid it. */
export const callPriceCap = (budget: bigint, gas: bigint): bigint => max(0n, ((budget / gas - 1n) * 8n) / 9n);

/** The market's price, at least enough to replace `earlier` and at most `cap`. `null` when no price is both. */
export function priceWithin(cap: bigint, market: Market, earlier: GasPrice | null): GasPrice | null {
  const wanted = marketPrice(market);
  const tip = max(wanted.tip, earlier ? raised(earlier.tip) : 0n);
  const least = earlier ? raised(earlier.maxFee) : market.baseFee + market.tip;
  if (least > cap) return null;
  const maxFee = min(cap, max(least, wanted.maxFee));
  return { maxFee, tip: min(tip, maxFee) };
}

export const isBelowMarket = ({ maxFee, tip }: GasPrice, market: Market): boolean =>
  maxFee < market.baseFee || tip < market.tip;

export const outbids = (price: GasPrice, rival: GasPrice): boolean =>
  price.maxFee >= raised(rival.maxFee) && price.tip >= raised(rival.tip);

/** What outbids this outbids each of them. */
export const highestOf = (prices: GasPrice[]): GasPrice | null =>
  prices.reduce<GasPrice | null>(
    (most, { maxFee, tip }) => ({ maxFee: max(maxFee, most?.maxFee ?? 0n), tip: max(tip, most?.tip ?? 0n) }),
    null,
  );

/** The most that gap fills cost. Of those on one nonce only one can be mined, and each outbids the one before. */
export function costOfFills(fills: GapFill[]): bigint {
  const costs = [...new Set(fills.map(({ nonce }) => nonce))].map((nonce) => {
    const rivals = fills.filter((fill) => fill.nonce === nonce);
    return rivals.find(({ fee }) => fee !== null)?.fee ?? rivals.at(-1)?.feeLimit ?? 0n;
  });
  return costs.reduce((sum, cost) => sum + cost, 0n);
}

/** Above this a node's prices are a spike or a lie, and a person must be shown the figure. In wei. */
export const usualFeeMax = (chain: ChainName): bigint =>
  CHAINS[chain].coin === "POL" ? 50n * 10n ** 18n : 5n * 10n ** 16n;
