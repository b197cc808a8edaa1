import QuickLRU from "quick-lru";
import { z } from "zod";
import { EngineError, parseOrExplain } from "../../common/errors.ts";
import { outcomeSchema } from "../../core/summary.ts";
import { Player } from "../../recording/player.ts";
import type { StatelyFeed } from "../../recording/stately.ts";
import { balancesAsRead } from "./balances.ts";
import { reportViewOf } from "./report.ts";
import type { Source } from "./source.ts";
import { Timeline } from "./timeline.ts";
import type { ListView, ReportView, StatelyView } from "./views.ts";

const STATELY_BATCH = 50;
const count = z
  .string()
  .regex(/^\d{1,9}$/, "must be a whole number")
  .transform(Number);
const querySchema = z.strictObject({
  limit: count.pipe(z.int().min(1)).default(100),
  search: z.string().max(500).default(""),
  outcome: outcomeSchema.optional(),
  after: count.default(0),
  step: count.optional(),
  machine: z.string().max(200).optional(),
});

/** Answers the page's questions. It gives a chart as the text of an SVG, and `undefined` for a path that it does not know. */
export function createApi(
  source: Source,
  stately: string | null,
): (path: string, query: URLSearchParams) => Promise<unknown> {
  const timelines = new QuickLRU<string, Timeline>({ maxSize: 4 });
  const feeds = new QuickLRU<string, StatelyFeed>({ maxSize: 16 });

  async function timelineOf(id: string): Promise<Timeline> {
    const loaded = await source.load(id, timelines.get(id)?.loaded);
    const timeline = timelines.get(id) ?? new Timeline(loaded, source.registry);
    if (loaded.entries.length >= timeline.loaded.entries.length) timeline.loaded = loaded;
    timelines.set(id, timeline);
    return timeline;
  }

  const { file, edit } = source;

  async function report(id: string): Promise<ReportView> {
    const reported = await source.report(id);
    const canRead =
      !!reported.report && !reported.unrecorded && !!source.registry.packOf(reported.row.action)?.explain?.account;
    const reads = canRead ? (await timelineOf(id)).reads() : null;
    const balances = reads === null ? await reported.balances() : reads && balancesAsRead(...reads);
    const incomplete = reported.incomplete || reads === undefined;
    return { file, edit, stately, ...reportViewOf(reported, file === null), balances: balances ?? null, incomplete };
  }

  async function feed(id: string, after: number): Promise<StatelyView> {
    if (!stately)
      throw new EngineError("invalid_input", "Nothing goes to Stately unless you ask: stp inspect --stately");
    const { entries, about } = (await timelineOf(id)).loaded;
    const { StatelyFeed } = await import("../../recording/stately.ts");
    // A feed goes only forwards, and is out of the cache while in use, since two pages may ask at once.
    const cached = feeds.get(`${id} ${after}`);
    feeds.delete(`${id} ${after}`);
    const own = cached ?? new StatelyFeed(new Player(about, source.registry));
    await own.take(entries.slice(own.position, after));
    const events = await own.take(entries.slice(after, after + STATELY_BATCH));
    feeds.set(`${id} ${own.position}`, own);
    const ended = source.file !== null || !["pending", "needs_operator"].includes(about.outcome);
    return { events, next: own.position, total: entries.length, ended };
  }

  return async (path, query) => {
    const { after, step, machine, ...search } = parseOrExplain(
      querySchema,
      Object.fromEntries(query),
      "invalid_input",
      "The query is not valid",
    );
    if (path === "operations") return { file, edit, stately, ...(await source.list(search)) } satisfies ListView;
    const [, kind, id] = /^(operations|reports|stately|charts)\/(\w{1,64})$/.exec(path) ?? [];
    if (!id) return undefined;
    if (kind === "reports") return report(id);
    if (kind === "stately") return feed(id, after);
    const timeline = await timelineOf(id);
    if (kind === "charts") {
      const { drawMachine, machineAmong } = await import("./chart/draw.ts");
      const found = machineAmong(Object.values(timeline.player.machines), machine ?? "");
      return found && drawMachine(found);
    }
    return step === undefined ? timeline.after(after) : timeline.step(step);
  };
}
