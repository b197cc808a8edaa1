import type { AnyStateMachine } from "xstate";
import { messageOf } from "../common/errors.ts";
import { canonical } from "../common/digest.ts";
import type { Explanation } from "../core/explanation.ts";
import type { Pack } from "../core/pack.ts";
import type { Registry } from "../core/registry.ts";
import type { ReplayedStep } from "../runtime/replayed-step.ts";
import { statesOf, type RecordedOutcome, type RecordedStep } from "../runtime/tables.ts";
import { startTree, stepTree, type MachineStep } from "../runtime/stepping.ts";
import { describeTaken, transitionsOf } from "../runtime/taken.ts";
import { awaitedBy, type Tree } from "../runtime/tree.ts";
import type { Entry } from "./seal.ts";

export type StepOutcome = Omit<RecordedOutcome, "at">;

/** The first step at which a recording and today's machines part. */
export interface Divergence {
  operationId: string;
  /** From 1. It is 0 where whole operations were removed, added or moved. */
  step: number;
  /** `edited`: the file was changed. `decided`: the machines decide differently. `broke`: they cannot take the step. */
  kind: "edited" | "decided" | "broke";
  message: string;
  recorded: StepOutcome | null;
  today: StepOutcome | null;
}

export const cutShort = (operationId: string, found: number, length: number): Divergence => ({
  operationId,
  step: found + 1,
  kind: "edited",
  message: `The file ends after ${found} of its ${length} steps.`,
  recorded: null,
  today: null,
});

/** What replay compares. Machines' versions are left out, so a new version that decides the same is no divergence. */
const comparedPartOf = ({ taken, states, verdicts }: Omit<RecordedStep, "at">): string =>
  canonical([taken ?? null, states.map(({ machine, value }) => [machine, value]), verdicts ?? null]);

/** Runs the real machines over one operation's steps, with no world. */
export class Player {
  divergence: Divergence | null = null;
  readonly explain: Explanation;
  readonly machines: Record<string, AnyStateMachine>;
  private readonly id: string;
  private readonly pack: Pack | undefined;
  private tree: Tree | null = null;
  private count = 0;

  /** `machines` take the place of the pack's own, by id. */
  constructor(
    { id, action }: { id: string; action: string },
    registry: Registry,
    machines: Record<string, AnyStateMachine> = {},
  ) {
    this.id = id;
    this.pack = registry.packOf(action);
    this.explain = this.pack?.explain ?? {};
    this.machines = { ...registry.machinesOf(this.pack), ...machines };
  }

  /** `null` from the first divergence on. */
  play(entry: Entry): ReplayedStep | null {
    if (this.divergence) return null;
    const recorded = { taken: entry.taken, states: entry.states, verdicts: entry.verdicts };
    const at = { operationId: this.id, step: ++this.count, recorded };
    let today: StepOutcome | null = null;
    try {
      const migrated = this.pack?.migrateRecording?.(entry) ?? entry;
      const played = this.run(migrated);
      today = {
        taken: played.taken.map(describeTaken),
        states: statesOf(played.tree),
        verdicts: this.explain.verdicts?.(played.tree) ?? null,
      };
      if (
        !entry.edited &&
        comparedPartOf({ ...today, taken: migrated.taken && today.taken }) === comparedPartOf(migrated)
      ) {
        this.tree = played.tree;
        return played;
      }
      this.divergence = { ...at, today, kind: "decided", message: "Today's machines decide this step differently." };
    } catch (error) {
      const message = `Today's machines cannot take this step: ${messageOf(error)}`;
      this.divergence = { ...at, today, kind: "broke", message };
    }
    if (entry.edited) {
      const message = "This step does not match its digest: the file was changed here after it was exported.";
      this.divergence = { ...this.divergence, kind: "edited", message };
    }
    return null;
  }

  private run({ at, input, stimulus, states }: RecordedStep): ReplayedStep {
    const before = this.tree;
    const name = before?.root.machine ?? states[0]?.machine ?? "";
    const machine = Object.hasOwn(this.machines, name) ? this.machines[name] : undefined;
    if (!machine) throw new Error(`there is no "${name}" machine. Give its pack, with --setup or the packs option.`);
    const machineSteps: MachineStep[] = [];
    const tree = before
      ? stimulus && stepTree(machine, before, stimulus, at, machineSteps)
      : startTree(machine, input, at, machineSteps);
    if (!tree) throw new Error("no machine is waiting for it.");
    const answered = stimulus?.type === "event" ? undefined : stimulus?.activation;
    const effect = (before && awaitedBy(before).effects.find(({ activation }) => activation === answered)?.src) ?? null;
    return {
      id: this.id,
      machine,
      before,
      stimulus: stimulus ?? null,
      machineSteps,
      tree,
      effect,
      taken: machineSteps.flatMap(transitionsOf),
    };
  }
}
