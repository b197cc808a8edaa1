import Big from "big.js";
import { toUnits } from "../../machines/amount.ts";
import type { AnyChain } from "../../machines/transaction/networks.ts";
import { assetOf, isStablecoin, listedToken, listedTokens } from "../../machines/transaction/tokens.ts";
import type { Source } from "./source.ts";

/** A list of addresses, where `null` allows any. */
export type Allowed = string[] | null;

/** What the policy allows on every one of `chains`, by address. The coin is among the tokens. */
export interface Limits {
  chains: AnyChain[];
  /** With the account itself. */
  recipients: Allowed;
  contracts: Allowed;
  tokens: Allowed;
  /** The most that one request may move, in base units. */
  caps: Map<string, bigint>;
  /** Every address that the engine or the policy knows as a token, allowed or not. */
  known: string[];
}

const UINT256_MAX = 2n ** 256n - 1n;

export const unique = <T>(items: T[]): T[] => [...new Set(items)];
export const allows = (list: Allowed, item: string): boolean => list?.includes(item) ?? true;
export const without = (items: string[], others: string[]): string[] => items.filter((it) => !others.includes(it));

export const intersection = (lists: Allowed[]): Allowed =>
  lists.reduce((left, right) => left?.filter((it) => allows(right, it)) ?? right, null);

const namesOn = (chain: AnyChain, entries: string[]): string[] =>
  unique(entries.flatMap((it) => (it.startsWith(`${chain}:`) ? it.slice(chain.length + 1) : [])));

const tokensOn = (chain: AnyChain, assets: string[]): string[] =>
  namesOn(chain, assets).map((name) => listedToken(chain, name)?.address ?? name);

/** What one request may be worth. It cannot be above the day's cap either. */
export function usdCapOf({ resolved }: Source): number | null {
  const caps = [resolved.maxUsdPerOperation, resolved.maxUsdPerDay].filter((it) => it !== null);
  return caps.length > 0 ? Math.min(...caps) : null;
}

export const scaledDown = (amount: number, decimals: number): bigint =>
  BigInt(Big(amount).times(Big(10).pow(decimals)).toFixed(0, Big.roundDown));

function capsOn(chain: AnyChain, source: Source): [token: string, cap: bigint][] {
  const [{ file, resolved }, usd] = [source, usdCapOf(source)];
  const inBaseUnits = Object.entries(file.max_per_trade).map(([asset, cap]) => [asset, BigInt(cap)] as const);
  const inOwnUnit = [resolved.maxPerOperation, resolved.maxPerDay]
    .flatMap((caps) => Object.entries(caps))
    .flatMap(([asset, cap]) => {
      const token = listedToken(chain, namesOn(chain, [asset])[0] ?? "");
      // Only the chain knows the decimals of a token that is not listed. With no cap in base units, it cannot move.
      if (!token) return asset in file.max_per_trade ? [] : [[asset, 0n] as const];
      return [[asset, toUnits(cap, token.decimals)] as const];
    });
  const inUsd = listedTokens(chain).flatMap((token) =>
    usd !== null && isStablecoin(assetOf(token)) ? [[assetOf(token), scaledDown(usd, token.decimals)] as const] : [],
  );
  return [...inBaseUnits, ...inOwnUnit, ...inUsd].flatMap(([asset, cap]) =>
    tokensOn(chain, [asset]).map((token): [string, bigint] => [token, cap]),
  );
}

/** Over several chains this is what all of them allow, so that an address of one is never admitted on another. */
export function limitsOn(chains: AnyChain[], source: Source): Limits {
  const common = (list: Allowed, on = namesOn): Allowed => list && intersection(chains.map((chain) => on(chain, list)));
  const { assets, recipients } = source.resolved.allow;
  const caps = new Map<string, bigint>();
  for (const [token, cap] of chains.flatMap((chain) => capsOn(chain, source))) {
    const least = caps.get(token) ?? UINT256_MAX;
    caps.set(token, cap < least ? cap : least);
  }
  const named = [...(assets ?? []), ...(source.allow.tokens ?? [])];
  const known = chains.flatMap((chain) => [...listedTokens(chain).map((it) => it.address), ...tokensOn(chain, named)]);
  const others = common(recipients);
  return {
    chains,
    caps,
    recipients: others && unique([source.account, ...others]),
    contracts: common(source.allow.contracts),
    tokens: intersection([common(assets, tokensOn), common(source.allow.tokens, tokensOn)]),
    known: unique([...known, ...caps.keys()]),
  };
}

/** The chains whose limits hold for a signer that sees no chain. Without `allow_chains`, the other lists tell which are in use. */
export function chainsInUse({ chains, resolved, allow }: Source): AnyChain[] {
  const entries = [resolved.allow.recipients, resolved.allow.assets, allow.tokens, allow.contracts].flatMap(
    (list) => list ?? [],
  );
  const named = chains.filter((chain) => namesOn(chain, entries).length > 0);
  return resolved.allow.chains || named.length === 0 ? chains : named;
}

/**
 * The tokens that may move, grouped by their cap. Under any cap they are named one by one: a rule for "every other
 * token" would let a capped one through wherever the signer failed to match its address.
 */
export function tokensByCap({ tokens, caps, known }: Limits): { tokens: Allowed; cap: bigint | undefined }[] {
  if (!tokens && caps.size === 0) return [{ tokens: null, cap: undefined }];
  const movable = (tokens ?? known).filter((it) => caps.get(it) !== 0n);
  return unique(movable.map((it) => caps.get(it))).map((cap) => ({
    tokens: movable.filter((it) => caps.get(it) === cap),
    cap,
  }));
}

export const limitsValue = ({ recipients, tokens, caps }: Limits): boolean => !!recipients || !!tokens || caps.size > 0;
