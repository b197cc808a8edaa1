import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { z } from "zod";
import { EngineError, messageOf, plainText } from "../../common/errors.ts";
import { parseShallow } from "../../common/nesting.ts";
import { onlyOnce } from "./options.ts";

const jsonOf =
  <T>(schema: z.ZodType<T>, kind: string) =>
  (text: string): T => {
    try {
      return schema.parse(parseShallow(text));
    } catch (error) {
      throw new InvalidArgumentError(`It must be a JSON ${kind} (${plainText(messageOf(error))}).`);
    }
  };

const jsonObject = jsonOf(z.record(z.string(), z.unknown()), "object");

function optionFor(field: string, schema: z.ZodType): Option {
  const flag = `--${field.replaceAll("_", "-")}`;
  const inner: unknown = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault ? schema.unwrap() : schema;
  if (inner instanceof z.ZodBoolean) {
    return new Option(`${flag} [true|false]`, schema.description).choices(["true", "false"]).preset("true");
  }
  if (inner instanceof z.ZodArray && inner.element instanceof z.ZodObject)
    return new Option(`${flag} <json>`, schema.description).argParser(jsonOf(z.array(z.unknown()), "array"));
  if (inner instanceof z.ZodArray) return new Option(`${flag} <value...>`, schema.description);
  if (inner instanceof z.ZodObject || inner instanceof z.ZodRecord)
    return new Option(`${flag} <json>`, schema.description).argParser(jsonObject);
  // The action checks the value, and may take other spellings of it, so these are only shown.
  const { enum: values } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  const description = [schema.description ?? [], values ? `One of: ${values.join(", ")}.` : []].flat().join(" ");
  return new Option(`${flag} <value>`, description).argParser(onlyOnce);
}

/** Reads `--<field> <value>` flags and `--input` into an action's input. Returns the help text if that is asked for. */
export function inputFromFlags(
  usage: string,
  description: string,
  shape: z.ZodRawShape,
  args: string[],
): Record<string, unknown> | string {
  const options = Object.entries(shape).map(([field, schema]) => ({
    field,
    option: optionFor(field, schema as z.ZodType),
  }));
  const command = new Command(usage)
    .description(description)
    .option("--input <json>", "The fields, as one JSON object.", jsonObject)
    .configureOutput({ writeOut: () => undefined, writeErr: () => undefined })
    .exitOverride();
  for (const { option } of options) command.addOption(option);
  try {
    // The contract spells its fields with underscores, so both spellings work.
    command.parse(
      args.map((arg) => arg.replace(/^--\w+/, (flag) => flag.replaceAll("_", "-"))),
      { from: "user" },
    );
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return command.helpInformation();
    // The reason follows the quoted argument, so a long one would push it past what is shown.
    const words = messageOf((error as Error).message.replace(/ argument '.{80,}' is invalid/s, " is invalid"));
    const cause = plainText(words.replace(/^error: /, "")).replace(/\.?$/, ".");
    throw new EngineError("invalid_input", `${cause} See: ${usage} --help`);
  }
  const input = command.opts<{ input?: Record<string, unknown> }>().input ?? {};
  for (const { field, option } of options) {
    const value: unknown = command.getOptionValue(option.attributeName());
    if (value === undefined) continue;
    if (field in input)
      throw new EngineError("invalid_input", `${field} is given both as a flag and in --input. Give it once.`);
    input[field] = option.optional ? value === "true" : value;
  }
  return input;
}
