import { describe, expect, it } from "vitest";
import { HOUR, l1Txid, withChannel, type Caller } from "./harness.ts";
import { expectValid } from "./interpreter.ts";

const FORCE = { mode: "force" };
const WEEK = 168 * HOUR;

describe("a force close", () => {
  it("returns the wallet's share after the CSV delay, with the peer gone", async () => {
    const caller = await withChannel();
    const { net } = caller;
    await caller.run("unlock", 10_000);
    const before = await caller.satsOnL1();
    await net.fault({ kind: "peer_offline" });
    const plan = (await caller.call("stp.force_close_plan")).result;
    expect((await caller.call("stp.close", FORCE)).tx_ids).toEqual([plan?.commit_txid, plan?.deanchor_txid]);
    const path = [await caller.rawStatus()];
    for (const blocks of [1, 144, 1, 1]) path.push(await net.mine(blocks).then(() => caller.rawStatus()));
    expect(path).toEqual([12, 13, 13, 14, -1]);
    expect((await caller.satsOnL1()) - before).toBe(79_990 - 193 - 150);
    await expectValid(net, "sweep");
  });

  it("finishes while time passes with empty blocks", async () => {
    const caller = await withChannel();
    await caller.call("stp.close", FORCE);
    await caller.net.advance(WEEK);
    expect(await caller.rawStatus()).toBe(-1);
  });

  it("leaves the sweep to the caller when the monitor is stopped, and refuses it a block early", async () => {
    const caller = await withChannel({ csvDelay: 10 });
    const { net } = caller;
    await net.fault({ kind: "monitor_stopped" });
    const sweep = { commit_txid: l1Txid(await caller.call("stp.close", FORCE)), broadcast: true };
    await net.mine(9);
    const dryRun = await caller.call("stp.sweep_build", { ...sweep, broadcast: false });
    expect(dryRun.result).toMatchObject({ signed: true, broadcasted: false });
    expect((await caller.call("stp.sweep_build", sweep)).error?.message).toContain("non-BIP68-final");
    await net.mine();
    const first = await caller.call("stp.sweep_build", sweep);
    await net.mine();
    expect((await caller.call("stp.sweep_build", sweep)).tx_ids).toEqual(first.tx_ids);
    expect(await caller.rawStatus()).toBe(-1);
    expect((await net.ledger()).requests.slice(-3).map(({ applied }) => applied)).toEqual([false, true, false]);
  });

  it.each<[string, (caller: Caller) => Promise<unknown>]>([
    ["a lost acknowledgement", (c) => c.net.fault({ kind: "ack_lost" }).then(() => c.send("unlock", 1_000))],
    ["a rollback", (c) => c.run("unlock", 1_000).then(() => c.net.fault({ kind: "wallet_rollback" }))],
    [
      "an earlier life passed that height",
      async (c) => {
        await c.run("unlock", 1_000);
        await c.run("close", 0);
        await c.run("open", 40_000);
      },
    ],
  ])("loses everything after %s, once the Core Node is back", async (_name, revoke) => {
    const caller = await withChannel();
    await revoke(caller);
    const before = await caller.satsOnL1();
    await caller.net.fault({ kind: "peer_offline", ms: 2 * HOUR });
    await caller.call("stp.close", FORCE);
    await caller.net.advance(WEEK);
    expect([await caller.satsOnL1(), await caller.rawStatus()]).toEqual([before, 13]);
    await expectValid(caller.net, "server_punish");
  });
});

