import { assign, type AnyStateMachine, type AnyStateNode, type AnyTransitionDefinition } from "xstate";
import { toDirectedGraph, type DirectedGraphNode } from "xstate/graph";
import { childMachine } from "../../src/runtime/machines.ts";

type Guard = (args: unknown, params: unknown) => boolean;

export const guardsOf = (machine: AnyStateMachine) => machine.implementations.guards as Record<string, Guard>;

/** The same machine, telling of every guard of its own that holds. */
export function spyOn(machine: AnyStateMachine, listener: (guard: string) => void): AnyStateMachine {
  const guards = Object.entries(guardsOf(machine)).map(([name, guard]): [string, Guard] => [
    name,
    (args, params) => guard(args, params) && (listener(name), true),
  ]);
  return machine.provide({ guards: Object.fromEntries(guards) });
}

const flatten = (node: DirectedGraphNode): DirectedGraphNode[] => [node, ...node.children.flatMap(flatten)];

function nameOf({ source, eventType, guard, target }: AnyTransitionDefinition): string {
  const trigger = /^xstate\.(done|error|after)\./.exec(eventType)?.[1] ?? (eventType || "always");
  return `${source.id}: ${trigger}${guard ? ` [${String(guard)}]` : ""} -> ${target?.[0]?.key ?? source.key}`;
}

/** A machine's states and transitions, each under a name of its own. */
export function partsOf(machine: AnyStateMachine) {
  const nodes = flatten(toDirectedGraph(machine));
  const states = new Map<string, AnyStateNode>(nodes.slice(1).map(({ id, stateNode }) => [id, stateNode]));
  const transitions = new Map<string, AnyTransitionDefinition>();
  for (const { edges, stateNode } of nodes) {
    // The graph has no edge for an eventless transition.
    for (const transition of new Set([...edges.map((edge) => edge.transition), ...(stateNode.always ?? [])])) {
      let name = nameOf(transition);
      while (transitions.has(name)) name += " again";
      transitions.set(name, transition);
    }
  }
  return { states, transitions };
}

/** A copy of a machine and its children that tells of each state entered and each transition taken. */
export function traced(machine: AnyStateMachine, listener: (part: string) => void): AnyStateMachine {
  const actors = Object.keys(machine.implementations.actors).flatMap((src) => {
    const child = childMachine(machine, src);
    return child ? [[src, traced(child, listener)]] : [];
  });
  // `provide` builds new state nodes, so the original is left alone. A pure transition runs no action but `assign`.
  const copy = machine.provide({ actors: Object.fromEntries(actors) });
  const mark = (name: string) => assign(() => (listener(name), {}));
  const { states, transitions } = partsOf(copy);
  for (const [name, state] of states) state.entry = [...state.entry, mark(name)];
  for (const [name, transition] of transitions) transition.actions = [...transition.actions, mark(name)];
  return copy;
}
