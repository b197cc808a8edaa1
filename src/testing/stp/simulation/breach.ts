import fc from "fast-check";
import type { Agent } from "./agent.ts";
import {
  between,
  clockStep,
  junk,
  moment,
  sometimes,
  weighted,
  goalsDuringBreach,
  type GoalTemplate,
} from "./arbitraries.ts";
import { BreachWindow } from "./breach-window.ts";
import { compactJson, command, goalOf, inject, type Command } from "./command.ts";
import type { Goal } from "./goals.ts";
import { breachPunished, READY, watcherLooks } from "./invariants.ts";
import { CSV_DELAY, assertInvariants, L1_BLOCK_MS, WATCH_INTERVAL_MS } from "./world.ts";
import { count } from "./stats.ts";
import type { FaultInjector, Moment, SimulatedFault } from "./fault-injector.ts";

/** When the Core Node broadcasts a revoked commitment, and the faults that the watcher meets meanwhile. */
export interface BreachScenario {
  /** Before the operation. */
  before: SimulatedFault[];
  /** How long before the operation the watcher last polled. */
  sincePollMs: number;
  moment: Moment;
  /** Which revoked commitment is broadcast: 0 is the latest, 1 the one before, and so on as far as they go back. */
  age: number;
  /** Each fault is injected `blocks` blocks after the breach. */
  faults: { blocks: number; fault: SimulatedFault }[];
  /** From the moment of the breach. */
  writeFault: FaultInjector["writeFault"];
  /** How long the engine takes to come back. */
  downMs: number;
}

/** The operation was refused, or ended before the moment came. */
export const NO_OPERATION = "no operation";

const WHOLE_DELAY_MS = (CSV_DELAY + 10) * L1_BLOCK_MS;
const ms = between(1_000, 8 * L1_BLOCK_MS);
const upToWholeDelay = fc.oneof(ms, fc.constant(WHOLE_DELAY_MS));
const layer = fc.constantFrom("l1" as const, "l2" as const);
const fault: fc.Arbitrary<SimulatedFault> = weighted<SimulatedFault>(
  [3, fc.constantFrom<SimulatedFault>({ kind: "partial_broadcast" }, { kind: "request_lost" }, { kind: "reply_lost" })],
  [1, fc.record({ kind: fc.constant("eviction"), ms })],
  [1, fc.record({ kind: fc.constant("reorg"), depth: between(1, 3) })],
  [
    3,
    fc.record({ kind: fc.constantFrom("indexer_lag", "indexer_error", "indexer_db_error", "node_error"), layer, ms }),
  ],
  [1, fc.record({ kind: fc.constant("service_down"), service: fc.constant("l1"), ms })],
  [1, fc.record({ kind: fc.constant("service_down"), service: fc.constantFrom("l2", "core"), ms: upToWholeDelay })],
  [3, fc.record({ kind: fc.constant("service_down"), service: fc.constant("wallet"), ms: upToWholeDelay })],
  [1, fc.record({ kind: fc.constantFrom("coverage_lost", "wallet_locked", "monitor_stopped"), ms: upToWholeDelay })],
  [1, fc.record({ kind: fc.constant("fee_market"), rate: between(2, 6), ms })],
  [3, fc.record({ kind: fc.constant("full_disk"), ms: upToWholeDelay })],
  [3, clockStep],
  [2, fc.constant({ kind: "kill" })],
  [1, junk(fc.constant("l1"))],
);

const breachScenarios: fc.Arbitrary<BreachScenario> = fc.record({
  before: fc.array(fc.oneof(junk(layer), clockStep), { maxLength: 1 }),
  sincePollMs: between(0, WATCH_INTERVAL_MS),
  moment,
  age: weighted([3, fc.constant(0)], [2, between(1, 4)]),
  faults: fc.array(fc.record({ blocks: weighted([2, fc.constant(0)], [1, between(1, 8)]), fault }), { maxLength: 3 }),
  writeFault: sometimes(
    fc.record({ kind: fc.constantFrom("crash", "crash", "failed_write"), writes: between(0, 8) }),
    3,
  ),
  downMs: between(0, 6 * L1_BLOCK_MS),
});

/** Resolves to the revoked commitment that went out, or `null` when L1 would take none. */
async function broadcastRevoked(agent: Agent, age: number): Promise<string | null> {
  const { devnet } = agent.world;
  const { core, serverCommitments, l1 } = await devnet.snapshot();
  const latest = (core.channel?.height ?? 0) - 1;
  for (let height = Math.max(0, latest - age); height <= latest; height++) {
    const txid = serverCommitments[height];
    if (txid && !l1.entries[txid] && (await inject(agent, { kind: "peer_broadcasts", height }))) return txid;
  }
  return null;
}

/** One breach, from the moment that it goes out until it is punished for good or its delay has run out. */
class Breach {
  readonly window = new BreachWindow();
  commitment: string | null = null;
  private monitoring: Promise<void> = Promise.resolve();

  constructor(
    private readonly agent: Agent,
    private readonly scenario: BreachScenario,
  ) {}

  readonly whileDown = (): Promise<void> => this.agent.world.clock.pass(this.scenario.downMs);

