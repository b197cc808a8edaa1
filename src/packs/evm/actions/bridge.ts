import type { Address } from "../../../../machines/evm/chains.ts";
import { venueLoss } from "../../../../machines/evm/loss.ts";
import { unwrapRefusals, type Order } from "../../../../machines/evm/route.ts";
import { quantity } from "../../../../machines/transaction/tokens.ts";
import { EngineError, refused } from "../../../common/errors.ts";
import { checksummed } from "../../signing/addresses.ts";
import type { Connection } from "../connection.ts";
import { venueOf, type bridgeInput, type VenueName } from "../inputs.ts";
import { type Input } from "../../signing/fields.ts";
import type { Node } from "../node/node.ts";
import { tokenIn } from "../node/tokens.ts";
import { proposeCalls, type CallsProposal } from "../planning/calls.ts";
import { openSession } from "../planning/session.ts";
import { quotesFor, type QuoteView } from "../venues/quotes.ts";
import { boundsOf, describeExchange, hostedOffer, withApproval } from "./exchange.ts";
import { ANY_TAKER } from "./swap.ts";
import { requirePayable } from "./transfer.ts";

type BridgeInput = Input<typeof bridgeInput>;

/** Every bridge venue is hosted, and one is contacted only when the caller or the configuration names it. */
function namedVenue({ settings }: Connection, { venue, from_chain, to_chain }: BridgeInput): VenueName {
  if (from_chain === to_chain)
    throw new EngineError("invalid_input", "from_chain and to_chain are the same. For one chain, use a swap.");
  if (venue) return venueOf(venue);
  if (settings.services.lifi.url ?? settings.services.lifi.apiKey) return "lifi";
  throw new EngineError(
    "invalid_input",
    "venue is required, since a bridge needs a hosted service. Give lifi or sato.",
  );
}

async function orderOf(source: Node, destination: Node, input: BridgeInput, taker: Address): Promise<Order> {
  const [sell, buy] = await Promise.all([
    tokenIn(source, "from_token", input.from_token),
    tokenIn(destination, "to_token", input.to_token),
  ]);
  const recipient = input.to_address ?? taker;
  requirePayable("to_address", input.to_chain, recipient, buy);
  return { sell, buy, amount: input.from_amount, slippageBps: input.slippage_bps, taker, recipient };
}

export interface BridgeQuotes {
  lane: "cross-chain";
  quotes: (QuoteView & {
    lane: "cross-chain";
    from_chain: string;
    to_chain: string;
    from_token: Address;
    to_token: Address;
    from_amount: string;
    to_amount: string | null;
    to_amount_min: string | null;
    est_duration_s: number | null;
    from_usd: string | null;
  })[];
  order: "as_requested";
  as_of: string;
  note: string;
}

const MAY_NOT_ARRIVE = "If nobody delivers it in time, the bridge refunds the deposit, without the venue's fees.";

export async function quoteBridge(input: BridgeInput, evm: Connection): Promise<BridgeQuotes> {
  const { from_chain, to_chain, from_address } = input;
  const venue = namedVenue(evm, input);
  const [source, destination] = await Promise.all([evm.reach(from_chain), evm.reach(to_chain)]);
  const order = await orderOf(
    source.node,
    destination.node,
    input,
    from_address ?? (evm.signer ? evm.account("from_address") : ANY_TAKER),
  );
  const quotes = (await quotesFor(evm, source.node, venue, order)).map(({ view, quote, output, minimum }) => ({
    ...view,
    lane: "cross-chain" as const,
    ...{ from_chain, to_chain, from_token: checksummed(order.sell.address), to_token: checksummed(order.buy.address) },
    ...{ from_amount: String(order.amount), to_amount: output, to_amount_min: minimum },
    ...{ est_duration_s: quote?.durationS ?? null, from_usd: quote?.sellUsd ?? null },
  }));
  return { lane: "cross-chain", quotes, order: "as_requested", note: MAY_NOT_ARRIVE, as_of: evm.now() };
}

export async function proposeBridge(input: BridgeInput, evm: Connection): Promise<CallsProposal> {
  const venue = namedVenue(evm, input);
  const session = await openSession(evm, input.from_chain, "from_address", input.from_address);
  const { node, network: destination } = await evm.reach(input.to_chain);
  if (destination.kind !== session.network.kind)
    throw new EngineError(
      "not_configured",
      "One chain's RPC is a fork and the other's is not, so nothing could arrive. Make them agree.",
    );
  const order = await orderOf(session.node, node, input, session.account);
  const { sell, buy, amount, recipient, slippageBps } = order;
  const wrongForm = unwrapRefusals(order, await node.code(recipient));
  if (wrongForm.length > 0) throw refused(wrongForm);
  const [{ number: afterBlock }, offer] = [await node.finalized(destination), await hostedOffer(session, venue, order)];
  const { approval, risks } = venueLoss(order, offer.expected, null);
  const { call, minimum, refusals } = offer;
  const summary = `Bridge ${quantity(amount, sell)} from ${sell.chain} to ${checksummed(recipient)} on ${buy.chain}`;
  const steps = await withApproval(session, order, { description: summary, call });
  const described = await describeExchange(session, venue, order, offer);
  return proposeCalls(session, {
    ...{ ...described, summary, steps, refusals, approval, bounds: boundsOf(order, steps, call.to) },
    review: [...described.review, ["Destination", `${checksummed(recipient)} on ${buy.chain}`]],
    risks: [MAY_NOT_ARRIVE, ...risks],
    delivery: { network: destination, recipient, token: buy, minimum, afterBlock },
    parties: {
      ...{ otherTokens: [buy], contracts: [call.to], destination, venue, slippageBps },
      recipients: recipient === session.account ? [] : [{ chain: buy.chain, address: recipient }],
    },
  });
}
