import type { AnyEventObject } from "xstate";
import { messageOf, plainText } from "../common/errors.ts";
import { idleUntil, waitUntil, type Clock } from "./clock.ts";
import { UnhandledEffectError } from "./stepping.ts";
import type { Run } from "./tables.ts";
import { awaitedBy, INTERRUPTED, type RunInput } from "./tree.ts";

export interface Effect {
  /** A rejection halts the driver and leaves the run as it was saved. One that may be repeated is first offered as an error event. */
  run(input: unknown, signal: AbortSignal, runId: string): Promise<unknown>;
  /** Never run twice. If the driver stopped while it ran, the machine gets an error event in its place. */
  once: boolean;
  /** It changes nothing outside the store, so the step that starts it need not be durable first. */
  onlyReads?: boolean;
}

export interface DriverPorts {
  clock: Clock;
  effects: Record<string, Effect>;
  /** The drive ends when nothing is due for this long, for a caller that will come back. By default it sleeps. */
  parkAfterMs?: number;
  /** Nobody is waiting for the run, so its timers neither keep the process alive nor make virtual time pass. */
  background?: boolean;
  /** The run's timers never make virtual time pass. */
  waitsInRealTime?: boolean;
  /** Applies a stimulus and saves the result. `null` when no machine wanted it. */
  advance(run: Run, stimulus: RunInput): Promise<Run | null>;
}

/** Given as the reason, since the default one costs a stack trace. */
const UNWANTED = new Error("no longer awaited");

interface QueuedInput {
  stimulus: RunInput;
  /** What an effect threw, of which the machine gets only the message. */
  cause?: unknown;
  answer?: (taken: boolean | Promise<boolean>) => void;
}

/** Runs what one saved run is waiting for, one stimulus at a time, until it ends, rests or is stopped. */
export class Driver {
  private readonly inbox: QueuedInput[] = [];
  private readonly tasks = new Map<number, { once: boolean; abort: AbortController }>();
  private readonly unsettled = new Set<Promise<void>>();
  private failure: { error: unknown } | null = null;
  private stopping = false;
  private ended = false;
  private wake: () => void = () => undefined;
  private background: boolean;

  constructor(
    private run: Run,
    private readonly ports: DriverPorts,
  ) {
    this.background = ports.background ?? false;
  }

  /** Someone now waits for the run, so its timers start again as ordinary ones. */
  foreground(): void {
    if (!this.background) return;
    this.background = false;
    for (const { activation } of awaitedBy(this.run.tree).timers) {
      this.tasks.get(activation)?.abort.abort(UNWANTED);
      this.tasks.delete(activation);
    }
    this.wake();
  }

  /** Resolves to whether a machine took the event, and rejects when the step could not be saved. */
  send(event: AnyEventObject): Promise<boolean> {
    if (this.ended) return Promise.resolve(false);
    return new Promise((answer) => this.arrive({ stimulus: { type: "event", event }, answer }));
  }

  /** A send that is under way is seen through, because cutting it off would make its result unknown. */
  stop(): void {
    this.stopping = true;
    this.wake();
  }

  async drive(restored: boolean): Promise<Run> {
    try {
      for (const { activation, src } of restored ? awaitedBy(this.run.tree).effects : []) {
        if (this.effect(src).once) await this.take({ stimulus: { type: "error", activation, error: INTERRUPTED } });
      }
      while (await this.turn());
      return this.run;
    } finally {
      this.ended = true;
      for (const { abort } of this.tasks.values()) abort.abort(UNWANTED);
      for (const { answer } of this.inbox) answer?.(false);
      await Promise.all(this.unsettled);
    }
  }

  private async turn(): Promise<boolean> {
    if (this.failure) throw this.failure.error;
    this.reconcileTasks();
    const sending = [...this.tasks.values()].some((task) => task.once);
    if (this.stopping && !sending) return false;
    const arrival = this.inbox.shift();
    if (!arrival && (this.tasks.size === 0 || this.mayPark())) return false;
    await (arrival ? this.take(arrival) : new Promise<void>((resolve) => (this.wake = resolve)));
    return true;
  }

  private mayPark(): boolean {
    const { clock, parkAfterMs } = this.ports;
    if (parkAfterMs === undefined) return false;
    const { effects, timers } = awaitedBy(this.run.tree);
    return effects.length === 0 && timers.every(({ at }) => at > clock.now() + parkAfterMs);
  }

  private async take({ stimulus, cause, answer }: QueuedInput): Promise<void> {
    const advancing = this.ports.advance(this.run, stimulus);
    answer?.(advancing.then((next) => next !== null));
    try {
      this.run = (await advancing) ?? this.run;
    } catch (error) {
      throw error instanceof UnhandledEffectError ? (cause ?? error) : error;
    }
  }

  /** Starts what the saved state awaits, and cancels what it no longer does. */
  private reconcileTasks(): void {
    const { effects, timers: all } = awaitedBy(this.run.tree);
    // After a restart several may be overdue, and they must still fire in the order of their deadlines.
    const timers = all.sort((a, b) => a.at - b.at || a.activation - b.activation).slice(0, 1);
    const live = [...effects, ...timers].map(({ activation }) => activation);
    for (const [activation, { abort }] of this.tasks) {
      if (live.includes(activation)) continue;
      abort.abort(UNWANTED);
      this.tasks.delete(activation);
    }
    for (const { activation, src, input } of effects) {
      const effect = this.effect(src);
      this.launch(activation, effect.once, async (signal) => {
        try {
          return { stimulus: { type: "done", activation, output: await effect.run(input, signal, this.run.id) } };
        } catch (cause) {
          // A send that throws may still have taken effect, so the drive halts. The next driver gives the machine the
          // `interrupted` error, as after a crash.
          if (effect.once || signal.aborted) throw cause;
          return { stimulus: { type: "error", activation, error: plainText(messageOf(cause)) }, cause };
        }
      });
    }
    for (const { activation, at } of timers) {
      this.launch(activation, false, async (signal) => {
        const { clock, waitsInRealTime } = this.ports;
        if (this.background) await idleUntil(clock, at, signal);
        else await (waitsInRealTime ? waitUntil(clock, at, signal) : clock.sleepUntil(at, signal));
        return { stimulus: { type: "timer", activation } };
      });
    }
  }

  private launch(activation: number, once: boolean, work: (signal: AbortSignal) => Promise<QueuedInput>): void {
    if (this.tasks.has(activation) || (!once && (this.stopping || this.inbox.length > 0))) return;
    const abort = new AbortController();
    this.tasks.set(activation, { once, abort });
    const task = work(abort.signal)
      .then((arrival) => this.arrive(arrival))
      .catch((error: unknown) => {
        if (!abort.signal.aborted) this.failure = { error };
        this.wake();
      })
      .finally(() => this.unsettled.delete(task));
    this.unsettled.add(task);
  }

  private arrive(arrival: QueuedInput): void {
    this.inbox.push(arrival);
    this.wake();
  }

  private effect(src: string): Effect {
    const effect = this.ports.effects[src];
    if (!effect) throw new Error(`No effect is named "${src}".`);
    return effect;
  }
}
