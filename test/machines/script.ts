import { awaitedBy } from "../../src/runtime/tree.ts";
import { CALM, type Choice } from "./choices.ts";
import { txid } from "./moves.ts";
import type { Phase } from "./phases.ts";
import { stateOf, advance, type Walk } from "./walk.ts";
import { ledgerEntry } from "./world.ts";

/** One answer or event. It is repeated for as long as the root stays in `during`, or else `times` times. */
export type Line = Partial<Choice> & { during?: string; times?: number };
export type Script = Line[];

const REPEATS_MAX = 30;

/** Every point of a scripted walk. Timers fire when an answer needs them to, so a script does not mention them. */
export function perform(start: Walk, script: Script): Walk[] {
  const points = [start];
  const here = () => points.at(-1)!;
  for (const { during, times = during ? REPEATS_MAX : 1, ...line } of script) {
    for (let count = 0; count < times && !here().tree.root.done && (!during || stateOf(here()) === during); count++) {
      const { effects, timers } = awaitedBy(here().tree);
      if (line.act !== "event" && effects.length + timers.length === 0) break;
      if (line.act !== "event" && timers.length > 0) points.push(advance(here(), { ...CALM, pick: 1 }));
      points.push(advance(here(), { ...CALM, ...line }));
    }
  }
  return points;
}

export const HOURS = 7_200_000;
export const PASS: Line = {};
export const meet = (...faults: string[]): Line => ({ faults });
export const reply = (name: Choice["reply"]): Line => ({ reply: name });
export const see = (phase: Phase, rest: Line = {}): Line => ({ phase, drifts: true, ...rest });
export const say = (event: Choice["event"]): Line => ({ act: "event", event });

export const REFUSE = meet("the wallet is on testnet");
export const ACCEPTED: Script = [PASS, reply("accepted")];
export const LOST: Script = [PASS, reply("unknown")];
/** Leaves an operation about to run its gate for a retry. */
export const PROVEN_LOST: Script = [...LOST, see("nothing", { during: "reconciling" })];
/** The wallet refuses in words that may be the Core Node's. */
export const DISPUTED: Script = [PASS, reply("rejected through the SDK")];
/** A refusal of that kind that may pass, and then the proof that the request did nothing. */
export const PROVEN_PUT_OFF: Script = [
  PASS,
  reply("rejected through the SDK, for now"),
  see("nothing", { during: "reconciling" }),
];
const DRAIN: Line = {
  edit: ({ activity }) => activity.ledger.push(ledgerEntry("descending", { l2TxId: txid("drain") })),
};
/** An opening is refused after its drain, and nothing else follows. */
export const DRAINED: Script = [...DISPUTED, see("nothing", { ...DRAIN, during: "reconciling" })];
/** The silence of a lost request, in a setting that forbids a retry. */
export const lostIn = (plannerInput: Choice["plannerInput"]): Script =>
  PROVEN_LOST.map((line) => ({ ...line, plannerInput }));
/** Leaves an operation with a person, after an acceptance that nothing backs. */
export const UNBACKED: Script = [...ACCEPTED, see("nothing"), see("nothing", { during: "reconciling" })];
/** Leaves an operation with a person, before anything was sent. */
export const PAID = meet("the wallet has paid already");
/** Leaves a sweep that was broadcast at 2 sat/vB in the mempool, hours later. */
export const STUCK_SWEEP: Script = [{ claim: "ripe", estimate: 2, times: 2 }, { delayMs: HOURS }];
export const unmined = (estimate: Choice["estimate"], rest: Line = {}): Line => ({
  claim: "claim in the mempool",
  estimate,
  ...rest,
});
