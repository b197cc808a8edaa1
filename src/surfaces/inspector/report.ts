import { grouped, positive } from "../../../machines/amount.ts";
import type { CheckView, Fact } from "../../core/explanation.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import type { PaymentsReport } from "../../core/payments/report.ts";
import type { CallsReport } from "../../packs/evm/reports/calls.ts";
import type { StpReport } from "../../packs/stp/reports/report.ts";
import { isStpAction } from "../../packs/stp/reports/reporter.ts";
import type { PurchaseReport } from "../../packs/x402/report.ts";
import { amountsIn, depthOf, feesPaidIn, motionOf, nextOf, OUTCOMES, progressOf, roleOf } from "../report-words.ts";
import { commandsIn, remainderIn, withoutCommands } from "./commands.ts";
import type { Reported } from "./source.ts";
import type { ReportedStep, ReportView, Row, SourceView } from "./views.ts";

/** With the fields that only some packs' reports have. */
type AnyReport = BaseReport &
  Partial<
    Pick<StpReport, "channelState" | "checks"> &
      Pick<PaymentsReport, "payments"> &
      Pick<CallsReport, "received" | "handOff"> &
      Pick<PurchaseReport, "resource">
  >;

const isEndangered = ({ channelState }: AnyReport): boolean =>
  ["UNSAFE", "PUNISH_REQUIRED", "REMOTE_COMMIT_SEEN"].includes(channelState ?? "");

/** A recording cannot say whether its operation is still being driven. */
function badgeOf(report: AnyReport, isLive: boolean): Row["badge"] {
  const { outcome, moved, risk, waivers, channelState, driven, stalledSince } = report;
  switch (outcome) {
    case "confirmed":
      if (isEndangered(report)) return { text: `Channel ${channelState}`, tone: "bad" };
      // Each waiver is listed as a risk of every operation under that policy, and so marks none of them out.
      return risk.length > waivers.length
        ? { text: "Confirmed, with risks", tone: "caution" }
        : { text: "Confirmed", tone: "good" };
    case "pending":
      if (!isLive) return { text: "Unfinished", tone: "neutral" };
      if (!driven && report.handOff) return { text: "Handed off", tone: "caution" };
      if (!driven) return { text: "Not running", tone: "caution" };
      return stalledSince ? { text: "Stalled", tone: "caution" } : { text: "Pending", tone: "working" };
    case "blocked":
      return {
        text: moved === "partial" ? "Partly done" : moved === "none" ? "Blocked" : "Result unknown",
        tone: "caution",
      };
    case "failed":
      return { text: "Failed", tone: "bad" };
    case "needs_operator":
      return { text: OUTCOMES.needs_operator, tone: "caution" };
  }
}

const movedIn = (report: BaseReport): string => motionOf(report) || "All of it has moved.";

export function rowOf(report: BaseReport, isLive: boolean): Row {
  const { operationId: id, action, intent: summary, outcome, currentStatus, refusals, risk, waivers } = report;
  const [reason] = [...refusals.map(({ message }) => message), ...(risk.length > waivers.length ? risk : [])];
  const status = `${motionOf(report)} ${currentStatus}. ${reason ?? ""}`.trim();
  return {
    ...{
      id,
      action,
      summary,
      outcome,
      badge: badgeOf(report, isLive),
      status: isLive ? status : withoutCommands(status),
    },
    ...{ memo: report.memo ?? null, planId: report.planId ?? null },
    ...{ startedAt: Date.parse(report.startedAt), updatedAt: Date.parse(report.updatedAt) },
  };
}

const stepsIn = ({ steps, payments }: AnyReport): ReportedStep[] =>
  steps.map(({ description, state, transactions }, index) => {
    const { operationId = null, reason = null, txId = null, chain } = payments?.[index] ?? {};
    const own = transactions.map((it) => ({ role: roleOf(it), depth: depthOf(it), txid: it.txid }));
    const paid = txId ? [{ role: `transaction on ${chain}`, depth: "", txid: txId }] : [];
    return { description, progress: progressOf(state), transactions: [...own, ...paid], operationId, reason };
  });

function factsIn({ action, network, memo, received, channelState, handOff, resource, payments }: AnyReport): Fact[] {
  const facts: [string, string | null | undefined][] = [
    ["Action", action],
    // A plan pays on any number of chains.
    ["Network", payments ? null : network],
    ["Memo", memo],
    ["Received", received && `${grouped(received.amount)} ${received.asset}`],
    ["Channel afterwards", channelState],
    ["Handed off to", handOff && (handOff.to === "wallet" ? "Another wallet" : "Sato OS")],
    ["The seller answered", resource && `HTTP ${resource.status}`],
  ];
  return facts.flatMap(([name, value]): Fact[] => (value ? [[name, value]] : []));
}

type Words = Omit<ReportView, keyof SourceView | "balances" | "incomplete">;

const blocks = ({ status }: CheckView): boolean => status === "failed" || status === "missing";

export function reportViewOf({ row, report: given, feeLimits, terms, unrecorded }: Reported, isLive: boolean): Words {
  if (!given)
    return {
      ...{
        row,
        unrecorded,
        headline: "This recording does not show what moved.",
        status: row.status,
        stalledSince: null,
      },
      ...{ steps: [], txIds: [], facts: [["Action", row.action]], fees: { previewed: null, paid: null } },
      ...{ failedChecks: [], reasons: [], risks: [], next: [], commands: [] },
    };
  const report: AnyReport = given;
  const { outcome, fees, currentStatus, stalledSince = null } = report;
  const said = (text: string): string => (isLive ? text : withoutCommands(text));
  const steps = stepsIn(report).map((step) => ({ ...step, reason: step.reason && said(step.reason) }));
  const listed = new Set(steps.flatMap(({ transactions }) => transactions.map(({ txid }) => txid)));
  const reasons = report.refusals.map(({ rule, message }): Fact => [rule, said(message)]);
  const [risks, next] = [report.risk.map(said).filter(Boolean), isLive ? nextOf(report) : []];
  const limits = feeLimits ?? (fees && positive(fees.limit) ? { [fees.asset]: fees.limit } : {});
  // A recording of the first release holds no fees, which is not to say that none were paid.
  const hasFees = isLive || !fees || positive(fees.limit) || positive(fees.paid);
  // Another pack's `checks` may be anything.
  const checks = isStpAction(report.action) ? (report.checks ?? []) : [];
  const sentences = [...next, ...reasons.map(([, message]) => message), ...risks];
  const isHalfDone =
    isStpAction(report.action) &&
    outcome === "blocked" &&
    report.moved === "partial" &&
    steps[0]?.progress === "done" &&
    steps.at(-1)?.progress !== "done";
  return {
    ...{ row, unrecorded, stalledSince, steps, reasons, risks, next, facts: factsIn(report) },
    headline: `${OUTCOMES[outcome]}. ${movedIn(report)}${isEndangered(report) ? ` The channel is ${report.channelState}.` : ""}`,
    status: `${currentStatus}.`,
    txIds: report.txIds.filter((txid) => !listed.has(txid)),
    fees: {
      previewed: amountsIn(limits) || null,
      paid: hasFees ? feesPaidIn(report) || (fees ? "Nothing" : null) : null,
    },
    failedChecks: checks.filter(blocks).map(({ id, status, message }) => ({ id, status, message: said(message) })),
    commands: isLive ? [...commandsIn(sentences, row.id, terms), ...(isHalfDone ? remainderIn(sentences) : [])] : [],
  };
}
