import { isHash } from "viem";
import { transactionIdOf } from "../../../../machines/evm/calls.ts";
import { ZERO_ADDRESS, type Hex } from "../../../../machines/evm/chains.ts";
import { wrappedOf } from "../../../../machines/transaction/tokens.ts";
import type { Blocker, GapFill, Inclusion, Observation } from "../../../../machines/evm/transaction/model.ts";
import type { TrackRequest } from "../../../../machines/evm/transaction/requests.ts";
import type { Connection } from "../connection.ts";
import { estimateGas, marketAt } from "../node/gas.ts";
import { topicOf, TOPICS, transfersIn, wordIn } from "../node/logs.ts";
import type { Node } from "../node/node.ts";
import {
  depthsAt,
  failureOf,
  feeOf,
  findByNonce,
  hasAuthorization,
  receiptOf,
  transactionOf,
  type Receipt,
} from "../node/receipts.ts";
import { type Log } from "../node/rpc.ts";
import { unlessRefused } from "../../signing/rpc.ts";
import { nonceFloorOf, recordsIn, type TransactionRecord } from "../records.ts";
import { recordOf } from "./broadcast.ts";
import { attemptsOf, holdersOf, otherHolder } from "./holders.ts";

type Winner = { receipt: Receipt; kind: Inclusion["kind"] };

/** A hash from outside the operation counts only if the chain shows it on this account's nonce. */
async function outsider(
  node: Node,
  { account, call }: TrackRequest,
  nonce: number,
  hash: Hex,
  head: number,
): Promise<Winner | null> {
  const [sent, receipt] = await Promise.all([transactionOf(node, hash), receiptOf(node, hash)]);
  if (!receipt || !sent) return null;
  if (sent.from !== account || sent.nonce !== nonce) {
    if (!(await hasAuthorization(node, sent, account, nonce))) return null;
    // A chain skips an authorization whose nonce is used, and mines its transaction all the same.
    const user = await findByNonce(node, account, nonce, head).catch(unlessRefused);
    return (user ?? hash) === hash ? { receipt, kind: "other" } : null;
  }
  const same = sent.to === call.to && sent.input === call.data && sent.value === call.value;
  return { receipt, kind: same ? "copy" : "other" };
}

/** A missing receipt proves nothing, since a node may index late. Another transaction must be found on the nonce. */
async function winnerOf(
  node: Node,
  request: TrackRequest,
  { attempts, nonce }: TransactionRecord,
  head: number,
): Promise<Winner | null> {
  for (const { hash, kind } of attempts.toReversed()) {
    const receipt = await receiptOf(node, hash);
    if (receipt) return { receipt, kind };
  }
  const isOutside = (hash: string | null): hash is Hex =>
    isHash(hash ?? "") && !attempts.some((it) => it.hash === hash);
  for (const hash of request.candidates.map((it) => it.toLowerCase()).filter(isOutside)) {
    const winner = await outsider(node, request, nonce, hash, head);
    if (winner) return winner;
  }
  const found = await findByNonce(node, request.account, nonce, head).catch(unlessRefused);
  return isOutside(found) ? outsider(node, request, nonce, found, head) : null;
}

export function effectsIn(
  logs: Log[],
  { owners, account, network }: Pick<TrackRequest, "owners" | "account" | "network">,
): Pick<Inclusion, "transfers" | "unwrapped" | "minted"> {
  const wrapped = wrappedOf(network.chain);
  const transfers = transfersIn(logs);
  // Arbitrum's WETH logs a withdrawal only as a burn.
  const burnt = transfers
    .filter(({ token, to }) => token === wrapped && to === ZERO_ADDRESS)
    .map(({ amount }) => amount);
  const withdrawal = logs.findLast(({ address, topics }) => address === wrapped && topics[0] === TOPICS.withdrawal);
  return {
    transfers: transfers.filter(({ from, to }) => owners.includes(from) || owners.includes(to)),
    unwrapped: (withdrawal ? wordIn(withdrawal.data) : burnt.at(-1)) ?? 0n,
    minted: logs.flatMap(({ address, topics: [topic, from, to, id] }) =>
      topic === TOPICS.transfer && from === topicOf(ZERO_ADDRESS) && to === topicOf(account) && id
        ? [{ token: address, id: BigInt(id) }]
        : [],
    ),
  };
}

