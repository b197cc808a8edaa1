import type { Amount } from "../../machines/model/amount.ts";
import { nameOf } from "../../machines/model/asset.ts";
import type { ChannelState, Leg } from "../../machines/model/attempt.ts";
import { refusal, type Refusal } from "../../machines/model/codes.ts";
import type { AnyMove, Network } from "../../machines/model/move.ts";
import { refusalsOf, type Check } from "../../machines/rules/check.ts";
import { strandedRisks } from "../../machines/rules/claim.ts";
import { actionOf, PLANS, usesL2 } from "../../machines/rules/moves/index.ts";
import { legConfirmed, objection } from "../../machines/rules/reconcile.ts";
import { isSighted } from "../../machines/steps/anomalies.ts";
import type { Moved, Outcome, Standing } from "../kit/action.ts";
import type { Run } from "../runtime/records.ts";
import { waiversIn, type Itinerary } from "./itinerary.ts";
import { stepsOf, type StepView } from "./steps.ts";

export interface StepReport {
  action: string;
  description: string;
  /** `planned`, a state of the operation's machine, or how it ended. */
  state: string;
  attempts: number;
  transactions: Leg[];
  resvId: string | null;
  /** Who says that the transactions are this step's. */
  attribution: "wallet" | "inferred" | "person" | null;
}

/** The specification's output fields, and what a caller needs to act on them. */
export interface StpReport extends Standing {
  network: Network;
  asset: { name: string; amount: Amount };
  from: string;
  to: string;
  channelId: string | null;
  channelState: ChannelState | null;
  resvId: string | null;
  currentStatus: string;
  nextCheck: string | null;
  risk: string[];
  steps: StepReport[];
  /** The latest gate's checks. */
  checks: Check[];
}

function reportStep(move: AnyMove, step: StepView | undefined): StepReport {
  const { sighting, reply } = step?.attempt ?? {};
  return {
    action: actionOf(move),
    description: PLANS[move.kind].describe(move),
    state: step?.state ?? "planned",
    attempts: step?.attempts ?? 0,
    transactions: sighting?.found ? sighting.legs : (step?.claim?.sighting?.legs ?? []),
    resvId: (reply?.result === "accepted" ? reply.reservationId : null) ?? sighting?.reservation?.id ?? null,
    attribution: sighting?.principal?.attribution ?? null,
  };
}

function movedBy({ ending, attempt, attempts, claim }: StepView): Moved {
  if (ending === "confirmed") return "all";
  if (claim) return claim.sighting?.taken ? "partial" : attempts > 0 ? "unknown" : "none";
  if (ending === "failed" || !attempt) return "none";
  return ending === null && attempt.sighting?.found && !attempt.sighting.replaced ? "partial" : "unknown";
}

function standingOf(done: boolean, steps: readonly StepView[], planned: number): { outcome: Outcome; moved: Moved } {
  const last = steps.at(-1);
  const each = steps.map(movedBy);
  if (done && last?.ending === "confirmed" && steps.length === planned) return { outcome: "confirmed", moved: "all" };
  const moved = each.includes("unknown") ? "unknown" : each.every((it) => it === "none") ? "none" : "partial";
  if (!done) return { outcome: last?.state === "needsOperator" ? "needs_operator" : "pending", moved };
  return { outcome: last?.ending === "failed" && moved === "none" ? "failed" : "blocked", moved };
}

/** The decisions that the last read does not contradict, as flags. Abandoning is always one. */
function decisionsFor({ attempt }: StepView): string[] {
  if (!attempt || !isSighted(attempt)) return ["--abandon"];
  const { candidates, principal, misdirected, booked } = attempt.sighting;
  // Naming the transaction again changes nothing once a person has named it, or when its amount is what is wrong.
  const open = principal?.attribution === "person" || misdirected || booked === "wrongly" ? [] : candidates.slice(0, 3);
  return [
    ...open.map((txid) => `--applied ${txid}`),
    ...(objection({ decision: "not_applied" }, attempt) ? [] : ["--not-applied"]),
    "--abandon",
  ];
}

