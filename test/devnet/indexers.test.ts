import { describe, expect, it } from "vitest";
import { z } from "zod";
import { HOUR, l1Txid, l2Txid, newCaller, rowsOf, withChannel, type Caller } from "./harness.ts";

const RUNE = "runes:f:DEV•NET•RUNE";
const BRC20 = "brc20:f:devb";
const UNKNOWN = "ab".repeat(32);
const NOT_FOUND = { code: -1, msg: "not found", data: null };
const containing = (text: string): unknown => expect.stringContaining(text);

describe("the channel ledger", () => {
  it("names every ascent `ascending`, and a descent by its payload", async () => {
    const caller = await withChannel();
    await caller.run("splicing_in", 5_000);
    await caller.run("splicing_out", 1_000);
    await caller.run("close", 0);
    await caller.run("open", 50_000);
    const rows = await rowsOf(caller, "l2", `/v3/channel/ledger/${caller.net.channelAddress}`);
    const inOrder = rows.toSorted((a, b) => Number(a.l2Height) - Number(b.l2Height));
    expect(inOrder.map((row) => row.operation)).toEqual([
      "ascending",
      "ascending",
      "splicing_out",
      "close",
      "ascending",
    ]);
    expect(inOrder[2]).toMatchObject({ nullDataUtxo: `${String(inOrder[2]?.l2TxId)}:1`, legacy: false, assets: null });
    expect(rows).not.toEqual(inOrder);
  });

  it("calls a descent in the first payload format `unknown`", async () => {
    const caller = await withChannel({ withhold: ["descend_operations"] });
    await caller.run("splicing_out", 1_000);
    const rows = await rowsOf(caller, "l2", `/v3/channel/ledger/${caller.net.channelAddress}`);
    const descent = rows.find(({ direction }) => direction === "descending");
    expect(descent).toMatchObject({ operation: "unknown", legacy: true });
    expect(descent).not.toHaveProperty("returnedChannelOutputs");
  });

  it("scales an asset's amount, as the record of an anchor does", async () => {
    const caller = await withChannel();
    const splice = l1Txid(await caller.run("splicing_in", 12, { asset: RUNE }));
    const assets = [{ Amount: { Precision: 2, Value: "1200" }, BindingSat: 0 }];
    const rows = await rowsOf(caller, "l2", `/v3/channel/ledger/${caller.net.channelAddress}`);
    expect(rows.find(({ l1TxId }) => l1TxId === splice)).toMatchObject({ assets });
    expect(await caller.net.request("l2", `/v3/ascend/${splice}:0`)).toMatchObject({ data: { assets } });
  });
});

describe("an address", () => {
  it("with no history is not found, except in an L1 summary", async () => {
    const { net } = await newCaller();
    const address = net.newAddress("new");
    expect(await net.request("l1", `/v3/address/summary/${address}`)).toEqual({ code: 0, msg: "ok", data: [] });
    expect(await net.request("l1", `/v3/address/asset/${address}/::`)).toEqual(NOT_FOUND);
    for (const path of [`asset/${address}/::`, `utxos/${address}`, `summary/${address}`]) {
      expect(await net.request("l2", `/v3/address/${path}`)).toEqual(NOT_FOUND);
    }
  });

  it("that is emptied is forgotten on L1, and not on L2", async () => {
    const caller = await withChannel();
    await caller.run("close", 0);
    const path = `/v3/address/asset/${caller.net.channelAddress}/::`;
    expect(await caller.net.request("l1", path)).toEqual(NOT_FOUND);
    expect(await caller.net.request("l2", path)).toMatchObject({ code: 0, total: 0, data: [] });
  });

  it("on L1 loses what the mempool spends, and gains its plain outputs", async () => {
    const caller = await withChannel();
    const { net } = caller;
    const point = (await net.channel())?.chanPoint ?? "";
    const splice = l1Txid(await caller.send("splicing_in", 5, { asset: RUNE }));
    const plain = await rowsOf(caller, "l1", `/v3/address/asset/${net.channelAddress}/::`);
    expect(plain.map(({ Outpoint }) => Outpoint)).toEqual([`${splice}:2`, `${splice}:3`]);
    expect(await rowsOf(caller, "l1", `/v3/address/asset/${net.channelAddress}/${RUNE}`)).toEqual([]);
    expect(await net.request("l1", "/v3/utxos/existing", { utxos: [point, `${splice}:2`] })).toMatchObject({
      data: [],
    });
    expect(await net.request("l1", `/v3/utxo/info/${point}`)).toMatchObject({ msg: `utxo ${point} is spent` });
    await net.mine();
    expect(await net.request("l1", `/v3/utxo/info/${point}`)).toMatchObject({ msg: `can't find utxo ${point}` });
  });

  it("lists a used BRC-20 transfer only on request, and its inscription as an NFT", async () => {
    const caller = await newCaller();
    const path = `/v3/address/asset/${caller.net.address}/${BRC20}`;
    expect(await rowsOf(caller, "l1", path)).toEqual([]);
    expect(await rowsOf(caller, "l1", `${path}?invalid=true`)).toMatchObject([
      { Assets: [{ Amount: "1000000", invalid: true, Offsets: [{ Start: 0, End: 1 }] }, { Name: { Type: "o" } }] },
    ]);
  });
});

