import { join, resolve } from "node:path";
import envPaths from "env-paths";
import { EngineError, parseOrExplain } from "../common/errors.ts";
import { SteadyClock } from "../runtime/steady-clock.ts";
import { systemClock } from "../runtime/system-clock.ts";
import { lowdbStore } from "../store/file/lowdb.ts";
import { StateFile } from "../store/file/state-file.ts";
import { accountIdSchema, accounts, requireStoreNetwork, type AccountId, type StateId } from "../store/owner.ts";
import type { Database } from "../store/postgres/database.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Configuration } from "./configuration.ts";
import type { OpenedState } from "./pack.ts";
import type { Policy } from "./policy/schema.ts";
import { receiptHead } from "./receipts.ts";
import { coreVariables } from "./variables.ts";

// Where an engine keeps its state: in a directory, or in a database.

/**
 * The folder of this user's state directories. It is the same in every working directory, since a new state would start
 * the day's caps from zero.
 */
export const stateRoot = (network: string): string => join(envPaths("stp-engine", { suffix: "" }).data, network);

export const DEVNET_DIR = ".stp";

/** The directory that the program or the environment names. */
export function statedDirectory({ dir, env, cwd = process.cwd() }: Configuration): string | undefined {
  const stated = dir ?? coreVariables(env).STP_DIR;
  return stated === undefined ? undefined : resolve(cwd, stated);
}

/** A directory that the program itself names outranks the environment. */
export const databaseUrlOf = ({ dir, env }: Configuration): string | undefined =>
  dir === undefined ? coreVariables(env).STP_DATABASE_URL : undefined;

export const usesDatabase = (given: Configuration): boolean => !!(given.database ?? databaseUrlOf(given));

/** The database that the configuration names, if any. Closing it ends only a connection that was made here. */
export async function databaseOf(given: Configuration): Promise<Database | undefined> {
  if (given.store) return undefined;
  if (given.database) return { ...given.database, close: () => Promise.resolve() };
  const url = databaseUrlOf(given);
  return url === undefined ? undefined : (await import("../store/postgres/database.ts")).connectDatabase(url);
}

/**
 * A store in a database, which closes with it. `dir` is where the same state would be without a database, and
 * `hasOwner` says whether an engine has ever opened the store.
 */
export async function storeIn(
  database: Database,
  id: StateId,
  dir: string,
  hasOwner: (tx: Transaction) => Promise<unknown>,
): Promise<Store> {
  const [store, file] = [database.store(id), new StateFile(dir)];
  const awaitsImport = async (tx: Transaction): Promise<boolean> =>
    !(await hasOwner(tx)) || ((await tx.list(receiptHead)).length === 0 && !file.readEvenIfMoved().move);
  // The directory has state that was never imported. An empty store in the database would forget its locks, its
  // spending and its packs' records, so this refuses.
  if (file.stamp() && (await store.transact(awaitsImport))) {
    throw new EngineError(
      "not_configured",
      `The database has no operations for this wallet, and ${dir} has. Move it first: stp database import ${dir}`,
    );
  }
  return { ...store, close: () => store.close().finally(() => database.close()) };
}

/** `dir` is where the account's state is without a database. */
interface AccountLocation {
  id: AccountId;
  dir: string;
}

export function accountLocation(given: Configuration, policy: () => Policy): AccountLocation {
  const named = { network: policy().network, account: given.account ?? "default" };
  const id = parseOrExplain(accountIdSchema, named, "not_configured", "The options are not valid");
  // On the devnet it is where STP's embedded devnet keeps its own, so that adding or removing that pack loses nothing.
  const isLocal = id.network === "devnet" && id.account === "default";
  const dir =
    statedDirectory(given) ??
    (isLocal ? resolve(given.cwd ?? "", DEVNET_DIR) : join(stateRoot(id.network), "accounts", id.account));
  return { id, dir };
}

export const accountStoreIn = (database: Database, { id, dir }: AccountLocation): Promise<Store> =>
  storeIn(database, id, dir, (tx) => tx.get(accounts, "own"));

/** The state of an engine whose packs have no wallet to name it. A new store takes the account, and then refuses any other. */
export async function openAccountState(
  given: Configuration,
  policy: () => Policy,
  database: Database | undefined,
): Promise<OpenedState> {
  const location = accountLocation(given, policy);
  const { id, dir } = location;
  const store = given.store ?? (database ? await accountStoreIn(database, location) : lowdbStore(dir));
  try {
    await store.transact(async (tx) => {
      await requireStoreNetwork(tx, id.network);
      const owner = (await tx.get(accounts, "own")) ?? { format: "stp.account/v1" as const, ...id };
      tx.put(accounts, "own", owner);
      if (owner.account === id.account) return;
      const message = `This state belongs to the account "${owner.account}" on ${owner.network}. Use that, or another STP_DIR.`;
      throw new EngineError("not_configured", message);
    });
  } catch (error) {
    if (!given.store && !database) await store.close();
    throw error;
  }
  return { store, clock: new SteadyClock(given.clock ?? database?.clock ?? systemClock), connection: undefined };
}
