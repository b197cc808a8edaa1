import { isDeepStrictEqual } from "node:util";
import type { DueClaim, Instruction } from "../../../../machines/stp/model/attempt.ts";
import { refusal, type Refusal } from "../../../../machines/stp/model/codes.ts";
import type { IdleProbe, Query } from "../../../../machines/stp/model/evidence.ts";
import type { Observation, Unchanged } from "../../../../machines/stp/model/observation.ts";
import { POLL_TIMEOUT_MS, PENALTY_TIMEOUT_MS } from "../../../../machines/stp/rules/timing.ts";
import { watch, type ChannelWatch, type WatchContext } from "../../../../machines/stp/workflows/watch.ts";
import { untilAborted, within } from "../../../common/abort.ts";
import { messageOf, plainText } from "../../../common/errors.ts";
import { bestEffortStore } from "../evidence/best-effort-store.ts";
import { probeOrObserve } from "../evidence/probe.ts";
import type { WatchOptions } from "../../../core/pack.ts";
import { idleUntil } from "../../../runtime/clock.ts";
import { Driver } from "../../../runtime/driver.ts";
import type { Run } from "../../../runtime/tables.ts";
import { startTree, stepTree } from "../../../runtime/stepping.ts";
import { RECHECK_MS, type RunInput } from "../../../runtime/tree.ts";
import type { Dialect } from "../wallet/dialect.ts";
import { oneReadAtATime } from "../wallet/one-read.ts";
import { startClaim } from "./start-claim.ts";
import type { StpContext } from "../context.ts";
import { instruct } from "../instruct.ts";
import { stoppedOperations } from "./stopped-operations.ts";

/** What was seen, and when a claim was last tried. */
export interface Poll {
  seen: ChannelWatch;
  tried: { at: number; refusals: Refusal[] };
  /** What may stand in for the next poll's full read. */
  probe?: IdleProbe | null;
}

export interface ChannelWatchOptions extends WatchOptions {
  /** Ends the poll after the scan for a breach, and after the penalty if one is due. */
  breachOnly?: boolean;
  /** How long each source may take. */
  pollTimeoutMs?: number;
  /** A worker's previous poll. Its operations have wake-ups of their own, so only a change is passed on to them. */
  last?: Poll;
}

const problemOf = (rule: Refusal["rule"], what: string, error: unknown): Refusal =>
  refusal(rule, "working", "failed", `${what} (${plainText(messageOf(error))}).`);

