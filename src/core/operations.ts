import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { AnyEventObject } from "xstate";
import { untilAborted } from "../common/abort.ts";
import { EngineError, Halted, messageOf } from "../common/errors.ts";
import { runs, type Run } from "../runtime/tables.ts";
import { inspectWith } from "../runtime/inspection.ts";
import { Runtime, type Drive, type DriveOptions, type Program } from "../runtime/runtime.ts";
import { awaitsNothing } from "../runtime/tree.ts";
import { upgrade } from "../runtime/upgrade.ts";
import { withDeferredSync, type Transaction } from "../store/store.ts";
import type { Start } from "./action.ts";
import { admit, recordRefusedExecution, type Admission } from "./admission.ts";
import { withPrices, type Prices } from "./budget.ts";
import { cancellations } from "./cancellations.ts";
import type { Configuration } from "./configuration.ts";
import type { EngineCore } from "./core.ts";
import { effectsOf } from "./effects.ts";
import { eventsOfHalt, type OperationEvent } from "./events/operation-events.ts";
import { findAction } from "./find-action.ts";
import { startedBy } from "./idempotency.ts";
import { lastingRefusals, loadIntent, operationIdOf } from "./intents.ts";
import { findOperation, fullReportOf, intentOf, reportOf, statusOf, type BaseReport } from "./operation-status.ts";
import type { Pack } from "./pack.ts";
import { noteApprovalRequired } from "./prepare.ts";
import { onStepCommitted } from "./step-commit.ts";
import { savedOperationOf } from "./summary.ts";

/** How often to poll an operation that another process drives. */
const FOLLOW_MS = 100;

export interface Listeners {
  /** A report is made only for a listener that asks. */
  onProgress(describe: () => BaseReport): void;
  /** The operation could not go on, and was left as it was last saved. */
  onHalt(operationId: string, error: unknown): void;
}

/** Starts, resumes and follows the operations of one store. */
export class Operations {
  private readonly runtime: Runtime;
  private readonly programs = new Map<Pack, Program>();
  private readonly watched = new WeakSet<Promise<Run>>();
  private readonly waiters = new Set<(run: Run) => void>();
  private readonly closing = new AbortController();
  /** By operation id: the error that stopped its last drive here, until a step of it is saved. */
  private readonly halts = new Map<string, string>();
  /** What each step's transaction found, until the step is announced. */
  private readonly committed = new WeakMap<Run, { events: OperationEvent[]; isCancelled: boolean }>();
  /** The operations whose machines have taken the event of their cancellation, or are being offered it. */
  private readonly cancelled = new Set<string>();

  constructor(
    private readonly core: EngineCore,
    private readonly options: Pick<Configuration, "inspect" | "handOff" | "parkAfterMs">,
    private readonly listeners: Listeners,
  ) {
    setMaxListeners(0, this.closing.signal);
    const { handOff, parkAfterMs, inspect } = options;
    const observer = inspect && inspectWith(inspect);
    for (const pack of core.registry.packs)
      this.programs.set(pack, {
        machines: core.registry.machinesOf(pack),
        effects: effectsOf(core, pack),
        verdicts: (tree) => pack.explain?.verdicts?.(tree),
        migrate: pack.migrate,
        waitsInRealTime: pack.waitsInRealTime,
      });
    this.runtime = new Runtime({
      ...{ handOff, parkAfterMs, store: core.store, clock: core.clock },
      programOf: (meta) => this.programOf(meta),
      onCommit: async (tx, run, before) => {
        const events = await onStepCommitted(core, tx, run, before);
        this.committed.set(run, { events, isCancelled: !!(await tx.get(cancellations, run.id)) });
      },
      onStep: (run) => this.announce(run),
      onInspect: (step, machine) => {
        this.halts.delete(step.id);
        observer?.(step, machine);
      },
    });
  }

