import { z } from "zod";

const parsers = new WeakMap<z.ZodType, z.ZodType>();

/** `schema.parse`, for a schema that every read meets. It is compiled on first use, so an unused one costs nothing. */
export function parseOften<T>(schema: z.ZodType<T>, value: unknown): T {
  let parser = parsers.get(schema);
  if (!parser) parsers.set(schema, (parser = z.compile(schema)));
  return parser.parse(value) as T;
}
