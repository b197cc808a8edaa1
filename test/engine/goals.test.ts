import { describe, expect, it } from "vitest";
import { HOUR, newWorld, sats, worldWithChannel, type World, type WorldOptions } from "../support/world.ts";

const stepsOf = ({ steps }: { steps: { action: string }[] }) => steps.map(({ action }) => action.replace("stp.", ""));
const toPayee = (world: World, amount: number | string, more = {}) =>
  sats(amount, { to_l1_address: world.devnet.newAddress("payee"), ...more });
const paid = async (world: World) => (await world.devnet.ledger()).l1[world.devnet.newAddress("payee")];

const REAL_WALLET: WorldOptions = {
  chain: "testnet",
  withhold: ["reservation_ids", "finished_reservations", "peer_state", "state_backup", "commitment_hex"],
  policy: { waive: ["state_backup", "peer_state"] },
};

/** What the new wallet's Runes, BRC-20 and ORDX ride on. */
const CARRIER_SATS = 1_660;

describe("there and back", () => {
  it.each<[string, WorldOptions]>([
    ["with full evidence", {}],
    ["when each L1 block takes two hours", { l1BlockMs: 2 * HOUR }],
    ["with a wallet that withholds what real ones do", REAL_WALLET],
    ["at three confirmations", { policy: { confirmations: 3 } }],
  ])("leaves every sat in its place %s", async (_, options) => {
    const world = await newWorld(options);
    const entered = await world.run("stp.enter", sats(25_000, { unlock: true }));
    const left = await world.run("stp.exit", toPayee(world, 20_000));

    expect([stepsOf(entered), stepsOf(left)]).toEqual([
      ["open", "splicing_in", "unlock"],
      ["lock", "splicing_out"],
    ]);
    expect(left).toMatchObject({
      outcome: "confirmed",
      moved: "all",
      channelState: "READY_SAFE",
      waivers: options.policy?.waive ?? [],
    });
    const ledger = await world.devnet.ledger();
    expect([await paid(world), ledger.l2[world.devnet.address], ledger.channel?.local, ledger.balanced]).toEqual([
      "20000",
      "4990",
      "29990",
      true,
    ]);
  });

  it.each([1, 2, 3, 4, 5, 6])("applies each request once under random faults from seed %i", async (seed) => {
    const world = await newWorld({ seed });
    await world.stranger.run("open", 40_000);
    await world.devnet.fault({ kind: "random", seed, rate: 0.5 });
    const outcomes = [];
    for (const [action, input] of [
      ["stp.enter", sats(25_000, { unlock: true })],
      ["stp.exit", toPayee(world, 20_000)],
    ] as const) {
      let report = await world.run(action, input);
      // A first request that is turned away has moved nothing, and the agent asks again.
      for (let tries = 0; report.moved === "none" && tries < 5; tries++) {
        await world.devnet.advance(HOUR);
        report = await world.run(action, input);
      }
      outcomes.push(report.outcome);
      await world.devnet.advance(HOUR);
    }
    expect(outcomes).toEqual(["confirmed", "confirmed"]);
    expect((await world.devnet.ledger()).requests.filter(({ applied }) => applied)).toHaveLength(5);
    expect(await paid(world)).toBe("20000");
  });
});

describe("stp.enter", () => {
  it("skips opening when there is a channel, and unlocking unless asked", async () => {
    const world = await worldWithChannel();
    expect(stepsOf(await world.run("stp.enter", sats(5_000)))).toEqual(["splicing_in"]);
    expect((await world.devnet.ledger()).channel?.local).toBe("95000");
  });

  it("previews the balances that come about, but for the fees that were not needed", async () => {
    const world = await newWorld();
    const intent = await world.engine.prepare("stp.enter", sats(25_000, { unlock: true, open_sats: "60000" }));
    expect(await world.requests("stp.open")).toEqual({ received: 0, applied: 0 });
    const { fees } = await world.engine.execute({ intent_id: intent.intent_id });
    const { l1, l2, channel } = await world.devnet.ledger();
    expect(intent.balances?.after).toMatchObject({
      channel: { sats: channel?.local },
      satoshinet: { sats: l2[world.devnet.address] },
    });
    const unspent = Number(fees?.limit) - Number(fees?.paid);
    expect(Number(intent.balances?.after.l1.sats) + CARRIER_SATS + unspent).toBe(Number(l1[world.devnet.address]));
  });

  it("refuses before opening when a later step cannot be afforded", async () => {
    const world = await newWorld();
    expect(await world.refusals("stp.enter", sats(970_000))).toEqual(["INSUFFICIENT_L1_BALANCE"]);
  });

  it("waits out a Core Node that goes offline between steps", async () => {
    const world = await newWorld();
    await world.runUntil("stp.enter", sats(25_000), ({ steps }) => steps[0]?.state === "confirmed");
    await world.devnet.fault({ kind: "peer_offline", ms: 3 * HOUR });
    expect(await world.resume()).toMatchObject({ outcome: "confirmed" });
    expect(await world.requests("stp.splicing_in")).toEqual({ received: 1, applied: 1 });
  });

  it("stops as partial, not failed, when a later step is refused", async () => {
    const world = await newWorld({ csvDelay: 6 });
    const report = await world.run("stp.enter", sats(25_000));
    expect(report).toMatchObject({
      outcome: "blocked",
      moved: "partial",
      refusals: [{ rule: "CSV_DELAY_UNACCEPTABLE" }],
    });
    expect(await world.run("stp.close")).toMatchObject({ outcome: "confirmed" });
  });

  it("opens a second life of the channel after a close", async () => {
    const world = await newWorld();
    await world.run("stp.enter", sats(25_000, { unlock: true }));
    expect(await world.run("stp.close")).toMatchObject({ outcome: "confirmed", channelState: "NO_CHANNEL" });
    expect(await world.run("stp.enter", sats(25_000, { unlock: true }))).toMatchObject({
      outcome: "confirmed",
      channelState: "READY_SAFE",
    });
  });
});

