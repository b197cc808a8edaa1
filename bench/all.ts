import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

// Runs every benchmark, or the one named, each in a process of its own.

const NAMES = [
  "unlock",
  "history",
  "search",
  "watcher",
  "watch-command",
  "startup",
  "height",
  "postgres",
  "postgres-load",
];
const [only, ...args] = process.argv.slice(2);
if (only && !NAMES.includes(only))
  throw new Error(`There is no benchmark "${only}". Name one of: ${NAMES.join(", ")}.`);

for (const name of only ? [only] : NAMES) {
  console.log(`\n${name}`);
  const file = fileURLToPath(new URL(`${name}.mjs`, import.meta.url));
  execFileSync(process.execPath, ["--expose-gc", file, ...args], { stdio: "inherit" });
}
