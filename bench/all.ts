import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { FIGURES_FILE, printCosts } from "./support/report.ts";
import { scratch } from "./support/timing.ts";

// Runs the benchmarks of the cost table, or the one named, or all. Each has a process of its own.

const OF_COSTS = ["counts", "unlock", "postgres", "evm-transfers", "x402-purchase", "startup"];
const NAMES = [...OF_COSTS, "history", "search", "watcher", "watch-command", "height", "postgres-load"];
const [only, ...args] = process.argv.slice(2);
if (only && only !== "all" && !NAMES.includes(only))
  throw new Error(`There is no benchmark "${only}". Name one of: ${NAMES.join(", ")}, or all.`);

const figures = join(scratch(), "figures.jsonl");
fs.writeFileSync(figures, "");
for (const name of only === "all" ? NAMES : only ? [only] : OF_COSTS) {
  console.log(`\n${name}`);
  const file = fileURLToPath(new URL(`${name}.mjs`, import.meta.url));
  const env = { ...process.env, [FIGURES_FILE]: figures };
  execFileSync(process.execPath, ["--expose-gc", file, ...args], { stdio: "inherit", env });
}
printCosts(figures);
