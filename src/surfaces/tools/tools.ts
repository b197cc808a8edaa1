import { z } from "zod";
import type { AnyEngine } from "../../engine.ts";
import type { BaseIntent } from "../../core/intent-view.ts";
import { failureOf, type Envelope } from "../envelope.ts";
import { EngineError, parseOrExplain, plainText, refused } from "../../common/errors.ts";
import { toPlainJson } from "../../common/json.ts";
import { ANY_OBJECT, portable, REPORT, type Descriptor, type ObjectSchema } from "../../core/descriptors.ts";
import { intentIdSchema } from "../../core/intents.ts";
import { shortIntent, shortReport } from "../../core/short-forms.ts";
import { withSatoKitFields } from "../sato-kit/tool-results.ts";
import { askPerson, asksHost, type AskOptions, type Call } from "./asking.ts";

export interface ToolOptions extends AskOptions {
  /** `default` is the actions that are `featured`. */
  toolsets?: "default" | "all";
  /** How long `execute` waits before it answers `pending`, in milliseconds. The work goes on. */
  wait?: number;
}

/** One tool, in no framework's words. */
export interface Tool {
  name: string;
  title: string;
  description: string;
  inputSchema: ObjectSchema;
  outputSchema: ObjectSchema;
  effects: Descriptor["effects"];
  /** Whether it reaches the wallet or a chain. */
  online: boolean;
  /** Whether the framework's own approval step is to run before this call. */
  asks: (args: unknown) => Promise<boolean>;
  /** Never rejects. */
  call: (args: unknown, call?: Call) => Promise<Envelope<object>>;
}

/** Under the 60 s after which clients commonly give up. */
export const WAIT_MS = 45_000;

const executeSchema = z.strictObject({ intent_id: intentIdSchema.describe("From a tool that prepared an action.") });
const statusSchema = z.strictObject({
  operation_id: z.string().max(100).optional().describe("Without it, the unfinished and latest operations are listed."),
  detail: z.boolean().optional().describe("The whole report, with every check, step and transaction."),
});
const searchSchema = z.strictObject({
  query: z.string().max(200).optional().describe("Words to look for. Without it, every action is listed."),
});
const describeSchema = z.strictObject({ action: z.string().max(100).describe("An action's id or tool name.") });

type Work = (args: unknown, call: Call) => unknown;

function tool(described: Omit<Tool, "call" | "asks"> & Partial<Pick<Tool, "asks">>, work: Work): Tool {
  const { name } = described;
  async function call(args: unknown, given: Call = {}): Promise<Envelope<object>> {
    try {
      // No host can pass a bigint on to a model.
      const value: unknown = JSON.parse(toPlainJson((await work(args ?? {}, given)) ?? null));
      // MCP takes only an object as a result, and a read may give anything.
      const result = typeof value === "object" && value !== null && !Array.isArray(value) ? value : { value };
      const { policy } = result as Partial<BaseIntent>;
      return policy?.ok === false
        ? { ...failureOf(name, refused(policy.refusals)), intent: result }
        : { ok: true, tool: name, result };
    } catch (error) {
      return failureOf(name, error);
    }
  }
  return { asks: () => Promise.resolve(false), ...described, call };
}

function actionTool(
  engine: AnyEngine,
  { id, name, title, description, kind, effects, input_schema, output_schema }: Descriptor,
): Tool {
  const more =
    kind === "prepare"
      ? " This only prepares: it gives an intent to pass to execute, or the rules that refuse it."
      : "";
  const described = {
    name,
    title,
    description: description + more,
    effects,
    inputSchema: input_schema,
    outputSchema: output_schema,
    online: true,
  };
  return tool(described, (args) =>
    kind === "prepare" ? engine.prepare(id, args).then(shortIntent) : engine.read(id, args),
  );
}

