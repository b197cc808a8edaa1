import { plus, positive, saturatingSub } from "../../../../machines/amount.ts";
import { parseAsset, SATS } from "../../../../machines/stp/model/asset.ts";
import { valueOf, type CoreFees, type AddressWithScript } from "../../../../machines/stp/model/evidence.ts";
import type { AnyStep, StepKind } from "../../../../machines/stp/model/step.ts";
import { DEFAULT_FEES, reopenMin } from "../../../../machines/stp/rules/core-fees.ts";
import type { Refusal } from "../../../common/errors.ts";
import { reading } from "../evidence/sources.ts";
import { sumOf, type Amounts, type Spending } from "../../../core/policy/evaluate.ts";
import type { StpContext } from "../context.ts";
import type { StpPlan } from "../plan.ts";
import { policyNameOf } from "../policy-names.ts";

/**
 * For these steps only the fees count against the caps. The caller does not choose the amount and it stays the
 * wallet's, so capping it could only trap the money.
 */
const FEES_ONLY: StepKind[] = [
  "close",
  "force_close",
  "rebuild",
  "restore",
  "clean_channel",
  "expand",
  "expand_all",
  "deploy_runes",
];

function amountsOf({ machine, asset, amount, steps }: StpPlan, fees: CoreFees): Amounts[] {
  const sats = (pick: (step: AnyStep) => string): Amounts[] => steps.map((step) => ({ sats: pick(step) }));
  const [first] = steps;
  if (!first || (machine !== "enter" && machine !== "recover" && FEES_ONLY.includes(first.kind))) return [];
  // An opening's fee comes out of its amount, and is counted among the fees.
  const funded = (step: AnyStep): string =>
    step.kind === "open"
      ? saturatingSub(step.amount, fees.open)
      : step.kind === "reopen" && !step.subjects?.length
        ? step.amount
        : "0";
  if (["recover", "open", "reopen"].includes(machine)) return sats(funded);
  const binding = steps.find((step) => step.asset === asset)?.binding;
  return [
    { [policyNameOf(asset)]: amount },
    // ORDX takes the sats that it is bound to along.
    { sats: binding ? String(BigInt(amount) / BigInt(binding)) : "0" },
    // The Core Node sets a channel's least size, so only the SDK's default for it goes uncounted.
    ...sats((step) => saturatingSub(funded(step), reopenMin(DEFAULT_FEES))),
  ];
}

/** A plan's amount and fees, counted once however many steps carry them. */
export function spendingOf(plan: StpPlan, owner: AddressWithScript, fees: CoreFees): Spending {
  const totals = sumOf([...amountsOf(plan, fees), { sats: plus(...plan.fees) }]);
  const others = plan.steps.map(({ asset }) => asset).filter((asset) => asset !== SATS);
  return {
    amounts: Object.fromEntries(Object.entries(totals).filter(([, amount]) => positive(amount))),
    assets: [
      ...new Set(
        [
          ...(plan.steps.some(({ kind }) => FEES_ONLY.includes(kind)) && plan.machine !== "enter" ? [] : [plan.asset]),
          ...others,
        ].map(policyNameOf),
      ),
    ],
    recipients: [...new Set(plan.steps.flatMap(({ to }) => (to && to.script !== owner.script ? to.address : [])))],
  };
}

/**
 * Finds caps on assets that the indexer does not know. Such a cap may be a misspelling meant for this asset, so an
 * asset with no cap of its own is refused while one exists.
 */
export async function misspeltCaps(context: StpContext, asset: string): Promise<Refusal[]> {
  const { indexers } = context;
  const { max_per_operation, max_per_day, approval_above } = context.policy();
  const names = Object.keys({ ...max_per_operation, ...max_per_day, ...approval_above })
    .map(parseAsset)
    .flatMap((it) => (it.ok && it.value !== SATS ? it.value : []));
  const others = asset === SATS ? [] : names.filter((name) => policyNameOf(name) !== policyNameOf(asset));
  const found = await Promise.all(others.map((name) => reading(() => indexers.btc_l1.asset(name))));
  return others
    .filter((_name, index) => !valueOf(found[index] ?? null))
    .map((observed) => ({
      rule: "policy",
      limit: "a known asset",
      observed,
      message: `The policy has a cap on ${observed}, which the indexer does not know. Correct its name.`,
    }));
}
