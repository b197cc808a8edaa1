/** What `JSON.parse(JSON.stringify(data))` gives for plain data, without the text in between, which is most of its cost. */
export function overTheWire(data: unknown): unknown {
  if (typeof data === "string" || typeof data === "boolean" || data === null || data === undefined) return data;
  // Adding zero turns -0 into 0.
  if (typeof data === "number") return Number.isFinite(data) ? data + 0 : null;
  if (Array.isArray(data)) return Array.from(data, (item) => overTheWire(item) ?? null);
  if (
    Object.getPrototypeOf(data) !== Object.prototype ||
    Object.hasOwn(data, "toJSON") ||
    Object.hasOwn(data, "__proto__")
  ) {
    return (JSON.parse(JSON.stringify({ data })) as { data: unknown }).data;
  }
  const copy: Record<string, unknown> = {};
  for (const key in data) {
    const value = overTheWire((data as Record<string, unknown>)[key]);
    if (value !== undefined) copy[key] = value;
  }
  return copy;
}
