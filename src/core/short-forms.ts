import type { BaseIntent } from "./intent-view.ts";
import type { BaseReport } from "./operation-status.ts";

// What a model or a webhook needs of a report or an intent. A model pays for each token, at every call.

/** More of a list than this is left to the full form. */
const LIST_MAX = 10;
const LONG_ONLY = [
  "checks",
  "steps",
  "payments",
  "txIds",
  "from",
  "to",
  "channelId",
  "resvId",
  "network",
  "startedAt",
  "asset",
];
/** A caller may branch on these, so they stay when they are empty. */
const ALWAYS = ["refusals", "risk", "nextCheck"];

const isEmpty = (value: unknown): boolean => value === null || (Array.isArray(value) && value.length === 0);
const isPassed = ({ status }: { status: string }): boolean => status === "verified" || status === "attested";

interface Optional {
  checks?: { status: string }[];
  payments?: { state: string }[];
}

/** Leaves out the checks that passed, the steps of what is confirmed, the payments that are paid, and what is empty. */
export function shortReport(report: BaseReport & Optional): object {
  const { steps, txIds, payments } = report;
  const rest = Object.entries(report).filter(
    ([key, value]) => !LONG_ONLY.includes(key) && (ALWAYS.includes(key) || !isEmpty(value)),
  );
  const open = payments?.filter(({ state }) => state !== "paid" && state !== "waiting") ?? [];
  const isConfirmed = report.outcome === "confirmed";
  const isCut = Math.max(txIds.length, payments ? open.length : steps.length) > LIST_MAX;
  return {
    ...Object.fromEntries(rest),
    txIds: txIds.slice(0, payments ? 3 : LIST_MAX),
    steps:
      payments || isConfirmed ? [] : steps.slice(0, LIST_MAX).map(({ description, state }) => ({ description, state })),
    ...(open.length > 0 && { payments: open.slice(0, LIST_MAX) }),
    ...((isCut || (payments && txIds.length > 3)) && { more: "Lists are cut short. Call status with detail: true." }),
  };
}

/** Leaves out the checks that passed, and all but the first steps of a long plan. */
export function shortIntent(intent: BaseIntent & Pick<Optional, "checks">): object {
  const { checks, steps } = intent;
  return {
    ...intent,
    steps: steps.slice(0, LIST_MAX),
    ...(steps.length > LIST_MAX && { more_steps: steps.length - LIST_MAX }),
    ...(checks && { checks: checks.filter((check) => !isPassed(check)) }),
  };
}
