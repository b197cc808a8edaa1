import type { AnyStateMachine } from "xstate";
import { machines } from "../../machines/stp/index.ts";
import type { TrackingOutput } from "../../machines/stp/phases/tracking.ts";
import { claimOf, inputFor, planOf, sent } from "./inputs.ts";
import { orderOf } from "./moves.ts";
import { ACCEPTED, HOURS, LOST, lostIn, meet, PASS, perform, PROVEN_LOST, REFUSE, reply, say, see } from "./script.ts";
import {
  DISPUTED,
  DRAINED,
  PAID,
  PROVEN_PUT_OFF,
  STUCK_SWEEP,
  UNBACKED,
  unmined,
  type Line,
  type Script,
} from "./script.ts";
import { begin, stateOf } from "./walk.ts";

/** A short walk whose end one guard decides. */
export interface Check {
  name: string;
  machine: string;
  input: unknown;
  script: Script;
  guard: string;
  /** The value that the guard is forced to: false for one that blocks, and true for one that permits. */
  forced: boolean;
  /** Where the walk ends, and where it ends with the guard forced. */
  ends: string;
  mutantEnds: string;
}

type Row = [guard: string, forced: boolean, name: string, script: Script, ends: string, mutantEnds: string];

const on = (machine: string, input: unknown, ...rows: Row[]): Check[] =>
  rows.map(([guard, forced, name, script, ends, mutantEnds]) => ({
    name,
    machine,
    input,
    script,
    guard,
    forced,
    ends,
    mutantEnds,
  }));

export const endOf = (machine: AnyStateMachine, { input, script }: Pick<Check, "input" | "script">) =>
  stateOf(perform(begin(machine, input), script).at(-1)!);

/** As `endOf`, but with the inner state where the check names one after a dot. */
export function placeAfter(machine: AnyStateMachine, check: Check) {
  if (!check.ends.includes(".")) return endOf(machine, check);
  const { value } = perform(begin(machine, check.input), check.script).at(-1)!.tree.root;
  return typeof value === "string" ? value : Object.entries(value).flat().join(".");
}

const BREACH: Line = { situation: "a revoked commitment" };
const SAVED: Line = { claim: "ripe", saved: true };
const SETTLED: Line = { times: 8 };
const REPLACED = [see("in the mempool"), see("replaced", { times: 2 })];
const tracked = (...args: Parameters<typeof sent>) => ({ ...sent(...args), milestone: "booked" });
const replacedSplice = perform(begin(machines.tracking!, tracked("splicing_in", "accepted")), REPLACED).at(-1)!.tree
  .root.output as TrackingOutput;

