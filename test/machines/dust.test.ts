import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Balances } from "../../machines/stp/model/asset.ts";
import { DEFAULT_FEES } from "../../machines/stp/rules/core-fees.ts";
import { amountOn, isCrowded, reopenPick, worthAdopting } from "../../machines/stp/rules/provenance.ts";
import { worthCollecting, type UnmanagedUtxo } from "../../machines/stp/rules/provenance.ts";
import { SEED } from "../support/seed.ts";
import { REQUESTS, RUNE, START, STRAY } from "./moves.ts";
import { evidenceOf, healthyWorld, sats } from "./world.ts";

const output = (amount: number, rest: Partial<UnmanagedUtxo> = {}): UnmanagedUtxo => ({
  outpoint: STRAY,
  sats: String(amount),
  assets: {},
  provenance: "fresh",
  resumable: false,
  ...rest,
});
const outputs = (...amounts: number[]) => amounts.map((it) => output(it));
const runes = (count: number) => Array<UnmanagedUtxo>(count).fill(output(330, { assets: { [RUNE]: "1" } }));

function surveyed(unlisted?: Balances) {
  const world = healthyWorld(REQUESTS.unlock, START);
  world.addressScan.unlisted = unlisted;
  return evidenceOf(world, { addressScan: true });
}

describe("outputs at the address of no channel", () => {
  it("are worth collecting from 2,000 sats, counting only those that pay for their own input", () => {
    const cases = [outputs(1999), outputs(2000), outputs(1000, 1000), outputs(1999, 999), runes(1), []];
    expect(cases.map(worthCollecting)).toEqual([false, true, true, false, true, false]);
  });

  it("are judged the same whatever dust a stranger adds", () => {
    const dust = fc.array(fc.integer({ min: 1, max: 999 }), { minLength: 1, maxLength: 2000, size: "max" });
    const property = fc.property(fc.nat(4000), dust, (own, added) => {
      expect(worthCollecting(outputs(own, ...added))).toBe(own >= 2000);
    });
    fc.assert(property, { seed: SEED, numRuns: 30 });
  });
});

describe("a plan that takes in all of an asset's outputs", () => {
  it("takes sats only if they bring 1,000 an output", () => {
    const cases = [outputs(999), outputs(1000), outputs(2339, 330, 330), outputs(2340, 330, 330)];
    expect(cases.map((picks) => worthAdopting(picks, "::", surveyed()))).toEqual([false, true, false, true]);
  });

  it("takes a token on at most ten outputs", () => {
    expect([10, 11].map((count) => worthAdopting(runes(count), RUNE, surveyed()))).toEqual([true, false]);
  });

  it("leaves an asset that has unlisted outputs, and no other asset", () => {
    const crowded = surveyed(sats(330));
    expect([isCrowded("::", crowded), isCrowded(RUNE, crowded)]).toEqual([true, false]);
    expect(worthAdopting(outputs(1_000_000), "::", crowded)).toBe(false);
    expect(worthAdopting(runes(1), RUNE, crowded)).toBe(true);
  });
});

describe("an output's sats", () => {
  it("count only when it carries neither a token nor an inscription", () => {
    const cases = [output(50_000), output(50_000, { assets: { [RUNE]: "1" } }), output(50_000, { others: ["a name"] })];
    expect(cases.map((it) => amountOn(it, "::"))).toEqual(["50000", "0", "0"]);
    expect(cases.map((it) => reopenPick([it], DEFAULT_FEES))).toEqual([cases[0], undefined, undefined]);
  });

  it("fund a reopening only if they cover the Core Node's own commitment fee", () => {
    const fees = { ...DEFAULT_FEES, commitment: "30000" };
    expect([49_999, 50_000].map((it) => reopenPick(outputs(it), fees)?.sats)).toEqual([undefined, "50000"]);
  });
});
