import { describe, expect, it } from "vitest";
import type { Report } from "../../src/index.ts";
import {
  BRC20,
  expectConfirmed,
  HOUR,
  hasTransaction,
  located,
  RUNE,
  rulesOf,
  runApproved,
  sats,
  worldWithChannel,
  type World,
} from "../support/world.ts";

const actionsOf = ({ steps }: Pick<Report, "steps"> | { steps: { action: string }[] }) =>
  steps.map(({ action }) => action.slice(4));
const payChannel = ({ devnet }: World, amount: string, asset?: string) =>
  devnet.fund({ layer: "btc_l1", amount, asset, address: devnet.channelAddress });
const expectSound = async (world: World) => {
  expect(await world.engine.read("stp.status")).toMatchObject({ status: "READY_SAFE" });
  expect((await world.devnet.ledger()).balanced).toBe(true);
};

describe("what lies at the channel's address", () => {
  it("shows as unmanaged, and stp.enter takes it in before it splices", async () => {
    const world = await worldWithChannel();
    await payChannel(world, "7000");
    expect(await located(world, "sats")).toMatchObject({ unmanaged: "7000", channel: "90000" });
    expect(actionsOf(await expectConfirmed(world, "stp.enter", sats(10_000)))).toEqual(["expand", "splicing_in"]);
    expect(await located(world, "sats")).toMatchObject({ unmanaged: "0", channel: "100000" });
  });

  it("is taken in whole by expand_all, where expand will not choose", async () => {
    const world = await worldWithChannel();
    await Promise.all([
      payChannel(world, "1000"),
      payChannel(world, "2500"),
      payChannel(world, "5", RUNE),
      payChannel(world, "6", BRC20),
    ]);
    expect(await world.refusals("stp.expand", { asset: "sats" })).toEqual(["AMBIGUOUS_EVIDENCE"]);
    await world.devnet.fault({ kind: "reply_lost" });
    await expectConfirmed(world, "stp.expand_all");
    expect(
      await Promise.all(["sats", RUNE, BRC20].map(async (asset) => (await located(world, asset))?.channel)),
    ).toEqual(["93500", "5", "6"]);
    await expectSound(world);
  });

  it("keeps the anchor of an interrupted splice", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "splice_interrupted", amount: "7000" });
    expect(actionsOf(await expectConfirmed(world, "stp.recover"))).toEqual(["expand_all"]);
    await expectSound(world);
  });

  it("is never anchored twice", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", sats(120_000));
    await world.devnet.fault({ kind: "channel_forgotten" });
    await world.stranger.run("rebuild", 0);
    expect(await world.refusals("stp.expand", { asset: "sats" })).toContain("AMBIGUOUS_EVIDENCE");
    expect(await world.refusals("stp.expand_all")).toContain("AMBIGUOUS_EVIDENCE");
  });
});

describe("stp.recover", () => {
  it("leaves a sound channel alone, and so do its steps", async () => {
    const world = await worldWithChannel();
    expect(await world.refusals("stp.recover")).toEqual(["NOTHING_TO_RECOVER"]);
    expect(await world.refusals("stp.restore")).toEqual(["NOTHING_TO_RECOVER"]);
    expect(await world.refusals("stp.clean_channel")).toEqual(["RECORD_STILL_NEEDED"]);
    expect(await world.refusals("stp.reopen")).toContain("CHANNEL_EXISTS");
  });

  it.each(["wallet_state_lost", "wallet_rollback"] as const)("restores the wallet after %s", async (kind) => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    await world.devnet.fault({ kind });
    expect(actionsOf(await expectConfirmed(world, "stp.recover"))).toEqual(["restore"]);
    await expectSound(world);
  });

  it("rebuilds a channel that both sides forgot, with no new anchor", async () => {
    const world = await worldWithChannel();
    await world.engine.read("stp.status");
    await world.devnet.fault({ kind: "channel_forgotten" });
    await payChannel(world, "5000");
    expect(actionsOf(await expectConfirmed(world, "stp.recover"))).toEqual(["rebuild", "expand_all"]);
    expect(await located(world, "sats")).toMatchObject({ channel: "95000", unmanaged: "0" });
    await expectSound(world);
  });

  it("does not anchor the new channel point of a splice that was forgotten before its anchor", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.unlock", sats(30_000));
    await world.stranger.send("splicing_in", 600);
    await world.devnet.fault({ kind: "channel_forgotten" });
    await world.devnet.advance(2 * HOUR);
    expect(await world.refusals("stp.recover")).toEqual(["AMBIGUOUS_EVIDENCE"]);
    expect(await world.refusals("stp.open", { amount_sats: "50000" })).toEqual(["AMBIGUOUS_EVIDENCE"]);
  });

  it("stops when several outputs could be the channel point", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", sats(5_000));
    await world.devnet.fault({ kind: "channel_forgotten" });
    expect(await world.refusals("stp.recover")).toEqual(["AMBIGUOUS_EVIDENCE"]);
  });

  it("brings our share back into a channel after the Core Node's own close", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    await world.devnet.fault({ kind: "peer_broadcasts" });
    await world.devnet.mine(1);
    expect(await world.engine.watch({ once: true })).toMatchObject({ state: "REMOTE_COMMIT_SEEN", alarm: true });
    await expectConfirmed(world, "stp.recover");
    expect(await located(world, "sats")).toMatchObject({ unmanaged: "0" });
    await expectSound(world);
  });

  it("takes the wallet over from a stuck operation only with a person's approval", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "ack_lost" });
    const stuck = await world.run("stp.unlock", sats(1_000));
    expect([stuck.outcome, rulesOf(stuck)]).toEqual(["needs_operator", ["WALLET_ROLLED_BACK"]]);
    expect((await runApproved(world, "stp.recover")).outcome).toBe("confirmed");
    expect((await world.resume()).outcome).toBe("confirmed");
    expect(await world.requests("stp.unlock")).toEqual({ received: 1, applied: 1 });
  });
});

describe("reopening", () => {
  it("is what stp.enter chooses after a close, and warns of the repeated secrets", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.unlock", sats(1_000));
    await expectConfirmed(world, "stp.close");
    const intent = await world.engine.prepare("stp.enter", sats(5_000));
    expect([actionsOf(intent), intent.risks.join()]).toEqual([
      ["reopen", "splicing_in"],
      expect.stringMatching(/secrets repeat/),
    ]);
    expect((await world.engine.execute({ intent_id: intent.intent_id })).outcome).toBe("confirmed");
  });

  it("waits on unconfirmed funding, and never repeats it", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.close");
    await world.devnet.fault({ kind: "chain_stall", ms: 3 * 3_600_000 });
    await world.devnet.fault({ kind: "reply_lost" });
    await world.runUntil("stp.reopen", {}, hasTransaction);
    expect(await world.refusals("stp.reopen")).toContain("CHANNEL_NOT_READY");
    expect(await world.engine.read("stp.status")).toMatchObject({ status: "OPENING" });
    expect((await world.resume()).outcome).toBe("confirmed");
    expect(await world.requests("stp.reopen")).toEqual({ received: 1, applied: 1 });
  });
});
