import { type Address, concat, type Hex, parseAbi, toHex, zeroAddress } from "viem";
import { BASE, BASE_TOKENS, CONTRACTS, OPTIMISM, OPTIMISM_TOKENS, WETH } from "../addresses.ts";
import type { AnvilClient } from "../anvil.ts";
import { ETHER_PRICE, V3_POOLS } from "../genesis.ts";
import { call } from "../operator.ts";

/** A token that the venues list. The native coin has the zero address. */
export interface Listed {
  chainId: number;
  address: Address;
  symbol: string;
  name: string;
  decimals: number;
  /** Dollars for one whole unit. */
  price: bigint;
}

export const NATIVE_PLACEHOLDER: Address = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE";

export const ether = (chainId: number): Listed => ({
  chainId,
  address: zeroAddress,
  symbol: "ETH",
  name: "ETH",
  decimals: 18,
  price: ETHER_PRICE,
});
export const wrappedEther = (chainId: number): Listed => ({
  ...ether(chainId),
  address: WETH,
  symbol: "WETH",
  name: "Wrapped Ether",
});

const usdc = { symbol: "USDC", name: "USD Coin", decimals: 6, price: 1n };
const LISTED: Listed[] = [
  ...[BASE, OPTIMISM].flatMap((chainId) => [ether(chainId), wrappedEther(chainId)]),
  { ...usdc, chainId: BASE, address: BASE_TOKENS.USDC },
  { ...usdc, chainId: OPTIMISM, address: OPTIMISM_TOKENS.USDC },
  { ...usdc, chainId: BASE, address: BASE_TOKENS.NOZERO, symbol: "NOZERO", name: "Reset To Zero Token" },
  { chainId: BASE, address: BASE_TOKENS.THIN, symbol: "THIN", name: "Thin Token", decimals: 18, price: 1n },
];

/** By address or symbol, in any case. */
export function findToken(chainId: number, name: string): Listed | undefined {
  const wanted = name.toLowerCase() === NATIVE_PLACEHOLDER.toLowerCase() ? zeroAddress : name.toLowerCase();
  return LISTED.find(
    (token) => token.chainId === chainId && [token.address, token.symbol].some((id) => id.toLowerCase() === wanted),
  );
}

export const isNative = (token: Listed): boolean => token.address === zeroAddress;
export const wrapped = (token: Listed): Address => (isNative(token) ? WETH : token.address);
export const share = (amount: bigint, bps: bigint): bigint => (amount * bps) / 10_000n;

/** The same worth in another token, at the listed prices. */
export const convert = (amount: bigint, from: Listed, to: Listed): bigint =>
  (amount * from.price * 10n ** BigInt(to.decimals)) / (to.price * 10n ** BigInt(from.decimals));

export function dollars(amount: bigint, token: Listed): string {
  const scaled = (amount * token.price * 10_000n) / 10n ** BigInt(token.decimals);
  return `${scaled / 10_000n}.${String(scaled % 10_000n).padStart(4, "0")}`;
}

/** A Uniswap v3 path. Every pool has WETH on one side. */
function pathOf(from: Listed, to: Listed): Hex {
  const hop = (token: Listed): Hex[] =>
    V3_POOLS.filter((pool) => pool.token === token.address).flatMap((pool) => [
      pool.token,
      toHex(pool.fee, { size: 3 }),
    ]);
  return concat([...hop(from), WETH, ...hop(to).reverse()]);
}

const quoterAbi = parseAbi(["function quoteExactInput(bytes, uint256) view returns (uint256)"]);

/** What the real pools give now, or zero when there is no route. */
export async function quoteSwap(client: AnvilClient, from: Listed, to: Listed, amount: bigint): Promise<bigint> {
  if (wrapped(from) === wrapped(to) || amount === 0n) return 0n;
  const args = [pathOf(from, to), amount] as const;
  return client.readContract({ address: CONTRACTS.quoter, abi: quoterAbi, functionName: "quoteExactInput", args });
}

/** The router's own minimum is zero, since each venue checks the total afterwards. */
export const routerSwap = (from: Listed, to: Listed, recipient: Address, amount: bigint): Hex =>
  call(CONTRACTS.swapRouter, "exactInput((bytes,address,uint256,uint256))", [pathOf(from, to), recipient, amount, 0n])
    .data;
