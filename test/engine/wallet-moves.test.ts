import { describe, expect, it } from "vitest";
import { BRC20, expectConfirmed, located, newWorld, ORDX, RUNE, sats } from "../support/world.ts";

const SENDS = ["btc_l1", "satoshinet"].flatMap((layer) => ["sats", RUNE, BRC20, ORDX].map((asset) => [asset, layer]));

describe("wallet.send_assets", () => {
  it.each(SENDS)("pays %s on %s once, through a lost request and a lost reply", async (asset, layer) => {
    const world = await newWorld();
    const { devnet } = world;
    const to = devnet.newAddress("shop");
    await devnet.fund({ layer: "satoshinet", amount: "900000" });
    if (asset !== "sats") await devnet.fund({ layer: "satoshinet", asset, amount: "900000" });
    await devnet.fault({ kind: "request_lost" });
    await devnet.fault({ kind: "reply_lost" });
    await expectConfirmed(world, "wallet.send_assets", { layer, asset, amount: "400000", to });
    const ledger = await devnet.ledger();
    expect((asset === "sats" ? ledger : ledger.assets[asset!])?.[layer === "btc_l1" ? "l1" : "l2"][to]).toBe("400000");
    expect(await world.requests("wallet.send_assets")).toEqual({ received: 1, applied: 1 });
  });

  it("does not take someone else's payment of the same amount for its own", async () => {
    const world = await newWorld();
    const to = world.devnet.newAddress("shop");
    await world.devnet.fault({ kind: "request_lost" });
    await world.runUntil(
      "wallet.send_assets",
      sats(5_000, { layer: "btc_l1", to }),
      ({ steps }) => steps[0]?.state === "reconciling",
    );
    await world.devnet.fund({ layer: "btc_l1", amount: "5000", address: to });
    expect((await world.resume()).outcome).toBe("confirmed");
    expect((await world.devnet.ledger()).l1[to]).toBe("10000");
  });

  it("does not take an evicted payment, whose reply was lost, for one that never left", async () => {
    const world = await newWorld();
    await world.devnet.fault({ kind: "eviction", ms: 3_600_000 });
    await world.devnet.fault({ kind: "reply_lost" });
    await expectConfirmed(
      world,
      "wallet.send_assets",
      sats(5_000, { layer: "btc_l1", to: world.devnet.newAddress("shop") }),
    );
    expect(await world.requests("wallet.send_assets")).toEqual({ received: 1, applied: 1 });
  });

  it("pays twice when asked twice", async () => {
    const world = await newWorld();
    const input = sats(5_000, { layer: "btc_l1", to: world.devnet.newAddress("shop") });
    const first = await expectConfirmed(world, "wallet.send_assets", input);
    await world.devnet.fault({ kind: "request_lost" });
    expect((await expectConfirmed(world, "wallet.send_assets", input)).txIds).not.toEqual(first.txIds);
    expect(await world.requests("wallet.send_assets")).toEqual({ received: 2, applied: 2 });
  });
});

describe("stp.deploy_runes", () => {
  const asset = "runes:f:A•FRESH•NEW•RUNE";

  it("follows the commit, its six confirmations and the reveal", async () => {
    const world = await newWorld({ withhold: ["finished_reservations"] });
    await world.devnet.fault({ kind: "reply_lost" });
    const { steps } = await expectConfirmed(world, "stp.deploy_runes", { asset, max_supply: "21.5", divisibility: 1 });
    expect(steps[0]?.transactions.map(({ role, confirmations }) => [role, confirmations])).toEqual([
      ["fee", 1],
      ["commit", 6],
      ["reveal", 1],
    ]);
    expect(await located(world, asset)).toMatchObject({ l1: "21.5" });
  });

  it("refuses a name that is taken, whatever its spacers", async () => {
    const world = await newWorld();
    expect(await world.refusals("stp.deploy_runes", { asset: "runes:f:DEVNET•RUNE", max_supply: "1" })).toEqual([
      "ASSET_EXISTS",
    ]);
  });
});
