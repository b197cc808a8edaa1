import type { InstructionResult, Attempt, Reply } from "../../../../machines/stp/model/attempt.ts";
import type { Refusal } from "../../../../machines/stp/model/codes.ts";
import type { AnyStep } from "../../../../machines/stp/model/step.ts";
import type { StepContext } from "../../../../machines/stp/operations/context.ts";
import { CHECK_GUARDS, checksBehind, type CheckGuard } from "../../../../machines/stp/phases/gate-guards.ts";
import { isBlocking, type Check } from "../../../../machines/stp/rules/check.ts";
import type { Claim } from "../../../../machines/stp/rules/claim.ts";
import { actionOf } from "../../../../machines/stp/rules/steps/index.ts";
import { WALLET_SHOWS } from "../../../../machines/stp/rules/progress.ts";
import { anomaly, isConfirmed } from "../../../../machines/stp/rules/reconcile.ts";
import { ATTEMPTS_MAX } from "../../../../machines/stp/rules/timing.ts";
import type { Taken } from "../../../runtime/taken.ts";

/** What a guard may have looked at. Each machine has only some of it. */
interface Seen extends Partial<StepContext> {
  checks?: Check[];
  attempt?: Attempt | null;
  claim?: Claim;
  milestone?: string;
  steps?: AnyStep[];
  finished?: StepContext[];
  /** The result of what the state invoked. */
  output?: unknown;
}

type Words = string | ((seen: Seen) => string | undefined);
/** What it means when the guard holds, and when it does not. */
type Reason = [holds: Words, fails: Words];

const messages = (refusals: Refusal[] | undefined): string => (refusals ?? []).map((it) => it.message).join(" ");
const seconds = (ms: number | undefined): string => `${Math.round((ms ?? 0) / 100) / 10} s`;
const both = (words: Words): Reason => [words, words];

const odd = ({ attempt }: Seen): string | undefined => (attempt?.status ? anomaly(attempt.status)?.message : undefined);
const quiet = ({ attempt }: Seen): string =>
  `Nothing has shown for ${seconds(attempt?.quietMs)}, and proof takes over ${seconds(attempt?.limits.settleMs)}.`;
const refused = ({ output }: Seen): string => messages((output as { refusals?: Refusal[] }).refusals);
const answered = ({ output }: Seen): string => {
  const answer = output as InstructionResult;
  return answer.ok ? "The wallet did as asked." : `The wallet did not: ${answer.error}`;
};
const decided = ({ resolution }: Seen): string =>
  resolution?.objection?.message ?? `The person's decision is: ${resolution?.decision.decision ?? "none"}.`;

function replied({ output }: Seen): string {
  const reply = output as Reply;
  if (reply.result === "accepted") return "The wallet accepted the request.";
  if (reply.result === "unsent") return "The gate's pass ran out before the request left.";
  if (reply.result === "rejected" && reply.refusals) return messages(reply.refusals);
  return reply.result === "rejected"
    ? `The wallet refused: ${reply.error}`
    : `The request may or may not have been carried out: ${reply.error}`;
}

function trackedTxs({ attempt, claim }: Seen): string {
  const all = (attempt ?? claim)?.status?.trackedTxs ?? [];
  const each = all.map((trackedTx) =>
    isConfirmed(trackedTx)
      ? `The ${trackedTx.role} has confirmed.`
      : trackedTx.visible
        ? `The ${trackedTx.role} has ${trackedTx.confirmations} of ${trackedTx.required} confirmations.`
        : `The ${trackedTx.role} is not visible.`,
  );
  return each.join(" ") || "It makes no transaction of its own.";
}

function traces({ attempt }: Seen): string {
  const it = attempt?.status;
  if (it?.found) return "The request's effect shows.";
  if (it?.reservation) return `The wallet has reservation ${it.reservation.id} for it.`;
  return messages(it?.gaps) || "The wallet, the Core Node or the channel has changed since the request.";
}

function nextInPlan({ steps, finished }: Seen): string | undefined {
  const next = steps?.[finished?.length ?? 0];
  return steps && (next ? `The plan's next step is ${actionOf(next)}.` : "The plan has no step left.");
}

/** The gate's guard for a check is explained by that check's own message. */
const checkReason = (guard: CheckGuard): Reason =>
  both(({ checks = [] }) => {
    const own = checksBehind(guard, checks);
    const telling = own.some(isBlocking) ? own.filter(isBlocking) : own;
    return [...new Set(telling.map(({ message }) => message))].join(" ") || "No such check applies to this step.";
  });

