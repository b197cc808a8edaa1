import type { AnyChain } from "../../../machines/transaction/networks.ts";
import { assetOf, inOwnUnit, listedTokens, type TokenOn } from "../../../machines/transaction/tokens.ts";
import { messageOf, plainText } from "../../common/errors.ts";
import type { Fees, Holding, Movement } from "../../core/action.ts";
import type { UnreadPlace } from "../../core/pack.ts";
import { shown } from "./addresses.ts";
import { amountsOf, type TokenAmount } from "./subject.ts";

// An account's balances and their changes, in the core's forms.

export const holdingOf = (chain: AnyChain, account: string, held: TokenAmount[]): Holding => ({
  ...{ chain, place: chain, address: shown(account) },
  amounts: amountsOf(held),
});

/** `read` gets the symbols or addresses of a chain's listed tokens, and of those of `assets` that are on it. */
export function holdingsOn<Chain extends AnyChain>(
  rpc: Partial<Record<Chain, string>>,
  assets: string[],
  read: (chain: Chain, tokens: string[]) => Promise<Holding>,
): Promise<(Holding | UnreadPlace)[]> {
  const chains = (Object.keys(rpc) as Chain[]).filter((chain) => rpc[chain]);
  return Promise.all(
    chains.map((chain) => {
      const own = assets.flatMap((asset) => (asset.startsWith(`${chain}:`) ? asset.slice(chain.length + 1) : []));
      const tokens = [...new Set([...listedTokens(chain).map(({ symbol }) => symbol), ...own])];
      return read(chain, tokens).catch((error: unknown) => ({ place: chain, problem: plainText(messageOf(error)) }));
    }),
  );
}

export const transferOf = (account: string, token: TokenOn, units: bigint, counterparty?: string): Movement => ({
  ...{ place: token.chain, address: shown(account), asset: assetOf(token), amount: inOwnUnit(units, token) },
  ...{ kind: "transfer", counterparty: counterparty && shown(counterparty) },
});

export const feeOf = (chain: AnyChain, account: string, fees: Fees | undefined): Movement[] =>
  fees ? [{ place: chain, address: shown(account), asset: fees.asset, amount: `-${fees.paid}`, kind: "fee" }] : [];
