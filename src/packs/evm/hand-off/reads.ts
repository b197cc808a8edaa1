import type { Address, Hex } from "../../../../machines/evm/chains.ts";
import type {
  Check,
  Execution,
  OperationRef,
  Sighting,
  TrackRequest,
} from "../../../../machines/evm/hand-off/model.ts";
import type { Call } from "../../../../machines/evm/types.ts";
import { isSameAllowance } from "../../../../machines/transaction/bounds.ts";
import { unlessRefused } from "../../signing/rpc.ts";
import type { Connection } from "../connection.ts";
import { allowancesIn, collectiblesIn, wordIn } from "../node/logs.ts";
import type { Node } from "../node/node.ts";
import { depthsAt, feeOf, receiptOf, transactionOf, type ChainTransaction, type Receipt } from "../node/receipts.ts";
import type { Log } from "../node/rpc.ts";
import { simulate } from "../node/simulate.ts";
import { balanceOf } from "../node/tokens.ts";
import { returnedHashes, scopeOf, userOf } from "../records.ts";
import { effectsIn } from "../transactions/track.ts";
import { userOperationsIn } from "./user-operations.ts";
import { walletCallsIn } from "./wallet-calls.ts";

type Plan = TrackRequest["plan"];

const hashesOf = async ({ host }: Connection, operationId: string): Promise<Hex[]> =>
  (await host.store.transact((tx) => tx.getArchived(returnedHashes, operationId)))?.hashes ?? [];

export async function simulateHandOff({ operationId, plan }: OperationRef, evm: Connection): Promise<Check> {
  const node = await evm.nodeOf(plan.network);
  const calls = plan.steps.map(({ call }) => call);
  const { simulation } = await simulate(node, calls, plan.bounds, (await node.block()).number);
  return { simulation, now: evm.host.clock.now(), answered: (await hashesOf(evm, operationId)).length > 0 };
}

type Part = Pick<Execution, "id" | "succeeded" | "direct" | "calls" | "fee" | "logRange"> & { entryPoint?: Address };

/**
 * Anyone can send the account calldata that looks like a batch, and a wallet's fallback may accept it and do nothing.
 * So only what the account sent itself is decoded, and only where it has code, as under EIP-7702.
 */
async function callsSent(node: Node, sent: ChainTransaction, account: Address): Promise<Call[] | null> {
  const { from, to, input: data, value } = sent;
  if (from !== account) return null;
  if (to === null) return [];
  return to === account && (await node.code(account)) !== "0x" ? walletCallsIn(data) : [{ to, data, value }];
}

async function partsOf(node: Node, sent: ChainTransaction, receipt: Receipt, account: Address): Promise<Part[]> {
  const operations = userOperationsIn(sent, receipt.logs, account);
  if (operations.length > 0)
    return operations.map(({ hash: id, callData, ...rest }) => ({
      ...{ ...rest, id, direct: true },
      calls: callData && walletCallsIn(callData),
    }));
  return [
    {
      ...{ id: sent.hash, succeeded: receipt.status === 1n, logRange: [0, receipt.logs.length] },
      direct: [sent.from, sent.to].includes(account),
      calls: await callsSent(node, sent, account),
      fee: sent.from === account ? await feeOf(node, receipt) : 0n,
    },
  ];
}

/** An EntryPoint takes the highest possible fee, and keeps the change as the account's deposit. */
async function coinChangeOf(node: Node, account: Address, block: number, { entryPoint, fee }: Part): Promise<bigint> {
  const heldAt = async (at: number): Promise<bigint> =>
    (await node.balance(account, at)) + (entryPoint ? await balanceOf(node, entryPoint, account, at) : 0n);
  return (await heldAt(block)) - (await heldAt(block - 1)) + fee;
}

/** Each kind of approval logs its amount first. */
function allowancesSetIn(logs: Log[], account: Address): Execution["allowances"] {
  const all = logs.flatMap((log) =>
    allowancesIn([log], account).map((it) => ({ ...it, amount: wordIn(log.data) ?? 0n })),
  );
  return all.filter((allowance, at) => all.findLastIndex((it) => isSameAllowance(it, allowance)) === at);
}

async function sightingOf(evm: Connection, node: Node, plan: Plan, hash: Hex): Promise<Sighting> {
  const { network, account, bounds } = plan;
  const depthOf = await depthsAt(node, network);
  const [sent, receipt] = await Promise.all([transactionOf(node, hash), receiptOf(node, hash)]);
  if (!sent || !receipt) return { hash, pooled: !!(sent ?? receipt), executions: [] };
  const { blockNumber: block, blockHash } = receipt;
  const owners = [account, ...bounds.receives.map(({ owner }) => owner)];
  const executions = (await partsOf(node, sent, receipt, account)).map(async (part): Promise<Execution> => {
    const { id, succeeded, direct, calls, fee, logRange } = part;
    const logs = receipt.logs.slice(...logRange);
    return {
      ...{ hash, id, succeeded, direct, calls, fee, logRange, block, blockHash, ...depthOf(block) },
      ...effectsIn(logs, { owners, account, network }),
      coinChange: direct && !calls ? await coinChangeOf(node, account, block, part).catch(unlessRefused) : null,
      allowances: allowancesSetIn(logs, account),
      collections: [...new Set(collectiblesIn(logs, account).map(({ token }) => token))],
      usedBy: await evm.host.store.transact((tx) => userOf(tx, scopeOf(network, account), id)),
    };
  });
  return { hash, pooled: false, executions: await Promise.all(executions) };
}

export async function trackHandOff({ operationId, plan, vouched }: TrackRequest, evm: Connection): Promise<Sighting[]> {
  const hashes = [...new Set([...(await hashesOf(evm, operationId)), ...(vouched ? [vouched] : [])])];
  if (hashes.length === 0) return [];
  const node = await evm.nodeOf(plan.network);
  const reads = hashes.map((hash) => sightingOf(evm, node, plan, hash));
  // A wrong hash may be of a kind of transaction that cannot be read, and must not hide the right one.
  const settled = await Promise.allSettled(reads);
  if (settled.every(({ status }) => status === "rejected")) return Promise.all(reads);
  return hashes.map((hash, at) =>
    settled[at]?.status === "fulfilled" ? settled[at].value : { hash, pooled: true, executions: [] },
  );
}
