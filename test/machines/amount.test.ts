import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { lt, fromUnits, grouped, minus, parseAmount, plus, saturatingSub, times } from "../../machines/amount.ts";
import { SEED } from "../support/seed.ts";

describe("reading an amount", () => {
  it.each([
    ["25000", 0, "25000"],
    [25000, 0, "25000"],
    [" 25000\n", 0, "25000"],
    ["007", 0, "7"],
    ["25000.0", 0, "25000"],
    ["1.5", 2, "1.5"],
    ["1.50", 2, "1.5"],
    [".5", 2, "0.5"],
    ["0.0000001", 18, "0.0000001"],
    ["9007199254740993", 0, "9007199254740993"],
    ["340282366920938463463374607431768211455", 0, "340282366920938463463374607431768211455"],
    [`0.${"0".repeat(37)}1`, 38, `0.${"0".repeat(37)}1`],
    ["1,000,000", 0, "1000000"],
    ["1,000.5", 2, "1000.5"],
    ["25_000", 0, "25000"],
    ["25 000", 0, "25000"],
  ])("takes %j with %i decimals as %s", (typed, decimals, value) => {
    expect(parseAmount(typed, decimals)).toEqual({ ok: true, value });
  });

  it.each<readonly [string | number, number, RegExp]>([
    ["1.505", 2, /decimals beyond the 2 .* not rounded/],
    ["0.5", 0, /decimals beyond/],
    ["25.000", 0, /decimals beyond/],
    ["1e-7", 18, /exponent/],
    ["1.5E3", 0, /exponent/],
    ["-5", 0, /sign/],
    ["+5", 0, /sign/],
    [-5, 0, /sign/],
    ["25,000", 0, /separator/],
    ["1,5", 2, /separator/],
    ["1.000.000", 0, /separator/],
    ["1.000,5", 2, /separator/],
    [1.5, 2, /safe integer/],
    [2 ** 53, 0, /safe integer/],
    [NaN, 0, /safe integer/],
    ["0", 0, /more than zero/],
    ["0.00", 2, /more than zero/],
    ...["", " ", ".", "0x10", "5 sats", "1 5", "Infinity", "٢٥"].map((typed) => [typed, 2, /not a decimal/] as const),
    ["9".repeat(81), 0, /longer than 80/],
  ])("refuses %j with %i decimals, saying why", (typed, decimals, reason) => {
    expect(parseAmount(typed, decimals)).toEqual({ ok: false, reason: expect.stringMatching(reason) });
  });

  it("reads back any count of base units exactly", () => {
    const property = fc.property(fc.bigInt(1n, 2n ** 128n - 1n), fc.nat(38), (units, decimals) => {
      const value = fromUnits(units, decimals);
      expect(parseAmount(value, decimals)).toEqual({ ok: true, value });
      expect(times(value, 3)).toBe(fromUnits(units * 3n, decimals));
    });
    fc.assert(property, { seed: SEED });
  });
});

describe("arithmetic on amounts", () => {
  it.each([
    [fromUnits(150n, 2), "1.5"],
    [plus("0.1", "0.2"), "0.3"],
    [plus("9007199254740992", "1"), "9007199254740993"],
    [plus(), "0"],
    [minus("1", "1.5"), "-0.5"],
    [plus("-0.5", "2"), "1.5"],
    [saturatingSub("5", "3", "4"), "0"],
    [lt("9", "10"), true],
    [lt("10", "10"), false],
    [grouped("1234567.12345"), "1,234,567.12345"],
    [grouped("-1000"), "-1,000"],
  ])("is exact: %s is %s", (actual, expected) => {
    expect(actual).toBe(expected);
  });
});
