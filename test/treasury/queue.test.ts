import { describe, expect, it } from "vitest";
import { receiptLog } from "../../src/core/receipts.ts";
import { hasTransaction, inState, isAccepted, rulesOf, sats, worldWithChannel, type World } from "../support/world.ts";
import { fundedWorld, payment } from "./support.ts";

const SEND = "wallet.send_assets";
const send = (world: World, name: string, layer: "btc_l1" | "satoshinet" = "satoshinet") =>
  sats(1000, { layer, to: world.devnet.newAddress(name) }) as never;

describe("a busy lock", () => {
  it("is waited for in turn by ten payments that are made at once", async () => {
    const world = await fundedWorld();
    const { engine } = world;
    const reports = [];
    for (let at = 0; at < 10; at++) {
      const { intent_id } = await engine.prepare(SEND, send(world, `payee ${at}`));
      reports.push(engine.execute({ intent_id }, { queue: true }));
    }
    const done = await Promise.all(reports);
    expect(done.map(({ outcome }) => outcome)).toEqual(Array(10).fill("confirmed"));
    expect(done.map(({ startedAt }) => startedAt)).toEqual(done.map(({ startedAt }) => startedAt).sort());
    expect(await world.requests(SEND)).toEqual({ received: 10, applied: 10 });
  });

  it("gives a refusal that is worth retrying, and a queued call drives the holder whose process has gone", async () => {
    const world = await worldWithChannel();
    await world.runUntil("stp.unlock", sats(5000), isAccepted);
    const { intent_id, policy } = await world.engine.prepare("stp.unlock", sats(6000));
    expect(policy.refusals[0]).toMatchObject({ rule: "CHANNEL_BUSY", retryable: true });
    await expect(world.engine.execute({ intent_id })).rejects.toMatchObject({ code: "policy_refused" });
    expect((await world.engine.execute({ intent_id }, { queue: true })).outcome).toBe("confirmed");
    expect((await world.requests("stp.unlock")).applied).toBe(2);
  });

  it("does not take the holder's equal payment, which it has yet to read, for one that the store has forgotten", async () => {
    const world = await worldWithChannel();
    const payment = sats(5000, { to: world.devnet.newAddress("a") });
    await world.runUntil("stp.unlock", payment, isAccepted);
    const { intent_id, approval } = await world.engine.prepare("stp.unlock", payment);
    expect([approval, (await world.engine.execute({ intent_id }, { queue: true })).outcome]).toEqual([[], "confirmed"]);
  });

  it("is never waited for behind an unknown result", async () => {
    const world = await fundedWorld();
    const { intent_id } = await world.engine.prepare(SEND, send(world, "b"));
    await world.devnet.fault({ kind: "request_lost", op: SEND, count: 1 });
    await world.runUntil(SEND, send(world, "a"), inState("reconciling"));
    const error = await world.engine.execute({ intent_id }, { queue: true }).catch((it) => it);
    expect(error.refusals).toEqual([expect.not.objectContaining({ retryable: true })]);
    expect(rulesOf(error)).toEqual(["CHANNEL_BUSY"]);
  });

  it("starts nothing when the wait ends first", async () => {
    const world = await fundedWorld();
    await world.runUntil(SEND, send(world, "a", "btc_l1"), hasTransaction);
    const { intent_id } = await world.engine.prepare(SEND, send(world, "b", "btc_l1"));
    const error = await world.engine
      .execute({ intent_id }, { queue: true, signal: AbortSignal.abort() })
      .catch((it) => it);
    expect(rulesOf(error)).toEqual(["CHANNEL_BUSY", "NOT_STARTED"]);
    await world.engine.resume();
    expect((await world.requests(SEND)).received).toBe(1);
  });

  it("holds up L1 and not SatoshiNet once an L1 payment is in the mempool", async () => {
    const world = await worldWithChannel();
    await world.devnet.fund({ layer: "satoshinet", amount: "5000" });
    await world.devnet.fault({ kind: "chain_stall" });
    const waiting = await world.runUntil(SEND, send(world, "a", "btc_l1"), hasTransaction);
    expect(await world.refusals(SEND, send(world, "b", "btc_l1"))).toEqual(["CHANNEL_BUSY"]);
    expect(await world.refusals("stp.splicing_in", sats(20_000))).toEqual(["CHANNEL_BUSY"]);
    expect((await world.run(SEND, send(world, "c"))).outcome).toBe("confirmed");
    expect((await world.run("stp.unlock", sats(5000))).outcome).toBe("confirmed");
    await world.devnet.heal();
    expect((await world.engine.follow(waiting.operationId)).outcome).toBe("confirmed");
  });
});

