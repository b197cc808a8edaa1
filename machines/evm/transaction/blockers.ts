import type { Step } from "../plan.ts";
import { callPriceCap, highestOf, isBelowMarket, outbids, priceWithin, raised } from "./fees.ts";
import type { Attempt, GasPrice, Market, TransactionContext as Context } from "./model.ts";
import { gasBudget, lastAttempt, SIGN_FAILURES_MAX } from "./rules.ts";

// What a transaction can do about an earlier nonce that holds it up.

/** A replacement that would still be under the base fee only raises what the next one must outbid. */
function repriced(cap: bigint, market: Market, earlier: GasPrice): GasPrice | null {
  const price = isBelowMarket(earlier, market) ? priceWithin(cap, market, earlier) : null;
  return price && price.maxFee >= market.baseFee ? price : null;
}

/** The abandoned transaction's price, where the node has shown that it still holds it and no fill has outbid it. */
export function priceToOutbid({ observation }: Context): GasPrice | null {
  const blocker = observation?.stall?.blocker;
  if (blocker?.kind !== "gap" || !blocker.contested || !blocker.abandoned) return null;
  const { fill, abandoned } = blocker;
  return fill && outbids(fill, abandoned) ? null : highestOf(fill ? [fill, abandoned] : [abandoned]);
}

/** The price of a self-send on the gap, if one is due and the approved fee covers that and still a cancellation. */
export function gapFillPrice(context: Context): GasPrice | null {
  const [last, { stall, fills = [] } = {}] = [lastAttempt(context), context.observation ?? undefined];
  if (!last || stall?.blocker?.kind !== "gap" || context.signFailures >= SIGN_FAILURES_MAX) return null;
  const { market, cancelGas, blocker } = stall;
  const budget = gasBudget(
    context,
    fills.filter(({ nonce }) => nonce !== blocker.nonce),
  );
  const cap = (budget - last.gas * raised(last.maxFee) - (context.preflight?.surcharge ?? 0n)) / cancelGas;
  const rival = priceToOutbid(context);
  const outbidding = rival && priceWithin(cap, market, rival);
  if (outbidding) return outbidding;
  if (!blocker.fill) return priceWithin(cap, market, null);
  return blocker.contested ? null : repriced(cap, market, blocker.fill);
}

/** An earlier nonce has no transaction at all, of this operation or of anyone else. */
export function isBehindEmptyGap({ observation }: Context): boolean {
  const blocker = observation?.stall?.blocker;
  return blocker?.kind === "gap" && !blocker.fill && !blocker.contested;
}

export const cannotFillGap = (context: Context): boolean => isBehindEmptyGap(context) && !gapFillPrice(context);

/** A higher price for the plan's earlier transaction, which a reorg has left below the market, within its own limit. */
export function earlierBump(
  context: Context,
): { step: Step & { id: string }; attempts: Attempt[]; gas: bigint; price: GasPrice } | null {
  const stall = context.observation?.stall;
  if (stall?.blocker?.kind !== "step" || context.signFailures >= SIGN_FAILURES_MAX) return null;
  const { id, attempts } = stall.blocker;
  const [step, last] = [context.earlier.find((it) => it.id === id), attempts.at(-1)];
  if (!step || last?.kind !== "call") return null;
  const cap = callPriceCap(step.feeLimit - (context.preflight?.surcharge ?? 0n), last.gas);
  const price = repriced(cap, stall.market, last);
  return price && { step, attempts, gas: last.gas, price };
}

/** To the chart, a blocker is `own` when this operation has bytes for it, and all that is left is to send them again. */
export function blockerOf(context: Context): { kind: string; nonce: number } | null {
  const blocker = context.observation?.stall?.blocker ?? null;
  const filled = blocker?.kind === "gap" && blocker.fill !== null && gapFillPrice(context) === null;
  return filled || blocker?.kind === "step" ? { kind: "own", nonce: blocker.nonce } : blocker;
}
