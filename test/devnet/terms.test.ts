import { Transaction } from "bitcoinjs-lib";
import { describe, expect, it } from "vitest";
import { newCaller, withChannel, type Caller } from "./harness.ts";

const BRC20 = "brc20:f:devb";
const fees = {
  manageFee: 3_000,
  mortgageFee: 4_000,
  minReserveSats: 5_000,
  commitmentFee: 6_000,
  commitmentFeeRate: 5,
  splicingOutFee: 700,
};

async function outputs(caller: Caller, side: "local" | "remote"): Promise<number[]> {
  const hex = (await caller.call("stp.commitment_export")).result?.[`${side}_commitment_tx_hex`];
  return Transaction.fromHex(String(hex)).outs.map(({ value }) => Number(value));
}

describe("the Core Node's terms", () => {
  it("can be read before an open, all but the CSV delay", async () => {
    const { net } = await newCaller({ fees, withhold: ["peer_state"] });
    const info = {
      openFee: { ...fees, splicingInFee: 0 },
      openFeeTotal: 13_000,
      feeToDao: 2_000,
      minCapacity: 33_000,
      minAvailableValue: 20_000,
      valid: false,
    };
    expect(await net.request("core", "/info/channel/fee")).toEqual({ code: 0, msg: "ok", info });
  });

  it("shape the opening and both commitments", async () => {
    const caller = await newCaller({ fees, csvDelay: 2 });
    expect((await caller.send("open", 32_999)).error?.message).toBe("channel capacity must larger than 33000");
    await caller.run("open", 100_000, { fee_rate: 9 });
    expect(await caller.status()).toMatchObject({ channels: [{ csvDelay: 2, capacity: 98_000 }] });
    expect((await caller.net.ledger()).l2[caller.net.channelAddress]).toBe("93000");
    expect(await outputs(caller, "local")).toEqual([5_000, 93_000 - 5 * 193]);
    expect(await outputs(caller, "remote")).toEqual([3_000, 95_000 - 5 * 193]);
  });

  it("set the first height, at which nothing is revoked", async () => {
    const caller = await withChannel({ firstHeight: 7 });
    expect(await caller.net.channel()).toMatchObject({ height: 7, peerHeight: 7 });
    await expect(caller.net.fault({ kind: "peer_broadcasts", height: 6 })).rejects.toThrow("no commitment at height 6");
    await caller.run("unlock", 1_000);
    const { result } = await caller.call("stp.punish_status");
    expect(result?.revoked_commitments).toMatchObject([{ punish_txids: [expect.any(String)] }]);
  });

  it("limit an unlock and a lock, and price a splicing-out", async () => {
    const caller = await withChannel({ fees });
    await caller.run("unlock", 990);
    expect((await caller.send("unlock", 86_001)).error?.message).toBe(
      "not allow unlock, only 86000 assets can be used",
    );
    await caller.net.fund({ layer: "satoshinet", amount: "5000" });
    expect((await caller.send("lock", 1_001)).error?.message).toBe("not allow lock, only 1000 assets can be used");
    await caller.run("splicing_out", 1_000);
    await caller.run("close", 0);
    expect((await caller.net.ledger()).fees.service).toBe("2700");
  });
});

describe("a commitment with BRC-20", () => {
  it("pays for its inscriptions and its reserve at its own rate", async () => {
    const caller = await withChannel();
    await caller.run("splicing_in", 100, { asset: BRC20, fee_rate: 7 });
    // 230 vB for the commit and 152 for the reveal. The stubs are used up, so the rest is the wallet's balance.
    const reserve = 7 * (230 + 152) + 330;
    expect(await outputs(caller, "local")).toEqual([330, reserve, 90_000 - reserve - 7 * 333]);
    await caller.run("close", 0, { mode: "force" });
    await caller.net.mine(150);
    expect((await caller.net.ledger()).assets[BRC20]?.l1).toEqual({ [caller.net.address]: "1000000" });
  });

  it("cannot be made at a rate that the stubs cannot pay", async () => {
    const caller = await withChannel();
    const reply = await caller.send("splicing_in", 100, { asset: BRC20, fee_rate: 9 });
    expect(reply.error?.message).toBe("insufficient balance");
    expect(await caller.net.channel()).toMatchObject({ height: 0, peerHeight: 0 });
  });
});

describe("the Core Node's text from the last round", () => {
  const fault = { kind: "ack_lost", message: "channel is not ready" } as const;

  it("reads like a refusal, with a code to match, though the secret has left", async () => {
    const caller = await withChannel();
    await caller.net.fault(fault);
    expect((await caller.send("unlock", 5_000)).error).toEqual({ code: "WALLET_NOT_READY", message: fault.message });
    expect(await caller.net.channel()).toMatchObject({ height: 0, peerHeight: 1 });
    expect((await caller.net.snapshot()).secretsGiven).toBe(1);
  });

  it("is unmarked in the other dialects", async () => {
    const from = await (await withChannel()).net.snapshot();
    const [pwa, { net }] = [await newCaller({ from, dialect: "pwa" }), await newCaller({ from, dialect: "transcend" })];
    await pwa.net.fault(fault);
    await net.fault(fault);
    const { error } = await pwa.send("unlock", 5_000, { fee_utxos: [] });
    expect(error).toEqual({ code: "WASM_ERROR", message: fault.message });
    const unlock = { channel: net.channelAddress, assetName: "::", amt: "5000" };
    expect(await net.request("wallet", "/channel/unlock", unlock)).toEqual({ code: -1, msg: fault.message });
  });
});
