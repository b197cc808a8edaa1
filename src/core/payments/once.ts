import { z } from "zod";
import { positive } from "../../../machines/amount.ts";
import type { PlanContext } from "../../../machines/payments/rules.ts";
import type { PaymentState, Standing } from "../../../machines/payments/turn.ts";
import { refusal, type Refusal } from "../../../machines/refusal.ts";
import { canonical, digestOf, sha256 } from "../../common/digest.ts";
import { refused, type EngineError } from "../../common/errors.ts";
import { isoDate } from "../../runtime/clock.ts";
import { findRun } from "../../runtime/tables.ts";
import { table, type Transaction } from "../../store/store.ts";
import type { EngineCore } from "../core.ts";
import { boundTo } from "../idempotency.ts";
import { CALLER, operationIdOf, PAYMENTS_SEND } from "../intents.ts";
import { intentOf, reportOf, requireRun, type OperationReport } from "../operation-status.ts";
import { describePayment, type MemoPayment, type PaymentsPlan } from "./model.ts";

// What keeps a payment from being made twice: by one plan that is run again, or by another that repeats it by mistake.

/**
 * The latest operation for a payment: under its plan's key, under `ANY_PLAN`, and without its memo under `ANY_MEMO`.
 * The row that one replaced is kept under `keyBefore`, since the later operation may come to nothing.
 */
const made = table("payments", z.object({ format: z.literal("stp.payment/v1"), operationId: z.string() }));
const [ANY_PLAN, ANY_MEMO] = ["any plan", "any memo"];
const DAY_MS = 86_400_000;
const keyOf = (planKey: string, payment: MemoPayment): string =>
  sha256(canonical([planKey, planKey === ANY_MEMO ? { ...payment, memo: undefined } : payment]));

const keyBefore = (key: string, operationId: string): string => sha256(`${key} before ${operationId}`);

export async function notePayment(
  tx: Transaction,
  planKey: string,
  payment: MemoPayment,
  operationId: string,
): Promise<void> {
  for (const key of [planKey, ANY_PLAN, ANY_MEMO].map((it) => keyOf(it, payment))) {
    const replaced = await tx.getArchived(made, key);
    if (replaced) tx.archive(made, keyBefore(key, operationId), replaced);
    tx.archive(made, key, { format: "stp.payment/v1", operationId });
  }
}

function stateOf({ outcome, moved }: OperationReport): PaymentState {
  if (outcome === "pending") return moved === "partial" ? "settling" : "sending";
  if (outcome === "needs_operator") return "stopped";
  return outcome === "confirmed" ? "paid" : moved === "none" ? "unpaid" : "unknown";
}

export function standingOf(report: OperationReport): Standing {
  const { operationId, txIds, fees, refusals, currentStatus, nextCheck, risk } = report;
  const [state, txId] = [stateOf(report), txIds.at(-1)];
  const isTrouble = ["stopped", "unpaid", "unknown"].includes(state);
  const why = nextCheck ? undefined : refusals.at(-1);
  return {
    ...{ state, operationId, ...(txId && { txId }) },
    ...(fees && positive(fees.paid) && { fee: { asset: fees.asset, amount: fees.paid } }),
    ...(nextCheck === null && risk.length > 0 && { risk }),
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

/** Whether this operation has made its payment, or still may. */
export const isMade = (report: OperationReport | null): boolean => !!report && stateOf(report) !== "unpaid";

/** The latest operation that has made a payment, or still may, however many have failed since. */
async function latestMade(
  core: EngineCore,
  tx: Transaction,
  scope: string,
  payment: MemoPayment,
): Promise<OperationReport | null> {
  const key = keyOf(scope, payment);
  let row = await tx.getArchived(made, key);
  while (row) {
    const report = reportOf(core, await requireRun(tx, row.operationId));
    if (isMade(report)) return report;
    row = await tx.getArchived(made, keyBefore(key, row.operationId));
  }
  return null;
}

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
  const earlier = planKey.startsWith(CALLER) ? null : await latestMade(core, tx, ANY_PLAN, payment);
  if (!earlier) return [];
  const message =
    `Another list made this very payment at ${earlier.startedAt}, as ${earlier.operationId}. ` +
    "Leave it out or, to pay it anew, give a new idempotency_key.";
  return [refusal("ALREADY_PAID", "once", earlier.operationId, message)];
}

/** A new key or memo says that a payment is meant again. So soon after the last it may still be a slip, and is pointed out. */
export async function repeatRisks(core: EngineCore, tx: Transaction, payment: MemoPayment): Promise<string[]> {
  const earlier = await latestMade(core, tx, ANY_MEMO, payment);
  return earlier && earlier.startedAt > isoDate(core.clock, core.clock.now() - DAY_MS)
    ? ["The same amount was paid to the same recipient within the last day."]
    : [];
}

const RUN_PREFIX = /^again \d+ /;
export const planKeyOf = (idempotencyKey: string): string => idempotencyKey.replace(RUN_PREFIX, "");

/** The key as its caller gave it, or `null` for one of the engine's own. */
export function callerKeyOf(idempotencyKey: string | null): string | null {
  const key = planKeyOf(idempotencyKey ?? "");
  return key.startsWith(CALLER) ? key.slice(CALLER.length) : null;
}

const otherList = (why: string, runId: string): EngineError =>
  refused([
    refusal(
      "idempotency_key",
      "the same list",
      "another list",
      `This key names ${runId}, which has other terms${why}. Under a new key every row is paid, so leave out those that are paid already. To see them: stp history --plan ${runId}`,
    ),
  ]);

/**
 * Each run of a plan is an operation with a key of its own. A request is for the latest run, unless that has ended and
 * left something to do. The next run may then correct the rows that were left, and must keep those that were made.
 */
export async function identifyPlan(
  core: EngineCore,
  payments: MemoPayment[],
  callerKey: string | null,
): Promise<{ idempotencyKey: string; terms: Record<string, unknown> }> {
  // The order does not matter, so that a sorted file is the same plan.
  const spelt = payments.map(canonical).sort();
  const terms = { payments: digestOf(spelt) };
  const planKey = callerKey ?? `plan ${terms.payments}`;
  return core.store.transact(async (tx) => {
    for (let count = 0; ; count++) {
      const idempotencyKey = count === 0 ? planKey : `again ${count} ${planKey}`;
      const bound = await boundTo(tx, idempotencyKey);
      const run = bound && (await findRun(tx, operationIdOf(bound.intentId)));
      if (!run || intentOf(run).action !== PAYMENTS_SEND) return { terms, idempotencyKey };
      const { plan, terms: earlier } = intentOf(run);
      const isSettled = (run.tree.root.context as PlanContext).rows.map(
        ({ state }) => state === "paid" || state === "unknown",
      );
      if (!run.tree.root.done || isSettled.every(Boolean)) {
        if (earlier.payments === terms.payments) return { terms, idempotencyKey };
        throw otherList(run.tree.root.done ? "" : " and has not ended", run.id);
      }
      // An abandoned run may have started payments that it never recorded, so the store says which were made.
      for (const { payment } of earlier.payments === terms.payments ? [] : (plan as PaymentsPlan).payments)
        if (!spelt.includes(canonical(payment)) && isMade(await latestFor(core, tx, planKey, payment)))
          throw otherList(
            `: it has made a payment that this list changes or lacks (${describePayment(payment)}). Put that back`,
            run.id,
          );
    }
  });
}
