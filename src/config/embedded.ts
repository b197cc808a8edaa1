import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { createDevnet, type Devnet, type Service } from "../devnet/index.ts";
import type { Endpoint } from "../http.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Services } from "./services.ts";

export const embeddedDevnet = (dir: string): Promise<Devnet> =>
  createDevnet({ dir: join(dir, "devnet"), time: "flowing" });

/** The devnet's time, in which a wait passes at once. */
export const devnetClock = (devnet: Devnet): Clock => ({
  now: () => devnet.now(),
  async sleepUntil(at, signal) {
    // Lets timeouts and signals in, which a loop of resolved promises would starve.
    await setImmediate(undefined, { signal });
    await devnet.advance(Math.max(0, at - devnet.now()));
  },
});

/** The devnet's four services, reached as a real wallet's are. */
export function devnetServices(devnet: Devnet, timeoutMs: () => number): Services {
  const endpoint =
    (service: Service): Endpoint =>
    (path, body) =>
      devnet.request(service, path, body);
  const wallet: Endpoint = (path, body) =>
    new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error("timeout")), timeoutMs());
      devnet
        .request("wallet", path, body)
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    });
  return { wallet, l1: endpoint("l1"), l2: endpoint("l2"), coreNode: endpoint("core") };
}
