import { describe, expect, it } from "vitest";
import { memoryStore } from "../../src/index.ts";
import {
  BRC20,
  expectConfirmed,
  hasTransaction,
  HOUR,
  located,
  newWorld,
  ORDX,
  punished,
  RUNE,
  rulesOf,
  sats,
  worldWithChannel,
  worldWithHistory,
  type World,
} from "../support/world.ts";
import { realWorld, tampered } from "../wallet/real.ts";

const FORCE = { mode: "force" };
const forceRefusals = async (world: World) => {
  await world.devnet.fault({ kind: "peer_offline" });
  return world.refusals("stp.close", FORCE);
};

describe("a life of the channel that the engine did not see", () => {
  async function secondLife(options = {}) {
    const world = await worldWithChannel(options);
    await world.stranger.run("unlock", 1_000);
    await world.stranger.run("close", 0);
    await world.stranger.run("open", 100_000);
    return world;
  }

  it.each([[[]], [["descend_operations"]]])(
    "makes a force close a total loss, when the ledger withholds %j",
    async (withhold) => {
      expect(await forceRefusals(await secondLife({ withhold }))).toEqual(["REVOKED_COMMITMENT_RISK"]);
    },
  );

  it("is found although the ledger was first read while its database failed", async () => {
    const world = await secondLife();
    await world.devnet.fault({ kind: "indexer_db_error", layer: "l2", ms: HOUR });
    expect(await forceRefusals(world)).toEqual(["REVOKED_COMMITMENT_RISK"]);
    await world.devnet.advance(2 * HOUR);
    expect(await forceRefusals(world)).toEqual(["REVOKED_COMMITMENT_RISK"]);
  });

  it("is found although the ledger was first read while it lagged in the first life", async () => {
    const world = await worldWithChannel();
    await world.stranger.run("unlock", 1_000);
    await world.devnet.fault({ kind: "indexer_lag", layer: "l2", ms: 4 * HOUR });
    await world.stranger.run("close", 0);
    await world.stranger.run("open", 100_000);
    expect(await forceRefusals(world)).toContain("REVOKED_COMMITMENT_RISK");
    await world.devnet.advance(4 * HOUR);
    expect(await forceRefusals(world)).toEqual(["REVOKED_COMMITMENT_RISK"]);
  });

  it("is not read into splices, nor into burning what a stranger sent before the first opening", async () => {
    const world = await newWorld();
    await world.devnet.fault({ kind: "junk", layer: "l2", address: world.devnet.channelAddress, dust: 2 });
    await expectConfirmed(world, "stp.open", { amount_sats: "100000" });
    await expectConfirmed(world, "stp.splicing_out", sats(5_000, { to_l1_address: world.devnet.address }));
    expect(await forceRefusals(world)).toEqual([]);
  });
});

it("tells an opening's other outputs from a splice's change, though the ledger names every ascent alike", async () => {
  const world = await worldWithChannel();
  await world.engine.read("stp.status");
  await world.stranger.run("unlock", 1_000);
  await world.devnet.fault({ kind: "channel_forgotten" });
  const { policy } = await world.engine.prepare("stp.rebuild");
  expect(policy.refusals).toMatchObject([{ message: expect.stringContaining("opening anchor") }]);
});

