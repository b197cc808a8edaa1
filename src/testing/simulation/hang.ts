/** In real time. The longest runs take about a minute on a machine that other work keeps busy. */
export const RUN_MS_MAX = 300_000;

/** A run that has not ended in time. Its work may still go on, so nothing may wait for it. */
export class Hang extends Error {}

/** `doing` says what the run was last seen to do. */
export function unlessHanging<T>(run: Promise<T>, ms: number, doing: () => string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Hang(`the run has not ended after ${ms / 1000} s, ${doing()}`)), ms);
    run.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
