import { grouped } from "../../machines/amount.ts";
import type { Refusal } from "../common/errors.ts";
import { isoDate } from "../runtime/clock.ts";
import { reasonsToAsk } from "./approvals.ts";
import type { EngineCore } from "./core.ts";
import { executedUnderKey } from "./idempotency.ts";
import { operationIdOf, PAYMENTS_SEND, type IntentRecord } from "./intents.ts";
import { statusOf, type OperationReader } from "./operation-status.ts";

/** The fields of every intent. */
export interface BaseIntent {
  intent_id: string;
  action: string;
  summary: string;
  /** By default, the chain. */
  network: string;
  expires_at: string;
  /** Every rule that refuses it. A refused intent cannot be executed. */
  policy: { ok: boolean; refusals: Refusal[] };
  /** Why a person must approve it before it is executed. Empty when nobody need. */
  approval: string[];
  /** The terms that such a person is shown. */
  review: [label: string, text: string][];
  steps: { description: string }[];
  risks: string[];
  /** The checks that the policy switched off. */
  waivers: string[];
  /** Present when its idempotency key has been used: executing it sends nothing new, and gives that operation. */
  already_started?: { operation_id: string; message: string };
}

/** All that the policy judged, for an action that has no terms of its own to show. */
const defaultReview = ({ amounts, recipients }: IntentRecord["spending"]): BaseIntent["review"] => [
  ...Object.entries(amounts).map(([asset, amount]): [string, string] => ["Amount", `${grouped(amount)} ${asset}`]),
  ["Destination", recipients.join(", ") || "nobody else"],
];

export function viewOf(core: Pick<EngineCore, "policy" | "clock" | "registry">, intent: IntentRecord): BaseIntent {
  const { id, action, chain, summary, expiresAt, refusals, preview, review, spending } = intent;
  // The preview comes before the engine's own fields, so that it cannot replace one.
  return {
    ...{ network: chain, steps: [], risks: [], waivers: [], ...preview },
    intent_id: id,
    action,
    summary,
    expires_at: isoDate(core.clock, expiresAt),
    policy: { ok: refusals.length === 0, refusals },
    approval: reasonsToAsk(core, intent),
    review: review ?? defaultReview(spending),
  };
}

/** Says that an intent's key has started an operation, since the intent alone reads as a new payment. */
export async function earlierUseOf(
  reader: OperationReader,
  intent: IntentRecord,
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
