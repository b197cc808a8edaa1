import type { AnyStateMachine } from "xstate";
import type { Instruction, Reply, Request } from "../../machines/stp/model/attempt.ts";
import { refusal } from "../../machines/stp/model/codes.ts";
import type { Query } from "../../machines/stp/model/evidence.ts";
import type { StepKind, StepInput } from "../../machines/stp/model/step.ts";
import { startTree, stepTree } from "../../src/runtime/stepping.ts";
import { awaitedBy, nodesOf, type RunInput, type Tree } from "../../src/runtime/tree.ts";
import type { Choice } from "./choices.ts";
import { answerTo } from "./claims.ts";
import { EARLIER, orderOf, OURS, START, txid } from "./moves.ts";
import { layerOf, type Phase } from "./phases.ts";
import { stage, type Read } from "./reads.ts";

/** Where a machine has got to in a world that chance controls. */
export interface Walk {
  machine: AnyStateMachine;
  tree: Tree;
  now: number;
  phase: Phase;
  /** The stimulus that led here, with `taken` false if no machine wanted it. */
  last: {
    stimulus: RunInput;
    taken: boolean;
    stale?: true;
    read?: Read;
    request?: Request;
    instructed?: { kind: Instruction["kind"]; answer: Choice["answer"] };
  } | null;
}

export const EVENTS: Record<Choice["event"], { type: string; decision?: string; txid?: string }> = {
  RECHECK: { type: "RECHECK" },
  applied: { type: "RESOLVE", decision: "applied", txid: OURS },
  "applied, wrongly": { type: "RESOLVE", decision: "applied", txid: txid("unheard of") },
  "applied, earlier": { type: "RESOLVE", decision: "applied", txid: EARLIER },
  not_applied: { type: "RESOLVE", decision: "not_applied" },
  abandon: { type: "RESOLVE", decision: "abandon" },
};

const POLICY_REFUSAL = refusal("UNSUPPORTED_OPERATION", "reads", "a send", "The policy now allows only reads.");

/** The root's state, without the stage inside it. */
export const stateOf = ({ tree: { root } }: Walk) =>
  typeof root.value === "string" ? root.value : Object.keys(root.value)[0]!;

export const begin = (machine: AnyStateMachine, input: unknown, phase: Phase = "nothing"): Walk => ({
  machine,
  tree: startTree(machine, input, START),
  now: START,
  phase,
  last: null,
});

function apply(walk: Walk, stimulus: RunInput, notes: Partial<Walk["last"]> = {}): Walk {
  const tree = stepTree(walk.machine, walk.tree, stimulus, walk.now);
  return { ...walk, tree: tree ?? walk.tree, last: { ...notes, stimulus, taken: tree !== null } };
}

function observe(walk: Walk, activation: number, query: Query, choice: Choice): Walk {
  // The watcher and the drill read a ready channel for no move of their own.
  const { stepInput = orderOf("unlock") } = nodesOf(walk.tree.root).at(-1)!.context as {
    stepInput?: StepInput<StepKind>;
  };
  if (choice.unchanged && query.probe)
    return apply(walk, { type: "done", activation, output: { unchangedAt: walk.now } });
  const phase = query.since && choice.drifts ? choice.phase : walk.phase;
  const { read, evidence } = stage(stepInput, query, { ...choice, phase }, walk.now);
  const stimulus: RunInput = { type: "done", activation, output: evidence };
  return apply({ ...walk, phase, now: read.at + choice.delayMs }, stimulus, { read });
}

function instruct(walk: Walk, activation: number, instruction: Instruction, { answer, delayMs }: Choice): Walk {
  const stimulus: RunInput = { type: "done", activation, output: answerTo(instruction, answer) };
  return apply({ ...walk, now: walk.now + delayMs }, stimulus, { instructed: { kind: instruction.kind, answer } });
}

function send(walk: Walk, activation: number, request: Request, choice: Choice): Walk {
  const at = walk.now + choice.delayMs;
  const txs = [{ layer: layerOf(request.step), txid: OURS }];
  const unknown = { at, result: "unknown", error: "timeout", sentAt: walk.now } as const;
  const replies: Record<Choice["reply"], Reply | null> = {
    accepted: { at, result: "accepted", reservationId: "ours", txs },
    "accepted, with no ids": { at, result: "accepted", reservationId: null, txs: [] },
    unknown: { ...unknown, askingUntil: null },
    "unknown, asking the user": { ...unknown, askingUntil: at + 12_000 },
    interrupted: null,
    unsent: { at, result: "unsent" },
    "rejected for now": { at, result: "rejected", error: "locked", transient: true, source: "adapter" },
    rejected: { at, result: "rejected", error: "no", transient: false, source: "adapter" },
    "rejected by the policy": { at, result: "rejected", error: "", transient: false, refusals: [POLICY_REFUSAL] },
    "rejected through the SDK": { at, result: "rejected", error: "no", transient: false, source: "sdk" },
    "rejected through the SDK, for now": { at, result: "rejected", error: "not ready", transient: true, source: "sdk" },
  };
  const output = replies[choice.reply];
  const stimulus: RunInput = output
    ? { type: "done", activation, output }
    : { type: "error", activation, error: "interrupted" };
  return apply({ ...walk, now: at, phase: choice.phase }, stimulus, { request });
}

/** A result for something that is over, or of the wrong sort for something that is not. */
function staleStimulus({ tree }: Walk, { pick }: Choice): RunInput {
  const { effects, timers } = awaitedBy(tree);
  const activation = Math.max(0, tree.activations - (pick % 5));
  const isIn = (awaited: { activation: number }[]) => awaited.some((it) => it.activation === activation);
  if (isIn(effects) || (!isIn(timers) && pick % 3 === 0)) return { type: "timer", activation };
  return pick % 3 === 1 ? { type: "error", activation, error: "late" } : { type: "done", activation, output: {} };
}

export function advance(walk: Walk, choice: Choice): Walk {
  const { effects, timers } = awaitedBy(walk.tree);
  const [effect, timer] = [effects[0], timers[0]];
  if (choice.act === "stale") return apply(walk, staleStimulus(walk, choice), { stale: true });
  // The watcher reads again on time, even if its host is still busy.
  const overtaken = !!timer && choice.pick % 2 === 1;
  if (choice.act === "answer" && effect && !overtaken) {
    if (effect.src === "observe") return observe(walk, effect.activation, effect.input as Query, choice);
    if (effect.src === "send") return send(walk, effect.activation, effect.input as Request, choice);
    if (effect.src === "instruct") return instruct(walk, effect.activation, effect.input as Instruction, choice);
    if (effect.src === "startDueClaim")
      return apply(walk, { type: "done", activation: effect.activation, output: null });
    throw new Error(`Teach test/machines/walk.ts to answer the "${effect.src}" effect.`);
  }
  if (choice.act === "answer" && timer) {
    return apply({ ...walk, now: Math.max(walk.now, timer.at) }, { type: "timer", activation: timer.activation });
  }
  return apply(walk, { type: "event", event: EVENTS[choice.event] });
}

/** Every point of a walk, from its start until the choices run out or the machine ends. */
export function follow(start: Walk, choices: Choice[]): Walk[] {
  const points = [start];
  for (const choice of choices) if (!points.at(-1)!.tree.root.done) points.push(advance(points.at(-1)!, choice));
  return points;
}
