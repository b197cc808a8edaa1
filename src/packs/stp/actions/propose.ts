import { plus, type Amount } from "../../../../machines/amount.ts";
import { nameOf, type Asset } from "../../../../machines/stp/model/asset.ts";
import { refusal } from "../../../../machines/stp/model/codes.ts";
import { valueOf, type Evidence, type AddressWithScript } from "../../../../machines/stp/model/evidence.ts";
import type { AnyStep, Step, PlanContext } from "../../../../machines/stp/model/step.ts";
import { isBlocking, refusalsOf, type Check } from "../../../../machines/stp/rules/check.ts";
import { areCoinsUnlisted } from "../../../../machines/stp/rules/coins.ts";
import { feesOf } from "../../../../machines/stp/rules/core-fees.ts";
import { feesIn, positionOf } from "../../../../machines/stp/rules/economics.ts";
import { checkFeeRate, mayWait, runChecks } from "../../../../machines/stp/rules/gate.ts";
import { actionOf, isRequest, paysMiners, PLAN_RULES, usesL2 } from "../../../../machines/stp/rules/steps/index.ts";
import { COINS_UNLISTED, describeDuplicates } from "../../../../machines/stp/rules/money-checks.ts";
import { forecast, stepOf, type DraftPlan, type PlannerInput } from "../../../../machines/stp/rules/plans/forecast.ts";
import { heightWarning } from "../../../../machines/stp/rules/safety.ts";
import { checkAble, checkIndexers, checkWallet } from "../../../../machines/stp/rules/services.ts";
import { POLL_TIMEOUT_MS } from "../../../../machines/stp/rules/timing.ts";
import { findDuplicates } from "../evidence/duplicates.ts";
import { reading } from "../evidence/sources.ts";
import type { Proposal } from "../../../core/action.ts";
import { readEvidence, type StpContext } from "../context.ts";
import { holdingsIn } from "../holdings.ts";
import { locksFor } from "../locks.ts";
import { holdingsOf, isWaiver, waiversIn, type StpProposal } from "../plan.ts";
import { overpayment, slowSplice, underpayment, walletFeeRate } from "./pricing.ts";
import { misspeltCaps, spendingOf } from "./spending.ts";

/** What every request has, in one spelling. */
export interface NormalizedInput {
  asset: PlannerInput["asset"];
  amount: Amount;
  to: AddressWithScript | null;
  channelId: string | null;
  feeRate: number | null;
  notes: Step["notes"];
}

export interface Route<Normalized extends NormalizedInput> {
  machine: string;
  /**
   * A step that is typical of this action. It decides what evidence is read, and its checks are reported when no plan
   * can be made.
   */
  typical: Pick<AnyStep, "kind" | "layer">;
  /** Whether the plan depends on what lies at the channel's address. */
  scansAddress?: boolean;
  priority?: Proposal["priority"];
  draft(normalized: Normalized, plannerInput: PlannerInput): DraftPlan;
  /** The summary, and the two ends, for the amount that will arrive. */
  describe(normalized: Normalized, steps: AnyStep[]): { summary: string; from: string; to: string };
}

export const unitOf = ({ id, decimals, binding }: Asset): NormalizedInput["asset"] => ({ id, decimals, binding });

const NO_ESTIMATE = refusal(
  "MISSING_L1_TX_STATUS",
  "an estimate",
  "unknown",
  "The indexer gave no fee estimate. Pass fee_rate.",
);
const DURING_OTHER_WORK = ["CHANNEL_BUSY", "MISSING_L1_TX_STATUS", "MISSING_L2_UTXO_STATUS"];
const TOTAL_LOSS =
  "It accepts a total loss: if this commitment was revoked, the Core Node can take everything in the channel.";

/**
 * Searches the chains for an equal payment. Any that is found is recorded in the step, and a person must approve making
 * another.
 */
async function withDuplicates(
  steps: AnyStep[],
  evidence: Evidence,
  context: StpContext,
): Promise<{ steps: AnyStep[]; approval: string[] }> {
  const wallet = valueOf(evidence.wallet);
  const plannedAt = { btc_l1: valueOf(evidence.l1)?.tip ?? 0, satoshinet: valueOf(evidence.l2)?.tip ?? 0 };
  const result = { steps: [] as AnyStep[], approval: [] as string[] };
  for (const planned of steps) {
    const step = { ...planned, plannedAt };
    const pays = wallet && isRequest(step) && step.to && step.to.script !== context.owner.script;
    // The gate searches again before the send, and does not pass if it cannot.
    const found =
      (pays && valueOf(await reading(() => findDuplicates(context, step, wallet, evidence.channelAddress)))) || [];
    result.steps.push(found.length > 0 ? { ...step, distinctFrom: found.map(({ txid }) => txid) } : step);
    if (found.length > 0) result.approval.push(`${describeDuplicates(found)} This would pay again.`);
  }
  return result;
}

