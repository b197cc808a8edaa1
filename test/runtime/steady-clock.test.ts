import os from "node:os";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { devnetClock } from "../../src/packs/stp/config/embedded.ts";
import type { Clock } from "../../src/index.ts";
import { receiptLog } from "../../src/core/receipts.ts";
import { SteadyClock } from "../../src/runtime/steady-clock.ts";
import { systemClock } from "../../src/runtime/system-clock.ts";
import { isAccepted, HOUR, MINUTE, rulesOf, sats, worldWithChannel, type WorldOptions } from "../support/world.ts";

const DAY = 24 * HOUR;

/** A devnet whose engines run on a machine with a date that can be set. */
async function machine(options: WorldOptions = {}, { uptime = true } = {}) {
  const world = await worldWithChannel(options);
  const { devnet } = world;
  const host = { step: 0, boots: 0, bootedAt: devnet.now() };
  const clock: Clock = {
    now: () => devnet.now() + host.step,
    sleepUntil: (at, signal) => devnetClock(devnet).sleepUntil(at - host.step, signal),
    ...(uptime && { uptime: () => ({ boot: `${host.boots}`, ms: devnet.now() - host.bootedAt }) }),
  };
  const restart = async () => {
    await world.engine.close();
    world.engine = await world.start({ clock });
  };
  await restart();
  const reboot = () => (Object.assign(host, { boots: host.boots + 1, bootedAt: devnet.now() }), restart());
  const prepare = async () => ({ intent_id: (await world.engine.prepare("stp.unlock", sats(1000))).intent_id });
  return { world, host, clock, restart, reboot, prepare };
}

const expired = { refusals: [{ rule: "intent_ttl" }] };

describe.each(["in one process", "between two"])("a step of the date %s", (where) => {
  async function stepping(options?: WorldOptions) {
    const made = await machine(options);
    const step = async (ms: number) => {
      made.host.step += ms;
      if (where === "between two") await made.restart();
    };
    return { ...made, step };
  }

  it("does not revive an intent", async () => {
    const { world, prepare, step } = await stepping();
    const intent = await prepare();
    await world.devnet.advance(2 * HOUR);
    await step(-2 * HOUR);
    await expect(world.engine.approve(intent.intent_id)).rejects.toMatchObject(expired);
    await expect(world.engine.execute(intent)).rejects.toMatchObject(expired);
  });

  it("does not expire one", async () => {
    const { world, prepare, step } = await stepping();
    const intent = await prepare();
    await step(DAY);
    expect((await world.engine.execute(intent)).outcome).toBe("confirmed");
  });

  it("neither resets the daily cap nor prolongs it", async () => {
    const { world, step } = await stepping({ policy: { max_per_day: { sats: "5000" } } });
    await world.run("stp.unlock", sats(4000));
    await step(2 * DAY);
    expect(await world.refusals("stp.unlock", sats(4000))).toHaveLength(1);
    await step(-9 * DAY);
    await world.devnet.advance(26 * HOUR);
    expect(await world.refusals("stp.unlock", sats(4000))).toEqual([]);
  });

  it("leaves intents and receipts dated by the wall clock", async () => {
    const { world, clock, step } = await stepping();
    await step(-DAY);
    const { expires_at } = await world.engine.prepare("stp.unlock", sats(1000));
    const receipt = (await world.store.transact((tx) => tx.readLog(receiptLog))).at(-1);
    expect(receipt).toMatchObject({ created_at: new Date(clock.now()).toISOString(), mandate: { expires_at } });
    expect(Date.parse(expires_at) - clock.now()).toBeGreaterThan(0);
    expect(Date.parse(expires_at) - clock.now()).toBeLessThanOrEqual(HOUR);
  });
});