describe("an output's id", () => {
  it("is its block, its transaction's place there and its index, or 2^64 - 1 in the mempool", async () => {
    const caller = await newCaller();
    const { net } = caller;
    const to = net.newAddress("shop");
    await net.fund({ layer: "btc_l1", address: to, amount: "500" });
    for (const amount of ["2000", "1000"])
      await caller.call("wallet.send_assets", { layer: "btc_l1", asset: "::", amount, to });
    const ids = async (): Promise<unknown[]> =>
      (await rowsOf(caller, "l1", `/v3/address/asset/${to}/::`)).map(({ UtxoId }) => UtxoId);
    const id = (height: bigint, place: bigint): number => Number((height << 35n) | (place << 18n));
    const none: unknown = JSON.parse("18446744073709551615");
    expect(await ids()).toEqual([none, none, id(102n, 1n)]);
    await net.mine();
    expect(await ids()).toEqual([id(103n, 1n), id(103n, 2n), id(102n, 1n)]);
    const reloaded = await newCaller({ from: await net.snapshot() });
    expect(await rowsOf(reloaded, "l1", `/v3/address/asset/${to}/::`)).toMatchObject(
      (await ids()).map((UtxoId) => ({ UtxoId })),
    );
  });
});

describe("a raw SatoshiNet transaction", () => {
  const rawOf = async ({ net }: Caller, txid: string): Promise<string> =>
    z.object({ data: z.string() }).parse(await net.request("l2", `/btc/rawtx/${txid}`)).data;
  const sized = (text: string): string => Buffer.from([Buffer.byteLength(text), ...Buffer.from(text)]).toString("hex");

  it("has each output's assets between its value and its script, with amounts in decimal", async () => {
    const caller = await withChannel();
    const anchor = l2Txid(await caller.run("splicing_in", 12.5, { asset: RUNE }));
    const asset = ["runes", "f", "DEV•NET•RUNE", "12.5:2"].map(sized).join("");
    expect(await rawOf(caller, anchor)).toContain(`${"00".repeat(8)}01${asset}00220020`);
  });

  it("names a descent's operation, L1 transaction and returned outputs in binary", async () => {
    const caller = await withChannel();
    const reply = await caller.run("splicing_out", 1_000);
    const l1 = Buffer.from(l1Txid(reply), "hex").reverse().toString("hex");
    expect(await rawOf(caller, l2Txid(reply))).toContain(`6a60522c443201${l1}020100000002000000`);
  });

  it("names only the L1 transaction, as text, in the first payload format", async () => {
    const caller = await withChannel({ withhold: ["descend_operations"] });
    const reply = await caller.run("splicing_out", 1_000);
    expect(await rawOf(caller, l2Txid(reply))).toContain(`6a6052${sized(l1Txid(reply))}`);
  });
});

describe("an anchor's record", () => {
  it.each([1, 2, 3, 4])("gives the Core Node's key first, with seed %d", async (seed) => {
    const caller = await withChannel({ seed });
    const { chanPoint, peer } = (await caller.status()).channels[0] ?? {};
    const pubKeyA = Buffer.from(String(peer), "hex").toString("base64");
    expect(await caller.net.request("l2", `/v3/ascend/${String(chanPoint)}`)).toMatchObject({ data: { pubKeyA } });
  });
});

