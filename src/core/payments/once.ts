import { z } from "zod";
import { positive } from "../../../machines/amount.ts";
import type { PaymentState, PlanContext, Standing } from "../../../machines/payments/rules.ts";
import { refusal, type Refusal } from "../../../machines/refusal.ts";
import { canonical, digestOf, sha256 } from "../../common/digest.ts";
import { findRun } from "../../runtime/tables.ts";
import { table, type Transaction } from "../../store/store.ts";
import type { EngineCore } from "../core.ts";
import { executedUnderKey } from "../idempotency.ts";
import { CALLER, operationIdOf, PAYMENTS_SEND } from "../intents.ts";
import { reportOf, requireRun, type OperationReport } from "../operation-status.ts";
import type { MemoPayment } from "./model.ts";

// What keeps a payment from being made twice: by one plan that is run again, or by another that repeats it by mistake.

/** The latest operation for a payment: under its plan's key, and under `ANY_PLAN`. */
const made = table("payments", z.object({ format: z.literal("stp.payment/v1"), operationId: z.string() }));
const ANY_PLAN = "";
const keyOf = (planKey: string, payment: MemoPayment): string => sha256(canonical([planKey, payment]));

export function notePayment(tx: Transaction, planKey: string, payment: MemoPayment, operationId: string): void {
  for (const key of [planKey, ANY_PLAN])
    tx.archive(made, keyOf(key, payment), { format: "stp.payment/v1", operationId });
}

function stateOf({ outcome, moved }: OperationReport): PaymentState {
  if (outcome === "pending") return moved === "partial" ? "settling" : "sending";
  if (outcome === "needs_operator") return "stopped";
  return outcome === "confirmed" ? "paid" : moved === "none" ? "unpaid" : "unknown";
}

export function standingOf(report: OperationReport): Standing {
  const { operationId, txIds, fees, refusals, currentStatus, nextCheck } = report;
  const [state, txId] = [stateOf(report), txIds.at(-1)];
  const isTrouble = ["stopped", "unpaid", "unknown"].includes(state);
  const why = nextCheck ? undefined : refusals.at(-1);
  return {
    ...{ state, operationId, ...(txId && { txId }) },
    ...(fees && positive(fees.paid) && { fee: { asset: fees.asset, amount: fees.paid } }),
    ...(isTrouble && {
      refusal: why ?? refusal("NOT_CONFIRMED", "confirmed", state, `${currentStatus}. ${nextCheck ?? ""}`.trim()),
    }),
  };
}

/** The report of the latest operation for a payment of a plan. */
export async function latestFor(
  core: EngineCore,
  tx: Transaction,
  planKey: string,
  payment: MemoPayment,
): Promise<OperationReport | null> {
  const row = await tx.getArchived(made, keyOf(planKey, payment));
  return row ? reportOf(core, await requireRun(tx, row.operationId)) : null;
}

/** Whether a payment may be made after this operation for it. */
export const leftUnpaid = (report: OperationReport | null): boolean => !report || stateOf(report) === "unpaid";

/**
 * A list with one row corrected is another plan, and would pay all the other rows again. So a plan with no key of the
 * caller's may not repeat any earlier plan's payment.
 */
export async function repeatRefusals(
  core: EngineCore,
  tx: Transaction,
  planKey: string,
  payment: MemoPayment,
): Promise<Refusal[]> {
  const earlier = planKey.startsWith(CALLER) ? null : await latestFor(core, tx, ANY_PLAN, payment);
  if (!earlier || leftUnpaid(earlier)) return [];
  const message =
    `Another list made this very payment at ${earlier.startedAt}, as ${earlier.operationId}. ` +
    "Leave it out or, to pay it anew, give a new idempotency_key.";
  return [refusal("ALREADY_PAID", "once", earlier.operationId, message)];
}

const RUN_PREFIX = /^again \d+ /;
export const planKeyOf = (idempotencyKey: string): string => idempotencyKey.replace(RUN_PREFIX, "");

/**
 * Each run of a plan is an operation with a key of its own. A request is for the latest run, unless that has ended and
 * left something to do. The order of the list does not matter, so that a sorted file is the same plan.
 */
export async function identifyPlan(
  core: EngineCore,
  payments: MemoPayment[],
  callerKey: string | null,
): Promise<{ idempotencyKey: string; terms: Record<string, unknown> }> {
  const terms = { payments: digestOf(payments.map(canonical).sort()) };
  const planKey = callerKey ?? `plan ${terms.payments}`;
  return core.store.transact(async (tx) => {
    for (let run = 0; ; run++) {
      const request = { terms, idempotencyKey: run === 0 ? planKey : `again ${run} ${planKey}` };
      const intentId = await executedUnderKey(tx, { ...request, action: PAYMENTS_SEND });
      const { root } = (intentId && (await findRun(tx, operationIdOf(intentId)))?.tree) || {};
      if (
        !root?.done ||
        (root.context as PlanContext).rows.every(({ state }) => state === "paid" || state === "unknown")
      )
        return request;
    }
  });
}