describe("two engines that are open on one store", () => {
  it.each([-DAY, DAY])("agree on an intent's life when the date moves by %i ms", async (ms) => {
    const { world, host, clock, prepare } = await machine();
    const other = await world.start({ clock });
    const old = await prepare();
    await world.devnet.advance(2 * HOUR);
    host.step = ms;
    const fresh = await prepare();
    await expect(other.execute(old)).rejects.toMatchObject(expired);
    expect((await other.execute(fresh)).outcome).toBe("confirmed");
  });

  it("agree when the one that has no uptime is idle while the date is set back", async () => {
    const { world, host, clock, prepare } = await machine({}, { uptime: false });
    const other = await world.start({ clock });
    const intent = await prepare();
    await world.devnet.advance(2 * HOUR);
    await prepare();
    host.step = -2 * HOUR;
    await expect(other.execute(intent)).rejects.toMatchObject(expired);
  });
});

it("does not freeze a saved timer when the date is set back", async () => {
  const { world, host, restart, prepare } = await machine();
  const intent = await prepare();
  await world.pause(isAccepted, (engine) => engine.execute(intent));
  host.step = -DAY;
  await restart();
  const before = world.devnet.now();
  expect((await world.resume()).outcome).toBe("confirmed");
  expect(world.devnet.now() - before).toBeLessThan(10 * MINUTE);
});

it.each([true, false])("does not go back across a reboot, with an uptime or without: %s", async (uptime) => {
  const { world, host, reboot, prepare } = await machine({}, { uptime });
  const intent = await prepare();
  await world.devnet.advance(2 * HOUR);
  await prepare();
  host.step = -DAY;
  await reboot();
  await expect(world.engine.execute(intent)).rejects.toMatchObject(expired);
});

it("keeps the correction across a reboot", async () => {
  const { world, host, reboot, prepare } = await machine();
  host.step = DAY;
  const intent = await prepare();
  await reboot();
  expect(rulesOf(await world.engine.execute(intent))).toEqual([]);
});

it.each(["fails", "hangs"])("goes on when saving the correction %s", async (how) => {
  const { world, host, clock, prepare } = await machine();
  const intent = await prepare();
  const transact: typeof world.store.transact = async (work) => {
    let wrote = false;
    const value = await world.store.transact((tx) => work({ ...tx, put: () => void (wrote = true) }));
    if (wrote) await (how === "fails" ? Promise.reject(new Error("ENOSPC")) : new Promise(() => undefined));
    return value;
  };
  await world.devnet.advance(2 * HOUR);
  host.step = -DAY;
  const engine = await world.start({ clock, store: { ...world.store, transact } });
  host.step = -2 * DAY;
  await expect(engine.approve(intent.intent_id)).rejects.toMatchObject(expired);
});

describe("the system's clock", () => {
  function setDateBy(ms: number) {
    const now = Date.now.bind(Date);
    vi.spyOn(Date, "now").mockImplementation(() => now() + ms);
    onTestFinished(() => void vi.restoreAllMocks());
  }

  it.each([-DAY, DAY])("ends a wait on time when the date moves by %i ms", async (ms) => {
    const clock = new SteadyClock(systemClock);
    const [at, began] = [clock.now() + 200, performance.now()];
    const wait = clock.sleepUntil(at, new AbortController().signal);
    setDateBy(ms);
    await wait;
    expect(performance.now() - began).toBeGreaterThan(100);
    expect(clock.now() - at).toBeLessThan(MINUTE);
  });

  it("counts the time that the machine slept", () => {
    const clock = new SteadyClock(systemClock);
    const before = clock.now();
    vi.spyOn(os, "uptime").mockReturnValue(os.uptime() + 3600);
    setDateBy(HOUR);
    expect([clock.now() - before >= HOUR, clock.correction()]).toEqual([true, 0]);
  });

  it("keeps the process alive for a sleep, and not while it idles", async () => {
    const [clock, stop] = [new SteadyClock(systemClock), new AbortController()];
    const timers = () => process.getActiveResourcesInfo().filter((it) => it === "Timeout").length;
    const before = timers();
    const waits = [clock.idleUntil(clock.now() + DAY, stop.signal)];
    expect(timers()).toBe(before);
    waits.push(clock.sleepUntil(clock.now() + DAY, stop.signal));
    expect(timers()).toBe(before + 1);
    stop.abort();
    for (const wait of waits) await expect(wait).rejects.toThrow();
  });
});
