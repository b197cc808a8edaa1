import { tool, type RunContext, type Tool } from "@openai/agents";
import { requireSupported } from "../../common/optional-peer.ts";
import type { AnyEngine } from "../../engine.ts";
import { intentIdIn, rejectedInHost } from "../tools/asking.ts";
import { toolsOf, type ToolOptions } from "../tools/tools.ts";

/** By run: the intent of each call that was interrupted. The SDK keeps its answers by call id alone. */
const interrupted = new WeakMap<RunContext, Map<string, string>>();

const answerTo = (run: RunContext | undefined, callId = ""): boolean | undefined =>
  run?.isToolApproved({ toolName: "execute", callId });

async function saveRejections(engine: AnyEngine, run: RunContext | undefined): Promise<void> {
  for (const [callId, intentId] of (run && interrupted.get(run)) ?? [])
    if (answerTo(run, callId) === false) await rejectedInHost(engine, intentId);
}

/** Tools for the OpenAI Agents SDK. Without `approve`, `execute` interrupts the run. */
export function stpTools(engine: AnyEngine, options?: ToolOptions): Tool[] {
  requireSupported("@openai/agents");
  return toolsOf(engine, options).map(({ name, description, inputSchema, asks, call }) =>
    tool({
      name,
      description,
      parameters: { ...inputSchema, required: inputSchema.required ?? [], additionalProperties: true },
      strict: false,
      async needsApproval(run, args, callId = "") {
        await saveRejections(engine, run);
        const intentId = intentIdIn(args);
        if (!intentId || !(await asks(args))) return false;
        interrupted.set(run, (interrupted.get(run) ?? new Map<string, string>()).set(callId, intentId));
        return true;
      },
      async execute(args, run, details) {
        // After `alwaysApprove` the SDK no longer calls `needsApproval`.
        await saveRejections(engine, run);
        return call(args, { allowedByHost: answerTo(run, details?.toolCall?.callId), signal: details?.signal });
      },
    }),
  );
}
