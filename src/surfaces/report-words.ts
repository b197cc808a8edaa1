import { grouped, positive } from "../../machines/amount.ts";
import type { OutcomeSummary, StepSummary } from "../core/action.ts";
import type { PaymentsReport } from "../core/payments/report.ts";

// A report in words. The command and the inspector both say these, so that they cannot disagree.

export type ReportedTransaction = StepSummary["transactions"][number];
type Report = OutcomeSummary & { driven: boolean };

export const OUTCOMES = {
  confirmed: "Done",
  pending: "Not finished",
  blocked: "Stopped",
  failed: "Failed",
  needs_operator: "Needs a person",
};

const MOVED = {
  none: "Nothing has moved.",
  partial: "Part of it has moved, or is moving.",
  unknown: "Whether it moved is not known. Do not repeat it.",
  all: "",
};

/** Empty when all has moved. */
export const motionOf = ({ moved, nextCheck }: OutcomeSummary): string =>
  moved === "partial" && nextCheck === null ? "Part of it has moved." : MOVED[moved];

export type Progress = "planned" | "working" | "done" | "stopped" | "unknown";
const PROGRESS: Record<string, Progress> = {
  planned: "planned",
  confirmed: "done",
  blocked: "stopped",
  failed: "stopped",
  drained: "stopped",
  abandoned: "unknown",
  needsOperator: "unknown",
};
export const progressOf = (state: string): Progress => PROGRESS[state] ?? "working";

const LAYERS: Record<string, string> = { btc_l1: "L1", satoshinet: "SatoshiNet" };

export const roleOf = ({ role, layer }: ReportedTransaction): string => `${role} on ${LAYERS[layer] ?? layer}`;

export function depthOf({ txid, visible, confirmations, required, final }: ReportedTransaction): string {
  if (!txid) return "not yet made";
  if (!visible) return "not seen";
  return final === undefined ? `${confirmations}/${required} confirmations` : final ? "final" : "mined, not final";
}

export const amountsIn = (amounts: Record<string, string>): string =>
  Object.entries(amounts)
    .map(([asset, amount]) => `${grouped(amount)} ${asset}`)
    .join(", ");

/** Empty when there is nothing to say. */
export function feesPaidIn({
  fees,
  moved,
  feesPaid = {},
}: OutcomeSummary & Partial<Pick<PaymentsReport, "feesPaid">>): string {
  if (Object.keys(feesPaid).length > 0) return amountsIn(feesPaid);
  if (!fees || (moved === "none" && !positive(fees.paid))) return "";
  const unread = positive(fees.unread)
    ? `, and up to ${grouped(fees.unread)} ${fees.asset} that the chains have not shown`
    : "";
  return `${grouped(fees.paid)} ${fees.asset}${unread}`;
}

export function nextOf({ outcome, driven, nextCheck }: Report): string[] {
  const undriven = outcome === "pending" && !driven && !/stp (resume|hand-off)/.test(nextCheck ?? "");
  // What it waits for is shown even then if it names a command or an operation, since resuming alone would not help.
  return [
    ...(nextCheck && (!undriven || /stp |op_/.test(nextCheck)) ? [nextCheck] : []),
    ...(undriven ? ["Nothing is driving it. Go on with: stp resume"] : []),
  ];
}
