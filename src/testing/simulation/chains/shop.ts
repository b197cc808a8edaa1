import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import { x402 } from "../../../x402.ts";
import { createShop, type ShopFault, type ShopOptions } from "../../x402/devnet/index.ts";
import type { Chain } from "../chain.ts";
import type { Arrival, Asset, Fault, Route } from "../model.ts";

/** A chain that the shop takes money on. A payload is the signed part of a payment header. */
export interface PayingChain extends Chain {
  payer: {
    chain: "base" | "solana-devnet";
    asset: Asset;
    /** Makes a block for the facilitator. */
    mine: () => Promise<void>;
    /** A purchase is under way, and its authorization must not expire at once. */
    slowDown: () => void;
    signatureIn: (payload: unknown) => string;
    arrival: (payloads: unknown[]) => Promise<Arrival>;
  };
}

const PRICE = 10_000n;
/** In real time. The facilitator waits half a minute or more for a transaction that a reorg has taken away. */
const PATIENCE_MS = 3_000;
const headerSchema = z.object({
  resource: z.object({ url: z.string() }),
  accepted: z.object({ network: z.string() }),
  payload: z.unknown(),
});

const WHEN_PAID: ShopFault[] = [
  { kind: "request_lost" },
  { kind: "request_lost", count: 3 },
  { kind: "reply_lost" },
  { kind: "facilitator_reply_lost" },
  { kind: "handler_fails" },
  { kind: "false_success" },
  { kind: "redirect", to: "/elsewhere", when: "paid" },
  { kind: "huge", bytes: 2 ** 21 },
];
const AT_ANY_REQUEST: ShopFault[] = [
  { kind: "offer", amount: String(2n * PRICE) },
  { kind: "offer", scheme: "upto" },
  { kind: "slow", ms: 100 },
];

export async function shopChain(devnets: ShopOptions, chains: PayingChain[]): Promise<Chain> {
  const shop = await createShop(devnets);
  const payers = chains.map(({ payer }) => payer);
  let orders = 0;
  const received = (): (z.infer<typeof headerSchema> & { header: string; payer?: PayingChain["payer"] })[] =>
    [...new Set(shop.payments.map(({ header }) => header))].map((header) => {
      const read = headerSchema.parse(JSON.parse(Buffer.from(header, "base64").toString()));
      const payer = payers.find(
        ({ chain }) => chain.startsWith("solana") === read.accepted.network.startsWith("solana"),
      );
      return { ...read, header, payer };
    });
  const mine = (): Promise<unknown> => Promise.all(payers.map((it) => it.mine()));

  const route = ({ chain, asset, arrival }: PayingChain["payer"]): Route => ({
    ...{ name: chain === "base" ? "x402" : "x402-solana", asset, place: chain, units: PRICE, fixedPrice: true },
    newPayee: () => `${shop.resource({ chain })}?order=${orders++}`,
    request: (url, units) => ({ action: "x402.prepare", input: { url, max_amount_base_units: String(units) } }),
    arrival: (url) => arrival(received().flatMap(({ resource, payload }) => (resource.url === url ? [payload] : []))),
  });
  const fault = (given: ShopFault, onlyPaid: boolean): Fault => ({
    name: `shop ${Object.values(given).join(" ")}`,
    fits: ({ chain, kind }) => chain === "shop" && (!onlyPaid || kind === "send"),
    strike: () => shop.fault(given),
  });

  return {
    routes: payers.map(route),
    faults: [...WHEN_PAID.map((it) => fault(it, true)), ...AT_ANY_REQUEST.map((it) => fault(it, false))],
    begin({ step }) {
      shop.payments.length = 0;
      shop.onCall = (paid) => {
        for (const payer of payers) payer.slowDown();
        return step({ kind: paid ? "send" : "read", chain: "shop", name: paid ? "paid" : "unpaid" });
      };
      return Promise.resolve({ packs: [x402({ timeoutMs: PATIENCE_MS })] });
    },
    tick: () => Promise.resolve(),
    // The seller answers only once the facilitator has seen its transaction in a block.
    async idle() {
      if (shop.payments.some(({ status }) => status === null)) await mine();
    },
    heal: () => shop.heal(),
    async settle() {
      shop.onCall = undefined;
      // The seller tries each authorization that it holds once more, which must fail for a purchase that has failed.
      const tried = Promise.allSettled(received().map(({ header }) => shop.settle(header)));
      const until = performance.now() + PATIENCE_MS;
      while (!(await Promise.race([tried, setTimeout(100)])) && performance.now() < until) await mine();
    },
    balances: () => Promise.resolve([]),
    secrets: () => [],
    signed: () => received().flatMap(({ header, payer, payload }) => [header, payer?.signatureIn(payload) ?? header]),
    close: () => shop.close(),
  };
}
