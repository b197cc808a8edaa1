import { describe, expect, it } from "vitest";
import {
  expectConfirmed,
  hasTransaction,
  HOUR,
  newWorld,
  RUNE,
  rulesOf,
  sats,
  worldWithChannel,
  type World,
} from "../support/world.ts";

const WEEK = 7 * 24 * HOUR;
const pay = (world: World) =>
  expectConfirmed(world, "wallet.send_assets", sats(1_000, { layer: "btc_l1", to: world.devnet.newAddress("payee") }));
const stuck = async (world: World) => {
  const seen = await world.engine.watch({ once: true });
  return seen?.alarm ? seen.problems.find(({ rule }) => rule === "TRANSACTION_STUCK")?.message : undefined;
};

async function replaced(world: World, action: string, input: object) {
  await world.runUntil(action, input, hasTransaction);
  await world.devnet.advance(60_000);
  await world.engine.read("stp.status");
  await world.devnet.fault({ kind: "replacement" });
  const report = await world.resume();
  expect(rulesOf(report)).toEqual(["TRANSACTION_REPLACED"]);
  return report;
}

describe("an opening whose funding was replaced", () => {
  it("leaves payments working, and is cleared by the commands that the engine prints", async () => {
    const world = await newWorld();
    const { operationId, nextCheck } = await replaced(world, "stp.open", { amount_sats: "50000" });
    expect(nextCheck).toContain(`stp resolve ${operationId} --not-applied`);
    await world.engine.resolve(operationId, { decision: "not_applied" });
    await world.devnet.advance(2 * WEEK);
    await pay(world);
    expect(await stuck(world)).toContain("stp.recover");
    expect((await world.engine.prepare("stp.open", { amount_sats: "50000" })).policy.refusals[0]?.message).toContain(
      "stp.recover",
    );
    await expectConfirmed(world, "stp.recover");
    expect(await stuck(world)).toContain("Core Node's operator");
    expect(await world.refusals("stp.recover")).toEqual(["TRANSACTION_STUCK"]);
    await pay(world);
  });

  it("is known from the wallet's own copy of it, when the engine never saw it on L1", async () => {
    const world = await newWorld({ withhold: ["reservation_txids"] });
    await world.devnet.fault({ kind: "replacement" });
    const { operationId } = await world.run("stp.open", { amount_sats: "50000" });
    await world.engine.resolve(operationId, { decision: "abandon" });
    await pay(world);
    await expectConfirmed(world, "stp.recover");
  });

  it("is not one that was only evicted, whose record is kept since it may yet confirm", async () => {
    const world = await newWorld();
    const { operationId } = await world.runUntil("stp.open", { amount_sats: "50000" }, hasTransaction);
    await world.devnet.fault({ kind: "eviction", ms: WEEK });
    await world.engine.resolve(operationId, { decision: "abandon" });
    await world.devnet.advance(7 * HOUR);
    expect(await stuck(world)).toContain("in no block or mempool");
    expect([await world.refusals("stp.recover"), await world.refusals("stp.clean_channel")]).toEqual([
      ["TRANSACTION_STUCK"],
      ["RECORD_STILL_NEEDED"],
    ]);
    await world.devnet.advance(WEEK);
    expect(await world.engine.watch({ once: true })).toMatchObject({ state: "READY_SAFE", alarm: false });
  });
});

it.each([
  ["stp.splicing_in", {}],
  ["stp.splicing_out", { to_l1_address: "" }],
])("says who can free a channel whose %s was replaced, and leaves payments working", async (action, more) => {
  const world = await worldWithChannel();
  const to = "to_l1_address" in more ? { to_l1_address: world.devnet.address } : {};
  const { operationId } = await replaced(world, action, sats(5_000, to));
  await world.engine.resolve(operationId, { decision: "abandon" });
  expect(await stuck(world)).toContain("only the Core Node's operator");
  expect(await world.engine.diagnose()).toMatchObject({ healthy: false });
  for (const next of ["stp.recover", "stp.close", "stp.restore"])
    expect(await world.refusals(next)).toContain("TRANSACTION_STUCK");
  await pay(world);
});

it("raises an alarm for a splice that miners leave waiting, and finishes it when they take it", async () => {
  const world = await worldWithChannel();
  await world.devnet.fault({ kind: "fee_market", rate: 50, ms: 12 * HOUR });
  await world.runUntil("stp.splicing_in", sats(5_000, { fee_rate: 2 }), hasTransaction);
  await world.devnet.advance(7 * HOUR);
  expect(await world.engine.read("stp.status")).toMatchObject({
    problems: expect.arrayContaining([expect.objectContaining({ message: expect.stringContaining("Only a miner") })]),
  });
  expect(await world.resume()).toMatchObject({ outcome: "confirmed" });
});