  /**
   * Starts the intent's operation, unless `cancel` has aborted. `repeated` when another call had done so, which is
   * decided in one transaction. `instead` carries the intent out on another of its pack's machines.
   */
  async start(
    intentId: string,
    options?: DriveOptions,
    cancel?: AbortSignal,
    { instead, ...admission }: Admission & { instead?: Start } = {},
  ): Promise<{ id: string; repeated: boolean }> {
    const { store, clock, registry } = this.core;
    const intent = await store.transact((tx) => loadIntent(tx, intentId));
    if (this.options.handOff && !(await store.workers?.serve())) {
      throw new EngineError("not_configured", "No workers serve this wallet. Enrol it in a database, or drop handOff.");
    }
    const id = operationIdOf(intent.id);
    const action = findAction(registry.actions, intent.action, "operation");
    const { machine, input, obstacle, onAdmit } =
      instead ?? action.start(intent.plan, { operationId: id, now: clock.now() });
    // `meta` is rewritten at every step, so the preview and the review, which a run never reads, are left out.
    const meta = { intent: { ...intent, preview: {}, review: undefined } };
    const admitted = async (tx: Transaction, prices: Prices): Promise<boolean> => {
      if (cancel?.aborted && !(await startedBy(tx, intent)))
        throw new EngineError("error", "The call was cancelled, so it started nothing.");
      if (obstacle && lastingRefusals(intent).length === 0 && !(await startedBy(tx, intent)))
        throw new EngineError("not_configured", obstacle);
      const isNew = await admit(this.core, tx, intent, prices, admission);
      if (isNew) await onAdmit?.(tx);
      return isNew;
    };
    for (;;) {
      this.requireOpen();
      // `runtime.start` gives no drive for a repeat, nor for a run handed to the workers. This tells them apart.
      const call = { admitted: false };
      const drive = await withPrices(this.core, intent.spending, (prices) =>
        this.runtime.start(
          { id, machine, input, meta },
          async (tx) => (call.admitted = await admitted(tx, prices)),
          options,
        ),
      ).catch(async (error: unknown) => {
        const refusals = error instanceof EngineError ? error.refusals : undefined;
        const waitsOn = admission.queuedAt !== undefined && refusals?.every(({ retryable }) => retryable);
        if (refusals && !waitsOn) await recordRefusedExecution(this.core, intent, refusals);
        await noteApprovalRequired(this.core, intent, error);
        throw error;
      });
      if (drive) this.watch(id, drive);
      if (call.admitted) return { id, repeated: false };
      const started = await store.transact((tx) => startedBy(tx, intent));
      if (started) return { id: started, repeated: true };
      // Someone else is starting it at this moment.
      await setTimeout(FOLLOW_MS / 10);
    }
  }

  /** Drives an operation here, first offering it `event`. `null` when it has ended or another process has it. */
  async drive(
    id: string,
    event?: AnyEventObject,
    options?: DriveOptions,
  ): Promise<(Drive & { taken: Promise<boolean> }) | null> {
    const drive = await this.runtime.resume(id, event, options);
    if (drive) this.watch(id, drive);
    return drive;
  }

  /** `drive` for a caller with other work to do: an operation that cannot start halts alone. */
  async driveOrHalt(...args: Parameters<Operations["drive"]>): Promise<void> {
    await this.drive(...args).catch((error: unknown) => this.halt(args[0], error));
  }

  /** Why an unfinished operation cannot go on here, whatever the evidence. */
  whyHalted(run: Run): string | null {
    return this.whyUnrunnable(run) ?? this.halts.get(run.id) ?? null;
  }

  whyUnrunnable(run: Run): string | null {
    return this.upgrade(run).obstacle;
  }

  upgrade(run: Run): ReturnType<typeof upgrade> {
    return upgrade(run, this.programOf(run.meta));
  }

  /** Offers a cancelled operation its pack's event for that, unless it has taken one here. Another process's driver does the same. */
  async offerCancellation(run: Run): Promise<void> {
    if (this.options.handOff || this.whyUnrunnable(run)) return;
    const intent = intentOf(run);
    const event = this.core.registry
      .packOf(intent.action)
      ?.cancelEvent?.(savedOperationOf(this.upgrade(run).run, intent));
    if (!event || this.cancelled.has(run.id)) return;
    this.cancelled.add(run.id);
    const taken = this.drive(run.id, event).then((drive) => drive?.taken ?? false);
    if (!(await taken.catch(() => false))) this.cancelled.delete(run.id);
  }

  /** Ends an operation without its machine. What it moved stays unknown. `false` when another process drives it. */
  abandon(id: string): Promise<boolean> {
    return this.runtime.abandon(id);
  }

