import type fc from "fast-check";
import type { Agent } from "./agent.ts";
import type { GoalTemplate } from "./arbitraries.ts";
import type { Goal } from "./goals.ts";
import { LEAKY_ERRORS } from "./secrets.ts";
import type { SimulatedFault } from "./fault-injector.ts";

/** The model of fast-check's model-based run: the state that commands share. */
export interface Model {
  payees: number;
  /**
   * A request arrived after the engine gave it up. The engine then refuses every send, so the remaining commands are
   * skipped.
   */
  ended: boolean;
}

export type Command = fc.AsyncCommand<Model, Agent>;

export const command = (label: string, run: Command["run"]): Command => ({
  check: ({ ended }) => !ended,
  run,
  toString: () => label,
});

export function goalOf({ goal }: GoalTemplate, model: Model, { world: { devnet } }: Agent): Goal {
  return goal(devnet.newAddress(`payee ${++model.payees}`), devnet.channelAddress, devnet.address);
}

/** Resolves to whether the fault was injected. One may not apply, such as a rollback with no earlier state. */
export async function inject(agent: Agent, fault: SimulatedFault): Promise<boolean> {
  const { world, stats } = agent;
  const latest = agent.trackedGoals.at(-1);
  switch (fault.kind) {
    case "full_disk":
      stats.fullDisks++;
      world.faults.fillDisk(fault.ms);
      return true;
    case "clock_step":
      stats.clockSteps++;
      world.stepClock(fault.ms);
      return true;
    case "hidden_pause":
      await world.devnet.advance(fault.ms);
      return inject(agent, { kind: "clock_step", ms: -fault.ms });
    case "kill":
      world.faults.dead = true;
      return true;
    case "junk_at_channel":
      return inject(agent, { ...fault, kind: "junk", address: world.devnet.channelAddress });
    default:
      if (fault.kind === "indexer_db_error") world.faults.coinsHidden++;
      if (fault.kind === "reorg" && latest?.report === null) latest.metReorg = true;
      if (fault.kind === "fee_market" && latest?.report === null) latest.metFeeMove = true;
      if (fault.kind === "fee_market") stats.feeMoves++;
      if (fault.kind === "error_reply" && LEAKY_ERRORS.includes(fault.message)) stats.leakyErrors++;
      return world.devnet.fault(fault).then(
        () => true,
        () => false,
      );
  }
}

/** For a label: without the fields that are `null`. */
export const compactJson = (value: object): string =>
  JSON.stringify(value, (_key, inner: unknown) => inner ?? undefined);
