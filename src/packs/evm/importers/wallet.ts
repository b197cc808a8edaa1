import { ZERO_ADDRESS, type Address } from "../../../../machines/evm/chains.ts";
import type { Recorder } from "./recorder.ts";

/** What a framework's wallet is built on. */
export type Backend = Pick<Recorder, "address" | "client" | "record" | "refuse">;

function notYet(): never {
  throw new Error("A plugin cannot use its wallet while its actions are listed.");
}

/** For listing a plugin's actions, when there is no engine yet. */
export const unconnected = (address: Address = ZERO_ADDRESS): Backend => ({
  ...{ address, record: notYet, refuse: notYet },
  get client(): never {
    return notYet();
  },
});

/** A wallet's method. What `work` throws is a rejection, as a plugin expects. */
export const promising =
  <Args extends unknown[], Result>(work: (...args: Args) => Result) =>
  (...args: Args): Promise<Result> =>
    new Promise((resolve) => resolve(work(...args)));
