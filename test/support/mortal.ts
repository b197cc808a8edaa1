import { memoryStore, type Store } from "../../src/index.ts";
import { cutPowerOf, volatileStore } from "./volatile-store.ts";

const WRITES = new Set<string | symbol>(["put", "delete", "archive", "append"]);

/**
 * A process that dies for good at its nth point: before or after a write, or before or after a broadcast reaches the
 * node. From then on its store fails and its broadcasts are cut off.
 */
export function mortal(store: Store, fatal: number) {
  const points: string[] = [];
  const isDead = () => points.length > fatal;
  function pass(name?: string) {
    if (name && !isDead() && points.push(name) > fatal) cutPowerOf(store);
    if (isDead()) throw new Error("The process has died.");
  }
  const dying: Store = {
    ...store,
    async transact(work) {
      pass();
      let wrote = false;
      const result = await store.transact(async (tx) => {
        const watched = new Proxy(tx, {
          get: (target, name: keyof typeof tx) => ((wrote ||= WRITES.has(name)), target[name]),
        });
        const value = await work(watched);
        pass(wrote ? "before a write" : undefined);
        return value;
      });
      pass(wrote ? "after a write" : undefined);
      return result;
    },
  };
  return { store: dying, points, isDead, onBroadcast: (when: string) => pass(`${when} a broadcast`) };
}

/**
 * Tries each point in turn, several at a time since a try mostly waits, until one is past the last. Gives their names.
 * Each is a power cut and, where that lost a commit, also a crash that keeps it.
 */
export async function atEveryPoint(
  survive: (fatal: number, store: Store) => Promise<string | undefined>,
): Promise<string[]> {
  async function die(fatal: number) {
    const store = volatileStore();
    const death = await survive(fatal, store);
    if (store.lost() > 0) await survive(fatal, memoryStore());
    return death;
  }
  const deaths: (string | undefined)[] = [];
  while (!deaths.includes(undefined))
    deaths.push(...(await Promise.all(Array.from({ length: 6 }, (_, at) => die(deaths.length + at)))));
  return deaths.filter((it) => it !== undefined);
}
