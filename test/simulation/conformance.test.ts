import { describe, expect, it } from "vitest";
import { conformance } from "../../src/conformance/conformance.ts";
import { expectConfirmed, worldWithChannel, type World } from "../support/world.ts";
import { realWorld } from "../wallet/real.ts";

const ALL = { move: true, close: true };
const departures = async ({ engine }: World, options = {}) =>
  (await conformance(engine, options)).flatMap(({ id, verdict }) => (verdict === "departs" ? id : []));

describe("conformance", () => {
  it("passes the contract's wallet on every clause", async () => {
    const world = await worldWithChannel();
    await world.devnet.fund({ layer: "satoshinet", amount: "5000" });
    const verdicts = await conformance(world.engine, ALL);
    expect(verdicts.filter(({ verdict }) => verdict !== "conforms")).toEqual([]);
  });

  it.each([
    [
      "pwa",
      [
        "chain",
        "state_backup",
        "confirmed",
        "sats_alias",
        "no_inputs",
        "evidence",
        "to",
        "capacity",
        "to_l1_address",
        "mode",
      ],
    ],
    ["transcend", ["wallet_status", "sweep_build", "evidence", "capacity", "to_l1_address", "mode"]],
  ] as const)("finds the known flaws of %s", async (dialect, flaws) => {
    const world = await realWorld(dialect);
    await expectConfirmed(world, "stp.open", { amount_sats: "100000" });
    await world.devnet.fund({ layer: "satoshinet", amount: "5000" });
    expect(await departures(world, ALL)).toEqual(expect.arrayContaining([...flaws]));
  });

  it("sends nothing unless told to, and never on mainnet", async () => {
    const world = await worldWithChannel({ chain: "mainnet" });
    expect(await departures(world)).toEqual([]);
    await expect(conformance(world.engine, ALL)).rejects.toThrow(/never moves value on mainnet/);
    expect((await world.devnet.ledger()).requests).toHaveLength(1);
  });
});
