import { describe, expect, it } from "vitest";
import { dueRows, withChanges, type Change, type PlanContext, type Row } from "../../machines/payments/rules.ts";
import { refusal } from "../../machines/refusal.ts";
import type { OpenCore } from "../../src/core/open.ts";
import { findOperation } from "../../src/core/operation-status.ts";
import { notePayment } from "../../src/core/payments/once.ts";
import { startPayments } from "../../src/core/payments/start.ts";
import { receiptLog } from "../../src/core/receipts.ts";
import { exportRecording, memoryStore, replay, stp, toolsOf, type PaymentsReport } from "../../src/index.ts";
import { HOUR, RUNE, rulesOf, runApproved, type World } from "../support/world.ts";
import { fundedWorld, pay, payment } from "./support.ts";

const SEND = "wallet.send_assets";
const statesOf = ({ payments }: { payments: { state: string }[] }) => payments.map(({ state }) => state);

/** Closes the engine once a plan has prepared and cleared its first payments, and before it starts them. */
async function pausedBeforeStart(world: World, input: object) {
  let steps = 0;
  const { operationId } = await world.runUntil("payments.send", input, () => ++steps === 4);
  const { value, context } = (await findOperation(world.store, operationId)).tree.root;
  expect(value).toBe("starting");
  return { operationId, cleared: (context as PlanContext).cleared };
}

