import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { NATIVE } from "../../machines/evm/chains.ts";
import { routeRefusals, type Order, type Quote, type Terms } from "../../machines/evm/route.ts";
import { boundsRefusals } from "../../machines/transaction/bounds.ts";
import { type Bounds, type Simulation } from "../../machines/evm/types.ts";
import { listedToken } from "../../machines/transaction/tokens.ts";
import { callPriceCap, feeLimitFor, priceWithin } from "../../machines/evm/transaction/fees.ts";
import { SEED } from "../support/seed.ts";

const [own, router, other] = ["0x01", "0x02", "0x03"] as const;
const [usdc, arriving] = [listedToken("base", "USDC")!, listedToken("optimism", "USDC")!];

describe("a transaction's prices", () => {
  it("each outbid the last by a node's 10%, stay within the approved fee, and leave room for a cancellation", () => {
    const wei = fc.bigInt(0n, 10n ** 12n);
    const market = fc.record({ baseFee: wei.map((it) => it + 1n), tip: wei });
    const property = fc.property(fc.bigInt(21_000n, 5_000_000n), market, fc.array(market), (gas, first, later) => {
      const limit = feeLimitFor(gas, first, 0n);
      let price = priceWithin(callPriceCap(limit, gas), first, null)!;
      const outbids = (next: typeof price) =>
        next.maxFee * 10n >= price.maxFee * 11n && next.tip * 10n >= price.tip * 11n;
      for (const now of later) {
        const [bump, cancel] = [
          priceWithin(callPriceCap(limit, gas), now, price),
          priceWithin(limit / gas, now, price)!,
        ];
        expect(outbids(cancel) && cancel.maxFee * gas <= limit).toBe(true);
        if (bump) expect(outbids(bump) && bump.tip <= bump.maxFee).toBe(true);
        price = bump ?? price;
      }
      expect(price.maxFee * gas).toBeLessThanOrEqual(limit);
    });
    fc.assert(property, { seed: SEED });
  });
});

describe("a simulation", () => {
  const bounds: Bounds = {
    owner: own,
    spends: [{ token: usdc, amount: 100n }],
    receives: [],
    allowances: [],
    collections: [],
  };
  const spend = { owner: own, token: usdc.address, amount: -100n };
  const simulation: Simulation = {
    block: 1,
    gasUsed: [],
    failure: null,
    changes: [spend],
    allowances: [],
    collections: [],
  };
  const allowance = { kind: "erc20", token: usdc.address, spender: other } as const;

  it.each<[string, Partial<Simulation>, string[]]>([
    ["spends its bound and uses an allowance up", { allowances: [{ ...allowance, before: 5n, after: 4n }] }, []],
    ["spends one unit more", { changes: [{ ...spend, amount: -101n }] }, ["UNEXPECTED_SPEND"]],
    [
      "also spends another token",
      { changes: [spend, { owner: own, token: NATIVE, amount: -1n }] },
      ["UNEXPECTED_SPEND"],
    ],
    ["raises an allowance", { allowances: [{ ...allowance, before: 5n, after: 6n }] }, ["UNEXPECTED_ALLOWANCE"]],
    ["gives an NFT away", { collections: [other] }, ["UNEXPECTED_SPEND"]],
  ])("that %s is judged so", (_, change, rules) => {
    expect(boundsRefusals(bounds, { ...simulation, ...change }).map(({ rule }) => rule)).toEqual(rules);
  });
});

describe("a bridge's terms", () => {
  const order: Order = { sell: usdc, buy: arriving, amount: 1000n, slippageBps: 50, taker: own, recipient: own };
  const transaction = { call: { to: router, data: "0x", value: 0n }, chainId: 8453, spender: router } as const;
  const quote: Quote = {
    via: "",
    buyAmount: 990n,
    fees: [],
    satoFee: null,
    sellUsd: null,
    durationS: null,
    impactBps: null,
    transaction,
  };
  const deposit = { token: usdc.address, measured: usdc.address, taken: usdc.address, amount: 995n, refundTo: own };
  const terms: Terms = {
    router,
    recipient: own,
    destinationChainId: 10,
    output: { token: arriving.address, minimum: 985n },
    deposit,
  };

  it.each<[string, Partial<Terms>, Partial<Quote>, string[]]>([
    ["are as quoted", {}, { satoFee: { bps: 25, recipient: null } }, []],
    ["refund someone else", { deposit: { ...deposit, refundTo: other } }, {}, ["WRONG_RECIPIENT"]],
    ["deposit less than is to arrive", { deposit: { ...deposit, amount: 984n } }, {}, ["DEPOSIT_TOO_LOW"]],
    [
      "deposit another asset",
      { deposit: { ...deposit, token: NATIVE, measured: NATIVE, taken: NATIVE } },
      {},
      ["DEPOSIT_TOO_LOW"],
    ],
    ["ask for another token", { output: { token: other, minimum: 985n } }, {}, ["WRONG_TOKEN"]],
    ["give Sato more than its published rate", {}, { satoFee: { bps: 26, recipient: null } }, ["VENUE_FEE"]],
  ])("that %s are judged so", (_, changed, quoted, rules) => {
    expect(routeRefusals(order, { ...quote, ...quoted }, { ...terms, ...changed }).map(({ rule }) => rule)).toEqual(
      rules,
    );
  });
});
