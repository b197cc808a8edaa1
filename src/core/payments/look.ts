import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Change, HeldLocks, Look, LookRequest } from "../../../machines/payments/rules.ts";
import { runs, type Run } from "../../runtime/tables.ts";
import type { Transaction } from "../../store/store.ts";
import { cancellations } from "../cancellations.ts";
import { holdersOf } from "../locks.ts";
import type { OpenCore } from "../open.ts";
import { reportOf, requireRun, type OperationReport } from "../operation-status.ts";
import type { EffectCall } from "../pack.ts";
import { standingOf } from "./once.ts";

/** Each look is a saved step of a large plan, so one that finds nothing new goes on looking for this long. */
const PATIENCE_MS = 20_000;
const POLL_MS = 250;

/** An operation that has halted here is as stuck as one that asks for a person. */
function reportHere(core: OpenCore, run: Run): OperationReport {
  const [report, halted] = [reportOf(core, run), run.tree.root.done ? null : core.operations.whyHalted(run)];
  return halted ? { ...report, outcome: "needs_operator", nextCheck: `It has halted: ${halted}` } : report;
}

async function read(
  core: OpenCore,
  tx: Transaction,
  planId: string,
  { open, locks }: LookRequest,
): Promise<Look & { holders: string[] }> {
  const changes: Change[] = [];
  for (const { index, state, operationId } of open) {
    const standing = standingOf(reportHere(core, await requireRun(tx, operationId)));
    if (standing.state !== state) changes.push({ index, ...standing });
  }
  const [held, holders]: [HeldLocks, string[]] = [{}, []];
  for (const { lock, operationId } of await holdersOf(tx, { locks })) {
    const run = await tx.get(runs, operationId);
    const stuck = !!run && reportHere(core, run).outcome === "needs_operator";
    held[lock] = { operationId, stuck };
    if (!stuck) holders.push(operationId);
  }
  return { changes, held, holders, cancelled: !!(await tx.get(cancellations, planId)) };
}

/** Reads how a plan's payments and locks stand. It drives their operations meanwhile, since their own process may have died. */
export async function look(request: LookRequest, core: OpenCore, { operationId, signal }: EffectCall): Promise<Look> {
  const { open, recheck, patient } = request;
  const resting = new Set<Promise<unknown>>();
  async function drive(id: string, isStopped = false): Promise<void> {
    const driving = await core.operations.drive(id, isStopped ? { type: "RECHECK" } : undefined).catch(() => null);
    await driving?.taken.catch(() => undefined);
    const rested: Promise<unknown> = Promise.allSettled([driving?.rested]).then(() => resting.delete(rested));
    if (driving) resting.add(rested);
  }
  for (const { operationId: id, state } of open)
    if (state !== "stopped" || recheck) await drive(id, state === "stopped");
  const until = performance.now() + (patient ? PATIENCE_MS : 0);
  for (let isFirst = true; ; isFirst = false) {
    const began = performance.now();
    const { holders, ...found } = await core.store.transact((tx) => read(core, tx, operationId, request));
    const isNew =
      found.changes.length > 0 || found.cancelled !== request.cancelled || !isDeepStrictEqual(found.held, request.held);
    if (isNew || performance.now() >= until) return found;
    // Reading hundreds of operations takes long, and must leave the store to their own steps most of the time.
    const pauseMs = Math.max(POLL_MS, 4 * (performance.now() - began));
    for (const id of isFirst ? holders : []) await drive(id);
    await Promise.race([setTimeout(pauseMs), ...resting]);
    signal.throwIfAborted();
  }
}
