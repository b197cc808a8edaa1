import { resolve } from "node:path";
import { placeOf } from "../chain/addresses.ts";
import { reading } from "../evidence/sources.ts";
import type { Database } from "../postgres/database.ts";
import { lowdbStore } from "../store/lowdb.ts";
import type { Store } from "../store/store.ts";
import { databaseOf, storeIn } from "./database.ts";
import { connect, type Configuration } from "./open.ts";
import { variablesOf } from "./settings.ts";

async function inDatabase(database: Database, given: Configuration): Promise<Store> {
  const stated = variablesOf(given.env ?? process.env).STP_WALLET_ADDRESS;
  if (stated) {
    const value = placeOf(stated);
    return storeIn(database, given, { network: value.network, identity: { ok: true, value }, dir: undefined });
  }
  const { wallet, policy, dir } = await connect(given);
  return storeIn(database, given, { network: policy().network, identity: await reading(() => wallet.identify()), dir });
}

/** The store that the configuration names, for reading. A wallet that is down or hung does not hold it up. */
export async function openForReading(given: Configuration): Promise<Store> {
  const database = await databaseOf(given);
  if (database) {
    return inDatabase(database, given).catch(async (error: unknown) => {
      await database.close();
      throw error;
    });
  }
  const dir = given.dir ?? variablesOf(given.env ?? process.env).STP_DIR;
  if (dir !== undefined) return lowdbStore(resolve(given.cwd ?? process.cwd(), dir));
  const { home, wallet } = await connect(given);
  let found: string;
  try {
    found = home({ ok: false, error: "not asked" });
  } catch {
    // No wallet has answered at this address yet, so only asking can tell whose state is meant.
    found = home(await reading(() => wallet.identify()));
  }
  return lowdbStore(found);
}
