import type { AnyEventObject, AnyStateMachine } from "xstate";
import { EngineError, plainText } from "../common/errors.ts";
import { firstNotStorable } from "../common/json.ts";
import type { Lease, Store, Transaction } from "../store/store.ts";
import type { Clock } from "./clock.ts";
import { Driver, type Effect } from "./driver.ts";
import type { RunStep } from "./inspection.ts";
import { unsupportedStep } from "./unsupported-actions.ts";
import {
  fences,
  RECORDING_FORMAT,
  recordingOf,
  runs,
  started,
  statesOf,
  type RecordedOutcome,
  type Run,
} from "./tables.ts";
import { startTree, stepTree, type MachineStep } from "./stepping.ts";
import { takenIn } from "./taken.ts";
import { awaitedBy, awaitsNothing, nodesOf, type RunInput, type Tree } from "./tree.ts";
import { upgrade, type Migrate } from "./upgrade.ts";

/** What runs one family of machines. Its names need be unique only within it. */
export interface Program {
  machines: Record<string, AnyStateMachine>;
  effects: Record<string, Effect>;
  /** The rules' verdicts in a tree, for the recording. */
  verdicts?(tree: Tree): unknown;
  migrate?: Migrate;
  waitsInRealTime?: boolean;
}

export interface RuntimeOptions {
  store: Store;
  clock: Clock;
  /** The program of a run, by what its caller keeps with it. */
  programOf(meta: unknown): Program;
  /** Writes that must land together with a step. */
  onCommit(tx: Transaction, run: Run, before: Run | null): Promise<void>;
  /** Called once a step is saved. */
  onStep(run: Run): void;
  /** The same, with what each machine did. */
  onInspect?: (step: RunStep, machine: AnyStateMachine) => void;
  /** `start` only saves a run, and leaves it to another process. */
  handOff?: boolean;
  parkAfterMs?: number;
}

export interface Drive {
  /** Resolves when the run ends, rests or is stopped. Rejects when the store or an effect breaks. */
  rested: Promise<Run>;
  /** Resolves to whether a machine took the event. */
  send(event: AnyEventObject): Promise<boolean>;
}

export interface DriveOptions {
  /** As for a driver. */
  background?: boolean;
}

interface Step {
  run: Run;
  before: Run;
  stimulus: RunInput;
  machineSteps: MachineStep[];
}

/**
 * Whether a step only ends a child machine's pause between two polls. A driver that finds the pause overdue takes the
 * same step again, so it can wait to be saved with the next.
 */
function endsPause({ run, before, stimulus }: Step): boolean {
  const [now, was] = [nodesOf(run.tree.root), nodesOf(before.tree.root)];
  return (
    stimulus.type === "timer" &&
    awaitedBy(run.tree).timers.length === 0 &&
    run.tree.root.value === before.tree.root.value &&
    now.length === was.length &&
    now.every(({ context }, depth) => context === was[depth]?.context)
  );
}

/** Runs machines durably: each step is saved before anything that it starts, and synced before anything but a read. */
export class Runtime {
  private readonly drives = new Map<string, Drive & { driver: Driver }>();
  private readonly opening = new Set<Promise<unknown>>();
  private closed = false;

  constructor(private readonly options: RuntimeOptions) {}

  /** Starts a run, unless `admit` says no in the same transaction or someone else is starting the same one. */
  start(
    { id, machine, input, meta }: { id: string; machine: string; input: unknown; meta: unknown },
    admit: (tx: Transaction) => Promise<boolean>,
    options: DriveOptions = {},
  ): Promise<Drive | null> {
    let machineSteps: MachineStep[] = [];
    const first = (run: Run): void =>
      this.options.onInspect?.(
        { id, tree: run.tree, before: null, stimulus: null, machineSteps },
        this.machine(meta, machine),
      );
    const load = async (tx: Transaction): Promise<Run | undefined> => {
      if (!(await admit(tx))) return undefined;
      const at = this.options.clock.now();
      const tree = startTree(this.machine(meta, machine), input, at, (machineSteps = []));
      const run = { id, startedAt: at, updatedAt: at, tree, meta };
      tx.append(recordingOf(id), { format: RECORDING_FORMAT, id, input, ...this.decided(run, machineSteps) });
      tx.append(started, { format: "stp.started/v1", id });
      await this.save(tx, run, null);
      return run;
    };
    return this.underLease(id, { ...options, restored: false }, load, (_driver, run) => first(run));
  }

