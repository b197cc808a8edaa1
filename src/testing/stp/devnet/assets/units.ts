import { PLAIN_SATS, WalletError } from "../protocol.ts";
import type { Asset, Holding, Output } from "../state.ts";

export const SATS: Asset = { name: PLAIN_SATS, precision: 0, bindingSat: 1 };

export const isSats = ({ name }: Asset): boolean => name === PLAIN_SATS;
export const isRune = ({ name }: Pick<Asset, "name">): boolean => name.startsWith("runes:");
export const isBrc20 = ({ name }: Pick<Asset, "name">): boolean => name.startsWith("brc20:");
export const isOrdx = ({ name }: Pick<Asset, "name">): boolean => name.startsWith("ordx:");
export const tickerOf = ({ name }: Asset): string => name.split(":").slice(2).join(":");

export function holding({ name, precision, bindingSat }: Asset, amount: bigint): Holding {
  return { name, precision, bindingSat, amount };
}

/** Decimal text as a count of the smallest unit, or undefined when it is not one. */
export function toUnits(text: string, precision: number): bigint | undefined {
  const [, whole, fraction = ""] = /^(\d{1,39})(?:\.(\d+))?$/.exec(text) ?? [];
  if (whole === undefined || fraction.length > precision) return undefined;
  return BigInt(whole + fraction.padEnd(precision, "0"));
}

export function requireUnits(text: string, precision: number): bigint {
  const amount = toUnits(text, precision);
  if (amount === undefined) throw new WalletError("INVALID_AMOUNT", `invalid amount ${text}`);
  return amount;
}

export function toText({ precision }: Asset, amount: bigint): string {
  if (precision === 0) return amount.toString();
  const digits = amount.toString().padStart(precision + 1, "0");
  const point = digits.length - precision;
  return `${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, "");
}

/** The sats that an amount rides on: itself for plain sats, and none for Runes and BRC-20. */
export const boundSats = ({ bindingSat, amount }: Holding): bigint =>
  bindingSat > 0 ? amount / BigInt(bindingSat) : 0n;

export function requireWholeSats({ bindingSat, amount }: Holding): void {
  if (amount === 0n) throw new WalletError("INVALID_AMOUNT", "invalid amount 0");
  if (bindingSat > 0 && amount % BigInt(bindingSat) !== 0n) {
    throw new WalletError("INVALID_AMOUNT", `amt should be times of ${bindingSat}`);
  }
}

export const sum = (amounts: bigint[]): bigint => amounts.reduce((all, amount) => all + amount, 0n);

/** One entry an asset, in name order as SatoshiNet keeps them, and none for a zero. */
export function merge(holdings: Holding[]): Holding[] {
  const merged = new Map<string, Holding>();
  for (const item of holdings)
    merged.set(item.name, holding(item, (merged.get(item.name)?.amount ?? 0n) + item.amount));
  return [...merged.values()].filter(({ amount }) => amount !== 0n).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** What L2 outputs hold between them. */
export const assetsIn = (outputs: Output[]): Holding[] => merge(outputs.flatMap(({ assets = [] }) => assets));

/** How much of an asset L2 outputs hold. Sats that carry ORDX are not plain; the others on an asset's output are. */
export function amountIn(outputs: Output[], asset: Asset): bigint {
  const assets = assetsIn(outputs);
  if (!isSats(asset)) return assets.find(({ name }) => name === asset.name)?.amount ?? 0n;
  return sum(outputs.map(({ value }) => value)) - sum(assets.map(boundSats));
}

function l2Output(script: string, value: bigint, assets: Holding[]): Output {
  return assets.length > 0 ? { script, value, assets } : { script, value };
}

/** The L2 output that holds exactly this. */
export const outputFor = (script: string, item: Holding): Output =>
  l2Output(script, boundSats(item), isSats(item) ? [] : [item]);

/** What is left of `inputs` after `outputs` and a fee. */
export function changeOf(script: string, inputs: Output[], outputs: Output[], fee = 0n): Output {
  const value = sum(inputs.map((input) => input.value)) - sum(outputs.map((output) => output.value)) - fee;
  const spent = assetsIn(outputs).map((item) => holding(item, -item.amount));
  return l2Output(script, value, merge([...assetsIn(inputs), ...spent]));
}

export const isEmpty = ({ value, assets }: Output): boolean => value === 0n && !assets;
export const unlessVoid = (output: Output): Output[] => (isEmpty(output) ? [] : [output]);

export function shortOf(item: Holding, held: bigint, prefix = ""): WalletError {
  const figures = `require ${toText(item, item.amount)} but only ${toText(item, held)}`;
  return new WalletError("INSUFFICIENT_SPENDABLE_BALANCE", `${prefix}no enough utxo for ${item.name}, ${figures}`);
}
