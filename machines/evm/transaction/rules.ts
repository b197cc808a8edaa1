import { NATIVE } from "../chains.ts";
import { boundsRefusals } from "../../transaction/bounds.ts";
import { type Bounds } from "../types.ts";
import { coinOf, quantity } from "../../transaction/tokens.ts";
import { BY_A_PERSON } from "../../transaction/model.ts";
import { PATIENCE } from "../../transaction/networks.ts";
import { refusal, type Refusal } from "../../refusal.ts";
import { callPriceCap, costOfFills, likelyFee, priceWithin, usualFeeMax } from "./fees.ts";
import type { Attempt, GasPrice, Inclusion, Preflight, TransactionContext as Context } from "./model.ts";

/** How many blocks must have passed a transaction by before it is bumped. */
const BLOCKS_PASSED = 2;
/** A signer that keeps declining may be a person, who is not asked for ever. */
export const SIGN_FAILURES_MAX = 3;

/** What is left of the approved fee for gas. */
export const gasBudget = ({ feeLimit, preflight, observation }: Context, fills = observation?.fills ?? []): bigint =>
  feeLimit - (preflight?.surcharge ?? 0n) - costOfFills(fills);

export function firstPrice(context: Context): GasPrice | null {
  const { gas, market } = context.preflight ?? {};
  return gas && market ? priceWithin(callPriceCap(gasBudget(context), gas), market, null) : null;
}

export function signingRefusals(context: Context): Refusal[] {
  const { preflight, bounds, calls, feeLimit, network } = context;
  const { simulation, gas, market, surcharge, balance } = preflight as Preflight;
  const outOfBounds = boundsRefusals(bounds, simulation);
  if (outOfBounds.length > 0) return outOfBounds;
  if (gas === null) return [refusal("simulation_failed", "success", "reverted", "The node cannot estimate its gas.")];
  const coins = (wei: bigint): string => quantity(wei, coinOf(network.chain));
  const price = firstPrice(context);
  if (!price) {
    const fee = likelyFee(gas, market, surcharge);
    const message = `The fee has risen to ${coins(fee)}, and ${coins(feeLimit)} was approved. Prepare it again.`;
    return [refusal("FEE_TOO_HIGH", feeLimit, fee, message)];
  }
  const needed = calls[0].value + gas * price.maxFee + surcharge;
  const message = `It needs ${coins(needed)} with its fee, and the account has ${coins(balance)}.`;
  return needed > balance ? [refusal("INSUFFICIENT_FUNDS", balance, needed, message)] : [];
}

export const lastAttempt = ({ observation }: Context): Attempt | undefined => observation?.attempts.at(-1);

export const isNonceFree = ({ observation }: Context): boolean =>
  !!observation && !observation.inclusion && observation.nextNonce <= observation.nonce;

/** What an owner gained of a token, by the transaction's logs. */
export const receivedIn = ({ transfers }: Pick<Inclusion, "transfers">, owner: string, token: string): bigint =>
  transfers
    .filter((it) => it.token === token)
    .reduce((sum, { from, to, amount }) => sum + (to === owner ? amount : 0n) - (from === owner ? amount : 0n), 0n);

/** A token may answer `false` and move nothing, so success alone proves only the coin, which a call cannot fail to send. */
export const showsReceipts = (inclusion: Pick<Inclusion, "transfers">, { receives }: Bounds): boolean =>
  receives.every(
    ({ owner, token, amount }) => token.address === NATIVE || receivedIn(inclusion, owner, token.address) >= amount,
  );

/** The price of another signature on the nonce, or `null` when the approved fee does not allow one. */
export function replacementPrice(context: Context, kind: Attempt["kind"]): GasPrice | null {
  const [last, stall] = [lastAttempt(context), context.observation?.stall];
  if (!last || !stall || context.signFailures >= SIGN_FAILURES_MAX) return null;
  const budget = gasBudget(context);
  // A person cancels when the fees have passed the approved limit, so within that limit it would stick too.
  const consented = context.cancel === BY_A_PERSON ? usualFeeMax(context.network.chain) : 0n;
  const cap =
    kind === "call" ? callPriceCap(budget, last.gas) : (consented > budget ? consented : budget) / stall.cancelGas;
  return priceWithin(cap, stall.market, last);
}

/** Blocks have passed it by, and its own price is the cause: it is below the base fee, or no earlier nonce is in its way. */
export function isUnderpriced(context: Context): boolean {
  const { observation, polls, sinceBlock } = context;
  const last = lastAttempt(context);
  if (!observation?.stall || !last || sinceBlock === null) return false;
  const { head, nonce, nextNonce, stall, pooled } = observation;
  // A replica of a rollup passes a transaction on to the sequencer, and shows no pool.
  const offered = pooled.includes(last.hash) || context.accepted || context.rejection?.invalid === false;
  const passedBy = offered && polls >= PATIENCE && head >= sinceBlock + BLOCKS_PASSED;
  return passedBy && (nextNonce === nonce || last.maxFee < stall.market.baseFee);
}

/** Why the call must give way to a cancellation. A rejected one would otherwise block every later nonce for good. */
export function reasonToCancel({ cancel, rejection, observation }: Context): string | null {
  const unsendable = rejection?.invalid && observation?.pooled.length === 0;
  return cancel ?? (unsendable ? `The node rejected it: ${rejection.message}.` : null);
}
