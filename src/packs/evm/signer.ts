import type { TransactionSerializableEIP1559, TypedDataDefinition } from "viem";
import type { Address, Hex } from "../../../machines/evm/chains.ts";
import type { Network } from "../../../machines/evm/types.ts";
import { refusal, type Refusal } from "../../../machines/refusal.ts";

/** What a signature is for, in words that a person can be shown. */
export interface SigningNote {
  summary?: string;
  /** Unused. A viem account's second parameter has this key, and the two types must share one. */
  serializer?: undefined;
}

/** Signs, and never sends. Any viem account that holds or reaches a key is one. */
export interface EvmSigner {
  address: Address;
  /** Its name in `stp doctor` and the `status` tool. */
  kind?: string;
  signTransaction(transaction: TransactionSerializableEIP1559, note?: SigningNote): Promise<Hex>;
  signTypedData(data: TypedDataDefinition, note?: SigningNote): Promise<Hex>;
  /** Where it may sign. By default on testnets and mainnets, and not on a fork of a mainnet. */
  networks?: Network["kind"][];
}

/** A fork has its real chain's id, so what a real key signs there could be broadcast on the real chain. */
export function signerRefusals(
  { networks = ["testnet", "mainnet"] }: EvmSigner,
  { kind, chain }: Network,
  isMainnetId: boolean,
): Refusal[] {
  const needed = kind === "fork" && !isMainnetId ? "testnet" : kind;
  if (networks.includes(needed)) return [];
  const message =
    needed === "fork"
      ? `What is signed on this fork is valid on the real ${chain}, so only a throwaway key may sign. Use SATO_SIGNER=viem-local-fork, or viemLocalSigner with generate: true or fork: true.`
      : `This signer does not sign on the real ${chain}. Use another, or give viemLocalSigner allowMainnet: true and a key of your own.`;
  return [refusal("SIGNER_NETWORK", networks.join(", "), needed, message)];
}
