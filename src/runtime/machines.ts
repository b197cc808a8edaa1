import type { AnyStateMachine, AnyStateNode, StateValue } from "xstate";
import type { Node, Tree } from "./tree.ts";

// Questions about a machine's definition. They load no XState, which a command that only reports would notice.

export function childMachine(machine: AnyStateMachine, src: string): AnyStateMachine | null {
  const logic: unknown = machine.implementations.actors[src];
  // By shape, since a pack may build its machines with another copy of XState than this one.
  return typeof logic === "object" && logic !== null && "resolveState" in logic ? (logic as AnyStateMachine) : null;
}

export function activeStates(state: AnyStateNode, value: StateValue | undefined): AnyStateNode[] {
  const entries = typeof value === "string" ? [[value, undefined] as const] : Object.entries(value ?? {});
  return [
    state,
    ...entries.flatMap(([key, inner]) => (state.states[key] ? activeStates(state.states[key], inner) : [])),
  ];
}

export function versionMismatch(machine: AnyStateMachine, node: Node): string | null {
  if (node.machine !== machine.id || node.version !== (machine.version ?? "")) {
    return (
      `This operation was saved by version ${node.version} of the ${node.machine} machine, and this release has ` +
      `version ${machine.version ?? "none"}. It is left as it is. Resume it with the release that started it, or give its pack a migrate.`
    );
  }
  for (const { src, child } of Object.values(node.invokes)) {
    const logic = childMachine(machine, src);
    const mismatch = logic && child && versionMismatch(logic, child);
    if (mismatch) return mismatch;
  }
  return null;
}

/** Why these machines cannot step a saved tree, or `null` when each is the version that saved it. */
export function whyUnrunnable(machines: Record<string, AnyStateMachine>, { root }: Tree): string | null {
  const machine = machines[root.machine];
  return machine
    ? versionMismatch(machine, root)
    : `This release has no "${root.machine}" machine. Use the program that started the operation.`;
}
