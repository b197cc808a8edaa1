import { createRequire } from "node:module";

/** The part of DBOS that is used here. It is installed apart from the package, so its own types may be absent. */
interface Dbos {
  setConfig(config: { name: string; systemDatabaseUrl: string; logLevel: string }): void;
  registerWorkflow(workflow: () => Promise<void>, config: { name: string }): () => Promise<void>;
  runStep<T>(step: () => Promise<T>, config: { name: string }): Promise<T>;
  launch(): Promise<void>;
  shutdown(): Promise<void>;
}

export interface DbosRunner {
  /** Runs one durable workflow of five steps that do nothing. */
  workflow: () => Promise<void>;
  stop(): Promise<void>;
}

export const STEPS = 5;

function load(): Dbos {
  try {
    return (createRequire(import.meta.url)("@dbos-inc/dbos-sdk") as { DBOS: Dbos }).DBOS;
  } catch (cause) {
    throw new Error("DBOS is not installed. Run: npm ci --prefix bench", { cause });
  }
}

/** Starts DBOS on an empty database, with its defaults. */
export async function startDbos(url: string): Promise<DbosRunner> {
  const DBOS = load();
  const workflow = DBOS.registerWorkflow(
    async () => {
      for (let step = 0; step < STEPS; step++) await DBOS.runStep(() => Promise.resolve(step), { name: `step${step}` });
    },
    { name: "fiveSteps" },
  );
  DBOS.setConfig({ name: "stp-bench", systemDatabaseUrl: url, logLevel: "error" });
  await DBOS.launch();
  return { workflow, stop: () => DBOS.shutdown() };
}
