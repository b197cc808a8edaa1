import { describe, expect, it } from "vitest";
import { goalTemplate } from "../../src/testing/stp/simulation/arbitraries.ts";
import { restoredBackup } from "../../src/testing/stp/simulation/backups.ts";
import { inject } from "../../src/testing/stp/simulation/command.ts";
import { L1_BLOCK_MS, SETTLE_MS } from "../../src/testing/stp/simulation/world.ts";
import { play } from "../../src/testing.ts";
import { breachDuring, moving, newAgent, timesApplied, WHOLE_DELAY_MS } from "./support.ts";

/** Each write of the work in turn, since which of them matters depends on how the runtime saves. */
const writesUpTo = (count: number) => Array.from({ length: count }, (_, writes) => writes);

describe("a person's decision", () => {
  it.each([
    ["crash", "the process is dead"],
    ["failed_write", "the disk is full"],
  ] as const)("that meets a %s is reported as that, and can be given again", async (kind, message) => {
    const stoppedAt: number[] = [];
    for (const writes of writesUpTo(3)) {
      const { world } = await newAgent();
      await world.devnet.fault({ kind: "empty_ok" });
      const { intent_id } = await world.engine.prepare("stp.unlock", { asset: "sats", amount: "700" });
      const { operationId, outcome } = await world.engine.execute({ intent_id });
      expect(outcome).toBe("needs_operator");

      world.faults.writeFault = { kind, writes };
      const decide = () => world.engine.resolve(operationId, { decision: "abandon" });
      await decide().catch((error: Error) => expect(error.message).toContain(message));
      world.faults.end();
      await world.restart();
      if ((await world.engine.status(operationId)).nextCheck === null) continue;
      stoppedAt.push(writes);
      expect(await decide()).toMatchObject({ outcome: "blocked", nextCheck: null });
    }
    expect(stoppedAt).not.toEqual([]);
  });
});

describe("a delayed request", () => {
  // The jump passes for waiting when the crash follows the first read that finds no trace.
  it("is not sent again early when the clock jumps forward during a reboot", async () => {
    for (const writes of writesUpTo(9)) {
      const agent = await newAgent();
      const { world } = agent;
      await world.devnet.fault({ kind: "request_delayed", ms: SETTLE_MS - 1 });
      world.faults.writeFault = { kind: "crash", writes };
      const jump = () => {
        world.clock.step(10 * SETTLE_MS);
        return Promise.resolve(world.clock.reboot());
      };
      const report = await agent.runGoal(moving("stp.unlock", 700), jump);
      await world.devnet.advance(SETTLE_MS);
      expect([agent.stats.restarts, report?.outcome, await timesApplied(agent, "stp.unlock")]).toEqual([
        1,
        "confirmed",
        1,
      ]);
    }
  });
});

describe("a restored backup", () => {
  it("does not pay again because the date was set a month ahead", async () => {
    const agent = await newAgent();
    agent.world.stepClock(30 * 86_400_000);
    await agent.runGoal(moving("stp.unlock", 700));
    await play(agent, [restoredBackup(goalTemplate("stp.unlock", moving("stp.unlock", 900).input, "to"), null)]);
    expect(agent.stats.restores).toEqual({ "asked for approval": 1 });
  });
});

describe("a sound channel", () => {
  it.each(["mined", "indexed"])("is not restored because its latest payment has yet to be %s", async (step) => {
    const { world } = await newAgent({ dialect: "transcend" });
    const { devnet } = world;
    if (step === "indexed") await devnet.fault({ kind: "indexer_lag", layer: "l2" });
    await devnet.request("wallet", "/channel/unlock", { channel: devnet.channelAddress, assetName: "::", amt: "100" });
    if (step === "indexed") await devnet.advance(L1_BLOCK_MS);
    for (const action of ["stp.restore", "stp.recover"]) {
      const { policy } = await world.engine.prepare(action, {});
      expect(policy.refusals.map(({ rule }) => rule)).toContain("NOTHING_TO_RECOVER");
    }
  });
});

describe("a payment that a reorg and an eviction take back", () => {
  it("is confirmed once, whichever write they meet, even the last", async () => {
    for (const writes of writesUpTo(7)) {
      const agent = await newAgent();
      const { world } = agent;
      world.faults.interrupt({ afterRequest: true, writes, calls: 0 }, async () => {
        await inject(agent, { kind: "reorg", depth: 2 });
        await inject(agent, { kind: "eviction", ms: 3 * L1_BLOCK_MS });
      });
      const to = world.devnet.newAddress("payee");
      const goal = moving("wallet.send_assets", 1315, { layer: "btc_l1", to });
      const report = await agent.runGoal({ ...goal, payment: { to, asset: "sats", amount: "1315" } });
      expect([report?.outcome, await timesApplied(agent, "wallet.send_assets")]).toEqual(["confirmed", 1]);
    }
  });
});

describe("a breach during a splice", () => {
  const walletDown = { kind: "service_down", service: "wallet", ms: WHOLE_DELAY_MS } as const;

  it("is punished with the wallet down, the disk full, junk on L1, the date set back and a restart", async () => {
    const agent = await newAgent();
    const step = breachDuring("stp.splicing_out", [
      walletDown,
      { kind: "full_disk", ms: WHOLE_DELAY_MS },
      { kind: "junk", layer: "l1", tokens: 5 },
      { kind: "clock_step", ms: -86_400_000 },
      { kind: "kill" },
    ]);
    await play(agent, [step]);
    expect(agent.stats).toMatchObject({ punished: 1, breachesDuring: { "stp.splicing_out, after its request": 1 } });
  });

  it("is excused when a wallet that hands over no penalty is down for the whole delay", async () => {
    const agent = await newAgent({ signed: false });
    await play(agent, [breachDuring("stp.splicing_in", [walletDown])]);
    expect(agent.stats).toMatchObject({ breaches: 1, punished: 0, excused: { wallet_only: 1 } });
  });
});
