import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createMachine } from "xstate";
import { z } from "zod";
import { createEngine, defineAction } from "../src/index.ts";
import { rounded } from "./support/measure.ts";
import { playing, recordTapes } from "./support/tape.ts";
import { means, scratch } from "./support/timing.ts";
import { unlock } from "./support/wallets.ts";

// An unlock and a start-up, on an empty store and on one with many finished operations.

const FINISHED = Number(process.argv[2] ?? 100_000);
const ROUNDS = 100;
/** A start-up takes about a millisecond, so among few rounds one pause of the collector would decide the mean. */
const START_UPS = 3_000;

/** Leaves what any operation does (intent, run, recording, spending and receipt), in a fraction of the time. */
const filler = defineAction({
  id: "bench.fill",
  title: "Fill the store",
  description: "Ends at once.",
  chain: "bench",
  assets: ["points"],
  input: z.object({}),
  machine: createMachine({ id: "fill", version: "1", initial: "done", states: { done: { type: "final" } } }),
  propose: (plan) => Promise.resolve({ summary: "Fill the store", plan, amounts: { points: "1" }, recipients: [] }),
  sends: {},
  report: () => ({ outcome: "confirmed", moved: "all" }),
});

const [tape] = recordTapes(1, ROUNDS);
if (!tape) throw new Error("There is no tape.");
const [empty, full] = [scratch(), scratch()];

// Only the filling goes without syncs, which would take it an hour.
const syncs = { fsyncSync: fs.fsyncSync, fdatasyncSync: fs.fdatasyncSync };
Object.assign(fs, { fsyncSync: () => undefined, fdatasyncSync: () => undefined });
const filling = await createEngine({ watch: false, ...playing(tape), dir: full, actions: [filler] });
for (let done = 0; done < FINISHED; done++)
  await filling.execute({ intent_id: (await filling.prepare(filler.id)).intent_id });
const { count } = await filling.verifyReceipts();
await filling.close();
Object.assign(fs, syncs);
execFileSync("sync");

const startUp = (dir: string) => async (): Promise<void> =>
  (await createEngine({ watch: false, ...playing(tape), dir })).close();
const starts = await means(START_UPS, { empty: startUp(empty), full: startUp(full) });

const open = (dir: string): ReturnType<typeof createEngine> => createEngine({ watch: false, ...playing(tape), dir });
const engines = await Promise.all([open(scratch()), open(empty), open(full)]);
// The first engine takes the signature checks, which would otherwise fall on one side only.
const unlocks = await means(ROUNDS, {
  first: () => unlock(engines[0]),
  empty: () => unlock(engines[1]),
  full: () => unlock(engines[2]),
});
await Promise.all(engines.map((engine) => engine.close()));

const row = (ms: { empty: number; full: number }): object => ({
  "empty, ms": ms.empty,
  "full, ms": ms.full,
  ratio: rounded(ms.full / ms.empty),
});
console.table({ "stp.unlock": row(unlocks), "createEngine and close": row(starts) });
console.log(`The full store has ${FINISHED} finished operations and ${count} receipts.`);
