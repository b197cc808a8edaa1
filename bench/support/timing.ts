import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rounded } from "./measure.ts";

/** A folder on the disk that PostgreSQL uses too, which goes when the process does. */
export function scratch(): string {
  const dir = fs.mkdtempSync(join(tmpdir(), "stp-bench-"));
  process.once("exit", () => fs.rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** The mean milliseconds of each task, so that checkpoints count. They take turns, so that a busy moment slows them all alike. */
export async function means<Name extends string>(
  rounds: number,
  tasks: Record<Name, () => unknown>,
): Promise<Record<Name, number>> {
  const timed = Object.entries<() => unknown>(tasks).map(([name, task]) => ({ name, task, times: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { task, times } of timed) {
      const began = performance.now();
      await task();
      times.push(performance.now() - began);
    }
  }
  const mean = (times: number[]): number => rounded(times.reduce((sum, ms) => sum + ms, 0) / rounds);
  return Object.fromEntries(timed.map(({ name, times }) => [name, mean(times)])) as Record<Name, number>;
}
