import fs from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { lowdbStore } from "../../store/file/lowdb.ts";
import { memoryStore } from "../../store/memory.ts";
import type { Store } from "../../store/store.ts";

export interface ReadStore extends Store {
  /** Changes when the store has been replaced by another, so that nothing read from the old one is kept. */
  generation?(): string;
}

/** A reset removes a state's files one by one, and for that long the state looks damaged. */
const RESET_MS = 500;

/**
 * Whatever state is in a directory now, or an empty one. `stp devnet reset` removes the lock file with the rest. Damage
 * leaves that file, and is still reported.
 */
export function followDirectory(dir: string): ReadStore {
  const inodeOf = (...path: string[]): bigint | undefined =>
    fs.statSync(join(dir, ...path), { bigint: true, throwIfNoEntry: false })?.ino;
  let [store, opened, generation] = [memoryStore(), undefined as bigint | undefined, 0];

  function current(): Store {
    // An open store holds its lock file open, so no new one can have the same inode.
    if (opened !== undefined && opened === inodeOf("locks", "store")) return store;
    // Opening a directory with no state would create one.
    const exists = (inodeOf("state.json") ?? inodeOf("history")) !== undefined;
    if (opened === undefined && !exists) return store;
    void store.close().catch(() => undefined);
    store = exists ? lowdbStore(dir) : memoryStore();
    opened = exists ? inodeOf("locks", "store") : undefined;
    generation += 1;
    return store;
  }

  return {
    transact: async (work) => {
      try {
        return await current().transact(work);
      } catch {
        await setTimeout(RESET_MS);
        return current().transact(work);
      }
    },
    isLeased: (name) => current().isLeased(name),
    lease: () => Promise.resolve(null),
    generation: () => (current(), String(generation)),
    close: () => store.close(),
  };
}
