import { setTimeout } from "node:timers/promises";
import { loadPgBoss } from "../../common/optional-peer.ts";
import { openPool, type Connection } from "../../store/postgres/connection.ts";
import { loggable, type Log } from "./log.ts";

export interface Queue {
  /** Whether the queue's last statement succeeded. */
  isWorking(): boolean;
  /** Takes no more jobs, and resolves once those under way have ended. */
  stop(): Promise<void>;
}

/** `stp.wake` and the requeue spell the same two names. */
const SCHEMA = "stp_jobs";
const QUEUE = "drive";
/** A job that is due is found this late at most. */
const FETCH_MS = 200;
/** One takes jobs, and one is for pg-boss's upkeep. */
const CONNECTIONS = 2;

/**
 * Hands each job that is due to `handle`, which must not reject. A job is only a wake-up, deleted as it is taken: the
 * operation's lease keeps other workers away, and a requeue replaces the jobs of a worker that dies.
 */
export async function startQueue(
  connection: Connection,
  { concurrency, log, handle }: { concurrency: number; log: Log; handle: (payload: unknown) => Promise<void> },
): Promise<Queue> {
  const PgBoss = await loadPgBoss();
  const pool = await openPool(connection.url, CONNECTIONS);
  let working = true;

  function report(error: unknown): void {
    if (working) log.warn({ error: loggable(error) }, "queue trouble");
    working = false;
  }

  /** pg-boss answers a fetch that failed with no jobs, so only its connection can tell of the failure. */
  async function executeSql(text: string, values: unknown[]): Promise<{ rows: unknown[] }> {
    try {
      const result = await pool.query(text, values);
      working = true;
      return result;
    } catch (error) {
      report(error);
      throw error;
    }
  }

  const boss = new PgBoss({ db: { executeSql }, schema: SCHEMA, schedule: false }).on("error", report);
  const close = (): Promise<void> => boss.stop({ graceful: false }).then(() => pool.end());
  try {
    await boss.start();
    // Asking first lets a worker start on a database that takes no writes.
    if (!(await boss.getQueue(QUEUE))) await boss.createQueue(QUEUE);
  } catch (error) {
    await close();
    throw connection.explain(error);
  }

  const stopping = new AbortController();
  const { signal } = stopping;
  const underWay = new Set<Promise<void>>();

  /** Resolves to whether it filled every free place, so that more jobs may be due. */
  async function takeJobs(): Promise<boolean> {
    const batchSize = concurrency - underWay.size;
    const jobs = await boss.fetch(QUEUE, { batchSize });
    if (jobs.length === 0) return false;
    // Deleted any later, a job could be the operation's next one, which has the same id.
    const ids = jobs.map(({ id }) => id);
    await boss.deleteJob(QUEUE, ids);
    for (const { data } of jobs) {
      const done: Promise<void> = handle(data).finally(() => underWay.delete(done));
      underWay.add(done);
    }
    return jobs.length === batchSize;
  }

  /** `boss.work` would wait for a whole batch, and one wallet that hangs must not hold up the others. */
  async function work(): Promise<void> {
    while (!signal.aborted) {
      if (underWay.size === concurrency) await Promise.race(underWay);
      else if (!(await takeJobs().catch(report))) await setTimeout(FETCH_MS);
    }
    await Promise.all(underWay);
  }

  const worked = work();
  return {
    isWorking: () => working,
    async stop() {
      stopping.abort();
      await worked;
      await close();
    },
  };
}