/**
 * Runs the first step's checks. A failure that a person may overrule is recorded in the step, for that person to
 * approve.
 */
function checkFirstStep(
  draft: DraftPlan,
  typical: AnyStep,
  planContext: PlanContext,
  evidence: Evidence,
): { steps: AnyStep[]; checks: Check[]; approval: string[] } {
  const [first = typical, ...rest] = draft.steps;
  if (!isRequest(first)) return { steps: draft.steps, checks: [checkFeeRate(first, evidence)], approval: [] };
  if (draft.steps.length === 0 && draft.refusals.length > 0 && PLAN_RULES[first.kind].needs === "own") {
    return {
      steps: [],
      checks: [...checkWallet(evidence, planContext.wallet), ...checkIndexers(evidence)],
      approval: [],
    };
  }
  const plain = runChecks(first, planContext, evidence);
  const needed = plain
    .filter(isBlocking)
    .flatMap(({ consent }) => (consent && consent !== "total_loss" ? consent : []));
  const step = needed.length > 0 ? { ...first, consent: [...(first.consent ?? []), ...needed] } : first;
  // The planner has already checked the funds, and explains a missing channel better than the gate does, so the gate's
  // versions are dropped.
  const checks = (step === first ? plain : runChecks(step, planContext, evidence)).filter(
    (check) =>
      check.id !== "deadline" &&
      !(isBlocking(check) && (check.id === "funds" || draft.refusals.some(({ rule }) => rule === check.rule))),
  );
  const overruled = checks
    .filter((check) => check.status === "waived" && !isWaiver(check))
    .map(({ message }) => message);
  return {
    steps: draft.steps.length > 0 ? [step, ...rest] : [],
    checks,
    approval: [...overruled, ...(step.consent?.includes("total_loss") ? [TOTAL_LOSS] : [])],
  };
}

