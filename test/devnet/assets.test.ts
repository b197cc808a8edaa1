import { describe, expect, it } from "vitest";
import { HOUR, l1Txid, newCaller, withChannel, type Caller } from "./harness.ts";
import { expectValid } from "./interpreter.ts";

const [RUNE, BRC20, ORDX] = ["runes:f:DEV•NET•RUNE", "brc20:f:devb", "ordx:f:devx"] as const;
const ASSETS = [RUNE, BRC20, ORDX];
const DRILL = { confirm_unsafe_test_only: true };
const WEEK = 168 * HOUR;

async function held(caller: Caller, layer: "l1" | "l2", address: string = caller.net.address): Promise<string[]> {
  const { assets } = await caller.net.ledger();
  return ASSETS.map((asset) => assets[asset]?.[layer][address] ?? "0");
}

const indexed = (caller: Caller, ...path: string[]): Promise<unknown> =>
  caller.net.request("l1", `/v3/${path.map(encodeURIComponent).join("/")}`);

/** 600,000 of each asset in the channel, of which 100,000 are the Core Node's. */
async function withAssets(): Promise<Caller> {
  const caller = await withChannel({ csvDelay: 5 });
  await caller.run("unlock", 5_000);
  for (const asset of ASSETS) {
    await caller.run("splicing_in", 400_000, { asset });
    await caller.run("splicing_in", 200_000, { asset });
    await caller.run("unlock", 100_000, { asset });
  }
  return caller;
}

describe("the L1 indexer", () => {
  it("reads a new wallet's assets from the chain", async () => {
    const caller = await newCaller();
    expect(await indexed(caller, "address", "summary", caller.net.address)).toMatchObject({
      data: [
        { Name: { Type: "*" }, Amount: "1001660" },
        { Name: { Type: "" }, Amount: "1000000" },
        { Name: { Ticker: "devb" }, Amount: "1000000", Precision: 18 },
        { Name: { Ticker: "devx" }, Amount: "1000000", BindingSat: 1_000 },
        { Name: { Ticker: "DEV•NET•RUNE" }, Amount: "1000000", Precision: 2 },
      ],
    });
  });

  it.each(["runes:f:dev.net.rune", "runes:f:DEVNETRUNE", "runes:f:9:1"])("knows a rune as %s", async (name) => {
    expect(await indexed(await newCaller(), "tick", "info", name)).toMatchObject({
      data: { name: { Ticker: "DEV•NET•RUNE" }, displayname: "9:1", divisibility: 2 },
    });
  });

  it.each(ASSETS)("follows a send of %s through lag and a reorg", async (asset) => {
    const caller = await newCaller();
    const { net } = caller;
    const to = net.newAddress("shop");
    const summary = (): Promise<unknown> => indexed(caller, "address", "summary", to);
    await caller.call("wallet.send_assets", { layer: "btc_l1", asset, amount: "2000", to });
    await net.fault({ kind: "indexer_lag", layer: "l1" });
    await net.mine();
    expect(await summary()).toMatchObject({ data: [] });
    await net.heal();
    expect(await summary()).toMatchObject({ data: [{}, { Amount: "2000" }] });
    await net.fault({ kind: "reorg", depth: 1 });
    expect(await summary()).toMatchObject({ data: [] });
    await expectValid(net, "payment");
  });
});

