import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import { EngineError, messageOf, parseOrExplain } from "./common/errors.ts";
import type { Configuration } from "./core/configuration.ts";
import type { PackOptions } from "./packs.ts";
import type { StpOptions } from "./packs/stp/config/services.ts";

/** The options of `createEngine`, for any packs. */
export type Setup = Configuration & PackOptions & StpOptions;

const moduleSchema = z.object({
  default: z.looseObject(
    {
      packs: z.array(z.unknown()).optional(),
      actions: z.array(z.unknown()).optional(),
      // An engine closes its store, and a command or a worker opens several engines in turn.
      store: z.undefined("cannot be given here; give dir or database").optional(),
    },
    "must be the options of createEngine",
  ),
});

/** Runs a module of the user's, and gives its default export. */
export async function loadSetup(path: string, cwd = process.cwd()): Promise<Setup> {
  const file = resolve(cwd, path);
  const module: unknown = await import(/* webpackIgnore: true */ pathToFileURL(file).href).catch((error: unknown) => {
    throw new EngineError(
      "not_configured",
      `The setup module ${file} could not be loaded (${messageOf(error)}). Correct it, or its path.`,
    );
  });
  const exported = { ...(module as object) };
  return parseOrExplain(moduleSchema, exported, "not_configured", `The setup module ${file} is not valid`)
    .default as Setup;
}
