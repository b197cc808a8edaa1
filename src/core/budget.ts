import Big from "big.js";
import { z } from "zod";
import { saturatingSub } from "../../machines/amount.ts";
import type { Refusal } from "../common/errors.ts";
import { within } from "../common/abort.ts";
import { table, type Transaction } from "../store/store.ts";
import type { Fees, OutcomeSummary } from "./action.ts";
import type { EngineCore } from "./core.ts";
import { amountsSchema, isProtective, PAYMENTS_SEND, type IntentRecord } from "./intents.ts";
import { evaluatePolicy, hasUsdCap, sumOf, type Amounts, type Spending } from "./policy/evaluate.ts";

const HOUR_MS = 3_600_000;
/**
 * Spending is summed by the hour. An hour counts until its last moment is a day old, which is 25 hours, so no 24 hours
 * can hold more than the cap.
 */
const HOURS_COUNTED = 25;
const PRICE_TIMEOUT_MS = 5_000;

const usageSchema = z.object({
  amounts: amountsSchema,
  /** Those of the assets that only paid fees. */
  feesOnly: z.array(z.string()).optional(),
});
type Usage = z.infer<typeof usageSchema>;

/** By operation id: what an unfinished operation may move, however old it is. */
const reserved = table("reserved", usageSchema.extend({ operationId: z.string() }));
/** By hour, which keeps the live state small. */
const spent = table("spent", usageSchema.extend({ hour: z.int() }));

const hourOf = (at: number): number => Math.floor(at / HOUR_MS);

/** The assets of which more than fees left. */
const principalOf = ({ amounts, feesOnly }: Usage): string[] =>
  Object.keys(amounts).filter((asset) => !feesOnly?.includes(asset));

function usageOf(amounts: Amounts, principal: string[]): Usage {
  const feesOnly = Object.keys(amounts).filter((asset) => !principal.includes(asset));
  return { amounts, ...(feesOnly.length > 0 && { feesOnly }) };
}

const totalOf = (all: Usage[]): Usage => usageOf(sumOf(all.map(({ amounts }) => amounts)), all.flatMap(principalOf));

async function usedByOthers(tx: Transaction, at: number, operationId: string | null): Promise<Usage> {
  const open = (await tx.list(reserved)).filter((it) => it.operationId !== operationId);
  const ended = (await tx.list(spent)).filter(({ hour }) => hour > hourOf(at) - HOURS_COUNTED);
  return totalOf([...open, ...ended]);
}

/** `assets` are those that the operation is about. The rest of `amounts` are fees. */
export const reserve = (tx: Transaction, operationId: string, amounts: Amounts, assets = Object.keys(amounts)): void =>
  tx.put(reserved, operationId, { operationId, ...usageOf(amounts, assets) });

/** Takes one payment's share out of its plan's reservation, for the payment's own. `false` once the plan has ended. */
export async function releaseShare(tx: Transaction, planId: string, share: Amounts): Promise<boolean> {
  const reservation = await tx.get(reserved, planId);
  if (!reservation) return false;
  const left = Object.entries(reservation.amounts).map(
    ([asset, amount]) => [asset, saturatingSub(amount, share[asset] ?? "0")] as const,
  );
  tx.put(reserved, planId, { ...reservation, amounts: Object.fromEntries(left) });
  return true;
}

/** Replaces the reserved fee limit with the fees that were paid. */
function withFeesPaid(held: Amounts, { asset, limit, paid, unread }: Fees): Amounts {
  const amount = Big(held[asset] ?? 0).minus(limit);
  const total = (amount.gt(0) ? amount : Big(0)).plus(paid).plus(unread);
  return { ...held, ...(total.gt(0) || held[asset] ? { [asset]: total.toFixed() } : {}) };
}

/**
 * Ends an operation's reservation against the caps. The amount counts as spent unless it certainly did not move. An
 * operation that reserved nothing still has its fees counted.
 */
export async function releaseReservation(
  tx: Transaction,
  operationId: string,
  { moved, fees, undelivered = {} }: Pick<OutcomeSummary, "moved" | "fees" | "undelivered">,
  at: number,
): Promise<void> {
  const reservation = await tx.get(reserved, operationId);
  const held = { ...reservation?.amounts };
  for (const [asset, amount] of Object.entries(undelivered))
    if (held[asset] !== undefined && Big(held[asset]).gte(amount))
      held[asset] = Big(held[asset]).minus(amount).toFixed();
  tx.delete(reserved, operationId);
  // A transaction that reverts moves nothing, and still pays its fee.
  const delivered = moved === "none" ? {} : held;
  const amounts = fees ? withFeesPaid(delivered, fees) : delivered;
  if (Object.keys(amounts).length === 0) return;
  const hour = hourOf(at);
  for (const old of await tx.list(spent)) if (old.hour <= hour - HOURS_COUNTED) tx.delete(spent, String(old.hour));
  const usage = usageOf(amounts, reservation && moved !== "none" ? principalOf(reservation) : []);
  tx.put(spent, String(hour), { hour, ...totalOf([usage, (await tx.get(spent, String(hour))) ?? { amounts: {} }]) });
}

