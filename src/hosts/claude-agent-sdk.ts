import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import type { Engine } from "../engine.ts";
import { createMcpServer } from "../mcp/server.ts";
import { approvalText, awaitingPerson } from "../tools/approval.ts";
import type { ToolOptions } from "../tools/tools.ts";

interface HookOutput {
  hookSpecificOutput?: { hookEventName: "PreToolUse"; permissionDecision: "ask"; permissionDecisionReason: string };
}

export interface ClaudeOptions {
  mcpServers: { stp: { type: "sdk"; name: "stp"; instance: McpServer } };
  hooks: { PreToolUse: { matcher: string; hooks: ((input: unknown) => Promise<HookOutput>)[] }[] };
}

/** Options to spread into the Claude Agent SDK's `query`. Without the hook, what needs a person is refused. */
export function stpOptions(engine: Engine, { ask = "always", ...options }: ToolOptions = {}): ClaudeOptions {
  // The SDK runs the tool after the hook's question only if the answer was yes.
  const asked = new Set<string>();
  async function hook(input: unknown): Promise<HookOutput> {
    const intent = await awaitingPerson(engine, z.object({ tool_input: z.unknown() }).parse(input).tool_input, ask);
    if (!intent) return {};
    asked.add(intent.intent_id);
    return {
      hookSpecificOutput: {
        hookEventName: "PreToolUse",
        permissionDecision: "ask",
        permissionDecisionReason: approvalText(intent),
      },
    };
  }
  const instance = createMcpServer(engine, {
    ...options,
    ask,
    person: ({ intent_id }) => asked.delete(intent_id) || undefined,
  });
  return {
    mcpServers: { stp: { type: "sdk", name: "stp", instance } },
    hooks: { PreToolUse: [{ matcher: "mcp__stp__execute", hooks: [hook] }] },
  };
}
