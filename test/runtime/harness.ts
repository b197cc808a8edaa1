import type { Clock } from "../../src/runtime/clock.ts";

/** The memory store and the manual clock use only promises, so one turn of the event loop finishes all their work. */
export const settled = () => new Promise((resolve) => setImmediate(resolve));

export function manualClock(now: number): Clock & { set(to: number): Promise<unknown> } {
  const sleepers = new Map<() => void, number>();
  return {
    now: () => now,
    sleepUntil: (at, signal) =>
      new Promise((resolve, reject) => {
        if (at <= now) return resolve();
        sleepers.set(resolve, at);
        signal.addEventListener("abort", () => reject(signal.reason));
      }),
    set(to) {
      now = to;
      for (const [wake, at] of sleepers) if (at <= now) wake();
      return settled();
    },
  };
}

export interface Call {
  src: string;
  input: unknown;
  at: number;
  answer(output: unknown): Promise<unknown>;
  fail(error: Error): Promise<unknown>;
  signal?: AbortSignal;
}

/** An effect that notes each call and waits for the test to answer it. */
export const manualEffect =
  <T>(src: string, calls: Call[], clock: Pick<Clock, "now">) =>
  (input: unknown, signal?: AbortSignal) =>
    new Promise<T>((resolve, reject) => {
      signal?.addEventListener("abort", () => reject(signal.reason));
      const answer = (output: unknown) => (resolve(output as T), settled());
      calls.push({ src, input, at: clock.now(), signal, answer, fail: (error) => (reject(error), settled()) });
    });
