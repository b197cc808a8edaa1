import { describe, expect, it } from "vitest";
import { ReplyTooLarge } from "../../src/common/http.ts";
import { receiptLog } from "../../src/core/receipts.ts";
import {
  BRC20,
  expectConfirmed,
  HOUR,
  inState,
  newWorld,
  ORDX,
  RUNE,
  rulesOf,
  runApproved,
  sats,
  worldWithChannel,
  type World,
  type WorldOptions,
} from "../support/world.ts";
import { realWorld } from "../wallet/real.ts";

const payee = (world: World) => world.devnet.newAddress("payee");
const send = (world: World, amount: number, more = {}) => sats(amount, { layer: "btc_l1", to: payee(world), ...more });

/** Leaves the wallet with `count` plain coins of `each` sats, and no other. */
async function withCoins(world: World, count: number, each: number) {
  const { devnet } = world;
  const all = 1_000_000 - 11 - 58 * 10 - 43;
  await devnet.request("wallet", "/", {
    op: "wallet.send_assets",
    chain: devnet.chain,
    layer: "btc_l1",
    asset: "::",
    amount: `${all}`,
    to: devnet.newAddress("away"),
    fee_rate: 1,
  });
  await devnet.fault({ kind: "junk", layer: "l1", dust: count, sats: each });
  return world;
}

/** All the sats that are the user's, on either layer and in the channel. */
async function owned({ devnet }: World) {
  const { l1, l2, channel } = await devnet.ledger();
  const inChannel = channel?.status === 16 ? Number(l1[devnet.channelAddress]) - Number(channel.remote) : 0;
  return Number(l1[devnet.address] ?? 0) + Number(l2[devnet.address] ?? 0) + inChannel;
}

/** Has the wallet change the requests for `op` before it acts on them. */
async function meddling(world: World, op: string, fields: object) {
  const wallet = (path: string, body?: unknown) =>
    world.services.wallet(path, (body as { op: string }).op === op ? { ...(body as object), ...fields } : body);
  world.engine = await world.start({ services: { ...world.services, wallet } });
}