it("a force close takes over from the holders of both of the wallet's locks", async () => {
  const world = await worldWithChannel();
  await world.devnet.fund({ layer: "satoshinet", amount: "5000" });
  await world.runUntil(SEND, send(world, "a", "btc_l1"), hasTransaction);
  await world.runUntil(SEND, send(world, "b"), () => true);
  const { intent_id, approval } = await world.engine.prepare("stp.close", { mode: "force" });
  expect(approval.filter((it) => it.includes("takes the wallet over"))).toHaveLength(2);
  await world.engine.approve(intent_id);
  expect((await world.engine.execute({ intent_id })).outcome).toBe("confirmed");
});

describe("cancel", () => {
  it("withdraws an intent for good", async () => {
    const world = await fundedWorld();
    const { intent_id } = await world.engine.prepare(SEND, send(world, "a"));
    expect(await world.engine.cancel(intent_id)).toMatchObject({ result: "withdrawn", operation: null });
    await expect(world.engine.execute({ intent_id })).rejects.toThrow(/was cancelled/);
  });

  it("says of a step that waited at its gate that it was stopped unsent", async () => {
    const world = await fundedWorld();
    const { operationId } = await world.runUntil("stp.enter", sats(5_000), ({ steps }) => steps[1]?.state === "gating");
    await world.devnet.fault({ kind: "peer_offline" });
    expect((await world.engine.cancel(operationId)).operation).toMatchObject({
      currentStatus: "Step 2 of 2: Stopped before anything more was sent",
      refusals: [{ rule: "CANCELLED", message: expect.stringContaining("To finish it, run: stp run") }],
    });
  });

  it("stops a goal before its next step, and says what had moved", async () => {
    const world = await fundedWorld();
    const { operationId } = await world.runUntil("stp.enter", sats(25_000, { unlock: true }), hasTransaction);
    const { result, message, operation } = await world.engine.cancel(operationId);
    expect([result, operation?.outcome, operation?.moved]).toEqual(["stopped", "blocked", "partial"]);
    expect(message).toMatch(/Part of it has moved.* Done: Open/);
    expect((await world.requests("stp.unlock")).received).toBe(0);
    expect((await world.run("stp.unlock", sats(1000))).outcome).toBe("confirmed");
  });

  it("stops a plan that another engine drives, and running the list again pays the rest", async () => {
    const world = await fundedWorld();
    const payments = ["a", "b", "c"].map((name) => payment(world, name));
    const other = await world.start();
    let cancelling: ReturnType<typeof other.cancel> | undefined;
    world.engine.on(
      "progress",
      ({ planId, txIds }) => planId && txIds.length > 0 && (cancelling ??= other.cancel(planId)),
    );
    await world.run("payments.send", { payments });
    expect(await cancelling).toMatchObject({
      result: "stopped",
      operation: { currentStatus: "1 of 3 paid, 2 not paid" },
    });
    expect((await world.run("payments.send", { payments })).outcome).toBe("confirmed");
    expect(await world.requests(SEND)).toEqual({ received: 3, applied: 3 });
  });

  it("stops a plan's payment that has started and sent nothing", async () => {
    const world = await fundedWorld();
    const { planId, operationId } = await world.runUntil(
      "payments.send",
      { payments: [payment(world, "a")] },
      (it) => !!it.planId,
    );
    expect(await world.engine.cancel(planId ?? operationId)).toMatchObject({
      result: "stopped",
      operation: { moved: "none" },
    });
    expect((await world.requests(SEND)).received).toBe(0);
  });

  it("leaves a receipt that claims no person, since none is asked", async () => {
    const world = await fundedWorld();
    const { operationId } = await world.runUntil("stp.enter", sats(25_000, { unlock: true }), hasTransaction);
    await world.engine.cancel(operationId);
    const receipts = await world.store.transact((tx) => tx.readLog(receiptLog));
    expect(receipts.slice(1)).toMatchObject([
      { action: "stp.cancel", mandate: { approval: "none" }, policy: { stp: { operation_id: operationId } } },
      { action: "stp.enter", mandate: { approval: "policy" } },
    ]);
  });

  it("says so when it comes too late", async () => {
    const world = await fundedWorld();
    const { intentId } = await world.runUntil(SEND, send(world, "a", "btc_l1"), hasTransaction);
    expect(await world.engine.cancel(intentId)).toMatchObject({ result: "too_late", operation: { moved: "all" } });
  });

  it("does not stop a force close half way", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "peer_offline" });
    const { operationId } = await world.runUntil("stp.close", { mode: "force" }, hasTransaction);
    await expect(world.engine.cancel(operationId)).rejects.toThrow(/could lose them/);
  });
});
