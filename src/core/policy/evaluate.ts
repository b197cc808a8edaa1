import Big from "big.js";
import type { Refusal } from "../../common/errors.ts";
import type { Policy } from "./schema.ts";

/** Decimal strings, by asset. */
export type Amounts = Record<string, string>;

/** What an operation would move, fees included, and to whom other than the wallet itself. */
export interface Spending {
  amounts: Amounts;
  /** The assets that it is about, which those of its fees need not be. */
  assets: string[];
  recipients: string[];
  /** Those of the assets that nobody asked to move, and that share an output with one that is sent. */
  companions?: string[];
  /** For a force close, where a delay could lose the funds. It counts against the caps, and none of them refuses it. */
  pastCaps?: boolean;
}

/** The policy as it stands now, with each name in one spelling. A list that is `null` allows anything, and an empty one nothing. */
export interface ResolvedPolicy {
  /** As it was written, with its defaults. */
  file: Policy;
  /** Gives a name that an action uses in the spelling of the lists and caps below. */
  spell: Record<"asset" | "recipient", (name: string) => string>;
  digest: string;
  /** What is wrong with the policy now, when the rest is from the last good one. */
  broken?: string;
  readOnly: boolean;
  mainnet: boolean;
  humanApproval: boolean;
  allow: Record<"chains" | "actions" | "assets" | "recipients", string[] | null>;
  maxPerOperation: Amounts;
  maxPerDay: Amounts;
  approvalAbove: Amounts;
  /** Whether real money in an asset needs a person whatever `approvalAbove` says. */
  alwaysNeedsPerson: (asset: string) => boolean;
  maxUsdPerOperation: number | null;
  maxUsdPerDay: number | null;
  allowUnknownPrice: boolean;
}

/** What the policy is asked to allow. */
export interface PolicyRequest {
  action: string;
  chains: string[];
  spending: Spending;
  /** It pays only its owner, and so is held to no list or cap. */
  protective: boolean;
}

export function sumOf(all: Amounts[]): Amounts {
  const totals = new Map<string, Big>();
  for (const [asset, amount] of all.flatMap((it) => Object.entries(it)))
    totals.set(asset, Big(amount).plus(totals.get(asset) ?? 0));
  return Object.fromEntries([...totals].map(([asset, total]) => [asset, total.toFixed()]));
}

export const respelt = (amounts: Amounts, { spell }: ResolvedPolicy): Amounts =>
  sumOf(Object.entries(amounts).map(([asset, amount]) => ({ [spell.asset(asset)]: amount })));

/** Spending in the policy's own spelling. A name that differs only in that would otherwise pass its cap or list. */
export function inPolicySpelling(
  { amounts, assets, recipients, companions, ...rest }: Spending,
  policy: ResolvedPolicy,
): Spending {
  const { asset, recipient } = policy.spell;
  return {
    ...rest,
    amounts: respelt(amounts, policy),
    assets: assets.map(asset),
    recipients: recipients.map(recipient),
    ...(companions && { companions: companions.map(asset) }),
  };
}

function outside(list: keyof ResolvedPolicy["allow"], values: string[], { allow }: ResolvedPolicy): Refusal[] {
  const [rule, allowed] = [`allow_${list}`, allow[list]];
  if (!allowed) return [];
  const empty = allowed.length === 0 ? ", which is empty and so allows nothing. To allow anything, leave it out" : "";
  return values
    .filter((it) => !allowed.includes(it))
    .map((observed) => ({
      rule,
      limit: allowed.join(", ") || "none",
      observed,
      message: `${observed} is not in the policy's ${rule}${empty}.`,
    }));
}

const SHARES = "shares an output with the asset that is sent, and could go along";

/** Nobody asked to move a companion, so a refusal over one must say where it comes from. */
const explained = (asset: string, { companions }: Spending, refusals: Refusal[]): Refusal[] =>
  companions?.includes(asset)
    ? refusals.map((it) => ({ ...it, message: `${asset} ${SHARES}. ${it.message} Move it to an output of its own.` }))
    : refusals;

/**
 * Why a person must approve a payment of an asset that the policy never names. An owner who caps one asset is unlikely
 * to mean that all others are unlimited.
 */