describe("the most that a plan may cost", () => {
  it("comes from the wallet's own coins, so that 120 small ones cannot carry a payment past its cap", async () => {
    const world = await withCoins(await newWorld({ policy: { max_per_operation: { sats: "130000" } } }), 120, 4_000);
    await world.devnet.fault({ kind: "fee_market", rate: 32 });
    const intent = await world.engine.prepare("wallet.send_assets", send(world, 100_000, { fee_rate: 40 }));
    expect([rulesOf(intent.policy), Number(intent.fees_sats) >= 146_480]).toEqual([["max_per_operation"], true]);
  });

  const wallets = [
    [1, 900_000],
    [500, 1_500],
  ] as const;
  it.each(wallets)("covers what each step really pays, from %i coins of %i sats", async (count, each) => {
    const world = await withCoins(await newWorld(), count, each);
    await world.devnet.fault({ kind: "fee_market", rate: 3 });
    const [to, onL1] = [payee(world), { layer: "btc_l1" }];
    for (const [action, input, delivered] of [
      ["wallet.send_assets", sats(30_000, { ...onL1, to }), 30_000],
      ["wallet.send_assets", { asset: RUNE, amount: "5", ...onL1, to }, 0],
      ["wallet.send_assets", { asset: BRC20, amount: "5", ...onL1, to }, 0],
      ["wallet.send_assets", { asset: ORDX, amount: "100000", ...onL1, to }, 100],
      ["stp.enter", sats(30_000, { unlock: true }), 0],
      ["stp.enter", { asset: BRC20, amount: "7" }, 0],
      ["stp.enter", { asset: RUNE, amount: "7" }, 0],
      ["stp.exit", sats(20_000, { to_l1_address: to }), 20_000],
      ["stp.exit", { asset: BRC20, amount: "3", to_l1_address: to }, 0],
      ["stp.close", {}, 0],
    ] as const) {
      const before = await owned(world);
      const { fees } = await expectConfirmed(world, action, input);
      const lost = before - (await owned(world)) - delivered;
      expect([action, fees]).toMatchObject([action, { paid: `${lost}`, unread: "0" }]);
      expect(lost, action).toBeLessThanOrEqual(Number(fees?.limit));
    }
  });

  it("is affordable to the last step, or the plan is refused before its first", async () => {
    const world = await withCoins(await newWorld(), 40, 2_000);
    await world.devnet.fault({ kind: "fee_market", rate: 8 });
    expect(await world.refusals("stp.enter", sats(20_000))).toEqual(["INSUFFICIENT_L1_BALANCE"]);
    await expectConfirmed(world, "stp.enter", sats(3_000));
  });

  it("is checked again before the send, on the coins that the wallet has by then", async () => {
    const world = await withCoins(await newWorld(), 1, 900_000);
    const { intent_id } = await world.engine.prepare("wallet.send_assets", send(world, 50_000));
    await world.devnet.fault({ kind: "junk", layer: "l1", dust: 80, sats: 1_000 });
    const report = await world.engine.execute({ intent_id });
    expect([report.outcome, report.moved, rulesOf(report)]).toEqual(["blocked", "none", ["FEES_CHANGED"]]);
  });

  it("is kept to when dust arrives between steps, by naming the coins", async () => {
    const world = await realWorld("transcend");
    await world.runUntil("stp.enter", sats(5_000), ({ steps }) => steps[1]?.state === "gating");
    await world.devnet.fault({ kind: "junk", layer: "l1", dust: 20, sats: 546 });
    expect(await world.resume()).toMatchObject({
      outcome: "confirmed",
      risk: expect.not.arrayContaining([expect.stringContaining("overcharged")]),
    });
  });

  it("is unknown, and needs a person, when the wallet's coins are too many to list", async () => {
    const world = await newWorld();
    const { intent_id } = await world.engine.prepare("wallet.send_assets", send(world, 5_000));
    const l1 = (path: string, body?: unknown) =>
      /^\/v3\/address\/asset\/.*::$/.test(decodeURIComponent(path))
        ? Promise.reject(new ReplyTooLarge())
        : world.services.l1(path, body);
    world.engine = await world.start({ services: { ...world.services, l1 } });
    expect(rulesOf(await world.engine.execute({ intent_id }))).toEqual(["FEES_CHANGED"]);
    expect((await world.engine.prepare("wallet.send_assets", send(world, 5_000))).approval).toEqual([
      expect.stringContaining("nothing bounds the fees"),
    ]);
  });

  it("lets a wallet of many small coins splice, by naming them", async () => {
    const world = await realWorld("transcend");
    await expectConfirmed(world, "stp.open", { amount_sats: "998000", fee_rate: 1 });
    await world.devnet.fault({ kind: "junk", layer: "l1", dust: 120, sats: 4_000 });
    await expectConfirmed(world, "stp.splicing_in", sats(100_000, { fee_rate: 3 }));
  });
});

