import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import { parseOrExplain } from "../../common/errors.ts";
import { untilAborted, within } from "../../common/abort.ts";
import { command } from "../../store/postgres/connection.ts";
import type { Database } from "../../store/postgres/database.ts";
import type { StateId, WalletId } from "../../store/owner.ts";
import { Drives } from "./drives.ts";
import { loggable, neverThrowing, standardLog, type Log } from "./log.ts";
import { Polls } from "./polls.ts";
import { startMetrics } from "./metrics.ts";
import { startQueue } from "./queue.ts";
import { Rounds } from "./rounds.ts";
import { shareOf } from "./share.ts";
import { requeue } from "./requeue.ts";
import { JobRunner, type WalletConfiguration } from "./job-runner.ts";

/** `Id` is `StateId` where accounts are enrolled beside wallets. */
export interface WorkerOptions<Id extends StateId = WalletId> {
  database: Database;
  /** Asked before each job and each poll, for any enrolled wallet. Every worker on a database must be able to answer for all. */
  configure: (id: Id) => Promise<WalletConfiguration | undefined> | WalletConfiguration | undefined;
  /** How many operations are driven at once. Scans and polls each have as many again. By default, 50. */
  concurrency?: number;
  /** By default, JSON lines on stdout. */
  log?: Log;
}

export interface Worker {
  /** Whether the database answers, jobs are being taken and polls are on time. A wallet's own trouble does not count. */
  health(): Promise<{ ok: boolean; problem: string | null }>;
  /** Sees sends that are under way through, and leaves everything else to the other workers. */
  stop(): Promise<void>;
}

export const concurrencySchema = z.int().min(1).max(1000).default(50);
const optionsSchema = z.strictObject({
  database: z.unknown(),
  configure: z.custom((value) => typeof value === "function", "must be a function"),
  concurrency: concurrencySchema,
  log: z.looseObject({}).optional(),
});

const PING = command("ping", "select");
const HEALTH_MS_MAX = 2_000;

/** Drives the operations and watches the channels of the database's enrolled wallets, beside any other workers. */
export async function startWorker<Id extends StateId = WalletId>(options: WorkerOptions<Id>): Promise<Worker> {
  const { concurrency } = parseOrExplain(optionsSchema, options, "invalid_input", "The worker's options are not valid");
  const { database } = options;
  const configure = (id: StateId): ReturnType<typeof options.configure> => options.configure(id as Id);
  const log = neverThrowing(options.log ?? (await standardLog()));
  const { connection, heartbeat } = database.shared;
  const stopping = new AbortController();
  const { signal } = stopping;
  const metrics = await startMetrics(connection);
  const jobRunner = new JobRunner({ database, configure, log, metrics, signal });
  const drives = new Drives(jobRunner, { connection, leaseMs: heartbeat.leaseMs, log, signal });
  const queue = await startQueue(connection, { concurrency, log, handle: (job) => drives.handle(job) }).catch(
    (error: unknown) => {
      metrics.stop();
      throw error;
    },
  );
  heartbeat.countWorker(1);

  const polls = new Polls(jobRunner, { database, retryMs: heartbeat.leaseMs, log, signal });
  const rounds = [
    new Rounds(concurrency, (wallet, onTime) => polls.scan(wallet, onTime)),
    new Rounds(concurrency, (wallet, onTime) => polls.poll(wallet, onTime)),
  ];
  let sharedAt = performance.now();

  async function takeShare(): Promise<void> {
    const wallets = await shareOf(connection, heartbeat.id);
    for (const round of rounds) round.assign(wallets);
    polls.forgetAllBut(wallets);
    sharedAt = performance.now();
  }

  async function requeueOnce(): Promise<void> {
    // A renewal is retried for as long as an outage may last, which must not hold up a stop.
    const shown = within(heartbeat.leaseMs, heartbeat.show());
    if ((await untilAborted([signal], (_, aborted) => Promise.race([shown, aborted]))) === null) return;
    const jobs = await requeue(connection, heartbeat.leaseMs);
    if (jobs > 0) log.info({ jobs }, "jobs requeued");
  }

  async function repeat(work: () => Promise<void>, failure: string): Promise<void> {
    while (!signal.aborted) {
      await work().catch((error: unknown) => log.warn({ error: loggable(error) }, failure));
      await setTimeout(heartbeat.leaseMs / 3, undefined, { signal }).catch(() => undefined);
    }
  }

  async function problem(): Promise<string | null> {
    if (signal.aborted) return "the worker is stopping";
    try {
      await within(HEALTH_MS_MAX, connection.once(PING));
    } catch {
      return "the database does not answer";
    }
    const lateMs = Math.max(performance.now() - sharedAt, ...rounds.map((round) => round.lateMs()));
    if (lateMs > heartbeat.leaseMs) return "polls are late";
    return queue.isWorking() ? null : "the job queue cannot be used";
  }

  async function stop(): Promise<void> {
    log.info({}, "worker stopping");
    // The queue goes first, so that it does not take back the jobs that this worker is handing on.
    const drained = queue.stop();
    stopping.abort();
    heartbeat.countWorker(-1);
    metrics.stop();
    await Promise.all([drained, ...repeating, ...rounds.map((round) => round.stop())]);
    await jobRunner.close();
    log.info({}, "worker stopped");
  }

  // Apart, because a requeue waits for writes, and polls must go on without them.
  const repeating = [repeat(takeShare, "listing wallets failed"), repeat(requeueOnce, "requeue failed")];
  let stopped: Promise<void> | undefined;
  log.info({ database: connection.name, concurrency }, "worker started");
  return {
    health: () => problem().then((found) => ({ ok: found === null, problem: found })),
    stop: () => (stopped ??= stop()),
  };
}
