import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { PolicyInput } from "../../src/index.ts";
import { answerRequest } from "../../src/surfaces/serve/adapter-proxy.ts";
import { newFolder } from "../support/command.ts";
import {
  expectConfirmed,
  HOUR,
  inState,
  MINUTE,
  newWorld,
  RUNE,
  rulesOf,
  runApproved,
  sats,
  worldWithChannel,
  type World,
} from "../support/world.ts";

const pay = ({ devnet }: World, amount: number) => sats(amount, { layer: "btc_l1", to: devnet.newAddress("shop") });
const under = (world: World, policy: Partial<PolicyInput>, more = {}) =>
  world.start({ policy: { schema: "stp.policy/v1", network: world.devnet.chain, ...policy }, ...more });

describe("the policy", () => {
  it.each<[Partial<PolicyInput>, string[]]>([
    [{ read_only: true }, ["read_only"]],
    [{ allow_actions: ["stp_enter"] }, ["allow_actions"]],
    [{ allow_chains: ["base"] }, ["allow_chains"]],
    [
      { allow_assets: ["sats"], allow_recipients: ["bcrt1qqurswpc8qurswpc8qurswpc8qurswpc8dxm0gk"] },
      ["allow_assets", "allow_recipients"],
    ],
    [{ max_per_operation: { "runes:f:devnetrune": "4.99" } }, ["max_per_operation"]],
    [{ max_per_operation: { "runes:f:dev.net.rune": 5 }, allow_assets: [RUNE] }, []],
    [{ max_per_day: { sats: "100" } }, ["max_per_day"]],
    [{ max_per_day: { "runes:f:DEV.NET.RUEN": "1" } }, ["policy"]],
    [{ max_usd_per_trade: 1e9 }, ["unknown_price", "unknown_price"]],
    [{ max_usd_per_trade: 1e9, unknown_verdict: "allow" }, []],
  ])("%j refuses a payment of 5 Runes by %j", async (policy, rules) => {
    const world = await newWorld({ policy });
    expect(await world.refusals("wallet.send_assets", { ...pay(world, 5), asset: RUNE })).toEqual(rules);
  });

  it.each<[object, RegExp]>([
    [{ max_per_dya: {} }, /unknown field "max_per_dya"/],
    [{ max_per_day: { btc: "1" } }, /max_per_day: "btc"/],
    [{ max_per_day: { sats: "25,000" } }, /max_per_day.sats/],
    [{ allow_actions: ["stp.entr"] }, /"stp.entr" is not an action/],
    [{ allow_recipients: ["bc1qqurswpc8qurswpc8qurswpc8qurswpc89fe3yv"] }, /allow_recipients/],
    [{ allow_tokens: ["base:USDC"] }, /allow_tokens: cannot be enforced/],
    [{ scan: { lookalike: "refuse" } }, /scan/],
  ])("%j is refused by name", (policy, why) => expect(newWorld({ policy })).rejects.toThrow(why));

  it("reads the same however an editor saved it", async () => {
    const world = await newWorld();
    const text = JSON.stringify(
      { schema: "sato.policy/v1", network: "fork", allow_tokens: [], max_per_operation: { sats: "100" } },
      null,
      2,
    );
    const path = join(newFolder().cwd, "policy.json");
    const windows = `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`;
    for (const bytes of [text, windows, Buffer.from(windows, "utf16le"), Buffer.from(windows, "utf16le").swap16()]) {
      fs.writeFileSync(path, bytes);
      world.engine = await world.start({ policy: path });
      expect(await world.refusals("wallet.send_assets", pay(world, 500))).toEqual(["max_per_operation"]);
    }
  });

  it("counts a workflow's amount and fees once, and lets the wallet pay itself", async () => {
    const world = await worldWithChannel({
      policy: { max_per_day: { sats: "52000" }, allow_recipients: ["BCRT1QQURSWPC8QURSWPC8QURSWPC8QURSWPC8DXM0GK"] },
    });
    await expectConfirmed(world, "stp.enter", sats(25_000, { unlock: true }));
    await expectConfirmed(world, "stp.exit", sats(20_000, { to_l1_address: world.devnet.address }));
    expect(await world.refusals("stp.unlock", sats(5_000))).toEqual(["max_per_day"]);
    await world.devnet.advance(25 * HOUR);
    expect(await world.refusals("stp.unlock", sats(5_000))).toEqual([]);
  });

  it("counts an opening's sats beyond the minimum", async () => {
    const world = await newWorld({ policy: { max_per_operation: { sats: "50000" } } });
    expect(await world.refusals("stp.enter", sats(1_000))).toEqual([]);
    expect(await world.refusals("stp.enter", sats(1_000, { open_sats: "900000" }))).toEqual(["max_per_operation"]);
  });

  it("admits one of ten that arrive together, and counts it while unknown, also after a restart and a day", async () => {
    const world = await worldWithChannel({ policy: { max_per_day: { sats: "100000" } } });
    await world.devnet.fault({ kind: "empty_ok" });
    const intents = await Promise.all(
      Array.from({ length: 10 }, () => world.engine.prepare("stp.unlock", sats(60_000))),
    );
    const results = await Promise.allSettled(intents.map(({ intent_id }) => world.engine.execute({ intent_id })));
    expect(results.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    await world.devnet.advance(48 * HOUR);
    world.engine = await world.start();
    expect(await world.refusals("stp.unlock", sats(60_000))).toContain("max_per_day");
  });

  it("gives a failed operation's share back", async () => {
    const world = await worldWithChannel({ policy: { max_per_day: { sats: "100000" } } });
    await world.devnet.fault({ kind: "error_reply", code: "INVALID_AMOUNT", message: "no" });
    expect((await world.run("stp.unlock", sats(60_000))).outcome).toBe("failed");
    await expectConfirmed(world, "stp.unlock", sats(60_000));
  });

  it("holds caps in USD to the host's prices", async () => {
    const world = await newWorld();
    world.engine = await under(
      world,
      { max_usd_per_trade: 10, max_usd_per_day: 15 },
      { prices: (asset: string) => (asset === "sats" ? 0.001 : Promise.reject(new Error())) },
    );
    expect(await world.refusals("wallet.send_assets", pay(world, 10_000))).toEqual(["max_usd_per_trade"]);
    await expectConfirmed(world, "wallet.send_assets", pay(world, 9_000));
    expect(await world.refusals("wallet.send_assets", pay(world, 9_000))).toEqual(["max_usd_per_day"]);
    expect(await world.refusals("wallet.send_assets", { ...pay(world, 1), asset: RUNE })).toEqual(["unknown_price"]);
  });

  it.each<[Partial<PolicyInput>, string]>([
    [{ max_per_operation: { sats: "100" } }, "max_per_operation"],
    [{ human_approval: true }, "human_approval"],
    [{ read_only: true }, "read_only"],
  ])("tightened to %j in mid-plan stops the next send", async (policy, rule) => {
    const world = await newWorld();
    await world.runUntil("stp.enter", sats(5_000), inState("awaitingFunding"));
    world.engine = await under(world, policy);
    const report = await world.resume();
    expect([report.outcome, report.moved, rulesOf(report)]).toEqual(["blocked", "partial", [rule]]);
    expect((await world.requests("stp.splicing_in")).received).toBe(0);
  });

  it("stops ordinary sends while its file is broken, but not the watcher, whose key no caller can take", async () => {
    const world = await worldWithChannel();
    const folder = newFolder();
    const path = join(folder.cwd, "policy.json");
    folder.policy({});
    world.engine = await world.start({ policy: path });
    await expectConfirmed(world, "stp.unlock", sats(30_000));
    const idempotency_key = `watch punish ${await world.stranger.remoteCommitment()}`;
    await expectConfirmed(world, "stp.lock", sats(500, { idempotency_key }));
    fs.writeFileSync(path, '{"schema": "stp.policy/v1", "max_per_day": {"sats": "1"}, "max_per_day": {}}');
    expect((await world.engine.prepare("stp.unlock", sats(500))).policy.refusals).toMatchObject([
      { message: expect.stringMatching(/Duplicate key 'max_per_day'/) },
    ]);
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    await world.engine.watch({ once: true });
    expect(await world.resume()).toMatchObject({ action: "stp.punish", outcome: "confirmed" });
  });

  it("is not read again while its file is unchanged, and still takes an edit of the same size at once", async () => {
    const [world, folder] = [await worldWithChannel(), newFolder()];
    const path = join(folder.cwd, "policy.json");
    folder.policy({ max_per_operation: { sats: "9000" } });
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + MINUTE });
    const reads = vi.spyOn(fs, "readFileSync");
    onTestFinished(() => (vi.useRealTimers(), reads.mockRestore()));
    world.engine = await world.start({ policy: path });
    await expectConfirmed(world, "stp.unlock", sats(5_000));
    expect(reads.mock.calls.filter(([file]) => file === path)).toHaveLength(1);
    folder.policy({ max_per_operation: { sats: "1000" } });
    expect(await world.refusals("stp.unlock", sats(5_000))).toEqual(["max_per_operation"]);
  });

  it("does not keep a penalty waiting, even on mainnet", async () => {
    const world = await worldWithChannel({
      chain: "mainnet",
      policy: { allow_actions: ["stp.enter"], max_per_day: { sats: "0" } },
    });
    await world.stranger.run("unlock", 30_000);
    await world.stranger.run("lock", 500);
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    await expectConfirmed(world, "stp.punish");
  });
});

