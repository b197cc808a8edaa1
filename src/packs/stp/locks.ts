import type { AnyStep } from "../../../machines/stp/model/step.ts";
import type { SavedOperation } from "../../core/action.ts";
import { L1_LOCK, WALLET_LOCK } from "./plan.ts";
import { stepsOf } from "./reports/steps.ts";

const staysOffL1 = ({ kind, layer }: AnyStep): boolean =>
  kind === "unlock" || kind === "lock" || (kind === "send_assets" && layer === "satoshinet");

export const locksFor = (steps: AnyStep[]): string[] => [WALLET_LOCK, ...(steps.every(staysOffL1) ? [] : [L1_LOCK])];

export function needsLock({ tree }: SavedOperation, lock: string, all: string[]): boolean {
  const { claim, stepInput, attempt, state } = stepsOf(tree).at(-1) ?? {};
  // A penalty or a sweep can wait for days and conflicts with no other operation.
  if (claim) return false;
  // The wallet has done its part of an L1 payment that is in the mempool, and SatoshiNet spends none of its coins.
  const isBroadcast =
    stepInput?.step.kind === "send_assets" &&
    state !== "needsOperator" &&
    !!attempt?.status?.found &&
    attempt.status.trackedTxs.every(({ visible }) => visible);
  return !(lock === WALLET_LOCK && all.includes(L1_LOCK) && isBroadcast);
}
