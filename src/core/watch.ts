import { setTimeout } from "node:timers/promises";
import { untilAborted, within } from "../common/abort.ts";
import { EngineError, messageOf, plainText, redactingErrors } from "../common/errors.ts";
import { idleUntil } from "../runtime/clock.ts";
import { readHoldings } from "./history/balances.ts";
import type { OpenCore } from "./open.ts";
import type { Pack, WatchOptions } from "./pack.ts";
import { RECHECK_MS } from "../runtime/tree.ts";

const POLL_MS = 5_000;
const BALANCES_MS = 3_600_000;
const ONCE_MS_MAX = 10_000;
const STOP_MS_MAX = 1_000;

/** Resumes the operations that no process drives, and sends `RECHECK` to those that wait for a person. */
async function driveUnfinished({ control, clock }: OpenCore, { signal, once }: WatchOptions): Promise<void> {
  // The pause keeps no process alive, and a caller who awaits the watch needs it to stay.
  const keepAlive = setInterval(() => undefined, RECHECK_MS);
  try {
    for (let recheckAt = -Infinity; !signal.aborted;) {
      const due = clock.now() >= recheckAt;
      if (due) recheckAt = clock.now() + RECHECK_MS;
      // A store that fails now may answer at the next poll, and each operation reports its own halt.
      for (const { id, runnable, report } of await control.unfinished().catch(() => []))
        if (runnable && (due || report.outcome === "pending"))
          await control.drive(id, due ? { type: "RECHECK" } : undefined);
      if (once) return;
      await idleUntil(clock, clock.now() + POLL_MS, signal).catch(() => undefined);
    }
  } finally {
    clearInterval(keepAlive);
  }
}

/** A watcher that drives operations may be in the middle of a send, and is waited for. Any other has a time limit. */
async function watchPack(core: OpenCore, pack: Pack, options: WatchOptions): Promise<unknown> {
  const watching = redactingErrors(async () => pack.watch?.(await core.contextOf(pack), options));
  if (pack.drivesOperations) return watching;
  if (options.once) return within(ONCE_MS_MAX, watching);
  return untilAborted([options.signal], (_signal, aborted) =>
    Promise.race([watching, aborted.then(() => within(STOP_MS_MAX, watching).catch(() => undefined))]),
  );
}

/** Starts a watcher again whenever it throws. */
async function supervise(core: OpenCore, pack: Pack, options: WatchOptions): Promise<unknown> {
  for (let warned = ""; ;) {
    try {
      return await watchPack(core, pack, options);
    } catch (error) {
      const message = `The watcher of ${pack.id} failed (${plainText(messageOf(error))}).`;
      if (options.once) throw new EngineError("error", message);
      if (message !== warned) process.emitWarning(`${(warned = message)} It is started again.`);
      await setTimeout(POLL_MS, undefined, { signal: options.signal, ref: !options.background }).catch(() => undefined);
      if (options.signal.aborted) return undefined;
    }
  }
}

/**
 * Runs these packs' watchers, and resolves to what each last saw, by pack id. None that hangs or throws can stop another,
 * since one of them may be all that protects a channel. With `once`, a failure is thrown when all have ended.
 */
export async function watchPacks(
  core: OpenCore,
  packs: readonly Pack[],
  options: WatchOptions,
): Promise<Map<string, unknown>> {
  const running = packs
    .filter((pack) => pack.watch !== undefined)
    .map(async (pack) => [pack.id, await supervise(core, pack, options)] as const);
  await Promise.allSettled(running);
  return new Map(await Promise.all(running));
}

/** Runs every pack's watcher. In the foreground it also drives operations on. */
export async function runWatchers(core: OpenCore, options: WatchOptions): Promise<Map<string, unknown>> {
  const { packs } = core.registry;
  const driving =
    options.background || packs.some((pack) => pack.drivesOperations) ? null : driveUnfinished(core, options);
  // A statement dates an outside movement by the read that first shows it. One that fails is made up for by the next.
  const reads = setInterval(() => void readHoldings(core).catch(() => undefined), BALANCES_MS).unref();
  return watchPacks(core, packs, options).finally(() => {
    clearInterval(reads);
    return driving;
  });
}