describe("approval", () => {
  it("is needed for each operation on mainnet, which waits for three confirmations", async () => {
    const world = await newWorld({ chain: "mainnet" });
    expect(
      (await answerRequest(world.engine, { op: "stp.open", amount_sats: "50000", approved: "" }, 1)).reply,
    ).toMatchObject({
      error: { code: "AUTH_REQUIRED" },
    });
    expect((await world.devnet.ledger()).requests).toEqual([]);
    const report = await runApproved(world, "stp.enter", sats(5_000));
    expect([report.outcome, report.steps[0]?.transactions[0]?.confirmations]).toEqual(["confirmed", 3]);
  });

  it("does not stretch to a retry on mainnet", async () => {
    const world = await worldWithChannel({ chain: "mainnet" });
    await world.devnet.fault({ kind: "request_lost" });
    expect(await runApproved(world, "stp.unlock", sats(5_000))).toMatchObject({ outcome: "failed", moved: "none" });
  });

  it("covers one intent's terms, and expires across a restart", async () => {
    const world = await newWorld({ policy: { human_approval: true, intent_ttl_s: 600 } });
    const [small, large] = await Promise.all(
      [5_000, 50_000].map((amount) => world.engine.prepare("wallet.send_assets", pay(world, amount))),
    );
    await world.engine.approve(small!.intent_id);
    world.engine = await world.start();
    await expect(world.engine.execute({ intent_id: large!.intent_id })).rejects.toMatchObject({
      code: "approval_required",
    });
    await world.devnet.advance(60 * MINUTE);
    await expect(world.engine.execute({ intent_id: small!.intent_id })).rejects.toMatchObject({
      refusals: [{ rule: "intent_ttl" }],
    });
  });

  it("is not lifted by editing the policy's network", async () => {
    const world = await newWorld({ chain: "mainnet" });
    const folder = newFolder();
    folder.policy({ network: "mainnet" });
    const engine = await world.start({ policy: join(folder.cwd, "policy.json") });
    const { intent_id } = await engine.prepare("wallet.send_assets", pay(world, 5_000));
    folder.policy({ network: "testnet" });
    await expect(engine.execute({ intent_id })).rejects.toThrow(/Change it back/);
  });

  it("is not needed to be told that a mainnet channel could not be defended", async () => {
    const world = await newWorld({
      chain: "mainnet",
      dialect: "transcend",
      policy: { waive: ["state_backup", "peer_state"] },
    });
    expect(await world.refusals("stp.open", { amount_sats: "50000" })).toEqual(["NO_PROTECTION"]);
  });
});
