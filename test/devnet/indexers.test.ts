import { describe, expect, it } from "vitest";
import { z } from "zod";
import { HOUR, l1Txid, l2Txid, newCaller, rowsOf, withChannel } from "./harness.ts";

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