describe("payments.send", () => {
  it("pays on both layers under one intent, with a result for each, and replays", async () => {
    const world = await fundedWorld();
    const payments = [
      payment(world, "a", "bitcoin"),
      payment(world, "b"),
      payment(world, "c", "bitcoin"),
      payment(world, "d"),
    ];
    const report = await pay(world, payments);
    expect(report).toMatchObject({ outcome: "confirmed", moved: "all", currentStatus: "4 of 4 paid" });
    expect(report.payments).toMatchObject(payments.map((it) => ({ ...it, state: "paid", txId: expect.any(String) })));
    expect(await world.requests(SEND)).toEqual({ received: 4, applied: 4 });
    expect(await world.engine.status(report.payments[1]!.operationId!)).toMatchObject({ planId: report.operationId });
    expect(replay(await exportRecording(world.store)).divergence).toBeNull();
  });

  it("puts no intent's id in its recording", async () => {
    const world = await fundedWorld();
    await pay(world, [payment(world, "a")]);
    expect(JSON.stringify(await exportRecording(world.store))).not.toMatch(/si_[\w-]{43}/);
  });

  it("pays nobody twice for the same list in any order or spelling, says when it was paid, and pays anew under a key", async () => {
    const world = await fundedWorld();
    const [a, b] = [payment(world, "a"), payment(world, "b")];
    const first = await pay(world, [a, b]);
    const respelt = [
      { ...b, chain: " SatoshiNet", amount: "1 000" },
      { ...a, to: a.to.toUpperCase() },
    ];
    const again = await world.engine.prepare("payments.send", { payments: respelt });
    expect(again.already_started?.message).toContain(`were paid at ${first.updatedAt}, as ${first.operationId}`);
    expect((await world.engine.execute({ intent_id: again.intent_id })).operationId).toBe(first.operationId);
    expect((await world.requests(SEND)).applied).toBe(2);
    await pay(world, [a, b], { idempotency_key: "february" });
    expect((await world.requests(SEND)).applied).toBe(4);
    await expect(pay(world, [a], { idempotency_key: "february" })).rejects.toThrow(/other terms/);
  });

  it("refuses an edited list that would repeat a payment, even when both were prepared first", async () => {
    const world = await fundedWorld();
    const [a, b, c] = ["a", "b", "c"].map((name) => payment(world, name));
    const early = await world.engine.prepare("payments.send", { payments: [a!, c!] });
    await pay(world, [a!, b!]);
    const { policy } = await world.engine.prepare("payments.send", { payments: [c!, a!] });
    expect(policy.refusals).toMatchObject([{ rule: "ALREADY_PAID", message: expect.stringMatching(/^Payment 2: /) }]);
    expect(statesOf(await world.engine.execute({ intent_id: early.intent_id }))).toEqual(["unpaid", "paid"]);
    expect((await world.requests(SEND)).applied).toBe(3);
  });

  it("still refuses a list that repeats a payment after a repeat of it under a key has failed", async () => {
    const world = await fundedWorld({ chain: "mainnet" });
    const [a, b] = [payment(world, "a"), payment(world, "b")];
    const first = (await runApproved(world, "payments.send", { payments: [a] })) as unknown as PaymentsReport;
    await world.devnet.fault({ kind: "request_lost", op: SEND, count: 2 });
    for (const idempotency_key of ["february", "march"])
      expect((await runApproved(world, "payments.send", { payments: [a], idempotency_key })).outcome).toBe("failed");
    const { policy, risks } = await world.engine.prepare("payments.send", { payments: [b, a] });
    expect(policy.refusals).toMatchObject([
      { rule: "ALREADY_PAID", payment: 1, observed: first.payments[0]!.operationId },
    ]);
    expect(risks).toContainEqual(expect.stringContaining("within the last day"));
  });

  it("refuses a list whose balances cannot be read, and sends nothing if that begins after it was prepared", async () => {
    const world = await fundedWorld();
    const own = stp();
    let isDown = false;
    const holdings: typeof own.holdings = (...args) =>
      isDown ? Promise.reject(new Error("no answer")) : own.holdings!(...args);
    const engine = await world.start({ packs: [{ ...own, holdings }] });
    const { intent_id } = await engine.prepare("payments.send", { payments: [payment(world, "a")] });
    isDown = true;
    const { policy } = await engine.prepare("payments.send", { payments: [payment(world, "b")] });
    expect(rulesOf(policy)).toEqual(["BALANCE_UNREAD"]);
    const report = await engine.execute({ intent_id });
    expect([report.outcome, rulesOf(report)]).toEqual(["failed", ["BALANCE_UNREAD"]]);
    expect((await world.requests(SEND)).received).toBe(0);
  });

  it("ends a payment unpaid at its fifth setback, and counts no wait for a lock as one", () => {
    const setback = { index: 0, state: "waiting", refusal: refusal("NOT_STARTED", "", "", "No answer.") } as const;
    const after = (...changes: Change[]) =>
      changes.reduce<Row[]>((rows, it) => withChanges(rows, [it]), [{ state: "waiting", chain: "base", locks: [] }]);
    const four = Array<Change>(4).fill(setback);
    expect(statesOf({ payments: after(...four, { index: 0, state: "waiting" }) })).toEqual(["waiting"]);
    expect(after(...four, { index: 0, state: "waiting" }, setback)).toMatchObject([
      { state: "unpaid", refusal: setback.refusal },
    ]);
  });

  it("does not make a payment that another run of the plan has made since this one was prepared", async () => {
    const world = await fundedWorld();
    const [a, b, idempotency_key] = [payment(world, "a"), payment(world, "b"), "december"];
    const made = (await pay(world, [b])).payments[0]!.operationId!;
    const { operationId } = await pausedBeforeStart(world, { payments: [a], idempotency_key });
    await world.store.transact((tx) => notePayment(tx, `caller ${idempotency_key}`, a, made));
    expect(await world.engine.follow(operationId)).toMatchObject({ payments: [{ state: "paid", operationId: made }] });
    expect((await world.requests(SEND)).received).toBe(1);
  });

  it("starts no payment for a driver whose plan has ended", async () => {
    const world = await fundedWorld();
    const { operationId, cleared } = await pausedBeforeStart(world, { payments: [payment(world, "a")] });
    await world.engine.resolve(operationId, { decision: "abandon" });
    const call = { operationId, signal: new AbortController().signal };
    const turns = await startPayments(cleared, (world.engine as unknown as { core: OpenCore }).core, call);
    expect(turns).toMatchObject([{ latest: null, failure: { refusals: [{ rule: "TAKEN_OVER" }] } }]);
    expect((await world.requests(SEND)).received).toBe(0);
  });

  it("prepares a payment anew whose intent expired while no engine ran", async () => {
    const world = await fundedWorld();
    const { operationId } = await pausedBeforeStart(world, { payments: [payment(world, "a")] });
    await world.devnet.advance(HOUR);
    expect((await world.engine.follow(operationId)).outcome).toBe("confirmed");
    expect(await world.requests(SEND)).toEqual({ received: 1, applied: 1 });
  });

  it("pays only those left unpaid when it is run again", async () => {
    // On mainnet a request that is proven lost is not sent again by itself.
    const world = await fundedWorld({ chain: "mainnet" });
    const payments = ["a", "b", "c"].map((name) => payment(world, name));
    await world.devnet.fault({ kind: "request_lost", op: SEND, count: 1 });
    const first = (await runApproved(world, "payments.send", { payments })) as unknown as PaymentsReport;
    expect([first.outcome, first.moved, statesOf(first)]).toEqual(["blocked", "partial", ["unpaid", "paid", "paid"]]);
    const intent = await world.engine.prepare("payments.send", { payments });
    expect(intent).toMatchObject({ made_earlier: 2, totals: { sats: "1000" } });
    await world.engine.approve(intent.intent_id);
    expect(await world.engine.execute({ intent_id: intent.intent_id })).toMatchObject({ outcome: "confirmed" });
    expect((await world.requests(SEND)).applied).toBe(3);
  });

  it("takes a corrected list under the key of a plan that left a row unpaid, unless it changes a row that is paid", async () => {
    const world = await fundedWorld();
    const [dear, paid, idempotency_key] = [payment(world, "a", "bitcoin"), payment(world, "b"), "december"];
    const { intent_id } = await world.engine.prepare("payments.send", { payments: [dear, paid], idempotency_key });
    await world.devnet.fault({ kind: "fee_market", rate: 40 });
    await world.engine.execute({ intent_id });
    const corrected = { ...dear, chain: "satoshinet" };
    await expect(pay(world, [corrected, { ...paid, amount: "1001" }], { idempotency_key })).rejects.toThrow(
      /Put that back/,
    );
    expect((await pay(world, [corrected, paid], { idempotency_key })).outcome).toBe("confirmed");
    expect((await world.requests(SEND)).applied).toBe(2);
    const { risks } = await world.engine.prepare("payments.send", { payments: [{ ...paid, memo: "another" }] });
    expect(risks).toEqual([expect.stringContaining("within the last day")]);
  });

  it("pays nobody when the balance has fallen below the whole list since it was prepared", async () => {
    const world = await fundedWorld();
    const payments = ["a", "b"].map((name) => payment(world, name, "satoshinet", "20000"));
    const { intent_id } = await world.engine.prepare("payments.send", { payments });
    await pay(world, [payment(world, "c", "satoshinet", "25000")]);
    const report = await world.engine.execute({ intent_id });
    expect([report.outcome, rulesOf(report)[0]]).toEqual(["failed", "INSUFFICIENT_FUNDS"]);
  });

  it("goes on with one chain while another has all the unmined payments that it may", () => {
    const row = (chain: string, state: "sending" | "waiting") => ({ chain, state, locks: [] });
    const rows = [...Array(16).fill(row("base", "sending")), row("base", "waiting"), row("solana", "waiting")];
    expect(dueRows({ rows, held: {}, cancelled: false })).toEqual([17]);
  });

  it("pays each once when the engine is closed at every step", async () => {
    const world = await fundedWorld();
    const payments = [payment(world, "a"), payment(world, "b", "bitcoin"), payment(world, "c")];
    for (let round = 0, outcome = ""; outcome !== "confirmed"; round++) {
      expect(round).toBeLessThan(100);
      const engine = await world.start();
      const { intent_id } = await engine.prepare("payments.send", { payments });
      let steps = 0;
      engine.on("progress", () => ++steps === 3 + round && void engine.close());
      ({ outcome } = await engine.execute({ intent_id }));
      await engine.close();
    }
    expect(await world.requests(SEND)).toEqual({ received: 3, applied: 3 });
  });

  it("stops behind a payment whose result is unclear, and never makes an abandoned one again", async () => {
    const world = await fundedWorld();
    const payments = [payment(world, "a"), payment(world, "b")];
    await world.devnet.fault({ kind: "empty_ok", op: SEND, count: 1 });
    const { intent_id } = await world.engine.prepare("payments.send", { payments });
    const held = await world.engine.execute({ intent_id });
    expect([held.outcome, held.moved, statesOf(held)]).toEqual(["needs_operator", "unknown", ["stopped", "waiting"]]);
    expect(held.nextCheck).toContain(`stp status ${held.payments[0]!.operationId}`);
    await world.engine.resolve(held.payments[0]!.operationId!, { decision: "abandon" });
    expect(statesOf(await world.engine.execute({ intent_id }))).toEqual(["unknown", "paid"]);
    expect((await world.engine.prepare("payments.send", { payments })).intent_id).toBe(intent_id);
    expect((await world.requests(SEND)).applied).toBe(1);
  });

  it("names the operation outside it that it waits for, and shows its payments' risks", async () => {
    const world = await fundedWorld();
    await world.devnet.fault({ kind: "empty_ok", op: SEND, count: 1 });
    const blocker = (await pay(world, [payment(world, "a")])).payments[0]!.operationId!;
    const held = await pay(world, [payment(world, "b")]);
    expect([held.outcome, held.nextCheck]).toEqual([
      "needs_operator",
      expect.stringContaining(`stp status ${blocker}`),
    ]);
    await world.engine.resolve(blocker, { decision: "abandon" });
    await world.devnet.fault({ kind: "request_lost", op: SEND, count: 1 });
    expect((await world.engine.follow(held.operationId)).risk).toEqual([
      expect.stringMatching(/^Payment 1: .*given up as lost/),
    ]);
  });

  it("names every bad payment and each repeated one, and sends nothing", async () => {
    const world = await fundedWorld();
    const good = payment(world, "a");
    const prepare = (payments: (typeof good)[]) => world.engine.prepare("payments.send", { payments });
    await expect(prepare([{ ...good, to: "nobody" }, good, { ...good, amount: "1.5" }])).rejects.toThrow(
      /^Payment 1: to: .*\nPayment 3: amount: /,
    );
    await expect(prepare([good, payment(world, "b"), good])).rejects.toThrow(/Payment 3 repeats payment 1/);
    await expect(prepare([{ ...good, chain: "base" }])).rejects.toThrow(/must be one of bitcoin, satoshinet/);
    await expect(prepare(Array(1001).fill(good))).rejects.toThrow(/at most 1000/);
    expect((await world.requests(SEND)).received).toBe(0);
  });

  it("pays a Rune", async () => {
    const world = await fundedWorld();
    await world.devnet.fund({ layer: "satoshinet", asset: RUNE, amount: "50" });
    const report = await pay(world, [{ ...payment(world, "a"), asset: RUNE, amount: "7" }]);
    expect(report.outcome).toBe("confirmed");
  });

  it("is among the default tools", async () => {
    const { engine } = await fundedWorld();
    expect(toolsOf(engine).map(({ name }) => name)).toContain("payments_send");
  });
});