function executeTool(engine: AnyEngine, { wait = WAIT_MS, ...asking }: ToolOptions): Tool {
  const description =
    "Carries out a prepared intent, once. If the outcome is pending, the work goes on: call this again with the same intent_id, or status. " +
    "Never prepare the same transfer again unless the outcome is failed or blocked and moved is none.";
  const asks = (args: unknown): Promise<boolean> => asksHost(engine, args, asking);
  const described = {
    name: "execute",
    title: "Execute an intent",
    description,
    inputSchema: portable(executeSchema),
    outputSchema: REPORT,
    online: true,
    asks,
  };
  return tool({ ...described, effects: ["sign", "broadcast"] }, async (args, call) => {
    const started = performance.now();
    const input = parseOrExplain(executeSchema, args, "invalid_input", "The input of execute is not valid");
    await askPerson(engine, input.intent_id, asking, call);
    const timeout = Math.max(0, wait - (performance.now() - started));
    return shortReport(await engine.execute(input, { timeout, signal: call.signal, cancel: call.signal }));
  });
}

function metaTools(engine: AnyEngine, offered: Descriptor[]): Tool[] {
  const meta = <Schema extends z.ZodObject>(
    name: string,
    title: string,
    description: string,
    schema: Schema,
    work: (input: z.output<Schema>) => Promise<object> | object,
  ): Tool =>
    tool(
      {
        name,
        title,
        description,
        inputSchema: portable(schema),
        outputSchema: ANY_OBJECT,
        effects: ["read"],
        online: false,
      },
      (args) =>
        work(parseOrExplain(schema, args, "invalid_input", `The input of ${name} is not valid`) as z.output<Schema>),
    );
  const available = (id: string): boolean => offered.some((it) => it.id === id);
  return [
    meta(
      "status",
      "Read an operation's status",
      "Says how an operation stands, or lists the unfinished and latest ones.",
      statusSchema,
      async ({ operation_id, detail }) =>
        operation_id
          ? engine.status(operation_id).then((report) => (detail ? report : shortReport(report)))
          : {
              operations: (await engine.list())
                .filter(({ planId, outcome }) => !planId || outcome === "needs_operator")
                .map(({ operationId, intentId, intent, outcome, moved, startedAt }) => ({
                  operationId,
                  intentId,
                  intent,
                  outcome,
                  moved,
                  startedAt,
                })),
            },
    ),
    meta(
      "actions_search",
      "Search the actions",
      "Finds actions by words. One that is not available needs the toolset all.",
      searchSchema,
      ({ query = "" }) => {
        const words = query
          .toLowerCase()
          .split(/[^a-z0-9]+/)
          .filter(Boolean);
        // A word that an action goes by counts for more than one that its description happens to have.
        const score = ({ id, title, description }: Descriptor): number => {
          const { keywords = [] } = engine.core.registry.actions.find((it) => it.id === id) ?? {};
          const count = (text: string): number => words.filter((word) => text.toLowerCase().includes(word)).length;
          return 2 * count([id, title, ...keywords].join(" ")) + count(description);
        };
        const found = engine
          .actions()
          .filter((it) => words.length === 0 || score(it) > 0)
          .sort((a, b) => score(b) - score(a));
        return {
          actions: found.map(({ id, name, title, kind }) => ({ id, name, title, kind, available: available(id) })),
        };
      },
    ),
    meta(
      "actions_describe",
      "Describe an action",
      "Gives an action's descriptor, with its input's schema.",
      describeSchema,
      ({ action }) => {
        const found = engine.actions().find(({ id, name }) => [id, name].includes(action.trim()));
        if (found) return { ...found, available: available(found.id) };
        throw new EngineError("unknown_tool", `There is no action "${plainText(action)}". Use actions_search.`);
      },
    ),
  ];
}

const optionsSchema = z.object({
  toolsets: z.enum(["default", "all"]).default("default"),
  ask: z.enum(["always", "policy"]).optional(),
  approve: z.custom<AskOptions["approve"]>((it) => typeof it === "function", "must be a function").optional(),
  wait: z.number().min(0).max(3_600_000).optional(),
});

/** The one list of tools behind MCP and every framework adapter. */
export function toolsOf(engine: AnyEngine, given: ToolOptions = {}): Tool[] {
  const options = parseOrExplain(optionsSchema, given, "not_configured", "The tools' options are not valid");
  const offered = engine.actions().filter(({ toolsets }) => toolsets.includes(options.toolsets));
  const tools = [...offered.map((it) => actionTool(engine, it)), executeTool(engine, options)];
  return withSatoKitFields(engine, [...tools, ...metaTools(engine, offered)]);
}
