import { describe, expect, it } from "vitest";
import { BRC20, expectConfirmed, located, newWorld, ORDX, RUNE, sats, worldWithChannel } from "../support/world.ts";

describe("each asset", () => {
  it.each([
    ["sats", "25000"],
    [RUNE, "1234.56"],
    [BRC20, "0.000000100000000001"],
    [ORDX, "500000"],
  ])("makes the round trip from a wallet with nothing on SatoshiNet: %s", async (asset, amount) => {
    const world = await newWorld();
    const { devnet } = world;
    const payee = devnet.newAddress("payee");
    await expectConfirmed(world, "stp.enter", { asset, amount, unlock: true });
    expect(await located(world, asset)).toMatchObject({ satoshinet: amount });
    const exit = await expectConfirmed(world, "stp.exit", { asset, amount, to_l1_address: payee });
    expect([exit.channelState, exit.risk]).toEqual(["READY_SAFE", []]);

    const { l1, assets, fees, minted, balanced } = await devnet.ledger();
    expect(balanced).toBe(true);
    expect(Object.values(l1).reduce((sum, it) => sum + BigInt(it), BigInt(fees.l1Miners))).toBe(BigInt(minted));
    if (asset === "sats") expect(l1[payee]).toBe(amount);
    else {
      expect(assets[asset]?.l1[payee]).toBe(amount);
      expect(await located(world, asset)).toMatchObject({ channel: "0", unmanaged: "0", satoshinet: "0" });
    }
  });

  it.each([RUNE, BRC20, ORDX])(
    "is found once when every reply is lost, with no ids from the wallet: %s",
    async (asset) => {
      const world = await worldWithChannel({ withhold: ["reservation_ids", "finished_reservations"] });
      const to = world.devnet.newAddress("payee");
      await world.devnet.fault({ kind: "reply_lost", count: 99 });
      await expectConfirmed(world, "stp.enter", { asset, amount: "400000", unlock: true });
      await expectConfirmed(world, "stp.exit", { asset, amount: "all", to_l1_address: to });
      expect((await world.devnet.ledger()).assets[asset]?.l1[to]).toBe("400000");
      expect(await world.requests("stp.splicing_out")).toEqual({ received: 1, applied: 1 });
    },
  );

  it.each([RUNE, BRC20, ORDX])("leaves through lock-with-expand when someone else paid it in: %s", async (asset) => {
    const world = await worldWithChannel();
    const to = world.devnet.newAddress("payee");
    await expectConfirmed(world, "stp.enter", { asset, amount: "400000" });
    await world.devnet.fund({ layer: "satoshinet", asset, amount: "500000" });
    const report = await expectConfirmed(world, "stp.exit", { asset, amount: "500000", to_l1_address: to });
    expect(report.steps.map(({ action }) => action)).toContain("stp.lock_with_expand");
    expect((await world.devnet.ledger()).assets[asset]?.l1[to]).toBe("500000");
  });

  it("comes home in a cooperative close", async () => {
    const world = await worldWithChannel();
    for (const asset of [RUNE, BRC20, ORDX])
      await expectConfirmed(world, "stp.splicing_in", { asset, amount: "400000" });
    await expectConfirmed(world, "stp.close");
    for (const asset of [RUNE, BRC20, ORDX]) expect(await located(world, asset)).toMatchObject({ l1: "1000000" });
  });
});

