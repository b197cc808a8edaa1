/**
 * What `JSON.parse(JSON.stringify(value))` gives, in a fraction of the time, since long strings are not copied. Without
 * `bigint` to write one, a `bigint` throws.
 */
export function overTheWire(value: unknown, bigint?: (value: bigint) => string): unknown {
  if (typeof value === "string" || typeof value === "boolean" || value === null || value === undefined) return value;
  // Adding zero turns -0 into 0.
  if (typeof value === "number") return Number.isFinite(value) ? value + 0 : null;
  if (typeof value === "bigint" && bigint) return bigint(value);
  if (Array.isArray(value)) return [...(value as unknown[])].map((item) => overTheWire(item, bigint) ?? null);
  if (!isPlain(value)) {
    const text = JSON.stringify(value) as string | undefined;
    return text && JSON.parse(text);
  }
  const copy: Record<string, unknown> = {};
  for (const key in value) {
    const item = overTheWire(value[key], bigint);
    if (item !== undefined) copy[key] = item;
  }
  return copy;
}

const isPlain = (value: unknown): value is Record<string, unknown> =>
  Object.getPrototypeOf(value) === Object.prototype &&
  !Object.hasOwn(value as object, "toJSON") &&
  !Object.hasOwn(value as object, "__proto__");
