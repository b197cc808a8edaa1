import { EngineError } from "../../common/errors.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import { adviceIn } from "../stp/simulation/advice.ts";
import type { World } from "./world.ts";

/** A decision may lead to another stop, as a cancellation that fails does. */
const ROUNDS = 4;

const adviceOf = ({ nextCheck, refusals }: BaseReport): string =>
  [nextCheck, ...refusals.map(({ message }) => message)].join(" ");

/** Tries the printed decisions in their order, until the engine takes one. */
async function decide(world: World, stop: BaseReport): Promise<void> {
  for (const advice of adviceIn(adviceOf(stop))) {
    if (advice.kind !== "resolve" || !advice.decision) continue;
    const { operationId, decision } = advice;
    try {
      await world.ask((engine) => engine.resolve(operationId, decision));
      return;
    } catch (error) {
      if (!(error instanceof EngineError)) throw error;
    }
  }
}

/**
 * Does what a person would once the faults have healed: `stp resume`, and then what each stopped operation says. Gives
 * the operations that needed a decision, and those that still have not ended.
 */
export async function followAdvice(world: World): Promise<{ decided: Set<string>; stuck: string[] }> {
  const decided = new Set<string>();
  for (let round = 0; ; round++) {
    const unfinished = async (): Promise<BaseReport[]> =>
      (await world.ask((engine) => engine.list())).filter(({ nextCheck }) => nextCheck !== null);
    if ((await unfinished()).length > 0) await world.ask((engine) => engine.resume());
    const stops = await unfinished();
    if (stops.length === 0 || round === ROUNDS)
      return { decided, stuck: stops.map((it) => `${it.action} says: ${adviceOf(it)}`) };
    for (const stop of stops) {
      decided.add(stop.operationId);
      await decide(world, stop);
    }
  }
}