  async begin(during: string): Promise<void> {
    const { world, stats } = this.agent;
    world.beforeRequest = null;
    const state = await world.devnet.snapshot();
    // A penalty that the wallet made in this very instant cannot have been copied yet.
    if (state.requests.every(({ at }) => at < state.now)) this.window.noteOffer(state);
    else this.window.noteRecords(state);
    const commitment = (this.commitment = await broadcastRevoked(this.agent, this.scenario.age));
    if (!commitment) return;
    world.breachedAt = world.devnet.now();
    stats.breaches++;
    count(stats.breachesDuring, during);
    world.faults.writeFault = structuredClone(this.scenario.writeFault);
    await this.injectFaultsAt(0);
    this.monitoring = this.monitor(commitment);
    // Nothing awaits this until `end`, which rethrows. Until then a rejection must not count as unhandled.
    this.monitoring.catch(() => undefined);
  }

  async end(): Promise<void> {
    const { commitment, agent } = this;
    await this.monitoring;
    if (!commitment) return;
    const { devnet } = agent.world;
    const violation = breachPunished(await devnet.ledger(), commitment);
    const whyUnpunishable = violation && this.window.whyUnpunishable(await devnet.snapshot(), commitment);
    assertInvariants(whyUnpunishable ? null : violation);
    if (whyUnpunishable) count(agent.stats.excused, whyUnpunishable);
    else agent.stats.punished++;
  }

  private async injectFaultsAt(block: number): Promise<void> {
    for (const { blocks, fault } of this.scenario.faults) if (blocks === block) await inject(this.agent, fault);
  }

  private async monitor(commitment: string): Promise<void> {
    const { agent, scenario } = this;
    const { world } = agent;
    const lastFaultBlock = Math.max(0, ...scenario.faults.map(({ blocks }) => blocks));
    let recovery: Promise<void> | undefined;
    for (let block = 1; ; block++) {
      await world.clock.pass(L1_BLOCK_MS);
      await this.injectFaultsAt(block);
      if (world.faults.dead) recovery = agent.recover(world.engine, this.whileDown);
      else assertInvariants(watcherLooks(world.devnet.now() - world.polledAt, WATCH_INTERVAL_MS + L1_BLOCK_MS));
      const status = this.window.noteBlock(await world.devnet.snapshot(), commitment, !world.faults.dead);
      // A fault that is still to come may be a reorg, which would undo the penalty.
      if (status === "over" || (status === "punished" && block >= lastFaultBlock)) break;
    }
    await recovery;
    // The Core Node sweeps a block after the delay.
    await world.clock.pass(2 * L1_BLOCK_MS);
    // The interrupted operation may wait for simulated days, and polling through those would slow the run.
    await world.stopWatching();
  }
}

/** Gives the Core Node something to cheat with: a channel, and a revoked commitment on its present point. */
async function revokeOne(agent: Agent): Promise<boolean> {
  const { devnet } = agent.world;
  const channel = await devnet.channel();
  const input = { asset: "sats", amount: "5000" };
  if (channel?.status !== READY) await agent.runGoal({ action: "stp.enter", input: { ...input, unlock: true } });
  else if (!channel.defended) await agent.runGoal({ action: "stp.unlock", input });
  return (await devnet.channel())?.status === READY;
}

async function runGoalWithBreach(agent: Agent, goal: Goal, { moment }: BreachScenario, breach: Breach): Promise<void> {
  const { world } = agent;
  let sent = false;
  world.beforeRequest = async () => {
    sent = true;
    breach.window.noteOffer(await world.devnet.snapshot());
  };
  const interruption = world.faults.interrupt(moment, () =>
    breach.begin(`${goal.action}, ${sent ? "after" : "before"} its request`),
  );
  await agent.runGoal(goal, breach.whileDown);
  if (interruption.cancel()) await breach.begin(NO_OPERATION);
}

/** The Core Node broadcasts a revoked commitment in the middle of an operation, with only the watcher to stop it. */
export const breach = (goalTemplate: GoalTemplate, scenario: BreachScenario): Command =>
  command(`the Core Node cheats during ${goalTemplate.label} ${compactJson(scenario)}`, async (model, agent) => {
    const { world } = agent;
    await world.heal();
    await world.clock.pass(3 * L1_BLOCK_MS);
    if (!(await revokeOne(agent))) return;
    for (const it of scenario.before) await inject(agent, it);
    const earlier = (await world.engine.list()).map(({ operationId }) => operationId);
    // With a full disk the watcher broadcasts its penalty without saving an operation. So this goal is not tracked, and
    // is checked only where a report exists.
    const claims = {
      tag: `watcher ${agent.trackedGoals.length}`,
      goal: { action: "stp.punish", input: {} },
      report: null,
    };
    world.startWatching(claims.tag);
    await world.clock.pass(scenario.sincePollMs);
    const breach = new Breach(agent, scenario);
    breach.window.noteOffer(await world.devnet.snapshot());
    await runGoalWithBreach(agent, goalOf(goalTemplate, model, agent), scenario, breach);
    await breach.end();

    await world.heal();
    await world.stopWatching();
    await agent.retryAcrossCrashes(() => world.engine.resume());
    for (const report of await world.engine.list()) {
      const own = agent.trackedGoals.some((tracked) => tracked.report?.operationId === report.operationId);
      if (!own && !earlier.includes(report.operationId)) await agent.checkAndRelease(claims, report);
    }
    world.claimTag = null;
    if (breach.commitment) await agent.runGoal({ action: "stp.recover", input: {} });
  });

export const breaches: fc.Arbitrary<Command> = fc.tuple(goalsDuringBreach, breachScenarios).map((it) => breach(...it));
