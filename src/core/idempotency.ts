import { z } from "zod";
import { refused } from "../common/errors.ts";
import { findRun } from "../runtime/tables.ts";
import { table, type Transaction } from "../store/store.ts";
import { digestOf, sha256 } from "../common/digest.ts";
import { operationIdOf, type IntentRecord } from "./intents.ts";

type Keyed = Pick<IntentRecord, "action" | "terms" | "idempotencyKey">;

const keys = table("keys", z.object({ intentId: z.string(), termsDigest: z.string() }));
const termsDigestOf = ({ action, terms }: Keyed): string => digestOf({ action, terms });

export const boundTo = (tx: Transaction, key: string): Promise<z.infer<typeof keys.schema> | undefined> =>
  tx.getArchived(keys, sha256(key));

/** The intent that was executed under this request's key. Other terms under the same key are refused. */
export async function executedUnderKey(tx: Transaction, request: Keyed): Promise<string | null> {
  const bound = request.idempotencyKey === null ? undefined : await boundTo(tx, request.idempotencyKey);
  if (!bound) return null;
  if (bound.termsDigest === termsDigestOf(request)) return bound.intentId;
  const message = "This idempotency_key already names an operation with other terms. Use a new key for a new request.";
  throw refused([{ rule: "idempotency_key", limit: bound.termsDigest, observed: termsDigestOf(request), message }]);
}

/** The operation that this intent, or another under its idempotency key, has already started. */
export async function startedBy(tx: Transaction, intent: IntentRecord): Promise<string | null> {
  const id = operationIdOf((await executedUnderKey(tx, intent)) ?? intent.id);
  return (await findRun(tx, id)) ? id : null;
}

export function bindKey(tx: Transaction, intent: IntentRecord): void {
  if (intent.idempotencyKey === null) return;
  tx.archive(keys, sha256(intent.idempotencyKey), { intentId: intent.id, termsDigest: termsDigestOf(intent) });
}
