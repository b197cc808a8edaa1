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
const LOOKS = 1_000;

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
counts.calls = 0;
for (let done = 0; done < UNLOCKS; done++) await unlock(engine);
const { calls, commits, checkpoints } = counts;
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

console.log(`Besides its own, an unlock waits for ${rounded(checkpoints / UNLOCKS)} syncs of checkpoints on average.`);
report([
  { name: "unlock-calls", measured: calls / UNLOCKS },
  { name: "idle-calls", measured: looks.calls / LOOKS },
  { name: "unlock-syncs", measured: commits / UNLOCKS },
  { name: "unlock-bytes", measured: (bytesIn(dir) - before) / UNLOCKS / 1000 },
]);
