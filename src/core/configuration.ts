import type { Clock } from "../runtime/clock.ts";
import type { Inspect } from "../runtime/inspection.ts";
import type { Database } from "../store/postgres/database.ts";
import type { Store } from "../store/store.ts";
import type { Webhook } from "./events/webhook.ts";
import type { Policy, PolicyFile } from "./policy/schema.ts";
import type { Environment } from "./variables.ts";

/** USD for one unit of an asset, such as one sat. Anything but a positive number is an unknown price. */
export type PriceSource = (asset: string) => Promise<number | string | null> | number | string | null;

/** The options of `createEngine` that mean the same for every pack. */
export interface Configuration {
  /** The state directory. By default `STP_DIR`, or else `.stp` for the embedded devnet and a per-user one otherwise. */
  dir?: string;
  /** PostgreSQL, from `connectDatabase`, in place of a directory. By default `STP_DATABASE_URL`. It stays open. */
  database?: Database;
  /** Names the state of an engine that has no wallet to name it. By default, `default`. */
  account?: string;
  /** The policy, its file, or what gives it as it stands. By default `STP_POLICY`, or else `policy.json`. */
  policy?: string | PolicyFile | (() => Policy);
  /** For caps in USD. */
  prices?: PriceSource;
  /** Where events are delivered. By default `STP_WEBHOOK_URL` and `STP_WEBHOOK_SECRET`. */
  webhook?: { url: string; secret: string };
  /** @internal A worker's, which outlives the engine of each job. The engine neither starts nor closes it. */
  deliverer?: Webhook;
  /** In place of `process.env` and `process.cwd()`. */
  env?: Environment;
  cwd?: string;
  /** In place of the directory. The engine closes it. */
  store?: Store;
  clock?: Clock;
  /** Whether to go on with unfinished operations in the background. By default, yes. */
  resume?: boolean;
  /** Whether each pack's watcher runs in the background. By default, yes. It keeps no process alive. */
  watch?: boolean;
  /** An XState inspection observer. It hears of each step once the step is saved. */
  inspect?: Inspect;
  /** Leaves the driving to the database's workers: `execute` saves the operation, and follows it. */
  handOff?: boolean;
  /** For workers: stops driving an operation that has nothing due for this long. */
  parkAfterMs?: number;
}
