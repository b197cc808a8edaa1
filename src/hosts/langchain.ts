import { DynamicStructuredTool } from "@langchain/core/tools";
import type { Engine } from "../engine.ts";
import { throughCallback, type CallbackOptions } from "../tools/asking.ts";
import { toolsOf } from "../tools/tools.ts";

/** Tools for LangChain, which answer with the envelope as JSON. */
export const stpTools = (engine: Engine, options: CallbackOptions = {}): DynamicStructuredTool[] =>
  toolsOf(engine, options).map(
    ({ name, description, inputSchema, call }) =>
      new DynamicStructuredTool({
        name,
        description,
        schema: inputSchema,
        func: async (args: unknown, _run, config) =>
          JSON.stringify(await call(args, { ...throughCallback(options), signal: config?.signal })),
      }),
  );
