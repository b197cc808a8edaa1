import { describe, expect, it } from "vitest";
import { FULL_READ_MS } from "../../machines/stp/rules/probes.ts";
import { replay, type ChannelWatch, type Endpoint, type Services } from "../../src/index.ts";
import { volatileStore } from "../support/volatile-store.ts";
import {
  expectConfirmed,
  HOUR,
  MINUTE,
  punished,
  sats,
  worldWithChannel,
  worldWithHistory,
  type World,
} from "../support/world.ts";

/** Gives the world an engine whose calls are listed. */
async function counting(world: World, more: object = {}) {
  const calls: { name: string; at: number }[] = [];
  const counted =
    (endpoint: Endpoint): Endpoint =>
    (path, body) => {
      calls.push({ name: (body as { op?: string } | undefined)?.op ?? path, at: world.devnet.now() });
      return endpoint(path, body);
    };
  const { wallet, l1, l2, coreNode } = world.services;
  const services: Services = {
    wallet: counted(wallet),
    l1: counted(l1),
    l2: counted(l2),
    coreNode: counted(coreNode!),
  };
  world.engine = await world.start({ services, ...more });
  return { calls, fullReads: () => calls.filter(({ name }) => name === "stp.safety_snapshot").map(({ at }) => at) };
}

describe("an operation", () => {
  it("makes 40 calls for an unlock, with a full read at prepare, at the gate and at the end", async () => {
    const world = await worldWithHistory();
    const { calls, fullReads } = await counting(world);
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    calls.length = 0;
    expect(await expectConfirmed(world, "stp.unlock", sats(1_000))).toMatchObject({ channelState: "READY_SAFE" });
    expect([calls.length, fullReads().length]).toEqual([40, 3]);
  });

  it("only probes while its transaction waits for a block, and still reads in full every ten minutes", async () => {
    const world = await worldWithChannel({ l1BlockMs: HOUR });
    await world.devnet.advance(3 * HOUR);
    const { calls, fullReads } = await counting(world);
    await expectConfirmed(world, "stp.splicing_in", sats(5_000));
    const reads = fullReads().slice(2);
    const gaps = reads.slice(1).map((at, index) => at - reads[index]!);
    const probes = new Set(calls.map(({ at }) => at)).size - reads.length;
    expect([Math.max(...gaps) <= FULL_READ_MS + 5_000, probes > 3 * reads.length]).toEqual([true, true]);
    expect(replay(await world.engine.export()).ok).toBe(true);
  });

  it("can punish the commitment that an unlock revoked, though the wallet goes away before any block", async () => {
    const world = await worldWithHistory();
    let sentAt = Infinity;
    const wallet: Endpoint = (path, body) => {
      if ((body as { op: string }).op === "stp.unlock") sentAt = world.devnet.now();
      return world.devnet.now() > sentAt ? Promise.reject(new Error("closed")) : world.services.wallet(path, body);
    };
    const services = { ...world.services, wallet };
    world.engine = await world.start({ services });
    await world.runUntil("stp.unlock", sats(1_000), () => world.devnet.now() > sentAt + MINUTE);
    await world.devnet.fault({ kind: "peer_broadcasts", height: 2 });
    await (await world.start({ services })).watch({ once: true });
    expect(await punished(world)).toEqual([true]);
  });

  it("reads in full at once after an unlock whose penalty the wallet does not hand over", async () => {
    const world = await worldWithHistory();
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    const { wallet } = world.services;
    world.services.wallet = (path, body) =>
      (body as { op: string }).op === "stp.punish_build" ? Promise.reject(new Error("no")) : wallet(path, body);
    const [{ fullReads }, start] = [await counting(world), world.devnet.now()];
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    expect(fullReads().slice(0, 3)).toEqual([start, start, start]);
  });

  it("has nothing unsynced when it sends, or when it tells its caller anything", async () => {
    const store = volatileStore();
    const world = await worldWithChannel({ store });
    const wallet: Endpoint = (path, body) => {
      if ((body as { op: string }).op === "stp.unlock") store.cutPower();
      return world.services.wallet(path, body);
    };
    const engine = await world.start({ services: { ...world.services, wallet } });
    const { intent_id } = await engine.prepare("stp.unlock", sats(1_000));
    store.cutPower();
    expect(await engine.execute({ intent_id }, { timeout: 0 })).toMatchObject({ outcome: "pending" });
    expect(await engine.execute({ intent_id })).toMatchObject({ outcome: "confirmed" });
    store.cutPower();
    expect(store.lost()).toBe(0);
  });
});

describe("a watcher of an idle channel", () => {
  /** Watches for an hour, and makes `change` before the second look. Gives when the channel's state changed. */
  async function watchThrough(change?: (world: World) => Promise<unknown>) {
    const world = await worldWithHistory();
    const [stop, start, changes] = [new AbortController(), world.devnet.now(), [] as [number, ChannelWatch][]];
    let looks = 0;
    async function idleUntil(at: number) {
      if (++looks === 1) await change?.(world);
      await world.devnet.advance(Math.max(0, at - world.devnet.now()));
      if (world.devnet.now() >= start + HOUR) stop.abort();
    }
    const counts = await counting(world, {
      clock: { now: () => world.devnet.now(), sleepUntil: idleUntil, idleUntil },
    });
    world.engine.on("channel", (seen) => changes.push([world.devnet.now() - start, seen]));
    await world.engine.watch({ signal: stop.signal });
    return { ...counts, looks, start, changes };
  }

  it("makes under six calls a look, and reads in full every ten minutes", async () => {
    const { calls, fullReads, looks, start, changes } = await watchThrough();
    expect(fullReads().map((at) => (at - start) / MINUTE)).toEqual([0, 10, 20, 30, 40, 50]);
    expect([calls.length / looks < 6, changes.map(([, { state }]) => state)]).toEqual([true, ["READY_SAFE"]]);
  });

  it("reads in full at the next look once someone else has used the channel", async () => {
    const { fullReads, start } = await watchThrough(async ({ devnet }) =>
      devnet.request("wallet", "/", { op: "stp.unlock", chain: devnet.chain, asset: "::", amount: "1000" }),
    );
    expect(fullReads()[1]! - start).toBe(30_000);
  });

  it.each([
    [{ kind: "service_down", service: "wallet" }, "READY_DEGRADED", 30_000],
    [{ kind: "service_down", service: "l1" }, "READY_DEGRADED", 30_000],
    [{ kind: "service_down", service: "core" }, "READY_DEGRADED", 30_000],
    [{ kind: "peer_offline" }, "PEER_OFFLINE", 30_000],
    [{ kind: "peer_broadcasts", height: 2 }, "REMOTE_COMMIT_SEEN", 30_000],
    [{ kind: "peer_broadcasts", height: 1 }, "PUNISH_REQUIRED", 30_000],
    [{ kind: "service_down", service: "l2" }, "READY_DEGRADED", FULL_READ_MS],
  ] as const)("takes %j for %s after %i ms", async (fault, state, ms) => {
    const { changes } = await watchThrough(({ devnet }) => devnet.fault(fault));
    expect([changes[1]?.[0], changes[1]?.[1].state]).toEqual([ms, state]);
  });
});