describe("what was paid", () => {
  it("is in the receipt apart from the amount, and replaces the bound in the day's cap", async () => {
    const world = await newWorld({ policy: { max_per_day: { sats: "20000" } } });
    const { fees } = await expectConfirmed(world, "wallet.send_assets", send(world, 10_000));
    expect(Number(fees?.paid)).toBeLessThan(Number(fees?.limit));
    const receipts = await world.store.transact((tx) => tx.readLog(receiptLog));
    expect(receipts.at(-1)).toMatchObject({ policy: { stp: { fees } } });
    const { policy, fees_sats } = await world.engine.prepare("wallet.send_assets", send(world, 15_000));
    expect(policy.refusals).toMatchObject([{ observed: `${25_000 + Number(fees?.paid) + Number(fees_sats)}` }]);
  });

  it("includes the reserve that a reopening gives the Core Node", async () => {
    const world = await worldWithChannel({ fees: { minReserveSats: 3_000 } });
    await expectConfirmed(world, "stp.close", {});
    await world.devnet.fund({ layer: "btc_l1", amount: "80000", address: world.devnet.channelAddress });
    expect((await expectConfirmed(world, "stp.reopen", {})).fees).toMatchObject({ limit: "3000", paid: "3000" });
  });

  async function withBrc20OnBothSides() {
    const world = await worldWithChannel();
    for (const amount of ["5", "6"]) await expectConfirmed(world, "stp.splicing_in", { asset: BRC20, amount });
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    await expectConfirmed(world, "stp.unlock", { asset: BRC20, amount: "2" });
    return world;
  }

  it.each(["cooperative", "force"])("includes every inscription of a %s close, within its limit", async (mode) => {
    const world = await withBrc20OnBothSides();
    if (mode === "force") await world.devnet.fault({ kind: "peer_offline" });
    const before = Number((await world.devnet.ledger()).fees.l1Miners);
    const { fees, risk } = await expectConfirmed(world, "stp.close", { mode });
    expect(fees?.paid).toBe(`${Number((await world.devnet.ledger()).fees.l1Miners) - before}`);
    expect(risk.join()).not.toContain("--accept-fees");
  });

  it("includes the change that a force close strands at a one-off key, as the devnet's ledger does", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", { asset: BRC20, amount: "5", fee_rate: 6 });
    await world.devnet.fault({ kind: "peer_offline" });
    const [ownedBefore, before] = [await owned(world), await world.devnet.ledger()];
    const { fees } = await expectConfirmed(world, "stp.close", { mode: "force" });
    const after = await world.devnet.ledger();
    const lost = ownedBefore - (await owned(world));
    const counted = after.outflows.slice(before.outflows.length).reduce((sum, { fee }) => sum + fee, 0);
    expect(lost).toBeGreaterThan(Number(after.fees.l1Miners) - Number(before.fees.l1Miners));
    expect([Number(fees?.paid), counted]).toEqual([lost, lost]);
  });

  it.each(["cooperative", "force"])(
    "leaves out the Core Node's dust, which a %s close gives the miner",
    async (mode) => {
      const world = await worldWithChannel();
      await expectConfirmed(world, "stp.unlock", sats(200));
      if (mode === "force") await world.devnet.fault({ kind: "peer_offline" });
      const before = await owned(world);
      const { fees, risk } = await expectConfirmed(world, "stp.close", { mode });
      expect([fees?.paid, risk.join()]).toEqual([
        `${before - (await owned(world))}`,
        expect.not.stringContaining("--accept-fees"),
      ]);
    },
  );

  it("is not called complete when the wallet never named an expand's stubs", async () => {
    const world = await newWorld({ withhold: ["finished_reservations"] });
    await expectConfirmed(world, "stp.open", { amount_sats: "100000" });
    await world.devnet.fund({ layer: "btc_l1", asset: BRC20, amount: "5", address: world.devnet.channelAddress });
    await world.devnet.fault({ kind: "request_delayed", ms: 1_000 });
    expect((await expectConfirmed(world, "stp.expand", { asset: BRC20 })).fees?.unread).not.toBe("0");
  });

  it("includes the contract's charge in a lock-with-expand", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    await world.devnet.fund({ layer: "satoshinet", amount: "50000" });
    expect((await expectConfirmed(world, "stp.lock_with_expand", sats(30_000, { fee_rate: 2 }))).fees).toMatchObject({
      paid: "3050",
      unread: "0",
    });
  });
});

it("names the highest fee rate at which a close leaves us something", async () => {
  const world = await worldWithChannel();
  await expectConfirmed(world, "stp.unlock", sats(79_980));
  const refusalAt = async (fee_rate: number) =>
    (await world.engine.prepare("stp.close", { fee_rate })).policy.refusals[0]?.message;
  const highest = Number(/fee_rate of (\d+) at most/.exec((await refusalAt(60)) ?? "")?.[1]);
  expect(await refusalAt(highest + 1)).toContain("would take all");
  await expectConfirmed(world, "stp.close", { fee_rate: highest });
});

