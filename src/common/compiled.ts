import { z } from "zod";

/** Compiling takes as long as many parses, so a short command is better off without. */
const USES_BEFORE_COMPILING = 20;

/** For parsing a reply. zod would otherwise list each missing field of each item of a list, until the heap is full. */
export const FIRST_FAULT: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

const parsers = new WeakMap<z.ZodType, z.ZodType | number>();

/** `schema.parse`, for a schema that every read or step meets. */
export function parseOften<T>(schema: z.ZodType<T>, value: unknown): T {
  const known = parsers.get(schema) ?? 0;
  if (typeof known !== "number") return known.parse(value, FIRST_FAULT) as T;
  parsers.set(schema, known < USES_BEFORE_COMPILING ? known + 1 : z.compile(schema));
  return schema.parse(value, { ...FIRST_FAULT, jitless: true });
}
