import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Store } from "../../src/index.ts";
import type { newFolder } from "../support/command.ts";

/** A transaction of this store has no way to write. */
export const readOnly = <S extends Store>(store: S): S => ({
  ...store,
  lease: () => Promise.reject(new Error("leased")),
  transact: (work) =>
    store.transact(({ get, list, getArchived, readLog }) => work({ get, list, getArchived, readLog } as never)),
});

export async function inspect(folder: ReturnType<typeof newFolder>, file = "") {
  const server = folder.start(`inspect --json ${file}`.trim());
  const [line] = await once(createInterface(server.stdout!), "line");
  return { server, url: JSON.parse(line).result.url as string };
}
