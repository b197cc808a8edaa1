import { z } from "zod";
import type { CallsPlan } from "../../../../machines/evm/plan.ts";
import type { ChainName } from "../../../../machines/evm/chains.ts";
import { EngineError, messageOf, parseOrExplain, plainText } from "../../../common/errors.ts";
import { defineOperation, defineRead, type OperationAction, type ReadAction } from "../../../core/action.ts";
import { ID_LENGTH_MAX } from "../../../core/registry.ts";
import type { Connection } from "../connection.ts";
import { simulateInput } from "../inputs.ts";
import { lazy } from "../lazy.ts";
import { callsLifecycle } from "../operations.ts";
import type { CallsPreview } from "../planning/preview.ts";
import type { CallsReport } from "../reports/calls.ts";
import type { Recorder } from "./recorder.ts";
import type { Invocation } from "./run.ts";
import { inputOf, type Patterns } from "./schema.ts";

// What the importers share: a plugin's tools become actions of the EVM pack.

export interface ImportOptions {
  /** The chain that every imported action runs on. */
  chain: ChainName;
  /** The wallet's address, for reads in an engine with no signer. With a signer, writes need it to be the signer's. */
  from?: `0x${string}`;
  /** The plugin's names of all its actions that only read. By default, those that start with `get_`, `list_` and the like. */
  reads?: readonly string[];
  /** The first word of each id. */
  idPrefix?: string;
}

const optionsSchema = z.strictObject({
  chain: simulateInput.shape.chain,
  from: simulateInput.shape.from,
  reads: z.array(z.string()).optional(),
  idPrefix: z
    .string()
    .regex(/^[a-z]/i, "must start with a letter")
    .optional(),
});

export const parseOptions = (options: ImportOptions, importer: string): ImportOptions =>
  parseOrExplain(optionsSchema, options, "not_configured", `The options of ${importer} are not valid`);

/** For `createEngine({ actions })`, beside the EVM pack. */
export interface ImportedAction {
  pack: "evm";
  action:
    | ReadAction<string, z.ZodObject, { output: string }, Connection>
    | OperationAction<string, z.ZodObject, CallsPlan, CallsPreview, CallsReport, Connection>;
}

export interface Consumed {
  id: string;
  kind: "read" | "prepare";
  /** The paths of the text fields that were given a pattern. */
  tightened: string[];
  /** Set where the plugin's description was cut short. */
  description_note: string | null;
}

export interface PluginSchema {
  safeParse(input: unknown): {
    success: boolean;
    data?: unknown;
    error?: { issues: { path: PropertyKey[]; message: string }[] };
  };
}

export interface PluginTool {
  name: string;
  description: string;
  schema: PluginSchema;
  /** Why it cannot be imported as a write, if that is known. */
  unrecordable: string | null;
  invoke(recorder: Recorder, args: unknown): unknown;
}

export interface Framework {
  name: string;
  readNames: RegExp;
  patterns: Patterns;
  /** The fields that name the source in a read's result. */
  sourceOf(plugin: string, tool: string): Record<string, string>;
}

export const NO_WALLET =
  "It takes no wallet, so whatever it does would be done at once and unchecked. If it only reads, name it in reads.";

const DESCRIPTION_MAX = 1_000;

const wordOf = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_")
    .replace(/^_|_$/g, "")
    .replace(/^(?![a-z])/, "a");

function argumentsOf(id: string, { schema }: PluginTool, input: unknown): unknown {
  const { success, data, error } = schema.safeParse(input);
  if (success) return data;
  const issues = error?.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; ");
  throw new EngineError("invalid_input", `The input of ${id} is not valid: ${plainText(issues ?? "")}.`);
}

function importTool(
  framework: Framework,
  plugin: string,
  tool: PluginTool,
  { chain, from, reads, idPrefix = framework.name }: ImportOptions,
): { action: ImportedAction["action"]; consumed: Consumed } | { reason: string } {
  const id = [idPrefix, plugin, tool.name].map(wordOf).join(".");
  const isRead = reads?.includes(tool.name) ?? framework.readNames.test(tool.name);
  if (!isRead && tool.unrecordable) return { reason: tool.unrecordable };
  const excess = id.length - ID_LENGTH_MAX;
  const advice = excess < id.indexOf(".") ? " Give a shorter idPrefix." : "";
  if (excess > 0) return { reason: `Its id, ${id}, is longer than ${ID_LENGTH_MAX} characters.${advice}` };
  let converted: ReturnType<typeof inputOf>;
  try {
    converted = inputOf(tool.schema, framework.patterns);
  } catch (error) {
    return { reason: `Its input has no schema that every model takes: ${messageOf(error)}.` };
  }
  const own = tool.description.replace(/[\s\p{Cc}\p{Cf}]+/gu, " ").trim();
  const described = {
    ...{ id, input: converted.input, chains: [chain], title: plainText(`${framework.name} ${plugin}: ${tool.name}`) },
    description: `From ${framework.name}, on ${chain}: ${own.slice(0, DESCRIPTION_MAX)}`,
  };
  function invocationOf(input: unknown): Invocation {
    const args = argumentsOf(id, tool, input);
    return { id, chain, from, invoke: (recorder) => tool.invoke(recorder, args) };
  }
  const action = isRead
    ? defineRead({
        ...described,
        run: async (input, evm: Connection) => ({
          ...framework.sourceOf(plugin, tool.name),
          output: await lazy("readImported")(invocationOf(input), evm),
        }),
      })
    : defineOperation({
        ...described,
        propose: (input, evm: Connection) => lazy("proposeImported")(invocationOf(input), evm),
        ...callsLifecycle,
      });
  const description_note = own.length > DESCRIPTION_MAX ? `It was cut to ${DESCRIPTION_MAX} characters.` : null;
  return {
    action,
    consumed: { id, kind: isRead ? "read" : "prepare", tightened: converted.tightened, description_note },
  };
}

/** Sorts a plugin's tools into those that become actions and those that cannot. */
export function importTools<Tool extends PluginTool>(
  framework: Framework,
  plugin: string,
  tools: Tool[],
  options: ImportOptions,
): { actions: ImportedAction[]; taken: [Tool, Consumed][]; left: [Tool, reason: string][] } {
  const [actions, taken, left]: [ImportedAction[], [Tool, Consumed][], [Tool, string][]] = [[], [], []];
  for (const tool of tools) {
    const imported = importTool(framework, plugin, tool, options);
    if ("reason" in imported) left.push([tool, imported.reason]);
    else if (taken.some(([, { id }]) => id === imported.consumed.id))
      left.push([tool, `Another of the plugin's actions has the id ${imported.consumed.id}.`]);
    else {
      actions.push({ pack: "evm", action: imported.action });
      taken.push([tool, imported.consumed]);
    }
  }
  return { actions, taken, left };
}