/** The price of gas that the caps in USD leave out. No price source can give it. */
const LEFT_OUT = "0";

const priceSchema = z.union([z.number().positive().transform(String), z.string().regex(/^(?=.*[1-9])\d+(\.\d+)?$/)]);

/** By asset. `null` is a price that was asked for and is unknown. */
export type Prices = Record<string, string | null>;

type PricingCore = Pick<EngineCore, "policy" | "prices" | "store" | "clock" | "registry">;

/** Another operation has reserved an asset since the prices were fetched. */
class PriceNotAsked extends Error {}

/** Prices are fetched outside any transaction, so `work` is run again when its transaction meets an asset that is new. */
export async function withPrices<T>(
  core: PricingCore,
  spending: Spending,
  work: (prices: Prices) => Promise<T>,
): Promise<T> {
  for (;;) {
    try {
      return await work(await pricesFor(core, spending));
    } catch (error) {
      if (!(error instanceof PriceNotAsked)) throw error;
    }
  }
}

export const transactWithPrices = <T>(
  core: PricingCore,
  spending: Spending,
  work: (tx: Transaction, prices: Prices) => Promise<T>,
): Promise<T> => withPrices(core, spending, (prices) => core.store.transact((tx) => work(tx, prices)));

async function pricesFor(core: PricingCore, { amounts, assets }: Spending): Promise<Prices> {
  if (!hasUsdCap(core.policy())) return {};
  const [{ prices }, policies] = [core, core.registry.packs.flatMap(({ policy }) => policy ?? [])];
  async function priceOf(asset: string): Promise<string | undefined> {
    const fixed = policies.map((policy) => policy.fixedPrice?.(asset)).find(Boolean);
    if (fixed) return fixed;
    if (!prices)
      return !assets.includes(asset) && policies.some((policy) => policy.isGas?.(asset)) ? LEFT_OUT : undefined;
    const given = await within(PRICE_TIMEOUT_MS, Promise.resolve(asset).then(prices)).catch(() => null);
    return priceSchema.safeParse(given).data;
  }
  const used = await core.store.transact((tx) => usedByOthers(tx, core.clock.now(), null));
  const found = Object.keys({ ...used.amounts, ...amounts }).map(
    async (asset) => [asset, (await priceOf(asset)) ?? null] as const,
  );
  return Object.fromEntries(await Promise.all(found));
}

export async function policyRefusals(
  core: Pick<EngineCore, "policy" | "clock" | "registry">,
  tx: Transaction,
  {
    action,
    chain,
    chains = [chain],
    spending,
    standing,
    plan,
    partOf,
  }: Pick<IntentRecord, "action" | "chain" | "chains" | "spending" | "standing" | "plan" | "partOf">,
  prices: Prices,
  operationId: string | null,
): Promise<Refusal[]> {
  const used = await usedByOthers(tx, core.clock.now(), operationId);
  const [policy, protective] = [core.policy(), isProtective({ standing })];
  const added = core.registry.packOf(action)?.policy;
  // Only fees are left out, and an engine with prices may have sent the same asset from this store.
  const sent = policy.maxUsdPerDay === null ? [] : principalOf(used);
  if (policy.maxUsdPerDay !== null && Object.keys(used.amounts).some((asset) => !Object.hasOwn(prices, asset)))
    throw new PriceNotAsked();
  const known = Object.entries(prices).filter(
    (entry): entry is [string, string] => entry[1] !== null && (entry[1] !== LEFT_OUT || !sent.includes(entry[0])),
  );
  const general = evaluatePolicy(
    policy,
    { action: partOf ? PAYMENTS_SEND : action, chains, spending, protective },
    used.amounts,
    Object.fromEntries(known),
  );
  return [
    ...general.map((it) => ({ ...it, rule: added?.ruleIds?.[it.rule] ?? it.rule })),
    ...((protective ? null : added?.check?.(policy.file, { action, plan: plan as never })) ?? []),
  ];
}
