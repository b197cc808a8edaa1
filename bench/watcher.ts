import { createEngine } from "../src/index.ts";
import { playing, recordTapes } from "./support/tape.ts";
import { scratch } from "./support/timing.ts";

// The memory of `engine.watch()` in a program of one's own, as it polls an idle channel without a pause.

const POLLS = Number(process.argv[2] ?? 100_000);
const MB = 1_000_000;

const [tape] = recordTapes(1, 0, [10]);
if (!tape || !gc) throw new Error("Run this with: npm run bench -- watcher");
const collect = gc;
const stop = new AbortController();
const rows: Record<number, object> = {};
let polls = 0;

function count(kind: string): void {
  if (!kind.endsWith("stp.status") || ++polls % (POLLS / 5) !== 0) return;
  const resident = process.memoryUsage.rss();
  collect();
  rows[polls] = {
    "resident MB": Math.round(resident / MB),
    "live heap MB": Number((process.memoryUsage().heapUsed / MB).toFixed(1)),
  };
  if (polls === POLLS) stop.abort();
}

const engine = await createEngine({ watch: false, ...playing(tape, count), dir: scratch() });
await engine.watch({ signal: stop.signal });
await engine.close();
console.table(rows);
console.log(`Peak: ${Math.round((process.resourceUsage().maxRSS * 1024) / MB)} MB.`);
