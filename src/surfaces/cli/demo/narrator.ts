import { EngineError } from "../../../common/errors.ts";
import type { BaseReport } from "../../../core/operation-status.ts";
import { describeReport } from "../format.ts";

export type Tell = (text: string) => void;

/** Shows a report, and stops the demo unless it is confirmed. */
export function confirmed<Report extends BaseReport>(report: Report, tell: Tell): Report {
  tell(`${describeReport(report)}\n`);
  if (report.outcome !== "confirmed") throw new EngineError("error", `The demo stopped: ${report.currentStatus}.`);
  return report;
}