export function unnamedAssets(
  { maxPerOperation, maxPerDay, approvalAbove, allow }: ResolvedPolicy,
  { assets, recipients, companions }: Spending,
): string[] {
  const capped = Object.keys({ ...maxPerOperation, ...maxPerDay, ...approvalAbove });
  // With allow_assets, an asset is either named there or refused.
  if (capped.length === 0 || recipients.length === 0 || allow.assets) return [];
  return assets
    .filter((asset) => !capped.includes(asset))
    .map(
      (asset) =>
        `The policy caps other assets and does not name ${asset}, which ` +
        `${companions?.includes(asset) ? SHARES : "this sends to someone else"}.`,
    );
}

/** Why a person must approve amounts that are above the policy's `approval_above`. */
export const largeAmounts = ({ approvalAbove }: ResolvedPolicy, { amounts }: Spending): string[] =>
  Object.entries(amounts).flatMap(([asset, amount]) => {
    const threshold = approvalAbove[asset];
    return threshold !== undefined && Big(amount).gt(threshold)
      ? `${THIS} ${amount} ${asset} with fees, and the policy's approval_above is ${threshold}.`
      : [];
  });

/** Whether real money may move with no person asked: the owner has bounded each asset both by the day and by the operation. */
export function mayGoUnattended(policy: ResolvedPolicy, { assets }: Spending): boolean {
  const { maxPerDay, maxUsdPerDay, allowUnknownPrice, approvalAbove, alwaysNeedsPerson } = policy;
  const hasDailyCap = (asset: string): boolean =>
    Object.hasOwn(maxPerDay, asset) || (maxUsdPerDay !== null && !allowUnknownPrice);
  return (
    assets.length > 0 &&
    assets.every((asset) => !alwaysNeedsPerson(asset) && hasDailyCap(asset) && Object.hasOwn(approvalAbove, asset))
  );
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

export const hasUsdCap = ({ maxUsdPerDay, maxUsdPerOperation }: ResolvedPolicy): boolean =>
  (maxUsdPerDay ?? maxUsdPerOperation) !== null;

function overInUsd(policy: ResolvedPolicy, own: Amounts, today: Amounts, prices: Amounts): Refusal[] {
  const priced = policy.maxUsdPerDay !== null ? today : policy.maxUsdPerOperation !== null ? own : {};
  const unknown = policy.allowUnknownPrice ? [] : Object.keys(priced).filter((asset) => !Object.hasOwn(prices, asset));
  const usd = (amounts: Amounts): Big =>
    Object.entries(amounts).reduce((sum, [asset, amount]) => sum.plus(Big(amount).times(prices[asset] ?? 0)), Big(0));
  return [
    ...unknown.map((asset) => ({
      rule: "unknown_price",
      limit: "a price",
      observed: "unknown",
      message: `The policy has a cap in USD, and there is no price for ${asset}. Give createEngine a price source, which a command gets from --setup.`,
    })),
    ...over("max_usd_per_trade", "USD", policy.maxUsdPerOperation, usd(own), THIS),
    ...over("max_usd_per_day", "USD", policy.maxUsdPerDay, usd(today), TODAY),
  ];
}

function overCaps(policy: ResolvedPolicy, spending: Spending, used: Amounts, prices: Amounts): Refusal[] {
  const { amounts, pastCaps } = spending;
  if (pastCaps || Object.keys(amounts).length === 0) return [];
  const today = sumOf([used, amounts]);
  return [
    ...Object.entries(amounts).flatMap(([asset, amount]) =>
      explained(asset, spending, [
        ...over("max_per_operation", asset, policy.maxPerOperation[asset], Big(amount), THIS),
        ...over("max_per_day", asset, policy.maxPerDay[asset], Big(today[asset] ?? amount), TODAY),
      ]),
    ),
    ...overInUsd(policy, amounts, today, prices),
  ];
}

/** Every rule of the policy that refuses. `used` is what other operations have taken of the day's caps. */
export function evaluatePolicy(
  policy: ResolvedPolicy,
  { action, chains, spending, protective }: PolicyRequest,
  used: Amounts,
  prices: Amounts,
): Refusal[] {
  if (policy.readOnly)
    return [{ rule: "read_only", limit: "reads", observed: action, message: "The policy allows only reads." }];
  if (protective) return [];
  if (policy.broken) return [{ rule: "policy", limit: "valid", observed: "not valid", message: policy.broken }];
  return [
    ...outside("chains", chains, policy),
    ...outside("actions", [action], policy),
    ...spending.assets.flatMap((asset) => explained(asset, spending, outside("assets", [asset], policy))),
    ...outside("recipients", spending.recipients, policy),
    ...overCaps(policy, spending, used, prices),
  ];
}
