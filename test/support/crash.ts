import { mutationOpOf } from "../../src/testing/stp/devnet/services/requests.ts";
import type { Services, Store } from "../../src/index.ts";
import { cutPowerOf } from "./volatile-store.ts";

export class Crash extends Error {}

/** A store and services that die for good at a point, given by its number or name: after a write, or before or after a send.
 * A crash anywhere else leaves the store and the wallet as one of these does. */
export function crashing(store: Store, services: Services, at: number | string) {
  const points: string[] = [];
  let fatal = typeof at === "number" ? at : Infinity;
  const alive = () => {
    if (points.length > fatal) throw new Crash();
  };
  const point = (name: string) => {
    alive();
    if (name === at) fatal = points.length;
    points.push(name);
    if (points.length > fatal) cutPowerOf(store);
    alive();
  };

  const dyingStore: Store = {
    ...store,
    async transact(work) {
      alive();
      let wrote = false;
      const result = await store.transact(async (tx) => {
        const watched = new Proxy(tx, {
          get(target, name: keyof typeof tx) {
            wrote ||= ["put", "delete", "archive", "append"].includes(name);
            return target[name];
          },
        });
        return work(watched);
      });
      if (wrote) point("after write");
      return result;
    },
  };
  const wallet: Services["wallet"] = async (path, body) => {
    const { op } = body as { op: string };
    alive();
    if (!mutationOpOf(body as Record<string, unknown>)) return services.wallet(path, body);
    point(`before ${op}`);
    const reply = await services.wallet(path, body);
    point(`after ${op}`);
    return reply;
  };
  return { store: dyingStore, services: { ...services, wallet }, points, crashed: () => points.length > fatal };
}
