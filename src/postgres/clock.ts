import { setTimeout } from "node:timers/promises";
import type { Clock } from "../runtime/clock.ts";

/** A correction to the offset must reach a long sleep too. */
const NAP_MS_MAX = 10_000;

/** The database's time, carried between readings by the monotonic clock, so that no machine's own date counts. */
export class DatabaseClock implements Clock {
  private offset = -Infinity;

  constructor(private readonly elapsed: () => number = () => performance.now()) {}

  now(): number {
    return Math.ceil(this.elapsed() + this.offset);
  }

  async sleepUntil(at: number, signal: AbortSignal): Promise<void> {
    while (this.now() < at) await setTimeout(Math.min(at - this.now(), NAP_MS_MAX), undefined, { signal });
  }

  /**
   * Corrects the offset by a query that reads the database's time. That reading fell between question and answer,
   * which bounds the offset. The upper bound is kept, since a clock that is behind would let a late request out.
   */
  async synchronize<T extends { now: number }>(ask: () => Promise<T>): Promise<T> {
    const askedAt = this.elapsed();
    const answer = await ask();
    const [least, most] = [answer.now - this.elapsed(), answer.now - askedAt];
    if (this.offset < least || this.offset > most) this.offset = most;
    return answer;
  }
}
