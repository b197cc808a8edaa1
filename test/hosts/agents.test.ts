import { AIMessage } from "@langchain/core/messages";
import { fakeModel } from "@langchain/core/testing";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { Agent, Runner } from "@openai/agents";
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents/testing";
import { generateText, stepCountIs, type ModelMessage } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { createAgent } from "langchain";
import { describe, expect, it } from "vitest";
import { stpActionProvider } from "../../src/hosts/agentkit.ts";
import { stpTools as aiSdkTools } from "../../src/hosts/ai-sdk.ts";
import { stpOptions } from "../../src/hosts/claude-agent-sdk.ts";
import { stpPlugin } from "../../src/hosts/eliza.ts";
import { stpTools as langChainTools } from "../../src/hosts/langchain.ts";
import { stpTools as openAiTools } from "../../src/hosts/openai-agents.ts";
import type { Engine, ToolOptions } from "../../src/index.ts";
import { newWorld, sats, worldWithChannel } from "../support/world.ts";

const ENTER = sats(5_000);
const intentIn = (value: unknown) => ({ intent_id: /si_[\w-]{43}/.exec(JSON.stringify(value))![0] });

/** Runs an agent that prepares and executes an entry. `person` is the host's approval step. */
type Host = (engine: Engine, options: ToolOptions, person: () => boolean) => Promise<unknown>;

const HOSTS: Record<string, Host> = {
  async "AI SDK"(engine, options, person) {
    const usage = { inputTokens: { total: 0 }, outputTokens: { total: 0 } };
    let turn = 0;
    const model = new MockLanguageModelV3({
      doGenerate: async ({ prompt }) => {
        const [toolName, input] = ++turn === 1 ? ["stp_enter", ENTER] : ["execute", intentIn(prompt)];
        const content =
          turn > 2
            ? { type: "text", text: "done" }
            : { type: "tool-call", toolCallId: `${turn}`, toolName, input: JSON.stringify(input) };
        return {
          content: [content],
          finishReason: { unified: turn > 2 ? "stop" : "tool-calls" },
          usage,
          warnings: [],
        } as never;
      },
    });
    const messages: ModelMessage[] = [{ role: "user", content: "Enter." }];
    const step = () => generateText({ model, tools: aiSdkTools(engine, options), messages, stopWhen: stepCountIs(5) });
    const { content, response } = await step();
    const request = content.find((part) => part.type === "tool-approval-request");
    if (!request) return;
    messages.push(...response.messages, {
      role: "tool",
      content: [{ type: "tool-approval-response", approvalId: request.approvalId, approved: person() }],
    });
    await step();
  },

  async "OpenAI Agents"(engine, options, person) {
    const model = new ScriptedModel([
      [functionCall("stp_enter", ENTER, { callId: "1" })],
      modelResponder(({ request }) => [functionCall("execute", intentIn(request.input), { callId: "2" })]),
      [assistantMessage("done")],
    ]);
    const [agent, runner] = [
      new Agent({ name: "agent", model, tools: openAiTools(engine, options) }),
      new Runner({ tracingDisabled: true }),
    ];
    const { interruptions, state } = await runner.run(agent, "Enter.");
    for (const asked of interruptions) state[person() ? "approve" : "reject"](asked);
    if (interruptions.length > 0) await runner.run(agent, state);
  },

  LangChain(engine, options, approve) {
    const model = fakeModel()
      .respondWithTools([{ name: "stp_enter", args: ENTER }])
      .respond((messages) => new AIMessage({ tool_calls: [{ id: "2", name: "execute", args: intentIn(messages) }] }))
      .respond(new AIMessage("done"));
    return createAgent({ model, tools: langChainTools(engine, { ...options, approve }) }).invoke({
      messages: "Enter.",
    });
  },

  // The rest are called as their frameworks would call them.
  async "Claude Agent SDK"(engine, options, person) {
    const { mcpServers, hooks } = stpOptions(engine, options);
    const [client, [ours, theirs]] = [new Client({ name: "host", version: "1" }), InMemoryTransport.createLinkedPair()];
    await Promise.all([mcpServers.stp.instance.connect(theirs), client.connect(ours)]);
    const tool_input = intentIn(await client.callTool({ name: "stp_enter", arguments: ENTER }));
    const { hookSpecificOutput: asks } = await hooks.PreToolUse[0]!.hooks[0]!({ tool_input });
    if (!asks || person()) await client.callTool({ name: "execute", arguments: tool_input });
  },

  async AgentKit(engine, options, approve) {
    const actions = stpActionProvider(engine, { ...options, approve }).getActions();
    const call = (name: string, args: object) =>
      ((it) => it.invoke(it.schema.parse(args)))(actions.find((it) => it.name === name)!);
    await call("execute", intentIn(await call("stp_enter", ENTER)));
  },

  async elizaOS(engine, options, approve) {
    const { actions } = stpPlugin(engine, { ...options, approve });
    const handlerOf = (name: string) => actions.find((it) => it.name === `STP_ENGINE_${name}`)!.handler;
    await handlerOf("EXECUTE")(
      {},
      {},
      {},
      { parameters: intentIn(await handlerOf("STP_ENTER")({}, { content: { parameters: ENTER } })) },
    );
  },
};

describe.each(Object.entries(HOSTS))("an agent on %s", (_name, host) => {
  it.each([
    ["devnet", "always", true, { asked: 1, sent: 1 }],
    ["devnet", "always", false, { asked: 1, sent: 0 }],
    ["devnet", "policy", false, { asked: 0, sent: 1 }],
    ["mainnet", "policy", false, { asked: 1, sent: 0 }],
    ["mainnet", "policy", true, { asked: 1, sent: 1 }],
  ] as const)("on %s, asking %s, with a person who says %s: %j", async (chain, ask, answer, expected) => {
    const world = await worldWithChannel({ chain, l1BlockMs: 5_000 });
    let asked = 0;
    await host(world.engine, { ask }, () => (asked++, answer));
    expect({ asked, sent: (await world.requests("stp.splicing_in")).applied }).toEqual(expected);
  });
});

describe("a host whose approval step was skipped", () => {
  it("sends nothing", async () => {
    const { engine, requests } = await newWorld();
    const { intent_id } = await engine.prepare("stp.enter", ENTER);
    const answers = [
      await aiSdkTools(engine).execute!.execute!({ intent_id }, { toolCallId: "1", messages: [] }),
      JSON.parse(
        await langChainTools(engine)
          .find(({ name }) => name === "execute")!
          .invoke({ intent_id }),
      ),
    ];
    expect(answers).toMatchObject([{ error: { code: "approval_required" } }, { error: { code: "approval_required" } }]);
    expect((await requests("stp.open")).received).toBe(0);
  });
});
