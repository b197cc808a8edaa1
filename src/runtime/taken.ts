import type { AnyEventObject, AnyMachineSnapshot, AnyTransitionDefinition } from "xstate";
import type { Hop } from "./stepping.ts";

/** One transition that a machine took. */
export interface Taken {
  hop: Hop;
  transition: AnyTransitionDefinition;
  /** What its guards saw. */
  context: unknown;
  event: AnyEventObject;
}

export function transitionsOf(hop: Hop): Taken[] {
  const { before, microsteps } = hop;
  return microsteps.flatMap(({ _transitions, snapshot, event: seen }, index) => {
    const earlier = (microsteps[index - 1]?.snapshot ?? before ?? snapshot) as AnyMachineSnapshot;
    return _transitions.map((transition) => ({ hop, transition, context: earlier.context as unknown, event: seen }));
  });
}

export function guardOf({ guard }: AnyTransitionDefinition): string | null {
  if (guard === undefined) return null;
  return typeof guard === "string" ? guard : "type" in guard ? guard.type : guard.name;
}

/** By names, not positions, so that a new guard that does not hold leaves old recordings valid. */
export function describeTaken({ hop, transition }: Taken): string {
  const [from, to] = [transition.source, transition.target?.[0] ?? transition.source];
  const guard = guardOf(transition);
  return `${hop.machine.id}: ${from.key} → ${to.key}${guard === null ? "" : ` [${guard}]`}`;
}

export const takenIn = (hops: Hop[]): string[] => hops.flatMap(transitionsOf).map(describeTaken);
