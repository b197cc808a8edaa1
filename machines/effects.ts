import { fromPromise, StateMachine, type AnyActorLogic, type AnyStateMachine } from "xstate";
import type { Reply, Request } from "./model/attempt.ts";
import type { Evidence, Query } from "./model/evidence.ts";

/** The two things that a machine can ask of the world. */
export interface Effects {
  /** May be repeated. A source that cannot be reached is a value in the evidence, not a rejection. */
  observe(query: Query): Promise<Evidence>;
  /** Moves money, and is never repeated. */
  send(request: Request): Promise<Reply>;
}

const unprovided = (name: string): Promise<never> =>
  Promise.reject(new Error(`The "${name}" actor is not provided. Wrap the machine in withEffects().`));

export const observe = fromPromise<Evidence, Query>(() => unprovided("observe"));
export const send = fromPromise<Reply, Request>(() => unprovided("send"));

/** A machine and all its children with the effects filled in, for `createActor`. Such an actor is not durable. */
export function withEffects<M extends AnyStateMachine>(machine: M, effects: Effects): M {
  const actors: Record<string, AnyActorLogic> = {
    observe: fromPromise<Evidence, Query>(({ input }) => effects.observe(input)),
    send: fromPromise<Reply, Request>(({ input }) => effects.send(input)),
  };
  for (const [name, logic] of Object.entries(machine.implementations.actors)) {
    if (logic instanceof StateMachine) actors[name] = withEffects(logic as AnyStateMachine, effects);
  }
  return machine.provide({ actors }) as M;
}
