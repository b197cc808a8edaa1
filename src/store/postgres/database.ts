import { z } from "zod";
import { databaseUrlSchema } from "../../common/database-url.ts";
import { EngineError, parseOrExplain } from "../../common/errors.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Store } from "../store.ts";
import { ClockKeeper } from "./clock-keeper.ts";
import { command, Connection, openPool, statement } from "./connection.ts";
import { migrate } from "./migrate.ts";
import { Heartbeat } from "./heartbeat.ts";
import { requireOwnSessions } from "./pooler.ts";
import { batchedReads } from "./reads.ts";
import { postgresStore, type Shared } from "./store.ts";
import type { StateId } from "../owner.ts";
import { keyOf } from "./state-key.ts";

export const databaseOptionsSchema = z.strictObject({
  /** The most connections that the stores share. */
  connections: z.int().min(1).max(1000).default(10),
  /** How long this process may be silent before others take its operations over. */
  lease_s: z.number().min(1).max(3600).default(15),
  /** How long a call waits for a database that is away. */
  outage_s: z.number().min(0).max(86_400).default(60),
});
export type DatabaseOptions = z.input<typeof databaseOptionsSchema>;

/** A PostgreSQL database, which any number of engines and workers in a process may share. */
export interface Database {
  /** The database's time, with each step of the server's date cancelled. */
  readonly clock: Clock;
  store(wallet: StateId): Store;
  /** Has the workers watch these wallets and drive their operations, from now until `retire`. */
  enrol(wallets: StateId[]): Promise<void>;
  /** Has the workers leave a wallet alone. Its state stays. Resolves to whether it was enrolled. */
  retire(wallet: StateId): Promise<boolean>;
  /** @internal What the workers and the import work with. */
  readonly shared: Shared;
  /** Close the engines and workers first. */
  close(): Promise<void>;
}

/** The same database, whose stores fail a write at once. A store's reads queue behind a write that is being retried. */
export function withoutWriteRetries(database: Database): Database {
  const { shared } = database;
  const connection = shared.connection.withoutRetries();
  return { ...database, store: (wallet) => postgresStore({ ...shared, connection }, keyOf(wallet)) };
}

const ENCODING = statement(
  "encoding",
  "select current_setting('server_encoding') as encoding",
  z.object({ encoding: z.string() }),
);
const UNENROLLED = statement(
  "unenrolled",
  "select unnest($1::text[]) as wallet except select wallet from stp.enrolled where wallet = any($1)",
  z.object({ wallet: z.string() }),
);
const ENROL = command(
  "enrol",
  "insert into stp.enrolled (wallet) select unnest($1::text[]) order by 1 on conflict do nothing",
);
const RETIRE = command("retire", "delete from stp.enrolled where wallet = $1 returning wallet");
const ENROLLED_AT_ONCE = 1_000;

async function setUp(connection: Connection, keeper: ClockKeeper, leaseMs: number): Promise<void> {
  await requireOwnSessions(connection);
  await migrate(connection);
  const { encoding } = await connection.persist(() => connection.one(ENCODING));
  if (encoding === "UTF8") return keeper.start(leaseMs / 3);
  throw new EngineError(
    "not_configured",
    `The database at ${connection.name} is encoded in ${encoding}, which cannot hold every asset's name. Use a UTF8 one.`,
  );
}

/** Connects, and brings the schema `stp` up to date. A database that cannot be reached now is an error at once. */
export async function connectDatabase(url: string, options: DatabaseOptions = {}): Promise<Database> {
  const at = parseOrExplain(databaseUrlSchema, url, "not_configured", "The database's URL is not valid");
  const { connections, lease_s, outage_s } = parseOrExplain(
    databaseOptionsSchema,
    options,
    "not_configured",
    "The database's options are not valid",
  );
  const connection = new Connection(await openPool(at, connections), at, outage_s * 1000);
  const keeper = new ClockKeeper(connection);
  await setUp(connection, keeper, lease_s * 1000).catch(async (error: unknown) => {
    await connection.close();
    throw error;
  });
  const heartbeat = new Heartbeat(connection, lease_s * 1000);
  const shared = { connection, heartbeat, read: batchedReads(connection) };
  let closing: Promise<void> | undefined;
  return {
    shared,
    clock: connection.clock,
    store: (wallet) => postgresStore(shared, keyOf(wallet)),
    async enrol(wallets) {
      const keys = wallets.map(keyOf);
      for (let from = 0; from < keys.length; from += ENROLLED_AT_ONCE) {
        // Asking first lets a worker start on a database that takes no writes.
        const added = await connection.query(UNENROLLED, [keys.slice(from, from + ENROLLED_AT_ONCE)]);
        if (added.length > 0) await connection.query(ENROL, [added.map(({ wallet }) => wallet)]);
      }
    },
    retire: async (wallet) => (await connection.query(RETIRE, [keyOf(wallet)])).length > 0,
    close: () => (closing ??= Promise.all([heartbeat.leave(), keeper.stop()]).then(() => connection.close())),
  };
}
