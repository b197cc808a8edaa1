import { describe, expect, it } from "vitest";
import { exportRecording, type Statement } from "../../src/index.ts";
import { expectConfirmed, hasTransaction, HOUR, RUNE, sats, worldWithChannel, type World } from "../support/world.ts";
import { openDirectory } from "../upgrade/fixtures.ts";
import { expectAddsUp, fundedWorld, pay, payment } from "./support.ts";

const SEND = "wallet.send_assets";
const DAY = 24 * HOUR;
const dateOf = ({ devnet }: World) => new Date(devnet.now()).toISOString().slice(0, 10);
const linesAt = ({ accounts }: Statement, place: string, asset = "sats") =>
  accounts.find((it) => it.place === place && it.asset === asset)?.lines.map(({ kind, amount }) => [kind, amount]);
const unexplained = ({ accounts }: Statement) =>
  accounts.flatMap(({ place, lines }) =>
    lines.flatMap(({ kind, amount }) => (["transfer", "fee"].includes(kind) ? [] : [[place, kind, amount]])),
  );

describe("history", () => {
  it("pages through every operation, unfinished ones first, and finds each by what it did", async () => {
    const world = await fundedWorld();
    const payments = Array.from({ length: 12 }, (_, at) => ({
      ...payment(world, `payee ${at}`),
      memo: `Invoice ${at}, José`,
    }));
    const plan = await pay(world, payments, { idempotency_key: "december" });
    await world.devnet.advance(2 * DAY);
    const open = await world.runUntil(SEND, sats(700, { layer: "btc_l1", to: payments[0]!.to }), hasTransaction);
    const find = async (query: object) => (await world.engine.history(query)).operations.map((it) => it.operationId);
    const ids = plan.payments.map(({ operationId }) => operationId!);

    const paged = [];
    for (let cursor: string | undefined, more = true; more;) {
      const { operations, next } = await world.engine.history({ limit: paged.length === 0 ? 1 : 5, cursor });
      paged.push(...operations.map((it) => it.operationId));
      [cursor, more] = [next ?? undefined, next !== null];
    }
    expect(paged).toEqual([open.operationId, plan.operationId, ...ids.toReversed()]);
    expect(await find({ txid: plan.payments[3]!.txId!.toUpperCase() })).toEqual([ids[3]]);
    expect(await find({ recipient: payments[0]!.to })).toEqual([open.operationId, ids[0]]);
    expect(await find({ memo: "josé invoice 1" })).toEqual([ids[1]]);
    expect(await find({ key: "december" })).toHaveLength(13);
    expect(await find({ plan: plan.operationId, asset: "SATS" })).toHaveLength(12);
    expect(await find({ outcome: "pending" })).toEqual([open.operationId]);
    expect(await find({ since: dateOf(world) })).toEqual([open.operationId]);
    expect(await find({ until: plan.updatedAt.slice(0, 10), outcome: "confirmed" })).toHaveLength(13);
    expect(await find({ asset: RUNE })).toEqual([]);
    await expect(find({ since: "31/12/2026" })).rejects.toThrow(/since: must be a month, a date/);
  });

  it("includes what 0.1.0 had finished, once and below what is newer", async () => {
    const { engine, saved } = await openDirectory("finished");
    const ids = saved.operations.map(({ operationId }: { operationId: string }) => operationId);
    expect(ids.length).toBeGreaterThan(1);
    const pages = await Promise.all([engine.history(), engine.history()]);
    for (const { operations } of pages) expect(operations.map(({ operationId }) => operationId)).toEqual(ids);
    expectAddsUp(await engine.statement());
  });
});