describe("the stubs that the wallet makes to take a token in", () => {
  async function withRuneToTakeIn() {
    const world = await worldWithChannel();
    await world.devnet.fund({ layer: "btc_l1", amount: "5", asset: RUNE, address: world.devnet.channelAddress });
    return world;
  }

  it("keep the expand open until they are mined", async () => {
    const { outcome, channelState, steps } = await (await withRuneToTakeIn()).run("stp.expand", { asset: RUNE });
    expect([outcome, channelState]).toEqual(["confirmed", "READY_SAFE"]);
    expect(steps[0]?.transactions).toContainEqual(expect.objectContaining({ role: "stubs", confirmations: 1 }));
  });

  it("freeze the channel once they are replaced, and the alarm says who can free it", async () => {
    const world = await withRuneToTakeIn();
    const { operationId } = await replaced(world, "stp.expand", { asset: RUNE });
    await world.engine.resolve(operationId, { decision: "abandon" });
    expect(await world.refusals("stp.unlock", sats(1_000))).toContain("CHANNEL_POINT_UNCONFIRMED");
    expect(await stuck(world)).toContain("only the Core Node's operator");
    await pay(world);
  });

  it("bar no close while the indexer cannot say whether they are mined", async () => {
    const world = await withRuneToTakeIn();
    await expectConfirmed(world, "stp.expand", { asset: RUNE });
    const l1: typeof world.services.l1 = async (path, body) =>
      path.endsWith("/tx/status/batch") ? { code: -1, msg: "busy" } : world.services.l1(path, body);
    world.engine = await world.start({ services: { ...world.services, l1 } });
    expect(await world.refusals("stp.close")).toEqual([]);
    expect(await world.refusals("stp.unlock", sats(1_000))).toContain("MISSING_L1_TX_STATUS");
  });
});

describe("coins that the wallet keeps locked for a payment that left the mempool", () => {
  const payment = (world: World, amount: number) =>
    sats(amount, { layer: "btc_l1", to: world.devnet.newAddress("first payee") });
  const refusalOf = async (world: World, amount: number) =>
    (await world.engine.prepare("wallet.send_assets", payment(world, amount))).policy.refusals.find(
      ({ rule }) => rule === "UTXO_LOCKED",
    )?.message;
  async function evictPayment(world: World) {
    const { operationId } = await world.runUntil("wallet.send_assets", payment(world, 850_000), hasTransaction);
    await world.devnet.fault({ kind: "eviction", ms: WEEK });
    await world.engine.resolve(operationId, { decision: "abandon" });
  }

  it("have a way out in the refusal, and an alarm from the stale time until the payment confirms", async () => {
    const world = await worldWithChannel();
    await evictPayment(world);
    expect(await refusalOf(world, 200_000)).toMatch(/lists no reservation.*in the wallet itself/);
    expect(await stuck(world)).toBeUndefined();
    await world.devnet.advance(7 * HOUR);
    expect(await stuck(world)).toContain("the wallet's maker");
    expect(await world.engine.diagnose()).toMatchObject({ healthy: false });
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    await world.devnet.fund({ layer: "btc_l1", amount: "250000" });
    await expectConfirmed(world, "wallet.send_assets", payment(world, 200_000));
    await world.devnet.advance(WEEK);
    expect(await world.engine.watch({ once: true })).toMatchObject({ alarm: false });
  });

  it("are priced in the preview of a payment that needs them, as they were when free", async () => {
    const world = await newWorld();
    for (let coin = 0; coin < 5; coin++) await world.devnet.fund({ layer: "btc_l1", amount: "20000" });
    const feeLimit = async () => (await world.engine.prepare("wallet.send_assets", payment(world, 900_000))).fees_sats;
    const whenFree = await feeLimit();
    await evictPayment(world);
    expect(await refusalOf(world, 900_000)).toMatch(/has locked/);
    expect(Number(whenFree)).toBeGreaterThan(0);
    expect(await feeLimit()).toBe(whenFree);
  });

  it("have a way out in the report, where the wallet lists no locks and only says that it lacks sats", async () => {
    const world = await newWorld({ dialect: "pwa" });
    await evictPayment(world);
    const { operationId, risk } = await world.run("wallet.send_assets", payment(world, 200_000));
    expect(risk.join(" ")).toMatch(/may have locked them.*adding sats/);
    await world.engine.resolve(operationId, { decision: "not_applied" });
    await world.devnet.fund({ layer: "btc_l1", amount: "250000" });
    await expectConfirmed(world, "wallet.send_assets", payment(world, 200_000));
  });

  it("raise no alarm while most of the wallet's sats are free, as when a person locks a coin", async () => {
    const world = await worldWithChannel();
    await evictPayment(world);
    await world.devnet.fund({ layer: "btc_l1", amount: "2000000" });
    await stuck(world);
    await world.devnet.advance(7 * HOUR);
    expect(await world.engine.watch({ once: true })).toMatchObject({ alarm: false });
    expect(await refusalOf(world, 2_500_000)).toContain("in the wallet itself");
  });
});

it("does not tell a payment to wait for a stuck splice that holds its coins", async () => {
  const world = await worldWithChannel();
  const { operationId } = await world.runUntil("stp.splicing_in", sats(850_000), hasTransaction);
  await world.devnet.fault({ kind: "eviction", ms: WEEK });
  await world.engine.resolve(operationId, { decision: "abandon" });
  await stuck(world);
  await world.devnet.advance(7 * HOUR);
  const input = sats(200_000, { layer: "btc_l1", to: world.devnet.newAddress("payee") });
  expect((await world.engine.prepare("wallet.send_assets", input)).policy.refusals).toMatchObject([
    { rule: "UTXO_LOCKED", message: expect.stringContaining("the Core Node's operator") },
  ]);
});

it("raises none for a force close that waits out its delay", async () => {
  const world = await worldWithChannel({ csvDelay: 1_000 });
  await world.devnet.fault({ kind: "peer_offline" });
  await world.runUntil("stp.close", { mode: "force" }, ({ steps }) => steps[1]?.state === "waiting");
  await world.devnet.advance(24 * HOUR);
  expect(await world.engine.read("stp.status")).toMatchObject({
    status: "FORCE_CLOSING",
    problems: [{ rule: "RECORD_STILL_NEEDED" }, { rule: "PEER_OFFLINE" }],
  });
});
