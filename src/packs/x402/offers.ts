import { z } from "zod";
import { CHAINS } from "../../../machines/evm/chains.ts";
import { CLUSTERS } from "../../../machines/solana/clusters.ts";
import { ALL_CHAINS, isCluster, type AnyChain } from "../../../machines/transaction/networks.ts";
import type { Offer } from "../../../machines/x402/model.ts";
import { EngineError, plainText } from "../../common/errors.ts";
import { parseReply } from "../../common/http.ts";
import { parseAddress } from "../signing/addresses.ts";
import type { Reply } from "./http.ts";

const caip2Of = (chain: AnyChain): string =>
  isCluster(chain) ? `solana:${CLUSTERS[chain].genesisHash.slice(0, 32)}` : `eip155:${CHAINS[chain].id}`;

/** Version 1 names a chain as Sato Kit does, and version 2 by CAIP-2. */
export const chainNamed = (name: string): AnyChain | undefined =>
  ALL_CHAINS.find((chain) => name === chain || name === caip2Of(chain));

const price = z
  .string()
  .regex(/^[1-9]\d{0,18}$/)
  .transform((it) => BigInt(it));
const requirementSchema = z.object({
  scheme: z.literal("exact"),
  network: z.string(),
  asset: z.string(),
  payTo: z.string(),
  amount: price.optional(),
  maxAmountRequired: price.optional(),
  maxTimeoutSeconds: z.number().min(1),
  // The other methods need an approval on chain first.
  extra: z.object({ assetTransferMethod: z.literal("eip3009").optional() }).nullish(),
});

const OFFERS_MAX = 50;
/** An offer is saved with its operation, and goes back to the seller in a header. */
const OFFER_LENGTH_MAX = 6_000;

const demandSchema = z.object({
  x402Version: z.literal([1, 2]),
  // Without its `url`, which repeats the request's and so may be private.
  resource: z.object({ description: z.string().optional(), mimeType: z.string().optional() }).catch({}),
  accepts: z.array(z.record(z.string(), z.unknown())),
});

function demandIn({ headers, body }: Reply): z.infer<typeof demandSchema> | undefined {
  const header = headers["payment-required"];
  try {
    return demandSchema.parse(
      parseReply((typeof header === "string" ? Buffer.from(header, "base64") : body).toString()),
    );
  } catch {
    return undefined;
  }
}

function offerOf(version: Offer["version"], resource: object, given: Record<string, unknown>): Offer[] {
  // A version 1 offer may describe the resource's whole output, which a payment does not quote.
  const requirement = version === 1 ? { network: given.network, extra: given.extra ?? null } : given;
  const { data } = requirementSchema.safeParse(given);
  const [chain, amount] = [data && chainNamed(data.network), version === 1 ? data?.maxAmountRequired : data?.amount];
  if (!data || !chain || !amount || JSON.stringify([requirement, resource]).length > OFFER_LENGTH_MAX) return [];
  const [asset, payTo] = [parseAddress(chain, data.asset), parseAddress(chain, data.payTo)];
  if (!asset.ok || !payTo.ok) return [];
  return [
    {
      version,
      chain,
      amount,
      requirement,
      resource,
      asset: asset.value,
      payTo: payTo.value,
      timeoutS: Math.floor(data.maxTimeoutSeconds),
    },
  ];
}

/** The offers in a reply that the engine could pay. It leaves out other schemes and chains, and any that is malformed. */
export function offersIn(reply: Reply): Offer[] {
  const { status, headers } = reply;
  if (status >= 300 && status < 400)
    throw new EngineError(
      "invalid_input",
      `The URL redirects to ${plainText(headers.location ?? "another")}, and a payment never follows one. Give that URL, if you mean it.`,
    );
  if (status !== 402)
    throw new EngineError("invalid_input", `The URL answered HTTP ${status}, and asks for no payment.`);
  const demand = demandIn(reply);
  if (!demand) throw new EngineError("error", "The URL answered HTTP 402, with no offer of x402 version 1 or 2.");
  return demand.accepts.slice(0, OFFERS_MAX).flatMap((it) => offerOf(demand.x402Version, demand.resource, it));
}
