import type { Store } from "../../src/index.ts";

/** A transaction of this store has no way to write. */
export const readOnly = <S extends Store>(store: S): S => ({
  ...store,
  lease: () => Promise.reject(new Error("leased")),
  transact: (work) =>
    store.transact(({ get, list, getArchived, readLog }) => work({ get, list, getArchived, readLog } as never)),
});
