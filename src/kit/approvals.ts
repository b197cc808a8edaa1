import { z } from "zod";
import { EngineError, refused } from "../errors.ts";
import { table, type Transaction } from "../store/store.ts";
import type { Desk } from "./desk.ts";
import { expiryRefusals, loadIntent, macOf, type IntentRecord } from "./intents.ts";
import { unnamedAssets } from "./mandate.ts";

/** By intent id, which covers the terms and the expiry, and starts one operation at most. */
const approvals = table("approvals", z.object({ mac: z.string() }));

/** Why a person must approve an intent, under the policy as it stands now. */
export const reasonsToAsk = (
  desk: Pick<Desk, "mandate">,
  intent: Pick<IntentRecord, "approval" | "standing" | "spending">,
): string[] => [
  ...(intent.standing === "urgent" ? [] : desk.mandate().approval),
  ...unnamedAssets(desk.mandate(), intent.spending),
  ...intent.approval,
];

export async function isApproved(tx: Transaction, intentId: string): Promise<boolean> {
  const approval = await tx.recall(approvals, intentId);
  return !!approval && approval.mac === (await macOf(tx, `approved ${intentId}`));
}

export function approve(desk: Pick<Desk, "store" | "clock">, intentId: string): Promise<void> {
  return desk.store.transact(async (tx) => {
    const intent = await loadIntent(tx, intentId);
    const refusals = [...intent.refusals, ...expiryRefusals(intent, desk.clock)];
    if (refusals.length > 0) throw refused(refusals);
    tx.archive(approvals, intentId, { mac: await macOf(tx, `approved ${intentId}`) });
  });
}

export const approvalRequired = (intentId: string, reasons: string[]): EngineError =>
  new EngineError(
    "approval_required",
    `${reasons.join(" ")} A person must approve it, at a terminal: stp approve ${intentId}`,
  );
