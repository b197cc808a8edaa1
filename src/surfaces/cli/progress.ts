import { createLogUpdate } from "log-update";
import { PAYMENTS_SEND } from "../../core/intents.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import type { AnyEngine } from "../../engine.ts";
import { note, printable } from "./output.ts";
import { describeSteps } from "./format.ts";

const RECENT_MAX = 3;
const PLANNING_STEP = 25;

/** A plan's own report counts its payments, so theirs are left out. */
function onProgress(engine: AnyEngine, show: (report: BaseReport) => void): void {
  const heard = new Set<string>();
  engine.on("progress", (report) => {
    // An operation that is resumed is first reported as it was saved. Why it stopped then may no longer hold, and a
    // send that it was making is not being made again.
    const isStale =
      !heard.has(report.operationId) && (report.outcome === "needs_operator" || report.moved === "unknown");
    heard.add(report.operationId);
    if (!isStale && !report.planId) show(report);
  });
}

/** Shows progress on stderr: redrawn in place at a terminal, a line a change otherwise. Returns how to end it. */
export function showProgress(engine: AnyEngine): () => void {
  const checking = ({ checked, total }: { checked: number; total: number }): string =>
    `Checked ${checked} of ${total} payments.`;
  if (process.stderr.isTTY) {
    const draw = createLogUpdate(process.stderr, { showCursor: true });
    engine.on("planning", (it) => (it.checked < it.total ? draw(checking(it)) : draw.clear()));
    onProgress(engine, (report) => {
      // A plan's steps would not fit on the screen.
      const steps = report.action === PAYMENTS_SEND ? [] : describeSteps(report);
      const reasons = report.refusals.map(({ message }) => `  ${message}`);
      draw(
        printable([`${report.intent} (${report.operationId})`, ...steps, report.currentStatus, ...reasons].join("\n")),
      );
    });
    return () => draw.clear();
  }
  // A wait alternates between a few states, so a line is shown only if it is not among the last few.
  let recent: string[] = [];
  engine.on("planning", (it) => it.checked % PLANNING_STEP === 0 && note(checking(it)));
  onProgress(engine, ({ operationId, currentStatus, refusals }) => {
    const line = [`${operationId}: ${currentStatus}.`, ...refusals.map(({ message }) => message)].join(" ");
    if (recent.includes(line)) return;
    recent = [line, ...recent].slice(0, RECENT_MAX);
    note(line);
  });
  return () => undefined;
}
