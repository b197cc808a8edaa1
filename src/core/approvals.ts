import { z } from "zod";
import { digestOf } from "../common/digest.ts";
import { EngineError, refused } from "../common/errors.ts";
import { table, type Transaction } from "../store/store.ts";
import type { EngineCore } from "./core.ts";
import { startedBy } from "./idempotency.ts";
import { expiryRefusals, isProtective, lastingRefusals, loadIntent, macOf, type IntentRecord } from "./intents.ts";
import { largeAmounts, mayGoUnattended, unnamedAssets } from "./policy/evaluate.ts";

/**
 * By intent id. That id is a MAC of the input and the expiry, and starts one operation at most, so an approval cannot
 * be reused.
 */
const approvals = table("approvals", z.object({ mac: z.string() }));

/** By intent id. Unlike an approval it has no MAC, since a forged rejection moves no money. */
const rejections = table("rejections", z.object({ version: z.literal(1), withdrawn: z.literal(true).optional() }));

/** The intents that need a person and have not started, by `slotOf`. */
const waiting = table(
  "awaiting_approval",
  z.object({ format: z.literal("stp.awaiting/v1"), slot: z.string(), intentId: z.string(), expiresAt: z.number() }),
);

/** They are live state, which every process reads. */
const WAITING_MAX = 500;

type Keyed = Pick<IntentRecord, "action" | "terms" | "idempotencyKey">;

/** Requests with equal key and terms share a slot, so that a caller who asks again gets the intent that the person sees. */
const slotOf = ({ id = "", action, terms, idempotencyKey }: Keyed & { id?: string }): string =>
  idempotencyKey === null ? id : digestOf({ action, terms, idempotencyKey });

/** Why a person must approve an intent, under the policy as it stands now. */
export function reasonsToAsk(
  core: Pick<EngineCore, "policy" | "registry">,
  {
    action,
    approval,
    standing,
    spending,
    live,
    chain,
  }: Pick<IntentRecord, "action" | "approval" | "standing" | "spending" | "live" | "chain">,
): string[] {
  const policy = core.policy();
  const isLive = live === true || core.registry.packOf(action)?.policy?.isLive?.(policy.file, spending);
  const real = policy.mainnet
    ? ["This moves real money, on mainnet."]
    : isLive
      ? [`This may move real money: the engine cannot prove that ${chain} is play money.`]
      : [];
  const general = [
    ...(policy.humanApproval ? ["The policy asks for human_approval."] : []),
    ...(mayGoUnattended(policy, spending) ? [] : real),
    ...(isProtective({ standing }) ? [] : largeAmounts(policy, spending)),
  ];
  return [...(standing === "urgent" ? [] : general), ...unnamedAssets(policy, spending), ...approval];
}

/** Lists an intent as waiting for a person. `false` when it, or an equal request, already is. */
export async function awaitApproval(tx: Transaction, intent: IntentRecord, now: number): Promise<boolean> {
  const rows = await tx.list(waiting);
  const [slot, current] = [slotOf(intent), rows.filter(({ expiresAt }) => now < expiresAt)];
  for (const row of rows) if (!current.includes(row)) tx.delete(waiting, row.slot);
  if (current.some((row) => row.slot === slot)) return false;
  if (current.length >= WAITING_MAX)
    throw new EngineError(
      "error",
      `${WAITING_MAX} intents already wait for a person. Execute or reject some first. To list them: stp approvals`,
    );
  tx.put(waiting, slot, { format: "stp.awaiting/v1", slot, intentId: intent.id, expiresAt: intent.expiresAt });
  return true;
}

export const endWaiting = (tx: Transaction, intent: IntentRecord): void => tx.delete(waiting, slotOf(intent));

/** The intent of an equal request that waits for a person, or that one has approved and nobody has executed. */
export async function waitingUnderKey(tx: Transaction, request: Keyed, now: number): Promise<string | null> {
  const row = request.idempotencyKey === null ? undefined : await tx.get(waiting, slotOf(request));
  return row && now < row.expiresAt ? row.intentId : null;
}

/** The intents that wait for a person's answer, oldest first. */
export async function unanswered(tx: Transaction, now: number): Promise<IntentRecord[]> {
  const intents: IntentRecord[] = [];
  for (const { intentId, expiresAt } of await tx.list(waiting))
    if (now < expiresAt && !(await isApproved(tx, intentId))) intents.push(await loadIntent(tx, intentId));
  return intents;
}

export const saveApproval = async (tx: Transaction, intentId: string): Promise<void> =>
  tx.archive(approvals, intentId, { mac: await macOf(tx, `approved ${intentId}`) });

export function deleteAnswers(tx: Transaction, intentId: string): void {
  tx.deleteArchived(approvals, intentId);
  tx.deleteArchived(rejections, intentId);
}

export async function isApproved(tx: Transaction, intentId: string): Promise<boolean> {
  const approval = await tx.getArchived(approvals, intentId);
  return !!approval && approval.mac === (await macOf(tx, `approved ${intentId}`));
}

export const isRejected = async (tx: Transaction, intentId: string): Promise<boolean> =>
  !!(await tx.getArchived(rejections, intentId));

export const approvalDenied = (): EngineError =>
  new EngineError(
    "approval_denied",
    "A person declined this intent, so it will never be sent. Prepare a new one only if they ask for it.",
  );

export async function requireNotRejected(tx: Transaction, intentId: string): Promise<void> {
  const rejection = await tx.getArchived(rejections, intentId);
  if (rejection?.withdrawn)
    throw new EngineError("approval_denied", "This intent was cancelled, so it will never be sent.");
  if (rejection) throw approvalDenied();
}

export function approve(core: Pick<EngineCore, "store" | "clock">, intentId: string): Promise<void> {
  return core.store.transact(async (tx) => {
    const intent = await loadIntent(tx, intentId);
    await requireNotRejected(tx, intentId);
    const refusals = [...lastingRefusals(intent), ...expiryRefusals(intent, core.clock)];
    if (refusals.length > 0) throw refused(refusals);
    await saveApproval(tx, intentId);
  });
}

/** A no is final, and outweighs an earlier yes. `false` when it comes too late, because the intent has started. */
export function reject(core: Pick<EngineCore, "store">, intentId: string, withdrawn?: true): Promise<boolean> {
  return core.store.transact(async (tx) => {
    const intent = await loadIntent(tx, intentId);
    if (await startedBy(tx, intent)) return false;
    tx.archive(rejections, intent.id, { version: 1, withdrawn });
    endWaiting(tx, intent);
    return true;
  });
}

export const approvalRequired = (intentId: string, reasons: string[]): EngineError =>
  new EngineError(
    "approval_required",
    `${reasons.join(" ")} A person must approve it, at a terminal: stp approve ${intentId}`,
  );
