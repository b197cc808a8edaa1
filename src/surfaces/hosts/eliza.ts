import { z } from "zod";
import type { AnyEngine } from "../../engine.ts";
import { messageOf, parseOrExplain } from "../../common/errors.ts";
import { failureOf, type Envelope } from "../envelope.ts";
import { toolsOf, type Tool, type ToolOptions } from "../tools/tools.ts";

interface ElizaResult {
  success: boolean;
  text: string;
  data: { actionName: string; envelope: object };
}

export interface ElizaPlugin {
  name: string;
  description: string;
  actions: {
    name: string;
    description: string;
    validate: () => Promise<boolean>;
    handler: (
      runtime: unknown,
      message: unknown,
      state?: unknown,
      options?: unknown,
      callback?: (content: { text: string; actions: string[] }) => Promise<unknown>,
    ) => Promise<ElizaResult>;
  }[];
}

interface Runtime {
  getModel?(type: string): unknown;
  useModel(type: "OBJECT_LARGE" | "TEXT_LARGE", request: { prompt: string; temperature: number }): Promise<unknown>;
}

const inputSchema = z.looseObject({});
const given = z.object({ parameters: inputSchema });
const messageSchema = z.object({
  content: z.object({ text: z.string().optional(), parameters: inputSchema.optional() }),
});
const stateSchema = z.object({ text: z.string() });
const earlierSchema = z.object({
  actionContext: z.object({ previousResults: z.array(z.object({ text: z.string().optional() })) }),
});

/** A model may put a code fence or a sentence around its JSON. */
function objectIn(text: string): unknown {
  try {
    return JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
  } catch {
    return text;
  }
}

/** elizaOS 1 has its model choose an action by name alone, and leaves the action to ask the model for its input. */
async function inputFromModel(runtime: Runtime, tool: Tool, conversation: (string | undefined)[]): Promise<object> {
  const prompt = [
    ...conversation.filter(Boolean),
    `You are calling the tool ${tool.name}. ${tool.description}`,
    `Answer with only its input, as a JSON object of this schema: ${JSON.stringify(tool.inputSchema)}`,
    "Take each value from the conversation above. Leave out a field that it does not give, and never make one up.",
  ].join("\n\n");
  // Every agent has a model for text, and not every one has a model for objects.
  const type = runtime.getModel && !runtime.getModel("OBJECT_LARGE") ? "TEXT_LARGE" : "OBJECT_LARGE";
  const answer = await runtime.useModel(type, { prompt, temperature: 0 });
  return parseOrExplain(
    inputSchema,
    typeof answer === "string" ? objectIn(answer) : answer,
    "invalid_input",
    `The model gave no input for ${tool.name}`,
  );
}

async function inputOf(
  tool: Tool,
  runtime: unknown,
  message: unknown,
  state: unknown,
  options: unknown,
): Promise<object> {
  const content = messageSchema.safeParse(message).data?.content;
  const earlier = earlierSchema.safeParse(options).data?.actionContext.previousResults ?? [];
  const conversation = [stateSchema.safeParse(state).data?.text, content?.text, ...earlier.map(({ text }) => text)];
  return (
    given.safeParse(options).data?.parameters ??
    content?.parameters ??
    inputFromModel(runtime as Runtime, tool, conversation)
  );
}

/**
 * A plugin for elizaOS 1. An action's input is `options.parameters`, or else `message.content.parameters`, or else
 * what the agent's model makes of the conversation.
 */
export const stpPlugin = (engine: AnyEngine, options: ToolOptions = {}): ElizaPlugin => ({
  name: "stp",
  description: "Moves money safely and once: prepare an action, then execute it.",
  actions: toolsOf(engine, options).map((tool) => {
    const name = `STP_ENGINE_${tool.name.toUpperCase()}`;
    return {
      name,
      description: `${tool.description} Parameters: ${JSON.stringify(tool.inputSchema.properties)}`,
      validate: () => Promise.resolve(true),
      async handler(runtime, message, state, handlerOptions, callback) {
        const envelope: Envelope<object> = await inputOf(tool, runtime, message, state, handlerOptions).then(
          (input) => tool.call(input),
          (error: unknown) => failureOf(tool.name, error),
        );
        const text = JSON.stringify(envelope);
        // A handler that throws is shown to the model as failed, though its money may have moved.
        try {
          await callback?.({ text, actions: [name] });
        } catch (error) {
          process.emitWarning(`elizaOS could not deliver the answer of ${name}: ${messageOf(error)}`);
        }
        return { success: envelope.ok, text, data: { actionName: name, envelope } };
      },
    };
  }),
});
