import { randomInt } from "node:crypto";
import fs from "node:fs";
import {
  simulatePacks,
  type PackSimulation,
  type PackSimulationOptions,
  type SimulatedPack,
} from "../../testing/simulation/simulate.ts";
import { UNPUNISHABLE_REASONS } from "../../testing/stp/simulation/breach-window.ts";
import { figuresOf, percent, total } from "../../testing/stp/simulation/figures.ts";
import { simulate, type Simulation } from "../../testing/stp/simulation/simulate.ts";
import type { Counts } from "../../testing/stp/simulation/stats.ts";
import { EXIT, note, respond } from "./output.ts";
import { listed, tableOf } from "./format.ts";
import type { Flags } from "./flags.ts";

const verdictOf = (runs: number, seed: number): string =>
  `No violation in ${runs} ${runs === 1 ? "run" : "runs"} from seed ${seed}. docs/proof.md lists the promises that were judged.`;

function describe({ runs, healing, hostile, advised, failure }: Simulation, seed: number, file: string): string {
  if (failure) {
    return [
      `Violation: ${failure.violation}`,
      ...listed(`With ${JSON.stringify(failure.setting)}:`, failure.commands),
      `Again: stp simulate --runs 1 --seed ${failure.seed}`,
      `See it: stp inspect ${file}`,
    ].join("\n");
  }
  const unpunishable = Object.entries(UNPUNISHABLE_REASONS).flatMap(([key, why]) =>
    hostile.excused[key] ? `${hostile.excused[key]}: ${why}` : [],
  );
  return [
    tableOf(
      ["", "Faults that heal", "Every fault", "Following advice"],
      figuresOf([healing, hostile, advised]).map((row) => row.map(String)),
      1,
    ),
    ...listed("Breaches that could not be punished:", unpunishable),
    verdictOf(runs, seed),
  ].join("\n");
}

function describePacks(result: PackSimulation, { pack, seed }: PackSimulationOptions, file: string): string {
  const { runs, failure, healing } = result;
  if (failure) {
    return [
      `Violation: ${failure.violation}`,
      ...listed("After these faults:", failure.struck),
      `Again: stp simulate --pack ${pack} --runs 1 --seed ${failure.seed}`,
      `See it: stp inspect ${file}`,
    ].join("\n");
  }
  const each = (counts: Counts): [string, number][] =>
    Object.keys(counts)
      .sort()
      .map((name) => [`  ${name}`, counts[name] ?? 0]);
  const rows: [string, number | string][] = [
    ["Operations", result.operations],
    ...each(result.actions),
    ["Confirmed", result.outcomes.confirmed ?? 0],
    ["Not confirmed", total(result.reasons)],
    ...each(result.reasons),
    ["Stopped for a person", result.neededPerson],
    ["Operations under faults that heal", healing.operations],
    ["  ended without a person, %", percent(healing.operations - healing.neededPerson, healing)],
    ["Plans", result.plans],
    ["Orders that never started", result.refused],
    ["Cancellations", result.cancellations],
    ["Faults", total(result.faults)],
    ["  kinds", Object.keys(result.faults).length],
    ["Crashes", result.crashes],
  ];
  const table = tableOf(
    ["", pack],
    rows.map(([name, value]) => [name, String(value)]),
    1,
  );
  return `${table}\n${verdictOf(runs, seed)}`;
}

/** Saves a failure's recording, and answers with the file's name in its place. */
function answerWith(
  result: Simulation | PackSimulation,
  seed: number,
  textOf: (file: string) => string,
): { result: object; text: string; exitCode: number } {
  const { failure } = result;
  const file = `stp-simulation-${failure?.seed ?? seed}.json`;
  if (failure) fs.writeFileSync(file, failure.recording);
  return {
    result: { seed, ...result, failure: failure && { ...failure, recording: file } },
    text: textOf(file),
    exitCode: failure ? EXIT.failed : EXIT.done,
  };
}

function noteProgress(runs: number, operations: number): void {
  if (runs % 100 === 0) note(`${runs} runs, ${operations} operations.`);
}

export function simulateCommand(
  flags: Flags & { pack: "stp" | SimulatedPack; runs: number; seed?: number },
): Promise<void> {
  return respond("simulate", flags, async () => {
    const { pack, runs } = flags;
    const seed = Math.floor(flags.seed ?? randomInt(1_000_000));
    const stop = new AbortController();
    process.once("SIGINT", () => stop.abort());
    const options = { runs, seed, signal: stop.signal };
    if (pack !== "stp") {
      const result = await simulatePacks({ ...options, pack, onRun: (it) => noteProgress(it.runs, it.operations) });
      return answerWith(result, seed, (file) => describePacks(result, { ...options, pack }, file));
    }
    const onRun = ({ runs: done, healing, hostile, advised }: Simulation): void =>
      noteProgress(done, healing.operations + hostile.operations + advised.operations);
    const result = await simulate({ ...options, onRun });
    return answerWith(result, seed, (file) => describe(result, seed, file));
  });
}