describe("the policy on a plan", () => {
  const three = (world: Awaited<ReturnType<typeof fundedWorld>>, amount = "1000") =>
    ["a", "b", "c"].map((name) => payment(world, name, "satoshinet", amount));

  it.each([
    [{ max_per_day: { sats: "2500" } }, "max_per_day"],
    [{ max_per_operation: { sats: "2500" } }, "max_per_operation"],
    [{ allow_recipients: [] }, "allow_recipients"],
    [{ allow_chains: ["base"] }, "allow_chains"],
    [{ allow_actions: ["wallet.send_assets"] }, "allow_actions"],
  ])("judges the whole list: %j", async (policy, rule) => {
    const world = await fundedWorld({ policy });
    expect(await world.refusals("payments.send", { payments: three(world) })).toContain(rule);
  });

  it("refuses a list that the balance covers only one by one", async () => {
    const world = await fundedWorld();
    expect(await world.refusals("payments.send", { payments: three(world, "20000") })).toEqual(["INSUFFICIENT_FUNDS"]);
  });

  it("counts each payment once against the day, at the fee that it paid", async () => {
    const world = await fundedWorld({ policy: { max_per_day: { sats: "3060" }, allow_actions: ["payments.send"] } });
    expect((await pay(world, three(world))).outcome).toBe("confirmed");
    const { policy } = await world.engine.prepare("payments.send", { payments: [payment(world, "d")] });
    expect(policy.refusals).toMatchObject([{ rule: "max_per_day", observed: String(3 * 1010 + 1020) }]);
  });

  it("takes one approval for all", async () => {
    const world = await fundedWorld({ policy: { human_approval: true } });
    const { intent_id } = await world.engine.prepare("payments.send", { payments: three(world) });
    await expect(world.engine.execute({ intent_id })).rejects.toMatchObject({ code: "approval_required" });
    await world.engine.approve(intent_id);
    expect((await world.engine.execute({ intent_id })).outcome).toBe("confirmed");
    expect(await world.engine.approvals()).toEqual([]);
  });

  it("does not stretch its approval over a reason that arose later, nor let that payment be executed alone", async () => {
    const world = await fundedWorld({ policy: { human_approval: true } });
    const { chain, ...terms } = payment(world, "a");
    const { intent_id } = await world.engine.prepare("payments.send", { payments: [{ chain, ...terms }] });
    await world.engine.approve(intent_id);
    const elsewhere = await world.start({ store: memoryStore(), policy: { schema: "stp.policy/v1" } });
    await elsewhere.execute({
      intent_id: (await elsewhere.prepare(SEND, { layer: "satoshinet", ...terms })).intent_id,
    });
    const report = await world.engine.execute({ intent_id });
    expect([statesOf(report), rulesOf(report)]).toEqual([["unpaid"], ["human_approval"]]);
    const receipts = await world.store.transact((tx) => tx.readLog(receiptLog));
    const own = String(receipts.find(({ action }) => action === SEND)?.intent_id);
    await world.engine.approve(own);
    await expect(world.engine.execute({ intent_id: own })).rejects.toThrow(/is part of op_/);
    expect((await world.requests(SEND)).applied).toBe(1);
  });

  it("leaves a payment unpaid whose fee has more than doubled since the plan", async () => {
    const world = await fundedWorld();
    const payments = [payment(world, "a", "bitcoin"), payment(world, "b")];
    const { intent_id } = await world.engine.prepare("payments.send", { payments });
    await world.devnet.fault({ kind: "fee_market", rate: 40 });
    const report = await world.engine.execute({ intent_id });
    expect([statesOf(report), rulesOf(report)]).toEqual([["unpaid", "paid"], ["ABOVE_PLAN"]]);
  });
});
