import { lt, minus, plus, type Amount } from "../../../../machines/amount.ts";
import { assetsIn, protocolOf, quantity, type AssetId } from "../../../../machines/stp/model/asset.ts";
import { valueOf, type Evidence } from "../../../../machines/stp/model/evidence.ts";
import type { AnyStep } from "../../../../machines/stp/model/step.ts";
import { feesIn, OVERPAYMENT_MAX } from "../../../../machines/stp/rules/economics.ts";
import { PENALTIES_DROPPED } from "../../../../machines/stp/rules/steps/splicing-out.ts";
import { forecast, type PlannerInput } from "../../../../machines/stp/rules/plans/forecast.ts";
import { POLL_TIMEOUT_MS } from "../../../../machines/stp/rules/timing.ts";
import type { Indexer } from "../chain/indexer.ts";
import type { StpContext } from "../context.ts";
import { reading } from "../evidence/sources.ts";

// How a plan's fee rate compares with the indexer's estimates.

export type Rates = Awaited<ReturnType<Indexer["feeRates"]>> | null;

/**
 * The rate of a lock's or an unlock's commitments, as `GetFeeRate` in the SDK sets it. It matters only to a channel
 * with BRC-20, so no other asks the indexer for it.
 */
export async function walletFeeRate(
  { indexers }: Pick<StpContext, "indexers">,
  evidence: Evidence,
  asset: AssetId,
): Promise<number | undefined> {
  const { local = {}, remote = {} } = valueOf(evidence.wallet)?.channel ?? {};
  const inscribes = [asset, ...assetsIn(local, remote)].some((it) => protocolOf(it) === "brc20");
  if (!inscribes || evidence.limits.network === "testnet") return undefined;
  return valueOf(await reading(() => indexers.btc_l1.walletFeeRate(), POLL_TIMEOUT_MS)) ?? undefined;
}

/** For a splicing-out during which the channel is unprotected. */
export function slowSplice(feeRate: number, rates: Rates): string[] {
  const fast = rates?.fast ?? null;
  if (fast !== null && feeRate >= fast) return [];
  const why =
    fast === null
      ? "There is no fast estimate to compare its rate with"
      : `At ${feeRate} sat/vB it is below the fast estimate of ${fast}`;
  return [`${PENALTIES_DROPPED} ${why}, so that could take long.`];
}

const feesAt = (feeRate: number, steps: AnyStep[], plannerInput: PlannerInput): Amount =>
  plus(
    ...forecast(
      steps.map((step) => ({ ...step, feeRate })),
      plannerInput,
    ).steps.map(({ fees }) => feesIn(fees)),
  );

/** With no estimate, nothing shows that more than the lowest rate is needed. */
export function overpayment(steps: AnyStep[], plannerInput: PlannerInput, estimate: number | null): string[] {
  const { feeRate } = plannerInput;
  if (feeRate <= (estimate ?? 1)) return [];
  const extra = minus(feesAt(feeRate, steps, plannerInput), feesAt(estimate ?? 1, steps, plannerInput));
  const than = estimate === null ? "the lowest rate, and there is no estimate" : `the estimate of ${estimate}`;
  return lt(OVERPAYMENT_MAX, extra) ? [`At ${feeRate} sat/vB it may pay ${quantity(extra)} more than at ${than}.`] : [];
}

export const underpayment = (feeRate: number, rates: Rates): string[] =>
  rates && 2 * feeRate < rates.normal
    ? [
        `At ${feeRate} sat/vB it pays less than half the estimate of ${rates.normal}, so it may wait for days or be dropped, and holds the wallet meanwhile.`,
      ]
    : [];
