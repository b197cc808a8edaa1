import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { createEngine } from "../src/index.ts";
import { rounded } from "./support/measure.ts";
import { means, scratch } from "./support/timing.ts";
import { unlock } from "./support/wallets.ts";

// Whole commands against a Node that does nothing, in a folder where one operation has run on the embedded devnet.

const ROUNDS = 21;
const [stp, idle, busy] = [resolve("dist/stp.cjs"), scratch(), scratch()];
const node = (cwd: string, ...args: string[]): unknown =>
  execFileSync(process.execPath, args, { cwd, env: {}, stdio: "ignore" });

for (const cwd of [idle, busy]) node(cwd, stp, "run", "stp.enter", "--asset", "sats", "--amount", "20000");
// An open engine leaves commits in the journal, which every new process must read.
const engine = await createEngine({ cwd: busy, env: {} });
for (let done = 0; done < 3; done++) await unlock(engine);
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
