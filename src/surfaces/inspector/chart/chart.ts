import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from "xstate";
import { childMachine } from "../../../runtime/machines.ts";

export interface ChartState {
  id: string;
  name: string;
  description: string;
  final: boolean;
  /** `machine` is the id of a child machine, and `null` for an effect. */
  invokes: { actor: string; machine: string | null }[];
  initial: string | null;
  children: ChartState[];
}

export interface ChartTransition {
  from: string;
  to: string;
  /** `null` for a transition that is taken at once. */
  trigger: string | null;
  /** A guard's name, `else` for the fallback, or `null` where there is no choice. */
  guard: string | null;
  /** Its place among the transitions that compete for one trigger, from 1; `null` when it is alone. */
  order: number | null;
}

/** What a diagram says about a machine, with nothing about how it is drawn. */
export interface Chart {
  id: string;
  version: string;
  root: ChartState;
  transitions: ChartTransition[];
}

export const flatten = (state: ChartState): ChartState[] => [state, ...state.children.flatMap(flatten)];

const childrenOf = (node: AnyStateNode): AnyStateNode[] => Object.values(node.states);

function invokeOf(node: AnyStateNode, src: unknown): ChartState["invokes"][number] {
  if (typeof src !== "string") throw new Error(`${node.id} must invoke a named actor.`);
  return { actor: src, machine: childMachine(node.machine, src)?.id ?? null };
}

function stateOf(node: AnyStateNode): ChartState {
  return {
    id: node.id,
    name: node.key,
    description: node.description ?? "",
    final: node.type === "final",
    invokes: node.invoke.map(({ src }) => invokeOf(node, src)),
    initial: node.type === "compound" ? (node.initial.target[0]?.id ?? null) : null,
    children: childrenOf(node).map(stateOf),
  };
}

function triggerOf(node: AnyStateNode, eventType: string): string {
  const delayed = node.after.find((it) => it.eventType === eventType);
  if (delayed) return `after ${String(delayed.delay)}`;
  return /^xstate\.(done|error)\./.exec(eventType)?.[1] ?? eventType;
}

export const UNNAMED_GUARD = "unnamed guard";

function guardName(guard: unknown): string {
  if (typeof guard === "string") return guard;
  if (typeof guard === "object" && guard && "type" in guard) return String(guard.type);
  return UNNAMED_GUARD;
}

function choiceOf(node: AnyStateNode, trigger: string | null, rivals: AnyTransitionDefinition[]): ChartTransition[] {
  const alone = rivals.length === 1;
  return rivals.map(({ guard, target }, index) => ({
    from: node.id,
    to: target?.[0]?.id ?? node.id,
    trigger,
    guard: guard ? guardName(guard) : alone ? null : "else",
    order: alone ? null : index + 1,
  }));
}

function transitionsOf(node: AnyStateNode): ChartTransition[] {
  return [
    ...choiceOf(node, null, node.always ?? []),
    ...[...node.transitions].flatMap(([eventType, rivals]) => choiceOf(node, triggerOf(node, eventType), rivals)),
    ...childrenOf(node).flatMap(transitionsOf),
  ];
}

export function chartOf(machine: AnyStateMachine): Chart {
  return {
    id: machine.id,
    version: machine.version ?? "",
    root: stateOf(machine.root),
    transitions: transitionsOf(machine.root),
  };
}
