import { messageOf } from "../../common/errors.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import type { PaymentsReport } from "../../core/payments/report.ts";
import { stringifyRecording } from "../../recording/file.ts";
import { exportRecording } from "../../recordings.ts";
import { FaultInjector } from "../stp/simulation/fault-injector.ts";
import { adviceIn, namesWhoCanFree } from "../stp/simulation/advice.ts";
import { SECRETS } from "../stp/simulation/secrets.ts";
import { assertInvariants } from "../stp/simulation/world.ts";
import { Job, unitsOf, type Order } from "./callers.ts";
import type { Chain } from "./chain.ts";
import { Hang, RUN_MS_MAX, unlessHanging } from "./hang.ts";
import { violationIn } from "./invariants.ts";
import type { Asset, Balance, Fault, RunFacts, Step } from "./model.ts";
import { followAdvice } from "./way-out.ts";
import { World, type Strike, type WorldOptions } from "./world.ts";

export interface Scenario {
  /** The orders of one round are put at once, and the rounds follow each other. */
  rounds: Order[][];
  strikes: Strike[];
  /** Each asset's daily cap is the sum of its first so many amounts, with nothing over for their fees. */
  capAfter?: number;
  /** In real time, after which the run counts as one that hangs. */
  limitMs?: number;
}

export interface RunResult {
  scenario: Scenario;
  violation: string | null;
  /** For `stp inspect`, after a violation. */
  recording: string | null;
  /** The run was abandoned, and may have left its devnets in any state. */
  hung: boolean;
  /** The orders' operations. A plan counts as its payments. */
  operations: { action: string; outcome: string; rule?: string; neededPerson: boolean }[];
  plans: number;
  /** The orders that never started. */
  refused: number;
  cancellations: number;
  crashes: number;
  steps: Step[];
  /** All that could have struck. */
  faults: Fault[];
  struck: World["struck"];
}

const PLAN = "payments.send";

function capsOf({ rounds, capAfter = 0 }: Scenario, chains: Chain[]): [Asset, bigint][] {
  const amounts = new Map<Asset, bigint[]>();
  for (const { route: name, times } of rounds.flat().flatMap(({ payments }) => payments)) {
    const route = chains.flatMap(({ routes }) => routes).find((it) => it.name === name);
    if (route && capAfter > 0) amounts.set(route.asset, [...(amounts.get(route.asset) ?? []), unitsOf(route, times)]);
  }
  return [...amounts].map(([asset, all]) => [asset, all.slice(0, capAfter).reduce((sum, it) => sum + it)]);
}

const balancesOn = async (chains: Chain[]): Promise<Balance[]> =>
  (await Promise.all(chains.map((chain) => chain.balances()))).flat();

/** Newest first. */
async function allReports(world: World): Promise<BaseReport[]> {
  const { operations } = await world.ask((engine) => engine.history({ limit: 1_000 }));
  return Promise.all(operations.map(({ operationId }) => world.ask((engine) => engine.status(operationId))));
}

/** A payment that was not made must leave its route usable. Where a fault's damage lasts, the refusal must say what to do. */
async function probe(world: World, jobs: Job[], reports: BaseReport[]): Promise<{ probes: Job[]; stuck: string[] }> {
  const paid = new Set(reports.filter(({ outcome }) => outcome === "confirmed").map((it) => it.operationId));
  const unpaid = jobs
    .flatMap(({ payments }) => payments)
    .filter((it) => ![...it.operationIds].some((id) => paid.has(id)));
  const probes = [...new Set(unpaid.map(({ route }) => route.name))].map(
    (route) => new Job(world, `probe ${route}`, { payments: [{ route, times: 1 }] }),
  );
  if (probes.length > 0) await world.liftCaps();
  const stuck = [];
  for (const job of probes) {
    await job.run();
    if (job.report?.outcome === "confirmed") continue;
    const said = job.report ? `${job.report.currentStatus}. ${job.report.nextCheck ?? ""}` : (job.refusal ?? "");
    const isAdvised = adviceIn(said).length > 0 || namesWhoCanFree(said);
    if (!isAdvised || !world.struck.some(({ fault }) => fault.lasting))
      stuck.push(`a new payment by ${job.order.payments[0]?.route} did not confirm: ${said}`);
  }
  return { probes, stuck };
}

async function paymentsOf(jobs: Job[], reports: BaseReport[]): Promise<RunFacts["payments"]> {
  return Promise.all(
    jobs
      .flatMap(({ payments }) => payments)
      .map(async ({ route, to, units, operationIds, told }, index) => ({
        ...{ label: `payment ${index + 1}, by ${route.name},`, asset: route.asset, place: route.place, units, told },
        arrival: await route.arrival(to),
        operations: reports.filter(({ operationId }) => operationIds.has(operationId)),
      })),
  );
}

/** Finds each order's operations in history, since a caller may have died or given up before it was told of one. */
async function hearHistory(world: World, jobs: Job[], reports: BaseReport[]): Promise<void> {
  for (const job of jobs) {
    const { operations } = await world.ask((engine) => engine.history({ key: job.key }));
    const own = operations.flatMap(
      ({ operationId }) => reports.find((it) => it.operationId === operationId && !it.planId) ?? [],
    );
    for (const report of own.toReversed()) job.hear(report);
    if (own[0]?.action === PLAN) job.hearLast(own[0] as BaseReport & PaymentsReport);
  }
}