function nextCheckOf(run: Run, step: StepView | undefined): string | null {
  if (run.tree.root.done) return null;
  if (!step || step.ending) return "The wallet and the Core Node";
  if (step.state === "needsOperator") {
    const commands = decisionsFor(step).map((flags) => `stp resolve ${run.id} ${flags}`);
    return `A person must look at the wallet and the chains, then run: ${commands.join(", or: ")}`;
  }
  if (step.state === "gating" || step.state === "pausing") return "The safety checks, on fresh evidence";
  if (step.claim) {
    const left = step.claim.sighting?.blocksLeft;
    return left && step.order.move.kind === "sweep"
      ? `L1, where ${left} blocks of the delay are left`
      : "Each transaction of the claim, on L1";
  }
  const sighting = step.attempt?.sighting;
  if (!sighting?.found) return "The wallet, the Core Node and both chains, against the state before the request";
  const leg = sighting.legs.find((it) => !legConfirmed(it));
  if (!leg) return "The wallet's safety snapshot";
  return `The ${leg.role} on ${leg.layer === "btc_l1" ? "L1" : "SatoshiNet"}${leg.txid ? `: ${leg.txid}` : ""}`;
}

/** Only the Core Node knows its terms, and a plan that cannot read them would choose the same opening every time. */
const OTHER_TERMS =
  "The Core Node's fees may rule this opening out. If it fails again, use stp.open with a larger amount_sats.";

const NOT_RESTORED =
  "If neither the backup nor the Core Node has the channel's latest state, only the Core Node's operator can free its funds.";

const NOT_REBUILT = "If the wallet cannot rebuild on that output, only the Core Node's operator can free it.";

function risksOf({ order, attempt, ending, abandoned, claim }: StepView): string[] {
  const sighting = attempt?.sighting;
  const step = actionOf(order.move);
  const dropped = sighting?.legs.find(({ txid, visible }) => !visible && txid && txid === sighting.principal?.txid);
  return [
    ...(claim?.sighting && ending === "confirmed" ? strandedRisks(claim.sighting) : []),
    !!sighting?.breach &&
      `The Core Node broadcast the revoked commitment ${sighting.breach} during ${step}. stp watch punishes it, and says how that stands.`,
    sighting?.principal?.attribution === "inferred" &&
      `The wallet did not name the transaction of ${step}; that ${sighting.principal.txid} is ours is inferred from its effect.`,
    dropped &&
      ending === null &&
      !sighting?.replaced &&
      `${dropped.txid} has left the mempool. It may come back, so nothing is sent again.`,
    ending === "abandoned" &&
      `A person abandoned ${step}. It may have moved, or may still: check the chains before repeating it.`,
    ending === "failed" && (order.move.kind === "open" || order.move.kind === "reopen") && OTHER_TERMS,
    (ending === "failed" || ending === "abandoned") && order.move.kind === "restore" && NOT_RESTORED,
    (ending === "failed" || ending === "abandoned") && order.move.kind === "rebuild" && NOT_REBUILT,
    ending !== "abandoned" &&
      abandoned.length > 0 &&
      `A request for ${step} was given up as lost. If it arrives after all, the engine stops and reports it.`,
  ].filter((risk) => typeof risk === "string");
}

const ENDED: Record<string, string> = {
  confirmed: "Done, and proven by the chains",
  blocked: "Refused before sending",
  failed: "The request did nothing",
  abandoned: "Abandoned by a person",
};

const isUrgent = ({ rule }: Refusal): boolean => rule === "REVOKED_COMMITMENT_SEEN" || rule === "TRANSACTION_STUCK";