describe("the Core Node's commitment", () => {
  async function breached(options = {}): Promise<[Caller, { commit_txid: string }]> {
    const caller = await withChannel(options);
    await caller.run("unlock", 1_000);
    const commit_txid = await caller.remoteCommitment();
    await caller.run("unlock", 1_000);
    await caller.send("splicing_in", 5_000);
    await caller.net.fault({ kind: "peer_broadcasts", height: 1 });
    return [caller, { commit_txid }];
  }

  it("when current, closes the channel and leaves the wallet's share to be reopened", async () => {
    const caller = await withChannel();
    await caller.net.fault({ kind: "peer_broadcasts" });
    await caller.net.advance(WEEK);
    expect([await caller.rawStatus(), await caller.satsOnL1(caller.net.channelAddress)]).toEqual([-1, 84_807]);
    await caller.run("reopen", 0);
    expect((await caller.net.ledger()).channel).toMatchObject({ status: 16, height: 0, local: "84807" });
    await expectValid(caller.net, "server_sweep");
  });

  it("when revoked, beats a splice unnoticed and is punished, also in two goes", async () => {
    const [caller, target] = await breached();
    expect(await caller.rawStatus()).toBe(16);
    expect((await caller.call("stp.punish_build", target)).result?.punish_tx_hex).toHaveLength(2);
    await caller.net.fault({ kind: "partial_broadcast" });
    expect((await caller.call("stp.punish_broadcast", target)).error?.message).toContain("timeout");
    expect((await caller.call("stp.punish_broadcast", target)).result).toMatchObject({ broadcasted: true });
    expect([await caller.rawStatus(), await caller.satsOnL1(caller.net.channelAddress)]).toEqual([-2, 0]);
    await caller.net.advance(HOUR);
    expect(await caller.run("reopen", 0)).toHaveProperty("drain_txid");
    expect((await caller.net.ledger()).l2[caller.net.channelAddress]).toBe("30000");
  });

  it("is swept by the Core Node when nobody punishes in time", async () => {
    const [caller, target] = await breached();
    await caller.net.mine(200);
    expect((await caller.call("stp.punish_broadcast", target)).error?.code).toBe("BROADCAST_FAILED");
  });

  it("is punished by a wallet that watches, once it confirms", async () => {
    const caller = await withChannel({ walletPunishes: true });
    await caller.run("unlock", 1_000);
    await caller.net.fault({ kind: "peer_broadcasts", height: 0 });
    expect(await caller.rawStatus()).toBe(16);
    await caller.net.mine();
    expect(await caller.rawStatus()).toBe(-2);
  });

  it("is missed by a wallet that watches, if it beats a splice", async () => {
    const [caller] = await breached({ walletPunishes: true });
    await caller.net.mine(10);
    expect((await caller.net.ledger()).breaches).toMatchObject([{ punished: false }]);
  });

  it("has no record left once its penalty is broadcast, confirmed or not", async () => {
    const [caller, { commit_txid }] = await breached();
    expect((await caller.call("stp.punish_broadcast", { commit_txid })).result?.broadcasted).toBe(true);
    expect((await caller.call("stp.punish_status")).result?.revoked_commitments).toEqual([]);
    expect((await caller.call("stp.punish_build", { commit_txid })).error?.code).toBe("MISSING_PUNISH_COVERAGE");
  });

  it("is listed as broadcast when only a part of its penalty got out", async () => {
    const [caller, { commit_txid }] = await breached();
    await caller.net.fault({ kind: "partial_broadcast" });
    await caller.call("stp.punish_broadcast", { commit_txid });
    expect((await caller.call("stp.punish_build", { commit_txid })).result?.broadcasted).toBe(true);
  });

  it("cannot be punished without a record, or before it is visible", async () => {
    const caller = await withChannel();
    const target = { commit_txid: await caller.remoteCommitment() };
    expect((await caller.call("stp.punish_build", target)).error?.code).toBe("MISSING_PUNISH_COVERAGE");
    await caller.run("unlock", 1_000);
    expect((await caller.call("stp.punish_broadcast", target)).error?.code).toBe("MISSING_L1_TX_STATUS");
  });

  it("is not retained for a drill on mainnet or without confirmation", async () => {
    const caller = await withChannel({ chain: "mainnet" });
    const op = "stp.test_retain_server_commitment";
    expect((await caller.call(op)).error?.code).toBe("INVALID_PARAMS");
    expect((await caller.call(op, { confirm_unsafe_test_only: true })).error?.code).toBe("UNSUPPORTED_OPERATION");
  });
});