describe("an asset's name and amount", () => {
  it.each(["runes:f:dev.net.rune", " RUNES:F:DevNetRune "])("takes %j as people type it", async (asset) => {
    const world = await worldWithChannel();
    expect((await world.engine.prepare("stp.splicing_in", { asset, amount: "1.5" })).asset).toEqual({
      name: RUNE,
      amount: "1.5",
    });
  });

  it.each([
    [RUNE, "1.505", /decimal/],
    [BRC20, "1e-7", /exponent/],
    ["devb", "1", /not guessed/],
    ["brc20:f:none", "1", /not known to the indexer/],
  ])("refuses %s %s, and does not round or guess", async (asset, amount, why) => {
    const world = await newWorld();
    await expect(world.engine.prepare("stp.enter", { asset, amount })).rejects.toThrow(why);
  });

  it("does not take an indexer's failure for an unknown asset", async () => {
    const world = await newWorld();
    await world.devnet.fault({ kind: "indexer_error", layer: "btc_l1" });
    await expect(world.engine.prepare("stp.enter", { asset: RUNE, amount: "1" })).rejects.toThrow(/could not be asked/);
  });

  it("keeps an amount beyond 2^53 exact through a restart", async () => {
    const world = await worldWithChannel();
    const amount = "9007199254740993";
    await expectConfirmed(world, "stp.deploy_runes", { asset: "runes:f:VERY•LARGE•SUPPLY", max_supply: `${amount}0` });
    await world.runUntil(
      "stp.splicing_in",
      { asset: "runes:f:VERY•LARGE•SUPPLY", amount },
      ({ txIds }) => txIds.length > 0,
    );
    expect(await world.resume()).toMatchObject({ outcome: "confirmed", asset: { amount } });
    expect(await located(world, "runes:f:VERY•LARGE•SUPPLY")).toMatchObject({ channel: amount });
  });
});

describe("the assets' own rules", () => {
  it("splices ORDX only in whole sats, and unlocks any amount", async () => {
    const world = await worldWithChannel();
    expect(await world.refusals("stp.splicing_in", { asset: ORDX, amount: "1500" })).toEqual(["AMOUNT_NOT_A_MULTIPLE"]);
    await expectConfirmed(world, "stp.enter", { asset: ORDX, amount: "200000" });
    await expectConfirmed(world, "stp.unlock", sats(100));
    await expectConfirmed(world, "stp.unlock", { asset: ORDX, amount: "1500" });
  });

  it("announces and tracks BRC-20's commit and reveal", async () => {
    const world = await worldWithChannel();
    const intent = await world.engine.prepare("stp.splicing_in", { asset: BRC20, amount: "7" });
    expect(intent.risks.join()).toMatch(/commit and a reveal/);
    const { steps } = await world.engine.execute({ intent_id: intent.intent_id });
    expect(steps[0]?.transactions.map(({ role, confirmations }) => [role, confirmations])).toEqual(
      ["commit", "reveal", "splice", "anchor"].map((role) => [role, 1]),
    );
  });

  it("names what a multi-asset output leaves behind", async () => {
    const world = await worldWithChannel();
    await world.devnet.fund({ layer: "btc_l1", asset: RUNE, amount: "10", with: [{ asset: ORDX, amount: "400000" }] });
    const risksFor = async (amount: string) =>
      (await world.engine.prepare("stp.splicing_in", { asset: RUNE, amount })).risks.join();
    expect(await risksFor("5")).toBe("");
    expect(await risksFor("1000005")).toMatch(/400,000 ordx:f:devx on \w+:0 would be left on L1/);
  });

  it("says what to add when only asset-bearing outputs could pay the fee", async () => {
    const world = await newWorld();
    await world.stranger.run("open", 999_000);
    const { refusals } = (await world.engine.prepare("stp.splicing_in", { asset: RUNE, amount: "5" })).policy;
    expect(refusals).toMatchObject([
      { rule: "INSUFFICIENT_L1_FEE_BALANCE", message: expect.stringMatching(/Add [\d,]+ sats/) },
    ]);
  });

  it("stops the channel when a full BRC-20 exit leaves a balance that L1 does not back", async () => {
    const world = await worldWithChannel();
    await expectConfirmed(world, "stp.splicing_in", { asset: BRC20, amount: "900" });
    await world.devnet.fault({ kind: "brc20_residue" });
    const report = await expectConfirmed(world, "stp.splicing_out", {
      asset: BRC20,
      amount: "900",
      to_l1_address: world.devnet.address,
    });
    expect(report.channelState).toBe("UNSAFE");
    expect(await world.refusals("stp.unlock", sats(1_000))).toContain("ASSET_UNBACKED");
  });
});
