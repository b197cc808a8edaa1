import { decodeAbiParameters, decodeFunctionData, parseAbi, parseAbiParameters, slice, type Hex } from "viem";
import { lower } from "../../../../machines/evm/chains.ts";
import type { Call } from "../../../../machines/evm/types.ts";

/** Base Account's and eth-infinitism's functions, and that of ERC-7579 and ERC-7821. Each reverts if a call does. */
const abi = parseAbi([
  "function execute(address, uint256, bytes)",
  "function executeBatch((address, uint256, bytes)[])",
  "function executeBatch(address[], bytes[])",
  "function executeBatch(address[], uint256[], bytes[])",
  "function execute(bytes32, bytes)",
]);
const batchParameters = parseAbiParameters("(address, uint256, bytes)[]");

/** A mode's first byte is one call or a batch. Its second is 0 unless a call that fails is passed over. */
const [SINGLE, BATCH] = ["0x0000", "0x0100"];

type Tuple = readonly [to: string, value: bigint, data: Hex];

function inMode(mode: Hex, data: Hex): readonly Tuple[] | null {
  if (mode.startsWith(BATCH)) return decodeAbiParameters(batchParameters, data)[0];
  if (!mode.startsWith(SINGLE)) return null;
  return [[slice(data, 0, 20), BigInt(slice(data, 20, 52, { strict: true })), `0x${data.slice(2 + 2 * 52)}`]];
}

function tuplesIn(data: Hex): readonly Tuple[] | null {
  const { functionName, args } = decodeFunctionData({ abi, data });
  if (functionName === "execute") return args.length === 3 ? [args] : inMode(...args);
  if (args.length === 1) return args[0];
  const [values, datas] = args.length === 3 ? [args[1], args[2]] : [[], args[1]];
  return args[0].map((to, at) => [to, values[at] ?? 0n, datas[at] ?? "0x"]);
}

/** The calls that a smart wallet makes for this calldata, or `null` where it is in no known encoding. */
export function walletCallsIn(calldata: Hex): Call[] | null {
  try {
    return tuplesIn(calldata)?.map(([to, value, data]) => ({ to: lower(to), value, data })) ?? null;
  } catch {
    return null;
  }
}
