import { z } from "zod";
import { EngineError, refused, type Refusal } from "../common/errors.ts";
import { runs } from "../runtime/tables.ts";
import { table, type Transaction } from "../store/store.ts";
import { approvalRequired, endWaiting, isApproved, isRejected, reasonsToAsk, requireNotRejected } from "./approvals.ts";
import { policyRefusals, reserve, transactWithPrices, type Prices } from "./budget.ts";
import { cancellationRefusals } from "./cancellations.ts";
import type { EngineCore } from "./core.ts";
import { bindKey, startedBy } from "./idempotency.ts";
import {
  expiryRefusals,
  isProtective,
  lastingRefusals,
  loadIntent,
  operationIdOf,
  type IntentRecord,
} from "./intents.ts";
import { busyRefusals, displacerOf, holdersOf, lockRefusal, takeLocks } from "./locks.ts";
import { findOperation, intentOf } from "./operation-status.ts";
import { inPolicySpelling, type Spending } from "./policy/evaluate.ts";
import { writeReceipt } from "./receipts.ts";

// Whether an intent may start, and whether its operation may make its next send.

/** Whether an intent could still start, and has had neither a yes nor a no. With `always`, one that needs no yes counts. */
export function awaitsAnswer(core: EngineCore, intentId: string, always: boolean): Promise<boolean> {
  return core.store.transact(async (tx) => {
    const intent = await loadIntent(tx, intentId);
    if (lastingRefusals(intent).length > 0 || core.clock.now() >= intent.expiresAt) return false;
    if (!always && reasonsToAsk(core, intent).length === 0) return false;
    return !(await isApproved(tx, intent.id)) && !(await isRejected(tx, intent.id)) && !(await startedBy(tx, intent));
  });
}

/** How an intent comes to be executed, where that is not at once and by its caller. */
export interface Admission {
  /** When it began to wait for its locks. It need only have been current then, since its checks run again before each send. */
  queuedAt?: number;
  /** For one of a plan's payments: takes its share of the plan, or throws why not. */
  claim?: (tx: Transaction) => Promise<void>;
}

/** Takes an intent's locks and its share of the caps, or throws why not. `false` when it has already started. */
export async function admit(
  core: EngineCore,
  tx: Transaction,
  intent: IntentRecord,
  prices: Prices,
  { queuedAt, claim }: Admission,
): Promise<boolean> {
  if (await startedBy(tx, intent)) return false;
  const isQueued = queuedAt !== undefined;
  if ((isQueued ? lastingRefusals(intent) : intent.refusals).length > 0) throw refused(intent.refusals);
  await requireNotRejected(tx, intent.id);
  if (intent.partOf && !claim)
    throw new EngineError(
      "invalid_input",
      `This intent is part of ${intent.partOf.planId}. Run that plan again instead.`,
    );
  await claim?.(tx);
  const holders = isProtective(intent) ? [] : await holdersOf(tx, intent);
  const others = holders.filter(
    ({ operationId }) => ![intent.displaces, ...(intent.alsoDisplaces ?? [])].includes(operationId),
  );
  const busy = await busyRefusals(core, tx, intent.action, others);
  const refusals = [
    ...(await policyRefusals(core, tx, intent, prices, null)),
    ...expiryRefusals(intent, core.clock, queuedAt),
  ];
  // A caller who would wait for the lock hears first of a missing approval, which waiting cannot bring.
  if (refusals.length > 0 || (busy.length > 0 && !isQueued)) throw refused([...refusals, ...busy]);
  const reasons = reasonsToAsk(core, intent);
  if (reasons.length > 0 && !(await isApproved(tx, intent.id))) throw approvalRequired(intent.id, reasons);
  if (busy.length > 0) throw refused(busy);
  endWaiting(tx, intent);
  if (!isProtective(intent)) {
    await takeLocks(tx, intent, operationIdOf(intent.id));
    reserve(tx, operationIdOf(intent.id), intent.spending.amounts, intent.spending.assets);
  }
  bindKey(tx, intent);
  return true;
}

/** By intent id: the status of the receipt that its last refusal at `execute` left. */
export const refusedExecutions = table("turned_away", z.string());

/** Leaves one receipt, however often a caller tries again. */
export function recordRefusedExecution(core: EngineCore, intent: IntentRecord, refusals: Refusal[]): Promise<void> {
  const status = refusals.some(({ rule }) => rule === "intent_ttl") ? "expired" : "refused";
  return core.store.transact(async (tx) => {
    if (intent.refusals.length > 0 || (await tx.getArchived(refusedExecutions, intent.id)) === status) return;
    tx.archive(refusedExecutions, intent.id, status);
    await writeReceipt(tx, { intent, status, approval: "none", refusals }, core);
  });
}

export const notApproved = (message: string): Refusal => ({
  rule: "human_approval",
  limit: "approved",
  observed: "not approved",
  message,
});

/** What refuses an operation's next send, under the policy as it is at this moment. */
export async function sendRefusals(core: EngineCore, operationId: string): Promise<Refusal[]> {
  const run = await core.store.transact((tx) => tx.get(runs, operationId));
  if (!run) throw new Error(`${operationId} is not under way.`);
  const intent = intentOf(run);
  return transactWithPrices(core, intent.spending, async (tx, prices) => {
    const [reason] = reasonsToAsk(core, intent);
    const unapproved = reason && !(await isApproved(tx, intent.id));
    const displacer = await displacerOf(tx, intent, operationId);
    return [
      ...(await policyRefusals(core, tx, intent, prices, operationId)),
      ...(unapproved ? [notApproved(`${reason} Prepare what is left again.`)] : []),
      ...(await cancellationRefusals(tx, operationId)),
      ...(displacer ? [lockRefusal(core.registry.packOf(intent.action), displacer)] : []),
    ];
  });
}

/** Judges what an operation turns out to spend beyond its intent, and reserves it if it may go. */
export async function raiseSpending(core: EngineCore, id: string, given: Spending, what: string): Promise<Refusal[]> {
  const spending = inPolicySpelling(given, core.policy());
  const raised = { ...intentOf(await findOperation(core.store, id)), spending };
  return transactWithPrices(core, spending, async (tx, prices) => {
    const refusals = await policyRefusals(core, tx, raised, prices, id);
    if (refusals.length > 0) return refusals;
    // An approval covers the terms that the person saw, and these were not among them.
    if (reasonsToAsk(core, raised).length > 0)
      return [notApproved(`${what}, which no person has approved. Prepare what is left again.`)];
    reserve(tx, id, spending.amounts, spending.assets);
    return [];
  });
}
