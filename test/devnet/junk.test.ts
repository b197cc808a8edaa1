import { describe, expect, it } from "vitest";
import { z } from "zod";
import { l1Txid, newCaller, rowsOf, withChannel, type Caller } from "./harness.ts";

const nameSchema = z.object({ Protocol: z.string(), Type: z.string(), Ticker: z.string() });

async function summaryNames(caller: Caller, layer: "l1" | "l2", address: string): Promise<string[]> {
  const rows = await rowsOf(caller, layer, `/v3/address/summary/${address}`);
  return rows.map(({ Name }) => Object.values(nameSchema.parse(Name)).join(":"));
}

describe("a stranger's tokens", () => {
  it("are in an L1 summary, with names, NFTs, rare sats and Atomicals", async () => {
    const caller = await newCaller();
    await caller.net.fault({ kind: "junk", layer: "btc_l1", tokens: true });
    const brc20 = ["a bc", "::::", "a/bc", "a\u0000bc", "a\ufffd"].map((ticker) => `brc20:f:${ticker}`);
    const others = ["ordx:n:", "ordx:n:constructor", "ordx:o:__proto__", "ordx:e:pizza", "atom:f:constructor"];
    expect(await summaryNames(caller, "l1", caller.net.address)).toEqual(expect.arrayContaining([...brc20, ...others]));
    expect((await caller.net.ledger()).balanced).toBe(true);
  });

  it("reach L2 only if they can be anchored", async () => {
    const caller = await withChannel();
    await caller.net.fault({ kind: "junk", layer: "satoshinet", address: caller.net.channelAddress, tokens: true });
    const names = await summaryNames(caller, "l2", caller.net.channelAddress);
    expect(names).toEqual(expect.arrayContaining(["brc20:f:a bc", "brc20:f:a:bc"]));
    expect(names.filter((name) => /^atom|:[noe]:|[-/]/.test(name))).toEqual([]);
    await caller.run("unlock", 1_000);
  });

  it("must be possible in their protocol", async () => {
    const { net } = await newCaller();
    await expect(net.fault({ kind: "junk", layer: "l1", tokens: ["brc20:f:abc"] })).rejects.toThrow("4 or 5 bytes");
  });

  it("by the hundred stop no operation", async () => {
    const caller = await newCaller();
    for (const layer of ["l1", "l2"] as const) await caller.net.fault({ kind: "junk", layer, tokens: 300 });
    await caller.run("open", 100_000);
    await caller.run("splicing_in", 50, { asset: "runes:f:DEV•NET•RUNE" });
    await caller.run("unlock", 5_000);
    await caller.run("lock", 1_000);
    await caller.run("close", 0);
    expect((await summaryNames(caller, "l1", caller.net.address)).length).toBeGreaterThan(300);
  });
});

describe("a stranger's dust", () => {
  it.each(["l1", "l2"] as const)("comes in a transaction each on %s", async (layer) => {
    const caller = await newCaller();
    const address = caller.net.newAddress("payee");
    await caller.net.fault({ kind: "junk", layer, address, dust: 2_000, sats: 400 });
    const rows = await rowsOf(caller, layer, `/v3/address/asset/${address}/::`);
    expect(new Set(rows.map(({ Outpoint }) => String(Outpoint).slice(0, 64))).size).toBe(2_000);
    expect(await caller.net.ledger()).toMatchObject({ [layer]: { [address]: "800000" }, balanced: true });
  });

  it("stops neither an open, an unlock, a lock nor a close", async () => {
    const caller = await newCaller();
    await caller.net.fault({ kind: "junk", layer: "l1", dust: 2_000 });
    await caller.net.fault({ kind: "junk", layer: "l2", dust: 2_000, sats: 1 });
    await caller.run("open", 100_000);
    await caller.run("unlock", 5_000);
    await caller.run("lock", 4_000);
    await caller.run("close", 0);
  });

  it("does not stop a splicing-in by a contract adapter, which chooses its coins", async () => {
    const caller = await withChannel();
    await caller.net.fault({ kind: "junk", layer: "l1", dust: 2_000 });
    await caller.run("splicing_in", 20_000);
  });

  it("raises the fee of a payment, unless it is of 330 sats", async () => {
    const feeWith = async (sats: number): Promise<number> => {
      const caller = await newCaller();
      await caller.net.fault({ kind: "junk", layer: "l1", dust: 2_000, sats });
      const payment = { layer: "btc_l1", asset: "::", amount: "20000", to: caller.net.newAddress("shop") };
      expect(l1Txid(await caller.call("wallet.send_assets", payment))).not.toBe("");
      return Number((await caller.net.ledger()).fees.l1Miners);
    };
    expect(await feeWith(330)).toBe(154);
    expect(await feeWith(546)).toBeGreaterThan(2_000);
  });
});
