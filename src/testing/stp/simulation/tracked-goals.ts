import type { Ledger } from "../devnet/index.ts";
import type { Report } from "../../../engine.ts";
import { allowanceOf, deliveryOf, type Goal } from "./goals.ts";
import {
  appliedAtMostOnce,
  confirmedIsTrue,
  fits,
  nothingApplied,
  payeeAgrees,
  stepsAreTrue,
  type Meant,
  type Request,
} from "./invariants.ts";

/** One goal that was put to the engine. The ledger knows its requests by `tag`, however late they arrive. */
export interface TrackedGoal {
  tag: string;
  goal: Goal;
  /** `null` when it was refused. */
  report: Report | null;
  /**
   * A request that arrived later than `settle_s`, the longest delay that the engine allows for. The engine noticed it,
   * so it is no violation.
   */
  lateDuplicate?: Meant;
  /** The wallet paid a higher fee rate than the plan's, or the Core Node took a fee that it had not truly quoted. */
  maybeOvercharged?: boolean;
  /** The Core Node charges other fees than the defaults, and its quote was lost at least once. */
  unquoted?: boolean;
  /** The store was restored from a backup that was made before it ended. */
  forgotten?: boolean;
  /** L1 was reorganized while it ran. */
  metReorg?: boolean;
  /** The fee market moved while it ran. */
  metFeeMove?: boolean;
}

/** These deliver no amount that the caller chose, or have no one request that does. */
const OPEN_ENDED = /^stp\.(recover|expand_all|punish|punish_drill|sweep)$/;

export const requestsOf = ({ tag }: TrackedGoal, { requests }: Pick<Ledger, "requests">): Request[] =>
  requests.filter((request) => request.tag === tag);

/**
 * What is wrong with one goal. Only its own requests are checked, so that a request which another goal allows cannot
 * hide a duplicate.
 */
export function checkGoal(tracked: TrackedGoal, ledger: Ledger): string | null {
  const { goal, report, lateDuplicate } = tracked;
  const own = { requests: requestsOf(tracked, ledger) };
  const unmoved = !report || report.outcome === "failed" || report.moved === "none";
  const delivered = report?.outcome === "confirmed" && !OPEN_ENDED.test(goal.action);
  // An entry that finds its whole amount at the channel's address splices nothing.
  const adopted = goal.action === "stp.enter" && !goal.input.unlock;
  return (
    appliedAtMostOnce(own, [
      ...allowanceOf(goal, Object.keys(ledger.assets)),
      ...(lateDuplicate ? [lateDuplicate] : []),
    ]) ??
    (lateDuplicate ? null : unmoved ? nothingApplied(own) : stepsAreTrue(own, report.steps)) ??
    (delivered && !adopted ? confirmedIsTrue(own, [deliveryOf(goal)]) : null) ??
    (goal.payment ? payeeAgrees(ledger, goal.payment, unmoved ? false : null) : null)
  );
}

/** The requests that a cap counts: each goal's delivery, once. */
export const deliveriesIn = (trackedGoals: TrackedGoal[], ledger: Pick<Ledger, "requests">): Request[] =>
  trackedGoals.flatMap((tracked) => {
    const delivery = deliveryOf(tracked.goal);
    // A deployment's amount is a supply that it makes, and only its fees count.
    if (delivery.op === "stp.deploy_runes") return [];
    return requestsOf(tracked, ledger).find((it) => it.applied && it.amount !== "" && fits(it, delivery)) ?? [];
  });
