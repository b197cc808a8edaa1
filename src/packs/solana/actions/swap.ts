import { refusal, type Refusal } from "../../../../machines/refusal.ts";
import { PROGRAMS, SOL } from "../../../../machines/solana/clusters.ts";
import type { Instruction } from "../../../../machines/solana/model.ts";
import { isRoute, routeRefusals, withQuotedOutput, type Order } from "../../../../machines/solana/route.ts";
import { changeOf, lessSlippage } from "../../../../machines/transaction/bounds.ts";
import { concernsOver } from "../../../../machines/transaction/loss.ts";
import { satoFeeRefusals } from "../../../../machines/transaction/subject.ts";
import { assetOf, labelOf, quantity } from "../../../../machines/transaction/tokens.ts";
import { EngineError, messageOf } from "../../../common/errors.ts";
import type { Input } from "../../signing/fields.ts";
import type { Connection } from "../connection.ts";
import type { swapInput } from "../inputs.ts";
import { associatedAccount, mintIn, tokenOf, type Mint } from "../node/accounts.ts";
import type { Node } from "../node/node.ts";
import { readPreflight, simulate } from "../node/simulate.ts";
import { propose, type SolanaProposal } from "../planning.ts";
import { jupiterInstructions, quoteJupiter, type JupiterQuote } from "../venues/jupiter.ts";
import { satoFee, type PlatformFee } from "../venues/sato.ts";

type SwapInput = Input<typeof swapInput>;
type Venue = "jupiter" | "sato";

const NO_FEE: PlatformFee = { bps: 0, recipient: null, statement: "None but the pools' own, which the quote includes" };

async function orderOf(node: Node, input: SwapInput, taker: string): Promise<{ order: Order; mints: Mint[] }> {
  const [sell, buy] = await Promise.all([
    mintIn(node, "input_mint", input.input_mint),
    mintIn(node, "output_mint", input.output_mint),
  ]);
  if (sell.address === buy.address)
    throw new EngineError("invalid_input", "input_mint and output_mint are the same. Change one.");
  const wrapped = await associatedAccount(taker, { address: SOL, program: PROGRAMS.token });
  return {
    mints: [sell, buy],
    order: {
      sell: tokenOf(sell),
      buy: tokenOf(buy),
      amount: input.amount,
      slippageBps: input.slippage_bps,
      taker,
      wrapped,
    },
  };
}

async function quoteOf(
  { settings }: Connection,
  venue: Venue,
  order: Order,
): Promise<JupiterQuote & { fee: PlatformFee }> {
  const fee = venue === "sato" ? await satoFee(settings, order) : NO_FEE;
  return { ...(await quoteJupiter(settings, order, fee.bps)), fee };
}

export interface SolanaQuotes {
  /** Where a venue gave no quote, `error` says why and its figures are `null`. */
  quotes: {
    venue: Venue;
    chain: string;
    input_mint: string;
    output_mint: string;
    amount: string;
    out_amount: string | null;
    out_amount_min: string | null;
    summary: string | null;
    route_via: string | null;
    price_impact_bps: number | null;
    sato_fee_bps: number | null;
    sato_fee_recipient: string | null;
    fee_disclosure: string | null;
    swap_usd: string | null;
    error: string | null;
    as_of: string;
  }[];
  order: "as_requested";
  as_of: string;
  note: string;
}

export async function quoteSwap(input: SwapInput, solana: Connection): Promise<SolanaQuotes> {
  const { node } = await solana.reach(input.chain);
  const { order } = await orderOf(node, input, input.taker ?? PROGRAMS.system);
  const { sell, buy, amount, slippageBps } = order;
  const venues: Venue[] = input.venue === "sato" ? ["sato", "jupiter"] : ["jupiter"];
  const answers = await Promise.allSettled(venues.map((venue) => quoteOf(solana, venue, order)));
  if (answers.every(({ status }) => status === "rejected")) throw (answers[0] as PromiseRejectedResult).reason;
  const quotes = answers.map((answer, at) => {
    const quote = answer.status === "fulfilled" ? answer.value : null;
    return {
      ...{
        venue: venues[at] ?? "jupiter",
        chain: input.chain,
        input_mint: sell.address,
        output_mint: buy.address,
        amount: String(amount),
      },
      out_amount: quote && String(quote.output),
      out_amount_min: quote && String(lessSlippage(quote.output, slippageBps)),
      summary: quote && `${quantity(amount, sell)} for ${quantity(quote.output, buy)}`,
      ...{ route_via: quote?.via ?? null, price_impact_bps: quote?.impactBps ?? null, swap_usd: quote?.usd ?? null },
      ...{
        sato_fee_bps: quote?.fee.bps ?? null,
        sato_fee_recipient: quote?.fee.recipient ?? null,
        fee_disclosure: quote?.fee.statement ?? null,
      },
      ...{ error: answer.status === "rejected" ? messageOf(answer.reason) : null, as_of: solana.now() },
    };
  });
  return {
    quotes,
    order: "as_requested",
    as_of: solana.now(),
    note: "The network fee and rent are apart, and solana.swap.prepare shows them.",
  };
}

