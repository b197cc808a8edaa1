import { decodeEventLog, decodeFunctionData, getAbiItem, toEventSelector } from "viem";
import {
  entryPoint06Abi,
  entryPoint06Address,
  entryPoint07Abi,
  entryPoint07Address,
  entryPoint08Address,
  entryPoint09Address,
} from "viem/account-abstraction";
import { lower, ZERO_ADDRESS, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import { topicOf } from "../node/logs.ts";
import type { ChainTransaction } from "../node/receipts.ts";
import type { Log } from "../node/rpc.ts";

// ERC-4337: a bundler's transaction runs many accounts' user operations, one after another.

/** Any contract can emit an EntryPoint's events, so only these are believed. */
const ENTRY_POINTS = [entryPoint06Address, entryPoint07Address, entryPoint08Address, entryPoint09Address].map(lower);

/** The events are the same in every version, and `handleOps` from 0.7 on. */
const ended = getAbiItem({ abi: entryPoint06Abi, name: "UserOperationEvent" });
const ENDED = toEventSelector(ended);
const BEGUN = toEventSelector(getAbiItem({ abi: entryPoint06Abi, name: "BeforeExecution" }));
const handleOps = [
  getAbiItem({ abi: entryPoint06Abi, name: "handleOps" }),
  getAbiItem({ abi: entryPoint07Abi, name: "handleOps" }),
];

export interface UserOperation {
  hash: Hex;
  entryPoint: Address;
  succeeded: boolean;
  /** Nothing, where a paymaster paid. */
  fee: bigint;
  /** `null` where the bundler did not call the EntryPoint's `handleOps` itself. */
  callData: Hex | null;
  logRange: [from: number, to: number];
}

function callDataIn(input: Hex, account: Address, nonce: bigint): Hex | null {
  try {
    const operations: readonly { sender: string; nonce: bigint; callData: Hex }[] = decodeFunctionData({
      abi: handleOps,
      data: input,
    }).args[0];
    return operations.find((it) => lower(it.sender) === account && it.nonce === nonce)?.callData ?? null;
  } catch {
    return null;
  }
}

/** The account's user operations. The logs of each lie between its event and the one that ended what came before. */
export function userOperationsIn(sent: ChainTransaction, logs: Log[], account: Address): UserOperation[] {
  return logs.flatMap(({ address: entryPoint, topics, data }, at): UserOperation[] => {
    if (!ENTRY_POINTS.includes(entryPoint) || topics[0] !== ENDED || topics[2] !== topicOf(account)) return [];
    const { args } = decodeEventLog({ abi: [ended], data, topics: topics as [Hex, ...Hex[]] });
    const before = logs
      .slice(0, at)
      .findLastIndex(({ address, topics: [topic] }) => address === entryPoint && (topic === ENDED || topic === BEGUN));
    return [
      {
        ...{ hash: args.userOpHash, entryPoint, succeeded: args.success, logRange: [before + 1, at] },
        fee: args.paymaster === ZERO_ADDRESS ? args.actualGasCost : 0n,
        callData: sent.to === entryPoint ? callDataIn(sent.input, account, args.nonce) : null,
      },
    ];
  });
}
