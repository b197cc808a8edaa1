import { transactionIdOf, type CallsContext } from "../../../machines/evm/calls.ts";
import { handOffMachine } from "../../../machines/evm/hand-off/machine.ts";
import type { HandOffContext } from "../../../machines/evm/hand-off/model.ts";
import type { ProposalContext } from "../../../machines/evm/safe-proposal.ts";
import type { CallsPlan, SafePlan } from "../../../machines/evm/plan.ts";
import { isCall } from "../../../machines/transaction/model.ts";
import type { OperationAction, SavedOperation } from "../../core/action.ts";
import type { Transaction } from "../../store/store.ts";
import { reserveExcess } from "./hand-off/excess.ts";
import { dropEndedProposals, markUsed, proposals, raiseNonceFloor, scopeOf, transactions } from "./records.ts";
import { notePayees } from "../signing/subject.ts";
import { activePartOf, NO_RESULTS, reportCalls, type CallsReport } from "./reports/calls.ts";
import { reportHandOff } from "./reports/hand-off.ts";
import { handOffMovements, movementsOf } from "./reports/movements.ts";
import { reportProposal, type ProposalReport } from "./reports/safe.ts";

// How the pack's machines are started, reported and ended.

type Lifecycle<Plan, Report extends CallsReport | ProposalReport> = Required<
  Pick<
    OperationAction<string, never, Plan, object, Report>,
    "start" | "report" | "reportPlan" | "needsLock" | "onCommit" | "movements"
  >
>;

/** Only the policy reads a plan's subject, and a machine's context is saved at every step. */
export const withoutSubject = (plan: CallsPlan | SafePlan): object =>
  Object.fromEntries(Object.entries(plan).filter(([key]) => key !== "subject"));

async function endCalls(tx: Transaction, { id, plan, context }: SavedOperation<CallsPlan>): Promise<void> {
  for (const [step, { observation }] of (context as CallsContext).results.entries()) {
    tx.delete(transactions, transactionIdOf(id, step));
    if (observation?.inclusion && isCall(observation.inclusion))
      markUsed(tx, scopeOf(plan.network, plan.account), observation.inclusion.hash, id);
    if (observation?.inclusion?.final)
      await raiseNonceFloor(tx, scopeOf(plan.network, plan.account), observation.nonce + 1);
  }
}

export const isHandOff = ({ tree }: SavedOperation): boolean => tree.root.machine === handOffMachine.id;

const NO_SIGNER =
  "This intent was planned with no signer, so the engine cannot execute it. For its wallet to sign it, run: stp hand-off calls --intent <intent_id>";

export const callsLifecycle: Lifecycle<CallsPlan, CallsReport> = {
  start: (plan, { operationId }) => ({
    machine: "evm.calls",
    input: { operationId, plan: withoutSubject(plan) },
    ...(plan.signerless && { obstacle: NO_SIGNER }),
  }),
  report: (operation) => (isHandOff(operation) ? reportHandOff(operation) : reportCalls(operation)),
  reportPlan: () => NO_RESULTS,
  movements: (operation) => (isHandOff(operation) ? handOffMovements : movementsOf)(operation),
  /** The lock guards an allowance, which the last transaction has used once it is mined. */
  needsLock(operation) {
    // Another wallet may never answer, and must not hold the token's lock for good.
    if (isHandOff(operation)) return !(operation.context as HandOffContext).left;
    const { transaction, bridge } = activePartOf(operation);
    const isLast = (operation.context as CallsContext).results.length === operation.plan.steps.length - 1;
    return !bridge && !(isLast && transaction?.context.observation?.inclusion);
  },
  async onCommit(tx, operation) {
    if (isHandOff(operation)) reserveExcess(tx, operation);
    else if (operation.done) await endCalls(tx, operation);
    if (operation.done && operation.value === "confirmed") await notePayees(tx, operation.plan.subject);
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
  needsLock: () => false,
  /** What it moves is the Safe's, and not the signer's own. */
  movements: () => ({ movements: [] }),
  async onCommit(tx, { id, done, value, plan, context }) {
    if (!done) return null;
    tx.delete(proposals, id);
    await dropEndedProposals(tx);
    const execution = (context as ProposalContext).sighting?.execution;
    if (value !== "executed" || !execution) return null;
    markUsed(tx, scopeOf(plan.network, plan.safe), execution.hash, id);
    await notePayees(tx, plan.subject);
    return null;
  },
};
