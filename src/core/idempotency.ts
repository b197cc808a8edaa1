import { z } from "zod";
import { refused } from "../common/errors.ts";
import { findRun } from "../runtime/tables.ts";
import { table, type Transaction } from "../store/store.ts";
import { digestOf, sha256 } from "../common/digest.ts";
import { operationIdOf, PAYMENTS_SEND, type IntentRecord } from "./intents.ts";
import type { BaseIntent } from "./intent-view.ts";
import { statusOf, type OperationReader } from "./operation-status.ts";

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

/** Says that an intent's key has started an operation, since the intent alone reads as a new payment. */
export async function earlierUseOf(
  reader: OperationReader,
  intent: Keyed,
): Promise<Pick<BaseIntent, "already_started">> {
  const executed = intent.idempotencyKey && (await reader.store.transact((tx) => executedUnderKey(tx, intent)));
  if (!executed) return {};
  const id = operationIdOf(executed);
  const { outcome, startedAt, updatedAt } = await statusOf(reader, id);
  const when = outcome === "confirmed" ? `were paid at ${updatedAt}` : `were started at ${startedAt}`;
  const message =
    intent.action === PAYMENTS_SEND
      ? `These payments ${when}, as ${id}. Nobody is paid twice. To pay them anew, give a new idempotency_key.`
      : `This idempotency_key has already started ${id}. Executing this gives that operation, and starts no other. ` +
        "Use a new key for a new request.";
  return { already_started: { operation_id: id, message } };
}

export function bindKey(tx: Transaction, intent: IntentRecord): void {
  if (intent.idempotencyKey === null) return;
  tx.archive(keys, sha256(intent.idempotencyKey), { intentId: intent.id, termsDigest: termsDigestOf(intent) });
}
