// JSON has no `bigint`. What is stored keeps one as `{"$bigint": "123"}`, and what is shown gives its digits as text.

/** A key of the user's own that looks like the tag is stored with one more `$`, so that it is read back as it was. */
const TAG = /^\$+bigint$/;
const hasTag = (text: string): boolean => text.includes('$bigint"');

/** The one key of an object, if it looks like the tag. */
function tagOf(value: unknown): string | undefined {
  const keys = typeof value === "object" && value !== null && !Array.isArray(value) ? Object.keys(value) : [];
  return keys.length === 1 && TAG.test(keys[0] ?? "") ? keys[0] : undefined;
}

function tagged(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // `value` is what `toJSON` made of it, and some programs give `BigInt` a `toJSON`.
  const original = this[key];
  if (typeof original === "bigint") return { $bigint: String(original) };
  const tag = tagOf(value);
  return tag ? { [`$${tag}`]: (value as Record<string, unknown>)[tag] } : value;
}

/** Changes a parsed value in place. A reviver would do the same, and make the parse several times slower. */
function untagged(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const fields = value as Record<string, unknown>;
  for (const key of Object.keys(fields)) if (typeof fields[key] === "object") fields[key] = untagged(fields[key]);
  const tag = tagOf(fields);
  if (!tag) return fields;
  return tag === "$bigint" ? BigInt(String(fields[tag])) : { [tag.slice(1)]: fields[tag] };
}

/** `JSON.stringify` for a value that `fromJson` will read back. */
export function toJson(value: unknown): string {
  // A replacer makes every save several times slower, and few values need one.
  try {
    const text = JSON.stringify(value);
    if (!("toJSON" in BigInt.prototype) && !hasTag(text)) return text;
  } catch {
    // It holds a bigint, or else the next line throws the same error.
  }
  return JSON.stringify(value, tagged);
}

export const fromJson = (text: string): unknown => (hasTag(text) ? untagged(JSON.parse(text)) : JSON.parse(text));

/** `JSON.stringify` for a person, a model or another program. */
export const toPlainJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, (_key, inner: unknown) => (typeof inner === "bigint" ? String(inner) : inner), indent);

/** The path of the first value that storing would change or drop, or `null`. An undefined field reads the same without. */
export function firstNotStorable(value: unknown, path: string): string | null {
  const rest = pathToNotStorable(value);
  return rest === null ? null : path + rest;
}

/** Every step's context passes through here, so a path is built only on the way back from a fault. */
function pathToNotStorable(value: unknown): string | null {
  const type = typeof value;
  if (value === null || type === "string" || type === "boolean" || type === "bigint" || Number.isFinite(value))
    return null;
  if (type !== "object") return "";
  const isList = Array.isArray(value);
  if (!isList && ![Object.prototype, null].includes(Object.getPrototypeOf(value) as null)) return "";
  for (const key of isList ? value.keys() : Object.keys(value as object)) {
    const item = (value as Record<string | number, unknown>)[key];
    const rest = item === undefined && !isList ? null : pathToNotStorable(item);
    if (rest !== null) return `.${key}${rest}`;
  }
  return null;
}
