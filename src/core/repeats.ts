import { z } from "zod";
import { findRun } from "../runtime/tables.ts";
import { table } from "../store/store.ts";
import type { EngineCore } from "./core.ts";
import { digestOf, sha256 } from "../common/digest.ts";
import { executedUnderKey } from "./idempotency.ts";
import { findIntent, operationIdOf, type IntentRecord } from "./intents.ts";
import { prepare } from "./prepare.ts";
import { requestOf } from "./proposal.ts";
import { intentOf } from "./operation-status.ts";

/**
 * By the digest of a request. `round` counts the equal requests that have ended, `intentId` is the current one's, and
 * `answered` is whether its caller has been told the result.
 */
const repeats = table("repeats", z.object({ round: z.int(), intentId: z.string().nullable(), answered: z.boolean() }));

/** After this long, a caller that never heard the result is taken to be asking for something new. */
const REMEMBERED_MS = 86_400_000;

/**
 * `prepare` for callers that retry by repeating the request, because they keep no intent id. With no idempotency key, a
 * request with equal input gets the earlier intent while that waits for approval, is unfinished, or has ended without
 * its caller being told. After that it is a new request.
 */
export async function prepareRepeatable(
  core: EngineCore,
  name: string,
  input: object,
): Promise<{ intent: IntentRecord; started: boolean }> {
  const { request } = await requestOf(core, name, input);
  const digest = sha256(digestOf(request));
  const keyOf = (round: number): string => request.idempotencyKey ?? `repeat ${digest} ${round}`;
  const isCurrent = ({ expiresAt }: IntentRecord): boolean => core.clock.now() < expiresAt;
  const { round, earlier, started } = await core.store.transact(async (tx) => {
    const last = (await tx.getArchived(repeats, digest)) ?? { round: 0, intentId: null, answered: false };
    const executed = await executedUnderKey(tx, { ...request, idempotencyKey: keyOf(last.round) });
    const run = executed ? await findRun(tx, operationIdOf(executed)) : undefined;
    const over = run?.tree.root.done && (last.answered || core.clock.now() > run.updatedAt + REMEMBERED_MS);
    if (over && request.idempotencyKey === null) {
      tx.archive(repeats, digest, { round: last.round + 1, intentId: null, answered: false });
      return { round: last.round + 1, earlier: null, started: false };
    }
    const id = executed ?? last.intentId;
    const intent = id ? await findIntent(tx, id) : null;
    return {
      round: last.round,
      earlier: intent && (executed || isCurrent(intent)) ? intent : null,
      started: !!executed,
    };
  });
  if (earlier) return { intent: earlier, started };
  const intent = await prepare(core, name, input, keyOf(round));
  const shared = await core.store.transact(async (tx) => {
    const last = await tx.getArchived(repeats, digest);
    if (intent.refusals.length > 0 || (last?.round ?? 0) !== round) return intent;
    // Equal requests that arrive together each prepare an intent, but only one is remembered for repeats. All must
    // return that one, or a person could approve an intent that no repeat finds.
    const twin = last?.intentId ? await findIntent(tx, last.intentId) : null;
    if (twin && isCurrent(twin)) return twin;
    tx.archive(repeats, digest, { round, intentId: intent.id, answered: !!last?.answered });
    return intent;
  });
  return { intent: shared, started };
}

/** To be called once a caller has been told that the operation's request went out, or how it ended. */
export function noteAnswered(core: Pick<EngineCore, "store">, operationId: string): Promise<void> {
  return core.store.transact(async (tx) => {
    const run = await findRun(tx, operationId);
    const [, digest, round] = /^repeat (\w+) (\d+)$/.exec((run && intentOf(run).idempotencyKey) ?? "") ?? [];
    const last = digest && (await tx.getArchived(repeats, digest));
    if (last && String(last.round) === round && !last.answered)
      tx.archive(repeats, digest, { ...last, answered: true });
  });
}
