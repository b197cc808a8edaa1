import manifest from "../../package.json" with { type: "json" };
import { EngineError } from "../common/errors.ts";
import { prunedUntil } from "../core/history/prune.ts";
import { intentOf, reportOf, requireRun } from "../core/operation-status.ts";
import type { Registry } from "../core/registry.ts";
import { recordingOf, started, type Run } from "../runtime/tables.ts";
import type { Store, Transaction } from "../store/store.ts";
import { EXPORT_FORMAT, type Outside, type Recording } from "./file.ts";
import { contentsOf, seal } from "./seal.ts";
import { headerOf } from "./summary.ts";

/** The intent's id is left out, since it is what `execute` takes, and so is its plan, which may hold a request's secrets. */
async function outsideOf(registry: Registry, store: Store, run: Run): Promise<Outside> {
  const [{ action, chain, spending, memo, partOf }, report] = [intentOf(run), reportOf(registry, run)];
  const amended = (await registry.packOf(action)?.amendReport?.(store, report)) ?? report;
  const warnings = amended.risk.filter((risk) => !report.risk.includes(risk));
  return {
    ...{ chain, spending, memo, planId: partOf?.planId, abandoned: run.abandoned },
    ...(warnings.length > 0 && { warnings }),
    ...(amended.moved !== report.moved && { doubted: true }),
  };
}

/** Oldest first. */
export const operationIds = async (tx: Transaction): Promise<string[]> =>
  (await tx.readLog(started)).map(({ id }) => id);

/** A self-contained recording of these operations, by default of all. An unfinished one is exported as far as it is. */
export async function exportOperations(registry: Registry, store: Store, ids?: string | string[]): Promise<Recording> {
  const wanted = ids === undefined ? await store.transact(operationIds) : [ids].flat().map((id) => id.trim());
  const operations: Recording["operations"] = [];
  // A transaction each, so that a long export does not keep a running engine from its store.
  for (const id of new Set(wanted)) {
    const [run, entries, until] = await store.transact(
      async (tx) => [await requireRun(tx, id), await tx.readLog(recordingOf(id)), await prunedUntil(tx)] as const,
    );
    const isPruned = entries.length === 0 && run.tree.root.done && run.updatedAt <= until;
    if (isPruned && ids === undefined) continue;
    if (isPruned)
      throw new EngineError("invalid_input", `The recording of ${id} was pruned. Its report is kept: stp status ${id}`);
    if (entries.length === 0)
      throw new EngineError("error", `The recording of ${id} is gone. Restore it from a backup.`);
    const about = headerOf(reportOf(registry, run), run);
    operations.push(seal(about, entries, await outsideOf(registry, store, run)));
  }
  return { format: EXPORT_FORMAT, engine: manifest.version, contents: contentsOf(operations), operations };
}
