import { isUtf8 } from "node:buffer";
import { z } from "zod";
import {
  isDelivered,
  type HttpRequest,
  type Offer,
  type Plan,
  type Preflight,
  type PurchaseInput,
  type Sighting,
} from "../../../machines/x402/model.ts";
import { sha256 } from "../../common/digest.ts";
import { EngineError, plainText } from "../../common/errors.ts";
import { table } from "../../store/store.ts";
import type { Connection } from "./connection.ts";
import { headersOf, type Reply } from "./http.ts";
import { offersIn } from "./offers.ts";
import { authorizations, resources } from "./records.ts";

/** By the digest of an authorization's identity. Two purchases with one authorization would both see its one payment. */
const signed = table("x402_signed", z.object({ format: z.literal("x402.signed/v1"), operationId: z.string() }));

const requestOf = async ({ host }: Connection, operationId: string): Promise<HttpRequest> =>
  ((await host.operations.get(operationId)).plan as Plan).request;

export async function readOffer({ operationId, plan }: PurchaseInput, x402: Connection): Promise<Preflight> {
  const { chain } = plan.network;
  const [asked, payer] = [await requestOf(x402, operationId), await x402.payerOn(chain)];
  const [reply, balance] = await Promise.all([x402.fetch(asked), payer.balance(plan)]);
  return { offers: offersIn(reply).filter((offer) => offer.chain === chain), balance };
}

function headerOf(
  { version, requirement, resource }: Offer,
  url: string,
  payload: object,
): { header: string; value: string } {
  const envelope =
    version === 1
      ? { scheme: "exact", network: requirement.network }
      : { resource: { url, ...resource }, accepted: requirement };
  const value = Buffer.from(JSON.stringify({ x402Version: version, ...envelope, payload })).toString("base64");
  return { header: version === 1 ? "x-payment" : "payment-signature", value };
}

export async function authorize(
  { offer, ...purchase }: PurchaseInput & { offer: Offer },
  x402: Connection,
): Promise<null> {
  const { operationId, plan } = purchase;
  const { url } = await requestOf(x402, operationId);
  const { payload, proof, identity } = await (await x402.payerOn(plan.network.chain)).authorize(purchase, offer);
  return x402.host.store.transact(async (tx) => {
    // A driver that has lost its lease may have saved one meanwhile. This one is then dropped unsent.
    if (await tx.get(authorizations, operationId)) return null;
    if (await tx.getArchived(signed, sha256(identity)))
      throw new EngineError("error", "Another purchase has the very same authorization. Prepare this one again.");
    tx.archive(signed, sha256(identity), { format: "x402.signed/v1", operationId });
    tx.put(authorizations, operationId, { format: "x402.authorization/v1", ...headerOf(offer, url, payload), proof });
    return null;
  });
}

async function savedAuthorization(
  { host }: Connection,
  operationId: string,
): Promise<z.infer<typeof authorizations.schema>> {
  const saved = await host.store.transact((tx) => tx.get(authorizations, operationId));
  if (saved) return saved;
  throw new Error("The store has lost this purchase's authorization.");
}

/** A seller may echo the request, whose authorization may still be unused. */
function answerOf(reply: Reply, sent: string): z.infer<typeof resources.schema> {
  const { status, headers, body, truncated } = reply;
  const { payload } = JSON.parse(Buffer.from(sent, "base64").toString()) as {
    payload: { signature?: string; transaction?: string };
  };
  const secrets = [sent, payload.signature ?? payload.transaction ?? sent];
  const scrub = (given: string): string => secrets.reduce((text, it) => text.replaceAll(it, "[removed]"), given);
  const encoding = isUtf8(body) ? "text" : "base64";
  return {
    format: "x402.resource/v1",
    resource: {
      status,
      contentType: headers["content-type"] ? plainText(headers["content-type"]) : null,
      untrustedBody: encoding === "text" ? scrub(body.toString()) : body.toString("base64"),
      encoding,
      truncated,
    },
    headers: headersOf(reply)
      .filter(([name]) => !["set-cookie", "content-length"].includes(name))
      .map(([name, value]) => [name, scrub(value)]),
  };
}

/** Gives the status of the answer that is kept. */
export async function request({ operationId }: PurchaseInput, x402: Connection): Promise<number> {
  const [{ header, value }, asked] = [await savedAuthorization(x402, operationId), await requestOf(x402, operationId)];
  const reply = await x402.fetch({ ...asked, headers: { ...asked.headers, [header]: value } });
  return x402.host.store.transact(async (tx) => {
    const kept = (await tx.getArchived(resources, operationId))?.resource.status;
    if (kept && isDelivered(kept)) return kept;
    tx.archive(resources, operationId, answerOf(reply, value));
    return reply.status;
  });
}

export async function trackPayment({ operationId, plan }: PurchaseInput, x402: Connection): Promise<Sighting> {
  const [payer, { proof }] = [await x402.payerOn(plan.network.chain), await savedAuthorization(x402, operationId)];
  const answer = await x402.host.store.transact((tx) => tx.getArchived(resources, operationId));
  return { status: answer?.resource.status ?? null, ...(await payer.track(plan, proof)) };
}
