// Runs each seed that its parent sends, and answers with the counts.
import { Devnets } from "../../../src/testing/simulation/devnets.ts";
import { CHAINS, simulateOn } from "../../../src/testing/simulation/simulate.ts";
import { simulate } from "../../../src/testing/stp/simulation/simulate.ts";
import { tallySchema, type PackName } from "./results.ts";
import type { Answer } from "./supervisor.ts";

const pack = process.argv[2] as PackName;
let devnets: Devnets | undefined;
let spentMs = 0;

async function run(seed: number): Promise<Answer> {
  // `stp simulate` shrinks a failure, from the seed.
  const { failure, ...counts } = await (pack === "stp"
    ? simulate({ runs: 1, seed, shrinkMs: 0 })
    : simulateOn((devnets ??= new Devnets(CHAINS[pack])), { pack, runs: 1, seed }));
  const operations =
    "operations" in counts
      ? counts.operations
      : counts.healing.operations + counts.hostile.operations + counts.advised.operations;
  const { user, system } = process.cpuUsage();
  const cpuMs = Math.round((user + system) / 1000) - spentMs;
  spentMs += cpuMs;
  const struck = failure && "struck" in failure ? failure.struck.map((it) => `\n  After ${it}`).join("") : "";
  return {
    ...{ operations, cpuMs, counts: tallySchema.parse(counts) },
    failure: failure && { violation: failure.violation + struck, recording: failure.recording },
  };
}

// An error ends the process, which its parent records against the seed.
process.on("message", (seed: number) => void run(seed).then((answer) => process.send?.(answer)));
process.on("disconnect", () => process.exit());