describe("an error whose text the Core Node chose", () => {
  it.each(["channel is not ready", "peer is offline", "no enough fee", "not allow unlock, no assets"])(
    "does not make an unlock that went through a failure: %s",
    async (message) => {
      const world = await worldWithChannel();
      await world.devnet.fault({ kind: "ack_lost", message });
      const report = await world.run("stp.unlock", sats(5_000));
      expect([report.outcome, report.moved, rulesOf(report)]).toEqual([
        "needs_operator",
        "partial",
        ["WALLET_ROLLED_BACK"],
      ]);
      await world.engine.resolve(report.operationId, { decision: "abandon" });
      expect(await forceRefusals(world)).toEqual(["REVOKED_COMMITMENT_RISK"]);
    },
  );

  it("ends as failed only on proof, is not sent again, and still leaves the commitment in doubt", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "error_reply", code: "CHANNEL_NOT_READY", message: "channel is not ready" });
    const startedAt = world.devnet.now();
    const report = await world.run("stp.unlock", sats(5_000));
    expect([report.outcome, report.moved, rulesOf(report)]).toEqual([
      "failed",
      "none",
      ["WALLET_REJECTED", "NOT_APPLIED"],
    ]);
    expect(world.devnet.now() - startedAt).toBeGreaterThanOrEqual(300_000);
    expect((await world.requests("stp.unlock")).received).toBe(1);
    expect(await forceRefusals(world)).toEqual(["REVOKED_COMMITMENT_RISK"]);
  });

  it("does not leave a live channel marked as ended, once a refused rebuilding is proven to have done nothing", async () => {
    const world = await worldWithChannel();
    await world.engine.read("stp.status");
    await world.devnet.fault({ kind: "channel_forgotten" });
    await world.devnet.fault({ kind: "error_reply", code: "PEER_OFFLINE", message: "peer is offline" });
    expect(await world.run("stp.rebuild")).toMatchObject({ outcome: "failed" });
    expect(await world.engine.read("stp.status")).toMatchObject({ status: "UNSAFE" });
  });

  it("is not a refusal that only the adapter can raise, which fails at once and leaves no doubt", async () => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "error_reply", code: "SAFETY_BLOCKED", message: "not READY_SAFE" });
    expect(rulesOf(await world.run("stp.unlock", sats(5_000)))).toEqual(["WALLET_REJECTED"]);
    expect(await forceRefusals(world)).toEqual([]);
  });

  it("is known for a refusal when it is the contract's shortage, and is not asked again", async () => {
    const world = await realWorld("transcend");
    await expectConfirmed(world, "stp.enter", sats(1_000, { unlock: true }));
    await world.devnet.fund({ layer: "satoshinet", amount: "50000" });
    const message = "no enough asset :: in contract tb1q_::_transcend.tc, require 29000 but only 0";
    await world.devnet.fault({ kind: "error_reply", message });
    const report = await world.run("stp.lock_with_expand", sats(30_000));
    expect(report.refusals.at(-1)).toMatchObject({
      rule: "WALLET_REJECTED",
      message: expect.stringContaining(message),
    });
    expect((await world.requests("stp.lock_with_expand")).received).toBe(1);
  });
});

it("punishes a revoked commitment that beat a splice, whose outputs L1 has then never heard of", async () => {
  const world = await worldWithHistory();
  await world.runUntil("stp.splicing_in", sats(5_000), hasTransaction);
  await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
  expect(await world.engine.read("stp.status")).toMatchObject({ status: "PUNISH_REQUIRED" });
  await expectConfirmed(world, "stp.punish");
  expect(await punished(world)).toEqual([true]);
});

it.each([RUNE, BRC20, ORDX])(
  "goes on after %s has crossed, which the ledger writes as a scaled number",
  async (asset) => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", { asset, amount: asset === ORDX ? "400000" : "12.5" });
    await expectConfirmed(world, "stp.unlock", sats(1_000));
  },
);

describe("an address that the indexer has no record of", () => {
  it("is empty, so a new wallet enters, and pays someone new on each layer", async () => {
    const world = await newWorld();
    await expectConfirmed(world, "stp.enter", sats(25_000, { unlock: true }));
    for (const layer of ["btc_l1", "satoshinet"])
      await expectConfirmed(world, "wallet.send_assets", sats(1_000, { layer, to: world.devnet.newAddress(layer) }));
  });

  it("passes the doctor", async () => {
    expect(await (await newWorld()).engine.diagnose()).toMatchObject({ healthy: true });
  });

  it("does not stop the retry of a lost first opening, which the wallet's own outputs prove lost", async () => {
    const world = await newWorld();
    await world.devnet.fault({ kind: "request_lost" });
    await expectConfirmed(world, "stp.open", { amount_sats: "50000" });
    expect(await world.requests("stp.open")).toMatchObject({ applied: 1 });
  });

  it.each([
    ["stp.splicing_in", "l1", {}],
    ["stp.unlock", "l2", {}],
    ["wallet.send_assets", "l1", { layer: "btc_l1" }],
    ["wallet.send_assets", "l2", { layer: "satoshinet" }],
  ] as const)("is no proof for a retry of %s while the %s database fails", async (action, layer, more) => {
    const world = await worldWithHistory();
    await world.devnet.fault({ kind: "request_lost" });
    const to = "layer" in more ? { to: world.devnet.newAddress("payee") } : {};
    await world.runUntil(action, sats(1_000, { ...more, ...to }), ({ steps }) => steps[0]?.state === "reconciling");
    const sent = (await world.requests(action)).received;
    await world.devnet.fault({ kind: "indexer_db_error", layer });
    expect(await world.resume()).toMatchObject({ outcome: "needs_operator", moved: "unknown" });
    expect((await world.requests(action)).received).toBe(sent);
  });

  it("is not taken for a channel that has lost its assets, when the summary fails into an empty one", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", { asset: RUNE, amount: "5" });
    await world.devnet.fault({ kind: "indexer_db_error", layer: "l1" });
    const { status, problems } = (await world.engine.read("stp.status")) as {
      status: string;
      problems: { rule: string }[];
    };
    expect([status, rulesOf({ refusals: problems })]).toEqual(["READY_DEGRADED", ["MISSING_L1_TX_STATUS"]]);
  });
});

