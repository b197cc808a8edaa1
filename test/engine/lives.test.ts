import { describe, expect, it } from "vitest";
import {
  BRC20,
  expectConfirmed,
  hasTransaction,
  HOUR,
  inState,
  located,
  newWorld,
  ORDX,
  RUNE,
  rulesOf,
  sats,
  worldWithChannel,
  type World,
} from "../support/world.ts";

const FORCE = { mode: "force" };
const BLIND = { withhold: ["peer_state" as const], policy: { waive: ["peer_state" as const] } };
const twoHeights = async (world: World) => {
  await expectConfirmed(world, "stp.unlock", sats(30_000));
  await expectConfirmed(world, "stp.lock", sats(20_000));
};
const forceRefusals = async (world: World) => {
  await world.devnet.fault({ kind: "peer_offline" });
  return world.refusals("stp.close", FORCE);
};

it("does not say that a force close never arrived, when it lost to the Core Node's commitment after its de-anchor", async () => {
  const world = await worldWithChannel();
  await twoHeights(world);
  await world.devnet.fault({ kind: "monitor_stopped" });
  await world.devnet.fault({ kind: "peer_offline", ms: 10_000 });
  const wallet: World["services"]["wallet"] = async (path, body) => {
    if ((body as { op: string }).op === "stp.close") await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    return world.services.wallet(path, body);
  };
  world.engine = await world.start({ services: { ...world.services, wallet } });
  expect(await world.run("stp.close", FORCE)).toMatchObject({ outcome: "needs_operator", moved: "unknown" });
  expect(await world.requests("stp.close")).toEqual({ received: 1, applied: 1 });
});

describe("an opening that fails after it has emptied the channel's address", () => {
  async function afterBreach(options = {}) {
    const world = await worldWithChannel(options);
    await twoHeights(world);
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    await expectConfirmed(world, "stp.punish");
    await world.devnet.advance(2 * HOUR);
    return world;
  }

  const overspending =
    ({ services }: World): World["services"]["wallet"] =>
    (path, body) => {
      const request = body as { op: string };
      return services.wallet(path, request.op === "stp.open" ? { ...request, amount_sats: "9000000" } : body);
    };

  it("is not sent again, and a person is shown the trace", async () => {
    const world = await afterBreach();
    await world.devnet.fault({ kind: "ack_lost" });
    const { operationId, outcome, refusals } = await world.run("stp.reopen");
    expect([outcome, refusals[0]?.message]).toEqual(["needs_operator", expect.stringMatching(/emptied/)]);
    expect(await world.requests("stp.reopen")).toEqual({ received: 1, applied: 1 });
    await expect(world.engine.resolve(operationId, { decision: "not_applied" })).rejects.toThrow("Use --abandon");
    await world.engine.resolve(operationId, { decision: "abandon" });
    await expectConfirmed(world, "stp.reopen");
  });

  it.each([
    ["", false],
    [", and only the indexer's ledger shows the drain", true],
  ])("ends by itself, with its drain reported, when the wallet then finds its coins gone%s", async (_, denies) => {
    const world = await afterBreach({ policy: { max_per_day: { sats: "300000" } } });
    const l2: typeof world.services.l2 = async (path, body) =>
      denies && path.includes("/simpleinfo/") && (await world.requests("stp.open")).received > 1
        ? { code: -1, msg: "No such mempool or blockchain transaction" }
        : world.services.l2(path, body);
    world.engine = await world.start({ services: { ...world.services, wallet: overspending(world), l2 } });
    const before = (await world.devnet.ledger()).l1[world.devnet.address];
    const report = await world.run("stp.open", { amount_sats: "200000" });
    expect(report).toMatchObject({
      ...{ outcome: "blocked", moved: "partial", steps: [{ state: "drained" }], fees: { paid: "0", unread: "0" } },
      refusals: [
        { rule: "WALLET_REJECTED" },
        { message: expect.stringMatching(/emptied.*safe to prepare this again/) },
      ],
    });
    expect((await world.devnet.ledger()).l1[world.devnet.address]).toBe(before);
    world.engine = await world.start();
    await expectConfirmed(world, "stp.open", { amount_sats: "200000" });
  });

  it("is not ended on the wallet's refusal alone, without the Core Node's word", async () => {
    const world = await afterBreach(BLIND);
    world.engine = await world.start({ services: { ...world.services, wallet: overspending(world) } });
    expect(await world.run("stp.open", { amount_sats: "200000" })).toMatchObject({
      outcome: "needs_operator",
      moved: "unknown",
    });
  });

  it("has failed when the wallet refuses before it begins", async () => {
    const world = await afterBreach();
    await world.devnet.fault({ kind: "error_reply", code: "CHANNEL_EXISTS", message: "channel exists" });
    expect(await world.run("stp.reopen")).toMatchObject({ outcome: "failed", moved: "none" });
  });
});

describe("the heights that may be revoked", () => {
  it("are unknown after a life that went on while the engine was not looking", async () => {
    const world = await newWorld();
    await expectConfirmed(world, "stp.open", { amount_sats: "100000" });
    for (const [op, amount] of [
      ["unlock", 500],
      ["close", 0],
      ["open", 100_000],
    ] as const)
      await world.stranger.run(op, amount);
    expect(await forceRefusals(world)).toEqual(["REVOKED_COMMITMENT_RISK"]);
  });

  it("end where a life that the engine saw whole ended", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.unlock", sats(500));
    await expectConfirmed(world, "stp.close");
    await expectConfirmed(world, "stp.enter", sats(5_000));
    expect(await forceRefusals(world)).toEqual([]);
  });

  it("include the second height of a lock-with-expand", async () => {
    const world = await worldWithChannel(BLIND);
    await expectConfirmed(world, "stp.unlock", sats(500));
    await world.devnet.fund({ layer: "satoshinet", amount: "50000" });
    await world.runUntil("stp.lock_with_expand", sats(30_000), hasTransaction);
    await world.devnet.advance(2 * HOUR);
    await world.devnet.fault({ kind: "wallet_rollback" });
    expect(await forceRefusals(world)).toContain("REVOKED_COMMITMENT_RISK");
  });
});

