import fs from "node:fs";
import { resolve } from "node:path";
import { StateMachine, type AnyStateMachine } from "xstate";
import { machines } from "../../machines/stp/index.ts";
import { verdictsOf } from "../../src/packs/stp/reports/steps.ts";
import { parseRecording, stp, type Recording } from "../../src/index.ts";
import { Registry } from "../../src/core/registry.ts";
import { Player } from "../../src/recording/player.ts";
import { contentsOf, seal, unseal, type Entry } from "../../src/recording/seal.ts";
import { statesOf } from "../../src/runtime/tables.ts";
import { stepTree, type MachineStep } from "../../src/runtime/stepping.ts";
import { takenIn } from "../../src/runtime/taken.ts";
import { awaitedBy, type RunInput } from "../../src/runtime/tree.ts";

export const registry = new Registry([stp()]);

const DIR = resolve("test/fixtures/recordings");
export const NAMES = fs.readdirSync(DIR).map((file) => file.replace(/\.json$/, ""));
export const pathOf = (name: string) => `${DIR}/${name}.json`;
export const fixture = (name: string) => parseRecording(fs.readFileSync(pathOf(name), "utf8"));

/** The number of the first step that took a transition with this text. */
export const stepThat = ({ operations }: Recording, text: string) =>
  operations[0]!.steps.findIndex(({ taken }) => taken.some((it) => it.includes(text))) + 1;

/** A machine whose descendants of one id have other guards. */
export function withGuards(
  machine: AnyStateMachine,
  id: string,
  guards: Record<string, () => boolean>,
): AnyStateMachine {
  const children = Object.entries(machine.implementations.actors).flatMap(([name, logic]) =>
    logic instanceof StateMachine ? [[name, withGuards(logic, id, guards)]] : [],
  );
  return machine.provide({ actors: Object.fromEntries(children), ...(machine.id === id && { guards }) });
}

/** The enter fixture, had L1 stalled: the real machines go on polling, and see the same each time. */
export function stalled(length: number): Recording {
  const recording = fixture("enter");
  const operation = recording.operations[0]!;
  const entries = [...unseal(operation)].slice(0, stepThat(recording, "tracking: judging → waiting"));
  const player = new Player(operation.about, registry);
  let { tree } = entries.map((entry) => player.play(entry)).at(-1)!;
  const { output } = entries.at(-1)!.stimulus as { output: object };
  for (let { at } = entries.at(-1)!; entries.length < length; at += 1000) {
    const { effects, timers } = awaitedBy(tree);
    const stimulus: RunInput = timers[0]
      ? { type: "timer", activation: timers[0].activation }
      : { type: "done", activation: effects[0]!.activation, output: { ...output, at } };
    const machineSteps: MachineStep[] = [];
    tree = stepTree(machines.enter!, tree, stimulus, at, machineSteps)!;
    entries.push({
      at,
      stimulus,
      taken: takenIn(machineSteps),
      states: statesOf(tree),
      verdicts: verdictsOf(tree),
    } satisfies Entry);
  }
  const operations = [seal({ ...operation.about, outcome: "pending", status: "Waiting" }, entries, operation.outside)];
  return { ...recording, contents: contentsOf(operations), operations };
}

/** The file with another label on its first operation, and every digest recomputed as anyone can. */
export function relabelled(recording: Recording, label: object): Recording {
  const operations = recording.operations.map((it, at) =>
    at > 0 ? it : seal({ ...it.about, ...label }, [...unseal(it)], it.outside),
  );
  return { ...recording, contents: contentsOf(operations), operations };
}
