import { z } from "zod";
import type { Refusal } from "../common/errors.ts";
import { isoDate, type Clock } from "../runtime/clock.ts";
import type { Run } from "../runtime/tables.ts";
import { table, type Transaction } from "../store/store.ts";
import { digestOf } from "../common/digest.ts";
import type { IntentRecord } from "./intents.ts";

export const EMPTY = { count: 0, hash: `sha256:${"0".repeat(64)}` };

export const receiptLog = table("receipts", z.looseObject({ seq: z.int(), hash: z.string(), prev_hash: z.string() }));
/**
 * The last receipt's hash and the count are kept in the live state. A hash chain alone would not show that its tail was
 * cut off, or its file deleted.
 */
export const receiptHead = table("receipt_head", z.object({ count: z.int(), hash: z.string() }));

export type Receipt = z.infer<typeof receiptLog.schema>;

export interface ReceiptInput {
  intent: IntentRecord;
  /** Another action than the intent's own, such as a person's decision about it. */
  action?: string;
  status: "prepared" | "refused" | "executed" | "failed" | "expired";
  approval: "human" | "policy" | "none";
  refusals?: Refusal[];
  txHash?: string;
  /** What Sato Kit's format has no key for. */
  details?: object;
}

/** The fields of a line that do not depend on its place in the chain. */
export interface ReceiptFields {
  created_at: string;
  intent_id: string;
  action: string;
  chain: string;
  params_digest: string;
  status: ReceiptInput["status"];
  tx_hash: string | null;
  approval: ReceiptInput["approval"];
  policy_digest: string;
  expires_at: string;
  /** Sato Kit's list of rule ids is closed, so ours go in a key of their own. */
  stp?: object;
}

export function lineAfter(head: { count: number; hash: string }, facts: ReceiptFields): Receipt {
  const { approval, policy_digest, expires_at, stp, ...rest } = facts;
  const line = {
    schema: "sato.receipt/v1",
    seq: head.count,
    prev_hash: head.hash,
    ...rest,
    policy: { ok: rest.status !== "refused", refusals: [], ...(stp && { stp }) },
    simulation: null,
    fee_disclosure: null,
    mandate: { kind: "intent", intent_id: rest.intent_id, action: rest.action, approval, policy_digest, expires_at },
  };
  return { ...line, hash: digestOf(line) };
}

/** Appends a `sato.receipt/v1` line. It lands with the rest of the transaction, so it is written exactly once. */
export async function writeReceipt(
  tx: Transaction,
  entry: ReceiptInput,
  { policy, clock }: { policy: () => { digest: string }; clock: Clock },
): Promise<Receipt> {
  const { intent, action = intent.action, status, approval, refusals = [] } = entry;
  const line = lineAfter((await tx.get(receiptHead, "head")) ?? EMPTY, {
    created_at: isoDate(clock, clock.now()),
    intent_id: intent.id,
    action,
    chain: intent.chain,
    params_digest: intent.paramsDigest,
    status,
    tx_hash: entry.txHash ?? null,
    approval,
    policy_digest: policy().digest,
    expires_at: isoDate(clock, intent.expiresAt),
    stp: { summary: intent.summary, spending: intent.spending, refusals, ...entry.details },
  });
  tx.append(receiptLog, line);
  tx.put(receiptHead, "head", { count: line.seq + 1, hash: line.hash });
  return line;
}

/** An ended operation keeps a copy of its receipt, since finding it in the log would take a read of the whole. */
export const withFinalReceipt = (run: Run, receipt: Receipt): Run => ({
  ...run,
  meta: { ...(run.meta as object), receipt },
});

export const finalReceiptOf = ({ meta }: Run): Receipt | undefined =>
  receiptLog.schema.safeParse((meta as { receipt?: unknown }).receipt).data;

export interface Verification {
  ok: boolean;
  /** How many receipts have been written. */
  count: number;
  /** The `seq` of the first line that is wrong or absent. */
  broken_at: number | null;
  problem: string | null;
}

export async function verifyReceipts(tx: Transaction): Promise<Verification> {
  const { count, hash: last } = (await tx.get(receiptHead, "head")) ?? EMPTY;
  const broken = (broken_at: number | null, problem: string): Verification => ({
    ok: false,
    count,
    broken_at,
    problem,
  });
  const lines = await tx.readLog(receiptLog).catch(() => null);
  if (!lines) return broken(null, "A line is not a receipt.");
  let previous = EMPTY.hash;
  for (const [index, { hash, ...line }] of lines.entries()) {
    if (digestOf(line) !== hash) return broken(index, `Line ${index + 1} has been edited.`);
    if (line.seq !== index || line.prev_hash !== previous)
      return broken(index, `Line ${index + 1} does not follow the one before it: lines have been moved or removed.`);
    previous = hash;
  }
  if (lines.length !== count)
    return broken(Math.min(lines.length, count), `${count} receipts were written, and ${lines.length} are there.`);
  return previous === last
    ? { ok: true, count, broken_at: null, problem: null }
    : broken(count - 1, "The chain has been written afresh: it does not end where it did.");
}
