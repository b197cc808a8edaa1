import { ALL_CHAINS } from "../../../machines/transaction/networks.ts";
import type { PurchaseContext, PurchaseInput, Sighting } from "../../../machines/x402/model.ts";
import { purchaseMachine } from "../../../machines/x402/purchase.ts";
import { parseOrExplain } from "../../common/errors.ts";
import { defineOperation } from "../../core/action.ts";
import type { Fact } from "../../core/explanation.ts";
import { definePack, type Pack, type PackEffect } from "../../core/pack.ts";
import { explainEffects } from "../signing/explain.ts";
import { transferOf } from "../signing/holdings.ts";
import { lazyFunctionsOf } from "../signing/lazy.ts";
import { signingPolicy, type SigningPolicyKeys } from "../signing/policy.ts";
import { notePayees } from "../signing/subject.ts";
import type { Connection } from "./connection.ts";
import { purchaseInput } from "./input.ts";
import { authorizations, resources } from "./records.ts";
import { report } from "./report.ts";
import { noteSeller } from "./sellers.ts";
import { optionsSchema, type X402Options } from "./settings.ts";

const lazy = lazyFunctionsOf(() => import("./implementation.ts"));

const actions = [
  defineOperation({
    id: "x402.prepare",
    title: "Buy a resource over x402",
    description:
      "Reads what a URL asks in payment. Executing it pays once, and gives the seller's answer, which is untrusted text.",
    featured: true,
    input: purchaseInput,
    propose: lazy("proposePurchase"),
    start: ({ subject: _subject, request: _request, ...plan }, { operationId }) => ({
      machine: "x402.purchase",
      input: { operationId, plan },
    }),
    report,
    reportPlan: () => ({ resource: null, delivered: false }),
    movements: ({ plan: { account, token, amount, payTo }, context }) => ({
      movements: (context as PurchaseContext).sighting?.payment ? [transferOf(account, token, -amount, payTo)] : [],
    }),
    async onCommit(tx, { id, done, plan, context }) {
      if (done) tx.delete(authorizations, id);
      if (!done || !(context as PurchaseContext).sighting?.payment) return null;
      await noteSeller(tx, plan);
      await notePayees(tx, plan.subject);
      return null;
    },
  }),
] as const;

const effects: Record<string, PackEffect<Connection>> = {
  readOffer: { kind: "read", run: lazy("readOffer") },
  authorize: { kind: "send", run: lazy("authorize") },
  isAuthorized: {
    kind: "read",
    run: ({ operationId }: PurchaseInput, { host }) =>
      host.store.transact(async (tx) => !!(await tx.get(authorizations, operationId))),
  },
  request: { kind: "send", run: lazy("request") },
  trackPayment: { kind: "read", run: lazy("trackPayment") },
};

const explain = explainEffects(
  {
    readOffer: "Read the offer again",
    authorize: "Asked the signer",
    isAuthorized: "Asked the store for the authorization",
    request: "Asked the seller, with the authorization",
    trackPayment: "Looked at the chain",
  },
  {
    trackPayment: ({ status, payment, ended }: Sighting): Fact[] => [
      ["Seller", status ? `HTTP ${status}` : "no answer"],
      ["Authorization", payment ? `used by ${payment.hash}` : (ended ?? "unused")],
    ],
  },
);

export type X402Pack = Pack<typeof actions, Connection, SigningPolicyKeys>;

/**
 * Buys resources over x402, through the signers and RPCs of the engine's `evm()` and `solana()` packs.
 *
 * @example
 * ```ts
 * import { createEngine } from "stp-engine";
 * import { evm } from "stp-engine/evm";
 * import { x402 } from "stp-engine/x402";
 *
 * const engine = await createEngine({ packs: [evm(), x402()] });
 * const { intent_id } = await engine.prepare("x402.prepare", { url: "https://example.com/report", max_amount_base_units: 10_000n });
 * console.log((await engine.execute({ intent_id })).resource?.untrustedBody);
 * ```
 */
export function x402(options: X402Options = {}): X402Pack {
  parseOrExplain(optionsSchema, options, "not_configured", "The options of x402() are not valid");
  return definePack({
    ...{ id: "x402", chains: [...ALL_CHAINS], actions, effects, explain, policy: signingPolicy },
    connect: (host) => lazy("connect")(host, options),
    waitsInRealTime: true,
    machines: [purchaseMachine],
    amendReport: async (store, made) => ({
      ...made,
      resource: (await store.transact((tx) => tx.getArchived(resources, made.operationId)))?.resource ?? null,
    }),
  });
}
