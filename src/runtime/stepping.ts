import {
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type AnyStateNode,
  type StateValue,
} from "xstate";
import { EngineError, messageOf } from "../common/errors.ts";
import { activeStates, childMachine, versionMismatch } from "./machines.ts";
import { pureStep, type MachineAction, type PureStep } from "./pure-step.ts";
import { unsupportedStep, USES_CHILD_ACTORS, whyActionIsUnsupported } from "./unsupported-actions.ts";
import { INTERRUPTED, type Node, type RunInput, type Tree } from "./tree.ts";

/** One machine taking one event. A step is one or more of these. */
export interface MachineStep {
  machine: AnyStateMachine;
  /** The invokes that lead from the root to this machine. */
  path: { id: string; activation: number }[];
  event: AnyEventObject;
  /** `null` when the machine starts. */
  before: AnyMachineSnapshot | null;
  after: AnyMachineSnapshot;
  microsteps: PureStep["microsteps"];
}

interface SteppingContext {
  now: number;
  activations: number;
  path: MachineStep["path"];
  machineSteps: MachineStep[];
}

function inside<T>(stepping: SteppingContext, invoke: MachineStep["path"][number], work: () => T): T {
  const { path } = stepping;
  stepping.path = [...path, invoke];
  try {
    return work();
  } finally {
    stepping.path = path;
  }
}

const invokesOf = (states: AnyStateNode[]): AnyStateNode["invoke"] => states.flatMap(({ invoke }) => invoke);

/** `enqueueActions` and `spawn` choose what they do while they run, so registration cannot have checked it. */
function requireSupported(
  machine: AnyStateMachine,
  { snapshot, actions, spawned }: PureStep,
  states: AnyStateNode[],
): void {
  for (const { type, exec, params } of actions) {
    // Invokes make these two as well, so they are judged below, by the children that they leave.
    if (!exec || type === "xstate.spawnChild" || type === "xstate.stopChild") continue;
    const why = whyActionIsUnsupported({ ...params, type });
    if (why) throw unsupportedStep(machine.id, why);
  }
  const children = snapshot.children as Record<string, { src: unknown } | undefined>;
  const invokes = invokesOf(states);
  const asInvoked =
    Object.keys(children).length === invokes.length &&
    invokes.every(({ id, src }) => Object.hasOwn(children, id) && (children[id]?.src ?? src) === src);
  if (spawned || (snapshot.status === "active" && !asInvoked)) throw unsupportedStep(machine.id, USES_CHILD_ACTORS);
}

/** Gives a node an event, or starts one, and starts the children that its states invoke. */
function stepMachine(
  machine: AnyStateMachine,
  before: Node | null,
  event: AnyEventObject,
  stepping: SteppingContext,
): Node {
  const from = before && restore(machine, before);
  const step = pureStep(machine, from, event);
  const { snapshot, microsteps, actions } = step;
  if (snapshot.status === "error") throw snapshot.error;
  const states = activeStates(machine.root, snapshot.value as StateValue);
  requireSupported(machine, step, states);
  stepping.machineSteps.push({ machine, path: stepping.path, event, before: from, after: snapshot, microsteps });
  const node: Node = {
    machine: machine.id,
    version: machine.version ?? "",
    value: snapshot.value as StateValue,
    description: states.at(-1)?.description ?? "",
    context: snapshot.context,
    done: snapshot.status === "done",
    invokes: {},
    timers: {},
  };
  if (node.done) return { output: snapshot.output, ...node };

  // Take the live invokes and timers from the final states. XState also returns `spawnChild` for a state that `always`
  // left at once, so the actions serve only to tell which of the live ones are new, and with what input.
  const started = (id: string): MachineAction["params"] =>
    actions.findLast(({ type, params }) => type === "xstate.spawnChild" && params?.id === id)?.params;
  for (const state of states) {
    for (const { eventType } of state.after as { eventType: string }[]) {
      // A cancel has no delay. Nor has a raise whose delay is no number, which XState has taken in this same step.
      const latest = actions.findLast(({ params }) => (params?.sendId ?? params?.id) === eventType)?.params;
      const kept = before?.timers[eventType];
      if (typeof latest?.delay === "number")
        node.timers[eventType] = { activation: ++stepping.activations, at: stepping.now + latest.delay };
      else if (kept && !latest) node.timers[eventType] = kept;
    }
    for (const { id, src } of state.invoke) {
      if (typeof src !== "string") throw new Error(`${state.id} must invoke a named actor.`);
      const spawned = started(id);
      const invoke = spawned ? activate(machine, id, src, spawned.input, stepping) : before?.invokes[id];
      if (invoke) node.invokes[id] = invoke;
    }
  }
  return reportFinishedChild(machine, node, stepping);
}

const begin = (machine: AnyStateMachine, input: unknown, stepping: SteppingContext): Node =>
  stepMachine(machine, null, { type: "xstate.init", input }, stepping);

