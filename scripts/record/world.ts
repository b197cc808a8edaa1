import { devnetClock, devnetServices } from "../../src/packs/stp/config/embedded.ts";
import { createDevnet, type Devnet } from "../../src/testing/stp/devnet/index.ts";
import {
  createEngine,
  exportRecording,
  memoryStore,
  type Engine,
  type PolicyInput,
  type Recording,
  type Report,
  type Store,
} from "../../src/index.ts";
import { sha256 } from "../../src/common/digest.ts";
import { contentsOf, seal, unseal, type Entry } from "../../src/recording/seal.ts";

/** A devnet in virtual time, on which engines come and go. */
export interface RecordingWorld {
  devnet: Devnet;
  /** Runs an action as setup. It is left out of the recording. */
  given(action: string, input: object): Promise<Report>;
  /** Runs an action. The first engine dies as the wallet answers `crashAfter`, or stops once `restartWhen` holds. */
  run(action: string, input: object, interruption?: Interruption): Promise<Report>;
  withEngine<T>(work: (engine: Engine) => Promise<T>): Promise<T>;
}

interface Interruption {
  /** Happens between `prepare` and `execute`, so that the gate is the first to see it. */
  meanwhile?: () => Promise<unknown>;
  crashAfter?: string;
  restartWhen?: (report: Report) => boolean;
}

export interface Scenario {
  timing?: PolicyInput["timing"];
  /** The outcome of each operation, so that a scenario that has stopped working is not recorded. */
  outcomes: Report["outcome"][];
  /** As for most users, the engine cannot read the Core Node. */
  noCoreNode?: boolean;
  play(world: RecordingWorld): Promise<unknown>;
}

/** Slow polls keep the files small. */
const TIMING = { poll_s: 300, settle_s: 600, request_timeout_s: 30 };

/** Ids are random, and would make every regeneration a new file. */
function withSteadyIds(name: string, recording: Recording): Recording {
  const steady = <T>(value: T, text = JSON.stringify(value)): T => {
    const ids = [...new Set(JSON.stringify(recording).match(/op_[0-9a-f]{20}/g))];
    return JSON.parse(
      text.replace(/op_[0-9a-f]{20}/g, (id) => `op_${sha256(`${name} ${ids.indexOf(id)}`).slice(0, 20)}`),
    ) as T;
  };
  const operations = recording.operations.map((it) =>
    seal(steady(it.about), steady<Entry[]>([...unseal(it)]), steady(it.outside)),
  );
  return { ...recording, contents: contentsOf(operations), operations };
}

export async function record(name: string, scenario: Scenario): Promise<Recording> {
  const devnet = await createDevnet({ seed: 1 });
  const kept = memoryStore();
  const ids: string[] = [];

  async function withEngine<T>(work: (engine: Engine) => Promise<T>, crashAfter?: string): Promise<T> {
    let dead = false;
    const store: Store = {
      ...kept,
      transact: (job) => (dead ? Promise.reject(new Error("killed")) : kept.transact(job)),
      close: () => Promise.resolve(),
    };
    const { wallet, coreNode, ...chains } = devnetServices(devnet, () => 5_000);
    const fatal: typeof wallet = (path, body) =>
      wallet(path, body).finally(() => (dead ||= (body as { op: string }).op === crashAfter));
    const engine = await createEngine({
      watch: false,
      env: {},
      policy: {
        schema: "stp.policy/v1",
        timing: scenario.timing ?? TIMING,
        waive: scenario.noCoreNode ? ["peer_state"] : [],
      },
      services: { ...chains, wallet: fatal, ...(!scenario.noCoreNode && { coreNode }) },
      clock: devnetClock(devnet),
      resume: false,
      store,
    });
    return work(engine).finally(() => engine.close());
  }

  async function run(
    action: string,
    input: object,
    { meanwhile, crashAfter, restartWhen }: Interruption = {},
  ): Promise<Report> {
    const { intent_id, approval } = await withEngine((engine) => engine.prepare(action, input));
    if (approval.length > 0) await withEngine((engine) => engine.approve(intent_id));
    await meanwhile?.();
    if (crashAfter ?? restartWhen) {
      const interrupted = (engine: Engine): Promise<unknown> =>
        engine.on("progress", (report) => restartWhen?.(report) && void engine.close()).execute({ intent_id });
      await withEngine(interrupted, crashAfter).catch(() => undefined);
      const [left] = await withEngine((engine) => engine.list());
      if (left?.outcome !== "pending") throw new Error(`${name}: ${action} was not interrupted.`);
    }
    return withEngine((engine) => engine.execute({ intent_id }));
  }

  await scenario.play({
    devnet,
    withEngine,
    given: run,
    async run(action, input, interruption) {
      const report = await run(action, input, interruption);
      ids.push(report.operationId);
      return report;
    },
  });
  const recording = withSteadyIds(name, await exportRecording(kept, ids));
  const outcomes = recording.operations.map(({ about }) => about.outcome).join();
  if (outcomes !== scenario.outcomes.join())
    throw new Error(`${name} ended as ${outcomes}, not ${scenario.outcomes.join()}.`);
  return recording;
}
