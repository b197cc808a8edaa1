import type { Intent } from "../engine.ts";
import { approvalText } from "./approval.ts";
import type { Call, ToolOptions } from "./tools.ts";

/** For a framework with no approval step of its own. */
export interface CallbackOptions extends ToolOptions {
  /** Shows `summary` to a person, and resolves to true for yes. Without it, what needs a person is refused. */
  approve?: (
    summary: string,
    call: { tool: "execute"; args: { intent_id: string }; intent: Intent },
  ) => Promise<boolean> | boolean;
}

export const throughCallback = ({ approve }: CallbackOptions): Call => ({
  person: (intent) =>
    approve?.(approvalText(intent), { tool: "execute", args: { intent_id: intent.intent_id }, intent }),
});
