import { EngineError, type Refusal } from "../common/errors.ts";
import type { Transaction } from "../store/store.ts";
import { awaitApproval, reasonsToAsk, waitingUnderKey } from "./approvals.ts";
import { policyRefusals, transactWithPrices } from "./budget.ts";
import type { EngineCore } from "./core.ts";
import { publish } from "./events/outbox.ts";
import { noteHoldings } from "./history/differences.ts";
import { endOfHistory } from "./history/pages.ts";
import { executedUnderKey } from "./idempotency.ts";
import { viewOf } from "./intent-view.ts";
import { lastingRefusals, loadIntent, saveIntent, type IntentRecord } from "./intents.ts";
import { busyRefusals, holdersOf } from "./locks.ts";
import { intentTtlOf } from "./policy/schema.ts";
import { draftOf, requestOf, type Asked } from "./proposal.ts";
import { writeReceipt } from "./receipts.ts";

/** With no operation of the engine's in its way, there is no turn that it could wait for. */
const withoutRetry = ({ retryable: _retryable, ...refusal }: Refusal): Refusal => refusal;

/** The intent that an equal request under the same key has started, or that waits for a person. */
async function earlierIntent(
  core: EngineCore,
  tx: Transaction,
  request: Asked["request"],
): Promise<IntentRecord | null> {
  const id = (await executedUnderKey(tx, request)) ?? (await waitingUnderKey(tx, request, core.clock.now()));
  return id === null ? null : loadIntent(tx, id);
}

/** Lists an intent for a person, and queues the event that tells them. `false` when it is listed already. */
async function askForApproval(core: EngineCore, tx: Transaction, intent: IntentRecord): Promise<boolean> {
  if (!(await awaitApproval(tx, intent, core.clock.now()))) return false;
  const { intent_id, action, summary, network, expires_at, approval, review } = viewOf(core, intent);
  await publish(tx, core.clock, "approval_required", {
    intent_id,
    action,
    summary,
    network,
    expires_at,
    approval,
    review,
  });
  return true;
}

/** For an intent that has come to need a person since it was prepared, because the policy has changed. */
export async function noteApprovalRequired(core: EngineCore, intent: IntentRecord, error: unknown): Promise<void> {
  if (!(error instanceof EngineError) || error.code !== "approval_required" || intent.partOf) return;
  if (await core.store.transact((tx) => askForApproval(core, tx, intent)))
    core.announce("approval_required", viewOf(core, intent));
}

/** Plans an action on live evidence, and saves the plan as an intent. Nothing is sent. `ownKey` is an idempotency key of the engine's. */
export async function prepare(core: EngineCore, name: string, given: unknown, ownKey?: string): Promise<IntentRecord> {
  const asked = await requestOf(core, name, given);
  const { request } = asked;
  request.idempotencyKey = ownKey ?? request.idempotencyKey;
  const [earlier, readFrom] = await core.store.transact(
    async (tx) => [await earlierIntent(core, tx, request), await endOfHistory(tx)] as const,
  );
  if (earlier) return earlier;

  const { draft, holdings, quoteEndsAt } = await draftOf(core, asked);
  const { intent, asks } = await transactWithPrices(core, draft.spending, async (tx, prices) => {
    // Another caller may have executed the same request while this one was being planned. Return that intent, or this
    // one would be refused for a lock that its own operation holds.
    const twin = await earlierIntent(core, tx, request);
    if (twin) return { intent: twin, asks: false };
    const holders = await holdersOf(tx, draft);
    const displaced = draft.standing === "rescue" ? [...new Set(holders.map(({ operationId }) => operationId))] : [];
    const [displaces = null, ...alsoDisplaces] = displaced;
    const takeover = displaced.map((id) => `It takes the wallet over from the unfinished operation ${id}.`);
    const held = draft.standing === "ordinary" ? await busyRefusals(core, tx, draft.action, holders) : [];
    // The action may have noticed the lock holder's work itself, and refused under the same rule. The lock's refusal
    // also names the operation, so only that one is kept.
    const own = draft.refusals
      .filter(({ rule, retryable }) => !(retryable && held.some((it) => it.rule === rule)))
      .map((it) => (held.length > 0 ? it : withoutRetry(it)));
    const refusals = [...(await policyRefusals(core, tx, draft, prices, null)), ...held, ...own];
    const judged = {
      ...draft,
      refusals,
      displaces,
      ...(alsoDisplaces.length > 0 && { alsoDisplaces }),
      approval: [...draft.approval, ...takeover],
    };
    const waitsForPerson = lastingRefusals(judged).length === 0 && reasonsToAsk(core, judged).length > 0;
    const ttlMs = intentTtlOf(core.policy().file, waitsForPerson) * 1000;
    const saved = await saveIntent(tx, { ...judged, expiresAt: Math.min(core.clock.now() + ttlMs, quoteEndsAt) });
    const status = refusals.length > 0 ? "refused" : "prepared";
    await writeReceipt(tx, { intent: saved, status, approval: "none", refusals }, core);
    await noteHoldings(core, tx, holdings, readFrom);
    return { intent: saved, asks: waitsForPerson && refusals.length === 0 && (await askForApproval(core, tx, saved)) };
  });
  if (asks) core.announce("approval_required", viewOf(core, intent));
  return intent;
}
