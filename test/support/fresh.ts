// Runs the property tests on a fresh seed: npm run test:fresh [-- part of a file's name]. SEED=<n> repeats one.
import { randomInt } from "node:crypto";
import fs from "node:fs";
import { startVitest } from "vitest/node";

const seed = (process.env.SEED ||= String(randomInt(2, 10_000_000)));
await import("./seed.ts");
const include = fs
  .readdirSync("test", { withFileTypes: true })
  .flatMap((folder) =>
    folder.isDirectory() ? fs.readdirSync(`test/${folder.name}`).map((it) => `test/${folder.name}/${it}`) : [],
  )
  .filter((file) => /\.(test|exhaustive)\.ts$/.test(file) && fs.readFileSync(file, "utf8").includes("support/seed.ts"));

const again = `Seed ${seed}. To repeat it: SEED=${seed} npm run test:fresh`;
console.log(again);
await (await startVitest("test", process.argv.slice(2), { include, run: true })).close();
console.log(again);
