import { isDeepStrictEqual } from "node:util";
import { WATCH_INTERVAL_POLLS } from "../../../machines/stp/rules/timing.ts";
import type { ChannelWatch } from "../../../machines/stp/workflows/watch.ts";
import { watchChannel, type Poll } from "../../packs/stp/watch/watcher.ts";
import { UnknownOwner } from "../../packs/stp/config/home.ts";
import { watchPacks } from "../../core/watch.ts";
import type { AnyEngine } from "../../engine.ts";
import { requireStp, stpContextOf } from "../../packs.ts";
import type { StpContext } from "../../packs/stp/context.ts";
import type { Setup } from "../../setup.ts";
import { idOf } from "../../store/postgres/state-key.ts";
import type { Connection } from "../../store/postgres/connection.ts";
import { withoutWriteRetries, type Database } from "../../store/postgres/database.ts";
import { loggable, type Log } from "./log.ts";
import { lastPoll, savePoll } from "./saved-poll.ts";
import type { JobRunner } from "./job-runner.ts";

/** For the store and the L1 indexer. One that is slower is still read by the full poll, which gives it longer. */
const SCAN_TIMEOUT_MS = 5_000;

/** For an account, whose packs say nothing of how often to poll. */
const ACCOUNT_PAUSE_MS = 60_000;

const pauseOf = (stp: StpContext): number => WATCH_INTERVAL_POLLS * stp.limits().pollMs;

/** A worker's two ways to watch a channel. Neither rejects, and each resolves to the pause before its next. */
export class Polls {
  /** What each scan that found a breach last logged. */
  private readonly breaches = new Map<string, ChannelWatch>();
  /** Polls that the database would not take. */
  private readonly unsaved = new Map<string, Poll>();
  private readonly connection: Connection;
  private readonly engineOptions: Setup;

  constructor(
    private readonly jobRunner: JobRunner,
    private readonly options: { database: Database; retryMs: number; log: Log; signal: AbortSignal },
  ) {
    this.connection = options.database.shared.connection;
    this.engineOptions = { handOff: true, database: withoutWriteRetries(options.database) };
  }

  /** Reads only the store and the L1 indexer, and sends the penalty if they show a breach. */
  async scan(wallet: string, onTime: () => void): Promise<number> {
    if ("account" in idOf(wallet)) return ACCOUNT_PAUSE_MS;
    const { log, signal, retryMs } = this.options;
    const onBreach = (seen: ChannelWatch): void => {
      // What remains waits for the wallet, whose trouble is its own.
      onTime();
      this.report(wallet, seen, this.breaches.get(wallet));
      this.breaches.set(wallet, seen);
    };
    try {
      const pauseMs = await this.jobRunner.run(wallet, { ...this.engineOptions, identify: false }, async (engine) => {
        const options = { signal, breachOnly: true, ownOperationsOnly: true, pollTimeoutMs: SCAN_TIMEOUT_MS };
        const stp = await requireStp(engine.core);
        const tell = (seen: ChannelWatch): void => {
          onBreach(seen);
          stp.channelEvents.announce(seen);
        };
        if (!(await watchChannel(stp, options, tell))) this.breaches.delete(wallet);
        return pauseOf(stp);
      });
      return pauseMs ?? retryMs;
    } catch (error) {
      // State that has no owner yet knows of no revoked commitment.
      if (!(error instanceof UnknownOwner)) log.error({ wallet, error: loggable(error) }, "scan failed");
      return retryMs;
    }
  }

  /** Reads every source, which is how revoked commitments become known, and starts any penalty or sweep that is due. */
  async poll(wallet: string, onTime: () => void): Promise<number> {
    const { log, retryMs } = this.options;
    // A poll waits for its wallet, so only its start can be late.
    onTime();
    try {
      const enrolled = await lastPoll(this.connection, wallet);
      const last = this.unsaved.get(wallet) ?? enrolled?.last;
      const polled =
        enrolled && (await this.jobRunner.run(wallet, this.engineOptions, (engine) => this.read(engine, wallet, last)));
      if (polled) await this.save(wallet, polled.poll, polled.pauseMs);
      return polled?.pauseMs ?? retryMs;
    } catch (error) {
      log.error({ wallet, error: loggable(error) }, "poll failed");
      await this.save(wallet, null, retryMs);
      return retryMs;
    }
  }

  forgetAllBut(wallets: ReadonlySet<string>): void {
    for (const notes of [this.breaches, this.unsaved])
      for (const wallet of notes.keys()) if (!wallets.has(wallet)) notes.delete(wallet);
  }

  /** `null` when the worker stopped first. */
  private async read(
    engine: AnyEngine,
    wallet: string,
    last?: Poll,
  ): Promise<{ poll: Poll | "no_channel"; pauseMs: number } | null> {
    const { core } = engine;
    const options = { signal: this.options.signal, once: true };
    const stp = await stpContextOf(core);
    let poll: Poll | undefined;
    // The channel comes first, since another pack's watcher could hang or throw.
    if (stp)
      await watchChannel(stp, { ...options, last }, (seen, latest) => {
        this.report(wallet, seen, (poll ?? last)?.seen);
        stp.channelEvents.announce(seen);
        poll = latest;
      });
    await watchPacks(
      core,
      core.registry.packs.filter(({ id }) => id !== "stp"),
      options,
    ).catch((error: unknown) => this.options.log.error({ wallet, error: loggable(error) }, "watcher failed"));
    if (!stp) return { poll: "no_channel", pauseMs: ACCOUNT_PAUSE_MS };
    return poll ? { poll, pauseMs: pauseOf(stp) } : null;
  }

  private async save(wallet: string, poll: Poll | "no_channel" | null, nextInMs: number): Promise<void> {
    const { log } = this.options;
    try {
      await savePoll(this.connection, wallet, poll, nextInMs);
      this.unsaved.delete(wallet);
    } catch (error) {
      if (!poll || poll === "no_channel") return;
      if (!this.unsaved.has(wallet)) log.warn({ wallet, error: loggable(error) }, "poll not saved");
      this.unsaved.set(wallet, poll);
    }
  }

  private report(wallet: string, seen: ChannelWatch, before: ChannelWatch | undefined): void {
    if (isDeepStrictEqual(seen, before)) return;
    const problems = seen.problems.map(({ rule, message }) => ({ rule, message: loggable(message) }));
    const fields = { wallet, ...seen, problems };
    if (seen.alarm) this.options.log.error(fields, "channel alarm");
    else this.options.log.info(fields, "channel changed");
  }
}