/** Plans from live evidence, and lists everything that stands in the way. */
export async function propose<Normalized extends NormalizedInput>(
  route: Route<Normalized>,
  normalized: Normalized,
  context: StpContext,
): Promise<StpProposal> {
  const { asset, notes } = normalized;
  const typical: AnyStep = { ...route.typical, asset: asset.id, amount: "0", to: null, feeRate: 1, notes };
  const needsRates = paysMiners(typical) || route.scansAddress;
  const [evidence, rates] = await Promise.all([
    readEvidence(context, {
      channelId: normalized.channelId,
      asset: asset.id,
      addressScan: route.scansAddress,
      ...(isRequest(typical) ? { step: typical } : { scope: "l1", timeoutMs: POLL_TIMEOUT_MS }),
    }),
    needsRates ? reading(() => context.indexers.btc_l1.feeRates()).then(valueOf) : null,
  ]);
  // Without copies of the penalties, the channel is unprotected for as long as a splicing-out is unconfirmed.
  const exposed = typical.kind === "splicing_out" && !evidence.memory.penaltiesSaved;
  const advised = needsRates ? ((exposed ? rates?.fast : null) ?? rates?.normal ?? null) : 1;
  const estimate = normalized.feeRate ?? advised;
  const position = positionOf(evidence, usesL2(typical));
  // For a rescue or a protective action with no rate of the caller's, the estimate is capped at the policy's highest
  // rate. Otherwise a spike in fees would have the policy refuse it.
  const feeRate = Math.min(
    estimate ?? 1,
    route.priority && normalized.feeRate === null ? evidence.limits.feeRateMax : Infinity,
  );
  const plannerInput: PlannerInput = {
    evidence,
    position: position ?? { l1: {}, l2: {}, coins: [], carriers: [], channel: null, fees: feesOf(evidence) },
    wallet: context.owner,
    asset,
    feeRate,
    walletFeeRate: await walletFeeRate(context, evidence, asset.id),
    notes,
  };
  const plannable = (position !== null && evidence.addressScan?.ok !== false) || !isRequest(typical);
  const draft: DraftPlan = plannable
    ? route.draft(normalized, plannerInput)
    : { steps: [], amount: normalized.amount, refusals: [] };
  if (!exposed)
    draft.steps = draft.steps.map((it) => (it.kind === "splicing_out" ? { ...it, needsSavedPenalties: true } : it));
  if (typical.kind === "sweep" && normalized.feeRate !== null)
    draft.steps = draft.steps.map((it) => ({ ...it, fixedRate: true }));
  const wallet = context.owner.address;
  const first = draft.steps[0] ?? { ...typical, to: context.owner };
  if (evidence.wallet.ok)
    evidence.wallet.value.unsupportedReason = context.wallet.unsupportedReason(first, context.owner) ?? undefined;
  const agreed = { operationId: "", wallet, channelId: normalized.channelId, deadline: evidence.at + 1 };
  // A plan for one asset may begin with a step of another, such as opening a channel.
  const opening = await reading(() => context.indexers.btc_l1.asset(first.asset));
  const { steps, checks, approval } = checkFirstStep(
    draft,
    stepOf(typical.kind, "0", plannerInput, route.typical),
    agreed,
    {
      ...evidence,
      asset: opening,
    },
  );
  const { steps: priced, after, risks, refusals: unaffordable } = forecast(steps, plannerInput);

  const lacks = valueOf(evidence.wallet)?.lacks;
  const waits = plannable && mayWait(checks, false);
  const blocking = checks.filter(isBlocking);
  const onL1 = steps.some(paysMiners);
  const refusals = [
    ...(waits ? [] : refusalsOf(blocking.filter(({ clears }) => clears !== "with_chain"))),
    ...draft.refusals,
    ...unaffordable,
    // A later step that the wallet cannot take must stop the first.
    ...refusalsOf(
      steps
        .slice(1)
        .filter(isRequest)
        .map((step) =>
          checkAble(step.kind, {
            lacks,
            unsupportedReason: context.wallet.unsupportedReason(step, context.owner) ?? undefined,
          }),
        ),
    ),
    ...(onL1 && estimate === null ? [NO_ESTIMATE] : []),
  ];
  if (steps.length === 0 && refusals.length === 0) {
    const why = evidence.addressScan?.ok === false ? evidence.addressScan.error : "the evidence is incomplete";
    refusals.push(refusal("MISSING_L2_UTXO_STATUS", "evidence", "unknown", `No plan can be made (${why}). Try again.`));
  }
  const { summary, from, to } = route.describe({ ...normalized, amount: draft.amount }, steps);
  const { network } = evidence.limits;
  const channelId = evidence.channelAddress?.address ?? null;
  const fees = priced.map((it) => feesIn(it.fees));
  const repeats = await withDuplicates(steps, evidence, context);
  const coinsUnlisted = after.coins !== plannerInput.position.coins && areCoinsUnlisted(evidence);
  const plan = {
    machine: route.machine,
    network,
    wallet,
    channelId,
    asset: asset.id,
    amount: draft.amount,
    from,
    to,
    steps: repeats.steps.map((step, index) => ({
      ...step,
      feeMax: fees[index],
      ...(coinsUnlisted && { coinsUnlisted }),
    })),
    fees,
  };
  // The gate runs again before the send, so a plan that these alone refuse can wait for the wallet's other work.
  const marked = refusals.map((it) =>
    steps.length > 0 && DURING_OTHER_WORK.includes(it.rule) ? { ...it, retryable: true as const } : it,
  );
  return {
    summary,
    refusals: [...new Map(marked.map((it) => [it.message, it])).values(), ...(await misspeltCaps(context, asset.id))],
    approval: [
      ...approval,
      ...repeats.approval,
      ...(coinsUnlisted ? [COINS_UNLISTED] : []),
      ...(exposed && onL1 ? slowSplice(feeRate, rates) : []),
      ...(onL1 && typical.kind !== "force_close" ? overpayment(steps, plannerInput, advised) : []),
    ],
    priority: route.priority,
    live: network === "mainnet",
    locks: locksFor(steps.length > 0 ? steps : [typical]),
    memo: notes.memo,
    holdings: holdingsIn(evidence, wallet).filter((it) => "amounts" in it),
    plan,
    spending: spendingOf(plan, context.owner, plannerInput.position.fees),
    preview: {
      network,
      asset: { name: nameOf(asset.id), amount: draft.amount },
      from,
      to,
      channel_id: channelId,
      fee_rate: onL1 && estimate !== null ? feeRate : null,
      steps: priced.map((it) => ({
        action: actionOf(it.step),
        description: PLAN_RULES[it.step.kind].describe(it.step),
        fees: it.fees,
      })),
      fees_sats: plus(...fees),
      balances: position && { before: holdingsOf(position), after: holdingsOf(after) },
      risks: [
        ...new Set([...(draft.risks ?? []), ...risks, ...[heightWarning(evidence)?.message ?? []].flat()]),
        ...(onL1 && typical.kind !== "force_close" ? underpayment(feeRate, rates) : []),
        ...(waits ? blocking.map(({ message }) => `It waits first: ${message}`) : []),
      ],
      waivers: waiversIn(checks),
      checks,
    },
  };
}
