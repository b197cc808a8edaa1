import { z } from "zod/v3";
import type { AnyEngine } from "../../engine.ts";
import type { ObjectSchema } from "../../core/descriptors.ts";
import { toolsOf, type ToolOptions } from "../tools/tools.ts";

export type { ImportedAction, ImportOptions } from "../../packs/evm/importers/actions.ts";
export {
  fromAgentKitProvider,
  type AgentKitProvider,
  type FromAgentKitResult,
} from "../../packs/evm/importers/agentkit.ts";

interface Action<Schema> {
  name: string;
  description: string;
  schema: Schema;
  invoke: (args: unknown) => Promise<string>;
}

export interface ActionProvider {
  name: string;
  actionProviders: never[];
  supportsNetwork(): boolean;
  /** AgentKit has its own copy of zod, and TypeScript gives up on comparing two copies' types. So the caller's is taken. */
  getActions<Schema = z.ZodTypeAny>(): Action<Schema>[];
}

interface Field extends Partial<Pick<ObjectSchema, "properties" | "required">> {
  type?: string;
  description?: string;
  enum?: unknown[];
  items?: Field;
}

/** AgentKit takes zod 3. Unknown fields are passed on, for the engine to refuse. */
function zod3({ type = "", enum: choices, items = {}, properties = {}, required = [] }: Field): z.ZodTypeAny {
  if (type === "string") return choices ? z.enum(choices as [string, ...string[]]) : z.string();
  if (type === "array") return z.array(zod3(items));
  if (type !== "object") return { boolean: z.boolean(), number: z.number(), integer: z.number() }[type] ?? z.unknown();
  const fields = Object.entries<Field>(properties).map(([name, field]) => {
    const kind = zod3(field).describe(field.description ?? "");
    return [name, required.includes(name) ? kind : kind.optional()] as const;
  });
  return z.object(Object.fromEntries(fields)).passthrough();
}

/** An action provider for Coinbase's AgentKit. It uses none of AgentKit's decorators, which send analytics. */
export const stpActionProvider = (engine: AnyEngine, options: ToolOptions = {}): ActionProvider => ({
  name: "stp",
  actionProviders: [],
  supportsNetwork: () => true,
  getActions: <Schema>(): Action<Schema>[] =>
    toolsOf(engine, options).map(({ name, description, inputSchema, call }) => ({
      name,
      description,
      schema: zod3(inputSchema) as Schema,
      invoke: async (args) => JSON.stringify(await call(args)),
    })),
});
