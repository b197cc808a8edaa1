import { fromPromise, type AnyActorLogic, type AnyStateMachine } from "xstate";
import type { InstructionResult, DueClaim, Instruction, Reply, Request } from "./model/attempt.ts";
import type { Evidence, Query } from "./model/evidence.ts";
import type { Observation, Unchanged } from "./model/observation.ts";
import { interpret } from "./rules/interpret.ts";

type Observed = Observation | Evidence | Unchanged;

/** What a machine can ask of the world. */
export interface Effects {
  /** May be repeated. A source that cannot be reached is a value in the result, not a rejection. */
  observe(query: Query): Promise<Observed>;
  /** Moves money, and is never repeated. */
  send(request: Request): Promise<Reply>;
  /** May be repeated, and resolves whatever goes wrong. */
  instruct(instruction: Instruction): Promise<InstructionResult>;
  /** For the watcher only: starts the claim that is due. */
  startDueClaim?(due: DueClaim): Promise<unknown>;
}

export const unprovided = (name: string): Promise<never> =>
  Promise.reject(new Error(`The "${name}" actor is not provided. Wrap the machine in withEffects().`));

export const observe = fromPromise<Observed, Query>(() => unprovided("observe"));
export const send = fromPromise<Reply, Request>(() => unprovided("send"));
export const instruct = fromPromise<InstructionResult, Instruction>(() => unprovided("instruct"));

/** XState gives a named guard no type for the event of the invoke that it follows. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- the caller names the invoke's output
export const outputOf = <T>(event: object): T => (event as { output: T }).output;

/** Whether the event or the recorded step that ends an `observe` has no evidence, since its probe showed no change. */
export const isUnchanged = (event: object): boolean => "unchangedAt" in outputOf<Observed>(event);

/** The evidence in the event or the recorded step that ends an `observe`. */
export const evidenceIn = (event: object): Evidence => interpret(outputOf(event));

/** A machine and all its children with the effects filled in, for `createActor`. Such an actor is not durable. */
export function withEffects<M extends AnyStateMachine>(machine: M, effects: Effects): M {
  const actors: Record<string, AnyActorLogic> = {
    observe: fromPromise<Observed, Query>(({ input }) => effects.observe(input)),
    send: fromPromise<Reply, Request>(({ input }) => effects.send(input)),
    instruct: fromPromise<InstructionResult, Instruction>(({ input }) => effects.instruct(input)),
    startDueClaim: fromPromise<unknown, DueClaim>(
      ({ input }) => effects.startDueClaim?.(input) ?? unprovided("startDueClaim"),
    ),
  };
  for (const [name, logic] of Object.entries(machine.implementations.actors)) {
    // By shape, since a user's machine may be built with another copy of XState than this one.
    if ("resolveState" in (logic as object)) actors[name] = withEffects(logic as AnyStateMachine, effects);
  }
  return machine.provide({ actors }) as M;
}