describe("after a breach", () => {
  it("that beat a splice, the life ends and the next channel is sound", async () => {
    const world = await worldWithChannel();
    await twoHeights(world);
    const { operationId } = await world.runUntil("stp.splicing_in", sats(5_000), hasTransaction);
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    await expectConfirmed(world, "stp.punish");
    await world.engine.resolve(operationId, { decision: "abandon" });
    expect(await world.engine.watch({ once: true })).toMatchObject({
      state: "NO_CHANNEL",
      problems: [{ rule: "TRANSACTION_STUCK", message: expect.stringContaining("stp.recover") }],
    });
    await expectConfirmed(world, "stp.recover");
    expect(await world.engine.watch({ once: true })).toMatchObject({ state: "NO_CHANNEL", alarm: false });
    expect((await expectConfirmed(world, "stp.open", { amount_sats: "50000" })).channelState).toBe("READY_SAFE");
    expect(await forceRefusals(world)).toEqual(["REVOKED_COMMITMENT_RISK"]);
  });

  it("a watcher that never saw the channel still sees it", async () => {
    const world = await worldWithChannel();
    await world.stranger.run("unlock", 30_000);
    await world.stranger.run("lock", 20_000);
    await world.stranger.send("splicing_in", 5_000);
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    expect(await world.engine.watch({ once: true })).toMatchObject({ state: "PUNISH_REQUIRED" });
  });

  it("half a penalty keeps the record, and the rest is broadcast", async () => {
    const world = await worldWithChannel();
    await twoHeights(world);
    const { covered } = (await world.engine.read("stp.punish_status")) as { covered: string[] };
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    await world.devnet.fault({ kind: "partial_broadcast" });
    await world.stranger.call("stp.punish_broadcast", { commit_txid: covered[1] });
    await world.devnet.mine(1);
    expect(await world.refusals("stp.clean_channel")).toEqual(["REVOKED_COMMITMENT_SEEN"]);
    await expectConfirmed(world, "stp.punish");
    expect(await located(world, "sats")).toMatchObject({ unmanaged: "0" });
  });

  it("a wallet that has lost its record is restored, and punishes", async () => {
    const world = await worldWithChannel();
    await twoHeights(world);
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    await world.devnet.fault({ kind: "wallet_state_lost" });
    await expectConfirmed(world, "stp.recover");
    await expectConfirmed(world, "stp.punish");
  });
});

describe("a channel that has ended or is lost", () => {
  it.each([RUNE, BRC20, ORDX])("gives %s back after the Core Node's own close", async (asset) => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", { asset, amount: "400000" });
    await world.devnet.fault({ kind: "peer_broadcasts" });
    await world.devnet.mine(1);
    await expectConfirmed(world, "stp.recover");
    expect(await located(world, asset)).toMatchObject({ channel: "400000" });
    expect((await world.devnet.ledger()).balanced).toBe(true);
  });

  it("is not opened over", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "channel_forgotten" });
    expect(await world.refusals("stp.enter", sats(5_000))).toContain("AMBIGUOUS_EVIDENCE");
  });

  it("raises an alarm for funds at its address, but not for dust", async () => {
    const world = await newWorld();
    const alarmAfter = async (amount: string) => {
      await world.devnet.fund({ layer: "btc_l1", amount, address: world.devnet.channelAddress });
      return (await world.engine.watch({ once: true }))?.alarm;
    };
    expect([await alarmAfter("330"), await alarmAfter("50000")]).toEqual([false, true]);
  });
});

describe("a sweep", () => {
  it("is held to the policy's fee rate", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "peer_offline" });
    expect(await world.refusals("stp.close", { ...FORCE, fee_rate: 500 })).toEqual(["max_fee_rate"]);
  });

  it("by the wallet is found though its coin has been spent since", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "peer_offline" });
    await world.runUntil("stp.close", FORCE, inState("waiting"));
    await world.devnet.mine(150);
    await world.stranger.call(
      "wallet.send_assets",
      sats(950_000, { layer: "btc_l1", to: world.devnet.newAddress("shop") }),
    );
    await world.devnet.mine(1);
    expect((await world.resume()).outcome).toBe("confirmed");
  });
});

describe("an honest channel", () => {
  it("stays usable when the fee leaves our output under the dust limit", async () => {
    const world = await newWorld();
    await expectConfirmed(world, "stp.open", { amount_sats: "40000" });
    await expectConfirmed(world, "stp.unlock", sats(19_990));
    expect(
      (await expectConfirmed(world, "stp.splicing_in", { asset: RUNE, amount: "5", fee_rate: 10 })).channelState,
    ).toBe("READY_SAFE");
  });

  it("gets no false warning from a payment on L1", async () => {
    const world = await worldWithChannel();
    expect(
      (
        await expectConfirmed(
          world,
          "wallet.send_assets",
          sats(900, { layer: "btc_l1", to: world.devnet.newAddress("shop") }),
        )
      ).risk,
    ).toEqual([]);
  });

  it("does not wait for ever on a drill whose commitment never shows", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "request_lost", op: "stp.test_broadcast_retained_server_commitment" });
    expect(rulesOf(await world.run("stp.punish_drill"))).toEqual(["NO_COMMITMENT_ON_CHAIN"]);
  });
});
