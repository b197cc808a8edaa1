import type { Amount } from "../../../../machines/amount.ts";
import { nameOf } from "../../../../machines/stp/model/asset.ts";
import type { ChannelState, TrackedTx } from "../../../../machines/stp/model/attempt.ts";
import type { Refusal } from "../../../../machines/refusal.ts";
import type { AnyStep } from "../../../../machines/stp/model/step.ts";
import { refusalsOf, type Check } from "../../../../machines/stp/rules/check.ts";
import { strandedRisks } from "../../../../machines/stp/rules/claim.ts";
import { UNLISTED_CHANNEL } from "../../../../machines/stp/rules/dead-ends.ts";
import {
  actionOf,
  drains,
  isRequest,
  layerOf,
  PLAN_RULES,
  usesL2,
} from "../../../../machines/stp/rules/steps/index.ts";
import { MAYBE_LOCKED, suggestsLockedCoins } from "../../../../machines/stp/rules/locked-coins.ts";
import type { Moved, Outcome, OutcomeSummary, SavedOperation } from "../../../core/action.ts";
import { adviceAtEnd, nextCheckOf } from "./advice.ts";
import { paidBy } from "../../../../machines/stp/rules/overcharge.ts";
import { feeRiskOf, feesOf } from "./fees.ts";
import { waiversIn, type StpPlan } from "../plan.ts";
import { policyNameOf } from "../policy-names.ts";
import { metUnlistedChannel, stepsOf, tookNoEffect, type StepProgress } from "./steps.ts";

/** A transaction that no chain has shown to be the step's has no more particular role than `transaction`. */
type ReportedTx = Omit<TrackedTx, "role"> & { role: string };

export interface StepReport {
  action: string;
  description: string;
  /** `planned`, a state of the operation's machine, or how it ended. */
  state: string;
  attempts: number;
  transactions: ReportedTx[];
  /** In sats, once the chains have shown it. */
  feesPaid: Amount | null;
  resvId: string | null;
  /** Who says that the transactions are this step's. */
  attribution: "wallet" | "inferred" | "person" | null;
}

/** The specification's output fields, and what a caller needs to act on them. */
export interface StpReport extends OutcomeSummary {
  asset: { name: string; amount: Amount };
  from: string;
  to: string;
  channelId: string | null;
  channelState: ChannelState | null;
  resvId: string | null;
  steps: StepReport[];
  /** The latest gate's checks. */
  checks: Check[];
}

/** A transaction that the wallet has named is listed even while no chain shows it, since it may still confirm. */
function transactionsOf(step: AnyStep, { attempt, claim, adopted, ending }: StepProgress): ReportedTx[] {
  if (!isRequest(step)) return claim?.status?.trackedTxs ?? [];
  const trackedTx = { role: "transaction", layer: layerOf(step), required: 1 };
  if (adopted) return [{ ...trackedTx, txid: adopted, visible: true, confirmations: 1 }];
  if (attempt?.status?.found) return attempt.status.trackedTxs;
  const named = attempt?.reply?.result === "accepted" && ending !== "failed" ? attempt.reply.txs : [];
  return named.flatMap(({ layer, txid }) =>
    layer === trackedTx.layer ? { ...trackedTx, txid, visible: false, confirmations: 0 } : [],
  );
}

function reportStep(step: AnyStep, progress: StepProgress | undefined): StepReport {
  const { status, reply } = progress?.attempt ?? {};
  const paid = progress && paidBy(progress);
  return {
    action: actionOf(step),
    description: PLAN_RULES[step.kind].describe(step),
    state: progress?.state ?? "planned",
    attempts: progress?.attempts ?? 0,
    transactions: progress ? transactionsOf(step, progress) : [],
    feesPaid: paid?.complete ? paid.sats : null,
    resvId: (reply?.result === "accepted" ? reply.reservationId : null) ?? status?.reservation?.id ?? null,
    attribution: progress?.adopted ? "person" : (status?.mainTx?.attribution ?? null),
  };
}

function movedBy({ ending, attempt, attempts, claim, checks }: StepProgress): Moved {
  if (ending === "confirmed") return "all";
  // The watcher and the wallet send claims too, so an output that an unknown transaction has spent may be ours.
  if (claim) return claim.status?.taken ? "partial" : attempts > 0 || claim.status?.contestedAt ? "unknown" : "none";
  if (!attempt && refusalsOf(checks).some(({ rule }) => rule === "POSSIBLE_DUPLICATE")) return "unknown";
  if (ending === "failed" || !attempt) return "none";
  if (ending === "drained") return "partial";
  return ending === null && attempt.status?.found && !attempt.status.replaced ? "partial" : "unknown";
}

