import { z } from "zod";
import { positive, saturatingSub } from "../../../machines/amount.ts";
import { findRun, runs, started, type Run } from "../../runtime/tables.ts";
import { upgrade } from "../../runtime/upgrade.ts";
import type { Transaction } from "../../store/store.ts";
import type { Movement, Movements } from "../action.ts";
import type { EngineCore } from "../core.ts";
import { PAYMENTS_SEND, type IntentRecord } from "../intents.ts";
import { intentOf, reportOf, type OperationReport } from "../operation-status.ts";
import { callerKeyOf } from "../payments/once.ts";
import { savedOperationOf } from "../summary.ts";
import { negated, postMovements } from "./books.ts";
import { appendRecord, endsOf, PAGE_SIZE, recordsBelow, saveEnds, writeRecord } from "./pages.ts";
import { movementSchema, type HistoryEntry } from "./records.ts";

// How an operation becomes an entry of history.

/** For an action that does not itemize its own: what the policy judged, with the fees that were paid. */
function defaultMovements({ chain, spending }: IntentRecord, { moved, fees }: OperationReport): Movement[] {
  const at = { place: chain, address: "" };
  const [counterparty] = spending.recipients;
  const sent = Object.entries(moved === "all" ? spending.amounts : {}).map(([asset, most]): Movement => {
    const amount = negated(saturatingSub(most, fees?.asset === asset ? fees.limit : "0"));
    return { ...at, asset, amount, kind: "transfer", counterparty };
  });
  return [...sent, ...(fees ? [{ ...at, asset: fees.asset, amount: negated(fees.paid), kind: "fee" as const }] : [])];
}

export function movementsOf(core: Pick<EngineCore, "registry">, saved: Run, report: OperationReport): Movements {
  const intent = intentOf(saved);
  const [action, pack] = [
    core.registry.actions.find(({ id }) => id === intent.action),
    core.registry.packOf(intent.action),
  ];
  const { run, obstacle } = upgrade(saved, { machines: core.registry.machinesOf(pack), migrate: pack?.migrate });
  if (saved.abandoned || obstacle || action?.kind !== "operation") return { movements: [] };
  const { movements, unitemized } = action.movements?.(savedOperationOf(run, intent)) ?? {
    movements: defaultMovements(intent, report),
  };
  const made = z.array(movementSchema).parse(movements);
  return { movements: made.filter(({ amount }) => positive(amount.replace("-", ""))), unitemized };
}

/** A plan's own entry names no asset, recipient or transaction, so that a search finds each payment once. */
export function entryOf(run: Run, report: OperationReport, movements: Movement[] = []): HistoryEntry {
  const { action, spending, idempotencyKey, partOf } = intentOf(run);
  const { operationId, intent, outcome, moved, startedAt, updatedAt, txIds, fees, memo, planId } = report;
  const isPlan = action === PAYMENTS_SEND;
  const summary = isPlan ? `Plan: ${intent}` : intent;
  const transferred = movements.flatMap(({ kind, asset }) => (kind === "transfer" ? asset : []));
  return {
    ...{ operationId, action, summary, outcome, moved, startedAt, at: run.tree.root.done ? updatedAt : startedAt },
    assets: isPlan ? [] : [...new Set([...spending.assets, ...transferred])],
    recipients: isPlan ? [] : spending.recipients,
    txIds: isPlan ? [] : txIds,
    fees: fees && positive(fees.paid) ? { [fees.asset]: fees.paid } : {},
    ...{
      memo: memo ?? null,
      key: partOf ? partOf.key : callerKeyOf(idempotencyKey),
      planId: planId ?? null,
      movements,
    },
  };
}

export async function recordFinished(
  core: EngineCore,
  tx: Transaction,
  run: Run,
  report: OperationReport,
): Promise<void> {
  const made = movementsOf(core, run, report);
  const isUnknown = report.moved === "unknown" || positive(report.fees?.unread ?? "0");
  await postMovements(tx, run.id, made, isUnknown && report.action !== PAYMENTS_SEND ? intentOf(run).chain : null);
  await appendRecord(tx, { entry: entryOf(run, report, made.movements) });
}

/**
 * Adds the operations that ended before the store had a history. It is done on first use and not when the store opens,
 * since it may be long and must not delay a watcher. A run that is cut short goes on where it stopped.
 */
export async function addEarlierOperations(core: EngineCore): Promise<void> {
  const { store } = core;
  const begun = await store.transact(async (tx) => {
    const row = await endsOf(tx);
    if (row.earlier === 0) return null;
    saveEnds(tx, row);
    return { row, ids: (await tx.readLog(started)).slice(0, row.earlier).map(({ id }) => id) };
  });
  if (!begun) return;
  // An operation that is not finished at this point is added by its own last step.
  const open = await store.transact(async (tx) => (await tx.list(runs)).map(({ id }) => id));
  const missing = new Set(begun.ids.filter((id) => !open.includes(id)));
  for await (const record of recordsBelow(store, Infinity, {}))
    if ("entry" in record) missing.delete(record.entry.operationId);
  const entries: HistoryEntry[] = [];
  for (const id of missing) {
    const run = await store.transact((tx) => findRun(tx, id));
    const report = run && reportOf(core, run);
    if (run && report) entries.push(entryOf(run, report, movementsOf(core, run, report).movements));
  }
  entries.sort((a, b) => b.at.localeCompare(a.at));
  let { first } = begun.row;
  do {
    const batch = entries.splice(0, PAGE_SIZE);
    const isOurs = await store.transact(async (tx) => {
      const row = await endsOf(tx);
      if (row.first !== first || row.earlier === 0) return false;
      for (const [at, entry] of batch.entries()) await writeRecord(tx, first - 1 - at, { entry });
      saveEnds(tx, { ...row, first: first - batch.length, earlier: entries.length > 0 ? row.earlier : 0 });
      return true;
    });
    // Another process has added some meanwhile.
    if (!isOurs) return addEarlierOperations(core);
    first -= batch.length;
  } while (entries.length > 0);
}
