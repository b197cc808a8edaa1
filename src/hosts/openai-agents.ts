import { tool, type Tool } from "@openai/agents";
import type { Engine } from "../engine.ts";
import { toolsOf, type ToolOptions } from "../tools/tools.ts";

/** Tools for the OpenAI Agents SDK. `execute` interrupts the run for approval. */
export const stpTools = (engine: Engine, options?: ToolOptions): Tool[] =>
  toolsOf(engine, options).map(({ name, description, inputSchema, asks, call }) =>
    tool({
      name,
      description,
      parameters: { ...inputSchema, required: inputSchema.required ?? [], additionalProperties: true },
      strict: false,
      needsApproval: (_context, args) => asks(args),
      execute: (args, context, details) =>
        call(args, {
          person: () => context?.isToolApproved({ toolName: name, callId: details?.toolCall?.callId ?? "" }),
          signal: details?.signal,
        }),
    }),
  );
