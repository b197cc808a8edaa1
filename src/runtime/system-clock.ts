import { randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import { setTimeout } from "node:timers/promises";
import type { Clock, Uptime } from "./clock.ts";

/** Node's timers stop while a laptop sleeps and overflow at 24 days, so a long wait looks at the clock again. */
const NAP_MS_MAX = 10_000;
const DISAGREEMENT_MS_MAX = 250;

/** Waits on Node's timers, for a clock that runs at their speed. */
export function realWaits(now: () => number): Required<Pick<Clock, "sleepUntil" | "idleUntil">> {
  const wait = (ref: boolean) => async (at: number, signal: AbortSignal) => {
    while (now() < at) await setTimeout(Math.min(at - now(), NAP_MS_MAX), undefined, { signal, ref });
  };
  return { sleepUntil: wait(true), idleUntil: wait(false) };
}

/** Only Linux names its boots. Elsewhere each process counts as a boot of its own. */
function bootId(): string {
  try {
    return fs.readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  } catch {
    return randomUUID();
  }
}

let known: { boot: string; uptimeLead: number; wallLead: number } | undefined;

/** `performance.now` misses a sleep, and `os.uptime` reads a file, so that is asked only when the date has jumped. */
export function systemUptime(): Uptime {
  const elapsed = performance.now();
  const wallLead = Date.now() - elapsed;
  if (known && Math.abs(wallLead - known.wallLead) <= DISAGREEMENT_MS_MAX)
    return { boot: known.boot, ms: elapsed + known.uptimeLead };
  const [boot, ms] = [known?.boot ?? bootId(), os.uptime() * 1000];
  const after = performance.now();
  // A process that was paused between the readings would keep that pause as an error for good.
  if (after - elapsed < DISAGREEMENT_MS_MAX) known = { boot, uptimeLead: ms - after, wallLead };
  return { boot, ms };
}

const now = (): number => Date.now();

export const systemClock: Clock = { now, uptime: systemUptime, ...realWaits(now) };
