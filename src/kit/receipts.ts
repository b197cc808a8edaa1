import { z } from "zod";
import type { Refusal } from "../errors.ts";
import { table, type Transaction } from "../store/store.ts";
import { digestOf } from "./digest.ts";
import { paramsDigestOf, type IntentRecord } from "./intents.ts";

const GENESIS = `sha256:${"0".repeat(64)}`;

export const receiptLog = table("receipts", z.looseObject({ seq: z.int(), hash: z.string(), prev_hash: z.string() }));
/** The chain's end is kept with the live state, so that a cut tail or a deleted file shows. */
export const receiptHead = table("receipt_head", z.object({ count: z.int(), hash: z.string() }));

export interface Entry {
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

export interface Signing {
  chain: string;
  policyDigest: string;
  at: number;
}

/** Appends a `sato.receipt/v1` line. It lands with the rest of the transaction, so it is written exactly once. */
export async function writeReceipt(tx: Transaction, entry: Entry, { chain, policyDigest, at }: Signing): Promise<void> {
  const { intent, action = intent.action, status, approval, refusals = [] } = entry;
  const head = (await tx.get(receiptHead, "head")) ?? { count: 0, hash: GENESIS };
  const line = {
    schema: "sato.receipt/v1",
    seq: head.count,
    prev_hash: head.hash,
    created_at: new Date(at).toISOString(),
    intent_id: intent.id,
    action,
    chain,
    params_digest: paramsDigestOf(intent),
    status,
    tx_hash: entry.txHash ?? null,
    // Sato Kit's list of rule ids is closed, so ours go in a key of their own.
    policy: { ok: status !== "refused", refusals: [], stp: { summary: intent.summary, refusals, ...entry.details } },
    simulation: null,
    fee_disclosure: null,
    mandate: {
      kind: "intent",
      intent_id: intent.id,
      action,
      approval,
      policy_digest: policyDigest,
      expires_at: new Date(intent.expiresAt).toISOString(),
    },
  };
  const hash = digestOf(line);
  tx.append(receiptLog, { ...line, hash });
  tx.put(receiptHead, "head", { count: head.count + 1, hash });
}
