import pMap from "p-map";
import type { Cleared, Prepared, Turn } from "../../../machines/payments/turn.ts";
import { refusal } from "../../../machines/refusal.ts";
import { EngineError, messageOf, plainText, refused } from "../../common/errors.ts";
import type { Transaction } from "../../store/store.ts";
import { isApproved, reasonsToAsk, saveApproval } from "../approvals.ts";
import { releaseShare } from "../budget.ts";
import { cancellationRefusals } from "../cancellations.ts";
import { intentIdOf, operationIdOf, saveIntent } from "../intents.ts";
import type { OpenCore } from "../open.ts";
import { findOperation, intentOf } from "../operation-status.ts";
import type { EffectCall } from "../pack.ts";
import { intentTtlOf } from "../policy/schema.ts";
import type { Draft } from "../proposal.ts";
import { writeReceipt } from "../receipts.ts";
import type { PaymentsPlan, PlannedPayment } from "./model.ts";
import { callerKeyOf, isMade, latestFor, notePayment, repeatRefusals, standingOf } from "./once.ts";
import { AT_ONCE, draftFor } from "./requests.ts";

// The effects of a payment's turn. They report what they find, and the plan's machine decides on it.

/** One payment of one run of a plan. */
interface Part extends PlannedPayment {
  index: number;
  planId: string;
  planKey: string;
  planIntentId: string;
}

async function partsOf(core: OpenCore, planId: string): Promise<(index: number) => Part> {
  const { id: planIntentId, plan } = intentOf(await findOperation(core.store, planId));
  const { key: planKey, payments } = plan as PaymentsPlan;
  return (index) => ({ ...(payments[index] as PlannedPayment), index, planId, planKey, planIntentId });
}

async function turnOf(core: OpenCore, tx: Transaction, { index, planId, planKey, payment }: Part): Promise<Turn> {
  const report = await latestFor(core, tx, planKey, payment);
  return { index, latest: report && { standing: standingOf(report), ofThisRun: report.planId === planId } };
}

function failed(error: unknown): Required<Pick<Turn, "failure">> {
  const { code = "error", refusals = [] } = error instanceof EngineError ? error : {};
  return { failure: { code, message: plainText(messageOf(error)), refusals } };
}

async function savePrepared(core: OpenCore, tx: Transaction, part: Part, draft: Draft): Promise<Prepared> {
  const { index, planId, planKey, planIntentId, share, approval } = part;
  const intent = await saveIntent(tx, {
    ...{ ...draft, displaces: null, idempotencyKey: `payment ${planId} ${index}` },
    partOf: { planId, key: callerKeyOf(planKey) },
    expiresAt: core.clock.now() + intentTtlOf(core.policy().file, false) * 1000,
  });
  const { action, paramsDigest, expiresAt, nonce, refusals, spending } = intent;
  const status = refusals.length > 0 ? "refused" : "prepared";
  await writeReceipt(tx, { intent, status, approval: "none", refusals }, core);
  return {
    ...{ intent: { action, paramsDigest, expiresAt, nonce }, refusals, amounts: spending.amounts, share },
    ...{ reasonsToAsk: reasonsToAsk(core, intent), ownReasons: intent.approval },
    approvedReasons: (await isApproved(tx, planIntentId)) ? approval : null,
  };
}

/** Has their packs plan these payments afresh. A repeat of this only leaves intents that nothing can execute. */
export async function preparePayments(
  indexes: number[],
  core: OpenCore,
  { operationId, signal }: EffectCall,
): Promise<Turn[]> {
  const drafted = await pMap(
    indexes.map(await partsOf(core, operationId)),
    async (part) => {
      signal.throwIfAborted();
      return [part, await draftFor(core, part.payment).catch(failed)] as const;
    },
    { concurrency: AT_ONCE },
  );
  return core.store.transact(async (tx) => {
    const turns: Turn[] = [];
    for (const [part, draft] of drafted) {
      const found = "failure" in draft ? draft : { prepared: await savePrepared(core, tx, part, draft) };
      turns.push({ ...(await turnOf(core, tx, part)), ...found });
    }
    return turns;
  });
}

const TAKEN_OVER = refusal("TAKEN_OVER", "this run", "another", "Another run of the plan has taken this payment over.");

/** The checks that another process could make untrue at any moment, so they land with the start or not at all. */
async function claim(core: OpenCore, tx: Transaction, part: Part, intentId: string, approved: boolean): Promise<void> {
  const { planId, planKey, payment, share } = part;
  // A driver that was taken over may still be running, after its plan has ended and another run has begun.
  const isTakenOver = !(await releaseShare(tx, planId, share)) || isMade(await latestFor(core, tx, planKey, payment));
  const refusals = [
    ...(isTakenOver ? [TAKEN_OVER] : []),
    ...(await cancellationRefusals(tx, planId)),
    ...(await repeatRefusals(core, tx, planKey, payment)),
  ];
  if (refusals.length > 0) throw refused(refusals);
  if (approved) await saveApproval(tx, intentId);
  await notePayment(tx, planKey, payment, operationIdOf(intentId));
}

/** Starts these payments of a plan. An intent starts one operation at most, however often this is called. */
export async function startPayments(
  cleared: Cleared[],
  core: OpenCore,
  { operationId, signal }: EffectCall,
): Promise<Turn[]> {
  const partAt = await partsOf(core, operationId);
  // They start one after another, and none is to expire while it waits for those before it.
  const queuedAt = core.clock.now();
  const turns: Turn[] = [];
  for (const it of cleared) {
    signal.throwIfAborted();
    const part = partAt(it.index);
    const intentId = await core.store.transact((tx) => intentIdOf(tx, it.intent));
    const outcome = await core.operations
      .start(intentId, {}, signal, { queuedAt, claim: (tx) => claim(core, tx, part, intentId, it.approved) })
      .then(() => ({}), failed);
    // An error can come after the operation was saved, so the store says whether it has started.
    turns.push({ ...(await core.store.transact((tx) => turnOf(core, tx, part))), ...outcome });
  }
  return turns;
}
