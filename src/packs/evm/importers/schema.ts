import { z } from "zod";
import { zodToJsonSchema } from "zod-to-json-schema";
import { plainText } from "../../../common/errors.ts";

type Json = z.core.JSONSchema.JSONSchema;

/** The pattern for a text field of a name, where the plugin gave it none. */
export type Patterns = [name: RegExp, pattern: string][];

export const AMOUNT_FIELD = /^(amount|amount_.+|value|.+_wei|.+_base_units)$/;

/** A plugin brings its own zod, of version 3 or 4. */
const jsonSchemaOf = (schema: object): Json =>
  "_zod" in schema
    ? z.toJSONSchema(schema as z.ZodType, { io: "input" })
    : (zodToJsonSchema(schema as never, {
        $refStrategy: "none",
        pipeStrategy: "input",
        applyRegexFlags: true,
      }) as Json);

/** The field without the alternative `null`, and without zod 3's way to write "or nothing". */
function withoutNull({ anyOf, ...field }: Json): Json {
  const types = [field.type ?? []].flat().filter((it) => it !== "null");
  const [only, ...others] = anyOf?.filter((it) => it.type !== "null" && !it.not) ?? [];
  if (only && others.length === 0) return withoutNull({ ...only, ...field });
  return { ...field, type: types.length === 1 ? types[0] : undefined };
}

/** A plugin's schema as an action's input, with the paths of the fields that `patterns` narrowed. Throws for one that a tool cannot have. */
export function inputOf(schema: object, patterns: Patterns): { input: z.ZodObject; tightened: string[] } {
  const tightened: string[] = [];
  function portable(given: unknown, path: string, name = ""): Json {
    const { $schema, default: _default, ...field } = withoutNull(given as Json);
    const { type, items, properties, additionalProperties, format } = field;
    const open = type === "object" && (!properties || typeof additionalProperties === "object");
    if (!type || open || format === "int64" || (type === "array" && (!items || Array.isArray(items))))
      throw new Error(`${plainText(path)} is a union, a record, a tuple, a bigint or untyped`);
    if (type === "array") return { ...field, items: portable(items, `${path}[]`) };
    if (properties) {
      const fields = Object.entries(properties).map(([key, it]) => [key, portable(it, `${path}.${key}`, key)] as const);
      return { ...field, properties: Object.fromEntries(fields), additionalProperties: false };
    }
    const [, pattern] = patterns.find(([names]) => names.test(name)) ?? [];
    if (type !== "string" || field.pattern || field.enum || !pattern) return field;
    tightened.push(path);
    return { ...field, pattern };
  }
  const input = z.fromJSONSchema(portable(jsonSchemaOf(schema), "$"));
  if (input instanceof z.ZodObject) return { input, tightened };
  throw new Error("it is not an object");
}
