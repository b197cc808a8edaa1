import { z } from "zod";
import { amountsSchema } from "../intents.ts";
import { outcomeSchema } from "../summary.ts";

export const signedAmount = z.string().regex(/^-?\d+(\.\d+)?$/);
const change = { place: z.string(), address: z.string(), asset: z.string(), amount: signedAmount };

export const movementSchema = z.object({
  ...change,
  kind: z.enum(["transfer", "fee"]),
  counterparty: z.string().optional(),
});

const entrySchema = z.object({
  operationId: z.string(),
  action: z.string(),
  summary: z.string(),
  outcome: outcomeSchema,
  moved: z.enum(["none", "partial", "all", "unknown"]),
  startedAt: z.string(),
  /** When it ended or, while it is unfinished, when it started. */
  at: z.string(),
  assets: z.array(z.string()),
  recipients: z.array(z.string()),
  txIds: z.array(z.string()),
  /** What it paid besides the amount. */
  fees: amountsSchema,
  memo: z.string().nullable(),
  /** The caller's idempotency key. */
  key: z.string().nullable(),
  /** For one of the payments of `payments.send`, the plan's operation. */
  planId: z.string().nullable(),
  /** Empty while it is unfinished. */
  movements: z.array(movementSchema),
});
/** One operation, as `history` lists it. */
export type HistoryEntry = z.infer<typeof entrySchema>;

/** A balance that was read, less what the engine's operations account for. */
const differenceSchema = z.object({
  ...change,
  at: z.string(),
  /** When the balance was read before. */
  after: z.string(),
  /** The operation that may have caused it. */
  operationId: z.string().nullable(),
});
export type Difference = z.infer<typeof differenceSchema>;

export const RECORD_FORMAT = "stp.history/v1";
const stored = { format: z.literal(RECORD_FORMAT), position: z.int() };
export const recordSchema = z.union([
  z.object({ ...stored, entry: entrySchema }),
  z.object({ ...stored, difference: differenceSchema }),
]);
export type HistoryRecord = z.infer<typeof recordSchema>;
export type RecordBody = { entry: HistoryEntry } | { difference: Difference };

export const dateOf = (body: RecordBody): string => ("entry" in body ? body.entry : body.difference).at;
