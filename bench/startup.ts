import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { rounded } from "./support/measure.ts";
import { medians, scratch } from "./support/timing.ts";

// Whole commands against a Node that does nothing, in a folder where one operation has run on the embedded devnet.

const ROUNDS = 21;
const [stp, cwd] = [resolve("dist/stp.js"), scratch()];
const node = (...args: string[]): unknown => execFileSync(process.execPath, args, { cwd, env: {}, stdio: "ignore" });

node(stp, "run", "stp.enter", "--asset", "sats", "--amount", "20000");
const times = await medians(ROUNDS, {
  "node -e 0": () => node("-e", "0"),
  "stp --help": () => node(stp, "--help"),
  "stp status": () => node(stp, "status"),
});
console.table(
  Object.fromEntries(
    Object.entries(times).map(([name, ms]) => [name, { ms, ratio: rounded(ms / times["node -e 0"]) }]),
  ),
);
