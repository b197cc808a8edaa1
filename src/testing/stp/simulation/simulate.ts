import fc from "fast-check";
import { messageOf } from "../../../common/errors.ts";
import { exportRecording } from "../../../recordings.ts";
import { stringifyRecording } from "../../../recording/file.ts";
import { Hang, RUN_MS_MAX, unlessHanging } from "../../simulation/hang.ts";
import { Agent } from "./agent.ts";
import { worldConfigs } from "./arbitraries.ts";
import { capHoldsWithFees } from "./caps.ts";
import type { Command } from "./command.ts";
import { commands } from "./commands.ts";
import { PAIRINGS } from "./displacement.ts";
import { checkGoal } from "./tracked-goals.ts";
import { assetsConserved } from "./invariants.ts";
import { assertInvariants, L1_BLOCK_MS, SimulatedWorld } from "./world.ts";
import { emptyStats, type Stats } from "./stats.ts";
import { adviceWalker } from "./advice-walk.ts";
import type { WorldConfig } from "./config.ts";

const COMMANDS_A_RUN = 30;
/**
 * A pairing is one kind of wallet losing one kind of transaction. Random draws would need thousands of runs to reach
 * them all, so one seed in this many also runs the next pairing.
 */
const SEEDS_A_PAIRING = 8;

type Scenario = fc.Arbitrary<[WorldConfig, Command[]]>;

export interface SimulationFailure {
  /** One run from this seed gives the failure again. */
  seed: number;
  violation: string;
  setting: WorldConfig;
  /** The fewest commands found that still fail. */
  commands: string[];
  /** The file's text, for `stp inspect`. */
  recording: string;
}

export interface Simulation {
  runs: number;
  /** Even seeds: the contract's wallet with all its evidence and the Core Node's state, and only faults that heal. */
  healing: Stats;
  /** Odd seeds: every dialect and every fault. */
  hostile: Stats;
  /** What was done on the walks from the stopped states of both. */
  advised: Stats;
  failure: SimulationFailure | null;
}

/** Plays the commands, ends every fault, and checks the whole run against the ledger. */
export async function play(agent: Agent, steps: Iterable<Command>): Promise<void> {
  const { world } = agent;
  await fc.asyncModelRun(() => ({ model: { payees: 0, ended: false }, real: agent }), steps);
  await world.heal();
  await world.devnet.advance(30 * L1_BLOCK_MS);
  agent.stats.leakyErrors += world.faults.leakyErrors;
  const ledger = await world.devnet.ledger();
  const unfinished = (await world.engine.list()).find(({ nextCheck }) => nextCheck !== null);
  const caps = world.config.caps.map((cap) => (world.clock.mayHaveJumped ? { ...cap, perDay: undefined } : cap));
  assertInvariants(
    world.violation,
    unfinished ? `${unfinished.action} never ended` : null,
    // A request may have arrived after its operation was judged.
    ...agent.trackedGoals.map((tracked) => checkGoal(tracked, ledger)),
    assetsConserved(ledger),
    ...caps.map((cap) => capHoldsWithFees(agent.trackedGoals, ledger, cap)),
    world.faults.leak,
    (await world.engine.verifyReceipts()).problem,
  );
}

const scenarios = (hostile: boolean): Scenario =>
  fc.tuple(worldConfigs(hostile), fc.array(commands(hostile), { maxLength: 2 * COMMANDS_A_RUN, size: "max" }));

async function runOnce(
  seed: number,
  scenario: Scenario,
  totals: [own: Stats, advised: Stats],
  shrinkMs: number,
): Promise<SimulationFailure | null> {
  let failed: SimulatedWorld | undefined;
  let shrinkUntil = Infinity;
  const property = fc.asyncProperty(scenario, async ([config, steps]) => {
    if (performance.now() > shrinkUntil) return;
    // The tries that shrink a failure are not counted.
    const [own, advised] = failed ? [emptyStats(), emptyStats()] : totals;
    const agent = new Agent(await SimulatedWorld.create(config), own, { onStop: adviceWalker(advised) });
    const played = play(agent, steps).finally(() => agent.world.close());
    try {
      await unlessHanging(played, RUN_MS_MAX, () => `during ${agent.trackedGoals.at(-1)?.goal.action ?? "no goal"}`);
    } catch (error) {
      failed = agent.world;
      // Each try of a run that hangs could take as long again.
      shrinkUntil = error instanceof Hang ? 0 : Math.min(shrinkUntil, performance.now() + shrinkMs);
      throw error;
    }
  });
  const { counterexample, errorInstance } = await fc.check<[[WorldConfig, Command[]]]>(property, {
    seed,
    numRuns: 1,
    plugins: [fc.unbiased()],
  });
  if (!counterexample) return null;
  // The world could not be made or closed, so the run proves nothing, and must not count as one that passed.
  if (!failed) throw errorInstance;
  const [[config, steps]] = counterexample;
  failed.faults.dead = false;
  const recording = stringifyRecording(await exportRecording(failed.faults.newStore()));
  return { seed, violation: messageOf(errorInstance), setting: config, commands: steps.map(String), recording };
}

/** Runs the real engine on the devnet from each of `runs` seeds in turn, and stops at the first violation. */
export async function simulate({
  runs,
  seed,
  signal,
  onRun,
  shrinkMs = 60_000,
}: {
  runs: number;
  seed: number;
  /** How long a failure may be shrunk for. */
  shrinkMs?: number;
  signal?: AbortSignal;
  onRun?: (soFar: Simulation) => void;
}): Promise<Simulation> {
  const result: Simulation = {
    runs: 0,
    healing: emptyStats(),
    hostile: emptyStats(),
    advised: emptyStats(),
    failure: null,
  };
  const [healing, hostile] = [scenarios(false), scenarios(true)];
  while (result.runs < runs && !result.failure && !signal?.aborted) {
    const next = seed + result.runs++;
    const run = (scenario: Scenario, stats: Stats): Promise<SimulationFailure | null> =>
      runOnce(next, scenario, [stats, result.advised], shrinkMs);
    const pairing =
      next % SEEDS_A_PAIRING === SEEDS_A_PAIRING - 1 && PAIRINGS[Math.floor(next / SEEDS_A_PAIRING) % PAIRINGS.length];
    if (pairing) result.failure = await run(fc.constant(pairing), result.hostile);
    result.failure ??= await (next % 2 === 0 ? run(healing, result.healing) : run(hostile, result.hostile));
    onRun?.(result);
  }
  return result;
}
