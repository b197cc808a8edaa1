import { NATIVE } from "../../../../machines/evm/chains.ts";
import type { CallsPlan, Delivery, Step } from "../../../../machines/evm/plan.ts";
import { boundsRefusals } from "../../../../machines/transaction/bounds.ts";
import { type Bounds, type Simulation } from "../../../../machines/evm/types.ts";
import { assetOf, coinOf, inOwnUnit, quantity } from "../../../../machines/transaction/tokens.ts";
import { refusal, type Refusal } from "../../../../machines/refusal.ts";
import { feeLimitFor, likelyFee, usualFeeMax, raised } from "../../../../machines/evm/transaction/fees.ts";
import type { Proposal } from "../../../core/action.ts";
import { checksummed } from "../../signing/addresses.ts";
import { holdingOf } from "../../signing/holdings.ts";
import { balanceAt } from "../treasury.ts";
import { estimateGas, marketAt, surchargeOf } from "../node/gas.ts";
import { unlessRefused } from "../../signing/rpc.ts";
import { simulationView, unsignedOf, type CallsPreview } from "./preview.ts";
import { blockingPrice, type Session } from "./session.ts";
import { amountsOf, cautionsOf, subjectOf, type Parties } from "../../signing/subject.ts";

export type CallsProposal = Proposal<CallsPlan, CallsPreview>;
export type Steps = [...Omit<Step, "feeLimit">[], Omit<Step, "feeLimit">];

type Funds = Bounds["spends"][number] & { held: bigint };

/** What an action wants done, before it is priced and judged. */
export interface Goal extends Pick<CallsProposal, "summary" | "risks" | "refusals" | "approval" | "locks"> {
  steps: Steps;
  bounds: Partial<Omit<Bounds, "owner">>;
  /** `outflows` are by default what `bounds` lets it spend. */
  parties: Partial<Parties>;
  review: [label: string, text: string][];
  /** Where the action has already simulated these steps. */
  simulation?: Simulation;
  delivery?: Delivery;
  preview?: Pick<CallsPreview, "output" | "fee_disclosure">;
}

/** What a gap fill would cost that outbids an abandoned transaction in the way. No usual fee limit has room for that. */
async function outbiddingFee(session: Session): Promise<bigint> {
  const [{ node, network, account }, price] = [session, await blockingPrice(session)];
  if (!price) return 0n;
  const selfSend = { to: account, data: "0x", value: 0n } as const;
  const gas = await estimateGas(node, selfSend, account);
  return gas * raised(price.maxFee) + (await surchargeOf(node, network, selfSend, gas));
}

/** The node can estimate only the first step, since each later one needs those before it to be mined. */
async function priced(
  { node, network, account, block }: Session,
  steps: Steps,
  { gasUsed }: Simulation,
  outbidding: bigint,
): Promise<(Step & { likely: bigint })[]> {
  const market = await marketAt(node, block);
  return Promise.all(
    steps.map(async (step, at) => {
      const used = gasUsed[at] ?? 0n;
      const estimate = at === 0 ? await estimateGas(node, step.call, account).catch(unlessRefused) : null;
      const gas = estimate ?? (used * 3n) / 2n + 50_000n;
      const surcharge = await surchargeOf(node, network, step.call, gas);
      const feeLimit = feeLimitFor(gas, market, surcharge) + (at === 0 ? outbidding : 0n);
      return { ...step, feeLimit, likely: likelyFee(used, market, surcharge) };
    }),
  );
}

/** The account's balance of each token that the plan spends, and of the coin, with how much of it the plan needs. */
function fundsOf({ node, account, block, network }: Session, { spends }: Bounds, feeLimit: bigint): Promise<Funds[]> {
  const coin = coinOf(network.chain);
  const sent = spends.find(({ token }) => token.address === NATIVE)?.amount ?? 0n;
  const needs = [...spends.filter(({ token }) => token.address !== NATIVE), { token: coin, amount: sent + feeLimit }];
  return Promise.all(
    needs.map(async (it) => ({ ...it, held: await balanceAt(node, account, it.token, block.number) })),
  );
}

/** The whole plan must be affordable at its highest fees, or it could stop half way. */
function fundsRefusals({ account }: Session, funds: Funds[], feeLimit: bigint): Refusal[] {
  return funds.flatMap(({ token, amount, held }): Refusal[] => {
    const isCoin = token.address === NATIVE;
    if (held >= amount) return [];
    const most = isCoin ? held - feeLimit : held;
    const advice = most > 0n ? `The most that it can send is ${most} base units.` : "Fund it first.";
    const needed = `${quantity(amount, token)}${isCoin && feeLimit > 0n ? " with the highest fee" : ""}`;
    return [
      refusal(
        "INSUFFICIENT_FUNDS",
        held,
        amount,
        `This needs ${needed}, and ${checksummed(account)} has ${quantity(held, token)}. ${advice}`,
      ),
    ];
  });
}

