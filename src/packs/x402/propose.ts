import { refusal } from "../../../machines/refusal.ts";
import { fundsRefusals } from "../../../machines/transaction/bounds.ts";
import { assetOf, quantity } from "../../../machines/transaction/tokens.ts";
import type { HttpRequest, Offer, Plan } from "../../../machines/x402/model.ts";
import { LIFETIME_S_MAX } from "../../../machines/x402/rules.ts";
import { EngineError, plainText } from "../../common/errors.ts";
import type { Proposal } from "../../core/action.ts";
import { parseToken, shown } from "../signing/addresses.ts";
import type { Input } from "../signing/fields.ts";
import { holdingOf } from "../signing/holdings.ts";
import { amountsOf, cautionsOf, subjectOf } from "../signing/subject.ts";
import type { Connection } from "./connection.ts";
import type { purchaseInput } from "./input.ts";
import { chainNamed, offersIn } from "./offers.ts";
import { formerPayee } from "./sellers.ts";

type PurchaseRequest = Input<typeof purchaseInput>;

export interface PurchasePreview {
  steps: { description: string }[];
  /** Sato Kit's form of the payment. `amount` is in base units. */
  unsigned: { kind: "x402_payment"; network: string; resource: string; pay_to: string; asset: string; amount: string };
  x402_version: 1 | 2;
  /** Sato Kit's intents all have these two. */
  simulation: null;
  fee_disclosure: null;
}

function requestOf({ url, method, body, headers = {} }: PurchaseRequest): HttpRequest {
  if (body !== undefined && method !== "POST") throw new EngineError("invalid_input", "body needs the method POST.");
  const given = Object.entries(headers).map(([name, value]): [string, string] => [name.toLowerCase(), value]);
  return {
    url,
    method,
    body: body ?? null,
    headers: { ...(body !== undefined && { "content-type": "application/json" }), ...Object.fromEntries(given) },
  };
}

/** The first that is within the limit or, failing that, the first that could be paid at all, so that its price is shown. */
async function chosenOffer(
  x402: Connection,
  { asset, network, max_amount_base_units }: PurchaseRequest,
  offers: Offer[],
): Promise<Offer> {
  const wanted = network === undefined ? undefined : chainNamed(network);
  if (network !== undefined && !wanted)
    throw new EngineError(
      "invalid_input",
      `network: "${plainText(network)}" is not a chain of the engine's, such as base or solana.`,
    );
  const payable: Offer[] = [];
  for (const offer of offers) {
    const token = parseToken(offer.chain, asset);
    if (
      (wanted ?? offer.chain) === offer.chain &&
      token.ok &&
      token.value === offer.asset &&
      (await x402.canPayOn(offer.chain))
    )
      payable.push(offer);
  }
  const offer = payable.find(({ amount }) => amount <= max_amount_base_units) ?? payable[0];
  if (offer) return offer;
  const listed = [...new Set(offers.map(({ chain, asset: address }) => assetOf({ chain, address })))]
    .slice(0, 5)
    .join(", ");
  const takes = listed
    ? `It takes ${listed}. Check asset and network, and that the chain has an RPC and a signer.`
    : "It takes no exact payment on a chain of the engine's.";
  throw new EngineError("error", `The seller has no offer that the engine can pay. ${takes}`);
}

export async function proposePurchase(
  input: PurchaseRequest,
  x402: Connection,
): Promise<Proposal<Plan, PurchasePreview>> {
  const [request, most] = [requestOf(input), input.max_amount_base_units];
  const offer = await chosenOffer(x402, input, offersIn(await x402.fetch(request)));
  const { chain, payTo, amount } = offer;
  const payer = await x402.payerOn(chain);
  const { refusals, held, ...payment } = await payer.inspect(offer);
  const { network, account, token } = payment;
  const outflows = [{ token, amount }];
  const subject = {
    ...(await subjectOf(x402.host, payment, { outflows, recipients: [{ chain, address: payTo }] })),
    formerPayee: await x402.host.store.transact((tx) => formerPayee(tx, request.url, chain, payTo)),
  };
  // This reaches receipts and recordings, so it leaves out the query.
  const description = `Pay ${quantity(amount, token)} to ${shown(payTo)} for ${request.method} ${plainText(request.url.replace(/[?#].*/, ""))}`;
  const plan = { ...payment, request, payTo, amount, description, subject };
  const tooDear = `The seller asks for ${quantity(amount, token)}, and max_amount_base_units allows ${quantity(most, token)}.`;
  return {
    holdings: [holdingOf(chain, plan.account, [{ token: plan.token, amount: held }])],
    ...{ summary: description, plan, chain, live: network.kind === "mainnet", locks: [] },
    spending: { amounts: amountsOf(outflows), recipients: subject.recipients },
    refusals: [
      ...refusals,
      ...(amount > most ? [refusal("PRICE_TOO_HIGH", most, amount, tooDear)] : []),
      ...fundsRefusals(plan, held),
    ],
    risks: cautionsOf(x402.host, subject),
    review: [
      ["From", shown(account)],
      ["Amount", quantity(amount, token)],
      ["Destination", shown(payTo)],
      ["Resource", `${request.method} ${request.url}`],
      ...Object.entries(request.headers).map((header): [string, string] => ["Header", header.join(": ")]),
      ...(request.body === null ? [] : [["Body", request.body] satisfies [string, string]]),
      ["Valid for", `at most ${LIFETIME_S_MAX} s, whether or not the seller delivers`],
    ],
    preview: {
      steps: [{ description }],
      unsigned: {
        kind: "x402_payment",
        network: chain,
        resource: request.url,
        pay_to: shown(payTo),
        asset: shown(token.address),
        amount: String(amount),
      },
      x402_version: offer.version,
      simulation: null,
      fee_disclosure: null,
    },
  };
}