describe.each(ASSETS)("%s", (asset) => {
  it("makes the round trip to the last unit", async () => {
    const caller = await withChannel();
    const { net } = caller;
    const shop = net.newAddress("shop");
    await caller.run("splicing_in", 500_000, { asset });
    expect((await caller.send("unlock", 1_000, { asset })).error?.message).toContain("no enough utxo for fee");
    await caller.run("unlock", 100);
    await caller.run("unlock", 301_500, { asset });
    await caller.call("wallet.send_assets", { layer: "satoshinet", asset, amount: "500", to: shop });
    await net.advance(HOUR);
    await caller.run("lock", 300_000, { asset });
    await caller.run("splicing_out", 100_000, { asset, to_l1_address: shop });
    await caller.run("splicing_out", 398_000, { asset });
    expect((await net.ledger()).assets[asset]).toEqual({
      l1: { [net.address]: "898000", [shop]: "100000", [net.channelAddress]: "2000" },
      l2: { [net.address]: "1000", [shop]: "500", [net.channelAddress]: "500" },
      local: "500",
      remote: "1500",
      minted: "1000000",
    });
  });

  it("is locked with an expand through the contract's pool", async () => {
    const caller = await withChannel();
    await caller.run("unlock", 5_000);
    await caller.run("splicing_in", 10_000, { asset });
    await caller.run("unlock", 4_000, { asset });
    await caller.net.fund({ layer: "satoshinet", asset, amount: "50000" });
    await caller.run("lock_with_expand", 24_000, { asset });
    expect((await caller.net.ledger()).assets[asset]).toMatchObject({ local: "30000", remote: "0" });
    expect(await caller.lastStatus("localaction")).toBe(0);
    await expectValid(caller.net, "contract_payment");
  });

  it("survives random faults", async () => {
    const caller = await withChannel();
    await caller.run("unlock", 5_000);
    await caller.net.fault({ kind: "random", seed: 3, rate: 0.6 });
    for (let round = 0; round < 5; round++) {
      for (const op of ["splicing_in", "unlock", "lock", "splicing_out"]) {
        await caller.send(op, op === "splicing_in" ? 9_000 : 3_000, { asset }).catch(() => undefined);
        await caller.net.advance(HOUR / 10);
      }
    }
    await caller.net.heal();
    await caller.net.advance(HOUR);
    await caller.run("close", 0);
    expect(await held(caller, "l1", caller.net.channelAddress)).toEqual(["0", "0", "0"]);
  });
});

describe("a channel with every asset", () => {
  const SHARE = ["900000", "900000", "900000"];

  it("pays both sides at a cooperative close", async () => {
    const caller = await withAssets();
    await caller.run("close", 0);
    expect(await held(caller, "l1")).toEqual(SHARE);
    expect(await caller.satsOnL1(caller.net.channelAddress)).toBe(0);
    await expectValid(caller.net, "splicing_in", "closing", "stub");
  });

  it("returns the wallet's share by force close and sweep", async () => {
    const caller = await withAssets();
    expect((await caller.call("stp.commitment_export")).result?.prev_tx_hex).toHaveLength(8);
    await caller.call("stp.close", { mode: "force" });
    await caller.net.advance(WEEK);
    expect([await held(caller, "l1"), await caller.rawStatus()]).toEqual([SHARE, -1]);
    await expectValid(caller.net, "sweep");
  });

  it("gives the wallet everything for a revoked commitment that beat a splice", async () => {
    const caller = await withAssets();
    const commit_txid = await caller.remoteCommitment();
    await caller.run("unlock", 1_000);
    await caller.send("splicing_in", 1_000, { asset: BRC20 });
    await caller.net.fault({ kind: "peer_broadcasts", height: 10 });
    await caller.call("stp.punish_broadcast", { commit_txid });
    await caller.net.advance(HOUR);
    expect(await held(caller, "l1")).toEqual(["1000000", "1000000", "1000000"]);
    await caller.run("open", 40_000);
    expect(await held(caller, "l2", caller.net.channelAddress)).toEqual(["0", "0", "0"]);
  });

  it("is reopened and expanded after the Core Node's current commitment", async () => {
    const caller = await withAssets();
    await caller.net.fault({ kind: "peer_broadcasts" });
    await caller.net.advance(WEEK);
    await caller.run("reopen", 0);
    await caller.run("expand_all", 0, { asset: undefined });
    await caller.run("close", 0);
    expect(await held(caller, "l1")).toEqual(SHARE);
  });
});