describe("a transaction", () => {
  it("that the node lacks has the node's error in a batch with code 0", async () => {
    const caller = await newCaller();
    const error = containing("-5: No such mempool or blockchain transaction");
    expect(await rowsOf(caller, "l1", "/v3/bitcoin/outspends/batch", { outpoints: [`${UNKNOWN}:0`] })).toEqual([
      { outpoint: `${UNKNOWN}:0`, exists: false, spent: false, error },
    ]);
    expect(await caller.txStatus(UNKNOWN)).toMatchObject({ exists: false, error });
    expect(await caller.net.request("l1", "/v3/bitcoin/tx/status/batch", { txids: [] })).toMatchObject({ code: -1 });
  });

  it("that is not indexed is held back only on L1, at one confirmation", async () => {
    const caller = await withChannel();
    const { net } = caller;
    await net.fault({ kind: "indexer_lag", layer: "l1" });
    await net.fault({ kind: "indexer_lag", layer: "l2" });
    const reply = await caller.send("splicing_in", 5_000);
    await net.mine();
    const info = (layer: "l1" | "l2", txid: string): Promise<unknown> =>
      net.request(layer, `/btc/tx/simpleinfo/${txid}`);
    expect(await info("l1", l1Txid(reply))).toMatchObject({ code: -1, msg: "tx is not be indexed yet" });
    await net.mine();
    expect(await info("l1", l1Txid(reply))).toMatchObject({ data: { confirmations: 2 } });
    expect(await info("l2", l2Txid(reply))).toMatchObject({ data: { confirmations: 1 } });
  });
});

describe("a failure", () => {
  it("of the database looks like an absence", async () => {
    const caller = await withChannel();
    const { net } = caller;
    await caller.run("close", 0);
    await caller.run("open", 50_000);
    await net.fault({ kind: "indexer_db_error", layer: "l1", ms: HOUR });
    await net.fault({ kind: "indexer_db_error", layer: "satoshinet", ms: HOUR });
    const ledger = `/v3/channel/ledger/${net.channelAddress}`;
    expect(await rowsOf(caller, "l2", ledger)).toMatchObject([{ operation: "ascending" }]);
    expect(await rowsOf(caller, "l1", `/v3/address/summary/${net.address}`)).toEqual([]);
    expect(await net.request("l1", `/v3/address/asset/${net.address}/::`)).toEqual(NOT_FOUND);
    expect(await net.request("l2", `/v3/address/utxos/${net.channelAddress}`)).toEqual(NOT_FOUND);
    await net.advance(HOUR);
    expect(await rowsOf(caller, "l2", ledger)).toHaveLength(3);
  });

  it("of the node leaves a batch at code 0, and empties an L2 list", async () => {
    const caller = await withChannel();
    const { net } = caller;
    const outpoints = [(await net.channel())?.chanPoint];
    await net.fault({ kind: "node_error", layer: "l1" });
    await net.fault({ kind: "node_error", layer: "l2" });
    expect(await rowsOf(caller, "l1", "/v3/bitcoin/outspends/batch", { outpoints })).toMatchObject([
      { exists: false, error: containing("-28") },
    ]);
    expect(await rowsOf(caller, "l2", `/v3/address/utxos/${net.channelAddress}`)).toEqual([]);
  });

  it("of one fee estimate fails the whole fee rate, and is a zero in the summary", async () => {
    const { net } = await newCaller();
    await net.fault({ kind: "fee_estimate_missing", estimate: "normal" });
    const failure = { code: -1, msg: "fee estimator returned no rate for 3 blocks", data: null };
    expect(await net.request("l1", "/v3/bitcoin/fee-rate")).toEqual(failure);
    const summary = z
      .object({ code: z.literal(0), data: z.unknown() })
      .parse(await net.request("l1", "/btc/fee/summary"));
    expect(summary.data).toMatchObject({
      list: [{ title: "Slow", feeRate: "1.000" }, { feeRate: "0.000" }, { feeRate: "3.000" }],
    });
  });
});
