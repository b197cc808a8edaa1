import { isDeepStrictEqual } from "node:util";
import type { Decision } from "../../../machines/stp/model/attempt.ts";
import { claimantOf } from "../../../machines/stp/model/step.ts";
import { overchargeOf } from "../../../machines/stp/rules/overcharge.ts";
import { isNegotiated, STEP_RULES } from "../../../machines/stp/rules/steps/index.ts";
import {
  abandonedRequests,
  checkpoints,
  txOwners,
  possibleRevocations,
  earlierGenerations,
  overcharges,
  refusedOpenings,
} from "./evidence/tables.ts";
import type { SavedOperation } from "../../core/action.ts";
import type { Tree } from "../../runtime/tree.ts";
import type { Transaction } from "../../store/store.ts";
import { metUnlistedChannel, stepsOf, tookNoEffect, type StepProgress } from "./reports/steps.ts";

const claimedBy = (progress: StepProgress | undefined): string[] =>
  progress?.attempt?.status?.found
    ? progress.attempt.status.txs.map(({ txid }) => txid)
    : progress?.adopted
      ? [progress.adopted]
      : [];

/** What a request may do to the channel is on record before it leaves, and struck out if it certainly did nothing. */
async function noteRequest(tx: Transaction, progress: StepProgress, was: StepProgress | undefined): Promise<void> {
  const sent = progress.attempts > (was?.attempts ?? 0);
  const attempt = sent ? progress.attempt : was?.attempt;
  const dropped = progress.attempt?.request.id !== attempt?.request.id;
  if (!attempt || !(sent || dropped || tookNoEffect(progress))) return;
  const { id: requestId, step, channelId } = attempt.request;
  const height = attempt.baseline.channel?.height;
  if (height !== undefined && isNegotiated(step) && step.kind !== "close") {
    if (sent)
      tx.put(possibleRevocations, requestId, {
        requestId,
        height: height + (STEP_RULES[step.kind].commitHeightIncrease(step) ?? 1) - 1,
      });
    // A Core Node that shows no trace of a request may still have kept its revocation secret.
    else if (dropped) tx.delete(possibleRevocations, requestId);
  }
  const generations =
    STEP_RULES[step.kind].needs === "no_channel" && channelId && (await tx.get(earlierGenerations, channelId));
  if (generations) tx.put(earlierGenerations, channelId, { ...generations, succeeded: sent });
  // A rebuilding starts a new generation on a channel point that nothing has spent.
  const checkpoint = step.kind === "rebuild" && channelId && (await tx.get(checkpoints, channelId));
  if (checkpoint) tx.put(checkpoints, channelId, { ...checkpoint, ended: sent });
}

/** A lock spends none of the channel's outputs, so without the Core Node's state only this shows that the wallet missed one. */
async function noteLeftBehind(tx: Transaction, { attempt, refusals }: StepProgress): Promise<void> {
  const possible =
    attempt &&
    refusals.some(({ rule }) => rule === "WALLET_ROLLED_BACK") &&
    (await tx.get(possibleRevocations, attempt.request.id));
  if (possible) tx.put(possibleRevocations, possible.requestId, { ...possible, landed: true });
}

/** Saves what later operations must know of a step. Resolves to a person's decision, if the step upheld one. */
export async function recordStep(
  tx: Transaction,
  run: Pick<SavedOperation, "id" | "tree">,
  before: Tree | null,
): Promise<Decision | null> {
  const earlier = before ? stepsOf(before) : [];
  let upheld: Decision | null = null;
  for (const [index, progress] of stepsOf(run.tree).entries()) {
    const was = earlier[index];
    if (was?.ending) continue;
    await noteRequest(tx, progress, was);
    await noteLeftBehind(tx, progress);
    if (metUnlistedChannel(progress) && !(was && metUnlistedChannel(was)))
      tx.put(refusedOpenings, "wallet", { operationId: run.id });
    for (const txid of claimedBy(progress)) {
      if (!claimedBy(was).includes(txid)) tx.archive(txOwners, txid, claimantOf(progress.stepInput));
    }
    // A person has called these other payments, and is not asked about them again.
    if (progress.attempts > 0 && !was?.attempts)
      for (const txid of progress.stepInput.step.distinctFrom ?? []) tx.archive(txOwners, txid, "someone else");
    const overcharge = overchargeOf(progress);
    if (overcharge && overcharge.paid !== (was && overchargeOf(was))?.paid)
      tx.put(overcharges, run.id, { format: "stp.overcharge/v1", operationId: run.id, ...overcharge });
    for (const request of progress.abandoned) {
      const known = was?.abandoned.some(({ requestId, at }) => requestId === request.requestId && at === request.at);
      if (!known) tx.put(abandonedRequests, request.requestId, { ...request, arrived: null });
    }
    // A request that was given up and then found by its own step is no longer lost.
    const id = progress.attempt?.request.id;
    if (id && claimedBy(progress).length > 0 && !progress.attempt?.status?.replaced) tx.delete(abandonedRequests, id);
    const { resolution } = progress;
    if (resolution?.reviewed && !resolution.objection && !isDeepStrictEqual(was?.resolution, resolution))
      upheld = resolution.decision;
  }
  return upheld;
}
