import type { Attempt } from "../model/attempt.ts";
import type { Limits } from "../model/step.ts";

const HOUR_MS = 3_600_000;

/** How long a plan may take: L1 can leave a transaction unconfirmed for days. */
export const PLAN_MS = 7 * 24 * HOUR_MS;
/** Bounds the lost requests of one step, so that a wallet that drops everything is not asked for ever. */
export const ATTEMPTS_MAX = 3;

/** How long the watcher, a penalty and a sweep wait for any one source. A hung one must not hold the others up. */
export const POLL_TIMEOUT_MS = 30_000;
/** How long the wallet is given to punish when the engine could broadcast its own copy of the penalty instead. */
export const PENALTY_TIMEOUT_MS = 3_000;

/** A watcher polls less often than an operation does, since it runs for ever. */
export const WATCH_INTERVAL_POLLS = 6;

const clamp = (value: number, low: number, high: number): number => Math.min(Math.max(value, low), high);

/** How long a gate pass stays good, counted from the start of the read behind it. */
export const passMs = (limits: Limits): number => clamp(limits.requestTimeoutMs, 5_000, 30_000);

/** Polls slow down as a wait grows, so it costs few reads and is seen to end at most an eighth late. */
export const backoffMs = (limits: Limits, waitedMs: number): number =>
  Math.ceil(clamp(waitedMs / 8, limits.pollMs, limits.pollMs * 120));

/** The pause before a request that certainly did nothing is sent again. */
export const resendPauseMs = (attempts: number): number => Math.min(500 * 2 ** attempts, 600_000);

/**
 * How long an unknown result is watched before a person is asked, and how old a request may be and still be retried.
 */
export const patienceMs = (limits: Limits): number =>
  Math.max(HOUR_MS, 4 * (limits.settleMs + limits.requestTimeoutMs));

/** The last moment at which the request could have been sent and answered. */
export function answeredBy({ request, reply, limits }: Attempt): number {
  if (reply === null) return request.sendBy + limits.requestTimeoutMs;
  if (reply.result !== "unknown") return reply.at;
  return Math.max(reply.at, reply.sentAt + limits.requestTimeoutMs, reply.askingUntil ?? 0);
}