export function reportRun(run: Run, plan: Itinerary): StpReport {
  if (run.abandoned) return abandonedReport(plan.network);
  const steps = stepsOf(run.tree);
  const last = steps.at(-1);
  const reports = plan.moves.map((move, index) => reportStep(move, steps[index]));
  const channel =
    // A step that does not read SatoshiNet cannot judge the channel.
    last && (last.claim ?? (usesL2(last.order.move) ? last.attempt : null))?.sighting?.channel;
  const standing = standingOf(run.tree.root.done, steps, plan.moves.length);
  // A workflow may be at work, or stop, between its steps.
  const between = !last || (last.ending === "confirmed" && standing.outcome !== "confirmed");
  const own = run.tree.root.context as { refusals?: Refusal[] };
  // Until a step has confirmed, the channel's other problems are mostly the step's own work in progress.
  const problems =
    last?.ending === "confirmed"
      ? (channel?.problems ?? [])
      : ((last?.claim ?? last?.attempt)?.sighting?.channel.problems ?? []).filter(isUrgent);
  const waivers = waiversIn(steps.flatMap((step) => step.checks));
  const waiting =
    last?.state === "gating" ? refusalsOf(last.checks) : last?.ending ? [] : (last?.attempt?.sighting?.gaps ?? []);
  const position =
    plan.moves.length > 1 && standing.outcome !== "confirmed"
      ? `Step ${Math.max(steps.length, 1)} of ${plan.moves.length}: `
      : "";
  return {
    ...standing,
    network: plan.network,
    asset: { name: nameOf(plan.asset), amount: plan.amount },
    from: plan.from,
    to: plan.to,
    channelId: channel?.id ?? plan.channelId,
    channelState: last?.ending === "confirmed" ? (channel?.state ?? null) : null,
    txIds: [...new Set(reports.flatMap(({ transactions }) => transactions.flatMap(({ txid }) => txid ?? [])))],
    resvId: reports.findLast(({ resvId }) => resvId)?.resvId ?? null,
    currentStatus: position + (between ? run.tree.root.description : (ENDED[last.state] ?? last.description)),
    nextCheck: nextCheckOf(run, last),
    risk: [
      ...steps.flatMap(risksOf),
      ...problems.map(({ message }) => message),
      ...waivers.map((waiver) => `The policy waives the ${waiver} check.`),
    ],
    refusals: between ? (own.refusals ?? []) : last.refusals.length ? last.refusals : waiting,
    waivers,
    steps: reports,
    checks: last?.checks ?? [],
  };
}

export const bareReport = (standing: Standing, currentStatus: string, network: StpReport["network"]): StpReport => ({
  ...standing,
  network,
  asset: { name: "", amount: "0" },
  from: "",
  to: "",
  channelId: null,
  channelState: null,
  resvId: null,
  currentStatus,
  nextCheck: standing.outcome === "pending" || standing.outcome === "needs_operator" ? currentStatus : null,
  risk: [],
  steps: [],
  checks: [],
});

/** For an operation that another program started, with an action that this one lacks. */
export const unknownReport = (action: string, done: boolean, network: Network): StpReport =>
  bareReport(
    { outcome: done ? "blocked" : "needs_operator", moved: "unknown", txIds: [], refusals: [], waivers: [] },
    `Only the program that has the action ${action} can say how it stands`,
    network,
  );

/** For an operation that this release cannot run. */
export function haltedReport(id: string, why: string, network: Network): StpReport {
  const refusals = [refusal("OPERATION_HALTED", "running", "halted", why)];
  return {
    ...bareReport({ outcome: "needs_operator", moved: "unknown", txIds: [], refusals, waivers: [] }, "Halted", network),
    nextCheck: `Resume it with the program that started it, or run: stp resolve ${id} --abandon`,
  };
}

/** For an operation that a person ended without its machine. */
export const abandonedReport = (network: Network): StpReport => ({
  ...bareReport(
    { outcome: "blocked", moved: "unknown", txIds: [], refusals: [], waivers: [] },
    "Abandoned by a person",
    network,
  ),
  risk: ["A person abandoned this. It may have moved, or may still: check the chains before repeating it."],
});

/** Kept for the built-in actions, so that no later one takes the name of a user's. */
export const isBuiltIn = (action: string): boolean => /^(stp|wallet)\./.test(action);
