import { setTimeout } from "node:timers/promises";
import type { Clock } from "./clock.ts";

const POLL_MS = 1_000;

/** Waits without keeping the process alive. A given clock may be virtual, so its own sleep, which makes time pass, is not used. */
export async function idleUntil(clock: Clock, at: number, signal: AbortSignal): Promise<void> {
  if (clock.idleUntil) return clock.idleUntil(at, signal);
  do await setTimeout(Math.max(0, Math.min(at - clock.now(), POLL_MS)), undefined, { signal, ref: false });
  while (clock.now() < at);
}