/** What the simulation takes of the coin and of the plan's tokens beyond its bounds, which the caps judge too. */
function excessOf({ account, network }: Session, { spends }: Bounds, { changes }: Simulation): Bounds["spends"] {
  return changes.flatMap(({ owner, token: address, amount }) => {
    const bound = spends.find(({ token }) => token.address === address);
    const token = address === NATIVE ? coinOf(network.chain) : bound?.token;
    const excess = -amount - (bound?.amount ?? 0n);
    return owner === account && token && excess > 0n ? [{ token, amount: excess }] : [];
  });
}

/** Simulates a goal, prices it, and lists what the policy must judge. */
export async function proposeCalls(session: Session, goal: Goal): Promise<CallsProposal> {
  const { evm, node, network, account } = session;
  const { summary, parties, delivery = null, locks = [] } = goal;
  const bounds: Bounds = { owner: account, spends: [], receives: [], allowances: [], collections: [], ...goal.bounds };
  const simulation =
    goal.simulation ??
    (
      await session.simulate(
        goal.steps.map(({ call }) => call),
        bounds,
      )
    ).simulation;
  const { outflows = bounds.spends } = parties;
  const outbidding = await outbiddingFee(session);
  const steps = await priced(session, goal.steps, simulation, outbidding);
  const [limit = 0n, likely = 0n] = (["feeLimit", "likely"] as const).map((key) =>
    steps.reduce((sum, step) => sum + step[key], 0n),
  );
  const [coin, subject] = [coinOf(network.chain), await subjectOf(evm.host, session, { ...parties, outflows })];
  // A paymaster may pay an outside wallet's fee.
  const ownFee = evm.signer ? limit : 0n;
  const funds = await fundsOf(session, bounds, ownFee);
  const short = fundsRefusals(session, funds, ownFee);
  // Lack of funds is why such a simulation fails, and says it better.
  const outOfBounds = short.length > 0 && simulation.failure !== null ? [] : boundsRefusals(bounds, simulation);
  const unsigned = steps.map(({ description, call }) => ({
    description,
    unsigned: unsignedOf(network.chain, account, call),
  }));
  const signerless = evm.signer ? {} : { signerless: true as const };
  const dear = limit > usualFeeMax(network.chain);
  return {
    ...{ summary, locks, chain: network.chain, live: subject.networks.some(({ kind }) => kind === "mainnet") },
    deliversOn: delivery?.network.chain,
    plan: {
      ...{ network, account, bounds, delivery, subject, paysOutUnwrapped: parties.venue === "uniswap" },
      ...signerless,
      steps: steps.map(({ likely, ...step }) => step),
    },
    spending: {
      amounts: amountsOf([...outflows, ...excessOf(session, bounds, simulation), { token: coin, amount: limit }]),
      assets: Object.keys(subject.outflows),
      recipients: subject.recipients,
    },
    holdings: [
      holdingOf(
        network.chain,
        account,
        funds.map(({ token, held }) => ({ token, amount: held })),
      ),
    ],
    refusals: [...session.refusals, ...(goal.refusals ?? []), ...short, ...outOfBounds],
    approval: [
      ...(goal.approval ?? []),
      ...(dear ? [`Its network fee may come to ${quantity(limit, coin)}, which is unusually high.`] : []),
    ],
    risks: [
      ...(goal.risks ?? []),
      ...(outbidding > 0n
        ? [
            `Its fee limit includes ${quantity(outbidding, coin)} to outbid an abandoned transaction that is in its way.`,
          ]
        : []),
      ...cautionsOf(evm.host, subject),
    ],
    review: [
      ["From", `${checksummed(account)}${network.kind === "fork" ? ", on a fork" : ""}`],
      ...goal.review,
      ["Network fee", `about ${quantity(likely, coin)}, and at most ${quantity(limit, coin)}`],
    ],
    preview: {
      ...{ output: null, fee_disclosure: null, ...goal.preview },
      ...signerless,
      steps: unsigned,
      unsigned: (unsigned.at(-1) as CallsPreview["steps"][number]).unsigned,
      simulation: await simulationView(node, simulation, evm.now()),
      network_fee: { asset: assetOf(coin), likely: inOwnUnit(likely, coin), limit: inOwnUnit(limit, coin) },
    },
  };
}
