import { refusal, type Refusal } from "../refusal.ts";
import { boundsRefusals } from "../transaction/bounds.ts";
import { transactionChart } from "../transaction/chart.ts";
import type { Rules } from "../transaction/model.ts";
import { coinOf, quantity } from "../transaction/tokens.ts";
import { SOL } from "./clusters.ts";
import type { Lifetime, Plan, Preflight, SignRequest, Simulation, TrackRequest, TransactionContext } from "./model.ts";

export const SIGNATURE_FEE = 5_000n;
export const COMPUTE_UNITS_MAX = 1_400_000n;
/** How many times today's priority fee the approved one is. */
const HEADROOM = 3n;

/** With a margin, since the accounts may change before it is mined. The priority fee is paid on all of it. */
function computeUnitsOf({ gasUsed: [used = 0n] }: Simulation): bigint {
  const units = (used * 13n) / 10n + 2_000n;
  return units < COMPUTE_UNITS_MAX ? units : COMPUTE_UNITS_MAX;
}

export const priorityFeeOf = ({ simulation, price }: Preflight): bigint =>
  (computeUnitsOf(simulation) * price + 999_999n) / 1_000_000n;

export const feeOf = (preflight: Preflight): bigint =>
  SIGNATURE_FEE + priorityFeeOf(preflight) + preflight.simulation.rent;

export const feeLimitOf = (preflight: Preflight): bigint =>
  feeOf(preflight) + (HEADROOM - 1n) * priorityFeeOf(preflight);

/** Everything against a transaction that would cost `fee`. */
export function planRefusals(
  { bounds, network, feeLimit }: Pick<Plan, "bounds" | "network" | "feeLimit">,
  { simulation, spendable }: Preflight,
  fee: bigint,
): Refusal[] {
  const sol = (lamports: bigint): string => quantity(lamports, coinOf(network.chain));
  const needed = fee + (bounds.spends.find(({ token }) => token.address === SOL)?.amount ?? 0n);
  if (needed > spendable) {
    const advice = spendable > fee ? `The most that it can send is ${spendable - fee} lamports.` : "Fund it first.";
    const message = `This needs ${sol(needed)} with its fee, and ${bounds.owner} has ${sol(spendable)} above what an account must keep. ${advice}`;
    return [refusal("INSUFFICIENT_FUNDS", spendable, needed, message)];
  }
  const risen = `The fee has risen to ${sol(fee)}, and ${sol(feeLimit)} was approved. Prepare it again.`;
  return [
    ...boundsRefusals(bounds, simulation),
    ...simulation.takeovers.map((what) => refusal("ACCOUNT_TAKEOVER", "none", what, `It would ${what}.`)),
    ...(fee > feeLimit ? [refusal("FEE_TOO_HIGH", feeLimit, fee, risen)] : []),
  ];
}

export const isPastLifetime = ({ finalized, lastValidHeight, blockhashValid }: Lifetime): boolean =>
  finalized.height > lastValidHeight && !blockhashValid;

/** A search that found nothing proves that only if it covered every slot in which the bytes could have been mined. */
export const provesExpiry = (lifetime: Lifetime): boolean =>
  isPastLifetime(lifetime) && lifetime.searched.reachesBack && lifetime.searched.isUpToDate;

export const solanaRules: Rules<TransactionContext> = {
  signingRefusals: (context) =>
    planRefusals(context, context.preflight as Preflight, feeOf(context.preflight as Preflight)),
  signature({ id, network, account, description, instructions, preflight, observation }): SignRequest {
    const { simulation, price } = preflight as Preflight;
    const attempts = observation?.attempts.length ?? 0;
    return {
      id,
      network,
      account,
      description,
      instructions,
      price,
      attempts,
      computeUnits: computeUnitsOf(simulation),
    };
  },
  look(context): TrackRequest {
    const { id, network, account, bounds } = context;
    return { id, network, account, payees: bounds.receives.map(({ owner }) => owner) };
  },
  isProven: ({ observation, bounds }) =>
    !!observation?.inclusion?.final &&
    bounds.receives.every(({ owner, token, amount }) =>
      observation.inclusion?.changes.some(
        (it) => it.owner === owner && it.token === token.address && it.amount >= amount,
      ),
    ),
  isSpent: ({ observation }) => !!observation && (!!observation.inclusion || isPastLifetime(observation.lifetime)),
  hasExpired: ({ observation }) =>
    !!observation && !observation.inclusion && observation.pooled.length === 0 && provesExpiry(observation.lifetime),
  positionOf: ({ observation }) => Number(!!observation && isPastLifetime(observation.lifetime)),
};

export const solanaTransactionMachine = transactionChart(solanaRules);
