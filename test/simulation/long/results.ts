import fs from "node:fs";
import { z } from "zod";
import { messageOf } from "../../../src/common/errors.ts";

export const FORMAT = "stp.simulated-seed/v1";
export const PACKS = ["stp", "evm", "solana", "x402", "all"] as const;
export type PackName = (typeof PACKS)[number];

export interface Tally {
  [name: string]: number | Tally;
}
export const tallySchema: z.ZodType<Tally> = z.lazy(() => z.record(z.string(), z.union([z.number(), tallySchema])));

const resultSchema = z.object({
  format: z.literal(FORMAT),
  pack: z.enum(PACKS),
  seed: z.int(),
  commit: z.string(),
  node: z.string(),
  operations: z.int(),
  /** Of the engine's process, and so without anvil's. */
  cpuMs: z.number(),
  wallMs: z.number(),
  /** What the simulation counted. It is empty if its process was lost. */
  counts: tallySchema,
  failure: z.object({ violation: z.string(), recording: z.string().optional() }).nullable(),
});

/** One line of a results file. */
export type SeedResult = z.infer<typeof resultSchema>;

export function readResults(file: string): SeedResult[] {
  return fs
    .readFileSync(file, "utf8")
    .split("\n")
    .flatMap((line, index) => {
      try {
        return line ? resultSchema.parse(JSON.parse(line)) : [];
      } catch (cause) {
        const why = cause instanceof z.ZodError ? z.prettifyError(cause) : messageOf(cause);
        throw new Error(
          `Line ${index + 1} of ${file} is not a seed's result. Remove it, or name another file.\n${why}`,
          { cause },
        );
      }
    });
}

export const appendResult = (file: string, result: SeedResult): void =>
  fs.appendFileSync(file, `${JSON.stringify(result)}\n`);
