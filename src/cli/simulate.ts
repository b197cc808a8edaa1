import { randomInt } from "node:crypto";
import fs from "node:fs";
import { simulate, type Simulation } from "../simulation/simulate.ts";
import type { Tally } from "../simulation/tally.ts";
import { EXIT, note, respond } from "./output.ts";
import { listed, tableOf } from "./sentences.ts";
import type { Flags } from "./session.ts";

const OUTCOMES = ["confirmed", "failed", "blocked", "needs_operator"];

function column({ operations, outcomes, refused, restarts, breaches, lateArrivals }: Tally): string[] {
  const alone = 100 * (1 - (outcomes.needs_operator ?? 0) / (operations || 1));
  return [
    operations,
    ...OUTCOMES.map((it) => outcomes[it] ?? 0),
    alone.toFixed(2),
    ((100 * (outcomes.confirmed ?? 0)) / (operations || 1)).toFixed(2),
    refused,
    restarts,
    breaches,
    lateArrivals,
  ].map(String);
}

function describe({ runs, healing, hostile, failure }: Simulation, seed: number, file: string): string {
  const names = [
    "Operations",
    ...OUTCOMES.map((it) => `  ${it}`),
    "Ended without a person, %",
    "Confirmed, %",
    "Refused at the start",
    "Crashes and failed writes",
    "Breaches punished",
    "Late duplicates noticed",
  ];
  const [left, right] = [column(healing), column(hostile)];
  const table = tableOf(
    ["", "Faults that heal", "Every fault"],
    names.map((name, row) => [name, left[row] ?? "", right[row] ?? ""]),
    1,
  );
  if (!failure) return `${table}\nNo violation in ${runs} runs from seed ${seed}.`;
  return [
    `Violation: ${failure.violation}`,
    ...listed(`With ${JSON.stringify(failure.setting)}:`, failure.commands),
    `Again: stp simulate --runs 1 --seed ${failure.seed}`,
    `See it: stp inspect ${file}`,
  ].join("\n");
}

export function simulateCommand(flags: Flags & { runs: number; seed?: number }): Promise<void> {
  return respond("simulate", flags, async () => {
    const seed = Math.floor(flags.seed ?? randomInt(1_000_000));
    const stop = new AbortController();
    process.once("SIGINT", () => stop.abort());
    const onRun = ({ runs, healing, hostile }: Simulation): void => {
      if (runs % 100 === 0) note(`${runs} runs, ${healing.operations + hostile.operations} operations.`);
    };
    const result = await simulate({ runs: flags.runs, seed, signal: stop.signal, onRun });
    const { failure } = result;
    const file = `stp-simulation-${failure?.seed ?? seed}.json`;
    if (failure) fs.writeFileSync(file, failure.recording);
    return {
      result: { seed, ...result, failure: failure && { ...failure, recording: file } },
      text: describe(result, seed, file),
      exitCode: failure ? EXIT.failed : EXIT.done,
    };
  });
}