const GATE_REASONS: Record<string, Reason> = {
  ...Object.fromEntries(CHECK_GUARDS.map((guard) => [guard, checkReason(guard)])),
  nothingBlocks: ["No check is missing or failed.", "A check is missing or failed."],
  mayClear: ["What blocks it may clear by itself, so the gate waits.", "Waiting will not clear what blocks it."],
};

/** By guard, for every machine but the gate. */
const REASONS: Record<string, Reason> = {
  gatePassed: ["No check blocks it.", "A check blocks it, or the channel is no longer as the proof found it."],
  mayBePaidAlready: [
    "The chains show this payment, and the store does not know it.",
    ({ output }) =>
      (output as { checks: Check[] }).checks
        .filter(({ id }) => id === "duplicate")
        .map(({ message }) => message)
        .join(" ") || "The chains were not searched for this payment.",
  ],
  wasSent: ["An earlier request may have reached the wallet.", "No request has reached the wallet."],
  accepted: both(replied),
  rejectionUnproven: [
    ({ output }) =>
      `The wallet refused (${(output as { error: string }).error}), but it can say so after the request has taken effect.`,
    "It is not a refusal that could have come after the request took effect.",
  ],
  passExpired: [replied, "The request left in time."],
  rejectedForNow: [
    "The plan has begun, and this refusal may clear.",
    "It is not a passing refusal in a plan that has begun.",
  ],
  rejected: [
    (seen) => `Nothing can have moved. ${replied(seen)}`,
    "It is not one of the refusals that come before anything can move.",
  ],
  worthAnotherTry: ["The plan has begun, or tries are left.", `It has been tried ${ATTEMPTS_MAX} times.`],
  applied: [
    "The request took effect, so it is followed and never sent again.",
    "No transaction with its effect was found.",
  ],
  provenNotApplied: [
    "It is proven that the request did nothing.",
    (seen) => `There is no proof, so no retry. ${refused(seen)}`,
  ],
  drained: [
    "The wallet emptied the channel's address on SatoshiNet before it refused.",
    "Nothing was spent from the channel's address on SatoshiNet.",
  ],
  refusedForGood: [
    "The wallet refused it, and would refuse it again.",
    "The wallet did not refuse it, or the plan has begun and the refusal may clear.",
  ],
  mayRetry: [
    "It is within the number and the age allowed for retries.",
    "Too many requests were lost, or too long ago, or this is mainnet, where a person approves each.",
  ],
  reached: ["The chains show this milestone.", (seen) => refused(seen) || "The chains do not show this milestone."],
  unbacked: ["Nothing backs the wallet's answer.", "The request has left a trace."],
  appliedUpheld: both(decided),
  notAppliedUpheld: both(decided),
  abandonChosen: ["The person chose to abandon it.", "The person did not choose to abandon it."],
  abandonUnsent: ["The person abandoned it before anything was sent.", "The person did not choose to abandon it."],

  severalCandidates: [odd, "At most one new transaction could be ours."],
  wrongEffect: [odd, "The wallet named no transaction that does something else."],
  reservationFailed: [odd, "No reservation for it has failed."],
  transactionReplaced: [odd, "No other transaction has replaced it."],
  oursFound: [
    ({ attempt }) =>
      `${attempt?.status?.mainTx?.txid ?? "The wallet's state"} is new since the baseline and has this request's effect. Sending again would repeat it, so there is no retry.`,
    "Nothing new has this request's effect.",
  ],
  noTrace: ["Nothing shows that the request arrived.", traces],
  stillSettling: [(seen) => `${quiet(seen)} The request could still arrive, so there is no retry yet.`, quiet],
  walletAsking: [
    "The wallet is asking its user, and that time does not count.",
    "The wallet is not known to be asking its user.",
  ],
  userMayYetApprove: [
    "This wallet's user may approve the request at any time, so there is no retry.",
    "This wallet keeps no request for later.",
  ],
  walletSaidOk: ["The wallet accepted it, so it is never sent again.", "The wallet never accepted it."],
  peerAtBaseline: [
    "The Core Node is as it was before the request.",
    "The Core Node's state is unknown, and a retry needs it.",
  ],
  mayYetShow: ["It may still show, so it is watched and not sent again.", "It has been watched long enough."],
  justRead: ["There is a read to judge.", "Nothing has been read since the request."],
  nothingNew: ["The probe showed no change, so nothing else was read.", "Everything was read."],
  milestoneReached: both((seen) =>
    seen.milestone === WALLET_SHOWS
      ? `${trackedTxs(seen)} The wallet ${seen.attempt?.status?.walletShows === "yes" ? "shows" : "does not show"} the step.`
      : trackedTxs(seen),
  ),
  balanceWrong: ["The balances did not change as they should have.", "No balance contradicts the step."],
  amountUnseen: ["It confirmed, and no indexer showed how much moved.", "The amount has shown, or still may."],
  walletLeftBehind: [
    "It confirmed, and the wallet is still at its old commitment.",
    "The wallet has not fallen behind the chain.",
  ],
  pastDeadline: ["The plan's deadline has passed.", "The plan's deadline is still ahead."],

  atOurAddress: both(trackedTxs),
  underpriced: [
    "The sweep has waited an hour, and the estimate has risen above its rate.",
    "No sweep is waiting at too low a rate.",
  ],
  allBroadcast: ["Every transaction of the claim is out.", "The claim is not all out yet."],
  takenByAnother: ["Something else has spent the output.", "Nothing else is known to have taken the output."],
  commitmentNeverShown: ["L1 has not shown the commitment for hours.", "L1 shows the commitment, or still may."],
  notYetPossible: [
    ({ claim }) =>
      claim?.status?.blocksLeft
        ? `${claim.status.blocksLeft} blocks of the delay are left.`
        : "L1 does not yet show an output to claim.",
    "The output can be claimed now.",
  ],
  onlyCopyCanBeSent: [
    "This wallet takes no instruction to punish, and the engine has its own copy of the penalty.",
    "The wallet takes the instruction, or the engine has no copy of the penalty.",
  ],
  nobodyCan: ["This wallet cannot make the claim.", "This wallet can make the claim."],
  leftToWallet: ["Only the wallet itself can broadcast it.", "The engine can have it broadcast."],
  dryRunSound: [
    "What the wallet built pays our own address.",
    (seen) => `There is no sound dry run. ${answered(seen)}`,
  ],
  penaltySaved: ["The engine has its own copy of the penalty.", "The engine has no copy of the penalty."],
  mayPass: ["The wallet's error may pass.", "Asking again cannot help."],
  transactionNamed: ["The person named a transaction to look at.", "The person named no transaction."],

  nextStepIsOpen: both(nextInPlan),
  nextStepIsReopen: both(nextInPlan),
  nextStepIsExpand: both(nextInPlan),
  nextStepIsExpandAll: both(nextInPlan),
  nextStepIsSplicingIn: both(nextInPlan),
  nextStepIsRestore: both(nextInPlan),
  nextStepIsCleanChannel: both(nextInPlan),
  nextStepIsRebuild: both(nextInPlan),
  nextStepIsUnlock: both(nextInPlan),
  nextStepIsLock: both(nextInPlan),
  nextStepIsLockWithExpand: both(nextInPlan),
  stepStopped: [
    ({ finished }) => `A step ended as ${finished?.at(-1)?.ending ?? ""}. ${messages(finished?.at(-1)?.refusals)}`,
    "No step has stopped.",
  ],
  stepConfirmed: ["The step confirmed.", (seen) => `The step did not confirm. ${refused(seen)}`],
  agreed: both(answered),
  mayHaveCheated: ["The Core Node may have broadcast it, so it must be punished.", answered],
  oldCommitmentCovered: ["The height advanced, and the wallet holds a penalty.", "The wallet shows no penalty for it."],
};

const reasonsOf = (machineId: string): Record<string, Reason> => (machineId === "gate" ? GATE_REASONS : REASONS);

/** The guards that have a text for a machine. */
export const explainedGuards = (machineId: string): string[] => Object.keys(reasonsOf(machineId));

/** `undefined` for a guard with no text, which only a caller's own machine can have. */
export function reasonFor(guard: string, holds: boolean, { machineStep, context, event }: Taken): string | undefined {
  const words = reasonsOf(machineStep.machine.id)[guard]?.[holds ? 0 : 1];
  return (typeof words === "function" ? words({ ...(context as Seen), output: event.output }) : words)?.trim();
}
