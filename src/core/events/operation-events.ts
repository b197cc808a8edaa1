import { sha256 } from "../../common/digest.ts";
import { isoDate } from "../../runtime/clock.ts";
import { runs } from "../../runtime/tables.ts";
import type { Transaction } from "../../store/store.ts";
import type { EngineCore } from "../core.ts";
import { PAYMENTS_SEND } from "../intents.ts";
import { reportOf, type BaseReport, type OperationReport } from "../operation-status.ts";
import { shortReport } from "../short-forms.ts";
import { publish } from "./outbox.ts";
import { progress } from "./progress.ts";

/** Bitcoin has had gaps of two hours between blocks, and a transaction that waits through one is not stuck. */
const STALL_MS = 3 * 3_600_000;

export interface OperationEvent {
  type: "finished" | "needs_operator" | "stalled";
  report: BaseReport;
}

/** Polls change an operation's state all the time. Only a step that ends, a transaction or a confirmation moves it on. */
const positionOf = ({ steps, txIds }: OperationReport): string =>
  sha256(
    JSON.stringify([
      txIds.length > 0,
      steps.filter(({ state }) => ["confirmed", "failed", "drained", "abandoned"].includes(state)).length,
      steps
        .flatMap(({ transactions }) => transactions.map((it) => Math.min(it.confirmations, it.required)))
        .filter(Boolean),
    ]),
  ).slice(0, 16);

async function queued(
  core: EngineCore,
  tx: Transaction,
  type: OperationEvent["type"],
  report: BaseReport,
): Promise<OperationEvent[]> {
  await publish(tx, core.clock, type, shortReport(report));
  return [{ type, report }];
}

/** An operation that stops for a person is looked at again and again, so each event is given once until it moves on. */
export async function eventsOfStep(
  core: EngineCore,
  tx: Transaction,
  report: OperationReport,
): Promise<OperationEvent[]> {
  const { operationId: id, outcome, action } = report;
  const [position, now, saved] = [positionOf(report), core.clock.now(), await tx.get(progress, id)];
  const row = saved?.position === position ? saved : { format: "stp.progress/v1" as const, position, since: now };
  if (outcome === "needs_operator" && !row.toldNeedsOperator) {
    tx.put(progress, id, { ...row, toldNeedsOperator: true });
    return queued(core, tx, "needs_operator", { ...report, driven: false });
  }
  // A plan's payments each tell of their own stall.
  const mayStall = outcome === "pending" && !row.toldNeedsOperator && action !== PAYMENTS_SEND;
  if (mayStall && !row.stalledSince && now - row.since >= STALL_MS) {
    const stalledSince = isoDate(core.clock, row.since);
    tx.put(progress, id, { ...row, stalledSince });
    return queued(core, tx, "stalled", { ...report, driven: true, stalledSince });
  }
  tx.put(progress, id, row);
  return [];
}

export function eventsOfEnd(core: EngineCore, tx: Transaction, report: OperationReport): Promise<OperationEvent[]> {
  tx.delete(progress, report.operationId);
  return queued(core, tx, "finished", { ...report, driven: false });
}

/** An operation that halts saves no more steps, so nothing else would tell of it. */
export function eventsOfHalt(core: EngineCore, id: string, why: string): Promise<OperationEvent[]> {
  return core.store.transact(async (tx) => {
    const [run, row] = [await tx.get(runs, id), await tx.get(progress, id)];
    if (!run || row?.stalledSince) return [];
    const report = reportOf(core, run);
    const stalledSince = report.updatedAt;
    tx.put(progress, id, {
      format: "stp.progress/v1",
      position: positionOf(report),
      since: run.updatedAt,
      ...row,
      stalledSince,
    });
    const nextCheck = `It has halted: ${why} Remove the cause, then run: stp resume`;
    return queued(core, tx, "stalled", { ...report, driven: false, stalledSince, nextCheck });
  });
}
