import { documentStore, type Document } from "./document.ts";
import type { Store } from "./store.ts";

/** A store for tests and simulations. Everything passes through JSON, as it would on disk. */
export function memoryStore(): Store {
  let live = "{}";
  const files = new Map<string, string>();
  const leases = new Set<string>();
  return documentStore({
    name: "memory",
    exclusively: (work) => work(),
    load: () => ({ live: JSON.parse(live) as Document["live"], outbox: [] }),
    save(document) {
      live = JSON.stringify(document.live);
      for (const { file, offset, text } of document.outbox)
        files.set(file, (offset ? (files.get(file) ?? "") : "") + text);
    },
    read: (file) => files.get(file),
    size: (file) => files.get(file)?.length ?? 0,
    lease(name) {
      if (leases.has(name)) return Promise.resolve(null);
      leases.add(name);
      return Promise.resolve({ release: () => Promise.resolve(void leases.delete(name)) });
    },
    close: () => Promise.resolve(),
  });
}
