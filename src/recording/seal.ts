import { canonical, sha256 } from "../common/digest.ts";
import { toJson } from "../common/json.ts";
import type { RecordedOutcome } from "../runtime/tables.ts";
import type { RunInput } from "../runtime/tree.ts";
import {
  EXPORT_FORMAT,
  type Contents,
  type OperationHeader,
  type Outside,
  type RecordedOperation,
  type Recording,
  type SealedStep,
} from "./file.ts";

/** A step as it was recorded, whole. */
export interface Entry extends RecordedOutcome {
  input?: unknown;
  stimulus?: RunInput;
  /** Its digest does not match. */
  edited?: boolean;
}

/**
 * Each step's digest covers the one before, so a change or a reordering shows. It has no key, so it detects an
 * accidental edit and not a forgery.
 */
const digestAfter = (previous: string, step: object): string =>
  sha256(previous + canonical({ ...step, digest: undefined })).slice(0, 16);

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Most of one read is the same as the last, so a field is written only when it changes. */
export function seal(about: OperationHeader, entries: Entry[], outside?: Outside): RecordedOperation {
  const last = new Map<string, string>();
  let digest = canonical({ about, outside, length: entries.length });
  const steps = entries.map(({ at, input, stimulus, taken, states, verdicts }): SealedStep => {
    let cause: Pick<SealedStep, "input" | "stimulus" | "same"> = stimulus ? { stimulus } : { input };
    if (stimulus?.type === "done" && isObject(stimulus.output)) {
      const same: string[] = [];
      const news = Object.entries(stimulus.output).filter(([key, value]) => {
        const text = toJson([value]);
        if (isObject(value) && last.get(key) === text) same.push(key);
        last.set(key, text);
        return same.at(-1) !== key;
      });
      if (same.length > 0) cause = { stimulus: { ...stimulus, output: Object.fromEntries(news) }, same };
    }
    const step = { at, taken, states, ...cause, verdicts };
    return { ...step, digest: (digest = digestAfter(digest, step)) };
  });
  return { about, ...(outside && { outside }), length: steps.length, steps };
}

export function* unseal({ about, outside, length, steps }: RecordedOperation): Generator<Entry, void> {
  const last = new Map<string, unknown>();
  let previous = canonical({ about, outside, length });
  for (const step of steps) {
    const { same = [], digest, ...entry } = step;
    if (entry.stimulus?.type === "done" && isObject(entry.stimulus.output)) {
      const { output } = entry.stimulus;
      for (const [key, value] of Object.entries(output)) last.set(key, value);
      entry.stimulus = {
        ...entry.stimulus,
        output: { ...output, ...Object.fromEntries(same.map((key) => [key, last.get(key)])) },
      };
    }
    yield { ...entry, edited: digestAfter(previous, step) !== digest };
    previous = digest;
  }
}

export const contentsOf = (operations: RecordedOperation[]): Contents => ({
  ids: operations.map(({ about }) => about.id),
  digest: sha256(canonical(operations.map(({ about, steps }) => [about.id, steps.at(-1)?.digest]))).slice(0, 16),
});

/** How a file's list of operations differs from the one that was exported. Each operation's own digests cannot show that. */
export function changeOfContents(recording: Recording): { operationId: string; message: string } | null {
  const { format, contents, operations } = recording;
  // Only the second format writes `outside`, so a file that has it and names the first was changed too.
  if (format !== EXPORT_FORMAT && !operations.some(({ outside }) => outside)) return null;
  const found = contentsOf(operations);
  const present = new Set(found.ids);
  const [missing, ...more] = contents?.ids.filter((id) => !present.has(id)) ?? [];
  if (missing) {
    const what = more.length > 0 ? `${missing} and ${more.length} more were` : `${missing} was`;
    return { operationId: missing, message: `${what} removed from the file after it was exported.` };
  }
  if (canonical(found) === canonical(contents ?? null)) return null;
  const message = "Operations were added, removed, replaced or moved after the file was exported.";
  return { operationId: found.ids.find((id, at) => id !== contents?.ids[at]) ?? found.ids[0] ?? "", message };
}
