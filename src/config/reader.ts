import { resolve } from "node:path";
import { reading } from "../evidence/sources.ts";
import { lowdbStore } from "../store/lowdb.ts";
import type { Store } from "../store/store.ts";
import { connect, type Configuration } from "./open.ts";
import { variablesOf } from "./settings.ts";

/** The store that the configuration names, for reading. A wallet that is down or hung does not hold it up. */
export async function openForReading(given: Configuration): Promise<Store> {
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