describe("stp.exit", () => {
  it("takes sats that someone else paid in through lock-with-expand, and names the uncovered time", async () => {
    const world = await newWorld();
    await world.run("stp.enter", sats(1_000, { unlock: true }));
    await world.devnet.fund({ layer: "satoshinet", amount: "80000" });
    const intent = await world.engine.prepare("stp.exit", toPayee(world, 70_000));
    expect(stepsOf(intent)).toEqual(["lock_with_expand", "splicing_out"]);
    expect(intent.risks.join()).toMatch(/No commitment covers 68,990 sats .* at least one L1 block/);
    expect(await world.engine.execute({ intent_id: intent.intent_id })).toMatchObject({ outcome: "confirmed" });
    expect(await paid(world)).toBe("70000");
  });

  it("plans the unlock that lock-with-expand needs when the Core Node's side is empty", async () => {
    const world = await worldWithChannel();
    await world.devnet.fund({ layer: "satoshinet", amount: "80000" });
    expect(await world.refusals("stp.lock_with_expand", sats(50_000))).toEqual(["NO_REMOTE_BALANCE"]);
    const report = await world.run("stp.exit", toPayee(world, 50_000));
    expect([report.outcome, stepsOf(report), await paid(world)]).toEqual([
      "confirmed",
      ["unlock", "lock_with_expand", "splicing_out"],
      "50000",
    ]);
  });

  it("says to open a channel when there is none", async () => {
    const world = await newWorld();
    await world.devnet.fund({ layer: "satoshinet", amount: "80000" });
    const { policy } = await world.engine.prepare("stp.exit", toPayee(world, 50_000));
    expect(policy.refusals).toEqual([
      expect.objectContaining({ rule: "CHANNEL_NOT_READY", message: expect.stringContaining("stp.open") }),
    ]);
  });

  it("draws on the channel for what SatoshiNet lacks, or on the channel alone", async () => {
    const world = await worldWithChannel();
    await world.run("stp.unlock", sats(5_000));
    expect(stepsOf(await world.engine.prepare("stp.exit", toPayee(world, 3_000, { from: "channel" })))).toEqual([
      "splicing_out",
    ]);
    expect(await world.refusals("stp.exit", toPayee(world, 8_000, { from: "satoshinet" }))).toEqual([
      "INSUFFICIENT_SPENDABLE_BALANCE",
    ]);
    expect(stepsOf(await world.run("stp.exit", toPayee(world, 8_000)))).toEqual(["lock", "splicing_out"]);
    expect(await paid(world)).toBe("8000");
  });

  it("does not pass the channel's sats off as SatoshiNet's", async () => {
    const world = await worldWithChannel();
    await world.devnet.fund({ layer: "satoshinet", amount: "25000" });
    expect(await world.refusals("stp.exit", toPayee(world, 25_000, { from: "satoshinet", fee_rate: 50 }))).toEqual([
      "INSUFFICIENT_SPENDABLE_BALANCE",
    ]);
  });

  it("delivers all but the channel's reserve", async () => {
    const world = await worldWithChannel();
    await world.run("stp.unlock", sats(5_000));
    const report = await world.run("stp.exit", toPayee(world, "all"));
    expect([report.outcome, report.asset.amount, await paid(world)]).toEqual(["confirmed", "79980", "79980"]);
    expect((await world.devnet.ledger()).channel?.local).toBe("10000");
  });
});
