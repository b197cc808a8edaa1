import { parseAmount, toUnits } from "../../../machines/amount.ts";
import type { AnyChain } from "../../../machines/transaction/networks.ts";
import { listedToken, type TokenOn } from "../../../machines/transaction/tokens.ts";
import { take } from "../../common/parsed.ts";
import type { Payment } from "../../core/pack.ts";
import { parseAddress, shown } from "./addresses.ts";

/** A payment in its one spelling, with its token's address and its amount in base units. */
export async function readPayment<Chain extends AnyChain>(
  chain: Chain,
  typed: Payment,
  tokenIn: (name: string) => Promise<TokenOn<Chain>>,
): Promise<{ payment: Payment; token: string; units: bigint }> {
  const to = shown(take("to", typed.to, parseAddress(chain, typed.to)));
  // The policy and a statement write the chain before the asset.
  const { address, decimals } = await tokenIn(typed.asset.replace(new RegExp(`^${chain}:`, "i"), ""));
  const amount = take("amount", typed.amount, parseAmount(typed.amount, decimals));
  const asset = listedToken(chain, address)?.symbol ?? shown(address);
  return { payment: { chain, to, asset, amount }, token: address, units: toUnits(amount, decimals) };
}
