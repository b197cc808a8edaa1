import type { Bounds, Instruction, Network, Plan, Preflight } from "../../../machines/solana/model.ts";
import { extensionRefusals } from "../../../machines/solana/route.ts";
import { feeLimitOf, feeOf, planRefusals, priorityFeeOf } from "../../../machines/solana/rules.ts";
import { assetOf, coinOf, inOwnUnit, quantity } from "../../../machines/transaction/tokens.ts";
import type { Proposal } from "../../core/action.ts";
import { amountsOf, cautionsOf, subjectOf, type Parties } from "../signing/subject.ts";
import type { Connection } from "./connection.ts";
import { mintAt, type Mint } from "./node/accounts.ts";
import type { Node } from "./node/node.ts";
import { holdingAt } from "./treasury.ts";

/** What a Solana intent has besides the fields of every intent. */
export interface SolanaPreview {
  steps: { description: string }[];
  simulation: {
    ok: boolean;
    method: "simulateTransaction";
    /** The slot. */
    block: string;
    /** In compute units. */
    gas_estimate: string | null;
    error: string | null;
    as_of: string;
    /** Without fees and rent. `amount` is in the asset's own unit. */
    balance_changes: { address: string; asset: string; amount: string; base_units: string }[];
  };
  /** In SOL. `likely` and `limit` include `priority` and `rent`. */
  network_fee: { asset: string; likely: string; limit: string; priority: string; rent: string };
  /** What is to arrive, in base units, after any fee of the mint's. */
  output: { asset: string; expected: string; minimum: string };
  fee_disclosure: {
    venue: string;
    fee_bps: number;
    fee_recipient: string | null;
    statement: string;
    direct_quote_available: boolean;
  } | null;
}

export type SolanaProposal = Proposal<Plan, SolanaPreview>;

/** What an action wants done, with what a simulation of it showed. */
export interface Goal extends Pick<SolanaProposal, "summary" | "risks" | "refusals" | "approval"> {
  instructions: Instruction[];
  knownChanges: Plan["knownChanges"];
  preflight: Preflight;
  bounds: Pick<Bounds, "spends" | "receives">;
  mints: Mint[];
  parties: Omit<Parties, "outflows">;
  review: [label: string, text: string][];
  preview: Pick<SolanaPreview, "output" | "fee_disclosure">;
}

/** Above this the node's prices are a spike or a lie, and a person decides. In lamports. */
const USUAL_FEE_MAX = 50_000_000n;

export async function propose(
  solana: Connection,
  { node, network, account }: { node: Node; network: Network; account: string },
  goal: Goal,
): Promise<SolanaProposal> {
  const { summary, instructions, knownChanges, preflight, mints } = goal;
  const { simulation } = preflight;
  const [coin, feeLimit] = [coinOf(network.chain), feeLimitOf(preflight)];
  const bounds: Bounds = { owner: account, allowances: [], collections: [], ...goal.bounds };
  const subject = await subjectOf(solana.host, { network, account }, { ...goal.parties, outflows: bounds.spends });
  const plan = { network, account, description: summary, instructions, knownChanges, bounds, feeLimit, subject };
  const changes = simulation.changes.map(async ({ owner, token, amount }) => {
    const mint = mints.find(({ address }) => address === token) ??
      (await mintAt(node, token)) ?? { ...coin, address: token, decimals: 0 };
    return { address: owner, asset: assetOf(mint), amount: inOwnUnit(amount, mint), base_units: String(amount) };
  });
  const sol = (lamports: bigint): string => inOwnUnit(lamports, coin);
  const rent = simulation.rent > 0n ? `, with ${quantity(simulation.rent, coin)} of rent for a new token account` : "";
  return {
    ...{ summary, plan, chain: network.chain, live: network.kind === "mainnet", locks: [] },
    spending: {
      amounts: amountsOf([...bounds.spends, { token: coin, amount: feeLimit }]),
      assets: Object.keys(subject.outflows),
      recipients: subject.recipients,
    },
    holdings: [await holdingAt(node, account, mints)],
    refusals: [
      ...solana.signerRefusals(network),
      ...mints.flatMap(({ address, extensions }) => extensionRefusals(address, extensions)),
      ...(goal.refusals ?? []),
      ...planRefusals(plan, preflight, feeLimit),
    ],
    approval: [
      ...(goal.approval ?? []),
      ...(feeLimit > USUAL_FEE_MAX
        ? [`Its network fee may come to ${quantity(feeLimit, coin)}, which is unusually high.`]
        : []),
    ],
    risks: [...(goal.risks ?? []), ...cautionsOf(solana.host, subject)],
    review: [
      ["From", account],
      ...goal.review,
      ["Network fee", `about ${quantity(feeOf(preflight), coin)}${rent}, and at most ${quantity(feeLimit, coin)}`],
    ],
    preview: {
      ...goal.preview,
      steps: [{ description: summary }],
      simulation: {
        ...{
          ok: simulation.failure === null,
          method: "simulateTransaction",
          block: String(simulation.block),
          error: simulation.failure,
        },
        ...{ gas_estimate: simulation.failure === null ? simulation.gasUsed.join() : null, as_of: solana.now() },
        balance_changes: await Promise.all(changes),
      },
      network_fee: {
        asset: assetOf(coin),
        likely: sol(feeOf(preflight)),
        limit: sol(feeLimit),
        priority: sol(priorityFeeOf(preflight)),
        rent: sol(simulation.rent),
      },
    },
  };
}
