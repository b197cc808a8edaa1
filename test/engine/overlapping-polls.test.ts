import { expect, it } from "vitest";
import { hasTransaction, newWorld, sats, worldWithChannel, type World } from "../support/world.ts";

/** One poll, in which `work` is done after the wallet has answered and before any other source has. */
async function pollAround(world: World, work: () => Promise<unknown>) {
  const { wallet, l1, l2, coreNode } = world.services;
  let [walletRead, working] = [false, undefined as Promise<unknown> | undefined];
  const held =
    (service: typeof wallet): typeof wallet =>
    async (...args) => {
      if (walletRead) await (working ??= work());
      return service(...args);
    };
  const noted: typeof wallet = (...args) => wallet(...args).finally(() => (walletRead = true));
  const services = { wallet: noted, l1: held(l1), l2: held(l2), coreNode: held(coreNode!) };
  const seen = await (await world.start({ services })).watch({ once: true });
  expect(working).toBeDefined();
  return seen;
}

it.each([
  ["stp.open", { amount_sats: "50000" }],
  ["stp.unlock", sats(5_000)],
  ["stp.splicing_in", sats(5_000)],
  ["stp.close", {}],
])("raises no alarm when %s is sent in the middle of a poll", async (action, input) => {
  const world = await (action === "stp.open" ? newWorld() : worldWithChannel());
  const seen = await pollAround(world, () => world.runUntil(action, input, hasTransaction));
  expect(seen?.alarm && [seen.state, seen.problems]).toBe(false);
  await world.resume();
  expect(await world.engine.watch({ once: true })).toMatchObject({ alarm: false });
});

it("raises no alarm when an unlock is sent between any two of a poll's calls to the wallet", async () => {
  const world = await worldWithChannel();
  for (let before = 1, calls = Infinity; before < calls; before++) {
    let unlocking: Promise<unknown> | undefined;
    calls = 0;
    const wallet: typeof world.services.wallet = async (...args) => {
      if (calls++ >= before) await (unlocking ??= world.run("stp.unlock", sats(1_000)));
      return world.services.wallet(...args);
    };
    const coreNode: typeof wallet = async (...args) => {
      await new Promise((resolve) => setImmediate(resolve)).then(() => unlocking);
      return world.services.coreNode!(...args);
    };
    const seen = await (await world.start({ services: { ...world.services, wallet, coreNode } })).watch({ once: true });
    expect([before, seen?.alarm && seen.problems]).toEqual([before, false]);
    if (!unlocking) break;
  }
});

it("raises the alarm in the same poll when the second read agrees with the first", async () => {
  const world = await worldWithChannel();
  await world.run("stp.unlock", sats(5_000));
  await world.devnet.fault({ kind: "wallet_rollback" });
  expect(await world.engine.watch({ once: true })).toMatchObject({ state: "UNSAFE", alarm: true });
});

it("stops asking, and raises the alarm, when a request overtakes each of five reads", async () => {
  const world = await worldWithChannel();
  let [unlocks, unlocking] = [0, undefined as Promise<unknown> | undefined];
  const wallet: typeof world.services.wallet = (...args) =>
    world.services.wallet(...args).finally(() => (unlocking = undefined));
  const coreNode: typeof wallet = async (...args) => {
    await new Promise((resolve) => setTimeout(resolve));
    await (unlocking ??= world.run("stp.unlock", sats(1_000)).then(() => unlocks++));
    return world.services.coreNode!(...args);
  };
  const seen = await (await world.start({ services: { ...world.services, wallet, coreNode } })).watch({ once: true });
  expect([seen?.alarm, unlocks]).toEqual([true, 5]);
});
