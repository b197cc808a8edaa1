import type { PoolClient } from "pg";
import { z } from "zod";
import { EngineError } from "../../common/errors.ts";
import { openPool, SESSION_MODE_ADVICE, type Connection } from "./connection.ts";

const pidSchema = z.object({ pid: z.int() });
/** The process id that the other end gave at login, which pg keeps for cancelling. */
const loginSchema = z.object({ processID: z.int() });

/** Unprepared, since a prepared statement is what a shared session would lose. */
const backendOf = async (client: PoolClient): Promise<number> =>
  pidSchema.parse((await client.query("select pg_backend_pid() as pid")).rows[0]).pid;

/** A pooler in transaction mode gives two clients one session in turn, or one client another session each time. */
async function sharesSessions(url: string): Promise<boolean> {
  const pool = await openPool(url, 2);
  const clients: PoolClient[] = [];
  async function connect(): Promise<PoolClient> {
    const client = await pool.connect();
    clients.push(client);
    return client;
  }
  try {
    const first = await connect();
    const own = await backendOf(first);
    // A pooler makes up the id that it gives at login.
    if (loginSchema.safeParse(first).data?.processID === own) return false;
    return (await backendOf(await connect())) === own || (await backendOf(first)) !== own;
  } finally {
    for (const client of clients) client.release();
    await pool.end();
  }
}

/** Statements are prepared once for each connection, so each must keep its session. */
export async function requireOwnSessions(connection: Connection): Promise<void> {
  const shared = await sharesSessions(connection.url).catch((error: unknown) => {
    throw connection.explain(error);
  });
  if (shared)
    throw new EngineError(
      "not_configured",
      `The database at ${connection.name} shares its sessions among connections. ${SESSION_MODE_ADVICE}`,
    );
}
