import { SAFE_TX_FIELDS } from "../packs/evm/safe/contract.ts";

/** A function or an EIP-712 struct: its name, and the type of each field in order. */
export interface Shape {
  name: string;
  fields: Record<string, string>;
}

export const TRANSFER: Shape = { name: "transfer", fields: { to: "address", amount: "uint256" } };
export const APPROVE: Shape = { name: "approve", fields: { spender: "address", amount: "uint256" } };
export const TRANSFER_FROM: Shape = {
  name: "transferFrom",
  fields: { from: "address", to: "address", amount: "uint256" },
};
export const TOKEN_FUNCTIONS = [TRANSFER, APPROVE, TRANSFER_FROM, { ...APPROVE, name: "increaseAllowance" }];

export const SET_OPERATOR: Shape = { name: "setApprovalForAll", fields: { operator: "address", approved: "bool" } };
export const PERMIT2_APPROVE: Shape = {
  name: "approve",
  fields: { token: "address", spender: "address", amount: "uint160", expiration: "uint48" },
};
export const REGISTER: Shape = { name: "register", fields: { agentURI: "string" } };

export interface Struct extends Shape {
  domain: Shape["fields"];
}

const DOMAIN = { chainId: "uint256", verifyingContract: "address" };

export const SAFE_TX: Struct = { name: "SafeTx", fields: SAFE_TX_FIELDS, domain: DOMAIN };
export const AUTHORIZATION: Struct = {
  name: "TransferWithAuthorization",
  fields: {
    ...{ from: "address", to: "address", value: "uint256" },
    ...{ validAfter: "uint256", validBefore: "uint256", nonce: "bytes32" },
  },
  domain: { name: "string", version: "string", ...DOMAIN },
};

export type Members = { name: string; type: string }[];

export const membersOf = (fields: Shape["fields"]): Members =>
  Object.entries(fields).map(([name, type]) => ({ name, type }));

export type Abi = { type: "function"; name: string; stateMutability: "nonpayable"; inputs: Members; outputs: [] }[];

export const abiOf = (...functions: Shape[]): Abi =>
  functions.map(({ name, fields }) => ({
    type: "function",
    name,
    stateMutability: "nonpayable",
    inputs: membersOf(fields),
    outputs: [],
  }));