function activate(
  machine: AnyStateMachine,
  id: string,
  src: string,
  input: unknown,
  stepping: SteppingContext,
): Node["invokes"][string] {
  const activation = ++stepping.activations;
  const child = childMachine(machine, src);
  if (!child) return { activation, src, input };
  try {
    return { activation, src, child: inside(stepping, { id, activation }, () => begin(child, input, stepping)) };
  } catch (error) {
    // The parent is in mid-step and cannot take an event yet, and no machine above it may take the error in its place.
    throw error instanceof EngineError ? error : unsupportedStep(child.id, `could not start (${messageOf(error)})`);
  }
}

const without = <T>(record: Record<string, T>, key: string): Record<string, T> =>
  Object.fromEntries(Object.entries(record).filter(([other]) => other !== key));

function finish(machine: AnyStateMachine, node: Node, id: string, result: object, stepping: SteppingContext): Node {
  const type = `xstate.${"error" in result ? "error" : "done"}.actor.${id}`;
  return stepMachine(
    machine,
    { ...node, invokes: without(node.invokes, id) },
    { type, actorId: id, ...result },
    stepping,
  );
}

function reportFinishedChild(machine: AnyStateMachine, node: Node, stepping: SteppingContext): Node {
  const [id, invoke] = Object.entries(node.invokes).find(([, { child }]) => child?.done) ?? [];
  return id === undefined ? node : finish(machine, node, id, { output: invoke?.child?.output }, stepping);
}

/** Each invoke gets a stand-in for its actor, so that the step's result shows which children it has stopped. */
function restore(machine: AnyStateMachine, { value, context }: Node): AnyMachineSnapshot {
  const snapshot = machine.resolveState({ value, context }) as AnyMachineSnapshot;
  const children = invokesOf(activeStates(machine.root, value)).map(({ id, src }) => [id, { id, src }] as const);
  return Object.assign(snapshot, { children: Object.fromEntries(children) });
}

/** What a read threw, as far as it is saved. An `Error` would not be JSON, and so could not go into a context. */
const errorOf = (text: string): unknown => (text === INTERRUPTED ? text : { message: text });

/** `null` when no node is waiting for the stimulus. An outside event goes to the deepest node that takes it. */
function route(machine: AnyStateMachine, node: Node, stimulus: RunInput, stepping: SteppingContext): Node | null {
  if (node.done) return null;
  for (const [id, invoke] of Object.entries(node.invokes)) {
    const logic = childMachine(machine, invoke.src);
    const { activation, child: saved } = invoke;
    let child: Node | null | undefined;
    try {
      child = logic && saved && inside(stepping, { id, activation }, () => route(logic, saved, stimulus, stepping));
    } catch (error) {
      // As in XState, a child's error is an event for its parent, which throws it on unless a transition takes it.
      if (error instanceof EngineError) throw error;
      return finish(machine, node, id, { error }, stepping);
    }
    if (child)
      return reportFinishedChild(
        machine,
        { ...node, invokes: { ...node.invokes, [id]: { ...invoke, child } } },
        stepping,
      );
    if (stimulus.type === "event" || invoke.child || invoke.activation !== stimulus.activation) continue;
    if (stimulus.type === "done") return finish(machine, node, id, { output: stimulus.output }, stepping);
    if (stimulus.type === "error") return finish(machine, node, id, { error: errorOf(stimulus.error) }, stepping);
  }
  if (stimulus.type === "event") {
    return restore(machine, node).can(stimulus.event) ? stepMachine(machine, node, stimulus.event, stepping) : null;
  }
  const [type] = Object.entries(node.timers).find(([, timer]) => timer.activation === stimulus.activation) ?? [];
  if (stimulus.type !== "timer" || type === undefined) return null;
  return stepMachine(machine, { ...node, timers: without(node.timers, type) }, { type }, stepping);
}

export function startTree(
  machine: AnyStateMachine,
  input: unknown,
  now: number,
  machineSteps: MachineStep[] = [],
): Tree {
  const stepping = { now, activations: 0, path: [], machineSteps };
  return { root: begin(machine, input, stepping), activations: stepping.activations };
}

/** An effect failed, and no transition takes its error. */
export class UnhandledEffectError extends Error {}

/** The tree after a stimulus, or `null` when the stimulus is stale or unwanted. It runs nothing, and fills `machineSteps`. */
export function stepTree(
  machine: AnyStateMachine,
  tree: Tree,
  stimulus: RunInput,
  now: number,
  machineSteps: MachineStep[] = [],
): Tree | null {
  const mismatch = versionMismatch(machine, tree.root);
  if (mismatch) throw new EngineError("error", mismatch);
  const stepping = { now, activations: tree.activations, path: [], machineSteps };
  try {
    const root = route(machine, tree.root, stimulus, stepping);
    return root && { root, activations: stepping.activations };
  } catch (error) {
    throw error instanceof Error || stimulus.type !== "error" ? error : new UnhandledEffectError(stimulus.error);
  }
}
