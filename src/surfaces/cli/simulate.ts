import { randomInt } from "node:crypto";
import fs from "node:fs";
import {
  simulatePacks,
  type PackSimulation,
  type PackSimulationOptions,
  type SimulatedPack,
} from "../../testing/simulation/simulate.ts";
import { UNPUNISHABLE_REASONS } from "../../testing/stp/simulation/breach-window.ts";
import { NO_OPERATION } from "../../testing/stp/simulation/breach.ts";
import { simulate, type Simulation } from "../../testing/stp/simulation/simulate.ts";
import type { Counts, Stats } from "../../testing/stp/simulation/stats.ts";
import { EXIT, note, respond } from "./output.ts";
import { listed, tableOf } from "./format.ts";
import type { Flags } from "./flags.ts";

const OUTCOMES = ["confirmed", "failed", "blocked", "needs_operator"];

const total = (counts: Counts): number => Object.values(counts).reduce((sum, count) => sum + count, 0);
const percent = (part: number, { operations }: Pick<Stats, "operations">): string =>
  ((100 * part) / (operations || 1)).toFixed(2);
const among = (counts: Counts, wanted: (key: string) => boolean): number =>
  total(Object.fromEntries(Object.entries(counts).filter(([key]) => wanted(key))));

type Row = [name: string, valueIn: (stats: Stats) => number | string];

const ROWS: Row[] = [
  ["Operations", (it) => it.operations],
  ...OUTCOMES.map((outcome): Row => [`  ${outcome}`, (it) => it.outcomes[outcome] ?? 0]),
  ["Ended without a person, %", (it) => percent(it.operations - (it.outcomes.needs_operator ?? 0), it)],
  ["Confirmed, %", (it) => percent(it.outcomes.confirmed ?? 0, it)],
  ["Refused at the start", (it) => it.refused],
  ["Crashes and failed writes", (it) => it.restarts],
  ["Full disks", (it) => it.fullDisks],
  ["Steps of the clock", (it) => it.clockSteps],
  ["Operations from over 100 coins", (it) => it.byCoins["101 to 500"] ?? 0],
  ["Moves of the fee rate", (it) => it.feeMoves],
  ["Fees reported to the sat", (it) => it.exactFees],
  ["Overcharges flagged", (it) => it.overcharges.flagged ?? 0],
  ["Overcharges in an unproven step", (it) => it.overcharges.unproven ?? 0],
  ["Backups restored", (it) => total(it.restores)],
  ["Concurrent callers", (it) => it.callers],
  ["Errors with secrets", (it) => it.leakyErrors],
  ["Late duplicates noticed", (it) => it.lateArrivals],
  ["Transactions replaced or evicted", (it) => total(it.displaced)],
  ["Walks that ended free", (it) => it.walks.free ?? 0],
  ["Walks that ended with an alarm", (it) => among(it.walks, (end) => end !== "free")],
  ["Breaches", (it) => it.breaches],
  ["  during an operation", (it) => among(it.breachesDuring, (during) => during !== NO_OPERATION)],
  ["  punished", (it) => it.punished],
];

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
      ROWS.map(([name, valueIn]) => [name, ...[healing, hostile, advised].map((it) => String(valueIn(it)))]),
      1,
    ),
    ...listed("Breaches that could not be punished:", unpunishable),
    `No violation in ${runs} runs from seed ${seed}.`,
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
  return `${table}\nNo violation in ${runs} runs from seed ${seed}.`;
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
