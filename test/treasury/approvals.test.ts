import { describe, expect, it } from "vitest";
import { HOUR, rulesOf, sats, type World } from "../support/world.ts";
import { fundedWorld } from "./support.ts";

const SEND = "wallet.send_assets";
const send = (world: World, amount: number, more = {}) =>
  sats(amount, { layer: "satoshinet", to: world.devnet.newAddress("payee"), ...more }) as never;
const policy = { approval_above: { sats: "5010" } };

describe("approval_above", () => {
  it("lets an amount at it go, and lists a larger one for a person", async () => {
    const world = await fundedWorld({ policy });
    const heard: string[] = [];
    world.engine.on("approval_required", ({ intent_id }) => heard.push(intent_id));
    expect((await world.run(SEND, send(world, 5000))).outcome).toBe("confirmed");
    const { intent_id, approval } = await world.engine.prepare(SEND, send(world, 5001));
    expect(approval).toEqual([expect.stringContaining("5011 sats with fees, and the policy's approval_above is 5010")]);
    await expect(world.engine.execute({ intent_id })).rejects.toMatchObject({ code: "approval_required" });
    expect([await world.engine.approvals(), heard]).toMatchObject([[{ intent_id }], [intent_id]]);
    await world.engine.reject(intent_id);
    expect(await world.engine.approvals()).toEqual([]);
  });

  it("takes no rejection of an intent whose twin under its key has paid", async () => {
    const world = await fundedWorld();
    const input = send(world, 1000, { idempotency_key: "invoice 7" });
    const twin = await world.engine.prepare(SEND, input);
    await world.run(SEND, input);
    expect(await world.engine.reject(twin.intent_id)).toBe(false);
  });

  it("never lets real bitcoin go unasked", async () => {
    const world = await fundedWorld({ chain: "mainnet", policy: { ...policy, max_per_day: { sats: "9000" } } });
    expect((await world.engine.prepare(SEND, send(world, 1000))).approval).toEqual([
      expect.stringMatching(/real money/),
    ]);
  });

  it("lists an intent that a tightened policy has come to hold", async () => {
    const world = await fundedWorld();
    const { intent_id } = await world.engine.prepare(SEND, send(world, 6000));
    const engine = await world.start({ policy: { schema: "stp.policy/v1", ...policy } });
    await expect(engine.execute({ intent_id })).rejects.toMatchObject({ code: "approval_required" });
    expect(await engine.approvals()).toMatchObject([{ intent_id }]);
  });
});

describe("an intent that waits for a person", () => {
  it("lasts a day, and is checked afresh when it is executed", async () => {
    const world = await fundedWorld({ policy });
    const [first, second, late] = await Promise.all(
      [30_000, 31_000, 6000].map((it) => world.engine.prepare(SEND, send(world, it))),
    );
    await world.devnet.advance(23 * HOUR);
    for (const { intent_id } of [first!, second!]) await world.engine.approve(intent_id);
    expect((await world.engine.execute({ intent_id: first!.intent_id })).outcome).toBe("confirmed");
    expect(await world.engine.execute({ intent_id: second!.intent_id })).toMatchObject({
      outcome: "blocked",
      moved: "none",
    });
    await world.devnet.advance(2 * HOUR);
    expect(rulesOf(await world.engine.approve(late!.intent_id).catch((it) => it))).toEqual(["intent_ttl"]);
    expect(await world.engine.approvals()).toEqual([]);
  });

  it("lasts only as long as an intent_ttl_s that is set", async () => {
    const world = await fundedWorld({ policy: { ...policy, intent_ttl_s: 600 } });
    const { intent_id } = await world.engine.prepare(SEND, send(world, 6000));
    await world.devnet.advance(HOUR);
    await expect(world.engine.approve(intent_id)).rejects.toThrow(/expired/);
  });

  it("is the one that an equal request under its key gets, so that the approval is not lost", async () => {
    const world = await fundedWorld({ policy });
    const input = send(world, 6000, { idempotency_key: "invoice 7" });
    await world.engine.approve((await world.engine.prepare(SEND, input)).intent_id);
    expect((await world.run(SEND, input)).outcome).toBe("confirmed");
  });
});
