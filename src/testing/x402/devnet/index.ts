import type { Express } from "express";
import type { Address } from "viem";
import { isCut, isLocal, listen } from "../../evm/devnet/http.ts";
import type { EvmDevnet } from "../../evm/devnet/index.ts";
import { requireInstalled } from "../../evm/devnet/installed.ts";
import type { SolanaDevnet } from "../../solana/devnet/index.ts";
import { answerControl, type ShopControl } from "./control.ts";
import { EVM_SELLER, openEvmTill } from "./evm-till.ts";
import { serveFacilitator } from "./facilitator.ts";
import { Faults, type OfferChange, type ShopFault, shopFaultSchema } from "./faults.ts";
import { admit, type ShopPayment } from "./front-door.ts";
import { paymentHeader, readPayment } from "./headers.ts";
import { Seller } from "./seller.ts";
import { openSolanaTill } from "./solana-till.ts";
import type { ShopChain } from "./till.ts";
import { sellInVersion1, termsInVersion1 } from "./version-1.ts";
import { openVersion2 } from "./version-2.ts";

export { connectShop } from "./control.ts";
export { type ShopFault, type ShopPayment };

export interface ShopOptions {
  evm?: EvmDevnet;
  solana?: SolanaDevnet;
  /** On 127.0.0.1. By default, any free one. */
  port?: number;
}

export interface Shop extends ShopControl {
  /** The origin. */
  url: string;
  payTo: { evm?: Address; solana?: string };
  /**
   * The URL of a resource that costs 0.01 USDC, for GET and POST. It answers `{ counter, echo }`, where `echo` is the
   * request's body. By default it speaks version 2, and offers every chain that the shop has.
   */
  resource: (options?: { chain?: ShopChain; version?: 1 | 2 }) => string;
  /** Every request that came with a payment header. */
  payments: ShopPayment[];
  /** Runs before each request for a resource meets the faults. If it throws, the socket is cut there. */
  onCall?: (paid: boolean) => Promise<void>;
  close: () => Promise<void>;
}

/** The change to the offer that was in force when each payment came, which version 1's header does not repeat. */
type Offers = Map<string, OfferChange | undefined>;

async function createApp(seller: Seller, shop: Shop, offers: Offers): Promise<Express> {
  const { default: express } = await import("express");
  const sellInVersion2 = await openVersion2(seller);
  const app = express();
  app.use((request, response, next) => {
    if (isLocal(request.headers)) next();
    else response.status(403).json({ message: "The shop answers only local programs." });
  });
  app.use(express.json({ limit: "5mb", strict: false }), express.text({ limit: "5mb", type: () => true }));
  app.post("/devnet", async (request, response) => {
    const reply = await answerControl(shop, request.body);
    if (reply !== "cut") response.status(reply.status).json(reply.body);
  });
  app.all("/:version/:chain", async (request, response, next) => {
    const { version, chain } = request.params;
    const tills = seller.tills.filter((till) => chain === "any" || chain === till.chain);
    if (tills.length === 0 || !["v1", "v2"].includes(version)) {
      next();
      return;
    }
    const header = paymentHeader(request);
    if (await isCut(shop.onCall?.(!!header))) {
      response.destroy();
      return;
    }
    if (header && !offers.has(header)) offers.set(header, seller.faults.find("offer"));
    if (!(await admit(seller, shop.payments, request, response))) return;
    await (version === "v1"
      ? sellInVersion1(seller, tills, request, response)
      : sellInVersion2(tills, request, response));
  });
  return app;
}

/** Starts the official x402 server and the official facilitator on loopback, selling for the devnets' USDC. */
export async function createShop({ evm, solana, port = 0 }: ShopOptions): Promise<Shop> {
  if (!evm && !solana) throw new Error("The shop needs a devnet to take money on.");
  requireInstalled("The x402 shop", {
    "@x402/core": "2.27.0",
    "@x402/express": "2.27.0",
    express: "5",
    ...(evm && { "@x402/evm": "2.27.0" }),
    ...(solana && { "@x402/svm": "2.27.0" }),
  });
  const closing = new AbortController();
  const [evmTill, solanaTill, { HTTPFacilitatorClient }] = await Promise.all([
    evm && openEvmTill(evm, closing.signal),
    solana && openSolanaTill(solana),
    import("@x402/core/server"),
  ]);
  const tills = [evmTill, solanaTill].filter((till) => till !== undefined);
  const faults = new Faults();
  const facilitator = await serveFacilitator(tills, faults);
  // Without a URL, the client would use a public facilitator.
  const seller = new Seller(tills, new HTTPFacilitatorClient({ url: facilitator.url }), faults);
  const offers: Offers = new Map();
  const running = [facilitator];

  const shop: Shop = {
    url: "",
    payTo: { ...(evmTill && { evm: EVM_SELLER }), ...(solanaTill && { solana: solanaTill.payTo }) },
    payments: [],
    resource({ chain, version = 2 } = {}) {
      if (chain && !tills.some((till) => till.chain === chain)) throw new Error(`The shop has no devnet for ${chain}.`);
      return `${shop.url}/v${version}/${chain ?? "any"}`;
    },
    async settle(header) {
      const payment = readPayment(header);
      const till = tills.find(({ chain, network }) => payment?.network === chain || payment?.network === network);
      if (!payment || !till) throw new Error("That is not a payment on a chain of this shop.");
      const { version, payload } = payment;
      const resource = shop.resource({ chain: till.chain, version });
      const terms = version === 1 ? termsInVersion1(till, resource, offers.get(header)) : payload.accepted;
      const { success, errorReason = "" } = await seller.facilitator.settle(payload, terms);
      if (!success) throw new Error(`The facilitator did not settle: ${errorReason}`);
    },
    fault: (fault) => shopFaultSchema.parseAsync(fault).then((parsed) => faults.add(parsed)),
    heal() {
      faults.clear();
      return Promise.resolve();
    },
    async close() {
      closing.abort();
      await Promise.all(running.map((server) => server.close()));
    },
  };
  try {
    const server = await listen(port, await createApp(seller, shop, offers));
    running.push(server);
    shop.url = server.url;
    return shop;
  } catch (error) {
    await shop.close();
    throw error;
  }
}
