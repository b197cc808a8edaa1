import { EngineError } from "../common/errors.ts";
import type { Configuration } from "./configuration.ts";
import type { FoundState, Pack } from "./pack.ts";
import { policySource } from "./policy/source.ts";
import { accountLocation, accountStoreIn, databaseOf, statedDirectory, usesDatabase } from "./state.ts";

/** Where an engine with these packs would keep its state. It opens no engine, and makes no state where there is none. */
export async function findState(packs: readonly Pack[], given: Configuration): Promise<FoundState> {
  if (given.store) return { store: given.store };
  const stated = usesDatabase(given) ? undefined : statedDirectory(given);
  if (stated !== undefined) return { dir: stated };
  const [policy, owner] = [policySource(given, packs), packs.find((pack) => pack.openState !== undefined)];
  if (owner?.findState) return owner.findState(given, policy);
  if (owner) {
    const message = `The pack ${owner.id} names the state, and cannot find it without an engine. Set STP_DIR, or give it findState.`;
    throw new EngineError("not_configured", message);
  }
  const location = accountLocation(given, policy);
  const database = await databaseOf(given);
  if (!database) return { dir: location.dir };
  try {
    return { store: await accountStoreIn(database, location) };
  } catch (error) {
    await database.close();
    throw error;
  }
}