function outcomeOf(done: boolean, begun: readonly StepProgress[], planned: number): { outcome: Outcome; moved: Moved } {
  const last = begun.at(-1);
  const each = begun.map(movedBy);
  if (done && last?.ending === "confirmed" && begun.length === planned) return { outcome: "confirmed", moved: "all" };
  const moved = each.includes("unknown") ? "unknown" : each.every((it) => it === "none") ? "none" : "partial";
  if (!done) return { outcome: last?.state === "needsOperator" ? "needs_operator" : "pending", moved };
  return { outcome: last?.ending === "failed" && moved === "none" ? "failed" : "blocked", moved };
}

/**
 * Advice for an opening that the Core Node refused. Only it knows its fees, and if the engine cannot read them, a retry
 * would ask for the same amount again.
 */
const OTHER_TERMS =
  "The Core Node's fees may rule this opening out. If it fails again, use stp.open with a larger amount_sats.";

const NOT_RESTORED =
  "If neither the backup nor the Core Node has the channel's latest state, only the Core Node's operator can free its funds.";

const NOT_REBUILT = "If the wallet cannot rebuild on that output, only the Core Node's operator can free it.";

function risksOf(progress: StepProgress): string[] {
  const { stepInput, attempt, ending, abandoned, claim } = progress;
  const status = attempt?.status;
  const action = actionOf(stepInput.step);
  const dropped = status?.trackedTxs.find(({ txid, visible }) => !visible && txid && txid === status.mainTx?.txid);
  return [
    ...(claim?.status && ending === "confirmed" ? strandedRisks(claim.status) : []),
    !!status?.breach &&
      `The Core Node broadcast the revoked commitment ${status.breach} during ${action}. stp watch punishes it, and says how that stands.`,
    status?.mainTx?.attribution === "inferred" &&
      `The wallet did not name the transaction of ${action}; that ${status.mainTx.txid} is ours is inferred from its effect.`,
    dropped &&
      ending === null &&
      !status?.replaced &&
      `${dropped.txid} has left the mempool. It may come back, so nothing is sent again.`,
    !!attempt && suggestsLockedCoins(attempt, progress.checks) && MAYBE_LOCKED,
    ending === "abandoned" &&
      `A person abandoned ${action}. It may have moved, or may still: check the chains before repeating it.`,
    metUnlistedChannel(progress)
      ? ending !== "confirmed" && !status?.found && UNLISTED_CHANNEL
      : tookNoEffect(progress) && drains(stepInput.step) && OTHER_TERMS,
    (ending === "failed" || ending === "abandoned") && stepInput.step.kind === "restore" && NOT_RESTORED,
    (ending === "failed" || ending === "abandoned") && stepInput.step.kind === "rebuild" && NOT_REBUILT,
    ending !== "abandoned" &&
      abandoned.length > 0 &&
      `A request for ${action} was given up as lost. If it arrives after all, the engine stops and reports it.`,
  ].filter((risk) => typeof risk === "string");
}

const ENDED: Record<string, string> = {
  confirmed: "Done, and proven by the chains",
  blocked: "Refused before sending",
  failed: "The request did nothing",
  drained: "No channel was opened",
  abandoned: "Abandoned by a person",
};

/** A cancellation and a person's `--abandon` reach a step that waits at its gate as the same event. */
const STOPPED_UNSENT: Refusal = {
  rule: "CANCELLED",
  limit: "not cancelled",
  observed: "cancelled",
  message: "It was cancelled or given up, so nothing more of it is sent.",
};

const isUrgent = ({ rule }: Refusal): boolean => rule === "REVOKED_COMMITMENT_SEEN" || rule === "TRANSACTION_STUCK";

/** Adds the advice to the refusal that states the verdict. */
function advised(refusals: Refusal[], advice: string | null): Refusal[] {
  const verdict = refusals.find(({ rule }) => rule === "NOT_APPLIED") ?? refusals.at(-1);
  return refusals.map((it) =>
    it === verdict && advice ? { ...it, message: `${it.message.replace(/(?<![.!?])$/, ".")} ${advice}` } : it,
  );
}

