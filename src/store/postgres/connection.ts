import { setTimeout } from "node:timers/promises";
import type { Pool, PoolClient } from "pg";
import { z } from "zod";
import { withHost } from "../../common/database-url.ts";
import { EngineError, messageOf, plainText } from "../../common/errors.ts";
import { DatabaseClock } from "./clock.ts";
import { loadPg } from "../../common/optional-peer.ts";

/** A prepared statement, with the shape of its rows. */
export interface Statement<Row> {
  name: string;
  text: string;
  row: z.ZodType<Row>;
}

export const statement = <Row>(name: string, text: string, row: z.ZodType<Row>): Statement<Row> => ({
  name: `stp_${name}`,
  text,
  row,
});
export const command = (name: string, text: string): Statement<unknown> => statement(name, text, z.unknown());

/** A server that has vanished sends no error, so silence must become one. */
const SILENCE_MS = 20_000;
const RETRY_MS_MAX = 1_000;

/** Lost connections, shutdowns, too many clients, deadlocks, and a primary that has become a standby. */
const PASSING = /^(08|57P0[123]|53300|40001|40P01|25006)/;
/** A prepared statement is missing, or is there already: the client's connection has been moved to another session. */
const SESSION_CHANGED = /^(26000|42P05)$/;
export const SESSION_MODE_ADVICE =
  "A pooler in transaction mode, such as PgBouncer, does this. Connect directly, or use its session mode.";
const serverErrorSchema = z.object({ severity: z.string(), code: z.string() });
export const sqlStateOf = (error: unknown): string | undefined => serverErrorSchema.safeParse(error).data?.code;

export async function openPool(url: string, max: number): Promise<Pool> {
  const pg = await loadPg();
  const pool = new pg.Pool({
    connectionString: url,
    max,
    fallback_application_name: "stp-engine",
    keepAlive: true,
    connectionTimeoutMillis: SILENCE_MS,
    query_timeout: SILENCE_MS,
  });
  // The next query meets a broken connection's error, which unheard would end the process.
  const ignore = (): void => undefined;
  return pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
}

/** One database's pool and clock. Every statement here is safe to repeat, so it is repeated through an outage. */
export class Connection {
  /** Where the database is, without the login. */
  readonly name: string;

  constructor(
    private readonly pool: Pool,
    readonly url: string,
    private outageMs: number,
    readonly clock = new DatabaseClock(),
  ) {
    const { host, pathname, searchParams } = new URL(withHost(url));
    this.name = (searchParams.get("host") ?? host) + pathname;
  }

  get closed(): boolean {
    return this.pool.ending;
  }

  /** For a process that must end soon. What it then cannot commit is taken over, as after a crash. */
  stopWaiting(): void {
    this.outageMs = 0;
  }

  /** The same pool and clock, with each statement tried once. */
  withoutRetries(): Connection {
    return new Connection(this.pool, this.url, 0, this.clock);
  }

  /** One try, for a caller with a schedule of its own. */
  async once<Row>({ name, text, row }: Statement<Row>, values: unknown[] = []): Promise<Row[]> {
    const { rows } = await this.pool.query({ name, text, values });
    return rows.map((it) => row.parse(it));
  }

  query<Row>(query: Statement<Row>, values: unknown[] = []): Promise<Row[]> {
    return this.persist(() => this.once(query, values));
  }

  /** For a statement that always gives one row. */
  async one<Row>(query: Statement<Row>, values: unknown[] = []): Promise<Row> {
    const [row] = await this.once(query, values);
    if (row === undefined)
      throw new EngineError("error", `The database at ${this.name} left ${query.name} unanswered.`);
    return row;
  }

  /**
   * One try of a write that gives one row. When its wait for a synchronous standby is cancelled, PostgreSQL reports
   * success with a warning, though a failover could lose the write. Here that is an error which `persist` repeats.
   */
  async replicated<Row>({ name, text, row }: Statement<Row>, values: unknown[]): Promise<Row> {
    const client = await this.pool.connect();
    // The warning's text is translated, and the name of the routine that raised it is not.
    const routines: (string | undefined)[] = [];
    const hear = ({ routine }: { routine?: string }): void => void routines.push(routine);
    let answered = false;
    try {
      const { rows } = await client.on("notice", hear).query({ name, text, values });
      answered = true;
      if (routines.includes("SyncRepWaitForLSN")) throw new Error("no synchronous standby confirmed a write");
      return row.parse(rows[0]);
    } finally {
      client.off("notice", hear).release(!answered);
    }
  }

  async persist<T>(attempt: (repeated: boolean) => Promise<T>): Promise<T> {
    let deadline = Infinity;
    for (let tries = 0; ; tries++) {
      try {
        return await attempt(tries > 0);
      } catch (error) {
        const lasting = error instanceof EngineError || error instanceof z.ZodError;
        deadline = Math.min(deadline, performance.now() + this.outageMs);
        if (lasting || !PASSING.test(sqlStateOf(error) ?? "08") || this.closed || performance.now() >= deadline)
          throw this.explain(error);
      }
      await setTimeout(Math.min(25 * 2 ** tries, RETRY_MS_MAX) * (0.5 + Math.random() / 2));
    }
  }

  /** A transaction of several statements, for migrations and imports. It is not repeated. */
  async exclusively<T>(work: (client: PoolClient) => Promise<T>): Promise<T> {
    let client: PoolClient | undefined;
    try {
      client = await this.pool.connect();
      // A paused process must not keep its locks for ever.
      await client.query("begin isolation level read committed; set local idle_in_transaction_session_timeout = '60s'");
      const result = await work(client);
      await client.query("commit");
      return result;
    } catch (error) {
      throw this.explain(error);
    } finally {
      // Ending the connection rolls back whatever was not committed.
      client?.release(true);
    }
  }

  explain(error: unknown): EngineError {
    if (error instanceof EngineError) return error;
    const cause = plainText(messageOf(error instanceof AggregateError ? error.errors[0] : error));
    const advice = SESSION_CHANGED.test(sqlStateOf(error) ?? "")
      ? SESSION_MODE_ADVICE
      : "Check that it is running, its URL and its free space.";
    return new EngineError("error", `The database at ${this.name} cannot be used (${cause}). ${advice}`);
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}
