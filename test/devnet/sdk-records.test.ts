import { describe, expect, it } from "vitest";
import { z } from "zod";
import { l1Txid, l2Txid, newCaller, withChannel, type Caller } from "./harness.ts";

const RUNE = "runes:f:DEV•NET•RUNE";
const BRC20 = "brc20:f:devb";
const jsonSchema = z.record(z.string(), z.unknown());
const parsed = (text = ""): Record<string, unknown> => jsonSchema.parse(JSON.parse(text));
const lastRecord = async (caller: Caller): Promise<Record<string, unknown>> =>
  parsed((await caller.status()).reservations.at(-1)?.json);

describe("the SDK's channel", () => {
  it("has L2 outputs with no id and a script in base64, and counts what it paid", async () => {
    const caller = await withChannel();
    await caller.run("unlock", 5_000);
    await caller.run("lock", 1_000);
    const utxo = { UtxoId: 2 ** 64, OutValue: { PkScript: expect.stringMatching(/^AC[\w+/]{44}==$/) as unknown } };
    expect((await caller.status()).channels).toMatchObject([
      { UtxosL2: [utxo, utxo], totalSent: 5_000, totalRecv: 1_000, shortChannelId: 102 * 2 ** 35 + 2 ** 18 },
    ]);
  });

  it("lists balances and punish records in an order that changes", async () => {
    const before = await withChannel();
    await before.run("splicing_in", 5, { asset: RUNE });
    for (const sats of [1_000, 2_000]) await before.run("unlock", sats);
    const caller = await newCaller({ from: await before.net.snapshot(), dialect: "pwa" });
    const first = await caller.call("stp.safety_snapshot");
    await caller.net.advance(1);
    const second = await caller.call("stp.safety_snapshot");
    expect(second.local_balance).toEqual(z.array(z.unknown()).parse(first.local_balance).toReversed());
    expect(second.punish_coverage).not.toEqual(first.punish_coverage);
  });
});

describe("the SDK's reservation", () => {
  const withhold = ["reservation_txids" as const];

  it("holds whole signed transactions, and no ids", async () => {
    const caller = await withChannel({ withhold });
    const reply = await caller.send("splicing_in", 5, { asset: BRC20 });
    const record = await lastRecord(caller);
    expect(record).toMatchObject({ PreTxs: [{ TxIn: [{ Witness: [expect.any(String)] }] }, {}], SplicingTx: {} });
    expect(JSON.stringify(record)).not.toContain(l2Txid(reply));
  });

  it("has a funding transaction in the wallet, and only its id in the Core Node", async () => {
    const caller = await newCaller({ withhold });
    const reply = await caller.send("open", 100_000);
    expect(await lastRecord(caller)).toMatchObject({ FundingTxId: "", FundingTx: { Version: 1 } });
    const found = await caller.net.request("core", `/info/resv/${reply.reservation_id ?? ""}`);
    const record = parsed(z.object({ resvs: z.string() }).parse(found).resvs);
    expect(record).toMatchObject({ IsInitiator: false, FundingTxId: l1Txid(reply), FundingTx: null });
  });

  it("of a lock-with-expand names only the withdrawal's transaction among its steps", async () => {
    const caller = await withChannel({ withhold });
    await caller.run("unlock", 1_000);
    await caller.net.fund({ layer: "satoshinet", amount: "20000" });
    await caller.run("lock_with_expand", 5_000);
    const record = parsed((await caller.status()).reservations.find(({ type }) => type === "localaction")?.json);
    expect(record).not.toHaveProperty("ChannelId");
    expect(record.ActionResvs).toEqual([
      { ActionType: "lock", TxId: "" },
      { ActionType: "withdraw", TxId: expect.stringMatching(/^\w{64}$/) as unknown },
      { ActionType: "expand", TxId: "" },
    ]);
  });
});

describe("a channel with many past updates", () => {
  it.each(["contract", "pwa"] as const)("has a snapshot of over 16 MiB, and still closes: %s", async (dialect) => {
    const caller = await withChannel({ dialect });
    await caller.net.fault({ kind: "past_updates", count: 50_000 });
    expect(await caller.net.channel()).toMatchObject({ height: 50_000, peerHeight: 50_000 });
    expect(JSON.stringify(await caller.call("stp.safety_snapshot")).length).toBeGreaterThan(16 * 2 ** 20);
    await caller.run("close", 0);
    expect((await caller.net.channel())?.status).toBe(0);
  });

  it("has a record for each, without bytes for those made up, until a splice prunes them", async () => {
    const caller = await withChannel();
    const records = async (): Promise<{ commit_txid: string }[]> =>
      z
        .array(z.object({ commit_txid: z.hex().length(64) }))
        .parse((await caller.call("stp.punish_status")).result?.revoked_commitments);
    await caller.net.fault({ kind: "past_updates", count: 3 });
    await caller.run("unlock", 1_000);
    const built = await Promise.all((await records()).map((record) => caller.call("stp.punish_build", record)));
    expect(built.map(({ result }) => result && "punish_tx_hex" in result)).toEqual([true, false, false, true]);
    await caller.run("splicing_in", 5_000);
    expect(await records()).toEqual([]);
  });
});
