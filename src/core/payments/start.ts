import { grouped, lt } from "../../../machines/amount.ts";
import type { Change, Standing } from "../../../machines/payments/rules.ts";
import { refusal, type Refusal } from "../../../machines/refusal.ts";
import { EngineError, messageOf, plainText, refused } from "../../common/errors.ts";
import type { Transaction } from "../../store/store.ts";
import { notApproved } from "../admission.ts";
import { isApproved, reasonsToAsk, saveApproval } from "../approvals.ts";
import { releaseShare } from "../budget.ts";
import { cancellationRefusals } from "../cancellations.ts";
import { CALLER, lastingRefusals, operationIdOf, saveIntent, type IntentRecord } from "../intents.ts";
import type { OpenCore } from "../open.ts";
import { findOperation, intentOf, statusOf } from "../operation-status.ts";
import type { EffectCall } from "../pack.ts";
import { intentTtlOf } from "../policy/schema.ts";
import type { Draft } from "../proposal.ts";
import { writeReceipt } from "../receipts.ts";
import type { PaymentsPlan, PlannedPayment } from "./model.ts";
import { latestFor, leftUnpaid, notePayment, repeatRefusals, standingOf } from "./once.ts";
import { draftFor } from "./requests.ts";

/** One payment of one run of a plan. */
interface Part extends PlannedPayment {
  index: number;
  planId: string;
  planKey: string;
  planIntentId: string;
}

const overShare = ({ share }: Part, { spending }: Draft): Refusal[] =>
  Object.entries(spending.amounts).flatMap(([asset, amount]) => {
    const most = share[asset] ?? "0";
    const message = `It now comes to ${grouped(amount)} ${asset} with fees, and the plan allowed it ${grouped(most)}.`;
    return lt(most, amount) ? refusal("ABOVE_PLAN", most, amount, message) : [];
  });

/** The plan's approval covers a payment that is within its share, and that gives a person nothing new to weigh. */
async function claim(core: OpenCore, tx: Transaction, part: Part, intent: IntentRecord): Promise<void> {
  const { planId, planKey, planIntentId, payment } = part;
  const isCovered = (await isApproved(tx, planIntentId)) && intent.approval.every((it) => part.approval.includes(it));
  const [reason] = isCovered ? [] : reasonsToAsk(core, intent).reverse();
  const refusals = [
    ...(await cancellationRefusals(tx, planId)),
    ...(await repeatRefusals(core, tx, planKey, payment)),
    ...(reason ? [notApproved(`${reason} No person has approved that.`)] : []),
  ];
  if (refusals.length > 0) throw refused(refusals);
  // A driver that was taken over may still be running, after its plan has ended and another run has begun.
  if (!(await releaseShare(tx, planId, part.share)) || !leftUnpaid(await latestFor(core, tx, planKey, payment)))
    throw new EngineError("error", "Another run of the plan has taken this payment over.");
  if (isCovered) await saveApproval(tx, intent.id);
  notePayment(tx, planKey, payment, operationIdOf(intent.id));
}

async function startPayment(core: OpenCore, part: Part, signal: AbortSignal): Promise<Standing> {
  const { planId, planKey, payment, index } = part;
  const latest = await core.store.transact((tx) => latestFor(core, tx, planKey, payment));
  // After a crash, this run may have started it already.
  if (latest && (latest.planId === planId || !leftUnpaid(latest))) return standingOf(latest);
  const draft = await draftFor(core, payment);
  const [why] = [...lastingRefusals(draft), ...overShare(part, draft), ...draft.refusals];
  if (why) return { state: why.retryable ? "waiting" : "unpaid", refusal: why };
  const intent = await core.store.transact(async (tx) => {
    const saved = await saveIntent(tx, {
      ...{ ...draft, displaces: null, idempotencyKey: `payment ${planId} ${index}` },
      partOf: { planId, key: planKey.startsWith(CALLER) ? planKey.slice(CALLER.length) : null },
      expiresAt: core.clock.now() + intentTtlOf(core.policy().file, false) * 1000,
    });
    await writeReceipt(tx, { intent: saved, status: "prepared", approval: "none" }, core);
    return saved;
  });
  const { id } = await core.operations.start(intent.id, {}, signal, { claim: (tx) => claim(core, tx, part, intent) });
  return standingOf(await statusOf(core, id));
}

/** How a payment stands that could not start. A busy lock is waited for, and an error is tried again a few times. */
function unstarted(error: unknown): Standing {
  const { code = "error", refusals = [] } = error instanceof EngineError ? error : {};
  const [why] = lastingRefusals({ refusals });
  if (refusals.length > 0) return why ? { state: "unpaid", refusal: why } : { state: "waiting" };
  const failure = refusal("NOT_STARTED", "started", "not started", plainText(messageOf(error)));
  return { state: code === "error" ? "waiting" : "unpaid", refusal: failure };
}

/** Starts these payments of a plan, each at most once however often this is called. */
export async function startPayments(
  indexes: number[],
  core: OpenCore,
  { operationId: planId, signal }: EffectCall,
): Promise<Change[]> {
  const { id: planIntentId, plan } = intentOf(await findOperation(core.store, planId));
  const { key: planKey, payments } = plan as PaymentsPlan;
  const changes: Change[] = [];
  for (const index of indexes) {
    signal.throwIfAborted();
    const part = { ...(payments[index] as PlannedPayment), index, planId, planKey, planIntentId };
    const standing = await startPayment(core, part, signal).catch(async (error: unknown) => {
      // An error can come after the operation was saved, so the store decides whether it has started.
      const latest = await core.store.transact((tx) => latestFor(core, tx, planKey, part.payment));
      return latest && (latest.planId === planId || !leftUnpaid(latest)) ? standingOf(latest) : unstarted(error);
    });
    changes.push({ index, ...standing });
  }
  return changes;
}
