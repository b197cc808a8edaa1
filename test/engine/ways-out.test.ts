import { describe, expect, it } from "vitest";
import type { ChannelWatch } from "../../src/index.ts";
import {
  BRC20,
  expectConfirmed,
  hasTransaction,
  HOUR,
  inState,
  located,
  newWorld,
  ORDX,
  RUNE,
  rulesOf,
  runApproved,
  sats,
  worldWithChannel,
  worldWithHistory,
  type World,
} from "../support/world.ts";

const FORCE = { mode: "force" };
const heightOf = async ({ devnet }: World) => (await devnet.ledger()).channel?.height;

describe("a force close", () => {
  it("brings the sats home with the Core Node and SatoshiNet gone for good", async () => {
    const world = await worldWithHistory();
    const before = await world.stranger.satsOnL1();
    await world.devnet.fault({ kind: "peer_offline" });
    await world.devnet.fault({ kind: "monitor_stopped" });
    await world.devnet.fault({ kind: "service_down", service: "l2" });
    const report = await expectConfirmed(world, "stp.close", FORCE);
    expect(report.steps.map(({ action }) => action)).toEqual(["stp.close", "stp.sweep"]);
    expect((await world.stranger.satsOnL1()) - before).toBeGreaterThan(79_000);
    expect((await world.requests("stp.sweep_build")).applied).toBe(1);
  });

  it("brings every asset home", async () => {
    const world = await worldWithChannel();
    for (const asset of [RUNE, BRC20, ORDX])
      await expectConfirmed(world, "stp.splicing_in", { asset, amount: "400000" });
    await world.devnet.fault({ kind: "peer_offline" });
    await expectConfirmed(world, "stp.close", FORCE);
    for (const asset of [RUNE, BRC20, ORDX]) expect(await located(world, asset)).toMatchObject({ l1: "1000000" });
  });

  it("frees the wallet during the delay, but lets nothing touch the channel's record", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "peer_offline" });
    await world.runUntil("stp.close", FORCE, inState("waiting"));
    await world.devnet.heal();
    expect(await world.refusals("stp.clean_channel")).toEqual(["RECORD_STILL_NEEDED"]);
    await expectConfirmed(
      world,
      "wallet.send_assets",
      sats(1_000, { layer: "btc_l1", to: world.devnet.newAddress("shop") }),
    );
    expect((await world.resume()).outcome).toBe("confirmed");
  });

  it("needs a person while the Core Node answers and behaves", async () => {
    expect((await runApproved(await worldWithChannel(), "stp.close", FORCE)).outcome).toBe("confirmed");
  });

  it("is refused below the stored height, with or without the override", async () => {
    const world = await worldWithHistory();
    await world.devnet.fault({ kind: "wallet_rollback" });
    await world.devnet.fault({ kind: "peer_offline" });
    expect(await world.refusals("stp.close", { ...FORCE, accept_total_loss: true })).toContain(
      "COMMIT_HEIGHT_REGRESSED",
    );
    expect(await world.engine.watch({ once: true })).toMatchObject({ state: "UNSAFE", alarm: true });
  });

  it.each<[string, (world: World) => Promise<unknown>]>([
    [
      "a request may have reached the Core Node",
      async (world) => {
        await world.devnet.fault({ kind: "ack_lost" });
        await world.run("stp.unlock", sats(1_000));
      },
    ],
    [
      "an earlier life revoked the height",
      async (world) => {
        await expectConfirmed(world, "stp.close");
        await expectConfirmed(world, "stp.open", { amount_sats: "100000" });
      },
    ],
  ])("is refused without the override when %s, and the loss is real", async (_case, setUp) => {
    const world = await worldWithHistory({ withhold: ["peer_state"], policy: { waive: ["peer_state"] } });
    await setUp(world);
    await world.devnet.fault({ kind: "peer_offline", ms: HOUR });
    expect(await world.refusals("stp.close", FORCE)).toEqual(["REVOKED_COMMITMENT_RISK"]);
    const before = await world.stranger.satsOnL1();

    const input = { ...FORCE, accept_total_loss: true };
    expect((await world.engine.prepare("stp.close", input)).approval.join()).toMatch(/total loss/);
    const report = await runApproved(world, "stp.close", input);
    expect([report.outcome, rulesOf(report)]).toEqual(["needs_operator", ["CLAIM_CONTESTED"]]);
    expect(await world.stranger.satsOnL1()).toBe(before);
  });

  it("is allowed again once a later height has cleared the doubt", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "request_lost" });
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    await world.devnet.fault({ kind: "peer_offline" });
    expect(await world.refusals("stp.close", FORCE)).toEqual([]);
  });
});