/** Jupiter's error for too little output. */
const SLIPPAGE_EXCEEDED = /"Custom":6001/;

/**
 * The terms are read from the end of the route's data, and the program ignores bytes after its own arguments. So they
 * are real only if asking there for far more output makes the swap fail for that reason.
 */
async function unenforcedTerms(
  node: Node,
  { taker }: Order,
  instructions: Instruction[],
  output: bigint,
): Promise<Refusal[]> {
  const greedy = instructions.map((it) => (isRoute(it) ? withQuotedOutput(it, 4n * output + 4n) : it));
  const { failure } = await simulate(node, taker, greedy, []);
  const message = "The venue's transaction shows a minimum output that its program does not enforce.";
  return SLIPPAGE_EXCEEDED.test(failure ?? "") ? [] : [refusal("MINIMUM_TOO_LOW", "enforced", "not enforced", message)];
}

export async function proposeSwap(input: SwapInput, solana: Connection): Promise<SolanaProposal> {
  const [{ node, network }, account] = [await solana.reach(input.chain), solana.account("taker", input.taker)];
  const [{ order, mints }, venue] = [
    await orderOf(node, input, account),
    input.venue === "sato" ? "sato" : "jupiter",
  ] as const;
  const { sell, buy, amount, slippageBps } = order;
  const quote = await quoteOf(solana, venue, order);
  const { output, fee, via, impactBps } = quote;
  const instructions = await jupiterInstructions(solana.settings, node, order, quote, fee.recipient);
  const preflight = await readPreflight(node, account, instructions, [], null);
  const [minimum, expected] = [
    lessSlippage(output, slippageBps) || 1n,
    changeOf(preflight.simulation, account, buy.address) || output,
  ];
  const misread = routeRefusals(order, instructions, { output, feeBps: fee.bps });
  const probed = misread.length === 0 && preflight.simulation.failure === null;
  const direct = venue === "sato" ? await quoteOf(solana, "jupiter", order).catch(() => null) : quote;
  return propose(
    solana,
    { node, network, account },
    {
      ...{
        summary: `Swap ${quantity(amount, sell)} for ${labelOf(buy)}`,
        instructions,
        knownChanges: null,
        preflight,
        mints,
      },
      bounds: { spends: [{ token: sell, amount }], receives: [{ owner: account, token: buy, amount: minimum }] },
      parties: { otherTokens: [buy], contracts: [PROGRAMS.jupiter], venue, slippageBps },
      refusals: [
        ...satoFeeRefusals(fee.bps),
        ...misread,
        ...(probed ? await unenforcedTerms(node, order, instructions, expected) : []),
      ],
      ...concernsOver(impactBps ?? 0, `This swap loses ${(impactBps ?? 0) / 100}% to thin pools.`),
      review: [
        ["Amount", quantity(amount, sell)],
        ["Receive", `about ${quantity(expected, buy)}, and at least ${quantity(minimum, buy)}`],
        ["Venue", `${venue} (${via})`],
        ["Venue fees", fee.statement],
        ...(venue === "sato"
          ? [
              ["Without Sato", direct ? quantity(direct.output, buy) : "Jupiter gave no quote"] satisfies [
                string,
                string,
              ],
            ]
          : []),
      ],
      preview: {
        output: { asset: assetOf(buy), expected: String(expected), minimum: String(minimum) },
        fee_disclosure: {
          venue,
          fee_bps: fee.bps,
          fee_recipient: fee.recipient,
          statement: fee.statement,
          direct_quote_available: !!direct,
        },
      },
    },
  );
}
