import type { ChannelWatch } from "../../../machines/stp/rules/watch.ts";
import Table from "cli-table3";
import { grouped, positive } from "../../../machines/amount.ts";
import { quantity } from "../../../machines/stp/model/asset.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import type { BaseIntent } from "../../core/intent-view.ts";
import type { PaymentsReport } from "../../core/payments/report.ts";
import type { Intent } from "../../engine.ts";
import type { PurchaseReport } from "../../packs/x402/report.ts";
import { isStpAction } from "../../packs/stp/reports/reporter.ts";

/** A table whose columns from `numericFrom` on are amounts. */
export function tableOf(head: string[], rows: string[][], numericFrom = head.length): string {
  const colAligns = head.map((_, index) => (index < numericFrom ? "left" : "right"));
  const table = new Table({ head, colAligns, style: { head: [], border: [], compact: true } });
  table.push(...rows.map((row) => row.map((cell, index) => (index < numericFrom ? cell : grouped(cell)))));
  return table.toString();
}

/** An ISO time to the minute. */
export const minuteOf = (time: string): string => time.slice(0, 16).replace("T", " ");

export const listed = (title: string, items: string[]): string[] =>
  items.length > 0 ? [title, ...items.map((it) => `  - ${it}`)] : [];

export const describeChecks = (checks: { id: string; status: string; message: string }[]): string[] =>
  checks.map((it) => `  ${it.status.padEnd(8)} ${it.id.padEnd(21)} ${it.message}`);

const LAYERS: Record<string, string> = { btc_l1: "L1", satoshinet: "SatoshiNet" };

function describeTransaction({
  role,
  layer,
  txid,
  visible,
  confirmations,
  required,
  final,
}: BaseReport["steps"][number]["transactions"][number]): string {
  const mined =
    final === undefined ? `${confirmations}/${required} confirmations` : final ? "final" : "mined, not final";
  const depth = !txid ? "not yet made" : `${visible ? mined : "not visible"}, ${txid}`;
  return `      ${role} on ${LAYERS[layer] ?? layer}: ${depth}`;
}

const SYMBOLS: Record<string, string> = {
  planned: " ",
  confirmed: "✓",
  blocked: "✗",
  failed: "✗",
  abandoned: "?",
  needsOperator: "?",
};

export const describeSteps = ({ steps }: BaseReport): string[] =>
  steps.flatMap(({ state, description, transactions }) => [
    `  ${SYMBOLS[state] ?? "…"} ${description}`,
    ...transactions.map(describeTransaction),
  ]);