describe("a revoked commitment", () => {
  const cheat = ({ devnet }: World) => devnet.fault({ kind: "peer_broadcasts", height: 1 });

  it("is punished inside the CSV window while another operation is in flight", async () => {
    const world = await worldWithHistory();
    await world.runUntil("stp.splicing_in", sats(5_000), hasTransaction);
    const [before, started] = [await world.stranger.satsOnL1(), world.devnet.now()];
    await cheat(world);
    const seen: ChannelWatch[] = [];
    world.engine.on("channel", (it) => seen.push(it));
    const punished = new Promise<number>((resolve) =>
      world.engine.on(
        "progress",
        ({ action, outcome }) => action === "stp.punish" && outcome === "confirmed" && resolve(world.devnet.now()),
      ),
    );
    const watching = world.engine.watch();
    expect((await punished) - started).toBeLessThan(24 * HOUR);
    await world.engine.close();
    await watching;
    expect(seen[0]).toMatchObject({ state: "PUNISH_REQUIRED", alarm: true, blocksRemaining: 144 });
    expect((await world.stranger.satsOnL1()) - before).toBeGreaterThan(88_000);
  });

  it("is punished in full when only part of the package got out", async () => {
    const world = await worldWithHistory();
    await cheat(world);
    await world.devnet.fault({ kind: "partial_broadcast" });
    const { steps } = await expectConfirmed(world, "stp.punish");
    expect(steps[0]).toMatchObject({ attempts: 2, transactions: { length: 3 } });
  });

  it("is verified, not repeated, when the wallet punishes by itself", async () => {
    const world = await worldWithHistory({ walletPunishes: true });
    await cheat(world);
    await world.devnet.advance(HOUR);
    expect(await world.engine.watch({ once: true })).toMatchObject({ state: "NO_CHANNEL", alarm: false });
    expect((await world.requests("stp.punish_broadcast")).received).toBe(0);
  });

  it("stops transfers once its coverage is lost, and raises an alarm with the blocks remaining", async () => {
    const world = await worldWithHistory({ withhold: ["commitment_hex"] });
    await world.devnet.fault({ kind: "coverage_lost" });
    expect(await world.refusals("stp.unlock", sats(1_000))).toEqual(["PUNISH_COVERAGE_MISSING"]);
    await cheat(world);
    await world.devnet.mine(10);
    expect(await world.engine.watch({ once: true })).toMatchObject({
      state: "PUNISH_REQUIRED",
      alarm: true,
      blocksRemaining: 134,
    });
    const report = await world.resume();
    expect([report.outcome, report.refusals[0]?.message]).toEqual([
      "needs_operator",
      expect.stringMatching(/134 blocks are left/),
    ]);
  });

  it("leaves a cooperative close to a person when coverage is lost", async () => {
    const world = await worldWithHistory();
    await world.devnet.fault({ kind: "coverage_lost" });
    expect((await runApproved(world, "stp.close")).outcome).toBe("confirmed");
  });

  it("can be dry-run before it is broadcast, which a current one cannot be punished for", async () => {
    const world = await worldWithHistory();
    const { covered } = (await world.engine.read("stp.punish_status")) as { covered: string[] };
    expect(await world.engine.read("stp.punish_build", { commit_txid: covered[1] })).toMatchObject({
      tx_ids: { length: 2 },
    });
    expect(await world.engine.read("stp.force_close_plan")).toMatchObject({
      csv_delay: 144,
      objections: [{ rule: "PEER_ANSWERS" }],
    });
    expect(await world.engine.read("stp.sweep_build")).toMatchObject({ tx_ids: { length: 1 } });
    await world.devnet.fault({ kind: "peer_broadcasts" });
    expect(await world.refusals("stp.punish")).toEqual(["NO_COMMITMENT_ON_CHAIN"]);
  });
});

describe("the watcher", () => {
  it("follows the channel through its ordinary states", async () => {
    const world = await newWorld();
    const state = async () => (await world.engine.watch({ once: true }))?.state;
    const states = [await state()];
    await world.stranger.send("open", 100_000);
    states.push(await state());
    await world.devnet.advance(HOUR);
    states.push(await state());
    for (const fault of [{ kind: "peer_offline" }, { kind: "indexer_error", layer: "l2" }] as const) {
      await world.devnet.fault(fault);
      states.push(await state());
      await world.devnet.heal();
    }
    expect(states).toEqual(["NO_CHANNEL", "OPENING", "READY_SAFE", "PEER_OFFLINE", "READY_DEGRADED"]);
  });

  it("sweeps a force close that someone else made", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "monitor_stopped" });
    await world.stranger.run("close", 0, FORCE);
    expect(await world.engine.watch({ once: true })).toMatchObject({ state: "FORCE_CLOSING" });
    expect(await world.resume()).toMatchObject({ action: "stp.sweep", outcome: "confirmed" });
  });

  it("raises an alarm when L1 stands still", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "chain_stall" });
    await world.engine.watch({ once: true });
    await world.devnet.advance(7 * HOUR);
    expect(await world.engine.watch({ once: true })).toMatchObject({
      alarm: true,
      problems: [{ rule: "INDEXER_STALE" }],
    });
  });
});

describe("the punish drill", () => {
  it("gives the commit heights that SAT20 published", async () => {
    const world = await newWorld();
    const { channelAddress, address } = world.devnet;
    const heights: unknown[] = [];
    for (const [action, input] of [
      ["stp.open", { amount_sats: "40000" }],
      ["wallet.send_assets", { layer: "btc_l1", asset: BRC20, amount: "1000", to: channelAddress }],
      ["stp.expand", { asset: BRC20 }],
      ["stp.unlock", sats(1_000)],
      ["stp.lock", sats(500)],
      ["stp.splicing_out", { asset: BRC20, amount: "100", to_l1_address: address }],
    ] as const) {
      await expectConfirmed(world, action, input);
      heights.push(await heightOf(world));
    }
    expect(await located(world, BRC20)).toMatchObject({ channel: "900" });
    await expectConfirmed(world, "stp.punish_drill", { amount_sats: "500" });
    expect([...heights, await heightOf(world)]).toEqual([0, 0, 1, 2, 3, 4, 5]);
    expect((await world.devnet.ledger()).balanced).toBe(true);
    expect((await world.requests("stp.punish_broadcast")).applied).toBe(1);
  });

  it("is refused on mainnet", async () => {
    const world = await worldWithChannel({ chain: "mainnet" });
    expect(await world.refusals("stp.punish_drill")).toContain("DRILL_REFUSED");
  });
});