describe("asset rules", () => {
  it.each([
    [ORDX, "1500", "amt should be times of 1000"],
    [RUNE, "0.001", "invalid amount"],
    [BRC20, "1000000.1", "no enough utxo"],
  ])("refuse a splicing-in of %s %s", async (asset, amount, message) => {
    const caller = await withChannel();
    expect((await caller.call("stp.splicing_in", { asset, amount })).error?.message).toContain(message);
  });

  it("never spend a coin that holds another asset too", async () => {
    const caller = await withChannel();
    const { net } = caller;
    await net.fund({ layer: "btc_l1", asset: ORDX, amount: "2000000", with: [{ asset: RUNE, amount: "7.5" }] });
    await caller.run("splicing_in", 1_000_000, { asset: ORDX });
    expect(await held(caller, "l1", net.channelAddress)).toEqual(["0", "0", "1000000"]);
    expect((await caller.send("splicing_in", 1_000_000, { asset: ORDX })).error?.message).toBe("no enough assets");
  });

  it("can leave a BRC-20 balance with nothing behind it", async () => {
    const caller = await withChannel();
    await caller.run("splicing_in", 100, { asset: BRC20 });
    await caller.net.fault({ kind: "brc20_residue" });
    await caller.run("splicing_out", 100, { asset: BRC20 });
    expect((await caller.net.ledger()).assets[BRC20]).toMatchObject({ local: "100", l2: {} });
    expect(await held(caller, "l1", caller.net.channelAddress)).toEqual(["0", "0", "0"]);
  });
});

describe("SAT20's published drill", () => {
  it("gives the same commit heights, and ends in a punishment", async () => {
    const caller = await newCaller();
    const { net } = caller;
    const heights: unknown[] = [];
    const step = async (op: string, amount: number, fields?: object): Promise<void> => {
      await caller.run(op, amount, fields);
      heights.push((await net.ledger()).channel?.height);
    };
    await step("open", 40_000);
    await caller.call("wallet.send_assets", { layer: "btc_l1", asset: BRC20, amount: "1000", to: net.channelAddress });
    await net.mine();
    await step("expand", 0, { asset: BRC20 });
    await step("unlock", 1_000);
    await step("lock", 500);
    await step("splicing_out", 100, { asset: BRC20 });
    expect((await net.ledger()).assets[BRC20]?.local).toBe("900");
    await caller.call("stp.test_retain_server_commitment", DRILL);
    await step("unlock", 500);
    expect(heights).toEqual([0, 1, 2, 3, 4, 5]);

    const commit_txid = l1Txid(await caller.call("stp.test_broadcast_retained_server_commitment", DRILL));
    expect((await caller.call("stp.punish_broadcast", { commit_txid })).tx_ids).toHaveLength(4);
    expect([await caller.rawStatus(), await held(caller, "l1")]).toEqual([-2, ["1000000", "1000000", "1000000"]]);
    const commitments = ["local_commitment", "remote_commitment", "inscription_commit", "inscription_reveal"];
    await expectValid(net, ...commitments, "splicing_out", "punish", "punish_sweep");
  });
});

describe("deploying a rune", () => {
  const asset = "runes:f:BRAND•NEW•RUNE";

  it("reveals once the commit has six confirmations, and gives a rune like any other", async () => {
    const caller = await withChannel();
    const { net } = caller;
    const progress = async (): Promise<string> => (await caller.status()).reservations.at(-1)?.json ?? "";
    await caller.call("stp.deploy_runes", {
      asset: "brand.new.rune",
      max_supply: "21000",
      divisibility: 1,
      self_mint: true,
    });
    await net.mine(6);
    expect(await progress()).toMatch(/CommitTxId":"\w+"}/);
    await net.mine();
    expect(await progress()).toContain("RevealTxId");
    await net.mine();
    expect(await caller.lastStatus("remoteaction")).toBe(0);
    await caller.run("splicing_in", 0, { asset, amount: "0.5" });
    expect((await net.ledger()).assets[asset]).toMatchObject({ l1: { [net.address]: "20999.5" }, local: "0.5" });
    expect((await caller.call("stp.deploy_runes", { asset, max_supply: "1" })).error?.message).toContain("exists");
    await expectValid(net, "inscription_commit", "inscription_reveal");
  });

  it("needs no channel, and leaves an open mint for the faucet", async () => {
    const caller = await newCaller();
    await caller.call("stp.deploy_runes", { asset, max_supply: "1000", limit: "100", symbol: "B" });
    await caller.net.advance(3 * HOUR);
    await caller.net.fund({ layer: "btc_l1", asset, amount: "250" });
    expect(await caller.net.ledger()).toMatchObject({ balanced: true, assets: { [asset]: { minted: "250" } } });
  });
});
