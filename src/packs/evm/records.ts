import { z } from "zod";
import type { Address, Hex } from "../../../machines/evm/chains.ts";
import type { Network } from "../../../machines/evm/types.ts";
import { runs } from "../../runtime/tables.ts";
import { table, type Transaction } from "../../store/store.ts";

// What the pack keeps in the store. Signed bytes and signatures are here and nowhere else, and go when their operation ends.
// Those of an abandoned operation go when a later one ends.

const hex = z.custom<Hex>((it) => typeof it === "string" && /^0x[\da-f]*$/.test(it));
const signed = z.object({ hash: hex, raw: hex, gas: z.bigint(), maxFee: z.bigint(), tip: z.bigint() });

const transactionSchema = z.object({
  format: z.literal("evm.transaction/v1"),
  id: z.string(),
  operationId: z.string(),
  scope: z.string(),
  nonce: z.int(),
  attempts: z.array(signed.extend({ kind: z.enum(["call", "cancel"]) })).min(1),
  /** `underpriced` is whether the node last turned it down for not outbidding another transaction on its nonce. */
  fills: z.array(signed.extend({ nonce: z.int(), feeLimit: z.bigint(), underpriced: z.boolean() })),
});
export type TransactionRecord = z.infer<typeof transactionSchema>;

/** By transaction id. A nonce is reserved by the record that holds its signed bytes, so a crash cannot leave one reserved and unused. */
export const transactions = table("evm_transactions", transactionSchema);

/** By scope: the first nonce that is not known to be used for good. A node that lags would offer a used one again. */
const nonceFloors = table("evm_nonces", z.object({ format: z.literal("evm.nonce/v1"), next: z.int() }));

export const nonceFloorOf = async (tx: Transaction, scope: string): Promise<number> =>
  (await tx.get(nonceFloors, scope))?.next ?? 0;

/** Names an address on one network, within which its nonces count. */
export const scopeOf = ({ chain, instance }: Network, address: Address): string =>
  ["evm", chain, instance?.slice(2, 18) ?? "public", address].join("-");

export const noncesOf = (record: TransactionRecord): number[] => [record, ...record.fills].map(({ nonce }) => nonce);

export const recordsIn = async (tx: Transaction, scope: string): Promise<TransactionRecord[]> =>
  (await tx.list(transactions)).filter((record) => record.scope === scope);

export async function firstFreeNonce(tx: Transaction, scope: string, from: number): Promise<number> {
  const held = new Set((await recordsIn(tx, scope)).flatMap(noncesOf));
  let nonce = Math.max(from, await nonceFloorOf(tx, scope));
  while (held.has(nonce)) nonce += 1;
  return nonce;
}

export const isOpen = async (tx: Transaction, operationId: string): Promise<boolean> =>
  (await tx.get(runs, operationId))?.tree.root.done === false;

/** Notes that every nonce before `next` is used for good, so that no bytes which were signed on one are needed. */
export async function raiseNonceFloor(tx: Transaction, scope: string, next: number): Promise<void> {
  // The search reads each earlier operation, and of many that end together only a few raise the floor.
  if (next <= (await nonceFloorOf(tx, scope))) return;
  tx.put(nonceFloors, scope, { format: "evm.nonce/v1", next });
  for (const { id, nonce, operationId } of await recordsIn(tx, scope))
    if (nonce < next && !(await isOpen(tx, operationId))) tx.delete(transactions, id);
}

const proposalSchema = z.object({
  format: z.literal("evm.proposal/v1"),
  operationId: z.string(),
  scope: z.string(),
  nonce: z.int(),
  safeTxHash: hex,
  signature: hex,
  /** A block at which the Safe had not used the nonce. */
  afterBlock: z.int(),
  /** The latest block when it was signed, and the Safe's nonce there. */
  signedAt: z.object({ block: z.int(), nonce: z.int() }),
});
export type ProposalRecord = z.infer<typeof proposalSchema>;

/** By operation id. */
export const proposals = table("evm_proposals", proposalSchema);

/** The open operation that has signed this very proposal. One execution would confirm both. */
export async function holderOfProposal(tx: Transaction, scope: string, safeTxHash: Hex): Promise<string | null> {
  for (const record of await tx.list(proposals))
    if (record.scope === scope && record.safeTxHash === safeTxHash && (await isOpen(tx, record.operationId)))
      return record.operationId;
  return null;
}

/** Nothing posts the signature of an operation that has ended, and an abandoned one cannot delete its own. */
export async function dropEndedProposals(tx: Transaction): Promise<void> {
  for (const { operationId } of await tx.list(proposals))
    if (!(await isOpen(tx, operationId))) tx.delete(proposals, operationId);
}

/** By operation id: the hashes that came back from another wallet. Whichever process drives the operation reads them here. */
export const returnedHashes = table(
  "evm_returned_hashes",
  z.object({ format: z.literal("evm.hashes/v1"), hashes: z.array(hex) }),
);

/** By scope and the hash of a transaction or a user operation: the operation whose evidence that is. */
const usedHashes = table("evm_used_hashes", z.object({ format: z.literal("evm.used/v1"), operationId: z.string() }));

export const markUsed = (tx: Transaction, scope: string, hash: Hex, operationId: string): void =>
  tx.archive(usedHashes, `${scope}-${hash}`, { format: "evm.used/v1", operationId });

/** The operation that signed this hash, or that it has confirmed. */
export async function userOf(tx: Transaction, scope: string, hash: Hex): Promise<string | null> {
  const signer = (await recordsIn(tx, scope)).find(({ attempts }) => attempts.some((it) => it.hash === hash));
  return (signer ?? (await tx.getArchived(usedHashes, `${scope}-${hash}`)))?.operationId ?? null;
}
