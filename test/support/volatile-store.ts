import { applyRows, documentStore, isDeletion, type Commit, type Live } from "../../src/store/document.ts";
import { memoryStore } from "../../src/store/memory.ts";
import type { Store } from "../../src/store/store.ts";

export interface VolatileStore extends Store {
  /** Throws away every commit that has not been synced. */
  cutPower(): void;
  /** How many it has thrown away. */
  lost(): number;
}

/** A store in memory that syncs when the file store would. */
export function volatileStore(): VolatileStore {
  const [journal, leases] = [[] as Commit[], memoryStore()];
  let [live, files, synced, lost] = [new Map() as Live, new Map<string, string>(), 0, 0];
  function apply({ rows, outbox }: Commit) {
    applyRows(live, rows);
    for (const write of outbox) {
      if (isDeletion(write)) files.delete(write.file);
      else files.set(write.file, (write.offset ? (files.get(write.file) ?? "") : "") + write.text);
    }
  }
  const store = documentStore({
    name: "volatile",
    exclusively: (work) => work(),
    load: () => live,
    save(commit, sync) {
      apply(commit);
      journal.push(commit);
      if (sync) synced = journal.length;
    },
    sync: () => void (synced = journal.length),
    read: (file) => files.get(file),
    endOf: (file) => ({ size: files.get(file)?.length ?? 0, torn: false }),
    lease: (name) => leases.lease(name),
    isLeased: (name) => leases.isLeased(name),
    close: () => Promise.resolve(),
  });
  return {
    ...store,
    cutPower() {
      lost += journal.splice(synced).length;
      [live, files] = [new Map(), new Map()];
      journal.forEach(apply);
    },
    lost: () => lost,
  };
}

/** Called as a process dies. On a volatile store, it has died of a power cut. */
export const cutPowerOf = (store: Store) => (store as Partial<VolatileStore>).cutPower?.();
