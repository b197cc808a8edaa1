import { setImmediate } from "node:timers/promises";
import type { Clock, Uptime } from "../../runtime/clock.ts";

/** The devnets' time. Without `advance` the run makes it pass, and then calls `endDueWaits`. */
export interface Time {
  now: () => number;
  advance?: (ms: number) => Promise<void>;
}

interface Wait {
  /** In the devnet's time. It is asked each time, since a wait for a date moves with each step of the date. */
  dueAt: () => number;
  /** An idle wait does not advance time. It ends only when another wait takes time past it. */
  idle: boolean;
  end: () => void;
}

/** The state of the engine's host clock. A copy of the world needs it to tell the same time. */
export interface HostClock {
  /** How far the date is from the devnet's time. */
  skewMs: number;
  bootedAt: number;
}

/**
 * The clock of the engine's machine, on the devnet's time. Where it advances that time itself, waits end one at a time
 * and in order, each only once all else is waiting, so an operation and the watcher can run side by side and a seed
 * still gives one run.
 */
export class VirtualClock implements Clock {
  /** How often the engine has slept since this was last set to 0. */
  sleeps = 0;
  /** Called whenever something begins to wait. */
  onWait: () => void = () => undefined;
  private steppedForward = false;
  private rebooted = false;
  private readonly waits = new Set<Wait>();
  private running = false;
  private paused = false;

  constructor(
    private readonly time: Time,
    readonly host: HostClock = { skewMs: 0, bootedAt: time.now() },
  ) {}

  /**
   * The engine detects a change of date by comparing it with the uptime, which a reboot resets. After both, it may have
   * counted the jump as elapsed time.
   */
  get mayHaveJumped(): boolean {
    return this.steppedForward && this.rebooted;
  }

  /** When the first wait ends, idle or not, in the devnet's time. `Infinity` when nothing waits. */
  get nextAt(): number {
    return Math.min(...[...this.waits].map(({ dueAt }) => dueAt()));
  }

  now(): number {
    return this.time.now() + this.host.skewMs;
  }

  uptime(): Uptime {
    return { boot: String(this.host.bootedAt), ms: this.time.now() - this.host.bootedAt };
  }

  sleepUntil(at: number, signal: AbortSignal): Promise<void> {
    this.sleeps++;
    return this.wait(() => at - this.host.skewMs, false, signal);
  }

  idleUntil(at: number, signal: AbortSignal): Promise<void> {
    return this.wait(() => at - this.host.skewMs, true, signal);
  }

  /** Sets the date, either way. The uptime stays as it is. */
  step(ms: number): void {
    this.host.skewMs += ms;
    this.steppedForward ||= ms > 0;
  }

  reboot(): void {
    this.host.bootedAt = this.time.now();
    this.rebooted = true;
  }

  /** Lets time pass, and with it whatever the engine is waiting for. */
  pass(ms: number): Promise<void> {
    const at = this.time.now() + ms;
    return this.wait(() => at, false);
  }

  endDueWaits(): void {
    for (const wait of [...this.waits]) if (wait.dueAt() <= this.time.now()) wait.end();
  }

  /** No time passes here until `work` is done, whoever sleeps. */
  async pausedFor<T>(work: () => Promise<T>): Promise<T> {
    this.paused = true;
    try {
      return await work();
    } finally {
      this.paused = false;
      void this.run();
    }
  }

  private wait(dueAt: Wait["dueAt"], idle: boolean, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => {
        this.waits.delete(wait);
        reject(signal?.reason as Error);
      };
      const end = (): void => {
        this.waits.delete(wait);
        signal?.removeEventListener("abort", abort);
        resolve();
      };
      const wait = { dueAt, idle, end };
      signal?.addEventListener("abort", abort, { once: true });
      this.waits.add(wait);
      this.onWait();
      void this.run();
    });
  }

  private async run(): Promise<void> {
    if (this.running || !this.time.advance) return;
    this.running = true;
    for (;;) {
      // The devnet and the store answer in promises alone, so after one turn of the event loop all else is waiting.
      await setImmediate();
      const waits = [...this.waits];
      if (this.paused || waits.every(({ idle }) => idle)) break;
      const next = waits.reduce((first, wait) => (wait.dueAt() < first.dueAt() ? wait : first));
      await this.time.advance(Math.max(0, next.dueAt() - this.time.now()));
      next.end();
    }
    this.running = false;
  }
}
