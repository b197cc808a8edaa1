import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { spendCoins, VBYTES, type Spend } from "../../machines/stp/rules/coin-selection.ts";
import { SEED } from "../support/seed.ts";

const DUST = 330;
const sum = (coins: (number | string)[]) => coins.reduce<number>((all, coin) => all + Number(coin), 0);

const coin = fc.oneof(fc.constant(DUST), fc.integer({ min: DUST, max: 3000 }), fc.integer({ min: DUST, max: 60_000 }));
const cases = fc
  .record({
    coins: fc.array(coin, { maxLength: 30 }).map((all) => all.sort((a, b) => b - a)),
    picks: fc.constantFrom("largest", "assetFee", "payment", "spliceAmount", "spliceFee"),
    sats: fc.nat(40_000),
    vbytes: fc.integer({ min: 54, max: 600 }),
    feeRate: fc.integer({ min: 1, max: 30 }),
  })
  .map((it) => {
    const { coins, picks, sats, vbytes, feeRate } = it;
    const target = String(picks === "payment" ? sats : sats + feeRate * vbytes);
    const spend: Spend = { picks, sats: String(sats), vbytes, target };
    const on = (held: number[]) => spendCoins(held.map(String), spend, feeRate);
    const minerFee = (count: number) => feeRate * (vbytes + count * VBYTES.walletInput);
    // Tries every number of coins, so that it shares nothing with the rule's own search.
    const fewest = coins.findIndex((_, last) => sum(coins.slice(0, last + 1)) >= sats + DUST + minerFee(last + 1)) + 1;
    return { ...it, on, minerFee, fewest, spent: on(coins) };
  });

type Case = typeof cases extends fc.Arbitrary<infer T> ? T : never;
const always = (holds: (it: Case) => void) =>
  fc.assert(
    fc.property(cases, (it) => void holds(it)),
    { seed: SEED, numRuns: 2000 },
  );

describe("a spend from the wallet's coins", () => {
  it.each([
    ["that only just miss it", ["100000", "4850", "593", "330", "330", "330"]],
    ["behind one that is only just under it", ["100000", "6430", "3000", "1000", "1000", "1000", "1000"]],
  ])("allows for a splice's rounded target, and so for five small coins %s", (_, coins) => {
    const { minerFee } = spendCoins(coins, { picks: "spliceAmount", target: "6434", sats: "5000", vbytes: 280 }, 2);
    expect(Number(minerFee)).toBeGreaterThanOrEqual(DUST + 2 * (280 + 5 * VBYTES.walletInput));
  });

  it("allows for a splice's rounded target where it decides which coins the wallet spends first on the fee", () => {
    const coins = ["100000", "6430", "1500", "1500", "1500", "1500", "1500"];
    const { minerFee } = spendCoins(coins, { picks: "spliceFee", target: "6434", sats: "5000", vbytes: 280 }, 2);
    expect(Number(minerFee)).toBeGreaterThanOrEqual(DUST + 2 * (280 + 5 * VBYTES.walletInput));
  });

  it("needs more than they add up to exactly when no choice of them can pay", () => {
    always(({ coins, spent, fewest }) => expect(Number(spent.needs) > sum(coins)).toBe(fewest === 0));
  });

  it("can be paid once the wallet is sent what it was short of", () => {
    always(({ coins, spent, fewest, on }) => {
      fc.pre(fewest === 0);
      const topped = [...coins, Number(spent.needs) - sum(coins)].sort((a, b) => b - a);
      expect(Number(on(topped).needs)).toBeLessThanOrEqual(sum(topped));
    });
  });

  it("bounds the miner fee by no less than the fewest coins cost", () => {
    always(({ spent, fewest, minerFee }) => {
      fc.pre(fewest > 0);
      expect(Number(spent.minerFee)).toBeGreaterThanOrEqual(minerFee(fewest));
    });
  });

  it("leaves the next step the coins less the amount and a fee within the bound", () => {
    always(({ coins, sats, spent, fewest, minerFee }) => {
      fc.pre(fewest > 0);
      const taken = sum(coins) - sum(spent.left) - sats;
      // Sizes are rounded up, so the coins that a splice picks may pay less than the estimate, but never less than their inputs cost.
      expect(taken).toBeGreaterThanOrEqual(minerFee(fewest) - minerFee(0));
      expect(taken).toBeLessThanOrEqual(Number(spent.minerFee));
    });
  });
});
