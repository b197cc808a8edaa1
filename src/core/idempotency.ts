import { z } from "zod";
import { EngineError, refused } from "../common/errors.ts";
import { findRun } from "../runtime/tables.ts";
import { table, type Transaction } from "../store/store.ts";
import { digestOf, sha256 } from "../common/digest.ts";
import { operationIdOf, WATCHER, type IntentRecord } from "./intents.ts";

type Keyed = Pick<IntentRecord, "action" | "terms" | "idempotencyKey">;

const keys = table("keys", z.object({ intentId: z.string(), termsDigest: z.string() }));
const termsDigestOf = ({ action, terms }: Keyed): string => digestOf({ action, terms });

/** The digest of the key that was bound last. It is live state, so it shows when the archived keys are gone or older. */
const lastKey = table("last_key", z.object({ format: z.literal("stp.last-key/v1"), digest: z.string() }));

export async function boundTo(tx: Transaction, key: string): Promise<z.infer<typeof keys.schema> | undefined> {
  const bound = await tx.getArchived(keys, sha256(key));
  // A penalty or a sweep cannot pay twice, and must not wait for a repair.
  const last = bound || key.startsWith(WATCHER) ? undefined : await tx.get(lastKey, "last");
  if (!last || (await tx.getArchived(keys, last.digest))) return bound;
  throw new EngineError(
    "error",
    "The store has lost idempotency keys, so it cannot tell whether this one has been used. " +
      "Restore the whole state from one backup, history/keys included.",
  );
}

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
  const digest = sha256(intent.idempotencyKey);
  tx.archive(keys, digest, { intentId: intent.id, termsDigest: termsDigestOf(intent) });
  if (!intent.idempotencyKey.startsWith(WATCHER)) tx.put(lastKey, "last", { format: "stp.last-key/v1", digest });
}
