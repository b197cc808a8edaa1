import { describe, expect, it } from "vitest";
import { HOUR, newCaller, withChannel } from "./harness.ts";
import { expectValid } from "./interpreter.ts";

describe("expand", () => {
  it("takes exactly one coin, and expand_all takes a height for each", async () => {
    const caller = await withChannel();
    const { net } = caller;
    expect((await caller.send("expand", 0)).error?.code).toBe("INVALID_PARAMS");
    for (const amount of ["1000", "2000"]) await net.fund({ layer: "btc_l1", amount, address: net.channelAddress });
    expect((await caller.send("expand", 0)).error?.code).toBe("INVALID_PARAMS");
    await caller.run("expand_all", 0);
    expect((await net.ledger()).channel).toMatchObject({ height: 2, local: "93000" });
  });

  it("reuses the anchor of an interrupted splice", async () => {
    const caller = await withChannel();
    await caller.net.fault({ kind: "splice_interrupted", amount: "7000" });
    await caller.run("expand", 0);
    const { l2, channel } = await caller.net.ledger();
    expect([l2[caller.net.channelAddress], channel?.local]).toEqual(["97000", "97000"]);
  });

  it("anchors a splice's continuation a second time, which unbalances the ledger", async () => {
    const caller = await withChannel();
    await caller.run("splicing_in", 120_000);
    await caller.net.fault({ kind: "channel_forgotten" });
    await caller.run("rebuild", 0);
    await caller.send("expand", 0);
    expect((await caller.net.ledger()).balanced).toBe(false);
  });
});

describe("a forgotten channel", () => {
  it("is rebuilt with no new anchor", async () => {
    const caller = await withChannel();
    await caller.run("splicing_in", 5_000);
    await caller.net.fault({ kind: "channel_forgotten" });
    expect((await caller.call("stp.restore")).error?.code).toBe("CHANNEL_NOT_FOUND");
    await caller.run("rebuild", 0);
    await caller.run("expand_all", 0);
    const { l2, channel } = await caller.net.ledger();
    expect([l2[caller.net.channelAddress], channel?.local]).toEqual(["95000", "95000"]);
  });

  it("is not rebuilt once its anchor is spent, and a reopen anchors what was unlocked twice", async () => {
    const caller = await withChannel();
    await caller.run("splicing_in", 1_000);
    await caller.run("unlock", 5_000);
    await caller.net.fault({ kind: "channel_forgotten" });
    expect((await caller.call("stp.rebuild")).error?.message).toContain("opening anchor");
    await caller.call("stp.reopen");
    expect((await caller.net.ledger()).balanced).toBe(false);
  });
});

describe("restore", () => {
  it("loads the backup and its punish records with the peer offline", async () => {
    const caller = await withChannel();
    await caller.run("unlock", 1_000);
    await caller.net.fault({ kind: "wallet_state_lost" });
    await caller.net.fault({ kind: "peer_offline" });
    expect(await caller.rawStatus()).toBe("CHANNEL_NOT_FOUND");
    expect(await caller.call("stp.restore")).toMatchObject({ commit_height: 1 });
    expect((await caller.call("stp.punish_status")).result?.revoked_commitments).toHaveLength(1);
  });

  it("catches up with the Core Node, with no record for the skipped commitment", async () => {
    const caller = await withChannel();
    await caller.net.fault({ kind: "ack_lost" });
    await caller.send("unlock", 1_000);
    expect(await caller.call("stp.restore")).toMatchObject({ commit_height: 1 });
    expect((await caller.call("stp.punish_status")).result?.revoked_commitments).toEqual([]);
    await caller.run("unlock", 1_000);
  });

  it("is what a cleaned live channel needs, as the Core Node refuses another", async () => {
    const caller = await withChannel();
    await caller.call("stp.clean_channel");
    expect((await caller.call("stp.reopen")).error?.code).toBe("CHANNEL_EXISTS");
  });
});

describe("the wallet", () => {
  it("sends on both layers", async () => {
    const caller = await newCaller();
    const { net } = caller;
    const to = net.newAddress("shop");
    await net.fund({ layer: "satoshinet", amount: "500" });
    for (const layer of ["btc_l1", "satoshinet"]) {
      await caller.call("wallet.send_assets", { layer, asset: "sats", amount: "400", to });
    }
    await net.advance(HOUR);
    expect(await net.ledger()).toMatchObject({ l1: { [to]: "400" }, l2: { [to]: "400", [net.address]: "90" } });
    await expectValid(net, "payment");
  });

  it("guards its mnemonic with a password, and keeps neither", async () => {
    const caller = await newCaller();
    const { net } = caller;
    const password = "correct horse";
    const { mnemonic } = await caller.call("wallet.export_mnemonic", { password: "devnet" });
    expect((await caller.call("wallet.create", { password })).error?.code).toBe("WALLET_EXISTS");
    await net.fault({ kind: "wallet_absent" });
    expect((await caller.call("wallet.status")).result).not.toHaveProperty("l1_address");
    expect((await caller.call("wallet.import", { mnemonic: "abandon", password })).ok).toBe(false);
    expect(await caller.call("wallet.import", { mnemonic, password })).toMatchObject({ l1_address: net.address });
    await caller.call("wallet.change_password", { password, new_password: "battery staple" });
    await net.fault({ kind: "wallet_locked" });
    expect((await caller.call("wallet.unlock", { password })).error?.code).toBe("INVALID_PASSWORD");
    await caller.call("wallet.unlock", { password: "battery staple" });
    expect((await caller.call("wallet.status")).result).toMatchObject({ unlocked: true });
    expect(JSON.stringify(await net.snapshot())).not.toMatch(new RegExp(`horse|staple|${String(mnemonic)}`));
  });
});
