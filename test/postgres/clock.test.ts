import { expect, it } from "vitest";
import { DatabaseClock } from "../../src/postgres/clock.ts";

function newClock() {
  const time = { monotonic: 0, database: 5_000_000 };
  const clock = new DatabaseClock(() => time.monotonic);
  const pass = (ms: number) => Object.assign(time, { monotonic: time.monotonic + ms, database: time.database + ms });
  const ask = (thereMs: number, backMs: number) =>
    clock.synchronize(async () => {
      const now = pass(thereMs).database;
      pass(backMs);
      return { now };
    });
  return { time, pass, ask, lead: () => clock.now() - time.database };
}

it("is ahead of the database by no more than the question took to arrive", async () => {
  const { pass, ask, lead } = newClock();
  await ask(40, 30);
  expect(lead()).toBe(40);
  await ask(1, 1);
  pass(60_000);
  expect(lead()).toBe(1);
});

it("is not set back by an answer that waited while the process was paused", async () => {
  const { ask, lead } = newClock();
  await ask(1, 1);
  await ask(1, 600_000);
  expect(lead()).toBe(1);
});

it.each([3_600_000, -3_600_000])("follows a jump of %i ms that the monotonic clock missed", async (ms) => {
  const { time, ask, lead } = newClock();
  await ask(1, 1);
  time.database += ms;
  await ask(1, 1);
  expect(lead()).toBe(1);
});
