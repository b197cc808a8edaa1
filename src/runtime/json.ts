/** The path of the first value that JSON would change or drop, or `null`. An undefined field reads the same without. */
export function firstNotJson(value: unknown, path: string): string | null {
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return null;
  const plain = typeof value === "object" && [Object.prototype, null].includes(Object.getPrototypeOf(value) as null);
  const entries: [string | number, unknown][] | null = Array.isArray(value)
    ? [...value.entries()]
    : plain
      ? Object.entries(value).filter(([, field]) => field !== undefined)
      : null;
  if (!entries) return path;
  for (const [key, item] of entries) {
    const found = firstNotJson(item, `${path}.${key}`);
    if (found) return found;
  }
  return null;
}
