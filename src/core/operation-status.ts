import { z } from "zod";
import { parseOften } from "../common/compiled.ts";
import { EngineError, plainText } from "../common/errors.ts";
import { isoDate, type Clock } from "../runtime/clock.ts";
import { findRun, isDriven, runs, type Run } from "../runtime/tables.ts";
import { table, type Store, type Transaction } from "../store/store.ts";
import type { OutcomeSummary } from "./action.ts";
import { progress } from "./events/progress.ts";
import { intentSchema, type IntentRecord } from "./intents.ts";
import { summaryOf, type Reporter } from "./summary.ts";

/** All that it takes to say how operations stand: no connection and no policy. */
export interface OperationReader {
  store: Store;
  /** Absent where no engine is open. Dates are then the store's own, which differ only after the date has been set. */
  clock?: Clock;
  /** `undefined` for an action that another program has. */
  reporterOf: (action: string) => Reporter | undefined;
}

export interface OperationInfo {
  operationId: string;
  intentId: string;
  action: string;
  /** The goal, in words. */
  intent: string;
  startedAt: string;
  updatedAt: string;
  memo?: string;
  /** For one of the payments of `payments.send`, the plan's operation. */
  planId?: string;
}

export type OperationReport = OperationInfo & OutcomeSummary;

/** The fields of every report. */
export interface BaseReport extends OperationReport {
  /** False when no process is working on the operation, as after a crash. */
  driven: boolean;
  /** Since when it has made no progress, once that is hours. */
  stalledSince?: string;
}

const metaSchema = z.object({ intent: intentSchema });
/** A driver's steps all share one `meta`, and each asks for its intent several times. */
const parsedIntents = new WeakMap<object, IntentRecord>();

export function intentOf({ meta }: Pick<Run, "meta">): IntentRecord {
  const intent = parsedIntents.get(meta as object) ?? parseOften(metaSchema, meta).intent;
  parsedIntents.set(meta as object, intent);
  return intent;
}

export function reportOf(reader: Omit<OperationReader, "store">, run: Run): OperationReport {
  const intent = intentOf(run);
  const dateOf = (at: number): string => (reader.clock ? isoDate(reader.clock, at) : new Date(at).toISOString());
  return {
    operationId: run.id,
    intentId: intent.id,
    action: intent.action,
    intent: intent.summary,
    ...summaryOf(run, intent, reader.reporterOf(intent.action)),
    startedAt: dateOf(run.startedAt),
    updatedAt: dateOf(run.updatedAt),
    ...(intent.memo !== undefined && { memo: intent.memo }),
    ...(intent.partOf && { planId: intent.partOf.planId }),
  };
}

/** A run's report, with what the store knows of it besides. */
export async function fullReportOf(reader: OperationReader, run: Run): Promise<BaseReport> {
  const { done } = run.tree.root;
  const stalledSince = done ? undefined : (await reader.store.transact((tx) => tx.get(progress, run.id)))?.stalledSince;
  const driven = !done && (await isDriven(reader.store, run.id));
  const report = { ...reportOf(reader, run), driven, ...(stalledSince && { stalledSince }) };
  return (await reader.reporterOf(report.action)?.pack.amendReport?.(reader.store, report)) ?? report;
}

export async function requireRun(tx: Transaction, id: string): Promise<Run> {
  const run = /^op_[0-9a-f]{20}$/.test(id) && (await findRun(tx, id));
  if (run) return run;
  throw new EngineError(
    "invalid_input",
    `This store has no operation "${plainText(id)}". List them with stp status, and check STP_DIR and --setup.`,
  );
}

export const findOperation = (store: Store, id: string): Promise<Run> =>
  store.transact((tx) => requireRun(tx, id.trim()));

export const statusOf = async (reader: OperationReader, id: string): Promise<BaseReport> =>
  fullReportOf(reader, await findOperation(reader.store, id));

const RECENT_MAX = 10;
const recent = table("recent", z.array(z.string()));
const recentlyFinished = async (tx: Transaction): Promise<string[]> => (await tx.get(recent, "finished")) ?? [];

export async function noteFinished(tx: Transaction, id: string): Promise<void> {
  tx.put(recent, "finished", [id, ...(await recentlyFinished(tx))].slice(0, RECENT_MAX));
}

/** The unfinished operations, then the latest finished ones. */
export async function listOperations(reader: OperationReader): Promise<BaseReport[]> {
  const found = await reader.store.transact(async (tx) => [
    ...(await tx.list(runs)),
    ...(await Promise.all((await recentlyFinished(tx)).map((id) => tx.getArchived(runs, id)))),
  ]);
  return Promise.all(found.flatMap((run) => (run ? fullReportOf(reader, run) : [])));
}
