import { DynamicStructuredTool } from "@langchain/core/tools";
import { requireSupported } from "../../common/optional-peer.ts";
import type { AnyEngine } from "../../engine.ts";
import type { BaseIntent } from "../../core/intent-view.ts";
import { throughApprove, type ApprovalAnswer } from "../tools/asking.ts";
import { askInGraph, isPause } from "../tools/paused-graphs.ts";
import { toolsOf, type ToolOptions } from "../tools/tools.ts";

/** Tools for LangChain, which answer with the envelope as JSON. `approve` may call LangGraph's `interrupt()`. */
export function stpTools(engine: AnyEngine, options: ToolOptions = {}): DynamicStructuredTool[] {
  requireSupported("@langchain/core");
  return toolsOf(engine, options).map(
    ({ name, description, inputSchema, call }) =>
      new DynamicStructuredTool({
        name,
        description,
        schema: inputSchema,
        async func(args: unknown, _run, { signal, configurable } = {}) {
          let asked: Promise<ApprovalAnswer> | undefined;
          const person = (intent: BaseIntent): Promise<ApprovalAnswer> =>
            (asked = askInGraph(engine, intent, configurable, () => throughApprove(options, intent, signal)));
          const envelope = await call(args, { person, signal });
          // `call` turns every error into an envelope.
          await asked?.catch((error: unknown) => {
            if (isPause(error)) throw error;
          });
          return JSON.stringify(envelope);
        },
      }),
  );
}