describe("the Core Node's own terms", () => {
  it.each([7, 8])("leave a channel with BRC-20 sound, and able to force close, at %i sat/vB", async (fee_rate) => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", { asset: BRC20, amount: "7", fee_rate });
    expect(await world.engine.read("stp.status")).toMatchObject({ status: "READY_SAFE" });
    await world.devnet.fault({ kind: "peer_offline" });
    await expectConfirmed(world, "stp.close", FORCE);
  });

  const TERMS = [
    { manageFee: 3_000, commitmentFee: 3_000, commitmentFeeRate: 5 },
    { commitmentFee: 30_000, commitmentFeeRate: 50 },
    { minReserveSats: 8_000, mortgageFee: 5_000 },
    { commitmentFee: 20_001, minReserveSats: 1_000, splicingOutFee: 3_000 },
  ];
  const cases = TERMS.flatMap((fees) => [[], ["fee_preview" as const]].map((withhold) => ({ fees, withhold })));

  it.each(cases)("$fees are read and kept to, withholding $withhold", async ({ fees, withhold }) => {
    const world = await newWorld({ fees, withhold });
    const opened = await expectConfirmed(world, "stp.open", { amount_sats: "100000", fee_rate: 30 });
    // A reserve that the Core Node did not show beforehand makes the opening cost more than its preview.
    if (fees.minReserveSats === 8_000 && withhold.length > 0)
      await world.engine.resolve(opened.operationId, { decision: "accept_fees" });
    await world.devnet.fund({ layer: "satoshinet", amount: "1000" });
    const spare = Number((await located(world, "sats"))?.channel) - (fees.commitmentFee ?? 10_000);
    expect(await world.refusals("stp.unlock", sats(spare + 2))).toEqual(["INSUFFICIENT_SPENDABLE_BALANCE"]);
    await expectConfirmed(world, "stp.unlock", sats(spare - 1));
    expect(await world.refusals("stp.lock", sats(spare))).toEqual(["INSUFFICIENT_CHANNEL_CAPACITY"]);
    await expectConfirmed(world, "stp.lock", sats(spare - 1));
    await expectConfirmed(world, "stp.splicing_in", { asset: RUNE, amount: "5" });
    expect((await expectConfirmed(world, "stp.unlock", sats(1_000))).channelState).toBe("READY_SAFE");
  });

  it.each(TERMS)("%j do not freeze a channel that the engine first meets with assets in it", async (fees) => {
    const world = await worldWithChannel({ fees, withhold: ["fee_preview"] });
    await world.stranger.run("unlock", 5_000);
    await world.stranger.run("splicing_in", 0, { asset: RUNE, amount: "5" });
    expect((await expectConfirmed(world, "stp.unlock", sats(1_000))).channelState).toBe("READY_SAFE");
  });

  it("are in the preview of an opening, where the Core Node offers them", async () => {
    const world = await newWorld({ fees: { manageFee: 25_000, commitmentFee: 15_000 } });
    expect(await world.refusals("stp.open", { amount_sats: "59999" })).toEqual(["AMOUNT_TOO_SMALL"]);
    const { steps } = await world.engine.prepare("stp.enter", sats(1_000));
    expect(steps[0]).toMatchObject({ description: "Open a channel with 60,000 sats", fees: [{ sats: "25000" }, {}] });
    await expectConfirmed(world, "stp.enter", sats(1_000));
  });

  it("are not taken when the Core Node's commitment keeps over 50,000 sats of ours", async () => {
    const world = await newWorld({ fees: { commitmentFee: 120_000 } });
    await world.stranger.run("open", 300_000);
    expect(await world.refusals("stp.unlock", sats(1_000))).toContain("COMMITMENT_INVALID");
  });

  it("cannot raise an opening past the caps, or to a commitment fee that would fail the audit", async () => {
    const policy = { max_per_operation: { sats: "60000" } };
    const costly = await newWorld({ fees: { commitmentFee: 90_000 }, policy });
    expect(await costly.refusals("stp.enter", sats(5_000))).toEqual(["max_per_operation"]);
    const absurd = await newWorld({ fees: { commitmentFee: 800_000 } });
    expect(await absurd.refusals("stp.enter", sats(5_000))).toEqual(["COMMITMENT_INVALID"]);
  });

  it("refuse a second channel before it is paid for, when the first had a delay that the policy does not accept", async () => {
    const world = await worldWithChannel({ csvDelay: 2 });
    await expectConfirmed(world, "stp.close");
    expect(await world.refusals("stp.open", { amount_sats: "50000" })).toEqual(["CSV_DELAY_UNACCEPTABLE"]);
    world.engine = await world.start({ policy: { schema: "stp.policy/v1", csv_delay: { min: 2 } } });
    await expectConfirmed(world, "stp.open", { amount_sats: "50000" });
  });

  it("may begin a life at any commit height", async () => {
    const world = await newWorld({ firstHeight: 7 });
    await expectConfirmed(world, "stp.enter", sats(5_000, { unlock: true }));
    expect(await forceRefusals(world)).toEqual([]);
  });
});

