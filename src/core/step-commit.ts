import { runs, type Run } from "../runtime/tables.ts";
import type { Transaction } from "../store/store.ts";
import { isApproved } from "./approvals.ts";
import { releaseReservation } from "./budget.ts";
import { cancellations } from "./cancellations.ts";
import type { EngineCore } from "./core.ts";
import { eventsOfEnd, eventsOfStep, type OperationEvent } from "./events/operation-events.ts";
import { findAction } from "./find-action.ts";
import { recordFinished } from "./history/finished.ts";
import { PAYMENTS_SEND, saveIntent } from "./intents.ts";
import { locksOf, releaseLocks } from "./locks.ts";
import { intentOf, noteFinished, reportOf } from "./operation-status.ts";
import { respelt } from "./policy/evaluate.ts";
import { withFinalReceipt, writeReceipt } from "./receipts.ts";
import { savedOperationOf, withEnding } from "./summary.ts";

/** The action that a receipt names for a person's decision, after the command that takes one. */
const RESOLVE = "stp.resolve";

/**
 * What lands with every step: the action's own records, its events and, at the end, the receipt, the line of history
 * and the release of locks and caps. Resolves to the events.
 */
export async function onStepCommitted(
  core: EngineCore,
  tx: Transaction,
  saved: Run,
  before: Run | null,
): Promise<OperationEvent[]> {
  // Abandoning drops the child machines, and with them the transactions that a person is then told to check.
  const run = saved.abandoned && before ? withEnding(saved, reportOf(core, before)) : saved;
  const intent = intentOf(run);
  const operation = savedOperationOf(run, intent);
  // An abandoned run may be of an action that this engine lacks, or in a shape that the action cannot read.
  const action = run.abandoned ? null : findAction(core.registry.actions, intent.action, "operation");
  const decision = action ? await action.onCommit?.(tx, operation, before?.tree ?? null) : { decision: "abandon" };
  if (decision && !(await isCancellation(core, tx, decision, run, before)))
    await recordDecision(core, tx, run, decision);
  const all = locksOf(intent);
  const locks = all.filter((lock) => operation.done || action?.needsLock?.(operation, lock, all) === false);
  await releaseLocks(tx, { locks }, run.id);
  if (!operation.done) return eventsOfStep(core, tx, reportOf(core, run));
  const approval = (await isApproved(tx, intent.id)) ? "human" : "policy";
  // A report that throws must stop this commit, or the receipt would record for good that the outcome is unknown.
  if (action) action.report(operation);
  const report = reportOf(core, run);
  const { outcome, moved, txIds, refusals, waivers, fees, undelivered } = report;
  const details = { operation_id: run.id, outcome, moved, tx_ids: txIds, waivers, ...(fees && { fees }) };
  const status = outcome === "confirmed" ? "executed" : "failed";
  const receipt = await writeReceipt(tx, { intent, status, approval, refusals, txHash: txIds.at(-1), details }, core);
  const policy = core.policy();
  const spent: Parameters<typeof releaseReservation>[2] = {
    // A plan's payments have each counted what they spent.
    moved: intent.action === PAYMENTS_SEND ? "none" : moved,
    fees: fees && { ...fees, asset: policy.spell.asset(fees.asset) },
    undelivered: respelt(undelivered ?? {}, policy),
  };
  await releaseReservation(tx, run.id, spent, core.clock.now());
  tx.archive(runs, run.id, withFinalReceipt(withEnding(run, report), receipt));
  tx.delete(cancellations, run.id);
  await noteFinished(tx, run.id);
  await recordFinished(core, tx, run, report);
  return eventsOfEnd(core, tx, report);
}

/** A pack's event for a cancellation may be the one that a person's decision uses. The cancellation has its own receipt. */
async function isCancellation(
  core: EngineCore,
  tx: Transaction,
  taken: { decision?: unknown },
  run: Run,
  before: Run | null,
): Promise<boolean> {
  if (!before || run.abandoned || !(await tx.get(cancellations, run.id))) return false;
  const intent = intentOf(before);
  const event = core.registry.packOf(intent.action)?.cancelEvent?.(savedOperationOf(before, intent));
  return !!event && event.decision === taken.decision;
}

export async function recordDecision(core: EngineCore, tx: Transaction, run: Run, decision: object): Promise<void> {
  const details = { operation_id: run.id, ...decision };
  await writeReceipt(
    tx,
    { intent: intentOf(run), action: RESOLVE, status: "executed", approval: "human", details },
    core,
  );
}

/** A receipt must name an intent, so a correction that belongs to no operation gets one that has already expired. */
export async function recordCorrection(
  core: EngineCore,
  tx: Transaction,
  chain: string,
  summary: string,
  details: object,
): Promise<void> {
  const intent = await saveIntent(tx, {
    action: RESOLVE,
    chain,
    summary,
    expiresAt: core.clock.now(),
    terms: {},
    idempotencyKey: null,
    preview: {},
    plan: null,
    refusals: [],
    approval: [],
    displaces: null,
    standing: "ordinary",
    spending: { amounts: {}, assets: [], recipients: [] },
  });
  await writeReceipt(tx, { intent, status: "executed", approval: "human", details }, core);
}
