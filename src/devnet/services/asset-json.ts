import type { Carried } from "../assets/asset-index.ts";
import { SATS, amountIn, assetsIn, holding, tickerOf, toText } from "../assets/units.ts";
import type { Asset, Coin, Holding } from "../state.ts";

export function nameJson(asset: Asset): object {
  const [Protocol, Type] = asset.name.split(":");
  return { Protocol, Type, Ticker: tickerOf(asset) };
}

/** As the indexers show an amount. */
export function assetJson(item: Carried): object {
  const { precision: Precision, bindingSat: BindingSat } = item;
  return {
    Name: nameJson(item),
    Amount: toText(item, item.amount),
    Precision,
    BindingSat,
    invalid: item.used || undefined,
  };
}

export const assetsJson = (items: Carried[]): object[] | null => (items.length > 0 ? items.map(assetJson) : null);

/** As the wallet shows a balance. */
export function balanceRows(items: Holding[]): object[] {
  return items.map((item) => ({
    Name: nameJson(item),
    Amount: toText(item, item.amount),
    BindingSat: item.bindingSat,
  }));
}

/** As the wallet shows what an L2 output holds: scaled integers. */
export function scaledJson({ assets }: Coin): object[] | null {
  const row = (item: Holding): object => ({
    Name: nameJson(item),
    Amount: { Precision: item.precision, Value: item.amount.toString() },
    BindingSat: item.bindingSat,
  });
  return assets?.map(row) ?? null;
}

/** Plain sats and each asset in L2 coins, by name. */
export function l2Summary(coins: Coin[]): Record<string, string> {
  const plain = amountIn(coins, SATS);
  const items = [holding(SATS, plain > 0n ? plain : 0n), ...assetsIn(coins)];
  return Object.fromEntries(items.map((item) => [item.name, toText(item, item.amount)]));
}
