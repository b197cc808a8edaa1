import fs from "node:fs";
import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { EngineError, messageOf, parseOrExplain, plainText } from "../common/errors.ts";
import { fromJson, toJson } from "../common/json.ts";
import { NESTING_MAX, requireShallow } from "../common/nesting.ts";
import { intentSchema } from "../core/intents.ts";
import { outcomeSchema } from "../core/summary.ts";
import { runInputSchema } from "../runtime/tree.ts";

export const EXPORT_FORMAT = "stp.export/v2";
/** It lists no contents, and its operations have no `outside`. */
const FIRST_FORMAT = "stp.export/v1";
export const FILE_BYTES_MAX = 256 * 2 ** 20;

/** The range of a `Date`. */
const time = z.number().min(0).max(8.64e15);

const headerSchema = z.object({
  id: z.string().regex(/^\w{1,64}$/),
  action: z.string(),
  summary: z.string(),
  outcome: outcomeSchema,
  status: z.string(),
  /** Why it stopped, or what it waits for. */
  reasons: z.array(z.string()),
  startedAt: time,
  updatedAt: time,
});
export type OperationHeader = z.infer<typeof headerSchema>;

const stepSchema = z.object({
  at: time,
  /** The first step has the machine's input, and each later one a stimulus. */
  input: z.unknown().optional(),
  stimulus: runInputSchema.optional(),
  /** Fields left out of the stimulus's output because they are as they last were. */
  same: z.array(z.string()).optional(),
  taken: z.array(z.string()),
  states: z.array(z.object({ machine: z.string(), version: z.string(), value: z.unknown() })).min(1),
  verdicts: z.unknown().optional(),
  digest: z.string(),
});
export type SealedStep = z.infer<typeof stepSchema>;

/** What the store knew of an operation and its steps do not say. None of it can make an outcome better. */
const outsideSchema = z.object({
  chain: z.string(),
  spending: intentSchema.shape.spending,
  memo: z.string().optional(),
  planId: headerSchema.shape.id.optional(),
  /** A person ended it without its machine. */
  abandoned: z.literal(true).optional(),
  /** Risks that came to light after its steps. */
  warnings: z.array(z.string()).optional(),
  /** They put in doubt what its steps say has moved. */
  doubted: z.literal(true).optional(),
});
export type Outside = z.infer<typeof outsideSchema>;

const operationSchema = z.object({
  /** A label, for whoever reads the file as text. What is shown comes from replaying the steps. */
  about: headerSchema,
  outside: outsideSchema.optional(),
  length: z.int().min(1),
  steps: z.array(stepSchema).min(1),
});
export type RecordedOperation = z.infer<typeof operationSchema>;

/** The operations that were exported, in order, and a digest of their ids and last digests. */
const contentsSchema = z.object({ ids: z.array(headerSchema.shape.id), digest: z.string() });
export type Contents = z.infer<typeof contentsSchema>;

const recordingSchema = z.object({
  format: z.enum([FIRST_FORMAT, EXPORT_FORMAT]),
  /** The release that exported it. */
  engine: z.string(),
  contents: contentsSchema.optional(),
  operations: z.array(operationSchema),
});
export type Recording = z.infer<typeof recordingSchema>;

const invalid = (message: string): EngineError => new EngineError("invalid_input", message);
const envelopeSchema = z.object({ ok: z.literal(true), result: z.unknown() });

/** Takes a recording or its text, also inside the envelope that `--json` prints. */
export function parseRecording(given: unknown, name = "This"): Recording {
  let value = given;
  try {
    if (typeof given === "string") {
      // A step may hold a service's reply, inside the recording's own levels.
      requireShallow(given, name, 2 * NESTING_MAX);
      value = fromJson(given.trim());
    }
  } catch (error) {
    if (error instanceof RangeError) throw invalid(`${messageOf(error)}. Give a file that stp export made.`);
    throw invalid(`${name} is cut short, or is not JSON. Make a recording with: stp export <operation id>`);
  }
  value = envelopeSchema.safeParse(value).data?.result ?? value;
  const { format = "" } = z.object({ format: z.string() }).safeParse(value).data ?? {};
  if (!format.startsWith("stp.export/"))
    throw invalid(`${name} is not a recording. Make one with: stp export <operation id>`);
  if (format !== EXPORT_FORMAT && format !== FIRST_FORMAT) {
    throw invalid(
      `${name} is ${plainText(format)}, and this release reads ${EXPORT_FORMAT}. Use the one that exported it.`,
    );
  }
  return parseOrExplain(recordingSchema, value, "invalid_input", `${name} is damaged, so export it again`);
}

/** `null` when it is over the limit. A pipe has no size to ask for, so what is read is counted too. */
async function readLimited(path: string): Promise<Buffer | null> {
  if (fs.statSync(path).size > FILE_BYTES_MAX) return null;
  const bytes = await buffer(fs.createReadStream(path, { end: FILE_BYTES_MAX }));
  return bytes.length > FILE_BYTES_MAX ? null : bytes;
}

export async function readRecording(path: string): Promise<Recording> {
  const bytes = await readLimited(path).catch((error: unknown) => {
    throw invalid(`Cannot read ${path} (${messageOf(error)}). Give a file that stp export made.`);
  });
  if (!bytes) throw invalid(`${path} is over ${FILE_BYTES_MAX / 2 ** 20} MiB. Export fewer operations.`);
  // Windows PowerShell's `>` writes UTF-16.
  return parseRecording(bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8"), path);
}

/** JSON with one step a line, so that it can be searched and compared. */
export function stringifyRecording({ operations, ...head }: Recording): string {
  const open = (fields: object, list: string): string => `${JSON.stringify(fields).slice(0, -1)},"${list}":[\n`;
  const texts = operations.map(
    ({ steps, ...rest }) => `${open(rest, "steps")}${steps.map((step) => toJson(step)).join(",\n")}\n]}`,
  );
  // Nothing printed may steer a terminal, and an escape leaves the value as it is.
  return `${open(head, "operations")}${texts.join(",\n")}\n]}\n`.replace(/(?!\n)[\p{Cc}\p{Cf}]/gu, (char) =>
    char.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}
