import { describe, expect, it } from "vitest";
import {
  expectConfirmed,
  HOUR,
  inState,
  newWorld,
  rulesOf,
  runApproved,
  sats,
  worldWithChannel,
  type World,
  type WorldOptions,
} from "../support/world.ts";

const WEEK = 7 * 24 * HOUR;
const withoutCoreNode = (dialect: "pwa" | "transcend"): WorldOptions => ({
  dialect,
  withhold: ["peer_state"],
  policy: { waive: ["state_backup", "peer_state"] },
});
const pay = (world: World) =>
  expectConfirmed(world, "wallet.send_assets", sats(1_000, { layer: "btc_l1", to: world.devnet.newAddress("payee") }));
async function alarm(world: World) {
  const seen = await world.engine.watch({ once: true });
  return seen?.alarm ? seen.problems.map(({ message }) => message).join(" ") : null;
}
async function abandon(world: World, action: string, input: object = {}) {
  const { operationId, outcome } = await world.run(action, input);
  expect(outcome).toBe("needs_operator");
  return world.engine.resolve(operationId, { decision: "abandon" });
}

describe("an opening", () => {
  it("is not a reopening where the Core Node keeps a reserve, which the wallet would refuse to fund", async () => {
    const world = await worldWithChannel({ fees: { minReserveSats: 3_000 } });
    await expectConfirmed(world, "stp.close");
    const { steps } = await expectConfirmed(world, "stp.enter", sats(1_000));
    expect(steps[0]?.action).toBe("stp.open");
  });

  it("that is too small for fees which cannot be read says how to open a larger one", async () => {
    const world = await newWorld({ fees: { manageFee: 20_000 }, withhold: ["fee_preview"] });
    const { outcome, risk } = await world.run("stp.enter", sats(1_000));
    expect([outcome, risk.join(" ")]).toEqual(["failed", expect.stringContaining("stp.open with a larger")]);
    await expectConfirmed(world, "stp.open", { amount_sats: "100000" });
  });

  it.each(["not_applied", "abandon"] as const)(
    "that is refused for a channel which the wallet lost unseen raises an alarm until it is back, after %s",
    async (decision) => {
      const world = await worldWithChannel(withoutCoreNode("pwa"));
      await world.devnet.fault({ kind: "wallet_state_lost" });
      const { operationId } = await world.run("stp.open", { amount_sats: "50000" });
      const risk = (await world.engine.resolve(operationId, { decision })).risk.join(" ");
      expect(risk).toContain("Restore it from a backup, in the wallet itself");
      expect(risk).not.toContain("larger amount_sats");
      await world.devnet.advance(2 * WEEK);
      expect(await alarm(world)).toContain("only the Core Node's operator");
      await pay(world);
      // A PWA has no call to restore a channel, so a devnet with the same seed stands in for the restored wallet.
      const restored = await worldWithChannel(withoutCoreNode("pwa"));
      world.engine = await world.start({ services: restored.services });
      expect(await alarm(world)).toBeNull();
    },
  );

  it("keeps its record while its funding may confirm, though an earlier channel's commitment is on L1", async () => {
    const world = await worldWithChannel();
    await runApproved(world, "stp.close", { mode: "force" });
    await world.devnet.fault({ kind: "eviction", ms: 4 * WEEK });
    await abandon(world, "stp.open", { amount_sats: "50000" });
    await world.devnet.advance(WEEK);
    for (const action of ["stp.recover", "stp.clean_channel"]) expect(await world.refusals(action)).not.toEqual([]);
  });
});

describe("a wallet that lacks a penalty", () => {
  it("is advised to close while it has the latest state, and not once it has rolled back", async () => {
    const world = await worldWithChannel();
    for (const amount of [1_000, 2_000, 3_000]) await expectConfirmed(world, "stp.unlock", sats(amount));
    await world.devnet.fault({ kind: "coverage_lost" });
    expect(await alarm(world)).toMatch(/no penalty.*stp\.close/);
    await world.devnet.fault({ kind: "wallet_rollback" });
    expect(await world.refusals("stp.close")).toContain("COMMIT_HEIGHT_REGRESSED");
    const advice = await alarm(world);
    expect(advice).toMatch(/stp\.recover.*no penalty/);
    expect(advice).not.toContain("stp.close");
  });
});

describe("a channel that was rebuilt on less than its reserve", () => {
  it("takes an entry with an unlock, which brings the difference in", async () => {
    const world = await worldWithChannel({ fees: { commitmentFee: 14_000 } });
    await world.devnet.fault({ kind: "splice_interrupted", amount: 10_000 });
    await expectConfirmed(world, "stp.close");
    const { steps } = await expectConfirmed(world, "stp.recover");
    expect(steps.map(({ action }) => action)).toEqual(["stp.rebuild"]);
    await expectConfirmed(world, "stp.enter", sats(1_000, { unlock: true }));
  });
});

describe("an anchored output that is too small to rebuild on", () => {
  it("is refused with the name of who can free it, since the wallet could sign no commitment", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "splice_interrupted", amount: 2_000 });
    await expectConfirmed(world, "stp.close");
    for (const action of ["stp.recover", "stp.rebuild"]) {
      const { refusals } = (await world.engine.prepare(action, {})).policy;
      expect(refusals.map(({ message }) => message)).toEqual([expect.stringContaining("the Core Node's operator")]);
    }
  });
});

