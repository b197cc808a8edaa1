import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from "xstate";
import { childMachine } from "./machines.ts";
import { whyActionIsUnsupported } from "./unsupported-actions.ts";

type ActionLike = AnyStateNode["entry"][number];

export const statesIn = (state: AnyStateNode): AnyStateNode[] => [
  state,
  ...Object.values(state.states).flatMap(statesIn),
];
const ancestorsOf = ({ parent }: AnyStateNode): AnyStateNode[] => (parent ? [parent, ...ancestorsOf(parent)] : []);
const eventlessIn = (states: AnyStateNode[]): AnyTransitionDefinition[] => states.flatMap(({ always }) => always ?? []);

function actionsOf(state: AnyStateNode): ActionLike[] {
  const transitions = [...[...state.transitions.values()].flat(), ...eventlessIn([state]), state.initial];
  return [...state.entry, ...state.exit, ...transitions.flatMap(({ actions }) => actions)];
}

function inAction(machine: AnyStateMachine, action: ActionLike): string | null {
  const found: unknown =
    typeof action === "function"
      ? action
      : machine.implementations.actions[typeof action === "string" ? action : action.type];
  // A name with no implementation does nothing in XState either.
  if (typeof found !== "function") return null;
  const { type, id, delay } = found as { type?: string; id?: unknown; delay?: unknown };
  // An invoke adds its own spawnChild and stopChild only while a step runs, so any that is seen here is the user's.
  return whyActionIsUnsupported({ type: "resolve" in found ? type : undefined, id, delay });
}

/**
 * XState takes the regions' eventless transitions in the order in which their states were entered, and a saved state
 * does not hold that order. It matters when two of them have actions, or when one leaves its region and so cancels another.
 */
function dependsOnRegionOrder(parallel: AnyStateNode): boolean {
  const regions = Object.values(parallel.states).map(statesIn);
  const inRegions = regions.map(eventlessIn);
  const acting = [...inRegions, eventlessIn([parallel, ...ancestorsOf(parallel)])].filter((transitions) =>
    transitions.some(({ actions }) => actions.length > 0),
  );
  const leaves = regions.some((states) =>
    eventlessIn(states).some(({ target = [] }) => target.some((it) => !states.slice(1).includes(it))),
  );
  return acting.length > 1 || (leaves && inRegions.filter(({ length }) => length > 0).length > 1);
}

function inState(machine: AnyStateMachine, state: AnyStateNode, effects: string[]): string[] {
  const found = [
    state.type === "history" && "is a history state. Keep where to return in the context, and choose with guards",
    state.type === "parallel" &&
      dependsOnRegionOrder(state) &&
      "has `always` transitions whose result depends on the order of its regions. Join the regions with `onDone`",
    ...actionsOf(state).map((action) => inAction(machine, action)),
    ...state.invoke.flatMap(({ src, onSnapshot, systemId }) => [
      onSnapshot !== undefined && "invokes with `onSnapshot`. Use `onDone`",
      systemId !== undefined && "invokes with a `systemId`. Pass data through `input` and `output`",
      !(typeof src === "string" && (effects.includes(src) || childMachine(machine, src))) &&
        "invokes an actor that is not a named machine, nor one of the pack's `effects` or the action's `reads` or `sends`. Name it there",
    ]),
  ];
  return found.flatMap((why) => (why ? `${state.id} ${why}.` : []));
}

/** Each thing in a machine, or in those that it invokes, that the runtime cannot run as `createActor` would. */
export function unsupportedIn(machine: AnyStateMachine, effects: string[]): string[] {
  const states = statesIn(machine.root);
  const children = states.flatMap(({ invoke }) =>
    invoke.flatMap(({ src }) => (typeof src === "string" && childMachine(machine, src)) || []),
  );
  return [
    ...new Set([
      ...states.flatMap((state) => inState(machine, state, effects)),
      ...children.flatMap((child) => unsupportedIn(child, effects)),
    ]),
  ];
}
