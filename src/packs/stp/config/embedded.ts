import { join } from "node:path";
import { setImmediate, setTimeout as pause } from "node:timers/promises";
import { createDevnet, type Devnet, type Service } from "../../../testing/stp/devnet/index.ts";
import { within } from "../../../common/abort.ts";
import { type Endpoint } from "../../../common/http.ts";
import type { Clock } from "../../../runtime/clock.ts";
import type { Services } from "./services.ts";

export const embeddedDevnet = (dir: string): Promise<Devnet> =>
  createDevnet({ dir: join(dir, "devnet"), time: "flowing" });

const IDLE_MS = 20;

/** The devnet's time, in which a wait passes at once. */
export const devnetClock = (devnet: Devnet): Clock => ({
  now: () => devnet.now(),
  async sleepUntil(at, signal) {
    // Lets timeouts and signals in, which a loop of resolved promises would starve.
    await setImmediate(undefined, { signal });
    await devnet.advance(Math.max(0, at - devnet.now()));
  },
  async idleUntil(at, signal) {
    do await pause(IDLE_MS, undefined, { signal, ref: false });
    while (devnet.now() < at);
  },
});

const WALLET_TIMEOUT_MS = 5_000;

/** The devnet's four services, reached as a real wallet's are. `timeoutMs` is how long a lost reply is waited for. */
export function devnetServices(devnet: Devnet, timeoutMs = (): number => WALLET_TIMEOUT_MS): Services {
  const endpoint =
    (service: Service): Endpoint =>
    (path, body) =>
      devnet.request(service, path, body);
  const wallet: Endpoint = (path, body) => within(timeoutMs(), devnet.request("wallet", path, body));
  return {
    wallet,
    transcend: devnet.dialect === "transcend",
    l1: endpoint("l1"),
    l2: endpoint("l2"),
    coreNode: endpoint("core"),
  };
}
