import { setTimeout } from "node:timers/promises";
import { expect, it } from "vitest";
import { memoryStore, type Services } from "../../src/index.ts";
import { newWorld } from "../support/world.ts";

it("opens state that has an owner while its wallet hangs, and waits for a slow wallet where it has none", async () => {
  const { start, services } = await newWorld();
  const hung: Services = { ...services, wallet: () => new Promise(() => undefined) };
  const ready = setTimeout(3_500);
  const slow: Services = { ...services, wallet: (path, body) => ready.then(() => services.wallet(path, body)) };
  const engines = await Promise.all([start({ services: hung }), start({ services: slow, store: memoryStore() })]);
  for (const engine of engines) expect(await engine.list()).toEqual([]);
}, 30_000);
