import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import { parseOrExplain } from "../errors.ts";
import { within } from "../http.ts";
import { command } from "../postgres/connection.ts";
import { internalsOf, type Database } from "../postgres/database.ts";
import type { WalletId } from "../postgres/wallet-id.ts";
import { loggable, standardLog, type Log } from "./log.ts";
import { startMetrics } from "./metrics.ts";
import { startQueue } from "./queue.ts";
import { sweep } from "./sweep.ts";
import { Visits, type WalletConfiguration } from "./visits.ts";

export interface WorkerOptions {
  database: Database;
  /** Asked before each job, for any enrolled wallet. Every worker on a database must be able to answer for all. */
  configure: (wallet: WalletId) => Promise<WalletConfiguration | undefined> | WalletConfiguration | undefined;
  /** How many jobs run at once. By default, 50. */
  concurrency?: number;
  /** By default, JSON lines on stdout. */
  log?: Log;
}

export interface Worker {
  /** Whether the database answers and jobs are being taken. A wallet's own trouble does not count. */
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
export async function startWorker(options: WorkerOptions): Promise<Worker> {
  const { concurrency } = parseOrExplain(optionsSchema, options, "invalid_input", "The worker's options are not valid");
  const { database, configure, log = standardLog() } = options;
  const { connection, presence } = internalsOf(database);
  const stopping = new AbortController();
  const { signal } = stopping;
  const metrics = await startMetrics(connection);
  const visits = new Visits({ database, configure, log, metrics, signal });
  const queue = await startQueue(connection, { concurrency, log, handle: (job) => visits.handle(job) }).catch(
    (error: unknown) => {
      metrics.stop();
      throw error;
    },
  );
  presence.countWorker(1);

  async function keepSweeping(): Promise<void> {
    while (!signal.aborted) {
      try {
        await presence.show();
        const jobs = await sweep(connection, presence.leaseMs);
        if (jobs > 0) log.info({ jobs }, "jobs scheduled by the sweep");
      } catch (error) {
        log.warn({ error: loggable(error) }, "sweep failed");
      }
      await setTimeout(presence.leaseMs / 3, undefined, { signal }).catch(() => undefined);
    }
  }

  async function problem(): Promise<string | null> {
    if (signal.aborted) return "the worker is stopping";
    try {
      await within(HEALTH_MS_MAX, connection.once(PING));
    } catch {
      return "the database does not answer";
    }
    return queue.isRunning() ? null : "the job queue is restarting";
  }

  async function stop(): Promise<void> {
    log.info({}, "worker stopping");
    // The queue goes first, so that it does not take back the jobs that this worker is handing on.
    const drained = queue.stop();
    stopping.abort();
    presence.countWorker(-1);
    metrics.stop();
    await Promise.all([drained, sweeping]);
    log.info({}, "worker stopped");
  }

  const sweeping = keepSweeping();
  let stopped: Promise<void> | undefined;
  log.info({ database: connection.name, concurrency }, "worker started");
  return {
    health: () => problem().then((found) => ({ ok: found === null, problem: found })),
    stop: () => (stopped ??= stop()),
  };
}
