import { wrappedOf } from "../transaction/tokens.ts";
import { NATIVE, ZERO_ADDRESS, type Address, type ChainName, type Hex, type Mainnet } from "./chains.ts";
import type { Token } from "./types.ts";

const SPOKE_POOLS: Record<Mainnet, Address> = {
  ethereum: "0x5c7bcd6e7de5423a257d81b442095a1a6ced35c5",
  base: "0x09aea4b2242abc8bb4bb78d537a67a245a7bec64",
  arbitrum: "0xe35e9842fceaca96570b734083f4a58e8f7c5f2a",
  optimism: "0x6f26bf09b1c792e3228e5467807a900a503c0281",
  polygon: "0x9295ee1d8c5b022be115a2ad3c30c72e34e7f096",
};

/** Across's contract, which takes deposits, logs fills and pays refunds. Only mainnets have bridges. */
export const spokePoolOf = (chain: ChainName): Address => SPOKE_POOLS[chain as Mainnet];

/** What the events of a deposit and of its fill both state. */
export interface Relay {
  depositId: bigint;
  depositor: Address;
  recipient: Address;
  inputToken: Address;
  outputToken: Address;
  inputAmount: bigint;
  outputAmount: bigint;
  /** No block with a later timestamp can hold a fill. */
  fillDeadline: number;
  exclusivityDeadline: number;
  exclusiveRelayer: Address;
  hasMessage: boolean;
}

export interface Deposit extends Relay {
  /** The key under which the destination's SpokePool notes that it is filled. */
  relayHash: Hex;
}

/** A transaction, as its chain shows it. */
export interface Mined {
  hash: Hex;
  block: number;
  confirmations: number;
  final: boolean;
}

/** A `FilledRelay` event that names the source chain. */
export interface Fill extends Mined {
  relay: Relay;
  /** A depositor's own signature can change both. */
  paid: { recipient: Address; amount: bigint };
}

/** Across names the coin by its wrapped form. */
export const acrossAddressOf = ({ chain, address }: Token): Address =>
  address === NATIVE ? (wrappedOf(chain) ?? address) : address;

/** A deposit with no output token asks for its input's counterpart. */
export const outputTokenOf = ({ outputToken }: Relay, wanted: Token): Address =>
  outputToken === ZERO_ADDRESS ? acrossAddressOf(wanted) : outputToken;

/**
 * A SpokePool cannot see the other chain, so it logs a fill of any deposit id on whatever terms the filler pays. Only
 * one with all of the deposit's terms fills it.
 */
export function isFillOf(deposit: Relay, wanted: Token, { relay }: Fill): boolean {
  const terms: Relay = { ...deposit, outputToken: outputTokenOf(deposit, wanted) };
  return Object.entries(relay).every(([term, value]) => terms[term as keyof Relay] === value);
}
