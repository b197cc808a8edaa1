import { transactionIdOf, type CallsContext } from "../../../machines/evm/calls.ts";
import type { CallsPlan, SafePlan } from "../../../machines/evm/plan.ts";
import type { OperationAction, SavedOperation } from "../../core/action.ts";
import type { Transaction } from "../../store/store.ts";
import { dropEndedProposals, proposals, raiseNonceFloor, scopeOf, transactions } from "./records.ts";
import { notePayees } from "../signing/subject.ts";
import { activePartOf, NO_RESULTS, reportCalls, type CallsReport } from "./reports/calls.ts";
import { reportProposal, type ProposalReport } from "./reports/safe.ts";

// How the pack's two machines are started, reported and ended.

type Lifecycle<Plan, Report extends CallsReport | ProposalReport> = Required<
  Pick<
    OperationAction<string, never, Plan, object, Report>,
    "start" | "report" | "reportPlan" | "needsLocks" | "onCommit"
  >
>;

/** Only the policy reads a plan's subject, and a machine's context is saved at every step. */
const withoutSubject = (plan: CallsPlan | SafePlan): object =>
  Object.fromEntries(Object.entries(plan).filter(([key]) => key !== "subject"));

async function endCalls(tx: Transaction, { id, plan, value, context }: SavedOperation<CallsPlan>): Promise<void> {
  for (const [step, { observation }] of (context as CallsContext).results.entries()) {
    tx.delete(transactions, transactionIdOf(id, step));
    if (observation?.inclusion?.final)
      await raiseNonceFloor(tx, scopeOf(plan.network, plan.account), observation.nonce + 1);
  }
  if (value === "confirmed") await notePayees(tx, plan.subject);
}

export const callsLifecycle: Lifecycle<CallsPlan, CallsReport> = {
  start: (plan, { operationId }) => ({ machine: "evm.calls", input: { operationId, plan: withoutSubject(plan) } }),
  report: reportCalls,
  reportPlan: () => NO_RESULTS,
  /** The lock guards an allowance, which the last transaction has used once it is mined. */
  needsLocks(operation) {
    const { transaction, bridge } = activePartOf(operation);
    const isLast = (operation.context as CallsContext).results.length === operation.plan.steps.length - 1;
    return !bridge && !(isLast && transaction?.context.observation?.inclusion);
  },
  async onCommit(tx, operation) {
    if (operation.done) await endCalls(tx, operation);
    return null;
  },
};

export const proposalLifecycle: Lifecycle<SafePlan, ProposalReport> = {
  start: (plan, { operationId }) => ({
    machine: "safe.proposal",
    input: { operationId, plan: withoutSubject(plan) },
  }),
  report: reportProposal,
  reportPlan: () => ({ safeTxHash: null, safeNonce: null }),
  needsLocks: () => false,
  async onCommit(tx, { id, done, value, plan }) {
    if (!done) return null;
    tx.delete(proposals, id);
    await dropEndedProposals(tx);
    if (value === "executed") await notePayees(tx, plan.subject);
    return null;
  },
};
