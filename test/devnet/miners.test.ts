import { describe, expect, it } from "vitest";
import { z } from "zod";
import { HOUR, l1Txid, withChannel, type Caller } from "./harness.ts";

const hexesSchema = z.array(z.string());

/** A channel at height 2, and the signed penalty for its height 1. */
async function withPenalty(): Promise<{ caller: Caller; hexes: string[]; txids: string[] }> {
  const caller = await withChannel({ csvDelay: 20 });
  await caller.run("unlock", 20_000);
  const commit_txid = await caller.remoteCommitment();
  await caller.run("unlock", 1_000);
  const { result } = await caller.call("stp.punish_build", { commit_txid });
  return { caller, hexes: hexesSchema.parse(result?.punish_tx_hex), txids: hexesSchema.parse(result?.punish_txids) };
}

const send = ({ net }: Caller, signedTxHex?: string): Promise<unknown> => net.request("l1", "/btc/tx", { signedTxHex });

describe("a fee market", () => {
  it("leaves a low fee waiting until it ends, and takes one that pays", async () => {
    const caller = await withChannel();
    await caller.net.fault({ kind: "fee_market", rate: 8, ms: 3 * HOUR });
    // The wallet overestimates a splice's size, so 7 would pay enough.
    const slow = l1Txid(await caller.send("splicing_in", 5_000, { fee_rate: 5 }));
    const to = caller.net.newAddress("shop");
    const payment = { layer: "btc_l1", asset: "brc20:f:devb", amount: "5", to, fee_rate: 8 };
    const paid = l1Txid(await caller.call("wallet.send_assets", payment));
    await caller.net.advance(2 * HOUR);
    expect(await caller.txStatus(slow)).toMatchObject({ in_mempool: true });
    expect(await caller.txStatus(paid)).toMatchObject({ confirmed: true });
    await caller.net.advance(2 * HOUR);
    expect(await caller.txStatus(slow)).toMatchObject({ confirmed: true });
  });

  it("takes a parent whose child pays for both", async () => {
    const caller = await withChannel();
    await caller.net.fault({ kind: "fee_market", rate: 8 });
    const payment = { layer: "btc_l1", asset: "::", amount: "5000", to: caller.net.newAddress("shop") };
    const parent = l1Txid(await caller.call("wallet.send_assets", { ...payment, fee_rate: 1 }));
    // The wallet pays from its smallest coin, which is the parent's unconfirmed change.
    await caller.call("wallet.send_assets", { ...payment, fee_rate: 16 });
    await caller.net.mine();
    expect(await caller.txStatus(parent)).toMatchObject({ confirmed: true });
  });

  it("moves the estimates, and the wallet's own rate with them", async () => {
    const caller = await withChannel();
    await caller.net.fault({ kind: "fee_market", rate: 40 });
    const near = (rate: number): unknown => expect.closeTo(rate);
    const data = { slow: near(40), normal: near(50), fast: near(60) };
    expect(await caller.net.request("l1", "/v3/bitcoin/fee-rate")).toMatchObject({ data });
    expect(await caller.txStatus(l1Txid(await caller.run("splicing_in", 5_000)))).toMatchObject({ confirmed: true });
  });

  it("lets a revoked commitment beat a slow splice", async () => {
    const { caller } = await withPenalty();
    await caller.net.fault({ kind: "fee_market", rate: 8 });
    const splice = l1Txid(await caller.run("splicing_in", 5_000, { fee_rate: 1 }));
    const revoked = (await caller.net.snapshot()).serverCommitments[1] ?? "";
    await caller.net.fault({ kind: "peer_broadcasts", height: 1 });
    await caller.net.mine();
    expect(await caller.txStatus(splice)).toMatchObject({ exists: false });
    expect(await caller.txStatus(revoked)).toMatchObject({ confirmed: true });
  });

  it("lets the Core Node outbid a penalty that is still waiting when the delay ends", async () => {
    const { caller, hexes } = await withPenalty();
    await caller.net.fault({ kind: "fee_market", rate: 8 });
    await caller.net.fault({ kind: "peer_broadcasts", height: 1 });
    await send(caller, hexes[0]);
    await caller.net.mine(10);
    expect((await caller.net.ledger()).breaches).toMatchObject([{ punished: true, penaltyConfirmed: false }]);
    await caller.net.mine(12);
    expect(await caller.net.ledger()).toMatchObject({ breaches: [{ punished: false }], onL1: { server_sweep: 1 } });
    expect(await send(caller, hexes[0])).toMatchObject({ code: -1, msg: "-26: insufficient fee" });
  });
});

describe("a broadcast through the L1 indexer", () => {
  it("punishes a breach with the wallet down and its record gone", async () => {
    const { caller, hexes, txids } = await withPenalty();
    const { net } = caller;
    expect(await send(caller, hexes[0])).toMatchObject({ code: -1, msg: "-25: bad-txns-inputs-missingorspent" });
    await net.fault({ kind: "wallet_state_lost" });
    await net.fault({ kind: "service_down", service: "wallet" });
    await net.fault({ kind: "peer_broadcasts", height: 1 });
    expect(await net.request("l1", "/btc/txs", { signedTxsHex: hexes })).toEqual({ code: 0, msg: "ok", data: txids });
    await net.mine();
    expect(await net.ledger()).toMatchObject({ breaches: [{ penaltyConfirmed: true }], balanced: true });
    expect(await send(caller, hexes[0])).toEqual({ code: 0, msg: "ok", data: txids[0] });
  });

  it("refuses a package of which a part is out already", async () => {
    const { caller, hexes, txids } = await withPenalty();
    await caller.net.fault({ kind: "peer_broadcasts", height: 1 });
    const accepted = await caller.net.request("l1", "/v3/bitcoin/tx/broadcast", { raw_tx: hexes[0] });
    expect(accepted).toMatchObject({ code: 0, data: { accepted: true, txid: txids[0] } });
    const msg: unknown = expect.stringContaining(`tx[1] ${txids[1] ?? ""} rejected`);
    expect(await caller.net.request("l1", "/btc/txs", { signedTxsHex: hexes })).toMatchObject({ code: -1, msg });
  });

  it("refuses bytes that are no transaction, and a commitment that lacks a signature", async () => {
    const caller = await withChannel();
    const raw_tx = (await caller.call("stp.force_close_plan")).result?.commit_tx_hex;
    const error: unknown = expect.stringContaining("-26: mandatory-script-verify-flag-failed");
    const reply = await caller.net.request("l1", "/v3/bitcoin/tx/broadcast", { raw_tx });
    expect(reply).toEqual({ code: 0, msg: "ok", data: { accepted: false, error } });
    expect(await send(caller, "00")).toMatchObject({ code: -1, msg: expect.stringContaining("-22") as unknown });
  });

  it("takes a sweep that the wallet only showed, once it is mature", async () => {
    const caller = await withChannel({ csvDelay: 5 });
    await caller.net.fault({ kind: "monitor_stopped" });
    await caller.send("close", 0, { mode: "force" });
    const [hex] = hexesSchema.parse((await caller.call("stp.sweep_build")).result?.tx_hex);
    expect(await send(caller, hex)).toMatchObject({ msg: "-26: non-BIP68-final" });
    await caller.net.mine(5);
    expect(await send(caller, hex)).toMatchObject({ code: 0 });
  });
});
