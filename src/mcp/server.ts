import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import {
  CallToolRequestSchema,
  ListToolsRequestSchema,
  type CallToolResult,
  type Tool as McpTool,
} from "@modelcontextprotocol/sdk/types.js";
import manifest from "../../package.json" with { type: "json" };
import type { Engine, Intent, Report } from "../engine.ts";
import { failureOf, type Envelope } from "../envelope.ts";
import { EngineError, plainText } from "../errors.ts";
import { within } from "../http.ts";
import { approvalText } from "../tools/approval.ts";
import { toolsOf, WAIT_MS, type Call, type Tool, type ToolOptions } from "../tools/tools.ts";

const TEXT_MAX = 20_000;
const APPROVAL_MS_MAX = 3_600_000;
const INSTRUCTIONS =
  "Moves Bitcoin assets through an STP channel. Find them with stp_locate, prepare with a goal, show the user its summary and risks, then execute. " +
  "Pass an idempotency_key, and never repeat a transfer whose outcome is pending or needs_operator.";

function describe({ name, title, description, inputSchema, outputSchema, effects, online }: Tool): McpTool {
  const moves = effects.includes("broadcast");
  return {
    name,
    title,
    description,
    inputSchema,
    outputSchema,
    annotations: {
      title,
      readOnlyHint: !moves,
      destructiveHint: moves,
      idempotentHint: !moves || name === "execute",
      openWorldHint: online,
    },
    _meta: { "sato/effects": effects, ...(moves && { "anthropic/requiresUserInteraction": true }) },
  };
}

/** A refused intent is an ordinary result. A failure has no structured content, which clients would hold to the schema. */
function resultOf(envelope: Envelope<object>): CallToolResult {
  const text = (value: object): CallToolResult["content"] => [
    { type: "text", text: JSON.stringify(value).slice(0, TEXT_MAX) },
  ];
  const result = envelope.ok ? envelope.result : envelope.intent;
  if (result || envelope.ok) return { content: text(result ?? {}), structuredContent: { ...result } };
  const { error } = envelope;
  return {
    isError: true,
    content: text({ error }),
    _meta: { "ai.satohub/error": { error, refusals: error.refusals } },
  };
}

/** Asks through the client. The question stays open after the call has had to answer, and a late yes still counts. */
function elicitor({ server }: McpServer, engine: Engine, waitMs: number): Call["person"] {
  const open = new Map<string, Promise<boolean | undefined>>();
  async function ask(intent: Intent): Promise<boolean | undefined> {
    const properties = { approve: { type: "boolean", title: "Approve exactly this, once", default: false } } as const;
    const { action, content } = await server.elicitInput(
      { message: approvalText(intent), requestedSchema: { type: "object", properties, required: ["approve"] } },
      { timeout: APPROVAL_MS_MAX },
    );
    if (action !== "accept" || content?.approve !== true) return false;
    await engine.approve(intent.intent_id);
    return true;
  }
  return (intent) => {
    if (!server.getClientCapabilities()?.elicitation) return undefined;
    const question = open.get(intent.intent_id) ?? ask(intent).finally(() => open.delete(intent.intent_id));
    open.set(intent.intent_id, question);
    return within(waitMs, question).catch(() => undefined);
  };
}

/** The engine's tools as an MCP server. Clients ask their user before `execute`, so by default it asks only where the policy does. */
export function createMcpServer(engine: Engine, options: ToolOptions & Pick<Call, "person"> = {}): McpServer {
  const tools = toolsOf(engine, { ask: "policy", ...options });
  const mcp = new McpServer(
    { name: "stp-engine", version: manifest.version },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );
  const person = options.person ?? elicitor(mcp, engine, options.wait ?? WAIT_MS);
  mcp.server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: tools.map(describe) }));
  mcp.server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const found = tools.find(({ name }) => name === params.name);
    if (!found)
      return resultOf(
        failureOf(
          params.name,
          new EngineError("unknown_tool", `There is no tool "${plainText(params.name)}". Use actions_search.`),
        ),
      );
    const progressToken = params._meta?.progressToken;
    let [progress, last] = [0, ""];
    const tell = ({ intentId, currentStatus: message }: Report): void => {
      if (progressToken === undefined || intentId !== params.arguments?.intent_id || message === last) return;
      last = message;
      sendNotification({
        method: "notifications/progress",
        params: { progressToken, progress: ++progress, message },
      }).catch(() => undefined);
    };
    engine.on("progress", tell);
    return resultOf(await found.call(params.arguments, { person, signal }).finally(() => engine.off("progress", tell)));
  });
  return mcp;
}