  /**
   * Drives a saved run, first offering it `event`. `null` when it has ended, or another driver has it.
   * Rejects, touching nothing, when it was saved by a version of a machine that the program neither has nor migrates.
   */
  async resume(
    id: string,
    event?: AnyEventObject,
    options: DriveOptions = {},
  ): Promise<(Drive & { taken: Promise<boolean> }) | null> {
    let taken = Promise.resolve(false);
    const offer = (target: Pick<Drive, "send">): void => {
      if (event) taken = target.send(event);
      // Most callers hear of a failed step from `rested` alone.
      taken.catch(() => undefined);
    };
    const running = this.drives.get(id);
    if (running) offer(running);
    if (!options.background) running?.driver.foreground();
    const takeOver = async (tx: Transaction): Promise<Run | undefined> => {
      const saved = await tx.get(runs, id);
      if (!saved) return undefined;
      const { run, obstacle } = upgrade(saved, this.options.programOf(saved.meta));
      if (obstacle) throw new EngineError("error", obstacle);
      return run;
    };
    const drive = running ?? (await this.underLease(id, { ...options, restored: true }, takeOver, offer));
    return drive && { ...drive, taken };
  }

  /** Ends a run without stepping its machine, once any send is seen through. `false` when another process drives it. */
  async abandon(id: string): Promise<boolean> {
    const running = this.drives.get(id);
    running?.driver.stop();
    await running?.rested.catch(() => undefined);
    const lease = await this.options.store.lease(id);
    if (!lease) return false;
    let ended: Run | undefined;
    try {
      ended = await this.options.store.transact(async (tx) => {
        const before = await tx.get(runs, id);
        if (!before) return undefined;
        const tree = { ...before.tree, root: { ...before.tree.root, done: true, invokes: {}, timers: {} } };
        const run: Run = { ...before, tree, updatedAt: this.options.clock.now(), abandoned: true };
        await this.save(tx, run, before);
        return run;
      });
    } finally {
      await lease.release(!!ended);
    }
    if (ended) this.options.onStep(ended);
    return true;
  }

  /** Stops every driver, leaving its run safe to resume. */
  async close(): Promise<void> {
    this.closed = true;
    for (const { driver } of this.drives.values()) driver.stop();
    await Promise.allSettled(this.opening);
    await Promise.allSettled([...this.drives.values()].map(({ rested }) => rested));
  }

  /** Keeps track of a driver that is not yet in `drives`, so that `close` can wait for it. */
  private underLease(...args: Parameters<Runtime["openDrive"]>): Promise<Drive | null> {
    const opened = this.openDrive(...args).finally(() => this.opening.delete(opened));
    this.opening.add(opened);
    return opened;
  }

  private async openDrive(
    id: string,
    { restored, background }: DriveOptions & { restored: boolean },
    load: (tx: Transaction) => Promise<Run | undefined>,
    beforeDriving?: (driver: Driver, run: Run) => void,
  ): Promise<Drive | null> {
    if (this.options.handOff && !restored) return this.options.store.transact(load).then(() => null);
    const lease = this.closed ? null : await this.options.store.lease(id);
    if (!lease) return null;
    let run: Run | undefined;
    let fence = 0;
    try {
      const loaded = await this.options.store.transact(async (tx) => {
        const found = await load(tx);
        if (found && !found.tree.root.done) tx.put(fences, id, (fence = ((await tx.get(fences, id)) ?? 0) + 1));
        if (found && this.onlyReadsOrWaits(found)) tx.deferSync();
        return found;
      });
      if (loaded) this.options.onStep(loaded);
      run = loaded;
    } finally {
      if (!run) await lease.release();
    }
    if (!run) return null;
    const unsaved: Step[] = [];
    const driver = new Driver(run, {
      ...this.options,
      effects: this.options.programOf(run.meta).effects,
      waitsInRealTime: this.options.programOf(run.meta).waitsInRealTime,
      background,
      advance: (from, stimulus) => this.advance(from, stimulus, fence, unsaved),
    });
    beforeDriving?.(driver, run);
    if (this.closed) driver.stop();
    lease.lost?.addEventListener("abort", () => driver.stop());
    // A run that was handed off has had no driver before its first, so none of its sends can have begun.
    const drive = { driver, rested: this.driveToRest(id, driver, lease, fence > 1), send: driver.send.bind(driver) };
    // Nobody need be waiting, and a halt loses nothing: the next driver meets the same error or goes on.
    drive.rested.catch(() => undefined);
    this.drives.set(id, drive);
    return drive;
  }

