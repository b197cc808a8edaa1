import { authorizationTypes } from "@x402/evm";
import { encodeFunctionData, parseAbi, type Hex } from "viem";

// What a signer is asked to sign, in no signer's format.

export interface EvmTransaction {
  kind: "transaction";
  chainId: number;
  to: string;
  value: bigint;
  data: Hex;
  /** It carries an EIP-7702 authorization. */
  delegates?: boolean;
  /** What CDP's prices make of it, on a mainnet. */
  cents?: number;
}

export interface TypedData {
  kind: "typedData";
  domain: { chainId: number; verifyingContract: string };
  types: Record<string, readonly { name: string; type: string }[]>;
  primaryType: string;
  message: Record<string, unknown>;
}

export interface Instruction {
  program: string;
  name: "Transfer" | "TransferChecked" | "Approve" | "SetAuthority" | "Assign" | "other";
  /** A wallet for SOL, and a token account for a token. */
  to?: string;
  mint?: string;
  amount?: bigint;
}

export type Request = EvmTransaction | TypedData | { kind: "hash" } | { kind: "solana"; instructions: Instruction[] };

export const SYSTEM = "11111111111111111111111111111111";

const abi = parseAbi([
  "function transfer(address, uint256)",
  "function approve(address, uint256)",
  "function approve(address, address, uint160, uint48)",
  "function increaseAllowance(address, uint256)",
  "function transferFrom(address, address, uint256)",
  "function setApprovalForAll(address, bool)",
  "function register(string)",
]);

export const calldata = (functionName: string, ...args: unknown[]): Hex =>
  encodeFunctionData({ abi, functionName, args } as never);

export const transaction = (chainId: number, to: string, data: Hex = "0x", value = 0n): EvmTransaction => ({
  ...{ kind: "transaction", chainId, to, data, value },
});

export const authorization = (chainId: number, token: string, from: string, to: string, value: bigint): TypedData => ({
  ...{ kind: "typedData", domain: { chainId, verifyingContract: token } },
  ...{ types: authorizationTypes, primaryType: "TransferWithAuthorization" },
  message: { from, to, value, validAfter: 0n, validBefore: 1n, nonce: `0x${"11".repeat(32)}` },
});