it.each(["contract_snapshot", "asset_safety", "common_response", "top_level_status", "flat_errors"] as const)(
  "enters, punishes and opens again with a wallet that answers as the sample %s does",
  async (sample) => {
    const world = await newWorld({
      samples: [sample],
      policy: sample === "contract_snapshot" ? { waive: ["state_backup"] } : {},
    });
    await expectConfirmed(world, "stp.enter", sats(25_000, { unlock: true }));
    await world.devnet.fault({ kind: "peer_broadcasts", height: 1 });
    await expectConfirmed(world, "stp.punish");
    await expectConfirmed(world, "stp.open", { amount_sats: "50000" });
  },
);

it("follows reservations that hold whole transactions, and no ids", async () => {
  const world = await newWorld({ withhold: ["reservation_txids"] });
  await world.devnet.fault({ kind: "reply_lost", count: 9 });
  await expectConfirmed(world, "stp.enter", { asset: BRC20, amount: "7", unlock: true });
  await expectConfirmed(world, "stp.exit", { asset: BRC20, amount: "7", to_l1_address: world.devnet.address });
});

describe("fee estimates", () => {
  it.each([
    ["slow", 10],
    ["normal", 12],
    ["fast", 10],
  ] as const)("are still had with the %s one missing", async (estimate, rate) => {
    const world = await worldWithChannel();
    await world.devnet.fault({ kind: "fee_market", rate: 8 });
    await world.devnet.fault({ kind: "fee_estimate_missing", estimate });
    expect(await world.engine.prepare("stp.splicing_in", sats(5_000))).toMatchObject({
      fee_rate: rate,
      policy: { ok: true },
    });
    expect(await world.engine.diagnose()).toMatchObject({ healthy: true });
  });

  it("are not rounded up for the error of a float", async () => {
    const world = await worldWithChannel();
    const l1 = tampered(world.services.l1, (reply, path) =>
      path.endsWith("fee-rate") ? { code: 0, data: { slow: 1, normal: 3.0000000000000004, fast: 4 } } : reply,
    );
    const engine = await world.start({ services: { ...world.services, l1 }, store: memoryStore() });
    expect((await engine.prepare("stp.splicing_in", sats(5_000))).fee_rate).toBe(3);
  });
});

describe("an output that is still in the mempool", () => {
  it("is not counted as funds", async () => {
    const world = await newWorld();
    await world.stranger.call("wallet.send_assets", {
      layer: "btc_l1",
      asset: "::",
      amount: "50000",
      to: world.devnet.newAddress("payee"),
    });
    expect(await located(world, "sats")).toMatchObject({ l1: "900000" });
  });

  it("is waited for when a payment with a lost reply has no change that a list would show", async () => {
    const world = await newWorld();
    await world.devnet.fault({ kind: "fee_market", rate: 50, ms: 3 * HOUR });
    await world.devnet.fault({ kind: "reply_lost" });
    const input = { asset: RUNE, amount: "5", layer: "btc_l1", to: world.devnet.newAddress("payee"), fee_rate: 2 };
    await expectConfirmed(world, "wallet.send_assets", input);
    expect((await world.requests("wallet.send_assets")).received).toBe(1);
  });
});
