import fs from "node:fs";
import { join } from "node:path";
import { createEngine } from "../src/index.ts";
import { rounded } from "./support/measure.ts";
import { report } from "./support/report.ts";
import { playing, recordTapes } from "./support/tape.ts";
import { scratch } from "./support/timing.ts";
import { unlock } from "./support/wallets.ts";

// What an unlock and a look at an idle channel cost in calls, syncs and bytes. None of these depends on the machine.

const UNLOCKS = 100;
/** Five hours. The tape has no new block, which after six is an alarm. */
const LOOKS = 600;

const [unlocks] = recordTapes(1, UNLOCKS + 1);
const [idle] = recordTapes(1, 0, [10]);
if (!unlocks || !idle) throw new Error("There is no tape.");

const bytesIn = (dir: string): number =>
  fs
    .readdirSync(dir, { recursive: true, encoding: "utf8" })
    .map((name) => fs.statSync(join(dir, name)))
    .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);

const dir = scratch();
const counts = { calls: 0, commits: 0, checkpoints: 0 };
const options = { watch: false, ...playing(unlocks, () => counts.calls++), dir };
// The first unlock also meets the wallet and the channel, which is done once.
const first = await createEngine(options);
await unlock(first);
await first.close();
const [before, engine] = [bytesIn(dir), await createEngine(options)];

const journal = fs.statSync(join(dir, "state.journal")).ino;
for (const name of ["fdatasyncSync", "fsyncSync"] as const) {
  const sync = fs[name];
  fs[name] = (fd) => {
    counts[fs.fstatSync(fd).ino === journal ? "commits" : "checkpoints"]++;
    sync(fd);
  };
}
const each: (typeof counts)[] = [];
for (let done = 0; done < UNLOCKS; done++) {
  Object.assign(counts, { calls: 0, commits: 0, checkpoints: 0 });
  await unlock(engine);
  each.push({ ...counts });
}
const sorted = (key: keyof typeof counts): number[] => each.map((it) => it[key]).sort((a, b) => a - b);
const median = (key: keyof typeof counts): number => sorted(key)[UNLOCKS / 2] ?? NaN;
const mean = (key: keyof typeof counts): number => rounded(sorted(key).reduce((a, b) => a + b) / UNLOCKS);
await engine.close();

const looks = { made: 0, calls: 0 };
const stop = new AbortController();
const watching = playing(
  idle,
  () => looks.calls++,
  () => ++looks.made === LOOKS && stop.abort(),
);
const watcher = await createEngine({ watch: false, ...watching, dir: scratch() });
const seen = await watcher.watch({ signal: stop.signal });
await watcher.close();
if (seen?.state !== "READY_SAFE" || seen.alarm) throw new Error("The channel was not idle.");

const rowOf = (key: keyof typeof counts): object => ({
  median: median(key),
  mean: mean(key),
  most: sorted(key).at(-1),
});
console.table({
  "Service calls": rowOf("calls"),
  "Syncs of the journal": rowOf("commits"),
  "Syncs of a checkpoint": rowOf("checkpoints"),
});
report([
  { name: "unlock-calls", measured: median("calls") },
  { name: "idle-calls", measured: looks.calls / LOOKS },
  { name: "unlock-syncs", measured: median("commits") },
  { name: "unlock-bytes", measured: (bytesIn(dir) - before) / UNLOCKS / 1000 },
]);
