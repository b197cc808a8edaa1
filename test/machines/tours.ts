import fc from "fast-check";
import type { AnyStateMachine } from "xstate";
import { CHECKS } from "./checks.ts";
import { walks, type Choice } from "./choices.ts";
import { ANSWERS, SITUATIONS, type Situation } from "./claims.ts";
import { FAULTS } from "./faults.ts";
import { inputFor, inputsOf } from "./inputs.ts";
import { ACCEPTED, LOST, lostIn, meet, PASS, perform, PROVEN_LOST, REFUSE, reply, say, see } from "./script.ts";
import {
  DISPUTED,
  DRAINED,
  HOURS,
  PAID,
  PROVEN_PUT_OFF,
  STUCK_SWEEP,
  UNBACKED,
  unmined,
  type Line,
  type Script,
} from "./script.ts";
import { begin, follow, type Walk } from "./walk.ts";

// Scripts for the paths that chance takes too rarely.

const LATE = meet("the deadline has come");
const STAGES = ["in the mempool", "one leg mined", "two legs mined", "all mined"] as const;
const DONE = [...ACCEPTED, see("booked")];

const OPERATION: Script[] = [
  DONE,
  [REFUSE],
  [say("abandon")],
  [PASS, reply("unsent"), say("abandon")],
  [{ reply: "unsent", times: 6 }],
  [PASS, reply("rejected")],
  [PASS, reply("rejected by the policy")],
  [...DISPUTED, see("booked")],
  [...DISPUTED, see("nothing", { during: "reconciling" })],
  [...DISPUTED, see("nothing", { during: "reconciling", withheld: true })],
  DRAINED,
  [...PROVEN_LOST, ...PROVEN_PUT_OFF, PASS],
  [{ plannerInput: "a wallet that asks its user" }, reply("rejected"), see("nothing", { during: "reconciling" })],
  [PASS, reply("interrupted"), see("booked")],
  [...ACCEPTED, say("abandon"), PASS],
  [...ACCEPTED, see("wrong amount")],
  [...ACCEPTED, see("misbooked")],
  [...ACCEPTED, see("unanchored")],
  [...ACCEPTED, see("booked", meet("the L1 indexer is down"))],
  [...ACCEPTED, see("all mined", meet("the wallet is down", "the deadline has come"))],
  ...STAGES.map((phase) => [...ACCEPTED, see(phase, LATE)]),
  ...STAGES.map((phase) => [...ACCEPTED, see(phase), see("nothing")]),
  [...LOST, say("applied"), see("booked")],
  [...LOST, say("not_applied"), see("booked")],
  [...UNBACKED, say("RECHECK"), see("nothing"), say("not_applied"), see("nothing")],
  [PASS, { reply: "unknown", delayMs: HOURS }, say("not_applied"), see("nothing")],
  [...PROVEN_LOST, say("abandon")],
  [...PROVEN_LOST, PASS, reply("rejected for now"), say("abandon")],
  [...PROVEN_LOST, REFUSE, see("nothing")],
  [...PROVEN_LOST, PASS, reply("rejected")],
  [PAID, say("applied, wrongly"), say("RECHECK"), PAID, say("applied, earlier")],
  [PAID, say("not_applied"), PAID, reply("accepted"), see("booked")],
  [PAID, say("abandon")],
  [...PROVEN_LOST, PAID],
  [...lostIn("mainnet"), PASS],
  [...lostIn("a wallet that asks its user"), PASS],
];

const CLAIM: Script[] = [
  [{ claim: "ripe", times: 3 }, { claim: "claim in the mempool" }, { claim: "claim mined" }],
  [{ claim: "ripe" }, { answer: "no answer" }, say("abandon")],
  [...STUCK_SWEEP, unmined(500, { times: 4 }), { claim: "claim mined" }],
  [{ claim: "ripe", claimant: "nobody" }, say("RECHECK")],
  ...ANSWERS.map((answer): Script => [{ claim: "ripe", saved: true, answer, times: 5 }]),
  ...(["wallet", "nobody"] as const).map((claimant): Script => [{ claim: "ripe", saved: true, claimant, times: 3 }]),
  [{ ...meet("the wallet is down"), claim: "ripe", saved: true, answer: "no answer", times: 4 }],
];

/** A plan that runs to its end, and one that is refused at each of its steps. */
const PLAN: Script[] = [
  [{ times: 12 }],
  ...[0, 3, 6].map((times) => [{ times }, REFUSE]),
  [PASS, reply("unsent"), ...LOST, see("nothing", { times: 9 })],
  [...DISPUTED, see("nothing", { times: 9 })],
  [PAID, say("applied, earlier"), { times: 9 }],
];

const DRILL: Script[] = [
  [{ times: 6 }, { claim: "ripe", times: 3 }, { claim: "claim mined" }],
  [{ times: 5 }, { answer: "refused" }],
  [{ times: 6 }, { claim: "ripe", saved: true, times: 4 }, { claim: "claim mined" }],
  [PASS, PASS, reply("unsent"), ...LOST, see("nothing", { times: 9 })],
  [PASS, ...DISPUTED, see("nothing", { times: 9 })],
];

const BREACH: Line = { situation: "a revoked commitment" };

/** A look is a scan and then a full read. A situation that begins between the two is met by the full read first. */
const WATCH: Script[] = [
  ...FAULTS.map(({ name }) => [{ ...meet(name), times: 2 }, { times: 2 }]),
  ...FAULTS.map(({ name }) => [{ ...meet(name), ...BREACH, saved: true, answer: "no answer" as const, times: 5 }]),
  ...(Object.keys(SITUATIONS) as Situation[]).map((situation) => [{ times: 3 }, { situation, times: 7 }]),
  ...[false, true].flatMap((saved) =>
    ANSWERS.flatMap((answer) => [
      [{ ...BREACH, saved, answer, times: 6 }],
      [{ ...BREACH, saved, times: 3 }, { answer, times: 2 }, { times: 2 }],
    ]),
  ),
];

function scriptsOf({ id, implementations: { actors } }: AnyStateMachine): Script[] {
  if ("send" in actors) return OPERATION;
  if (id === "punish-drill") return DRILL;
  if (id === "watch") return WATCH;
  if ("instruct" in actors) return CLAIM;
  if (id === "force-close") return [...PLAN, [{ times: 3 }, ...CLAIM[0]!]];
  return "observe" in actors ? [] : PLAN;
}

/** The scripted walks of a registered machine, or of a copy of one. */
export function* tours(machine: AnyStateMachine): Generator<Walk[]> {
  // A later step of a plan differs only in waiting where a first one refuses, which the random walks cover.
  const inputs = inputsOf(machine.id).filter((input) => !(input as { index?: number }).index);
  for (const input of inputs) for (const script of scriptsOf(machine)) yield perform(begin(machine, input), script);
  for (const { input, script } of CHECKS.filter((check) => check.machine === machine.id)) {
    yield perform(begin(machine, input), script);
  }
}

export const wander = (machine: AnyStateMachine, [pick, choices]: [number, Choice[]]) =>
  follow(begin(machine, inputFor(machine.id, pick), choices[0]!.phase), choices);

export const sampleWalks = (seed: number, numRuns: number) => fc.sample(walks, { seed, numRuns });