/** Runs the watch machine. It keeps nothing on disk, since each poll starts from the evidence. */
class Watcher {
  shown: ChannelWatch | null = null;
  private run: Run;
  private readonly driver: Driver;
  private readonly timeoutMs: number;
  private readonly wallet: Dialect;
  private tried: Poll["tried"];
  private rechecked: { at: number; state: string };
  private storeFault: Refusal | null = null;
  private stopped: Refusal[] = [];
  private claiming: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly stp: StpContext,
    private readonly options: ChannelWatchOptions,
    private readonly onChange: (seen: ChannelWatch, poll: Poll) => void,
  ) {
    const { clock } = stp;
    const { last, pollTimeoutMs = Math.min(POLL_TIMEOUT_MS, stp.limits().requestTimeoutMs) } = options;
    const at = clock.now();
    this.timeoutMs = pollTimeoutMs;
    this.wallet = oneReadAtATime(stp.wallet);
    this.tried = last?.tried ?? { at: 0, refusals: [] };
    this.rechecked = last ? { at, state: last.seen.state } : { at: -Infinity, state: "" };
    const input = {
      wallet: stp.owner.address,
      seen: last?.seen ?? null,
      probe: last?.probe ?? null,
      timeoutMs: pollTimeoutMs,
    };
    this.run = { id: "watch", startedAt: at, updatedAt: at, tree: startTree(watch, input, at) };
    this.driver = new Driver(this.run, {
      clock: { now: () => clock.now(), sleepUntil: (until, signal) => this.pause(until, signal) },
      effects: {
        observe: { once: false, run: (query, signal) => this.observe(query as Query, signal) },
        instruct: { once: false, run: (instruction) => instruct(stp, instruction as Instruction) },
        startDueClaim: { once: false, run: (due) => (this.claiming = this.startDueClaim(due as DueClaim)) },
      },
      advance: (_run, stimulus) => Promise.resolve(this.advance(stimulus)),
    });
  }

  async watch(): Promise<void> {
    const { signal, background } = this.options;
    if (signal.aborted) return;
    const stop = (): void => this.stopIfAsked();
    signal.addEventListener("abort", stop);
    // The pause between polls keeps no process alive, and a caller who awaits the watch needs it to stay.
    const keepAlive = background ? undefined : setInterval(() => undefined, RECHECK_MS);
    try {
      await this.driver.drive(false);
    } finally {
      clearInterval(keepAlive);
      signal.removeEventListener("abort", stop);
    }
  }

  private get context(): WatchContext {
    return this.run.tree.root.context as WatchContext;
  }

  /** A penalty that is under way is seen through first. */
  private stopIfAsked(): void {
    const { value } = this.run.tree.root;
    const punishing = typeof value === "object" && value.PUNISH_REQUIRED !== "waiting";
    if (this.options.signal.aborted ? !punishing : this.options.breachOnly && value === "reading") this.driver.stop();
  }

  private advance(stimulus: RunInput): Run | null {
    const tree = stepTree(watch, this.run.tree, stimulus, this.stp.clock.now());
    if (!tree) return null;
    this.run = { ...this.run, tree };
    this.stopIfAsked();
    return this.run;
  }

  /** The next poll waits for this one's due claim, so that two never drive the same operation. */
  private async pause(until: number, signal: AbortSignal): Promise<void> {
    await this.claiming;
    if (this.options.once ?? this.options.breachOnly) this.driver.stop();
    await idleUntil(this.stp.clock, until, signal);
  }

  /** A read that is no longer wanted is left to end by itself, so that a hung source does not delay a shutdown. */
  private observe(query: Query, signal: AbortSignal): Promise<Observation | Unchanged | null> {
    if (query.scope === "breach") this.storeFault = null;
    const store = bestEffortStore(this.stp.store, this.timeoutMs, (error) => this.noteStoreFault(error));
    // The alarm may be that the store did not take what the last full read found.
    const probe = (this.shown ?? this.options.last?.seen)?.alarm ? undefined : query.probe;
    const sources = { ...this.stp, store, wallet: this.wallet, onBreach: undefined };
    const reading = probeOrObserve(sources, { ...query, probe });
    return untilAborted([signal], (_signal, aborted) => Promise.race([reading, aborted]));
  }

  private noteStoreFault(error: unknown): void {
    this.storeFault = problemOf("STORE_UNAVAILABLE", "The watcher goes on without the store", error);
  }

  private async startDueClaim({ claim }: DueClaim): Promise<void> {
    const { seen } = this.context;
    if (!seen) return;
    if (claim?.kind === "punish") {
      this.show(seen);
      // The machine sends the penalty next, and must not wait long for the operation that records it.
      await within(PENALTY_TIMEOUT_MS, this.tryClaim(claim)).catch(() => undefined);
      return;
    }
    if (seen.state !== "PUNISH_REQUIRED") await this.tryClaim(claim);
    await within(this.timeoutMs, this.driveOperations(seen)).catch((error: unknown) => this.noteStoreFault(error));
    this.show(seen);
  }

  private async tryClaim(claim: DueClaim["claim"]): Promise<void> {
    const at = this.stp.clock.now();
    // Each refused try leaves a receipt, and a sweep has no deadline to hurry for.
    if (claim?.kind === "sweep" && this.tried.refusals.length > 0 && at < this.tried.at + RECHECK_MS) return;
    const { background } = this.options;
    const refusals =
      claim &&
      (await startClaim(this.stp.operations, claim, { background }).catch((error: unknown) => [
        problemOf("CLAIM_UNAVAILABLE", `The operation stp.${claim.kind} could not be started`, error),
      ]));
    this.tried = { at, refusals: refusals ?? [] };
  }

  private async driveOperations({ state }: ChannelWatch): Promise<void> {
    const { clock, operations } = this.stp;
    const { last, background, ownOperationsOnly } = this.options;
    const at = clock.now();
    const due = state !== this.rechecked.state || at > this.rechecked.at + RECHECK_MS;
    if (due) this.rechecked = { at, state };
    const unfinished = await operations.unfinished();
    for (const { id, report } of ownOperationsOnly ? [] : unfinished) {
      if (due) await operations.drive(id, { type: "RECHECK" }, { background });
      else if (!last && report.outcome === "pending") await operations.drive(id, undefined, { background });
    }
    this.stopped = stoppedOperations(unfinished);
  }

  private show(seen: ChannelWatch): void {
    const own = [this.context.penaltyFault ?? [], this.tried.refusals, this.storeFault ?? [], this.stopped].flat();
    const news = { ...seen, alarm: seen.alarm || own.length > 0, problems: [...seen.problems, ...own] };
    if (isDeepStrictEqual(news, this.shown)) return;
    this.shown = news;
    this.onChange(news, { seen: news, tried: this.tried, probe: this.context.probe });
  }
}

/** Watches until `signal` aborts, and resolves to what it last showed. No failure of a source or the store ends it. */
export async function watchChannel(...args: ConstructorParameters<typeof Watcher>): Promise<ChannelWatch | null> {
  const watcher = new Watcher(...args);
  await watcher.watch();
  return watcher.shown;
}
