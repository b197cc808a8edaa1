import {
  createActor,
  fromTransition,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type InspectedMicrostepEvent,
} from "xstate";

export interface PureStep {
  snapshot: AnyMachineSnapshot;
  /** What an actor would have run. Nothing here runs them. */
  actions: unknown[];
  microsteps: InspectedMicrostepEvent[];
}

const nothing = (): void => undefined;
let heard: Omit<PureStep, "snapshot"> = { actions: [], microsteps: [] };
const self = createActor(fromTransition(nothing, undefined), {
  inspect(event) {
    // XState also works out the first state of each child, which has a step of its own.
    if (event.type === "@xstate.microstep" && event.actorRef === self) heard.microsteps.push(event);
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
  actionExecutor: (action) => heard.actions.push(action),
};

/** XState's `transition()`, which does not say which transitions it took and makes a new actor for every call. */
export function pureStep(machine: AnyStateMachine, from: AnyMachineSnapshot | null, event: AnyEventObject): PureStep {
  heard = { actions: [], microsteps: [] };
  const snapshot: unknown = from
    ? machine.transition(from, event, listening)
    : machine.getInitialSnapshot(listening, event.input);
  return { snapshot: snapshot as AnyMachineSnapshot, ...heard };
}
