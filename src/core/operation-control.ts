import { EngineError } from "../common/errors.ts";
import { runs, type Run } from "../runtime/tables.ts";
import type { SavedOperation } from "./action.ts";
import { notApproved, raiseSpending } from "./admission.ts";
import { reasonsToAsk } from "./approvals.ts";
import type { EngineCore } from "./core.ts";
import { WATCHER } from "./intents.ts";
import { findOperation, intentOf, reportOf, requireRun } from "./operation-status.ts";
import type { Operations } from "./operations.ts";
import type { OperationControl } from "./pack.ts";
import { prepare } from "./prepare.ts";
import { recordCorrection, recordDecision } from "./step-commit.ts";
import { savedOperationOf } from "./summary.ts";

export const drivenElsewhere = (id: string): EngineError =>
  new EngineError("error", `Another process is driving ${id}. Stop that process, then resolve again.`);

/** What packs may do with an engine's operations. Each that they are given is in today's version of its machines. */
export function controlOf(core: EngineCore, operations: Operations): OperationControl {
  const saved = (run: Run): SavedOperation => savedOperationOf(operations.upgrade(run).run, intentOf(run));
  return {
    get: async (id) => saved(await findOperation(core.store, id)),
    unfinished: async () =>
      (await core.store.transact((tx) => tx.list(runs))).map((run) => ({
        ...saved(run),
        report: reportOf(core, run),
        runnable: !operations.whyUnrunnable(run),
        halted: operations.whyHalted(run),
      })),
    async start(action, input, key, options) {
      const intent = await prepare(core, action, input, WATCHER + key);
      if (intent.refusals.length > 0) return intent.refusals;
      const [reason] = reasonsToAsk(core, intent);
      if (reason) return [notApproved(`${reason} Prepare ${action}, and have a person approve it.`)];
      await operations.start(intent.id, options);
      return [];
    },
    drive: (...args) => operations.driveOrHalt(...args),
    async send(id, event) {
      const drive = await operations.drive(id, event);
      if (!drive) throw drivenElsewhere(id);
      return {
        taken: await drive.taken,
        until: async (holds) => saved(await operations.until(id, drive, (run) => holds(saved(run)))),
      };
    },
    raiseSpending: (...args) => raiseSpending(core, ...args),
    recordDecision: async (tx, id, details) => recordDecision(core, tx, await requireRun(tx, id), details),
    recordCorrection: (...args) => recordCorrection(core, ...args),
  };
}
