import type { ChannelWatch } from "../../../machines/stp/rules/watch.ts";
import Table from "cli-table3";
import { grouped } from "../../../machines/amount.ts";
import { quantity } from "../../../machines/stp/model/asset.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import type { BaseIntent } from "../../core/intent-view.ts";
import type { Intent } from "../../engine.ts";
import type { PurchaseReport } from "../../packs/x402/report.ts";
import { isStpAction } from "../../packs/stp/reports/reporter.ts";
import {
  depthOf,
  feesPaidIn,
  motionOf,
  nextOf,
  OUTCOMES,
  progressOf,
  roleOf,
  type ReportedTransaction,
} from "../report-words.ts";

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

const describeTransaction = (transaction: ReportedTransaction): string =>
  `      ${roleOf(transaction)}: ${depthOf(transaction)}${transaction.txid ? `, ${transaction.txid}` : ""}`;

const SYMBOLS = { planned: " ", done: "✓", stopped: "✗", unknown: "?", working: "…" };

export const describeSteps = ({ steps }: BaseReport): string[] =>
  steps.flatMap(({ state, description, transactions }) => [
    `  ${SYMBOLS[progressOf(state)]} ${description}`,
    ...transactions.map(describeTransaction),
  ]);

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
  const { outcome, intent, operationId, currentStatus, refusals, risk, nextCheck } = report;
  const { startedAt, updatedAt, stalledSince } = report;
  const fees = feesPaidIn(report);
  return [
    `${OUTCOMES[outcome]}: ${intent} (${operationId}).`,
    `Started ${minuteOf(startedAt)} UTC${nextCheck === null ? `, ended ${minuteOf(updatedAt)} UTC` : ""}.`,
    ...(stalledSince ? [`It has made no progress since ${minuteOf(stalledSince)} UTC.`] : []),
    ...describeSteps(report),
    ...(report.steps.length === 0 ? listed("Transactions:", report.txIds) : []),
    ...(fees ? [`Fees paid: ${fees}.`] : []),
    ...(outcome === "confirmed" && isStpAction(report.action) ? [] : [`${currentStatus}. ${motionOf(report)}`.trim()]),
    ...listed(
      "Why:",
      refusals.map(({ message, rule }) => `(${rule}) ${message}`),
    ),
    ...listed("Risks:", risk),
    ...describeResource(report),
    ...nextOf(report).map((line) => `Next: ${line}`),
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
  // Most wallets start so, and among a server's logs the bare state would read as an error.
  const calm = state === "NO_CHANNEL" && !alarm ? ": the wallet has no STP channel, so there is none to watch" : "";
  const head = `${new Date().toISOString()} ${alarm ? "ALARM " : ""}${state}${blocks}${calm}`;
  return (
    problems.length > 0
      ? listed(
          head,
          problems.map(({ message }) => message),
        )
      : [head]
  ).join("\n");
}
