import { z } from "zod";
import { watch, type ChannelWatch, type WatchContext } from "../../machines/workflows/watch.ts";
import type { Duty } from "../../machines/model/attempt.ts";
import { refusal } from "../../machines/model/codes.ts";
import type { Query } from "../../machines/model/evidence.ts";
import { messageOf, plainText } from "../errors.ts";
import { observe } from "../evidence/observe.ts";
import { reasonsToAsk } from "../kit/approvals.ts";
import type { Desk } from "../kit/desk.ts";
import type { Operations } from "../kit/operations.ts";
import { prepare } from "../kit/prepare.ts";
import { intentOf, statusOf } from "../kit/register.ts";
import { Driver } from "../runtime/driver.ts";
import { runs } from "../runtime/records.ts";
import { startTree, stepTree } from "../runtime/stepping.ts";
import type { Context } from "./context.ts";
import type { Itinerary } from "./itinerary.ts";
import type { StpReport } from "./report.ts";

export const watchOptionsSchema = z.strictObject({
  signal: z.instanceof(AbortSignal).optional(),
  once: z.boolean().optional(),
});

/** An operation that waits for a person is looked at again this often, and whenever the channel changes. */
const RECHECK_MS = 3_600_000;

const unstarted = (error: unknown): ChannelWatch["problems"] => [
  refusal(
    "CLAIM_UNAVAILABLE",
    "started",
    "not started",
    `The claim could not be started (${plainText(messageOf(error))}).`,
  ),
];

/** Starts the claim that is due, unless an operation already has it. A refusal is shown as the channel's problem. */
async function startClaim(
  desk: Desk<Context, StpReport>,
  operations: Operations<Context, StpReport>,
  { kind, commitment }: NonNullable<Duty["claim"]>,
): Promise<ChannelWatch["problems"]> {
  const plans = (await desk.store.transact((tx) => tx.list(runs))).map(
    (run) => intentOf(run).plan as Partial<Itinerary> | null,
  );
  if (plans.some((plan) => plan?.moves?.some((move) => move.kind === kind && move.commitment?.txid === commitment)))
    return [];
  const intent = await prepare(desk, `stp.${kind}`, { commit_txid: commitment }, `watch ${kind} ${commitment}`);
  if (intent.refusals.length > 0) return intent.refusals as ChannelWatch["problems"];
  const [reason] = reasonsToAsk(desk, intent);
  if (reason)
    return [
      refusal(
        "AUTH_REQUIRED",
        "approved",
        "not approved",
        `${reason} Prepare stp.${kind}, and have a person approve it.`,
      ),
    ];
  await operations.start(intent.id);
  return [];
}

/** What was seen, and when a claim was last tried. */
export interface Look {
  seen: ChannelWatch;
  tried: { at: number; refusals: ChannelWatch["problems"] };
}

/**
 * Runs the watch machine. It keeps nothing on disk, since each look starts from the evidence.
 * `last` is a worker's previous look. Its operations have wake-ups of their own, so only a change is passed on to them.
 */
export async function watchChannel(
  desk: Desk<Context, StpReport>,
  operations: Operations<Context, StpReport>,
  { signal, once, last }: { signal: AbortSignal; once?: boolean; last?: Look },
  onChange: (seen: ChannelWatch, tried: Look["tried"]) => void,
): Promise<ChannelWatch | null> {
  const { clock, context } = desk;
  let seen: ChannelWatch | null = null;
  let shown: ChannelWatch | null = null;
  let rechecked = last ? { at: clock.now(), state: last.seen.state } : { at: -Infinity, state: "" };
  let tried = last?.tried ?? { at: 0, refusals: [] };
  let attending: Promise<unknown> = Promise.resolve();

  async function attend({ claim }: Duty, now: ChannelWatch): Promise<void> {
    // Each refused try leaves a receipt, and a sweep has no deadline to hurry for.
    const resting = claim?.kind === "sweep" && tried.refusals.length > 0 && clock.now() < tried.at + RECHECK_MS;
    if (!resting)
      tried = { at: clock.now(), refusals: claim ? await startClaim(desk, operations, claim).catch(unstarted) : [] };
    const { refusals } = tried;
    const news = { ...now, alarm: now.alarm || refusals.length > 0, problems: [...now.problems, ...refusals] };
    if (JSON.stringify(news) !== JSON.stringify(shown)) onChange((shown = news), tried);
    const due = now.state !== rechecked.state || clock.now() > rechecked.at + RECHECK_MS;
    if (due) rechecked = { at: clock.now(), state: now.state };
    for (const id of await operations.unfinished()) {
      if (due) await operations.drive(id, { type: "RECHECK" });
      else if (!last && (await statusOf(desk, id)).outcome === "pending") await operations.drive(id);
    }
  }

  const at = clock.now();
  const first = {
    id: "watch",
    startedAt: at,
    updatedAt: at,
    tree: startTree(watch, { wallet: context.owner.address, seen: last?.seen ?? null }, at),
  };
  const driver: Driver = new Driver(first, {
    clock: {
      now: () => clock.now(),
      // The next look waits for this one's duty, so that a slow wallet is never asked twice at once.
      sleepUntil: (until, stop) =>
        attending.then(() => (clock.idleUntil ? clock.idleUntil(until, stop) : clock.sleepUntil(until, stop))),
    },
    effects: {
      observe: { once: false, run: (query) => observe(context, query as Query) },
      attend: {
        once: false,
        run: (duty) => (attending = seen ? attend(duty as Duty, seen).then(() => once && driver.stop()) : attending),
      },
    },
    advance(run, stimulus) {
      const tree = stepTree(watch, run.tree, stimulus, clock.now());
      if (tree) seen = (tree.root.context as WatchContext).seen;
      return Promise.resolve(tree && { ...run, tree });
    },
  });
  const stop = (): void => driver.stop();
  signal.addEventListener("abort", stop);
  if (!signal.aborted) await driver.drive(false).finally(() => signal.removeEventListener("abort", stop));
  return shown;
}
