import { decodeFunctionResult, encodeFunctionData, parseAbiItem, type AbiFunction } from "viem";
import { NATIVE, ZERO_ADDRESS } from "../../../../machines/evm/chains.ts";
import { coinOf, quantity } from "../../../../machines/transaction/tokens.ts";
import { type Token } from "../../../../machines/evm/types.ts";
import { EngineError, messageOf, plainText } from "../../../common/errors.ts";
import { toPlainJson } from "../../../common/json.ts";
import { parseShallow } from "../../../common/nesting.ts";
import type { Connection } from "../connection.ts";
import type { chainReadInput, simulateInput } from "../inputs.ts";
import type { Input } from "../../signing/fields.ts";
import { tokenAbi } from "../node/abis.ts";
import type { Node } from "../node/node.ts";
import { revertReason } from "../node/reverts.ts";
import { RpcError } from "../../signing/rpc.ts";
import { simulate } from "../node/simulate.ts";
import { requireContract, tokenIn } from "../node/tokens.ts";
import { simulationView, type SimulationView } from "../planning/preview.ts";

type ReadInput = Input<typeof chainReadInput>;

export interface ChainRead {
  kind: ReadInput["kind"];
  chain: string;
  block_number: string;
  /** An amount is a string of base units, as is any integer in a contract's answer that may pass 2^48. */
  result: unknown;
  /** An amount in its own unit, with its name. */
  display: string | null;
  as_of: string;
}

function required<Field extends keyof ReadInput>(input: ReadInput, field: Field): NonNullable<ReadInput[Field]> {
  const value = input[field];
  if (value !== undefined) return value;
  throw new EngineError("invalid_input", `${field} is required for ${input.kind}.`);
}

/** viem's messages go on for many lines. */
function asInput<T>(field: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new EngineError(
      "invalid_input",
      `${field} is not valid: ${plainText(messageOf(error).split("\n")[0] ?? "")}`,
    );
  }
}

function viewFunctionIn(given: NonNullable<ReadInput["abi"]>): AbiFunction {
  const isSignature = typeof given === "string" && !/^\s*[[{]/.test(given);
  const value: unknown = isSignature
    ? parseAbiItem(given.trim().replace(/^(function )?/, "function "))
    : typeof given === "string"
      ? parseShallow(given)
      : given;
  const [item, ...more] = [value].flat() as Partial<AbiFunction>[];
  if (more.length === 0 && item?.type === "function" && ["view", "pure"].includes(item.stateMutability ?? ""))
    return item as AbiFunction;
  throw new Error("it must be one function that is view or pure, such as: function decimals() view returns (uint8)");
}

async function readContract(node: Node, input: ReadInput, block: number): Promise<unknown> {
  const [to, given] = [required(input, "contract"), required(input, "abi")];
  const item = asInput("abi", () => viewFunctionIn(given));
  // A command line gives every argument as text.
  const args = (input.args ?? []).map((arg, at) =>
    item.inputs[at]?.type === "bool" && (arg === "true" || arg === "false") ? arg === "true" : arg,
  );
  const data = asInput("args", () => encodeFunctionData({ abi: [item], args }));
  await requireContract(node, to, "contract");
  const answer = await node.call({ to, data, value: 0n }, undefined, block).catch((error: unknown) => {
    throw error instanceof RpcError
      ? new EngineError("error", `The call failed: ${revertReason(error.data, error.words)}.`)
      : error;
  });
  return JSON.parse(
    toPlainJson(asInput<unknown>("abi", () => decodeFunctionResult({ abi: [item], data: answer })) ?? null),
  );
}

async function readAmount(evm: Connection, node: Node, input: ReadInput, block: number): Promise<[bigint, Token]> {
  if (input.kind === "native_balance")
    return [await node.balance(evm.addressOrOwn("address", input.address ?? input.owner), block), coinOf(input.chain)];
  const [token, owner] = [
    await tokenIn(node, "token", required(input, "token")),
    evm.addressOrOwn("owner", input.owner ?? input.address),
  ];
  if (token.address === NATIVE)
    throw new EngineError("invalid_input", `token: ${token.symbol} is the chain's coin. Use native_balance.`);
  const amount =
    input.kind === "erc20_balance"
      ? await node.read(token.address, tokenAbi, "balanceOf", [owner], block)
      : await node.read(token.address, tokenAbi, "allowance", [owner, required(input, "spender")], block);
  if (amount !== null) return [amount, token];
  throw new EngineError(
    "invalid_input",
    `token: ${token.address} does not answer as an ERC-20 does. Check the address.`,
  );
}

export async function readChain(input: ReadInput, evm: Connection): Promise<ChainRead> {
  const { kind, chain } = input;
  const { node } = await evm.reach(chain);
  const { number } = await node.block();
  const common = { kind, chain, block_number: String(number), display: null, as_of: evm.now() };
  if (kind === "block_number") return { ...common, result: String(number) };
  if (kind === "contract_read") return { ...common, result: await readContract(node, input, number) };
  const [amount, token] = await readAmount(evm, node, input, number);
  return { ...common, result: String(amount), display: quantity(amount, token) };
}

export async function simulateTransaction(
  { chain, to, data, value, from }: Input<typeof simulateInput>,
  evm: Connection,
): Promise<SimulationView> {
  const { node } = await evm.reach(chain);
  if (data !== "0x") await requireContract(node, to, "to");
  const owner = from ?? (evm.signer ? evm.account("from") : ZERO_ADDRESS);
  const { simulation } = await simulate(
    node,
    [{ to, data, value }],
    { owner, payees: true },
    (await node.block()).number,
  );
  return simulationView(node, simulation, evm.now());
}
