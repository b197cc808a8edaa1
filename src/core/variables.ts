import { z } from "zod";
import { databaseUrlSchema } from "../common/database-url.ts";
import { parseOrExplain } from "../common/errors.ts";
import { noteSecretsIn } from "../common/redaction/settings.ts";

export type Environment = Record<string, string | undefined>;

/** A variable that is set to nothing is not set. */
export const variable = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  z.preprocess((value) => (typeof value === "string" && value.trim() ? value.trim() : undefined), schema.optional());

/** The environment's variables that `schema` names. Any secret among them is redacted from here on. */
export function readVariables<T>(schema: z.ZodType<T>, env: Environment): T {
  noteSecretsIn(env);
  return parseOrExplain(schema, { ...env }, "not_configured", "The environment is not valid");
}

const coreSchema = z.object({
  STP_DIR: variable(z.string()),
  STP_POLICY: variable(z.string()),
  STP_SETUP: variable(z.string()),
  STP_DATABASE_URL: variable(databaseUrlSchema),
});

export const coreVariables = (env: Environment = process.env): z.infer<typeof coreSchema> =>
  readVariables(coreSchema, env);
