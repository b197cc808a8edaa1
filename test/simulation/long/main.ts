// Seed after seed of a simulation, with each one's counts appended to a file: npm run test:long -- --help
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Command, Option } from "commander";
import { messageOf } from "../../../src/common/errors.ts";
import { RUN_MS_MAX } from "../../../src/testing/simulation/hang.ts";
import { count } from "../options.ts";
import { appendResult, FORMAT, PACKS, readResults, type PackName, type SeedResult } from "./results.ts";
import { describeFailure, summaryOf } from "./summary.ts";
import { Supervisor } from "./supervisor.ts";

interface Options {
  pack: PackName;
  seed: number;
  minutes?: number;
  operations?: number;
  jobs: number;
  out?: string;
  sum?: string[];
}

/** One of STP's seeds may be two runs, and a run that hangs reports that itself if it can. */
const SEED_MS_MAX = 2.5 * RUN_MS_MAX;
/** So many in a row mean that no seed can run, as when a package is missing. */
const LOST_PROCESSES_MAX = 5;

async function runSeeds(out: string, { pack, seed: first, minutes, operations: aim, jobs }: Options): Promise<void> {
  fs.appendFileSync(out, "");
  const earlier = readResults(out).filter((it) => it.pack === pack);
  const done = new Set(earlier.map(({ seed }) => seed));
  const git = spawnSync("git", ["describe", "--always", "--dirty"], { encoding: "utf8" });
  const about = {
    format: FORMAT,
    pack,
    commit: git.status === 0 ? git.stdout.trim() : "unknown",
    node: process.version,
  } as const;
  const until = performance.now() + (minutes ?? Infinity) * 60_000;
  let [next, lost, operations] = [first, 0, earlier.reduce((sum, it) => sum + it.operations, 0)];

  const stop = new AbortController();
  const script = new URL("worker.mjs", import.meta.url);
  const supervisors = Array.from({ length: jobs }, () => new Supervisor(script, pack, SEED_MS_MAX));
  stop.signal.addEventListener("abort", () => supervisors.forEach((it) => it.stop()));
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop.abort());
  const isOver = (): boolean => stop.signal.aborted || performance.now() > until || operations >= (aim ?? Infinity);

  async function runSeed(supervisor: Supervisor, seed: number): Promise<void> {
    const began = performance.now();
    const answer = await supervisor.run(seed);
    if (stop.signal.aborted) return;
    const result: SeedResult = { ...about, seed, ...answer, wallMs: Math.round(performance.now() - began) };
    if (answer.failure?.recording) {
      const recording = path.join(path.dirname(out), `stp-simulation-${pack}-${seed}.json`);
      fs.writeFileSync(recording, answer.failure.recording);
      result.failure = { ...answer.failure, recording };
    }
    appendResult(out, result);
    operations += result.operations;
    if (result.failure) console.error(describeFailure(result));
    if (seed % 100 === 0) console.error(`Seed ${seed}: ${operations} operations so far.`);
    lost = result.counts.runs ? 0 : lost + 1;
    if (lost >= LOST_PROCESSES_MAX) throw new Error(`${lost} seeds in a row lost their process. See the errors above.`);
  }
  async function work(supervisor: Supervisor): Promise<void> {
    for (let seed; !isOver();) if (!done.has((seed = next++))) await runSeed(supervisor, seed);
    supervisor.stop();
  }
  await Promise.all(supervisors.map(work)).finally(() => stop.abort());
}

const command: Command = new Command("npm run test:long --")
  .addOption(new Option("--pack <name>").choices(PACKS).default("stp"))
  .option("--seed <n>", "the first seed; those that the file already has are skipped", count, 1)
  .option("--minutes <n>", "start no seed after so long", count)
  .option("--operations <n>", "start no seed once the file has so many of the pack's operations", count)
  .option("--jobs <n>", "how many seeds run at once, each in a process", count, 1)
  .option("--out <file>", "the file to append each seed's counts to")
  .addOption(new Option("--sum <files...>", "run nothing, and print these files' tables").conflicts("out"));
const options = command.parse().opts<Options>();
const files = options.out
  ? [options.out]
  : (options.sum ?? command.error("Give --out to run seeds, or --sum to add up files."));
if (options.jobs < 1) command.error("Give --jobs 1 or more.");

try {
  if (options.out) await runSeeds(options.out, options);
  const results = files.flatMap(readResults);
  console.log(summaryOf(results));
  if (results.some(({ failure }) => failure)) process.exitCode = 1;
} catch (error) {
  command.error(messageOf(error));
}
