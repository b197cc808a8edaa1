import type { Address } from "../../../../machines/evm/chains.ts";
import { isOneAsset, poolLoss, venueLoss } from "../../../../machines/evm/loss.ts";
import type { Concerns } from "../../../../machines/transaction/loss.ts";
import { type Order } from "../../../../machines/evm/route.ts";
import { changeOf, lessSlippage } from "../../../../machines/transaction/bounds.ts";
import { labelOf, quantity } from "../../../../machines/transaction/tokens.ts";
import { EngineError } from "../../../common/errors.ts";
import { checksummed } from "../../signing/addresses.ts";
import { intentTtlOf } from "../../../core/policy/schema.ts";
import type { Connection } from "../connection.ts";
import { venueOf, type swapInput, type VenueName } from "../inputs.ts";
import { type Input } from "../../signing/fields.ts";
import type { Node } from "../node/node.ts";
import { tokenIn } from "../node/tokens.ts";
import { proposeCalls, type CallsProposal } from "../planning/calls.ts";
import { openSession, type Session } from "../planning/session.ts";
import { quotesFor, type QuoteView } from "../venues/quotes.ts";
import { findRoutes, uniswapRoutes } from "../venues/uniswap.ts";
import { boundsOf, describeExchange, hostedOffer, withApproval, type Offer } from "./exchange.ts";

type SwapInput = Input<typeof swapInput>;

/** Venues quote only for some address. Any will do for a price. */
export const ANY_TAKER: Address = "0x000000000000000000000000000000000000dead";

/** How long after its intent expires a swap can still be mined. Later, its price would be stale. */
const DEADLINE_MARGIN_S = 1_200;

async function orderOf(node: Node, input: SwapInput, taker: Address): Promise<Order> {
  const [sell, buy] = await Promise.all([
    tokenIn(node, "sell_token", input.sell_token),
    tokenIn(node, "buy_token", input.buy_token),
  ]);
  if (sell.address === buy.address)
    throw new EngineError("invalid_input", "sell_token and buy_token are the same token. Change one.");
  return { sell, buy, amount: input.sell_amount, slippageBps: input.slippage_bps, taker, recipient: taker };
}

export interface SwapQuotes {
  quotes: (QuoteView & {
    chain: string;
    sell_token: Address;
    buy_token: Address;
    sell_amount: string;
    buy_amount: string | null;
    buy_amount_min: string | null;
    sell_usd: string | null;
  })[];
  order: "as_requested";
  as_of: string;
  note: string;
}

export async function quoteSwap(input: SwapInput, evm: Connection): Promise<SwapQuotes> {
  const { node } = await evm.reach(input.chain);
  const order = await orderOf(node, input, input.taker ?? (evm.signer ? evm.account("taker") : ANY_TAKER));
  const quotes = (await quotesFor(evm, node, venueOf(input.venue), order)).map(({ view, quote, output, minimum }) => ({
    ...view,
    ...{ chain: input.chain, sell_token: checksummed(order.sell.address), buy_token: checksummed(order.buy.address) },
    ...{
      sell_amount: String(order.amount),
      buy_amount: output,
      buy_amount_min: minimum,
      sell_usd: quote?.sellUsd ?? null,
    },
  }));
  return {
    quotes,
    order: "as_requested",
    as_of: evm.now(),
    note: "A quote leaves out a token's own transfer tax. swap.prepare simulates the swap, and shows what arrives.",
  };
}

/** The first route that works, with its minimum taken from what really arrives, since a quoter cannot see a tax. */
async function uniswapOffer(session: Session, order: Order): Promise<Offer> {
  const { evm, node, block, account } = session;
  const policy = evm.host.policy();
  // The deadline is in the calldata that a person approves, so it must outlast their wait. The minimum bounds the loss.
  const mayAskPerson = policy.network === "mainnet" || policy.human_approval || !!policy.approval_above;
  const deadline = block.timestamp + BigInt(intentTtlOf(policy, mayAskPerson) + DEADLINE_MARGIN_S);
  const routes = await uniswapRoutes(node, order);
  let [route, expected] = [routes[0], routes[0].quote.buyAmount];
  for (const tried of routes) {
    const steps = await withApproval(session, order, { description: "", call: tried.callFor(0n, deadline) });
    const receives = [{ owner: account, token: order.buy, amount: 0n }];
    const { simulation } = await session.simulate(
      steps.map(({ call }) => call),
      { owner: account, receives },
    );
    const received = changeOf(simulation, account, order.buy.address);
    if (received <= 0n) continue;
    [route, expected] = [tried, received];
    break;
  }
  const minimum = lessSlippage(expected, order.slippageBps) || 1n;
  return { quote: route.quote, call: route.callFor(minimum, deadline), expected, minimum, refusals: [] };
}

async function lossOf(node: Node, venue: VenueName, order: Order, { quote, expected }: Offer): Promise<Concerns> {
  if (venue === "uniswap") return poolLoss(quote, expected);
  const [best] = isOneAsset(order) ? [] : await findRoutes(node, order);
  return venueLoss(order, expected, best?.quote ?? null);
}

export async function proposeSwap(input: SwapInput, evm: Connection): Promise<CallsProposal> {
  const session = await openSession(evm, input.chain, "taker", input.taker);
  const [venue, order] = [venueOf(input.venue), await orderOf(session.node, input, session.account)];
  const offer = await (venue === "uniswap" ? uniswapOffer(session, order) : hostedOffer(session, venue, order));
  const { call, minimum, refusals } = offer;
  const { sell, buy, amount, slippageBps } = order;
  const description = `Swap ${quantity(amount, sell)} for at least ${quantity(minimum, buy)}`;
  const steps = await withApproval(session, order, { description, call });
  return proposeCalls(session, {
    ...(await describeExchange(session, venue, order, offer)),
    ...{ summary: `Swap ${quantity(amount, sell)} for ${labelOf(buy)}`, steps, refusals },
    bounds: {
      ...boundsOf(order, steps, call.to),
      receives: [{ owner: session.account, token: buy, amount: minimum }],
    },
    parties: { otherTokens: [buy], contracts: [call.to], venue, slippageBps },
    ...(await lossOf(session.node, venue, order, offer)),
  });
}
