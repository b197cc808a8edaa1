import type { AnyStateMachine } from "xstate";
import { childMachine } from "../../src/runtime/tree.ts";

type Guard = (args: unknown, params: unknown) => boolean;
export type GuardListener = (machineId: string, guard: string, held: boolean) => void;

/** The same machine and children, telling of every guard that they try. A state that is left at once shows only so. */
export function spyOn(machine: AnyStateMachine, listener: GuardListener): AnyStateMachine {
  const guards = Object.entries(machine.implementations.guards as Record<string, Guard>).map(([name, guard]) => {
    const spy: Guard = (args, params) => {
      const held = guard(args, params);
      listener(machine.id, name, held);
      return held;
    };
    return [name, spy];
  });
  const actors = Object.keys(machine.implementations.actors).flatMap((src) => {
    const child = childMachine(machine, src);
    return child ? [[src, spyOn(child, listener)]] : [];
  });
  return machine.provide({ guards: Object.fromEntries(guards), actors: Object.fromEntries(actors) });
}
