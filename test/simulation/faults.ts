// Every single fault and every pair at every step of an operation: npm run test:faults -- --help
import fs from "node:fs";
import { Command, InvalidArgumentError, Option } from "commander";
import { enumerateFaults, OPERATIONS, type Enumeration } from "../../src/testing/simulation/enumerate.ts";
import { count } from "./options.ts";

type Operation = keyof typeof OPERATIONS;

function shardOf(text: string) {
  const [index = 0, of = 0] = /^\d+\/\d+$/.test(text) ? text.split("/").map(Number) : [];
  if (index >= 1 && index <= of) return { index, of };
  throw new InvalidArgumentError("Give a part and the number of parts, as 3/8.");
}

const { operation: operations, ...options } = new Command("npm run test:faults --")
  .addOption(new Option("--operation <names...>").choices(Object.keys(OPERATIONS)).default(Object.keys(OPERATIONS)))
  .option("--shard <i/n>", "one of n parts, which together are every case", shardOf)
  .option("--singles <n>", "only the first n of the shard's single faults", count)
  .option("--pairs <n>", "only n of the pairs that begin with each; 0 for none", count)
  .parse()
  .opts<{ operation: Operation[]; shard?: ReturnType<typeof shardOf>; singles?: number; pairs?: number }>();

const stop = new AbortController();
process.once("SIGINT", () => stop.abort());

const summaryOf = (operation: string, { steps, singles, pairs, missed, stops, failures }: Enumeration) =>
  `${operation}: ${steps} steps, ${singles.run} of ${singles.of} single faults, ${pairs.run} of the ${pairs.of} pairs ` +
  `that begin with those, ${missed} missed, ${stops.length} needed a person, ${failures.length} violations`;

for (const operation of operations) {
  if (stop.signal.aborted) break;
  let [runs, printed] = [0, 0];
  function onRun(soFar: Enumeration) {
    if (++runs % 500 === 0) console.log(`So far, ${summaryOf(operation, soFar)}`);
    for (const { violation, struck, recording } of soFar.failures.slice(printed)) {
      const file = `stp-simulation-${operation}-${++printed}.json`;
      fs.writeFileSync(file, recording);
      console.log(`Violation: ${violation}\n  After ${struck.join("; ")}\n  See it: stp inspect ${file}`);
      process.exitCode = 1;
    }
  }
  const result = await enumerateFaults({ ...options, operation, signal: stop.signal, onRun });
  for (const { rule, struck } of result.stops) console.log(`Needed a person (${rule}) after ${struck.join("; ")}`);
  console.log(summaryOf(operation, result));
}
if (stop.signal.aborted) process.exitCode ??= 3;
