import { jsonSchema, tool, type ModelMessage, type ToolSet } from "ai";
import { requireSupported } from "../../common/optional-peer.ts";
import type { AnyEngine } from "../../engine.ts";
import { intentIdIn, rejectedInHost } from "../tools/asking.ts";
import { toolsOf, type ToolOptions } from "../tools/tools.ts";

interface Response {
  toolCallId: string;
  approved: boolean;
}

/** What the history says of the SDK's approval requests for an intent. Read in order, since a model may reuse call ids. */
function responsesIn(messages: ModelMessage[], intentId: string | undefined): Response[] {
  const intentsByCall = new Map<string, string | undefined>();
  const callsByRequest = new Map<string, string>();
  const responses: Response[] = [];
  for (const part of messages.flatMap(({ content }) => (typeof content === "string" ? [] : [...content]))) {
    if (part.type === "tool-call") intentsByCall.set(part.toolCallId, intentIdIn(part.input));
    if (part.type === "tool-approval-request" && intentId && intentsByCall.get(part.toolCallId) === intentId)
      callsByRequest.set(part.approvalId, part.toolCallId);
    if (part.type !== "tool-approval-response") continue;
    const toolCallId = callsByRequest.get(part.approvalId);
    if (toolCallId !== undefined) responses.push({ toolCallId, approved: part.approved });
  }
  return responses;
}

/** Tools for Vercel's AI SDK. Without `approve`, `execute` goes through its approval request. */
export function stpTools(engine: AnyEngine, options?: ToolOptions): ToolSet {
  requireSupported("ai");
  /** Whether the history allows this call. It also saves any no that the history holds for the call's intent. */
  async function readHistory(args: unknown, messages: ModelMessage[], toolCallId: string): Promise<boolean> {
    const intentId = intentIdIn(args);
    const responses = responsesIn(messages, intentId);
    if (intentId && responses.some(({ approved }) => !approved)) await rejectedInHost(engine, intentId);
    return responses.some((response) => response.approved && response.toolCallId === toolCallId);
  }
  return Object.fromEntries(
    toolsOf(engine, options).map(({ name, description, inputSchema, asks, call }) => [
      name,
      tool({
        description,
        inputSchema: jsonSchema(inputSchema),
        // Version 6 asks again when it resumes, and denies an allowed call that by then needs no approval.
        needsApproval: async (args, { messages, toolCallId }) =>
          (await readHistory(args, messages, toolCallId)) || asks(args),
        execute: async (args, { messages, toolCallId, abortSignal }) =>
          call(args, { allowedByHost: await readHistory(args, messages, toolCallId), signal: abortSignal }),
      }),
    ]),
  );
}