async function inclusionOf(
  node: Node,
  request: TrackRequest,
  record: TransactionRecord,
  head: number,
): Promise<Inclusion | null> {
  const depthOf = await depthsAt(node, request.network, head);
  const winner = await winnerOf(node, request, record, head);
  if (!winner) return null;
  const { receipt, kind } = winner;
  const [ours, { explained }] = [kind !== "other", request];
  const isExplained = explained?.hash === receipt.transactionHash && explained.block === receipt.blockNumber;
  return {
    ...{ hash: receipt.transactionHash, kind, block: receipt.blockNumber, ...depthOf(receipt.blockNumber) },
    failure: !ours || receipt.status === 1n ? null : isExplained ? explained.failure : await failureOf(node, receipt),
    fee: ours ? await feeOf(node, receipt) : 0n,
    ...effectsIn(ours ? receipt.logs : [], request),
  };
}

async function blockerOf(
  evm: Connection,
  node: Node,
  request: TrackRequest,
  own: TransactionRecord,
  nonce: number,
): Promise<Blocker | null> {
  const [floor, holders] = await evm.host.store.transact(
    async (tx) => [await nonceFloorOf(tx, own.scope), await holdersOf(tx, own.scope, nonce)] as const,
  );
  // Below the floor the nonce is used, and the node is behind.
  if (nonce >= own.nonce || nonce < floor) return null;
  const [{ transaction, fills, abandoned }, operationId] = [holders, otherHolder(holders, own.operationId)];
  if (operationId) return { nonce, kind: "operation", operationId };
  if (transaction) return { nonce, kind: "step", id: transaction.id, attempts: attemptsOf(transaction) };
  if (!abandoned && fills.length === 0 && (await node.nonce(request.account, "pending")) > nonce)
    return { nonce, kind: "foreign" };
  const fill = fills.find((it) => it.operationId === own.operationId);
  return {
    ...{ nonce, kind: "gap", abandoned, fill: fill ? { maxFee: fill.maxFee, tip: fill.tip } : null },
    contested: fill?.underpriced ?? fills.length > 0,
  };
}

async function earlierOf(evm: Connection, node: Node, own: TransactionRecord): Promise<Observation["earlier"]> {
  if (own.id === transactionIdOf(own.operationId, 0)) return [];
  const records = await evm.host.store.transact((tx) => recordsIn(tx, own.scope));
  const mined = records
    .filter(({ operationId, nonce }) => operationId === own.operationId && nonce < own.nonce)
    .flatMap(({ nonce, attempts }) =>
      attempts.map(async ({ hash }) => {
        const receipt = await receiptOf(node, hash);
        return receipt ? [{ nonce, hash, block: receipt.blockNumber, fee: await feeOf(node, receipt) }] : [];
      }),
    );
  return (await Promise.all(mined)).flat();
}

const fillsOf = (node: Node, { fills }: TransactionRecord): Promise<GapFill[]> =>
  Promise.all(
    fills.map(async ({ nonce, hash, feeLimit }) => {
      const receipt = await receiptOf(node, hash);
      return { nonce, hash, feeLimit, fee: receipt && (await feeOf(node, receipt)) };
    }),
  );

export async function track(request: TrackRequest, evm: Connection): Promise<Observation> {
  const { id, network, account, stalled } = request;
  const [node, record] = await Promise.all([evm.nodeOf(network), recordOf(evm, id)]);
  const [block, nextNonce, fills] = await Promise.all([
    node.block(),
    node.nonce(account, "latest"),
    fillsOf(node, record),
  ]);
  const attempts = attemptsOf(record);
  const seen = { head: block.number, nonce: record.nonce, attempts, nextNonce, fills, earlier: [] };
  if (nextNonce > record.nonce) {
    const inclusion = await inclusionOf(node, request, record, block.number);
    const earlier = inclusion?.final ? await earlierOf(evm, node, record) : [];
    return { ...seen, pooled: [], stall: null, inclusion, earlier };
  }
  const known = await Promise.all(attempts.map(({ hash }) => transactionOf(node, hash)));
  const stall = async (): Promise<Observation["stall"]> => ({
    market: await marketAt(node, block),
    cancelGas: await estimateGas(node, { to: account, data: "0x", value: 0n }, account),
    blocker: await blockerOf(evm, node, request, record, nextNonce),
  });
  return {
    ...seen,
    inclusion: null,
    pooled: known.flatMap((it) => it?.hash ?? []),
    stall: stalled ? await stall() : null,
  };
}
