import { z } from "zod";
import { CHAIN_NAMES, MAINNETS, type Hex } from "../../../machines/evm/chains.ts";
import { addressField, slippage_bps, uint, whole } from "../signing/fields.ts";
import { parseEvmAddress } from "../signing/addresses.ts";

// The actions' fields, under Sato Kit's names.

const SWAP_VENUES = ["uniswap", "lifi", "direct", "0x", "sato"] as const;
export type VenueName = Exclude<(typeof SWAP_VENUES)[number], "direct">;

/** Sato Kit calls LI.FI `direct`. */
export const venueOf = (name: (typeof SWAP_VENUES)[number]): VenueName => (name === "direct" ? "lifi" : name);

export const SAFE_CHAINS = [...MAINNETS, "sepolia", "base-sepolia"] as const;

const address = addressField(parseEvmAddress, "^0x[0-9a-fA-F]{40}$");
const amount = (description: string): ReturnType<typeof uint> => uint(`${description}, in base units.`, 1n);

const token = (what: string): z.ZodString =>
  z.string().trim().min(1).max(100).describe(`${what}: its address, or a symbol such as ETH, WETH or USDC.`);

const DATA_BYTES_MAX = 65_536;
const data = z
  .string()
  .trim()
  .max(2 + 2 * DATA_BYTES_MAX, "is longer than 64 KiB")
  .regex(/^0x([\da-fA-F]{2})*$/, "must be 0x and whole bytes of hex")
  .transform((text) => text.toLowerCase() as Hex)
  .describe("The calldata, in hex.");

const chain = z.enum(CHAIN_NAMES);
const mainnet = z.enum(MAINNETS);
const own = address("The signer's address, which is the default. With no signer, an outside wallet's.").optional();
const value = uint("The coin to send with it, in wei.").default(0n);

export const chainReadInput = z.object({
  chain,
  kind: z.enum(["native_balance", "erc20_balance", "erc20_allowance", "block_number", "contract_read"]),
  address: address("For native_balance. By default, the signer's.").optional(),
  token: token("For erc20_balance and erc20_allowance, the token").optional(),
  owner: address("Who holds the token. By default, the signer.").optional(),
  spender: address("For erc20_allowance.").optional(),
  contract: address("For contract_read.").optional(),
  abi: z
    .union([z.string().max(10_000), z.looseObject({}), z.array(z.unknown()).length(1)])
    .optional()
    .meta({ description: "For contract_read: one view function, as a signature or as JSON.", pattern: "." }),
  args: z.array(z.unknown()).max(32).optional().describe("The function's arguments. Give large numbers as strings."),
});

export const simulateInput = z.object({
  chain,
  to: address("The contract."),
  data: data.default("0x"),
  from: address("The sender. By default, the signer.").optional(),
  value,
});

export const transferInput = z.object({
  chain,
  to: address("The recipient."),
  amount: amount("How much"),
  token: token("What to send, by default the chain's coin").optional(),
  from: own,
});

const approvalKind = z.enum(["erc20", "erc721", "erc1155", "permit2"]).default("erc20");

export const approvalsListInput = z.object({
  chain,
  owner: address("Who gave the approvals. By default, the signer.").optional(),
  token: token("The token or collection"),
  spenders: z.array(address("A spender.")).max(25).default([]).describe("Spenders to check besides those in the logs."),
  kind: approvalKind,
});

export const revokeInput = z.object({
  chain,
  owner: own,
  token: token("The token or collection"),
  spender: address("Whose approval ends."),
  kind: approvalKind,
});

export const swapInput = z.object({
  chain: mainnet,
  sell_token: token("What to sell"),
  buy_token: token("What to buy"),
  sell_amount: amount("How much to sell"),
  taker: own,
  slippage_bps,
  venue: z.enum(SWAP_VENUES).default("uniswap").describe("uniswap is read on chain. The others are hosted services."),
});

export const bridgeInput = z.object({
  from_chain: mainnet,
  to_chain: mainnet,
  from_token: token("What to send"),
  to_token: token("What is to arrive"),
  from_amount: amount("How much to send"),
  from_address: own,
  to_address: address("The recipient. By default, the sender.").optional(),
  slippage_bps,
  venue: z.enum(["lifi", "direct", "sato"]).optional().describe("The hosted service that finds the route."),
});

const safeChain = z.enum(SAFE_CHAINS);
const safe_address = address("The Safe.");
const callShape = { to: address("Whom the Safe calls."), value, data: data.default("0x") };

export const safeInfoInput = z.object({ chain: safeChain, safe_address });

export const safeProposeInput = z.object({
  chain: safeChain,
  safe_address,
  signer: own,
  nonce: whole("By default, the next after those that are queued.", Number.MAX_SAFE_INTEGER).optional(),
  call: z.strictObject(callShape).optional().describe("The call to propose: to, and value in wei or data in hex."),
  inner_tx: z
    .strictObject({
      ...callShape,
      kind: z.literal("evm_tx").optional(),
      chain: z.string().optional(),
      chain_id: z.int().optional(),
      from: address("The Safe.").optional(),
    })
    .optional()
    .describe("In place of call: an unsigned transaction."),
});

export const lookupInput = z.object({
  chain: mainnet,
  owner: address("Whose agents to count. Give this or agent_id.").optional(),
  agent_id: uint("An agent's id.").optional(),
});

export const registerInput = z.object({
  chain: mainnet,
  owner: own,
  agent_uri: z
    .string()
    .trim()
    .regex(/^[^\s\p{C}]{1,2048}$/u, "must be 1 to 2,048 characters, with no whitespace")
    .describe("Where the agent's registration file is."),
});
