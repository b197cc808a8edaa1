import { describe, expect, it } from "vitest";
import type { Endpoint } from "../../src/index.ts";
import { expectConfirmed, HOUR, punished, sats, worldWithChannel, type World } from "../support/world.ts";

const cheat = (world: World) => world.devnet.fault({ kind: "peer_broadcasts", height: 0 });

/** The wallet has moved on to a splice that L1 dropped before the engine could see it. */
async function withUnseenSplice() {
  const world = await worldWithChannel();
  await world.engine.watch({ once: true });
  await world.devnet.fault({ kind: "eviction", ms: 100 * HOUR });
  await world.stranger.send("splicing_in", 5_000);
  await world.engine.watch({ once: true });
  return world;
}

describe("a commitment that was revoked by a splice which L1 never showed", () => {
  it("is punished with the wallet down", async () => {
    const world = await withUnseenSplice();
    await cheat(world);
    await world.devnet.fault({ kind: "service_down", service: "wallet" });
    expect(await world.engine.watch({ once: true })).toMatchObject({ state: "PUNISH_REQUIRED" });
    expect(await punished(world)).toEqual([true]);
  });

  it("is said to have beaten the splice, which nobody is told to broadcast again", async () => {
    const world = await withUnseenSplice();
    await cheat(world);
    await world.engine.watch({ once: true });
    await world.devnet.advance(3 * HOUR);
    const { problems } = (await world.engine.watch({ once: true }))!;
    expect(problems.map(({ message }) => message).join(" ")).toMatch(/can never confirm.*stp\.recover/);
  });
});

it.each([330, 2_309, 4_999])(
  "opens a new channel beside %i anchored sats that a revoked commitment left out",
  async (left) => {
    const world = await worldWithChannel();
    await world.engine.watch({ once: true });
    await world.devnet.fault({ kind: "junk", layer: "l1", address: world.devnet.channelAddress, dust: 1, sats: left });
    await expectConfirmed(world, "stp.expand_all", { asset: "sats" });
    await cheat(world);
    await world.engine.watch({ once: true });
    await world.resume();
    await world.devnet.advance(HOUR);
    expect((await world.engine.prepare("stp.rebuild")).policy.ok).toBe(false);
    await expectConfirmed(world, "stp.recover");
    await expectConfirmed(world, "stp.enter", sats(1_000));
  },
);

describe("a penalty that the engine did not send", () => {
  async function punishedByAnother(coins: number) {
    const world = await worldWithChannel({ withhold: ["commitment_hex"], policy: { timing: { stale_s: 60 } } });
    const commit_txid = await world.stranger.remoteCommitment();
    await world.stranger.run("unlock", 1_000);
    await cheat(world);
    const { intent_id } = await world.engine.prepare("stp.punish");
    await world.stranger.call("stp.punish_broadcast", { commit_txid });
    await world.devnet.fault({ kind: "junk", layer: "l1", dust: coins, sats: 100_000 });
    return { world, intent_id };
  }

  it("is found behind a hundred larger coins", async () => {
    const { world, intent_id } = await punishedByAnother(100);
    expect(await world.engine.execute({ intent_id })).toMatchObject({ outcome: "confirmed" });
  });

  it("is not reported as having moved nothing, when it cannot be found", async () => {
    const { world, intent_id } = await punishedByAnother(1);
    const l1: Endpoint = (path, body) =>
      world.services.l1(path.replace(world.devnet.address, world.devnet.newAddress("empty")), body);
    world.engine = await world.start({ services: { ...world.services, l1 } });
    expect(await world.engine.execute({ intent_id })).toMatchObject({ outcome: "needs_operator", moved: "unknown" });
  });
});
