import type { AnyStateMachine } from "xstate";
import type { Registry } from "../core/registry.ts";
import { inspectWith, type Inspect } from "../runtime/inspection.ts";
import { parseRecording, type OperationHeader, type Recording } from "./file.ts";
import type { Divergence } from "./player.ts";
import { changeOfContents } from "./seal.ts";
import { lineOf, type StoryLine } from "./story.ts";
import { ReplayedOperation } from "./summary.ts";

export interface ReplayOptions {
  /** In place of the packs' own, by id. A machine brings its own children. */
  machines?: Record<string, AnyStateMachine>;
  /** An XState inspection observer. */
  inspect?: Inspect;
}

export interface Replayed {
  ok: boolean;
  /** Each operation up to the divergence, as its replayed steps tell it, with a line for each that agreed. */
  operations: (OperationHeader & { story: StoryLine[] })[];
  divergence: Divergence | null;
}

/** Runs the machines over a recording or its text, with no wallet, network or store, up to the first difference. */
export function replayWith(registry: Registry, recording: Recording | string, options: ReplayOptions = {}): Replayed {
  const onInspect = options.inspect && inspectWith(options.inspect);
  const operations: Replayed["operations"] = [];
  const file = parseRecording(recording);
  for (const operation of file.operations) {
    const replayed = new ReplayedOperation(operation, registry, options.machines);
    const story: StoryLine[] = [];
    replayed.advance(Infinity, (played, at) => {
      story.push(lineOf(played, at, replayed.explain));
      onInspect?.(played, played.machine);
    });
    operations.push({ ...replayed.summary().header, story });
    if (replayed.divergence) return { ok: false, operations, divergence: replayed.divergence };
  }
  const change = changeOfContents(file);
  const divergence: Divergence | null = change && { ...change, step: 0, kind: "edited", recorded: null, today: null };
  return { ok: !divergence, operations, divergence };
}
