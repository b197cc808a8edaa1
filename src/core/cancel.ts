import { EngineError } from "../common/errors.ts";
import { runs } from "../runtime/tables.ts";
import { reject } from "./approvals.ts";
import { cancellations } from "./cancellations.ts";
import { startedBy } from "./idempotency.ts";
import { loadIntent, operationIdOf } from "./intents.ts";
import type { OpenCore } from "./open.ts";
import { fullReportOf, intentOf, reportOf, requireRun, type BaseReport } from "./operation-status.ts";
import { writeReceipt } from "./receipts.ts";

export interface Cancellation<Report = BaseReport> {
  /** `pending` while the chain has yet to decide, and `too_late` when the operation went through all the same. */
  result: "withdrawn" | "stopped" | "pending" | "too_late";
  /** What has moved, in words. */
  message: string;
  /** `null` for an intent that had not started. */
  operation: Report | null;
}

const MOVED = {
  none: "Nothing has moved.",
  partial: "Part of it has moved, and stays where it is.",
  all: "All of it has moved.",
  unknown: "Whether it moves is not yet known, so do not repeat it.",
};

function answerFor(operation: BaseReport, hadEnded: boolean): Cancellation {
  const { outcome, moved, steps, nextCheck } = operation;
  const done = steps.filter(({ state }) => state === "confirmed").map(({ description }) => description);
  const [result, verdict] =
    nextCheck !== null
      ? (["pending", "Nothing more is sent, and what has already left may still go through."] as const)
      : outcome === "confirmed" || hadEnded
        ? (["too_late", hadEnded ? "It had already ended." : "It went through before it could be stopped."] as const)
        : (["stopped", "It is stopped."] as const);
  const shown = done.length > 5 ? [...done.slice(0, 5), `and ${done.length - 5} more`] : done;
  const what = outcome !== "confirmed" && done.length > 0 ? ` Done: ${shown.join("; ")}.` : "";
  return {
    result,
    message: `${verdict} ${MOVED[moved]}${what}${nextCheck === null ? "" : ` ${nextCheck}`}`,
    operation,
  };
}

/** Withdraws an intent, or stops an operation before its next send and waits until `signal` for what was sent to end. */
export async function cancel(core: OpenCore, id: string, signal: AbortSignal): Promise<Cancellation> {
  const { store, operations } = core;
  let operationId = id;
  if (id.startsWith("si_")) {
    const started = await store.transact(async (tx) => startedBy(tx, await loadIntent(tx, id)));
    if (!started && (await reject(core, id, true)))
      return { result: "withdrawn", message: `The intent is withdrawn. ${MOVED.none}`, operation: null };
    operationId = started ?? operationIdOf(id);
  }
  const run = await store.transact(async (tx) => {
    const found = await requireRun(tx, operationId);
    if (found.tree.root.done) return found;
    if (intentOf(found).standing !== "ordinary")
      throw new EngineError(
        "invalid_input",
        `${operationId} protects or recovers funds, and stopping it half way could lose them. To give it up all the same, run: stp resolve ${operationId} --abandon`,
      );
    // Any caller may cancel, with no terminal, so the receipt claims no person.
    const entry = { intent: intentOf(found), action: "stp.cancel", details: { operation_id: operationId } };
    if (!(await tx.get(cancellations, operationId)))
      await writeReceipt(tx, { ...entry, status: "executed", approval: "none" }, core);
    // A plan's payment that has started and sent nothing is as much its next step as one that has not started.
    const unsent = (await tx.list(runs))
      .map((it) => reportOf(core, it))
      .filter(({ planId, moved }) => planId === operationId && moved === "none");
    for (const cancelled of [operationId, ...unsent.map((it) => it.operationId)])
      tx.put(cancellations, cancelled, { format: "stp.cancellation/v1" });
    return found;
  });
  if (run.tree.root.done) return answerFor(await fullReportOf(core, run), true);
  await operations.offerCancellation(run);
  return answerFor(await operations.waitFor(operationId, signal), false);
}
