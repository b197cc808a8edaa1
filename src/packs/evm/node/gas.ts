import { parseAbi, size } from "viem";
import { CHAINS, type Address } from "../../../../machines/evm/chains.ts";
import type { Call, Network } from "../../../../machines/evm/types.ts";
import type { Market } from "../../../../machines/evm/transaction/model.ts";
import { EngineError } from "../../../common/errors.ts";
import { callOf, type Block, type Node } from "./node.ts";
import { quantity } from "./rpc.ts";

const ORACLE: Address = "0x420000000000000000000000000000000000000f";
const oracleAbi = parseAbi([
  "function getL1FeeUpperBound(uint256 unsignedSize) view returns (uint256)",
  "function getOperatorFee(uint256 gasUsed) view returns (uint256)",
]);

/** The most that an unsigned transaction's fields take besides its calldata. */
const ENVELOPE_BYTES = 100;
const PLAIN_TRANSFER_GAS = 21_000n;

export const marketAt = async (node: Node, { baseFeePerGas }: Block): Promise<Market> => ({
  baseFee: baseFeePerGas,
  tip: await node.rpc(quantity, "eth_maxPriorityFeePerGas"),
});

/** With a margin, since a contract's state may change before the call is mined. An address with no code has none. */
export async function estimateGas(node: Node, call: Call, from: Address): Promise<bigint> {
  const gas = await node.rpc(quantity, "eth_estimateGas", callOf(call, from));
  return gas <= PLAIN_TRANSFER_GAS ? PLAIN_TRANSFER_GAS : (gas * 5n) / 4n + PLAIN_TRANSFER_GAS;
}

export const operatorFee = async (node: Node, gas: bigint): Promise<bigint> =>
  (await node.read(ORACLE, oracleAbi, "getOperatorFee", [gas])) ?? 0n;

/** The most that an OP Stack chain charges for a call today besides gas: its L1 data fee and its operator fee. */
export async function surchargeOf(node: Node, { kind, chain }: Network, call: Call, gas: bigint): Promise<bigint> {
  if (!CHAINS[chain].opStack) return 0n;
  const bytes = BigInt(size(call.data) + ENVELOPE_BYTES);
  const [l1Fee, operator] = await Promise.all([
    node.read(ORACLE, oracleAbi, "getL1FeeUpperBound", [bytes]),
    operatorFee(node, gas),
  ]);
  // A blank development chain has the id without the oracle, and charges neither fee.
  if (l1Fee !== null || kind === "fork") return (l1Fee ?? 0n) + operator;
  throw new EngineError("error", `The RPC for ${chain} does not give the L1 data fee. Use another.`);
}
