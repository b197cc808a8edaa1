import { InvalidArgumentError, type Command } from "commander";
import type { Flags } from "./flags.ts";

export const flagsOf = (command: Command): Flags => command.optsWithGlobals<Flags>();

export function numberIn(low: number, high: number): (text: string) => number {
  return (text) => {
    const value = /^\d+(\.\d+)?$/.test(text.trim()) ? Number(text) : NaN;
    if (value >= low && value <= high) return value;
    throw new InvalidArgumentError(`Give a number from ${low} to ${high}.`);
  };
}

export const waits = (command: Command): Command =>
  command
    .option("--no-wait", "return once the first request is sent")
    .option("--timeout <s>", "return after this many seconds, leaving it pending", numberIn(0, 2_000_000));

/** With money, the last of two values is not a safe guess. */
export function onlyOnce(text: string, earlier: unknown): string {
  if (earlier !== undefined && earlier !== text) throw new InvalidArgumentError("It is given twice; give it once.");
  return text;
}
