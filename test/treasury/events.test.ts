import { describe, expect, it, vi } from "vitest";
import { HOUR, sats, worldWithHistory, type World } from "../support/world.ts";
import { fundedWorld, newReceiver, pay, payment, SECRET } from "./support.ts";

const SEND = "wallet.send_assets";
const EVENTS = ["finished", "approval_required", "needs_operator", "stalled", "alarm"] as const;
const send = (world: World, layer = "satoshinet") => sats(1000, { layer, to: world.devnet.newAddress("payee") });

async function listen(world: World) {
  const receiver = await newReceiver();
  const open = () => world.start({ webhook: { url: receiver.url, secret: SECRET } });
  world.engine = await open();
  const heard: string[] = [];
  for (const event of EVENTS) world.engine.on(event, () => heard.push(event));
  const expectBoth = async (events: string[]) => {
    await vi.waitFor(() => expect(receiver.heard.map(({ type }) => type)).toEqual(events), 10_000);
    expect(heard).toEqual(events);
  };
  return { receiver, open, expectBoth };
}

describe("events", () => {
  it("tell each payment's outcome and the plan's, once", async () => {
    const world = await fundedWorld({ policy: { human_approval: true } });
    const { receiver, expectBoth } = await listen(world);
    const payments = [{ ...payment(world, "a"), memo: "rent" }, payment(world, "b")];
    await world.engine.approve((await world.engine.prepare("payments.send", { payments })).intent_id);
    const { operationId } = await pay(world, payments);
    await expectBoth(["approval_required", "finished", "finished", "finished"]);
    expect(receiver.heard[1]!.data).toMatchObject({ outcome: "confirmed", planId: operationId, memo: "rent" });
  });

  it("tell once of an operation that needs a person, however often it is looked at", async () => {
    const world = await fundedWorld({ policy: { human_approval: true } });
    const { expectBoth } = await listen(world);
    await world.devnet.fault({ kind: "empty_ok", op: SEND, count: 1 });
    const { intent_id } = await world.engine.prepare(SEND, send(world) as never);
    await world.engine.approve(intent_id);
    for (let looks = 0; looks < 3; looks++)
      expect((await world.engine.execute({ intent_id })).outcome).toBe("needs_operator");
    await expectBoth(["approval_required", "needs_operator"]);
  });

  it("tell within hours of a transaction that is stuck at a low fee", async () => {
    const world = await fundedWorld({ policy: { timing: { poll_s: 600 } } });
    const { expectBoth } = await listen(world);
    const { intent_id } = await world.engine.prepare(SEND, send(world, "btc_l1") as never);
    await world.devnet.fault({ kind: "fee_market", rate: 50 });
    const [began, stop] = [world.devnet.now(), new AbortController()];
    world.engine.on("stalled", () => stop.abort());
    const report = await world.engine.execute({ intent_id }, { signal: stop.signal });
    expect(world.devnet.now() - began).toBeLessThan(4 * HOUR);
    expect(report).toMatchObject({ outcome: "pending", stalledSince: expect.any(String) });
    await world.devnet.heal();
    await world.engine.resume();
    await expectBoth(["stalled", "finished"]);
  });

  it("raise the alarm on a breach", async () => {
    const world = await worldWithHistory();
    const { receiver } = await listen(world);
    await world.devnet.fault({ kind: "monitor_stopped" });
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    await world.devnet.mine(1);
    await world.engine.watch({ once: true });
    await vi.waitFor(() =>
      expect(receiver.heard[0]).toMatchObject({ type: "alarm", data: { state: "PUNISH_REQUIRED" } }),
    );
  });
});

describe("the webhook", () => {
  it("delivers later what a receiver that was down missed, also from a process that had no webhook", async () => {
    const world = await fundedWorld();
    const { receiver, open } = await listen(world);
    vi.spyOn(process, "emitWarning").mockImplementationOnce(() => undefined);
    receiver.answer = () => null;
    const first = await world.run(SEND, send(world));
    await world.engine.close();
    world.engine = await world.start();
    const second = await world.run(SEND, { ...send(world), amount: "2000" });
    receiver.answer = () => 200;
    await (await open()).close();
    expect(receiver.heard.map(({ data }) => data.operationId)).toEqual([first.operationId, second.operationId]);
    await (await open()).close();
    expect(receiver.heard).toHaveLength(2);
  });

  it("is not held up by an event that the receiver turns down, and keeps that one under its id", async () => {
    const world = await fundedWorld();
    const { receiver, open } = await listen(world);
    vi.spyOn(process, "emitWarning").mockImplementation(() => undefined);
    receiver.answer = ({ data }) => (data.memo ? 500 : 200);
    for (const amount of ["600", "700", "800", "900"])
      await world.run(SEND, { ...send(world), amount, memo: "unwanted" });
    await world.run(SEND, { ...send(world), amount: "2000" });
    await vi.waitFor(() => expect(receiver.heard).toHaveLength(1), 5_000);
    await world.engine.close();
    receiver.answer = () => 200;
    await (await open()).close();
    expect(receiver.heard.map(({ data }) => data.memo)).toEqual([undefined, ...Array(4).fill("unwanted")]);
    vi.restoreAllMocks();
  });

  it.each([
    [{ STP_WEBHOOK_URL: "http://127.0.0.1:9/" }, /secret: is required/],
    [{ STP_WEBHOOK_URL: "http://127.0.0.1:9/", STP_WEBHOOK_SECRET: "short" }, /openssl rand/],
    [{ STP_WEBHOOK_URL: "receiver", STP_WEBHOOK_SECRET: SECRET }, /http or https URL/],
  ])("refuses the settings %j", async (env, message) => {
    const world = await fundedWorld();
    await expect(world.start({ env })).rejects.toThrow(message);
  });
});
