import fc from "fast-check";
import type { Order } from "./callers.ts";
import type { Chain } from "./chain.ts";
import { Devnets, type ChainName } from "./devnets.ts";
import type { Route } from "./model.ts";
import { describeStrikes, type RunResult, type Scenario } from "./run.ts";
import { STORE_FAULTS, type WorldOptions } from "./world.ts";

export const CHAINS = {
  evm: ["evm"],
  solana: ["solana"],
  x402: ["evm", "solana", "shop"],
  all: ["stp", "evm", "solana", "shop"],
} satisfies Record<string, ChainName[]>;

export type SimulatedPack = keyof typeof CHAINS;

/** About what an operation takes, so that faults are spread over the whole run. */
const STEPS_A_PAYMENT = 40;

export interface PackSimulation {
  runs: number;
  /** A plan counts as its payments. */
  operations: number;
  actions: Record<string, number>;
  outcomes: Record<string, number>;
  /** Why operations did not confirm, by the rule of their last refusal. */
  reasons: Record<string, number>;
  /** The operations that stopped for a person, even if `stp resume` was all that they needed. */
  neededPerson: number;
  /** The same two counts, for the runs in which every fault healed. */
  healing: { operations: number; neededPerson: number };
  plans: number;
  refused: number;
  cancellations: number;
  crashes: number;
  /** How often each fault struck. */
  faults: Record<string, number>;
  failure: { seed: number; violation: string; scenario: Scenario; struck: string[]; recording: string } | null;
}

export interface PackSimulationOptions extends Pick<WorldOptions, "configure"> {
  pack: SimulatedPack;
  runs: number;
  seed: number;
  signal?: AbortSignal;
  onRun?: (soFar: PackSimulation) => void;
}

function ordersOn(routes: Route[]): fc.Arbitrary<Order> {
  const payment = (among: Route[]): fc.Arbitrary<Order["payments"][number]> =>
    fc.record({ route: fc.constantFrom(...among.map(({ name }) => name)), times: fc.integer({ min: 1, max: 4 }) });
  const manner = {
    callers: fc.constantFrom(1, 1, 2, 3),
    queue: fc.boolean(),
    rerun: fc.boolean(),
    cancelAfter: fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, fc.nat(2)),
  };
  const single = fc.record({ ...manner, payments: fc.tuple(payment(routes)) });
  const inPlans = routes.filter(({ inPlan }) => inPlan);
  if (inPlans.length === 0) return single;
  const payments = fc.array(payment(inPlans), { minLength: 2, maxLength: 4 });
  return fc.oneof({ weight: 3, arbitrary: single }, fc.record({ ...manner, payments, plan: fc.constant(true) }));
}

function scenariosOn(chains: Chain[], pack: SimulatedPack): fc.Arbitrary<Scenario> {
  const routes = chains.flatMap((chain) => chain.routes).filter(({ fixedPrice }) => fixedPrice ?? pack !== "x402");
  const names = chains.flatMap(({ faults }) => faults).map(({ name }) => name);
  const fault = fc.oneof(fc.constantFrom(...STORE_FAULTS), { weight: 2, arbitrary: fc.constantFrom(...names) });
  const round = fc.array(ordersOn(routes), { minLength: 1, maxLength: 4 });
  return fc.array(round, { minLength: 2, maxLength: 3 }).chain((rounds) => {
    const { length } = rounds.flat().flatMap(({ payments }) => payments);
    const strike = fc.record({ step: fc.nat(length * STEPS_A_PAYMENT), fault });
    return fc.record({
      rounds: fc.constant(rounds),
      strikes: fc.array(strike, { minLength: 2, maxLength: 2 * length, size: "max" }),
      capAfter: fc.constantFrom(undefined, undefined, undefined, 2, 3),
    });
  });
}

function addUp(total: PackSimulation, run: RunResult): void {
  const count = (counts: Record<string, number>, key: string): void => void (counts[key] = (counts[key] ?? 0) + 1);
  for (const key of ["plans", "refused", "cancellations", "crashes"] as const) total[key] += run[key];
  for (const { fault } of run.struck) count(total.faults, fault.name);
  for (const { action, outcome, rule = outcome, neededPerson } of run.operations) {
    count(total.actions, action);
    count(total.outcomes, outcome);
    if (outcome !== "confirmed") count(total.reasons, rule);
    for (const counts of run.struck.some(({ fault }) => fault.lasting) ? [total] : [total, total.healing]) {
      counts.operations++;
      counts.neededPerson += Number(neededPerson);
    }
  }
}

export const emptyPackSimulation = (): PackSimulation => ({
  ...{ runs: 0, operations: 0, actions: {}, outcomes: {}, reasons: {}, neededPerson: 0 },
  ...{ healing: { operations: 0, neededPerson: 0 }, plans: 0, refused: 0, cancellations: 0, crashes: 0 },
  ...{ faults: {}, failure: null },
});

/** `simulatePacks` on devnets that the caller keeps, and closes. */
export async function simulateOn(devnets: Devnets, options: PackSimulationOptions): Promise<PackSimulation> {
  const { pack, runs, signal, onRun, configure } = options;
  const total = emptyPackSimulation();
  try {
    while (total.runs < runs && !total.failure && !signal?.aborted) {
      const seed = options.seed + total.runs;
      const draw = (chains: Chain[]): Scenario =>
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- Its replacement is a plugin for properties, and this only samples.
        fc.sample(scenariosOn(chains, pack), { seed, numRuns: 1, unbiased: true })[0] as Scenario;
      const run = await devnets.run(draw, configure);
      signal?.throwIfAborted();
      total.runs++;
      addUp(total, run);
      const { violation, scenario, recording } = run;
      if (violation)
        total.failure = { seed, violation, scenario, struck: describeStrikes(run), recording: recording ?? "" };
      onRun?.(total);
    }
  } catch (error) {
    // Ctrl-C in a terminal also ends anvil, so the run that it interrupts proves nothing.
    if (!signal?.aborted) throw error;
  }
  return total;
}

/** Runs the real engine on the devnets of a pack, or of all, from each of `runs` seeds in turn, and stops at the first violation. */
export async function simulatePacks(options: PackSimulationOptions): Promise<PackSimulation> {
  if (!Object.hasOwn(CHAINS, options.pack))
    throw new Error(`The pack must be one of ${Object.keys(CHAINS).join(", ")}. For STP alone, call simulate.`);
  const devnets = new Devnets(CHAINS[options.pack]);
  return simulateOn(devnets, options).finally(() => devnets.close());
}