/** The fields that the plan alone gives. */
export const reportPlan = (plan: StpPlan): Omit<StpReport, keyof OutcomeSummary> & Pick<StpReport, "network"> => ({
  network: plan.network,
  asset: { name: nameOf(plan.asset), amount: plan.amount },
  from: plan.from,
  to: plan.to,
  channelId: plan.channelId,
  channelState: null,
  resvId: null,
  checks: [],
});

export function reportRun(run: Pick<SavedOperation, "id" | "tree">, plan: StpPlan): StpReport {
  const begun = stepsOf(run.tree);
  const last = begun.at(-1);
  const reports = plan.steps.map((step, index) => reportStep(step, begun[index]));
  const channel =
    // A step that does not read SatoshiNet cannot judge the channel.
    last && (last.claim ?? (usesL2(last.stepInput.step) ? last.attempt : null))?.status?.channel;
  const summary = outcomeOf(run.tree.root.done, begun, plan.steps.length);
  // A workflow may be at work, or stop, between its steps.
  const between = !last || (last.ending === "confirmed" && summary.outcome !== "confirmed");
  const own = run.tree.root.context as { refusals?: Refusal[] };
  // Until a step has confirmed, the channel's other problems are mostly the step's own work in progress.
  const problems =
    last?.ending === "confirmed"
      ? (channel?.problems ?? [])
      : ((last?.claim ?? last?.attempt)?.status?.channel.problems ?? []).filter(isUrgent);
  const waivers = waiversIn(begun.flatMap((progress) => progress.checks));
  const waiting =
    last?.state === "gating" ? refusalsOf(last.checks) : last?.ending ? [] : (last?.attempt?.status?.gaps ?? []);
  const abandoned = last?.resolution?.decision.decision === "abandon" && !last.resolution.objection && !!last.ending;
  const isUnsent = abandoned && last.ending === "blocked";
  const ended = isUnsent
    ? "Stopped before anything more was sent"
    : last && ENDED[abandoned ? "abandoned" : last.state];
  const advice = adviceAtEnd(summary, plan, begun);
  const refused = between ? (own.refusals ?? []) : last.refusals.length ? last.refusals : waiting;
  const reasons = isUnsent ? [...refused, STOPPED_UNSENT] : refused;
  // Only a goal's last step delivers. Its earlier ones move the amount among the wallet's own places.
  const undelivered =
    ["enter", "exit"].includes(plan.machine) && summary.outcome === "blocked" && summary.moved === "partial";
  const position =
    plan.steps.length > 1 && summary.outcome !== "confirmed"
      ? `Step ${Math.max(begun.length, 1)} of ${plan.steps.length}: `
      : "";
  return {
    ...summary,
    ...reportPlan(plan),
    channelId: channel?.id ?? plan.channelId,
    channelState: last?.ending === "confirmed" ? (channel?.state ?? null) : null,
    txIds: [...new Set(reports.flatMap(({ transactions }) => transactions.flatMap(({ txid }) => txid ?? [])))],
    resvId: reports.findLast(({ resvId }) => resvId)?.resvId ?? null,
    currentStatus:
      position +
      (between ? run.tree.root.description : (ended ?? last.description)) +
      (summary.moved !== "none" && last?.ending === "failed" ? ", but earlier steps did" : ""),
    nextCheck: nextCheckOf(run, last),
    risk: [
      ...begun.flatMap((progress) => feeRiskOf(progress) ?? []),
      ...(advice && reasons.length === 0 ? [advice] : []),
      ...begun.flatMap(risksOf),
      ...problems.map(({ message }) => message),
      ...waivers.map((waiver) => `The policy waives the ${waiver} check.`),
    ],
    refusals: advised(reasons, advice),
    fees: feesOf(
      plan,
      begun,
      // A drain spends nothing of the wallet's.
      begun.map((progress) => movedBy(progress) !== "none" && !tookNoEffect(progress)),
    ),
    ...(last?.ending === "drained" && { undelivered: { sats: last.stepInput.step.amount } }),
    ...(undelivered && { undelivered: { [policyNameOf(plan.asset)]: plan.amount } }),
    ...(last?.state === "reconciling" && { resultUnknown: true }),
    waivers,
    steps: reports,
    checks: last?.checks ?? [],
  };
}
