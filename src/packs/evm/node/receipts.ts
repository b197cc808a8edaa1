import { toHex } from "viem";
import { recoverAuthorizationAddress } from "viem/utils";
import { z } from "zod";
import { CHAINS, lower, type Address, type Hex } from "../../../../machines/evm/chains.ts";
import { NO_REASON } from "../../../../machines/evm/transaction/model.ts";
import type { Network } from "../../../../machines/evm/types.ts";
import { operatorFee } from "./gas.ts";
import { tagOf, type Node } from "./node.ts";
import { revertReason } from "./reverts.ts";
import { address, count, hex, isRevert, logSchema, quantity } from "./rpc.ts";

const receiptSchema = z.object({
  transactionHash: hex,
  from: address,
  blockNumber: count,
  blockHash: hex,
  status: quantity,
  gasUsed: quantity,
  effectiveGasPrice: quantity,
  l1Fee: quantity.nullish(),
  operatorFeeScalar: quantity.nullish(),
  operatorFeeConstant: quantity.nullish(),
  logs: z.array(logSchema),
});
export type Receipt = z.infer<typeof receiptSchema>;

const word = quantity.transform((value) => toHex(value, { size: 32 }));
/** EIP-7702's. Anyone can put any values in one, so one that cannot be read is `null`. */
const authorizationList = z
  .array(z.object({ chainId: count, address, nonce: count, yParity: count, r: word, s: word }).nullable().catch(null))
  .optional()
  .catch(undefined);

const transactionSchema = z.object({
  hash: hex,
  from: address,
  nonce: count,
  to: address.nullable().default(null),
  input: hex,
  value: quantity,
  gas: quantity,
  authorizationList,
});
export type ChainTransaction = z.infer<typeof transactionSchema>;

export const transactionOf = (node: Node, hash: Hex): Promise<ChainTransaction | null> =>
  node.rpc(transactionSchema.nullable(), "eth_getTransactionByHash", hash);

/** Whether it carries the account's EIP-7702 authorization for that nonce, which uses the nonce whoever sends it. */
export async function hasAuthorization(
  { chain }: Node,
  sent: Pick<ChainTransaction, "authorizationList">,
  account: Address,
  nonce: number,
): Promise<boolean> {
  for (const authorization of sent.authorizationList ?? []) {
    if (authorization?.nonce !== nonce || ![0, CHAINS[chain].id].includes(authorization.chainId)) continue;
    if (lower(await recoverAuthorizationAddress({ authorization }).catch(() => "")) === account) return true;
  }
  return false;
}

const blockHashSchema = z.object({ hash: hex }).nullable();

/** `null` also for a receipt of a block that the chain no longer has, which a node may serve for a while after a reorg. */
export async function receiptOf(node: Node, hash: Hex): Promise<Receipt | null> {
  const receipt = await node.rpc(receiptSchema.nullable(), "eth_getTransactionReceipt", hash);
  if (receipt?.transactionHash !== hash) return null;
  const block = await node.rpc(blockHashSchema, "eth_getBlockByNumber", tagOf(receipt.blockNumber), false);
  return block?.hash === receipt.blockHash ? receipt : null;
}

export interface Depth {
  confirmations: number;
  final: boolean;
}

/** Gives each block's depth as of now. Call it before reading receipts: one that was read earlier may be from before a reorg. */
export async function depthsAt(node: Node, network: Network, knownHead?: number): Promise<(block: number) => Depth> {
  const [finalized, head] = await Promise.all([
    node.finalized(network),
    knownHead ?? node.block().then(({ number }) => number),
  ]);
  return (block) => ({ confirmations: Math.max(1, head - block + 1), final: block <= finalized.number });
}

export async function feeOf(node: Node, receipt: Receipt): Promise<bigint> {
  const { gasUsed, effectiveGasPrice, l1Fee, operatorFeeScalar, operatorFeeConstant } = receipt;
  // The operator fee's formula differs between upgrades, and the chain's oracle has the one in force.
  const operator = operatorFeeScalar || operatorFeeConstant ? await operatorFee(node, gasUsed) : 0n;
  return gasUsed * effectiveGasPrice + (l1Fee ?? 0n) + operator;
}

/** A receipt holds no reason, so the call is run again on its block's state. */
export async function failureOf(node: Node, receipt: Receipt): Promise<string | null> {
  if (receipt.status === 1n) return null;
  const sent = await transactionOf(node, receipt.transactionHash);
  if (sent && receipt.gasUsed >= sent.gas) return "it ran out of gas";
  if (!sent?.to) return NO_REASON;
  return node.call({ to: sent.to, data: sent.input, value: sent.value }, sent.from, receipt.blockNumber).then(
    () => NO_REASON,
    (error: unknown) => (isRevert(error) ? revertReason(error.data, error.words) : NO_REASON),
  );
}

/** A block's transactions may be of kinds that we do not model, so only these fields are read. */
const blockSchema = z.object({
  transactions: z.array(z.object({ hash: hex, from: address, nonce: count.nullish().catch(null), authorizationList })),
});

/** The hash that used an account's nonce, found by bisecting on the account's count. It needs those blocks' state. */
export async function findByNonce(node: Node, account: Address, nonce: number, head: number): Promise<Hex | null> {
  const isUsedAt = async (block: number): Promise<boolean> => block >= 0 && (await node.nonce(account, block)) > nonce;
  let [free, used] = [head - 1, head];
  for (let stride = 2; await isUsedAt(free); stride *= 2) [free, used] = [Math.max(-1, free - stride), free];
  while (used - free > 1) {
    const middle = Math.floor((free + used) / 2);
    if (await isUsedAt(middle)) used = middle;
    else free = middle;
  }
  const { transactions } = await node.rpc(blockSchema, "eth_getBlockByNumber", tagOf(used), true);
  const sent = transactions.find((it) => it.from === account && it.nonce === nonce);
  if (sent) return sent.hash;
  for (const it of transactions) if (await hasAuthorization(node, it, account, nonce)) return it.hash;
  return null;
}
