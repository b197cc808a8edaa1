import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { createEngine, type Engine } from "../src/index.ts";
import { rounded } from "./support/measure.ts";
import { report } from "./support/report.ts";
import { means, scratch } from "./support/timing.ts";
import { unlock } from "./support/wallets.ts";

// Whole commands against a Node that does nothing, in a folder where ten operations, as many as are listed, have run.

const ROUNDS = 21;
const [stp, idle, busy] = [resolve("dist/stp.cjs"), scratch(), scratch()];
const node = (cwd: string, ...args: string[]): unknown =>
  execFileSync(process.execPath, args, { cwd, env: {}, stdio: "ignore" });

async function used(cwd: string): Promise<Engine> {
  node(cwd, stp, "run", "stp.enter", "--asset", "sats", "--amount", "20000");
  const engine = await createEngine({ cwd, env: {} });
  for (let done = 1; done < 10; done++) await unlock(engine);
  return engine;
}

await (await used(idle)).close();
// An open engine leaves commits in the journal, which every new process must read.
const engine = await used(busy);
const times = await means(ROUNDS, {
  "node -e 0": () => node(idle, "-e", "0"),
  "stp --help": () => node(idle, stp, "--help"),
  "stp status": () => node(idle, stp, "status"),
  "stp status, beside an open engine": () => node(busy, stp, "status"),
});
await engine.close();
console.table(
  Object.fromEntries(
    Object.entries(times).map(([name, ms]) => [name, { ms, ratio: rounded(ms / times["node -e 0"]) }]),
  ),
);
report([{ name: "status", measured: rounded(times["stp status"] / times["node -e 0"]) }]);
