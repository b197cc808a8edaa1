import { setFlagsFromString } from "node:v8";
import type { AnyEngine } from "../../engine.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import { failureOf } from "../envelope.ts";
import { EXIT, fail, say } from "./output.ts";
import { describeWatch } from "./format.ts";
import { reportWatching, withEngine } from "./session.ts";
import type { Flags } from "./flags.ts";

/** How long `--once` waits: enough for a claim's dry run and broadcast. The next poll continues the claim. */
const ONCE_MS = 60_000;

const isWaiting = ({ outcome, steps }: BaseReport): boolean =>
  outcome !== "pending" ||
  !steps.some(({ state }) => ["reading", "dryRun", "broadcasting", "relaying"].includes(state));

/** Lets each claim get as far as it can without a new block. */
async function untilClaimsWait(engine: AnyEngine, signal?: AbortSignal): Promise<void> {
  const stop = new AbortController();
  const busy = new Set((await engine.list()).filter((it) => !isWaiting(it)).map((it) => it.operationId));
  engine.on(
    "progress",
    (report) => isWaiting(report) && busy.delete(report.operationId) && busy.size === 0 && stop.abort(),
  );
  if (busy.size > 0)
    await engine.resume({ timeout: ONCE_MS, signal: AbortSignal.any([stop.signal, ...(signal ? [signal] : [])]) });
}

/** Prints a line a change, which with `--json` is an envelope. */
export async function watch(flags: Flags & { once?: boolean }): Promise<void> {
  // On a large machine V8 lets a busy heap grow to four times what is live, and this process runs for ever.
  setFlagsFromString("--heap-growing-percent=50");
  try {
    const last = await withEngine({ ...flags, watches: "itself" }, async (engine, { signal }) => {
      reportWatching(engine, (result) =>
        flags.json ? console.log(JSON.stringify({ ok: true, tool: "watch", result })) : say(describeWatch(result)),
      );
      const seen = await engine.watch({ signal, once: flags.once });
      if (flags.once) await untilClaimsWait(engine, signal);
      return seen;
    });
    if (flags.once && last?.alarm) process.exitCode = EXIT.unfinished;
  } catch (error) {
    fail(failureOf("watch", error), flags.json);
  }
}
