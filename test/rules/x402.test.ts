import { describe, expect, it } from "vitest";
import type { Offer, Sighting } from "../../machines/x402/model.ts";
import { purchaseMachine } from "../../machines/x402/purchase.ts";
import { signingRefusals } from "../../machines/x402/rules.ts";
import { BASE, OTHER, OWN, PAYEE, rulesIn, stateAfter, USDC, WETH } from "./support.ts";

const plan = { network: BASE, account: OWN, token: USDC, payTo: PAYEE, amount: 100n };

describe("an offer that is read again before signing", () => {
  const offer: Offer = {
    ...{ version: 2, chain: "base", asset: USDC.address, payTo: PAYEE, amount: 100n },
    ...{ timeoutS: 60, requirement: {}, resource: {} },
  };
  const judged = (change: Partial<Offer>) =>
    rulesIn(signingRefusals(plan, { offers: [{ ...offer, ...change }], balance: 1000n }));

  it("is taken with the approved terms", () => expect(judged({})).toEqual([]));

  it.each<[string, Partial<Offer>]>([
    ["chain", { chain: "optimism" }],
    ["token", { asset: WETH.address }],
    ["payee", { payTo: OTHER }],
    ["amount", { amount: 101n }],
  ])("is refused with another %s", (_, change) => expect(judged(change)).toEqual(["OFFER_CHANGED"]));
});

describe("a purchase", () => {
  const payment = { hash: "0xa", confirmations: 1 };
  const next = (seen: Partial<Sighting>, requests = 1) => {
    const sighting = { status: 200, payment: null, ended: null, ...seen };
    return stateAfter(purchaseMachine, "deciding", { operationId: "op", plan, sighting, requests, polls: 1 });
  };

  it("is delivered only when the chain shows the payment and the seller has answered with success", () => {
    expect([next({ payment }), next({}), next({ payment, status: 500 })]).toEqual([
      "delivered",
      "waiting",
      "undelivered",
    ]);
  });

  it("sends its authorization three times at most", () => {
    expect([2, 3].map((requests) => next({ status: null }, requests))).toEqual(["pausing", "waiting"]);
  });
});
