import { refused } from "../errors.ts";
import { findRun } from "../runtime/records.ts";
import type { Transaction } from "../store/store.ts";
import { approvalRequired, isApproved, reasonsToAsk } from "./approvals.ts";
import type { Desk } from "./desk.ts";
import { heldBy, holderOf, takeHold } from "./hold.ts";
import { bindKey, executedUnderKey } from "./idempotency.ts";
import { expiryRefusals, operationIdOf, type IntentRecord } from "./intents.ts";

/** The operation that this intent, or another under its idempotency key, has already started. */
export async function startedBy(tx: Transaction, intent: IntentRecord): Promise<string | null> {
  const id = operationIdOf((await executedUnderKey(tx, intent)) ?? intent.id);
  return (await findRun(tx, id)) ? id : null;
}

/** Takes the wallet for an intent, or throws why not. `false` when it has already started. */
export async function admit(
  desk: Pick<Desk, "clock" | "mandate">,
  tx: Transaction,
  intent: IntentRecord,
): Promise<boolean> {
  if (await startedBy(tx, intent)) return false;
  if (intent.refusals.length > 0) throw refused(intent.refusals);
  const refusals = [...desk.mandate().refusals, ...expiryRefusals(intent, desk.clock.now())];
  const holder = intent.protective ? undefined : await holderOf(tx);
  if (holder && holder !== intent.displaces) refusals.push(heldBy(holder));
  if (refusals.length > 0) throw refused(refusals);
  const reasons = reasonsToAsk(desk, intent);
  if (reasons.length > 0 && !(await isApproved(tx, intent.id))) throw approvalRequired(intent.id, reasons);
  if (!intent.protective) await takeHold(tx, operationIdOf(intent.id));
  bindKey(tx, intent);
  return true;
}
