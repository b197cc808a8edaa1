import { sats, worldWithChannel, type WorldOptions } from "../support/world.ts";

/** Two prepared payments, by default of real money. `first` and `second` are the arguments of their `execute`. */
export async function payments(options: WorldOptions = {}) {
  const world = await worldWithChannel({ chain: "mainnet", ...options });
  const prepare = async (amount: number) => ({
    intent_id: (await world.engine.prepare("stp.unlock", sats(amount))).intent_id,
  });
  return {
    world,
    engine: world.engine,
    first: await prepare(5_000),
    second: await prepare(7_000),
    sent: async () => (await world.requests("stp.unlock")).received,
  };
}

export const FIRST_TERMS = /Network: +mainnet\nOperation: +stp.unlock\nAmount: +5,000 sats\nDestination: \S+/;

/** The error codes in whatever a host gave back, however deeply it is quoted. */
export const codesIn = (value: unknown) =>
  [...JSON.stringify(value).matchAll(/\\*"code\\*":\\*"(\w+)/g)].map(([, code]) => code);

export function deferred<T>() {
  let resolve!: (value: T) => void;
  return { promise: new Promise<T>((it) => (resolve = it)), resolve };
}
