import { describe, expect, it } from "vitest";
import { hasTransaction, HOUR, inState, MINUTE, newWorld, rulesOf, sats, worldWithChannel } from "../support/world.ts";

const ONCE = { received: 1, applied: 1 };

describe("following a transaction", () => {
  it("reports an eviction, and waits for the funding to come back", async () => {
    const world = await newWorld();
    await world.runUntil("stp.open", { amount_sats: "50000" }, hasTransaction);
    await world.devnet.fault({ kind: "eviction", ms: 3 * HOUR });
    const risks: string[] = [];
    world.engine.on("progress", ({ risk }) => risks.push(...risk));
    expect(await world.resume()).toMatchObject({ outcome: "confirmed" });
    expect(risks.join()).toContain("has left the mempool");
    expect(await world.requests("stp.open")).toEqual(ONCE);
  });

  it("tells a person when the funding is replaced, and keeps the record", async () => {
    const world = await newWorld();
    const { operationId, txIds } = await world.runUntil("stp.open", { amount_sats: "50000" }, hasTransaction);
    await world.devnet.fault({ kind: "replacement" });
    expect(await world.resume()).toMatchObject({
      outcome: "needs_operator",
      txIds,
      refusals: [{ rule: "TRANSACTION_REPLACED" }],
    });
    expect(await world.engine.resolve(operationId, { decision: "not_applied" })).toMatchObject({ outcome: "failed" });
    expect(await world.requests("stp.open")).toEqual(ONCE);
  });

  it("takes a confirmation back after a reorg, and holds the next step until it returns", async () => {
    const world = await worldWithChannel({ policy: { confirmations: 2 } });
    const depth = (report: Awaited<ReturnType<typeof world.run>>) => report.steps[0]?.transactions[0]?.confirmations;
    await world.runUntil("stp.enter", sats(5_000, { unlock: true }), (report) => depth(report) === 1);
    await world.devnet.fault({ kind: "reorg", depth: 1 });
    expect(
      await world.pause(
        (report) => depth(report) === 0,
        (engine) => engine.resume(),
      ),
    ).toMatchObject({ outcome: "pending" });
    expect((await world.requests("stp.unlock")).received).toBe(0);
    expect(await world.resume()).toMatchObject({ outcome: "confirmed" });
    expect([await world.requests("stp.splicing_in"), await world.requests("stp.unlock")]).toEqual([ONCE, ONCE]);
  });

  it("pauses a transfer while the channel point has lost its confirmation", async () => {
    const world = await worldWithChannel();
    await world.run("stp.splicing_in", sats(5_000));
    await world.devnet.fault({ kind: "reorg", depth: 1 });
    const waiting = await world.runUntil("stp.unlock", sats(1_000), ({ refusals }) => refusals.length > 0);
    expect(rulesOf(waiting)).toEqual(["CHANNEL_POINT_UNCONFIRMED"]);
    expect(await world.resume()).toMatchObject({ outcome: "confirmed" });
  });

  it("goes on polling after a restart an hour into a back-off", async () => {
    const world = await worldWithChannel();
    await world.runUntil("stp.splicing_in", sats(5_000), inState("awaitingSplice"));
    await world.devnet.advance(HOUR);
    const restartedAt = world.devnet.now();
    expect(await world.resume()).toMatchObject({ outcome: "confirmed" });
    expect(world.devnet.now() - restartedAt).toBeLessThan(MINUTE);
  });

  it("goes on after the caller has given up", async () => {
    const world = await worldWithChannel();
    const { intent_id } = await world.engine.prepare("stp.splicing_in", sats(5_000));
    const ended = new Promise((resolve) =>
      world.engine.on("progress", (it) => it.outcome !== "pending" && resolve(it)),
    );
    expect(await world.engine.execute({ intent_id }, { signal: AbortSignal.abort() })).toMatchObject({
      outcome: "pending",
      driven: true,
    });
    expect(await ended).toMatchObject({ outcome: "confirmed" });
  });

  it("is taken up by a new engine without being asked", async () => {
    const world = await worldWithChannel();
    await world.runUntil("stp.splicing_in", sats(5_000), hasTransaction);
    const engine = await world.start({ resume: undefined });
    await new Promise((resolve) => engine.on("progress", (it) => it.outcome === "confirmed" && resolve(it)));
    expect(await world.requests("stp.splicing_in")).toEqual(ONCE);
  });
});

describe("resume", () => {
  it("reports a reservation that the engine did not start", async () => {
    const world = await worldWithChannel();
    const { reservation_id } = await world.stranger.send("splicing_in", 5_000);
    expect(await world.engine.resume()).toMatchObject({
      operations: [],
      foreignReservations: [
        { id: reservation_id, type: "splicing", transactions: [{ visible: true }, { visible: false }] },
      ],
    });
  });
});
