import { z } from "zod";
import type { CallsPlan } from "../../../../machines/evm/plan.ts";
import { digestOf, sha256 } from "../../../common/digest.ts";
import type { OperationAction } from "../../../core/action.ts";
import { executedUnderKey } from "../../../core/idempotency.ts";
import { loadIntent, operationIdOf } from "../../../core/intents.ts";
import { findRun } from "../../../runtime/tables.ts";
import { table } from "../../../store/store.ts";
import type { Connection } from "../connection.ts";

// Where an allowance is short, Sato Kit prepares only the approval, and its callers then prepare the same request again
// for the swap. One operation of ours does both, so that second request must get the first one's operation.

/** By the digest of a request: how many equal ones came before, and whether the latest has been asked for a second time. */
const rounds = table(
  "exchange_rounds",
  z.object({ format: z.literal("stp.exchange/v1"), round: z.int(), repeated: z.boolean() }),
);

/** Such a caller prepares again as soon as its approval is mined. */
const SOON_MS = 600_000;

/** How the engine's own calls and a hand-off end when they have not swapped. */
const NOTHING_MOVED: unknown[] = ["failed", "refused"];

/** It applies to requests with no key under a `sato.policy/v1` file, which is how a caller is known to be Sato Kit's. */
export const identifyExchange =
  (action: string) =>
  async (
    input: object,
    callerKey: string | null,
    { host }: Connection,
  ): ReturnType<NonNullable<OperationAction["identify"]>> => {
    const terms = { ...input };
    if (callerKey !== null || host.policy().schema !== "sato.policy/v1") return { terms, idempotencyKey: callerKey };
    const digest = sha256(digestOf({ action, terms }));
    const keyOf = (round: number): string => `exchange ${digest} ${round}`;
    return host.store.transact(async (tx) => {
      const { round = 0, repeated = false } = (await tx.getArchived(rounds, digest)) ?? {};
      const intentId = await executedUnderKey(tx, { action, terms, idempotencyKey: keyOf(round) });
      if (intentId === null) return { terms, idempotencyKey: keyOf(round) };
      const [{ plan }, run] = [await loadIntent(tx, intentId), await findRun(tx, operationIdOf(intentId))];
      const isRecent =
        !!run &&
        !NOTHING_MOVED.includes(run.tree.root.value) &&
        (!run.tree.root.done || host.clock.now() < run.updatedAt + SOON_MS);
      const isSecond = !repeated && isRecent && (plan as CallsPlan).steps.length > 1;
      const next = { round: isSecond ? round : round + 1, repeated: isSecond };
      tx.archive(rounds, digest, { format: "stp.exchange/v1", ...next });
      return { terms, idempotencyKey: keyOf(next.round) };
    });
  };