it("stops an expand before the wallet pays for its stubs at a rate that has risen, and previews that rate next time", async () => {
  const world = await worldWithChannel();
  await world.devnet.fund({ layer: "btc_l1", amount: "5", asset: RUNE, address: world.devnet.channelAddress });
  const { intent_id } = await world.engine.prepare("stp.expand", { asset: RUNE });
  await world.devnet.fault({ kind: "fee_market", rate: 20, ms: 86_400_000 });
  expect(await world.engine.execute({ intent_id })).toMatchObject({
    moved: "none",
    refusals: [{ rule: "FEES_CHANGED" }],
  });
  const { risk } = await expectConfirmed(world, "stp.expand", { asset: RUNE, fee_rate: 2 });
  expect(risk.join()).not.toContain("overcharged");
});

describe("an overcharge", () => {
  it("by the wallet is flagged, counts in the cap, and stops sends until a person has looked", async () => {
    const world = await worldWithChannel({ policy: { max_per_day: { sats: "100000" } } });
    await meddling(world, "wallet.send_assets", { fee_rate: 400 });
    const report = await world.run("wallet.send_assets", send(world, 5_000, { fee_rate: 2 }));
    expect([report.outcome, report.fees?.paid, report.risk[0]]).toEqual([
      "confirmed",
      "61600",
      expect.stringContaining(`stp resolve ${report.operationId} --accept-fees`),
    ]);
    expect(await world.refusals("stp.unlock", sats(1_000))).toEqual(["OVERCHARGED"]);
    expect(await world.engine.watch({ once: true })).toMatchObject({
      alarm: true,
      problems: [{ rule: "OVERCHARGED" }],
    });
    expect(await world.refusals("stp.close", { mode: "force" })).toEqual([]);
    expect((await world.engine.resolve(report.operationId, { decision: "accept_fees" })).risk).toEqual([
      expect.stringMatching(/^A step was overcharged: .* allowed.$/),
    ]);
    expect(await world.refusals("stp.unlock", sats(40_000))).toEqual(["max_per_day"]);
    await expectConfirmed(world, "stp.unlock", sats(1_000));
  });

  it.each([
    ["sats", null, 25],
    ["a BRC-20", BRC20, 7],
  ])("in the close of a channel with %s is flagged, and the close confirms", async (_, asset, fee_rate) => {
    const world = await worldWithChannel();
    if (asset) await expectConfirmed(world, "stp.splicing_in", { asset, amount: "10" });
    await meddling(world, "stp.close", { fee_rate });
    const report = await world.run("stp.close", { fee_rate: 1 });
    expect([report.outcome, report.risk[0]]).toEqual(["confirmed", expect.stringContaining("--accept-fees")]);
    expect(await world.refusals("wallet.send_assets", send(world, 5_000))).toEqual(["OVERCHARGED"]);
  });

  it("is not feared in a close whose preview could not read the channel's stubs", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", { asset: RUNE, amount: "10" });
    let isFailing = true;
    const l1: typeof world.services.l1 = async (path, body) =>
      isFailing && path.includes("/utxo/info/") ? { code: -1, msg: "busy" } : world.services.l1(path, body);
    world.engine = await world.start({ services: { ...world.services, l1 } });
    const { intent_id } = await world.engine.prepare("stp.close", {});
    isFailing = false;
    expect((await world.engine.execute({ intent_id })).outcome).toBe("confirmed");
  });

  it("is not seen in the Core Node's quoted fee, when the channel was first met by a read that did not ask for it", async () => {
    const world = await worldWithChannel({ fees: { splicingOutFee: 3_500 } });
    await expectConfirmed(world, "wallet.send_assets", send(world, 5_000));
    const { risk } = await expectConfirmed(
      world,
      "stp.splicing_out",
      sats(5_000, { to_l1_address: world.devnet.address }),
    );
    expect(risk).toEqual([]);
  });

  it("in a splicing-out fee that was never quoted is flagged once, and previewed from then on", async () => {
    const world = await worldWithChannel({ fees: { splicingOutFee: 9_000 }, withhold: ["fee_preview"] });
    const exit = sats(5_000, { to_l1_address: world.devnet.address });
    const { operationId, risk } = await expectConfirmed(world, "stp.splicing_out", exit);
    expect(risk.join()).toContain("--accept-fees");
    await world.engine.resolve(operationId, { decision: "accept_fees" });
    expect((await expectConfirmed(world, "stp.splicing_out", exit)).risk).toEqual([]);
  });

  it("by the Core Node stops the rest of the plan", async () => {
    const world = await newWorld({ fees: { manageFee: 170_000 }, withhold: ["fee_preview"] });
    const report = await world.run("stp.enter", sats(5_000, { open_sats: "200000" }));
    expect([report.outcome, report.moved, rulesOf(report), report.steps.map(({ state }) => state)]).toEqual([
      "blocked",
      "partial",
      ["OVERCHARGED"],
      ["confirmed", "blocked"],
    ]);
    expect(Number(report.fees?.paid)).toBeGreaterThan(170_000);
  });
});

