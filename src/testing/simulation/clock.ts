import type { Clock } from "../../runtime/clock.ts";

interface Wait {
  at: number;
  end: () => void;
}

/** A clock whose time passes only when the run says so. The signing packs wait idly, and their waits count as any other. */
export class TickClock implements Clock {
  /** Called whenever something begins to wait. */
  onWait: () => void = () => undefined;
  private time = Date.now();
  private readonly waits = new Set<Wait>();

  /** `source` gives the time where a devnet keeps it. */
  constructor(private readonly source?: () => number) {}

  /** `Infinity` when nothing waits. */
  get nextAt(): number {
    return Math.min(...[...this.waits].map(({ at }) => at));
  }

  now(): number {
    return this.source?.() ?? this.time;
  }

  sleepUntil(at: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => {
        this.waits.delete(wait);
        reject(signal?.reason as Error);
      };
      const end = (): void => {
        signal?.removeEventListener("abort", abort);
        resolve();
      };
      const wait = { at, end };
      signal?.addEventListener("abort", abort, { once: true });
      this.waits.add(wait);
      this.onWait();
    });
  }

  idleUntil(at: number, signal: AbortSignal): Promise<void> {
    return this.sleepUntil(at, signal);
  }

  /** Ends the waits that fall due. A devnet that keeps the time must have been advanced first. */
  advance(ms: number): void {
    this.time += ms;
    for (const wait of [...this.waits].filter(({ at }) => at <= this.now())) {
      this.waits.delete(wait);
      wait.end();
    }
  }
}