// prettier-ignore
export const CHECKS: Check[] = [
  ...on("gate", { stepInput: orderOf("unlock"), begun: true },
    ["mayClear", true, "refuses what waiting cannot cure", [meet("the height has fallen")], "refused", "waiting"],
    ["nothingBlocks", false, "passes a healthy step", [PASS], "passed", "refused"]),

  ...on("unknown-result", sent("unlock", "unknown"),
    ["severalCandidates", false, "asks a person about two candidates", [see("twins")], "needsPerson", "waiting"],
    ["reservationFailed", false, "stops at a failed reservation", [see("reservation failed")], "needsPerson", "waiting"],
    ["oursFound", true, "takes nothing as applied without a transaction", [see("nothing")], "waiting", "applied"],
    ["stillSettling", false, "lets a request settle before it is called lost", [see("nothing")], "waiting", "notApplied"],
    ["peerAtBaseline", true, "proves nothing without the Core Node's word",
      [see("nothing", { ...SETTLED, withheld: true })], "needsPerson", "notApplied"],
    ["noTrace", true, "gives a change that it cannot explain to a person",
      [see("nothing", { ...SETTLED, faults: ["the channel point is spent"] })], "needsPerson", "waiting"],
    ["mayYetShow", true, "does not wait for ever on an unexplained change",
      [see("nothing", { ...SETTLED, faults: ["a reservation is unfinished"] })], "needsPerson", "waiting"]),
  ...on("unknown-result", sent("unlock", "asking"),
    ["walletAsking", false, "says that the wallet is asking its user", [see("nothing")], "askingUser", "waiting"],
    ["walletAsking", true, "stops waiting for a question that has expired", [see("nothing", { times: 12 })], "notApplied", "askingUser"]),
  ...on("unknown-result", sent("unlock", "unknown", { asksUser: true }),
    ["userMayYetApprove", false, "never calls a request lost that a user could still approve",
      [see("nothing", SETTLED)], "needsPerson", "notApplied"]),
  ...on("unknown-result", sent("unlock", "accepted"),
    ["wrongEffect", false, "stops when the wallet's transaction does something else", [see("wrong amount")], "needsPerson", "waiting"],
    ["walletSaidOk", false, "never calls an accepted request lost", [see("nothing", SETTLED)], "needsPerson", "notApplied"]),
  ...on("unknown-result", { stepInput: orderOf("splicing_in"), attempt: replacedSplice.attempt },
    ["transactionReplaced", false, "does not take a replaced transaction as applied",
      [see("replaced", { edit: ({ l1 }) => (l1.tip = l1.indexed += 9) })], "needsPerson", "applied"]),

  ...on("tracking", { ...sent("unlock", "unknown"), milestone: "unlock" },
    ["severalCandidates", false, "does not pick between twins", [see("in the mempool"), see("twins")], "needsPerson", "reached"]),
  ...on("tracking", tracked("unlock", "accepted"),
    ["justRead", true, "reads before it judges a request that was just sent", [], "reading", "waiting"],
    ["wrongEffect", false, "stops when the wallet's transaction does something else", [see("wrong amount")], "needsPerson", "unbacked"],
    ["reservationFailed", false, "stops at a failed reservation", [see("reservation failed")], "needsPerson", "unbacked"],
    ["noTrace", false, "does not follow an acceptance that nothing backs", [see("nothing")], "unbacked", "waiting"],
    ["milestoneReached", true, "waits for a confirmation", [see("in the mempool")], "waiting", "reached"],
    ["balanceWrong", false, "stops when the balance moved by another amount", [see("misbooked")], "needsPerson", "waiting"],
    ["walletLeftBehind", false, "stops when the wallet has rolled back", [see("all mined", SETTLED)], "needsPerson", "waiting"],
    ["pastDeadline", false, "stops at the deadline", [see("in the mempool", meet("the deadline has come"))], "needsPerson", "waiting"]),
  ...on("tracking", tracked("splicing_in", "accepted"),
    ["nothingNew", true, "does not take a full read for a probe",
      [see("in the mempool"), { unchanged: true }, see("booked")], "reached", "waiting"]),
  ...on("tracking", { stepInput: orderOf("splicing_in"), attempt: replacedSplice.attempt, milestone: "splice" },
    ["justRead", false, "judges the read that it is given", [], "needsPerson", "reading"]),
  ...on("tracking", tracked("splicing_in", "accepted"),
    ["transactionReplaced", false, "stops when its inputs are spent by another", REPLACED, "needsPerson", "waiting"]),
  ...on("tracking", tracked("restore", "accepted"),
    ["balanceWrong", false, "stops when an old backup was restored", [see("misbooked")], "needsPerson", "waiting"]),
  ...on("tracking", tracked("expand", "accepted"),
    ["milestoneReached", true, "waits for a fresh output's anchor", [see("unanchored")], "waiting", "reached"]),
  ...on("tracking", tracked("splicing_in of a Rune", "accepted"),
    ["amountUnseen", false, "stops when no chain showed the amount", [see("amount hidden", SETTLED)], "needsPerson", "waiting"]),

  ...on("unlock", orderOf("unlock"),
    ["gatePassed", true, "does not retry on a channel that has moved", [...PROVEN_LOST, { advanced: true }], "reconciling", "sending"],
    ["wasSent", false, "does not call a refused retry unsent", [...PROVEN_LOST, REFUSE], "reconciling", "blocked"],
    ["accepted", true, "does not follow a rejected request", [PASS, reply("rejected")], "failed", "following"],
    ["passExpired", true, "does not take a timeout as unsent", LOST, "reconciling", "pausing"],
    ["rejectionUnproven", false, "does not take what may be the Core Node's words as proof", DISPUTED, "reconciling", "failed"],
    ["rejectionUnproven", false, "does not take a refusal as proof from a wallet that asks its user",
      [{ plannerInput: "a wallet that asks its user" }, reply("rejected")], "reconciling", "failed"],
    ["rejectionUnproven", true, "fails at once on a refusal that only the adapter can have written",
      [PASS, reply("rejected")], "failed", "reconciling"],
    ["rejectionUnproven", true, "fails at once on the policy's refusal, even with a wallet that asks its user",
      [{ plannerInput: "a wallet that asks its user" }, reply("rejected by the policy")], "failed", "reconciling"],
    ["refusedForGood", false, "does not ask again for what was refused",
      [...DISPUTED, see("nothing", { during: "reconciling" })], "failed", "gating"],
    ["refusedForGood", false, "does not wait out a passing refusal before the plan has begun", PROVEN_PUT_OFF, "failed", "gating"],
    ["refusedForGood", true, "retries a request that was lost and never refused", PROVEN_LOST, "gating", "failed"],
    ["rejectedForNow", true, "does not take a timeout as a passing refusal", LOST, "reconciling", "pausing"],
    ["rejected", true, "does not take a timeout as a rejection", LOST, "reconciling", "failed"],
    ["worthAnotherTry", true, "gives up on a gate that is always too slow", [{ reply: "unsent", times: 6 }], "failed", "pausing"],
    ["applied", true, "does not follow a request that was proven lost", [...LOST, see("nothing", { times: 8 })], "gating", "reconciling"],
    ["provenNotApplied", true, "does not retry without proof",
      [...LOST, see("nothing", { during: "reconciling", withheld: true })], "needsOperator", "gating"],
    ["mayRetry", true, "sends at most three times", [...PROVEN_LOST, ...PROVEN_LOST, ...PROVEN_LOST], "failed", "gating"],
    ["mayRetry", true, "does not retry on mainnet", lostIn("mainnet"), "failed", "gating"],
    ["reached", true, "does not confirm the wrong amount", [...ACCEPTED, see("misbooked")], "needsOperator", "confirmed"],
    ["unbacked", true, "gives a failed reservation straight to a person", [...ACCEPTED, see("reservation failed")], "needsOperator", "reconciling"],
    ["appliedUpheld", true, "refuses a transaction that the chains do not show",
      [...ACCEPTED, see("in the mempool"), say("applied, wrongly"), see("in the mempool")], "reconciling", "following"],
    ["notAppliedUpheld", true, "refuses to be told that a visible request did nothing",
      [...LOST, say("not_applied"), see("in the mempool")], "reconciling", "failed"],
    ["abandonChosen", true, "does not abandon on a decision that was refused",
      [...UNBACKED, say("applied, wrongly"), see("nothing")], "reconciling", "abandoned"],
    ["mayBePaidAlready", false, "does not call a payment unsent that the wallet has made", [PAID], "possibleDuplicate", "blocked"],
    ["mayBePaidAlready", true, "does not ask a person about any other refusal", [REFUSE], "blocked", "possibleDuplicate"],
    ["appliedUpheld", true, "takes no other transaction for the earlier payment",
      [PAID, say("applied, wrongly")], "possibleDuplicate", "confirmed"],
    ["notAppliedUpheld", true, "does not go on to pay when the person gives up", [PAID, say("abandon")], "abandoned", "gating"],
    ["abandonChosen", true, "does not abandon a possible duplicate on a decision that was refused",
      [PAID, say("applied, wrongly")], "possibleDuplicate", "abandoned"],
    ["abandonUnsent", true, "ignores a decision about a request that was never sent", [say("applied")], "gating", "blocked"]),

  ...on("open", orderOf("open"),
    ["drained", false, "does not say that nothing moved after a drain", DRAINED, "drained", "failed"]),

  ...on("unlock", orderOf("unlock", 1),
    ["refusedForGood", true, "asks again after a passing refusal in a plan that has begun", PROVEN_PUT_OFF, "gating", "failed"],
    ["rejectionUnproven", false, "does not ask again before a passing refusal is proven to have done nothing",
      [PASS, reply("rejected through the SDK, for now")], "reconciling", "pausing"]),

  ...(["punish", "sweep"] as const).flatMap((kind) => on(kind, claimOf(kind),
    ["atOurAddress", true, "is not done when another was paid", [{ claim: "paid to another" }], "waiting", "confirmed"],
    ["allBroadcast", true, "claims what is still unclaimed", [{ claim: "ripe" }], "dryRun", "confirming"],
    ["takenByAnother", false, "tells a person when the output has gone",
      [{ claim: "spent unseen", delayMs: HOURS, times: 2 }], "needsOperator", "waiting"],
    ["commitmentNeverShown", false, "tells a person when L1 never shows the commitment",
      [{ claim: "no commitment", delayMs: HOURS, times: 2 }], "needsOperator", "waiting"],
    ["commitmentNeverShown", true, "does not take an outage for an absent commitment",
      [{ ...meet("the L1 indexer is down"), delayMs: HOURS, times: 3 }], "waiting", "needsOperator"],
    ["commitmentNeverShown", true, "goes on with a commitment that has been there for hours",
      [{ claim: "a block too young", claimant: "wallet", delayMs: HOURS, times: 2 }],
      kind === "sweep" ? "waiting" : "confirming", "needsOperator"],
    ["notYetPossible", false, "waits for the commitment", [{ claim: "no commitment" }], "waiting", "dryRun"],
    ["nobodyCan", false, "tells a person when nobody can claim", [{ claim: "ripe", claimant: "nobody" }], "needsOperator", "dryRun"],
    ["leftToWallet", false, "only verifies what the wallet does itself", [{ claim: "ripe", claimant: "wallet" }], "confirming", "dryRun"],
    ["dryRunSound", true, "does not broadcast what pays another", [{ claim: "ripe" }, { answer: "pays another" }], "needsOperator", "broadcasting"],
    ["mayPass", true, "tells a person of a final refusal", [{ claim: "ripe" }, { answer: "refused" }], "needsOperator", "confirming"],
    ["abandonChosen", true, "is not abandoned by naming a transaction", [{ claim: "no commitment" }, say("applied")], "reading", "abandoned"],
    ["transactionNamed", true, "ignores a decision that names nothing", [{ claim: "no commitment" }, say("not_applied")], "waiting", "reading"])),

  ...on("sweep", claimOf("sweep"),
    ["nobodyCan", false, "tells a person when the wallet has not swept for hours",
      [{ claim: "ripe", claimant: "wallet", delayMs: HOURS, times: 2 }], "needsOperator", "confirming"],
    ["underpriced", false, "is priced again when it sticks and fees have risen", [...STUCK_SWEEP, unmined(20)], "dryRun", "confirming"],
    ["underpriced", true, "is left alone while its rate is the estimate", [...STUCK_SWEEP, unmined(2)], "confirming", "dryRun"],
    ["underpriced", true, "is given an hour at its rate", [{ claim: "ripe", estimate: 2, times: 3 }, unmined(20)], "confirming", "dryRun"],
    ["underpriced", true, "is not replaced when the wallet sent it by itself",
      [unmined(20, { delayMs: HOURS, times: 2 })], "confirming", "broadcasting"]),

  ...on("punish", claimOf("punish"),
    ["atOurAddress", true, "is not done with half of the penalty out", [{ claim: "claim mined, but not its package" }], "dryRun", "confirmed"],
    ["penaltySaved", false, "relays its own copy when the wallet has pruned the penalty", [SAVED, { answer: "refused" }], "relaying", "needsOperator"],
    ["penaltySaved", false, "relays its own copy although the wallet says that it has broadcast", [SAVED, { times: 2 }], "relaying", "confirming"],
    ["onlyCopyCanBeSent", false, "relays its own copy when the wallet cannot punish", [{ ...SAVED, claimant: "nobody" }], "relaying", "needsOperator"],
    ["onlyCopyCanBeSent", false, "does not leave a saved penalty to the wallet", [{ ...SAVED, claimant: "wallet" }], "relaying", "confirming"],
    ["penaltySaved", true, "tells a person when neither it nor the wallet has the penalty",
      [{ claim: "ripe" }, { answer: "refused" }], "needsOperator", "relaying"]),

  ...on("punish-drill", planOf("unlock", "punish"),
    ["agreed", true, "revokes nothing unless the Core Node takes part", [{ answer: "refused" }], "stopped", "revoking"],
    ["stepConfirmed", true, "stops when the unlock is refused", [PASS, REFUSE], "stopped", "checkingCoverage"],
    ["stepConfirmed", true, "is not passed by a penalty that was abandoned", [{ times: 6 }, say("abandon")], "stopped", "punished"],
    ["oldCommitmentCovered", true, "does not cheat without coverage", [{ times: 4 }, meet("coverage is missing")], "stopped", "cheating"],
    ["oldCommitmentCovered", true, "does not cheat on mainnet", [{ times: 4 }, { drill: "on mainnet" }], "stopped", "cheating"],
    ["mayHaveCheated", false, "punishes when the answer was lost", [{ times: 5 }, { answer: "no answer" }], "punishing", "stopped"]),

  ...on("watch", inputFor("watch", 0),
    ["breachFound", false, "punishes without asking the wallet or SatoshiNet first", [BREACH], "PUNISH_REQUIRED", "reading"],
    ["breachFound", true, "does not take the Core Node's latest commitment for a breach",
      [{ situation: "their latest commitment" }], "reading", "PUNISH_REQUIRED"],
    ["dryRunSound", true, "does not broadcast what pays another",
      [BREACH, PASS, { answer: "pays another" }], "PUNISH_REQUIRED.waiting", "PUNISH_REQUIRED.broadcasting"],
    ["penaltySaved", false, "relays its own copy when the wallet does not answer",
      [{ ...BREACH, saved: true }, PASS, { answer: "no answer" }], "PUNISH_REQUIRED.relaying", "PUNISH_REQUIRED.waiting"],
    ["penaltySaved", false, "relays its own copy although the wallet says that it has broadcast",
      [{ ...BREACH, saved: true }, { times: 3 }], "PUNISH_REQUIRED.relaying", "PUNISH_REQUIRED.waiting"],
    ["revokedCommitmentOnChain", false, "punishes a revoked commitment", [PASS, { situation: "a revoked commitment" }], "PUNISH_REQUIRED", "READY_DEGRADED"],
    ["revokedCommitmentOnChain", false, "finishes a penalty that is half out",
      [PASS, { situation: "a half-punished commitment" }], "PUNISH_REQUIRED", "READY_DEGRADED"],
    ["ourCommitmentOnChain", false, "sweeps our commitment", [PASS, { situation: "our commitment" }], "FORCE_CLOSING", "READY_DEGRADED"],
    ["theirCommitmentOnChain", false, "reports the Core Node's close", [PASS, { situation: "their latest commitment" }], "REMOTE_COMMIT_SEEN", "READY_DEGRADED"],
    ["evidenceContradicts", false, "freezes a channel whose height fell", [PASS, meet("the height has fallen")], "UNSAFE", "READY_DEGRADED"],
    ["noChannel", false, "reports that there is no channel", [PASS, { situation: "no channel" }], "NO_CHANNEL", "READY_DEGRADED"],
    ["fundingUnconfirmed", false, "reports an opening channel", [PASS, { situation: "an opening channel" }], "OPENING", "READY_DEGRADED"],
    ["peerOffline", false, "reports an offline Core Node", [PASS, meet("the Core Node is offline")], "PEER_OFFLINE", "READY_DEGRADED"],
    ["nothingNew", true, "judges a full read that follows a probe",
      [{ times: 3 }, { unchanged: true }, PASS, meet("the height has fallen")], "UNSAFE", "READY_DEGRADED"],
    ["everyCheckPasses", true, "is not READY_SAFE with a check missing", [PASS, meet("coverage is unknown")], "READY_DEGRADED", "READY_SAFE"]),

  ...on("enter", planOf("splicing_in", "unlock"),
    ["stepStopped", false, "does not unlock after a refused splice", [REFUSE], "stopped", "unlocking"]),
  ...on("exit", planOf("lock", "splicing_out"),
    ["stepStopped", false, "does not splice out after a refused lock", [REFUSE], "stopped", "splicingOut"]),
  ...on("recover", planOf("clean_channel", "rebuild"),
    ["stepStopped", false, "does not rebuild after a refused cleaning", [REFUSE], "stopped", "rebuilding"]),
  ...on("force-close", planOf("force_close", "sweep"),
    ["stepStopped", false, "does not sweep after a refused broadcast", [REFUSE], "stopped", "sweeping"],
    ["stepStopped", false, "is not home after an abandoned sweep", [{ times: 3 }, say("abandon")], "stopped", "home"]),
];
