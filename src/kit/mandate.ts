import Big from "big.js";
import type { Refusal } from "../errors.ts";

/** Decimal strings, by asset. */
export type Amounts = Record<string, string>;

/** What an operation would move, fees included, and to whom other than the wallet itself. */
export interface Spending {
  amounts: Amounts;
  /** The assets that it is about, which those of its fees need not be. */
  assets: string[];
  recipients: string[];
}

/** The policy as it stands now. An empty list allows anything. */
export interface Mandate {
  digest: string;
  intentTtlMs: number;
  readOnly: boolean;
  /** Why a person must approve any operation. */
  approval: string[];
  allow: Record<"chains" | "actions" | "assets" | "recipients", string[]>;
  maxPerOperation: Amounts;
  maxPerDay: Amounts;
  maxUsdPerOperation: number | null;
  maxUsdPerDay: number | null;
  allowUnknownPrice: boolean;
}

export interface Petition {
  action: string;
  chain: string;
  spending: Spending;
  /** It only pays the wallet, and so is held to no list or cap. */
  protective: boolean;
}

export function sumOf(all: Amounts[]): Amounts {
  const totals = new Map<string, Big>();
  for (const [asset, amount] of all.flatMap((it) => Object.entries(it)))
    totals.set(asset, Big(amount).plus(totals.get(asset) ?? 0));
  return Object.fromEntries([...totals].map(([asset, total]) => [asset, total.toFixed()]));
}

function outside(list: keyof Mandate["allow"], values: string[], { allow }: Mandate): Refusal[] {
  const rule = `allow_${list}`;
  const strangers = allow[list].length === 0 ? [] : values.filter((it) => !allow[list].includes(it));
  return strangers.map((observed) => ({
    rule,
    limit: allow[list].join(", "),
    observed,
    message: `${observed} is not in the policy's ${rule}.`,
  }));
}

function over(
  rule: string,
  unit: string,
  cap: string | number | null | undefined,
  total: Big,
  what: string,
): Refusal[] {
  if (cap === null || cap === undefined || total.lte(cap)) return [];
  const [limit, observed] = [Big(cap).toFixed(), total.toFixed()];
  return [
    { rule, limit, observed, message: `${what} ${observed} ${unit} with fees, and the policy's ${rule} is ${limit}.` },
  ];
}

const THIS = "This comes to";
const TODAY = "With what is unfinished or ended in the last day, this comes to";

function overInUsd(mandate: Mandate, own: Amounts, today: Amounts, prices: Amounts): Refusal[] {
  const priced = mandate.maxUsdPerDay !== null ? today : mandate.maxUsdPerOperation !== null ? own : {};
  const unknown = mandate.allowUnknownPrice ? [] : Object.keys(priced).filter((asset) => !Object.hasOwn(prices, asset));
  const usd = (amounts: Amounts): Big =>
    Object.entries(amounts).reduce((sum, [asset, amount]) => sum.plus(Big(amount).times(prices[asset] ?? 0)), Big(0));
  return [
    ...unknown.map((asset) => ({
      rule: "unknown_price",
      limit: "a price",
      observed: "unknown",
      message: `The policy has a cap in USD, and there is no price for ${asset}. Give createEngine a price source.`,
    })),
    ...over("max_usd_per_trade", "USD", mandate.maxUsdPerOperation, usd(own), THIS),
    ...over("max_usd_per_day", "USD", mandate.maxUsdPerDay, usd(today), TODAY),
  ];
}

/** Every rule of the policy that refuses. `used` is what other operations have taken of the day's caps. */
export function judge(
  mandate: Mandate,
  { action, chain, spending, protective }: Petition,
  used: Amounts,
  prices: Amounts,
): Refusal[] {
  if (mandate.readOnly)
    return [{ rule: "read_only", limit: "reads", observed: action, message: "The policy allows only reads." }];
  if (protective) return [];
  const { amounts, assets, recipients } = spending;
  const today = sumOf([used, amounts]);
  return [
    ...outside("chains", [chain], mandate),
    ...outside("actions", [action], mandate),
    ...outside("assets", assets, mandate),
    ...outside("recipients", recipients, mandate),
    ...Object.entries(amounts).flatMap(([asset, amount]) => [
      ...over("max_per_operation", asset, mandate.maxPerOperation[asset], Big(amount), THIS),
      ...over("max_per_day", asset, mandate.maxPerDay[asset], Big(today[asset] ?? amount), TODAY),
    ]),
    ...overInUsd(mandate, amounts, today, prices),
  ];
}