const OUTCOMES = {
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

function describeFees({
  fees,
  moved,
  feesPaid = {},
}: BaseReport & Partial<Pick<PaymentsReport, "feesPaid">>): string[] {
  const ofPlan = Object.entries(feesPaid).map(([asset, amount]) => `${grouped(amount)} ${asset}`);
  if (ofPlan.length > 0) return [`Fees paid: ${ofPlan.join(", ")}.`];
  if (!fees || (moved === "none" && !positive(fees.paid))) return [];
  const unread = positive(fees.unread)
    ? `, and up to ${grouped(fees.unread)} ${fees.asset} that the chains have not shown`
    : "";
  return [`Fees paid: ${grouped(fees.paid)} ${fees.asset}${unread}.`];
}

const SHOWN_LENGTH_MAX = 2_000;

/** Each line is marked, so that a seller's text cannot pass for the engine's. */
function describeResource({ resource }: BaseReport & Partial<Pick<PurchaseReport, "resource">>): string[] {
  if (!resource) return [];
  const { status, untrustedBody, encoding } = resource;
  const isShown = encoding === "text" && untrustedBody.length <= SHOWN_LENGTH_MAX;
  const lines = isShown
    ? untrustedBody.split(/\r?\n/).map((line) => `  | ${line}`)
    : ["  It is long or not text. Add --json to get it."];
  return [`The seller answered HTTP ${status}:`, ...lines];
}

export function describeReport(report: BaseReport): string {
  const { outcome, intent, operationId, currentStatus, moved, refusals, risk, nextCheck, driven } = report;
  const { startedAt, updatedAt, stalledSince } = report;
  const undriven = outcome === "pending" && !driven && !nextCheck?.includes("stp resume");
  // What it waits for is shown even then if it names a command or an operation, since resuming alone would not help.
  const next = [
    ...(!undriven || /stp |op_/.test(nextCheck ?? "") ? [nextCheck] : []),
    undriven && "Nothing is driving it. Go on with: stp resume",
  ];
  const motion = moved === "partial" && nextCheck === null ? "Part of it has moved." : MOVED[moved];
  return [
    `${OUTCOMES[outcome]}: ${intent} (${operationId}).`,
    `Started ${minuteOf(startedAt)} UTC${nextCheck === null ? `, ended ${minuteOf(updatedAt)} UTC` : ""}.`,
    ...(stalledSince ? [`It has made no progress since ${minuteOf(stalledSince)} UTC.`] : []),
    ...describeSteps(report),
    ...(report.steps.length === 0 ? listed("Transactions:", report.txIds) : []),
    ...describeFees(report),
    ...(outcome === "confirmed" && isStpAction(report.action) ? [] : [`${currentStatus}. ${motion}`.trim()]),
    ...listed(
      "Why:",
      refusals.map(({ message, rule }) => `(${rule}) ${message}`),
    ),
    ...listed("Risks:", risk),
    ...describeResource(report),
    ...next.flatMap((line) => (line ? `Next: ${line}` : [])),
  ].join("\n");
}

function balancesTable({ balances }: Intent): string[] {
  if (!balances) return [];
  const places = [
    ["l1", "L1"],
    ["channel", "Channel"],
    ["satoshinet", "SatoshiNet"],
  ] as const;
  const rows = places.flatMap(([key, place]) => {
    const [before, after] = [balances.before[key] ?? {}, balances.after[key] ?? {}];
    const assets = Object.keys({ ...before, ...after }).filter(
      (asset) => asset === "sats" || before[asset] !== after[asset],
    );
    return assets.map((asset) => [place, asset, before[asset] ?? "0", after[asset] ?? "0"]);
  });
  return [tableOf(["Where", "Asset", "Before", "After"], rows, 2)];
}

function describeStpPlan(intent: Intent): string[] {
  const steps = intent.steps.flatMap(({ description, fees }, index) => [
    `  ${index + 1}. ${description}`,
    ...fees.map(({ what, sats, estimate }) => `       ${what}: ${estimate ? "up to " : ""}${quantity(sats)}`),
  ]);
  const rate = intent.fee_rate === null ? "" : `, at ${intent.fee_rate} sat/vB`;
  return [...steps, `Fees: up to ${quantity(intent.fees_sats)}${rate}.`, ...balancesTable(intent)];
}

export function describeIntent(intent: BaseIntent): string {
  const steps = intent.steps.length > 1 ? intent.steps.map(({ description }, at) => `  ${at + 1}. ${description}`) : [];
  const terms = [...steps, ...intent.review.map(([label, text]) => `  ${label}: ${text}`)];
  return [
    `${intent.summary} (${intent.network}).`,
    ...(isStpAction(intent.action) ? describeStpPlan(intent as Intent) : terms),
    ...listed("A person must approve it:", intent.approval),
    ...listed("Risks:", [...intent.risks, ...intent.waivers.map((waiver) => `The policy waives the ${waiver} check.`)]),
  ].join("\n");
}

export function describeWatch({ state, alarm, blocksRemaining, problems }: ChannelWatch): string {
  const blocks = blocksRemaining === null ? "" : `, ${blocksRemaining} blocks remaining`;
  const head = `${new Date().toISOString()} ${alarm ? "ALARM " : ""}${state}${blocks}`;
  return (
    problems.length > 0
      ? listed(
          head,
          problems.map(({ message }) => message),
        )
      : [head]
  ).join("\n");
}
