import { jsonSchema, tool, type ModelMessage, type ToolSet } from "ai";
import type { Engine } from "../engine.ts";
import { toolsOf, type ToolOptions } from "../tools/tools.ts";

/** Whether the host has answered yes to the SDK's approval request for this very call. */
function approvedIn(messages: ModelMessage[], toolCallId: string): true | undefined {
  const parts = messages.flatMap(({ content }) => (typeof content === "string" ? [] : [...content]));
  const asked = parts.flatMap((part) =>
    part.type === "tool-approval-request" && part.toolCallId === toolCallId ? part.approvalId : [],
  );
  return (
    parts.some((part) => part.type === "tool-approval-response" && part.approved && asked.includes(part.approvalId)) ||
    undefined
  );
}

/** Tools for Vercel's AI SDK. `execute` goes through its approval request. */
export const stpTools = (engine: Engine, options?: ToolOptions): ToolSet =>
  Object.fromEntries(
    toolsOf(engine, options).map(({ name, description, inputSchema, asks, call }) => [
      name,
      tool({
        description,
        inputSchema: jsonSchema(inputSchema),
        needsApproval: (args) => asks(args),
        execute: (args, { messages, toolCallId, abortSignal }) =>
          call(args, { person: () => approvedIn(messages, toolCallId), signal: abortSignal }),
      }),
    ]),
  );
