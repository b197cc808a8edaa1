import { setTimeout } from "node:timers/promises";

export interface Clock {
  now(): number;
  /** Resolves at `at`, or rejects once the signal is aborted. */
  sleepUntil(at: number, signal: AbortSignal): Promise<void>;
  /** For a virtual clock, on which a sleep makes time pass: a wait that leaves that to others. */
  idleUntil?(at: number, signal: AbortSignal): Promise<void>;
}

/** Node's timers stop while a laptop sleeps and overflow at 24 days, so a long wait looks at the clock again. */
const NAP_MS_MAX = 60_000;

export const systemClock: Clock = {
  now: () => Date.now(),
  async sleepUntil(at, signal) {
    while (Date.now() < at) await setTimeout(Math.min(at - Date.now(), NAP_MS_MAX), undefined, { signal });
  },
};