describe("a wallet that lost the last acknowledgement", () => {
  it("of an unlock is led by the watcher through a recovery and a close to a new channel", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "ack_lost" });
    await abandon(world, "stp.unlock", sats(700));
    expect(await alarm(world)).toContain("stp.recover");
    await expectConfirmed(world, "stp.recover");
    expect(await alarm(world)).toContain("stp.close");
    expect((await runApproved(world, "stp.close")).outcome).toBe("confirmed");
    await expectConfirmed(world, "stp.enter", sats(700));
  });

  it("of a lock is not called sound, though neither chain nor the Core Node can show that it is behind", async () => {
    const world = await newWorld(withoutCoreNode("transcend"));
    await expectConfirmed(world, "stp.open", { amount_sats: "100000" });
    await expectConfirmed(world, "stp.unlock", sats(5_000));
    await world.devnet.fault({ kind: "ack_lost" });
    await abandon(world, "stp.lock", sats(700));
    expect(await alarm(world)).toContain("moved on without the wallet");
    await expectConfirmed(world, "stp.recover");
    expect(await alarm(world)).not.toContain("moved on without the wallet");
  });

  it("of a close has its record deleted by stp.recover, and opens again", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "ack_lost" });
    await abandon(world, "stp.close");
    const { steps } = await expectConfirmed(world, "stp.recover");
    expect(steps.map(({ action, state }) => [action, state])).toEqual([["stp.clean_channel", "confirmed"]]);
    await expectConfirmed(world, "stp.open", { amount_sats: "50000" });
  });

  it("of a splice keeps its record, since the channel goes on", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.close");
    await expectConfirmed(world, "stp.open", { amount_sats: "50000" });
    await world.devnet.fault({ kind: "ack_lost" });
    await abandon(world, "stp.splicing_in", sats(5_000));
    expect(await world.refusals("stp.clean_channel")).toEqual(["RECORD_STILL_NEEDED"]);
  });
});

describe("the alarm names who can free", () => {
  it("a channel on which three requests in a row left no trace, until one gets through", async () => {
    const world = await worldWithChannel(withoutCoreNode("pwa"));
    await world.devnet.fault({ kind: "request_lost", op: "stp.unlock", count: 3 });
    for (const amount of [701, 702]) await abandon(world, "stp.unlock", sats(amount));
    expect(await alarm(world)).toBeNull();
    await abandon(world, "stp.unlock", sats(703));
    expect(await alarm(world)).toContain("the Core Node's operator");
    await expectConfirmed(world, "stp.unlock", sats(704));
    expect(await alarm(world)).toBeNull();
  });

  it("a channel that both sides have forgotten", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.unlock", sats(700));
    await world.devnet.fault({ kind: "channel_forgotten" });
    expect(await alarm(world)).toContain("only the Core Node's operator");
  });

  it("an output that a commitment from before its adoption left behind", async () => {
    const world = await worldWithChannel();
    await world.devnet.fund({ layer: "btc_l1", amount: "60000", address: world.devnet.channelAddress });
    await expectConfirmed(world, "stp.expand_all");
    await world.devnet.fault({ kind: "peer_broadcasts", height: 0 });
    await world.engine.watch({ once: true });
    await world.engine.resume();
    expect(await alarm(world)).toContain("only the Core Node's operator");
  });

  it("a PWA that has fallen behind, which has no call to restore", async () => {
    const world = await worldWithChannel(withoutCoreNode("pwa"));
    await world.devnet.fault({ kind: "ack_lost" });
    await abandon(world, "stp.unlock", sats(700));
    expect(await alarm(world)).toContain("only the wallet's maker");
  });

  it("a replaced opening that a Core Node which cannot be asked may still wait for, until another opens", async () => {
    const world = await newWorld(withoutCoreNode("transcend"));
    await world.devnet.fault({ kind: "replacement" });
    await abandon(world, "stp.open", { amount_sats: "50000" });
    await expectConfirmed(world, "stp.recover");
    expect(await alarm(world)).toContain("the Core Node's operator");
    // The operator deletes it.
    await world.devnet.fault({ kind: "channel_forgotten" });
    await expectConfirmed(world, "stp.open", { amount_sats: "50000" });
    expect(await alarm(world)).toBeNull();
  });
});

describe("a force close whose record the wallet has lost", () => {
  it("sends a person to stp.recover, and not to a sweep that cannot be built", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "peer_offline", ms: HOUR });
    const { operationId } = await world.runUntil("stp.close", { mode: "force" }, inState("waiting"));
    await world.engine.resolve(operationId, { decision: "abandon" });
    await world.devnet.fault({ kind: "wallet_state_lost" });
    const { policy } = await world.engine.prepare("stp.open", { amount_sats: "50000" });
    expect(policy.refusals.find(({ rule }) => rule === "RECORD_STILL_NEEDED")?.message).toContain("Use stp.recover");
    await expectConfirmed(world, "stp.recover");
    await expectConfirmed(world, "stp.sweep");
  });
});

describe("a sweep that no mempool keeps", () => {
  it("stops for a person, leaves payments working once abandoned, and raises the alarm", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "peer_offline", ms: HOUR });
    await world.runUntil("stp.close", { mode: "force" }, inState("waiting"));
    await world.devnet.fault({ kind: "eviction", ms: 4 * WEEK });
    const report = await world.resume();
    expect([report.outcome, rulesOf(report)]).toEqual(["needs_operator", ["CLAIM_UNAVAILABLE"]]);
    await world.engine.resolve(report.operationId, { decision: "abandon" });
    await pay(world);
    expect(await alarm(world)).toContain("could have been swept");
  });

  it("is tried again when the operation is resumed", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "peer_offline", ms: HOUR });
    await world.runUntil("stp.close", { mode: "force" }, inState("waiting"));
    await world.devnet.fault({ kind: "monitor_stopped" });
    await world.devnet.fault({ kind: "service_down", service: "wallet", ms: WEEK });
    expect((await world.resume()).outcome).toBe("needs_operator");
    await world.devnet.advance(WEEK);
    expect((await world.resume()).outcome).toBe("confirmed");
  });
});
