import { z } from "zod";
import { idleUntil, type Clock } from "./clock.ts";

/** A smaller difference is taken for the error of reading two clocks, one of which may count whole seconds. */
const STEP_MS_MIN = 1_000;
/** How soon a wait notices a step, when nothing else reads the clock. */
const STEP_CHECK_MS = 1_000;

/** What another process needs in order to tell the same time. */
export const clockStateSchema = z.object({
  format: z.literal("stp.clock/v1"),
  /** The time had reached this, so it is never earlier again. */
  at: z.number(),
  correction: z.number(),
  /** A boot, and the time at which its uptime was 0. */
  origin: z.object({ boot: z.string(), at: z.number() }).nullable(),
});
export type ClockState = z.infer<typeof clockStateSchema>;

/** The engine's time: a wall clock's, plus a correction that cancels each step of that clock. It never goes back. */
export class SteadyClock implements Clock {
  /** Called after a step, or a new boot, has changed what `state` gives. */
  onChange: () => void = () => undefined;
  private offset = 0;
  private latest = -Infinity;
  private origin: ClockState["origin"] = null;
  private readonly waits = new Set<AbortController>();

  /** Whether the clock underneath cancels its own steps, as a database's does. */
  readonly delegates: boolean;

  constructor(private readonly wall: Clock) {
    this.delegates = !!wall.correction;
  }

  now(): number {
    if (this.delegates) return this.wall.now() + this.offset;
    const before = this.wall.uptime?.();
    const time = this.wall.now() + this.offset;
    // The process may be paused between any two readings, so the date is compared with an uptime on each side of it.
    const after = this.wall.uptime?.();
    const origin = this.origin?.boot === after?.boot ? this.origin : null;
    const [least, most] =
      origin && before && after ? [origin.at + before.ms, origin.at + after.ms] : [this.latest, Infinity];
    const stepped = time < least - STEP_MS_MIN || time > most + STEP_MS_MIN;
    const steady = stepped ? Math.round(time < least ? least : most) : time;
    this.latest = Math.max(this.latest, steady);
    const booted = after && !origin;
    if (booted) this.origin = { boot: after.boot, at: steady - after.ms };
    if (stepped) this.correctBy(steady - time);
    if (stepped || booted) this.onChange();
    return this.latest;
  }

  correction(): number {
    this.now();
    return this.offset + (this.wall.correction?.() ?? 0);
  }

  sleepUntil(at: number, signal: AbortSignal): Promise<void> {
    return this.wait("sleepUntil", at, signal);
  }

  idleUntil(at: number, signal: AbortSignal): Promise<void> {
    return this.wait("idleUntil", at, signal);
  }

  state(): ClockState {
    return { format: "stp.clock/v1", at: this.now(), correction: this.offset, origin: this.origin };
  }

  /** Goes on from a saved state. Whatever this clock said before must not have been kept. */
  restore({ at, correction, origin }: ClockState): void {
    // A container can be given an uptime of its own under its host's boot id.
    const restarted = origin && origin.at + (this.wall.uptime?.().ms ?? 0) < at - 2 * STEP_MS_MIN;
    [this.latest, this.offset, this.origin] = [at, correction, restarted ? null : origin];
  }

  /** Another process has saved this time, and the deadlines that it saved count from it. */
  catchUp(at: number): void {
    const behind = at - this.now();
    this.latest = Math.max(this.latest, at);
    if (behind <= 2 * STEP_MS_MIN) return;
    this.origin &&= { ...this.origin, at: this.origin.at + behind };
    this.correctBy(behind);
  }

  private correctBy(ms: number): void {
    this.offset += ms;
    for (const wait of this.waits) wait.abort();
  }

  /** The wall clock waits for a date, so after each step it is given the new one. */
  private async wait(kind: "sleepUntil" | "idleUntil", at: number, signal: AbortSignal): Promise<void> {
    const check = setInterval(() => this.now(), STEP_CHECK_MS).unref();
    try {
      while (!(await this.waitUnlessStepped(kind, at, signal)));
    } finally {
      clearInterval(check);
    }
  }

  private async waitUnlessStepped(kind: "sleepUntil" | "idleUntil", at: number, signal: AbortSignal): Promise<boolean> {
    signal.throwIfAborted();
    this.now();
    const date = at - this.offset;
    const wait = new AbortController();
    const abort = (): void => wait.abort(signal.reason);
    signal.addEventListener("abort", abort);
    this.waits.add(wait);
    try {
      await (kind === "idleUntil" ? idleUntil(this.wall, date, wait.signal) : this.wall.sleepUntil(date, wait.signal));
      return this.now() >= at || !wait.signal.aborted;
    } catch (error) {
      if (signal.aborted || !wait.signal.aborted) throw error;
      return false;
    } finally {
      this.waits.delete(wait);
      signal.removeEventListener("abort", abort);
    }
  }
}
