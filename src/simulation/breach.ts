import fc from "fast-check";
import type { Fault } from "../devnet/index.ts";
import type { Agent } from "./agent.ts";
import { between, sometimes } from "./arbitraries.ts";
import { brief, command, inject, type Command } from "./command.ts";
import { breachPunished } from "./invariants.ts";
import { CSV_DELAY, hold, L1_BLOCK_MS } from "./stage.ts";
import type { Trouble } from "./trouble.ts";

/** What befalls the watcher while a revoked commitment is out. */
export interface Ordeal {
  /** From the moment of the breach. */
  faults: Fault[];
  /** How long the watcher takes to look for the first time. */
  asleepMs: number;
  outage: Trouble["outage"];
  /** While the engine is down. */
  meanwhile: { fault: Fault | null; ms: number };
  /** Once the watcher has looked, which is usually once the penalty is mined. */
  afterwards: Fault | null;
}

/** With the sleep, the time down and three of these end to end, a third of the CSV delay is still left. */
const ms = between(1_000, 2 * L1_BLOCK_MS);
const layer = fc.constantFrom("l1" as const, "l2" as const);
const fault: fc.Arbitrary<Fault> = fc.oneof(
  fc.constantFrom<Fault>({ kind: "partial_broadcast" }, { kind: "request_lost" }, { kind: "reply_lost" }),
  fc.record({ kind: fc.constant("eviction"), ms }),
  fc.record({ kind: fc.constant("reorg"), depth: between(1, 3) }),
  fc.record({ kind: fc.constantFrom("indexer_lag", "indexer_error"), layer, ms }),
  fc.record({ kind: fc.constant("service_down"), service: fc.constantFrom("wallet", "l1", "l2", "core"), ms }),
);

export const ordeals: fc.Arbitrary<Ordeal> = fc.record({
  faults: fc.array(fault, { maxLength: 2 }),
  asleepMs: between(0, L1_BLOCK_MS),
  outage: sometimes(fc.record({ kind: fc.constantFrom("crash", "crash", "failed_write"), writes: between(0, 8) }), 2),
  meanwhile: fc.record({ fault: sometimes(fault, 2), ms: between(0, L1_BLOCK_MS) }),
  afterwards: sometimes(fault, 2),
});

/** Looks once a block, and sees through whatever it starts, until the cheat could have swept. */
async function keepWatch(agent: Agent, { meanwhile, afterwards }: Ordeal): Promise<void> {
  const { stage } = agent;
  const look = async (): Promise<unknown> => [await stage.engine.watch({ once: true }), await stage.engine.resume()];
  const whileDown = async (): Promise<void> => {
    if (meanwhile.fault) await inject(agent, meanwhile.fault);
    await stage.devnet.advance(meanwhile.ms);
  };
  for (let blocks = 0; blocks <= CSV_DELAY; blocks++) {
    await agent.persist(look, whileDown);
    if (blocks === 0 && afterwards) await inject(agent, afterwards);
    await stage.devnet.advance(L1_BLOCK_MS);
  }
}

/** The Core Node broadcasts the commitment that it revoked last, with only the watcher to stop it. */
export const breach = (ordeal: Ordeal): Command =>
  command(`the Core Node cheats ${brief(ordeal)}`, async (_model, agent) => {
    const { stage } = agent;
    const { devnet } = stage;
    await devnet.heal();
    await devnet.advance(3 * L1_BLOCK_MS);
    const before = await devnet.ledger();
    const { channel } = before;
    if (!channel?.defended || !(await inject(agent, { kind: "peer_broadcasts", height: channel.height - 1 }))) return;
    agent.tally.breaches++;
    const earlier = (await stage.engine.list()).map(({ operationId }) => operationId);
    const errand = agent.begin({ action: "stp.punish", input: {} });
    await devnet.advance(ordeal.asleepMs);
    for (const it of ordeal.faults) await inject(agent, it);
    stage.trouble.outage = structuredClone(ordeal.outage);
    await keepWatch(agent, ordeal);
    stage.trouble.end();
    hold(breachPunished(await devnet.ledger(), before));
    for (const report of await stage.engine.list())
      if (!earlier.includes(report.operationId)) await agent.account(errand, report);
    await agent.pursue({ action: "stp.recover", input: {} });
  });
