import {
  createActor,
  fromTransition,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type AnyTransitionDefinition,
  type InspectedMicrostepEvent,
} from "xstate";
import type { Hop } from "./tree.ts";

/** One transition that a machine took. */
export interface Taken {
  hop: Hop;
  transition: AnyTransitionDefinition;
  /** What its guards saw. */
  context: unknown;
  event: AnyEventObject;
}

const nothing = (): void => undefined;
let microsteps: InspectedMicrostepEvent[] = [];
const self = createActor(fromTransition(nothing, undefined), {
  inspect(event) {
    // XState also works out the first state of each child, which has a hop of its own.
    if (event.type === "@xstate.microstep" && event.actorRef === self) microsteps.push(event);
  },
});
type Scope = Parameters<AnyStateMachine["transition"]>[2];
const listening: Scope = {
  self: self as unknown as Scope["self"],
  system: self.system,
  id: "",
  sessionId: "",
  logger: nothing,
  defer: nothing,
  emit: nothing,
  stopChild: nothing,
  actionExecutor: nothing,
};

/** XState's `transition()` does not say which transitions it took, so the pure step is run again with a listener. */
export function transitionsOf(hop: Hop): Taken[] {
  const { machine, before, event } = hop;
  microsteps = [];
  if (before) machine.transition(before, event, listening);
  else machine.getInitialSnapshot(listening, event.input);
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
