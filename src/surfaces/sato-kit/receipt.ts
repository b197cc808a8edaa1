import { findOperation, type BaseReport } from "../../core/operation-status.ts";
import { finalReceiptOf } from "../../core/receipts.ts";
import type { AnyEngine } from "../../engine.ts";

/** What Sato Kit's `execute` gives: the operation's receipt. One that has not ended has none yet, and is `pending`. */
export async function kitReceipt(engine: AnyEngine, report: BaseReport): Promise<object> {
  const { operationId, intentId, action, txIds, safeTxHash } = report as BaseReport & { safeTxHash?: string | null };
  const run = await findOperation(engine.core.store, operationId);
  const [last = null, pending] = [txIds.at(-1), { status: "pending", intent_id: intentId, action }];
  return {
    ...(finalReceiptOf(run) ?? { ...pending, tx_hash: last }),
    ...(safeTxHash && { safe_tx_hash: safeTxHash }),
    ...(last && action.startsWith("solana.") && { signature: last }),
  };
}
