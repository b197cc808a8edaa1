import { hashTypedData, parseAbi, toEventSelector, type TypedDataDefinition } from "viem";
import { CHAINS, lower, ZERO_ADDRESS, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import type { SafePlan } from "../../../../machines/evm/plan.ts";
import type { Execution } from "../../../../machines/evm/safe-executions.ts";
import { EngineError, plainText } from "../../../common/errors.ts";
import { addressIn, logsBetween } from "../node/logs.ts";
import { tagOf, type Node } from "../node/node.ts";
import { hex, type Log } from "../node/rpc.ts";

const abi = parseAbi([
  "function nonce() view returns (uint256)",
  "function getThreshold() view returns (uint256)",
  "function getOwners() view returns (address[])",
  "function VERSION() view returns (string)",
  "function getModulesPaginated(address start, uint256 pageSize) view returns (address[], address)",
  "function getTransactionHash(address, uint256, bytes, uint8, uint256, uint256, uint256, address, address, uint256) view returns (bytes32)",
]);

/** The start of a Safe's linked list of modules. */
const SENTINEL: Address = "0x0000000000000000000000000000000000000001";
/** keccak256("guard_manager.guard.address") */
const GUARD_SLOT = "0x4a204f620c8c5ccdca3fd54d003badd85ba500436a431f0cbda4f558c93c34c8";

export interface SafeState {
  nonce: number;
  threshold: number;
  owners: Address[];
  version: string;
  modules: Address[];
  guard: Address | null;
}

const notASafe = (node: Node, safe: Address): EngineError =>
  new EngineError(
    "invalid_input",
    `safe_address: ${safe} is not a Safe on ${node.chain}. Check the address and the chain.`,
  );

export async function safeNonce(node: Node, safe: Address, block: number): Promise<number> {
  const nonce = await node.read(safe, abi, "nonce", [], block);
  if (nonce === null) throw notASafe(node, safe);
  return Number(nonce);
}

export async function readSafe(node: Node, safe: Address, block: number): Promise<SafeState> {
  const [nonce, threshold, owners, version, modules, guard] = await Promise.all([
    safeNonce(node, safe, block),
    node.read(safe, abi, "getThreshold", [], block),
    node.read(safe, abi, "getOwners", [], block),
    node.read(safe, abi, "VERSION", [], block),
    node.read(safe, abi, "getModulesPaginated", [SENTINEL, 100n], block),
    node.rpc(hex, "eth_getStorageAt", safe, GUARD_SLOT, tagOf(block)),
  ]);
  if (!threshold || !owners || !version) throw notASafe(node, safe);
  return {
    ...{ nonce, threshold: Number(threshold), owners: owners.map(lower), version: plainText(version) },
    modules: modules?.[0].map(lower) ?? [],
    guard: /[^0x]/.test(guard) ? addressIn(guard) : null,
  };
}

type Proposed = Pick<SafePlan, "network" | "safe" | "call">;

/** A plain call with no refund of gas. A delegate call, or a refund, could take more from the Safe than the call shows. */
export const safeTxOf = ({ call }: Proposed, nonce: number): Record<string, string | number | bigint> => ({
  ...{ ...call, operation: 0, safeTxGas: 0n, baseGas: 0n, gasPrice: 0n },
  ...{ gasToken: ZERO_ADDRESS, refundReceiver: ZERO_ADDRESS, nonce: BigInt(nonce) },
});

export const SAFE_TX_FIELDS = {
  ...{ to: "address", value: "uint256", data: "bytes", operation: "uint8", safeTxGas: "uint256", baseGas: "uint256" },
  ...{ gasPrice: "uint256", gasToken: "address", refundReceiver: "address", nonce: "uint256" },
};

export const typedDataOf = (proposed: Proposed, nonce: number): TypedDataDefinition => ({
  domain: { chainId: CHAINS[proposed.network.chain].id, verifyingContract: proposed.safe },
  types: { SafeTx: Object.entries(SAFE_TX_FIELDS).map(([name, type]) => ({ name, type })) },
  primaryType: "SafeTx",
  message: safeTxOf(proposed, nonce),
});

/** The hash that is signed, once the Safe has worked out the same one. Before version 1.3 its hash names no chain. */
export async function safeTxHashOf(node: Node, proposed: Proposed, nonce: number): Promise<Hex> {
  const { to, value, data } = proposed.call;
  const args = [to, value, data, 0, 0n, 0n, 0n, ZERO_ADDRESS, ZERO_ADDRESS, BigInt(nonce)] as const;
  const hash = hashTypedData(typedDataOf(proposed, nonce));
  if (hash === (await node.read(proposed.safe, abi, "getTransactionHash", args))) return hash;
  throw new EngineError(
    "invalid_input",
    "This Safe's signatures do not name a chain, so they could be replayed on another. Upgrade it to 1.3 or later.",
  );
}

const EXECUTIONS = ["ExecutionSuccess(bytes32,uint256)", "ExecutionFailure(bytes32,uint256)"].map((it) =>
  toEventSelector(it),
);

/** The hash is indexed from version 1.4. */
const safeTxHashIn = ({ topics, data }: Log): Hex => topics[1] ?? (data.slice(0, 66) as Hex);

/** The part of a transaction's logs that one execution made. A transaction can hold several, each ending in its event. */
export function logsOfExecution(logs: Log[], safe: Address, safeTxHash: Hex): Log[] {
  const isEnd = ({ address, topics: [topic] }: Log): boolean =>
    address === safe && EXECUTIONS.some((it) => it === topic);
  const before = logs.slice(
    0,
    Math.max(
      0,
      logs.findIndex((log) => isEnd(log) && safeTxHashIn(log) === safeTxHash),
    ),
  );
  return before.slice(before.findLastIndex(isEnd) + 1);
}

/** The Safe's executions in a range of blocks, one for each nonce. */
export async function executionsIn(node: Node, safe: Address, range: [number, number]): Promise<Execution[]> {
  const { logs } = await logsBetween(node, { address: safe, topics: [EXECUTIONS] }, range);
  return logs.map((log) => ({ safeTxHash: safeTxHashIn(log), hash: log.transactionHash, block: log.blockNumber }));
}