  /** Waits until an operation ends or stops for a person, or `signal` aborts. It takes over from a driver that dies. */
  waitFor(id: string, signal?: AbortSignal): Promise<BaseReport> {
    return untilAborted([this.closing.signal, signal], (stop, stopped) => this.follow(id, stop, stopped)).catch(
      (error: unknown) => Promise.reject(new Halted(id, error)),
    );
  }

  private async follow(id: string, stop: AbortSignal, stopped: Promise<null>): Promise<BaseReport> {
    let updatedAt = 0;
    let event: AnyEventObject | undefined = { type: "RECHECK" };
    for (;;) {
      const run = await findOperation(withDeferredSync(this.core.store), id);
      const rests = run.tree.root.done || (this.options.handOff && awaitsNothing(run.tree));
      if (rests || this.whyUnrunnable(run)) {
        const report = await fullReportOf(this.core, run);
        // Another process has taken the last step, so this engine's listeners have not heard of it.
        if (rests && updatedAt > 0) this.core.announce(run.tree.root.done ? "finished" : "needs_operator", report);
        return report;
      }
      const drive = this.options.handOff ? null : await this.drive(id, event);
      const rested = drive && !stop.aborted && (await Promise.race([drive.rested, stopped]));
      if (rested && rested.tree.root.done) return fullReportOf(this.core, rested);
      if (drive ?? stop.aborted) return statusOf(this.core, id);
      event = undefined;
      if (run.updatedAt > updatedAt) this.announce(run);
      updatedAt = run.updatedAt;
      await Promise.race([setTimeout(FOLLOW_MS), stopped]);
    }
  }

  /** Resolves to the first saved state for which `holds`, or to the last one if the drive ends first. */
  async until(id: string, { rested }: Drive, holds: (run: Run) => boolean): Promise<Run> {
    let listener: (run: Run) => void = () => undefined;
    const reached = new Promise<Run>((resolve) => {
      listener = (run) => run.id === id && holds(run) && resolve(run);
    });
    this.waiters.add(listener);
    try {
      listener(await findOperation(this.core.store, id));
      return await Promise.race([reached, rested]);
    } finally {
      this.waiters.delete(listener);
    }
  }

  /** Those that this engine has the action for. */
  async unfinished(): Promise<string[]> {
    const open = await this.core.store.transact((tx) => tx.list(runs));
    return open.filter((run) => this.core.registry.packOf(intentOf(run).action)).map(({ id }) => id);
  }

  requireOpen(): void {
    if (this.closing.signal.aborted) throw new EngineError("error", "The engine is closed. Create a new one.");
  }

  async close(): Promise<void> {
    const closed = this.runtime.close();
    this.closing.abort();
    await closed;
  }

  /** A run of an action that this engine lacks has no machines here. */
  private programOf(meta: unknown): Program {
    const pack = this.core.registry.packOf(intentOf({ meta }).action);
    return (pack && this.programs.get(pack)) ?? { machines: {}, effects: {} };
  }

  private announce(run: Run): void {
    for (const waiter of this.waiters) waiter(run);
    const { events = [], isCancelled } = this.committed.get(run) ?? {};
    this.tell(events);
    if (isCancelled) void this.offerCancellation(run);
    else this.cancelled.delete(run.id);
    const describe = (): BaseReport => {
      const report = reportOf(this.core, run);
      return { ...report, driven: report.outcome === "pending" };
    };
    // Deferred, so that a listener which closes the engine does so between two steps.
    queueMicrotask(() => this.listeners.onProgress(describe));
  }

  private tell(events: OperationEvent[]): void {
    for (const { type, report } of events) this.core.announce(type, report);
  }

  private watch(id: string, { rested }: Drive): void {
    if (this.watched.has(rested)) return;
    this.watched.add(rested);
    rested.catch((error: unknown) => this.halt(id, error));
  }

  /** A watcher retries a halted operation at every poll, so listeners are told of the same error only once. */
  private halt(id: string, error: unknown): void {
    if (this.halts.get(id) === messageOf(error)) return;
    this.halts.set(id, messageOf(error));
    this.listeners.onHalt(id, error);
    // The store may be what halted it, and the listeners have been told above.
    eventsOfHalt(this.core, id, messageOf(error)).then(
      (events) => this.tell(events),
      () => undefined,
    );
  }
}
