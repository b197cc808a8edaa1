import type { Address } from "../../../../machines/evm/chains.ts";
import { listedToken } from "../../../../machines/transaction/tokens.ts";
import { type Token } from "../../../../machines/evm/types.ts";
import { EngineError, plainText } from "../../../common/errors.ts";
import { parseToken } from "../../signing/addresses.ts";
import { tokenAbi } from "./abis.ts";
import type { BlockTag, Node } from "./node.ts";

const DECIMALS_MAX = 38;
const SYMBOL_LENGTH_MAX = 16;

/** Whatever the contract answers. With no usable `decimals` its amounts stay in base units, which no cap undercounts. */
export async function tokenAt(node: Node, address: Address): Promise<Token> {
  const listed = listedToken(node.chain, address);
  if (listed) return listed;
  const [decimals, symbol] = await Promise.all([
    node.read(address, tokenAbi, "decimals", []),
    node.read(address, tokenAbi, "symbol", []),
  ]);
  return {
    chain: node.chain,
    address,
    symbol: plainText(symbol ?? "").slice(0, SYMBOL_LENGTH_MAX) || "units",
    decimals: decimals !== null && decimals <= DECIMALS_MAX ? decimals : 0,
  };
}

/** Zero where the contract gives no answer. */
export const balanceOf = async (node: Node, contract: Address, owner: Address, block?: BlockTag): Promise<bigint> =>
  (await node.read(contract, tokenAbi, "balanceOf", [owner], block)) ?? 0n;

export async function requireContract(node: Node, address: Address, field: string): Promise<void> {
  // A call to an address with no code succeeds, and does nothing.
  if ((await node.code(address)) === "0x")
    throw new EngineError(
      "invalid_input",
      `${field}: ${address} is not a contract on ${node.chain}. Check the address and the chain.`,
    );
}

/** The token that an input field names. */
export async function tokenIn(node: Node, field: string, typed: string): Promise<Token> {
  const parsed = parseToken(node.chain, typed);
  if (!parsed.ok) throw new EngineError("invalid_input", `${field}: "${plainText(typed)}" ${parsed.reason}.`);
  if (parsed.value !== listedToken(node.chain, "native")?.address) await requireContract(node, parsed.value, field);
  return tokenAt(node, parsed.value);
}