  private async driveToRest(id: string, driver: Driver, lease: Lease, restored: boolean): Promise<Run> {
    let run: Run | undefined;
    try {
      return (run = await driver.drive(restored));
    } finally {
      this.drives.delete(id);
      await lease.release(run?.tree.root.done);
    }
  }

  private async advance(before: Run, stimulus: RunInput, fence: number, unsaved: Step[]): Promise<Run | null> {
    const at = this.options.clock.now();
    const machineSteps: MachineStep[] = [];
    const machine = this.machine(before.meta, before.tree.root.machine);
    const tree = stepTree(machine, before.tree, stimulus, at, machineSteps);
    if (!tree) return null;
    const run = { ...before, tree, updatedAt: at };
    const step = { run, before, stimulus, machineSteps };
    unsaved.push(step);
    // An event may be a person's decision, and they are told that it was taken.
    const mayDefer = stimulus.type !== "event" && this.onlyReadsOrWaits(run);
    if (mayDefer && endsPause(step)) return run;
    const steps = unsaved.splice(0);
    await this.options.store.transact(async (tx) => {
      if ((await tx.get(fences, run.id)) !== fence) {
        throw new EngineError("error", `Another process has taken over ${run.id}, so this one has stopped.`);
      }
      for (const it of steps)
        tx.append(recordingOf(run.id), { stimulus: it.stimulus, ...this.decided(it.run, it.machineSteps) });
      await this.save(tx, run, steps[0]?.before ?? before);
      if (mayDefer) tx.deferSync();
    });
    this.options.onStep(run);
    for (const { run: after, before: earlier, ...it } of steps)
      this.options.onInspect?.({ id: run.id, tree: after.tree, before: earlier.tree, ...it }, machine);
    return run;
  }

  /** A run that has ended or rests has an outcome to tell, and any other effect than a read acts on the world. */
  private onlyReadsOrWaits({ tree, meta }: Run): boolean {
    const { effects } = this.options.programOf(meta);
    return !awaitsNothing(tree) && awaitedBy(tree).effects.every(({ src }) => effects[src]?.onlyReads);
  }

  private async save(tx: Transaction, run: Run, before: Run | null): Promise<void> {
    // After a restart the machine would go on from other data, such as an empty object for a Set of paid invoices.
    const { root } = run.tree;
    const path = firstNotStorable(root, root.machine);
    if (path !== null) throw unsupportedStep(root.machine, `holds a value that is not JSON, at ${plainText(path)}`);
    if (root.done) {
      tx.delete(runs, run.id);
      tx.delete(fences, run.id);
      tx.archive(runs, run.id, run);
      tx.closeLog(recordingOf(run.id));
    } else {
      tx.put(runs, run.id, run);
    }
    await this.options.onCommit(tx, run, before);
  }

  private decided({ tree, updatedAt, meta }: Run, machineSteps: MachineStep[]): RecordedOutcome {
    return {
      at: updatedAt,
      states: statesOf(tree),
      taken: takenIn(machineSteps),
      verdicts: this.options.programOf(meta).verdicts?.(tree) ?? null,
    };
  }

  private machine(meta: unknown, id: string): AnyStateMachine {
    const machine = this.options.programOf(meta).machines[id];
    if (!machine) throw new EngineError("error", `This release has no "${id}" machine. Use the one that started it.`);
    return machine;
  }
}
