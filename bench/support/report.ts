import fs from "node:fs";
import { z } from "zod";
import { rounded } from "./measure.ts";

/** What an operation costs: each figure in release 0.1.0, and its target. Only a rate is better when it is higher. */
export const COSTS = {
  "unlock-calls": { what: "Service calls for an unlock", was: 73, atMost: 40 },
  "idle-calls": { what: "Service calls for a look at an idle channel", was: 19, atMost: 6 },
  "unlock-syncs": { what: "Syncs that an unlock waits for", was: 8, atMost: 3 },
  unlock: { what: "An unlock less its signature checks, against DBOS", was: 1.5, atMost: 0.75 },
  postgres: { what: "Unlocks a second on PostgreSQL from the tape, against DBOS", was: 0.28, atLeast: 0.6 },
  "evm-transfers": { what: "200 EVM transfers from one account, against viem's rate", was: null, atLeast: 0.7 },
  "x402-purchase": { what: "A guarded x402 purchase, against the official client's time", was: null, atMost: 1.3 },
  status: { what: "stp status, against node -e 0", was: 4.7, atMost: 3.5 },
  "unlock-bytes": { what: "Stored for ever for an unlock, file store, kB", was: 62, atMost: 15 },
} as const;

type Name = keyof typeof COSTS;
const figureSchema = z.object({ name: z.enum(Object.keys(COSTS) as Name[]), measured: z.number() });
type Figure = z.infer<typeof figureSchema>;

/** Each benchmark has a process of its own, so its figures reach the table through the file that this variable names. */
export const FIGURES_FILE = "STP_BENCH_FIGURES";

export function report(figures: Figure[]): void {
  const file = process.env[FIGURES_FILE];
  if (file) fs.appendFileSync(file, figures.map((it) => `${JSON.stringify(it)}\n`).join(""));
  else console.table(figures);
}

export function printCosts(file: string): void {
  const lines = fs.readFileSync(file, "utf8").split("\n").filter(Boolean);
  const figures = lines.map((line) => figureSchema.parse(JSON.parse(line)));
  const rows = Object.entries(COSTS).flatMap(([name, cost]) => {
    const measured = figures.find((it) => it.name === name)?.measured;
    if (measured === undefined) return [];
    const [target, isMet] =
      "atMost" in cost ? [cost.atMost, measured <= cost.atMost] : [cost.atLeast, measured >= cost.atLeast];
    return [[cost.what, { "0.1.0": cost.was ?? "none", target, measured: rounded(measured), met: isMet }] as const];
  });
  if (rows.length > 0) console.table(Object.fromEntries(rows));
}