describe("a fee rate", () => {
  it("that overpays the estimate by more than 10,000 sats needs a person", async () => {
    const world = await newWorld();
    expect((await world.engine.prepare("wallet.send_assets", send(world, 5_000, { fee_rate: 20 }))).approval).toEqual(
      [],
    );
    expect(await runApproved(world, "wallet.send_assets", send(world, 5_000, { fee_rate: 150 }))).toMatchObject({
      outcome: "confirmed",
    });
  });

  it("far below the estimate is a risk", async () => {
    const world = await newWorld();
    await world.devnet.fault({ kind: "fee_market", rate: 40 });
    expect((await world.engine.prepare("wallet.send_assets", send(world, 5_000, { fee_rate: 2 }))).risks).toEqual([
      expect.stringContaining("less than half"),
    ]);
  });
});

describe("a sweep", () => {
  async function forceClosing(options: WorldOptions = {}) {
    const world = await worldWithChannel(options);
    await world.devnet.fault({ kind: "peer_offline" });
    await world.devnet.fault({ kind: "monitor_stopped" });
    return world;
  }

  it("pays the rate of the day on which it is sent, and not that of a spike when it was planned", async () => {
    const world = await forceClosing();
    await world.devnet.fault({ kind: "fee_market", rate: 120, ms: HOUR });
    const { steps, risk } = await expectConfirmed(world, "stp.close", { mode: "force" });
    expect([steps[1]?.feesPaid, risk]).toEqual(["300", []]);
  });

  it("is priced again when it sticks", async () => {
    const world = await forceClosing();
    await world.runUntil("stp.close", { mode: "force" }, inState("confirming"));
    await world.devnet.fault({ kind: "fee_market", rate: 20 });
    const { outcome, steps, risk } = await world.resume();
    expect([outcome, steps[1]?.feesPaid, risk]).toEqual([
      "confirmed",
      "3750",
      [expect.stringContaining("at the rate of its day")],
    ]);
  });

  it("keeps to a rate that its caller named", async () => {
    const world = await forceClosing();
    await world.stranger.run("close", 0, { mode: "force" });
    await world.runUntil("stp.sweep", { fee_rate: 2 }, inState("confirming"));
    await world.devnet.fault({ kind: "fee_market", rate: 150, ms: 3 * HOUR });
    expect((await world.resume()).fees?.paid).toBe("300");
  });

  it("by the wallet itself, during a spike that the engine did not see, is no overcharge", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "peer_offline" });
    await world.runUntil("stp.close", { mode: "force" }, inState("waiting"));
    await world.devnet.fault({ kind: "fee_market", rate: 90, ms: 20 * 24 * HOUR });
    await world.devnet.advance(21 * 24 * HOUR);
    expect((await world.resume()).risk).toEqual([expect.stringContaining("at the rate of its day")]);
  });

  it("needs a person to overpay", async () => {
    const world = await forceClosing();
    await world.stranger.run("close", 0, { mode: "force" });
    expect((await world.engine.prepare("stp.sweep", { fee_rate: 150 })).approval).toEqual([
      expect.stringContaining("more than at the estimate"),
    ]);
  });
});
