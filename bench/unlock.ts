import fs from "node:fs";
import { join } from "node:path";
import { createEngine, memoryStore, type Engine, type EngineOptions } from "../src/index.ts";
import { startDbos } from "./support/dbos.ts";
import { hardware, rounded } from "./support/measure.ts";
import { newDatabase, startPostgres } from "./support/postgres.ts";
import { report } from "./support/report.ts";
import { playing, recordTapes, type Tape } from "./support/tape.ts";
import { means, scratch } from "./support/timing.ts";
import { unlock } from "./support/wallets.ts";

// One whole unlock on the embedded store, against one DBOS workflow of five empty steps.

const ROUNDS = 100;

const server = await startPostgres();
const dbos = await startDbos(await newDatabase(server.url));
const probe = fs.openSync(join(scratch(), "probe"), "a");

async function race([tape]: Tape[]): Promise<Record<"dbos" | "whole" | "known" | "memory" | "sync", number>> {
  if (!tape) throw new Error("There is no tape.");
  const open = (storage: EngineOptions): Promise<Engine> =>
    createEngine({ watch: false, ...playing(tape), ...storage });
  const engines = [open({ dir: scratch() }), open({ dir: scratch() }), open({ store: memoryStore() })] as const;
  const [first, second, third] = await Promise.all(engines);
  const times = await means(ROUNDS, {
    dbos: dbos.workflow,
    whole: () => unlock(first),
    // The process remembers each audit of the commitments, and the first engine has just made these.
    known: () => unlock(second),
    memory: () => unlock(third),
    sync: () => {
      fs.writeSync(probe, "x".repeat(4096));
      fs.fdatasyncSync(probe);
    },
  });
  await Promise.all([first.close(), second.close(), third.close()]);
  return times;
}

try {
  await race(recordTapes(1, ROUNDS));
  const { dbos: theirs, whole, known, memory, sync } = await race(recordTapes(2, ROUNDS));
  const rows = {
    "DBOS: five empty steps": theirs,
    "stp.unlock, prepare to receipt": whole,
    "  its audit of signatures and commitments": whole - known,
    "  its store": known - memory,
    "  the rest": memory,
    "stp.unlock without that audit": known,
    "The disk: append 4 kB and sync": sync,
  };
  console.table(
    Object.fromEntries(
      Object.entries(rows).map(([name, ms]) => [name, { ms: rounded(ms), "times DBOS": rounded(ms / theirs) }]),
    ),
  );
  report([{ name: "unlock", measured: known / theirs }]);
  console.log(`${hardware()}, PostgreSQL ${server.version}`);
} finally {
  await dbos.stop();
  await server.stop();
}
