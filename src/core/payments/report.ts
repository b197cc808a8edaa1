import { countOf, type PlanContext, type Row } from "../../../machines/payments/rules.ts";
import type { PaymentState } from "../../../machines/payments/turn.ts";
import { refusal } from "../../../machines/refusal.ts";
import type { ActionReport, SavedOperation } from "../action.ts";
import { sumOf, type Amounts } from "../policy/evaluate.ts";
import { aboutPayment, describePayment, labelOf, SHOWN_MAX, type MemoPayment, type PaymentsPlan } from "./model.ts";

export interface PaymentResult extends MemoPayment {
  state: PaymentState;
  /** Its own operation, once it has one. */
  operationId: string | null;
  txId: string | null;
  /** Why it is not paid. */
  reason: string | null;
}

export interface PaymentsReport extends ActionReport {
  /** In the order of the list. */
  payments: PaymentResult[];
  /** By asset, of every payment that has reported them. */
  feesPaid: Amounts;
}

const CANCELLED = refusal("CANCELLED", "not cancelled", "cancelled", "The plan was cancelled before its turn.");
const STEP_STATES: Partial<Record<PaymentState, string>> = {
  ...{ waiting: "planned", paid: "confirmed", unpaid: "failed" },
  ...{ stopped: "needsOperator", unknown: "abandoned" },
};

const resultsOf = ({ payments }: PaymentsPlan, rows: Partial<Row>[]): PaymentResult[] =>
  payments.map(({ payment }, index) => {
    const { state = "unknown", operationId = null, txId = null, refusal } = rows[index] ?? {};
    return { ...payment, state, operationId, txId, reason: refusal?.message ?? null };
  });

function standingOf(rows: Row[], done: boolean, isHeld: boolean): Pick<ActionReport, "outcome" | "moved"> {
  if (done && countOf(rows, "paid") === rows.length) return { outcome: "confirmed", moved: "all" };
  const moved =
    countOf(rows, "sending", "stopped", "unknown") > 0
      ? "unknown"
      : countOf(rows, "paid", "settling") > 0
        ? "partial"
        : "none";
  if (!done) return { outcome: isHeld ? "needs_operator" : "pending", moved };
  return { outcome: moved === "none" ? "failed" : "blocked", moved };
}

function progressOf(rows: Row[]): string {
  const counts = [
    [countOf(rows, "sending", "settling"), "under way"],
    [countOf(rows, "stopped"), "stopped for a person"],
    [countOf(rows, "unpaid"), "not paid"],
    [countOf(rows, "unknown"), "not known"],
  ] as const;
  const rest = counts.flatMap(([count, what]) => (count > 0 ? `${count} ${what}` : []));
  return [`${countOf(rows, "paid")} of ${rows.length} paid`, ...rest].join(", ");
}

function adviceFor({ rows, held }: PlanContext): string {
  const id = (rows.find(({ state }) => state === "stopped") ?? Object.values(held).find(({ stuck }) => stuck))
    ?.operationId;
  return `It waits for ${id}, which needs a person. See why with: stp status ${id}. Once that is settled, go on with: stp resume`;
}

function reportPayments({ plan, context, value, done }: SavedOperation<PaymentsPlan>): PaymentsReport {
  // Only a cancellation ends a plan with payments that have not had their turn.
  const rows = (context as PlanContext).rows.map((row): Row =>
    done && row.state === "waiting" ? { ...row, state: "unpaid", refusal: CANCELLED } : row,
  );
  const payments = resultsOf(plan, rows);
  const refusals = rows.flatMap(({ refusal }, index) => (refusal ? aboutPayment(index, refusal) : []));
  return {
    ...standingOf(rows, done, value === "held"),
    payments,
    feesPaid: sumOf(rows.map(({ fee }) => (fee ? { [fee.asset]: fee.amount } : {}))),
    txIds: rows.flatMap(({ txId }) => txId ?? []),
    steps: payments.map((it) => ({
      description: describePayment(it),
      state: STEP_STATES[it.state] ?? it.state,
      transactions:
        it.state === "paid"
          ? [{ role: "payment", layer: it.chain, txid: it.txId, visible: true, confirmations: 1, required: 1 }]
          : [],
    })),
    refusals: refusals.slice(0, SHOWN_MAX),
    currentStatus: progressOf(rows),
    ...(value === "held" && !done && { nextCheck: adviceFor(context as PlanContext) }),
    risk: [
      ...rows.flatMap(({ risk = [] }, index) => risk.map((it) => `${labelOf(index)}: ${it}`)).slice(0, SHOWN_MAX),
      ...(done && countOf(rows, "unpaid") > 0
        ? ["Not everyone is paid. Run the same list again, which pays only those who are not."]
        : []),
      ...(countOf(rows, "unknown") > 0
        ? ["A payment whose result is not known is never made again by this plan. Check its chain."]
        : []),
    ],
  };
}

/** The part of the action that reports. It loads no machine, so that `stp status` starts quickly. */
export const paymentsReporter = {
  report: reportPayments,
  reportPlan: (plan: PaymentsPlan): Partial<PaymentsReport> => ({
    payments: resultsOf(plan, []),
    feesPaid: {},
  }),
};
