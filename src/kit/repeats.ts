import { z } from "zod";
import { findRun } from "../runtime/records.ts";
import { table } from "../store/store.ts";
import type { Desk } from "./desk.ts";
import { digestOf, sha256 } from "./digest.ts";
import { executedUnderKey } from "./idempotency.ts";
import { loadIntent, operationIdOf, type IntentRecord } from "./intents.ts";
import { prepare, requestOf } from "./prepare.ts";

/** By the digest of a request's terms: how many such operations have ended, and how the latest stands with its caller. */
const repeats = table("repeats", z.object({ round: z.int(), intentId: z.string().nullable(), answered: z.boolean() }));

export interface Repeatable {
  intent: IntentRecord;
  /** To be called once the caller has been told of the operation. */
  answered: () => Promise<void>;
}

/**
 * `prepare` for callers that have no idempotency key. A request is the same as an earlier one with equal terms while
 * that is unfinished, waits for approval, or has never been answered.
 */
export async function prepareRepeatable<Context>(
  desk: Desk<Context>,
  name: string,
  input: object,
): Promise<Repeatable> {
  const { request } = await requestOf(desk, name, input);
  if (request.idempotencyKey !== null)
    return { intent: await prepare(desk, name, input), answered: () => Promise.resolve() };
  const digest = sha256(digestOf(request));
  const keyOf = (round: number): string => `repeat ${digest} ${round}`;
  const { round, earlier } = await desk.store.transact(async (tx) => {
    const last = (await tx.recall(repeats, digest)) ?? { round: 0, intentId: null, answered: false };
    const executed = await executedUnderKey(tx, { ...request, idempotencyKey: keyOf(last.round) });
    if (executed && last.answered && (await findRun(tx, operationIdOf(executed)))?.tree.root.done) {
      tx.archive(repeats, digest, { round: last.round + 1, intentId: null, answered: false });
      return { round: last.round + 1, earlier: null };
    }
    const waiting = !executed && last.intentId ? await loadIntent(tx, last.intentId) : null;
    return { round: last.round, earlier: waiting && desk.clock.now() < waiting.expiresAt ? waiting : null };
  });
  const intent = earlier ?? (await prepare(desk, name, { ...input, idempotency_key: keyOf(round) }));
  const note = (answered: boolean): Promise<void> =>
    desk.store.transact(async (tx) => {
      if (((await tx.recall(repeats, digest))?.round ?? 0) === round)
        tx.archive(repeats, digest, { round, intentId: intent.id, answered });
    });
  if (intent.refusals.length === 0) await note(false);
  return { intent, answered: () => note(true) };
}
