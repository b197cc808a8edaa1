import { createEngine } from "../src/index.ts";
import { rounded } from "./support/measure.ts";
import { playing, recordTapes } from "./support/tape.ts";
import { means, scratch } from "./support/timing.ts";
import { unlock } from "./support/wallets.ts";

// An unlock on channels of growing commit height, beside what the wallet says meanwhile.

const HEIGHTS = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10, 1_000, 10_000];
const ROUNDS = 7;
const WARM_UP = 100;

async function costOn(tape: Parameters<typeof playing>[0], rounds: number): Promise<object> {
  let bytes = 0;
  const count = (kind: string, text: string): void => void (bytes += kind.startsWith("wallet") ? text.length : 0);
  const engine = await createEngine({ watch: false, ...playing(tape, count), dir: scratch() });
  const { ms } = await means(rounds, { ms: () => unlock(engine) });
  await engine.close();
  return { ms, "wallet's replies, kB": rounded(bytes / rounds / 1000) };
}

for (const tape of recordTapes(2, WARM_UP)) await costOn(tape, WARM_UP);
const rows: Record<string, object> = {};
for (const [index, tape] of recordTapes(1, ROUNDS, HEIGHTS).entries())
  rows[`height ${HEIGHTS[index]}`] = await costOn(tape, ROUNDS);
console.table(rows);
