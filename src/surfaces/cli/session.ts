import type { ChannelWatch } from "../../../machines/stp/rules/watch.ts";
import { messageOf } from "../../common/errors.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import { Engine, type AnyEngine, type Wait } from "../../engine.ts";
import { optionsOf, type Flags } from "./flags.ts";
import { note } from "./output.ts";
import { showProgress } from "./progress.ts";
import { describeWatch } from "./format.ts";

/** For a command that may wait on the chains for hours. */
export const watching = (flags: Flags): Flags => ({ ...flags, watches: "meanwhile" });

/** Whether `--no-wait` may return: the first request has been sent, or is refused for now. */
const underWay = ({ steps, refusals, txIds }: BaseReport): boolean =>
  refusals.length > 0 || (steps[0] ? !["planned", "gating", "sending"].includes(steps[0].state) : txIds.length > 0);

/** An engine for one command, which drives only what it is asked to. An interrupt leaves the work safe to resume. */
export async function withEngine<T>(flags: Flags, work: (engine: AnyEngine, wait: Wait) => Promise<T>): Promise<T> {
  const engine = await Engine.open({
    ...(await optionsOf(flags)),
    resume: false,
    watch: flags.watches === "meanwhile",
  });
  if (flags.watches !== "itself")
    engine.on("channel", (watched) => watched.state === "PUNISH_REQUIRED" && note(describeWatch(watched)));
  // Writing output to a file fails on a full disk. With no listener, that error would end the process, perhaps before
  // it broadcasts a penalty.
  if (flags.watches) for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  process.once("SIGINT", abort).once("SIGTERM", abort);
  if (flags.wait === false) engine.on("progress", (report) => underWay(report) && abort());
  const endProgress = flags.quiet ? undefined : showProgress(engine);
  try {
    return await work(engine, {
      signal: stop.signal,
      timeout: flags.timeout === undefined ? undefined : flags.timeout * 1000,
    });
  } finally {
    await engine.close();
    endProgress?.();
    process.off("SIGINT", abort).off("SIGTERM", abort);
  }
}

/** For a command that watches for as long as it runs: tells of each change in the channel, and of each halt. */
export function reportWatching(
  engine: AnyEngine,
  show = (seen: ChannelWatch): void => note(describeWatch(seen)),
): void {
  engine.on("channel", show);
  engine.on("halt", (id, error) => note(`${id} has halted: ${messageOf(error)}`));
}

/**
 * A pending operation may save another step between the end of the wait and the engine's closing, so its report is read
 * again.
 */
export async function finalReport(flags: Flags, report: BaseReport): Promise<BaseReport> {
  return report.outcome === "pending" ? withEngine(flags, (engine) => engine.status(report.operationId)) : report;
}