describe("a statement", () => {
  it("itemizes payments and fees to the sat, and gives a line to what moved outside the engine", async () => {
    const world = await fundedWorld();
    const before = await world.engine.balance();
    const report = await pay(world, [payment(world, "a", "bitcoin", "7000"), payment(world, "b")]);
    await world.devnet.fund({ layer: "satoshinet", amount: "123" });
    const statement = await world.engine.statement();
    const l1Fee = (await world.engine.status(report.payments[0]!.operationId!)).fees!.paid;
    expect(linesAt(statement, "bitcoin")).toEqual([
      ["transfer", "-7000"],
      ["fee", `-${l1Fee}`],
    ]);
    expect(linesAt(statement, "satoshinet")).toEqual([
      ["transfer", "-1000"],
      ["fee", "-10"],
      ["outside", "123"],
    ]);
    for (const { place, asset, amount } of before.balances)
      expect(statement.accounts).toContainEqual(expect.objectContaining({ place, asset, opening: amount }));
    expectAddsUp(statement);
  });

  it("tells a deposit between two payments from the opening balance, though nobody asked for a balance", async () => {
    const world = await fundedWorld();
    await pay(world, [payment(world, "a")]);
    await world.devnet.fund({ layer: "satoshinet", amount: "123" });
    await pay(world, [payment(world, "b")]);
    expect(unexplained(await world.engine.statement())).toEqual([["satoshinet", "outside", "123"]]);
  });

  it("follows sats through a channel's life with nothing put down to the outside", async () => {
    const world = await fundedWorld();
    await expectConfirmed(world, "stp.enter", sats(60_000));
    await expectConfirmed(world, "stp.unlock", sats(20_000));
    await expectConfirmed(world, "stp.unlock", sats(1000, { to: world.devnet.newAddress("a") }));
    await expectConfirmed(world, "stp.lock", sats(5000));
    await expectConfirmed(world, "stp.splicing_in", sats(20_000));
    await expectConfirmed(world, "stp.splicing_out", sats(9000, { to_l1_address: world.devnet.newAddress("b") }));
    await expectConfirmed(world, "stp.close");
    const statement = await world.engine.statement();
    expect(unexplained(statement)).toEqual([]);
    expect(statement.accounts.find(({ place }) => place === "channel")).toMatchObject({ opening: "0", closing: "0" });
    expectAddsUp(statement);
  });

  it("takes an unlock's fee from the channel when SatoshiNet has no sats", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.unlock", sats(5000));
    const statement = await world.engine.statement();
    expect([linesAt(statement, "channel"), unexplained(statement)]).toEqual([
      [
        ["transfer", "-5000"],
        ["fee", "-10"],
      ],
      [],
    ]);
  });

  it("gives a past period its own opening and closing", async () => {
    const world = await fundedWorld();
    await pay(world, [payment(world, "a")]);
    await world.devnet.advance(2 * DAY);
    const day = dateOf(world);
    await pay(world, [payment(world, "b", "satoshinet", "2000")]);
    await world.devnet.advance(2 * DAY);
    await pay(world, [payment(world, "c", "satoshinet", "3000")]);
    const { accounts } = await world.engine.statement({ since: day, until: day });
    expect(accounts.find(({ place }) => place === "satoshinet")).toMatchObject({ opening: "48990", closing: "46980" });
  });

  it("does not take an unfinished payment for an outside movement", async () => {
    const world = await fundedWorld();
    await world.runUntil(SEND, sats(1000, { layer: "satoshinet", to: world.devnet.newAddress("a") }), hasTransaction);
    await world.devnet.mine(1);
    expect(unexplained(await world.engine.statement())).toEqual([["satoshinet", "unfinished", "-1010"]]);
    await world.engine.resume();
    expect(unexplained(await world.engine.statement())).toEqual([]);
  });

  it("names a place that cannot be read, and does not take it for empty", async () => {
    const world = await fundedWorld();
    await world.engine.balance();
    await world.devnet.fault({ kind: "service_down", service: "l2" });
    const statement = await world.engine.statement();
    expect([statement.unread.map(({ place }) => place), unexplained(statement)]).toEqual([["satoshinet"], []]);
  });
});

describe("prune", () => {
  it("drops old recordings and expired intents, and keeps receipts, keys, reports and history", async () => {
    const world = await fundedWorld();
    const { engine } = world;
    const payments = [payment(world, "a")];
    const old = await pay(world, payments);
    const unused = await engine.prepare("payments.send", { payments: [payment(world, "b")] });
    await world.devnet.advance(3 * DAY);
    const recent = await pay(world, [payment(world, "c")]);
    const current = await engine.prepare("payments.send", { payments: [payment(world, "d")] });
    expect(await engine.prune({ keepDays: 2 })).toEqual({ recordings: 2, intents: 1 });
    expect(await engine.prune({ keepDays: 2 })).toEqual({ recordings: 0, intents: 0 });

    await expect(engine.intent(unused.intent_id)).rejects.toThrow(/no intent/);
    await expect(engine.export(old.operationId)).rejects.toThrow(/was pruned/);
    expect((await exportRecording(world.store)).operations.map(({ about }) => about.id)).toContain(recent.operationId);
    expect(await pay(world, payments)).toEqual(old);
    expect([(await engine.history()).operations.length, (await engine.verifyReceipts()).ok]).toEqual([4, true]);
    expect((await engine.execute({ intent_id: current.intent_id })).outcome).toBe("confirmed");
  });
});
