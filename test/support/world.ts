import { expect, onTestFinished } from "vitest";
import { devnetClock, devnetServices } from "../../src/packs/stp/config/embedded.ts";
import { createDevnet, type DevnetOptions } from "../../src/testing/stp/devnet/index.ts";
import {
  createEngine,
  memoryStore,
  type Engine,
  type EngineOptions,
  type PolicyInput,
  type Report,
  type Store,
} from "../../src/index.ts";
import { Caller } from "../devnet/harness.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

export interface WorldOptions extends DevnetOptions {
  policy?: Partial<PolicyInput>;
  timeoutMs?: number;
  store?: Store;
}

export const sats = (amount: number | string, more: object = {}) => ({ asset: "sats", amount: `${amount}`, ...more });
export const rulesOf = ({ refusals }: { refusals?: { rule: string }[] }) => (refusals ?? []).map(({ rule }) => rule);

/** A devnet in virtual time and a store in memory, on which engines come and go. */
export async function newWorld({ policy, timeoutMs = 5_000, store: given, ...options }: WorldOptions = {}) {
  const devnet = await createDevnet({ seed: 1, ...options });
  const store = { ...(given ?? memoryStore()), close: () => Promise.resolve() };
  const services = devnetServices(devnet, () => timeoutMs);
  if (options.withhold?.includes("peer_state")) delete services.coreNode;
  const engines: Engine[] = [];
  onTestFinished(async () => void (await Promise.all(engines.map((engine) => engine.close()))));

  const start = async (more: EngineOptions = {}) => {
    const engine = await createEngine({
      env: { STP_WALLET_ADDRESS: devnet.address },
      policy: { schema: "stp.policy/v1", network: devnet.chain, ...policy },
      clock: devnetClock(devnet),
      resume: false,
      watch: false,
      services,
      store,
      ...more,
    });
    engines.push(engine);
    return engine;
  };

  const world = {
    devnet,
    store,
    services,
    start,
    engine: await start(),
    /** Someone else who uses the same wallet. */
    stranger: new Caller(devnet),
    async run(action: string, input: object = {}) {
      const { intent_id } = await world.engine.prepare(action, input);
      return world.engine.execute({ intent_id });
    },
    /** Runs until `when` holds of a report, then closes the engine and starts another. */
    async runUntil(action: string, input: object, when: (report: Report) => boolean) {
      const { intent_id } = await world.engine.prepare(action, input);
      return world.pause(when, (engine) => engine.execute({ intent_id }));
    },
    async pause(when: (report: Report) => boolean, work: (engine: Engine) => Promise<unknown>) {
      const { engine } = world;
      let id = "";
      engine.on("progress", (report) => {
        id = report.operationId;
        if (when(report)) void engine.close();
      });
      await work(engine);
      await engine.close();
      world.engine = await start();
      return world.engine.status(id);
    },
    resume: async () => (await world.engine.resume()).operations[0]!,
    refusals: async (action: string, input: object = {}) => rulesOf((await world.engine.prepare(action, input)).policy),
    /** The requests for `op` that reached the wallet, and those of them that it carried out. */
    async requests(op: string) {
      const all = (await devnet.ledger()).requests.filter((request) => request.op === op);
      return { received: all.length, applied: all.filter(({ applied }) => applied).length };
    },
  };
  return world;
}

export type World = Awaited<ReturnType<typeof newWorld>>;

/** A ready channel with 90,000 sats on our side. */
export async function worldWithChannel(options: WorldOptions = {}) {
  const world = await newWorld(options);
  await world.stranger.run("open", 100_000);
  return world;
}

/** A channel at height 2, whose Core Node holds the revoked commitments of heights 0 and 1. */
export async function worldWithHistory(options: WorldOptions = {}) {
  const world = await worldWithChannel(options);
  await expectConfirmed(world, "stp.unlock", sats(30_000));
  await expectConfirmed(world, "stp.lock", sats(20_000));
  return world;
}

/** Whether the devnet's own ledger shows each breach as punished. */
export const punished = async ({ devnet }: World) => (await devnet.ledger()).breaches.map((it) => it.punished);

export const inState = (state: string) => (report: Report) => report.steps.some((step) => step.state === state);
export const isAccepted = ({ txIds }: Report) => txIds.length > 0;
export const hasTransaction = ({ steps }: Report) =>
  steps.some(({ transactions }) => transactions.some(({ visible }) => visible));

export const RUNE = "runes:f:DEV•NET•RUNE";
export const BRC20 = "brc20:f:devb";
export const ORDX = "ordx:f:devx";

/** What the wallet has of an asset in each place, by the engine's own count. */
export async function located(world: World, asset: string) {
  const { assets } = await world.engine.read("stp.locate");
  return assets.find((row) => row.asset === asset);
}

export async function expectConfirmed(world: World, action: string, input: object = {}) {
  const intent = await world.engine.prepare(action, input);
  expect(intent.policy.refusals).toEqual([]);
  const report = await world.engine.execute({ intent_id: intent.intent_id });
  expect([report.outcome, report.refusals], report.currentStatus).toEqual(["confirmed", []]);
  return report;
}

/** A person approves it, and the agent executes it. */
export async function runApproved(world: World, action: string, input: object = {}) {
  const { intent_id, policy } = await world.engine.prepare(action, input);
  expect(policy.refusals).toEqual([]);
  await expect(world.engine.execute({ intent_id })).rejects.toMatchObject({ code: "approval_required" });
  await world.engine.approve(intent_id);
  return world.engine.execute({ intent_id });
}