async function play(world: World, scenario: Scenario, caps: [Asset, bigint][], result: RunResult): Promise<void> {
  const { chains, injector } = world;
  const opening = await balancesOn(chains);
  // A statement opens with the engine's first read, which no fault should reach.
  await world.ask((engine) => engine.balance());
  const jobs: Job[] = [];
  world.arm();
  for (const round of scenario.rounds) {
    const started = round.map((order, index) => new Job(world, `order ${jobs.length + index + 1}`, order));
    jobs.push(...started);
    await world.during(Promise.all(started.map((job) => job.run())));
  }
  await world.disarm();
  const stopped = (await world.ask((engine) => engine.list())).filter(({ outcome }) => outcome === "needs_operator");
  const { decided, stuck } = await world.during(followAdvice(world));
  const ordered = await allReports(world);
  await hearHistory(world, jobs, ordered);
  const { probes, stuck: unusable } = await world.during(probe(world, jobs, ordered));
  for (const chain of chains) await chain.settle();

  const reports = probes.length > 0 ? await allReports(world) : ordered;
  const own = ordered.filter(({ action }) => action !== PLAN);
  const isIn = (ids: (job: Job) => Set<string>, id = ""): boolean => jobs.some((job) => ids(job).has(id));
  Object.assign(result, {
    operations: own.map(({ action, outcome, operationId, refusals }) => ({
      ...{ action, outcome, rule: refusals.at(-1)?.rule },
      neededPerson: decided.has(operationId) || stopped.some((it) => it.operationId === operationId),
    })),
    plans: ordered.length - own.length,
    refused: jobs.filter(({ report }) => !report).length,
    cancellations: jobs.filter(({ cancelled, withdrawn }) => cancelled.size + withdrawn.size > 0).length,
  });

  const payments = await paymentsOf([...jobs, ...probes], reports);
  const uncapped: RunFacts["uncapped"] = {};
  for (const { asset, arrival } of payments.slice(payments.length - probes.length))
    uncapped[asset.name] = (uncapped[asset.name] ?? 0n) + arrival.units;
  const { accounts } = await world.ask((engine) => engine.statement());
  const { problem } = await world.ask((engine) => engine.verifyReceipts());
  const exported = stringifyRecording(await world.ask((engine) => engine.export()));
  const { live, files } = injector.copyDisk();
  assertInvariants(
    violationIn({
      ...{ payments, uncapped, statement: accounts, stuck: [...stuck, ...unusable] },
      balances: (await balancesOn(chains)).map((it, index) => ({ ...it, opening: opening[index]?.units ?? 0n })),
      caps: Object.fromEntries(caps.map(([{ name }, units]) => [name, units])),
      fees: reports.flatMap(({ fees, operationId, action, outcome }) => {
        const byPerson = outcome === "failed" && decided.has(operationId);
        const isProbe = !ordered.some((it) => it.operationId === operationId);
        return fees && action !== PLAN ? { ...fees, uncapped: byPerson || isProbe } : [];
      }),
      shown: [...world.shown, files.get("receipts.jsonl")].join("\n"),
      stored: [...files.values(), ...[...live.values()].flatMap((rows) => [...rows.values()])].join("\n"),
      secrets: [...SECRETS, ...chains.flatMap((chain) => chain.secrets())],
      signed: chains.flatMap((chain) => chain.signed()),
    }),
    reports.some(({ intentId }) => isIn((it) => it.withdrawn, intentId)) ? "a withdrawn intent was started" : null,
    reports.some(({ intentId }) => exported.includes(intentId)) ? "an export holds an intent's id" : null,
    injector.leak,
    problem,
  );
}

/** Plays one scenario with a new account and a new store, follows the advice of whatever stopped, and judges the end. */
export async function runScenario(
  chains: Chain[],
  scenario: Scenario,
  configure?: WorldOptions["configure"],
): Promise<RunResult> {
  const caps = capsOf(scenario, chains);
  const concurrent = scenario.rounds.some(
    (round) => round.length > 1 || round.some((it) => it.plan || it.cancelAfter !== undefined || (it.callers ?? 1) > 1),
  );
  const world = new World(chains, { strikes: scenario.strikes, caps, concurrent, configure });
  const { steps, struck, faults } = world;
  const result: RunResult = {
    ...{ violation: null, recording: null, operations: [], plans: 0, refused: 0, cancellations: 0, crashes: 0 },
    ...{ scenario, hung: false, steps, struck, faults },
  };
  async function playToEnd(): Promise<void> {
    try {
      await world.open();
      await play(world, scenario, caps, result).catch(async (error: unknown) => {
        result.violation = messageOf(error);
        await world.disarm();
        result.recording = stringifyRecording(await world.ask((engine) => engine.export()));
      });
    } finally {
      await world.close();
    }
  }
  try {
    await unlessHanging(playToEnd(), scenario.limitMs ?? RUN_MS_MAX, () => world.describeActivity());
    return { ...result, crashes: world.crashes };
  } catch (error) {
    if (!(error instanceof Hang)) throw error;
    // A violation comes first, since it may be why the engine does not close.
    const violation = result.violation ?? error.message;
    world.abandon();
    const store = new FaultInjector(() => world.clock.now(), world.injector.copyDisk()).newStore();
    const recording = stringifyRecording(await exportRecording(store));
    return { ...result, violation, recording, hung: true, crashes: world.crashes };
  }
}

export const describeStrikes = ({ struck }: Pick<RunResult, "struck">): string[] =>
  struck.map(({ fault, at, step }) => `${fault.name}, at step ${step} (${at.name})`);
