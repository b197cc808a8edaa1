import { applyRows, documentStore, isDeletion, type Live } from "./document.ts";
import type { Store } from "./store.ts";

/** A store for tests and simulations. Everything passes through JSON, as it would on disk. */
export function memoryStore(): Store {
  const live: Live = new Map();
  const files = new Map<string, string>();
  const leases = new Set<string>();
  return documentStore({
    name: "memory",
    exclusively: (work) => work(),
    load: () => live,
    save({ rows, outbox }) {
      applyRows(live, rows);
      for (const write of outbox) {
        const { file, offset, text } = write;
        if (isDeletion(write)) files.delete(file);
        else files.set(file, (offset ? (files.get(file) ?? "") : "") + text);
      }
    },
    read: (file) => files.get(file),
    endOf: (file) => ({ size: files.get(file)?.length ?? 0, torn: false }),
    lease(name) {
      if (leases.has(name)) return Promise.resolve(null);
      leases.add(name);
      return Promise.resolve({ release: () => Promise.resolve(void leases.delete(name)) });
    },
    isLeased: (name) => Promise.resolve(leases.has(name)),
    close: () => Promise.resolve(),
  });
}
