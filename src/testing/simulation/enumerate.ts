import { createHash } from "node:crypto";
import { Devnets, type ChainName } from "./devnets.ts";
import { describeStrikes, type RunResult } from "./run.ts";
import type { Strike, WorldOptions } from "./world.ts";

/** The operations whose faults are enumerated, by the names of their routes. */
export const OPERATIONS = {
  unlock: ["stp"],
  l1: ["stp"],
  evm: ["evm"],
  solana: ["solana"],
  x402: ["evm", "shop"],
  "x402-solana": ["solana", "shop"],
} satisfies Record<string, ChainName[]>;

export interface EnumerationOptions extends Pick<WorldOptions, "configure"> {
  operation: keyof typeof OPERATIONS;
  /** The `index`th of `of` equal parts, from 1. A part has some single faults, and every pair that begins with one. */
  shard?: { index: number; of: number };
  /** Runs only so many of the shard's single faults. */
  singles?: number;
  /** Runs only so many of the pairs that begin with each single fault. */
  pairs?: number;
  signal?: AbortSignal;
  onRun?: (soFar: Enumeration) => void;
}

export interface Enumeration {
  /** Of a run with no fault. */
  steps: number;
  /** `of` counts the single faults of all shards, and the pairs that begin with a single fault that was run. */
  singles: { run: number; of: number };
  pairs: { run: number; of: number };
  /** The runs in which a fault found no step, as one that waits on real time may not. They count as neither. */
  missed: number;
  /** The runs that stopped for a person: the rule that it ended with, and the faults. */
  stops: { rule?: string; struck: string[] }[];
  failures: { violation: string; strikes: Strike[]; struck: string[]; recording: string }[];
}

/** In an order that has nothing to do with the steps, so that any first part is a fair sample. */
function shuffled(cases: Strike[][]): Strike[][] {
  const ranked = cases.map((it) => ({ it, rank: createHash("sha256").update(JSON.stringify(it)).digest("hex") }));
  return ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).map(({ it }) => it);
}

/**
 * Each way to add one more fault to a run. They come from that run's own steps, so a second fault also meets each step
 * of the recovery from the first. Two faults at one step are taken in one order only.
 */
function extensionsOf(strikes: Strike[], { steps, faults, struck }: RunResult): Strike[][] {
  const last = struck.at(-1);
  const isLater = (step: number, index: number): boolean =>
    !last || step > last.step || (step === last.step && index > faults.indexOf(last.fault));
  return shuffled(
    steps.flatMap((at, step) =>
      faults.flatMap((it, index) =>
        isLater(step, index) && it.fits(at) ? [[...strikes, { step, fault: it.name }]] : [],
      ),
    ),
  );
}

/** Runs one operation under every single fault at every step, and then under every pair. It goes on after a violation. */
export async function enumerateFaults(options: EnumerationOptions): Promise<Enumeration> {
  const { operation, shard = { index: 1, of: 1 }, signal, onRun, configure } = options;
  const total: Enumeration = {
    ...{ steps: 0, singles: { run: 0, of: 0 }, pairs: { run: 0, of: 0 } },
    ...{ missed: 0, stops: [], failures: [] },
  };
  const devnets = new Devnets(OPERATIONS[operation]);
  async function run(strikes: Strike[], counts?: Enumeration["singles"]): Promise<RunResult> {
    const rounds = [[{ payments: [{ route: operation, times: 1 }] }]];
    const result = await devnets.run(() => ({ rounds, strikes }), configure);
    signal?.throwIfAborted();
    const { violation, recording, struck, operations } = result;
    if (violation)
      total.failures.push({ violation, strikes, struck: describeStrikes(result), recording: recording ?? "" });
    if (struck.length < strikes.length) total.missed++;
    else if (counts) counts.run++;
    for (const { rule } of operations.filter((it) => it.neededPerson))
      total.stops.push({ rule, struck: describeStrikes(result) });
    onRun?.(total);
    return result;
  }

  try {
    const plain = await run([]);
    const singles = extensionsOf([], plain);
    [total.steps, total.singles.of] = [plain.steps.length, singles.length];
    const own = singles.filter((_, index) => index % shard.of === shard.index - 1);
    for (const single of own.slice(0, options.singles)) {
      const result = await run(single, total.singles);
      const pairs = result.struck.length > 0 ? extensionsOf(single, result) : [];
      total.pairs.of += pairs.length;
      for (const pair of pairs.slice(0, options.pairs)) await run(pair, total.pairs);
    }
  } catch (error) {
    // Ctrl-C in a terminal also ends anvil, so the run that it interrupts proves nothing.
    if (!signal?.aborted) throw error;
  } finally {
    await devnets.close();
  }
  return total;
}
