import { AIMessage } from "@langchain/core/messages";
import { fakeModel } from "@langchain/core/testing";
import { Agent, Runner } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { createAgent } from "langchain";
import { describe, expect, it, vi } from "vitest";
import { stpActionProvider } from "../../src/surfaces/hosts/agentkit.ts";
import { stpPlugin } from "../../src/surfaces/hosts/eliza.ts";
import { stpTools as langChainTools } from "../../src/surfaces/hosts/langchain.ts";
import { stpTools as openAiTools } from "../../src/surfaces/hosts/openai-agents.ts";
import type { Engine, ToolOptions } from "../../src/index.ts";
import { sats } from "../support/world.ts";
import { AI_SDKS } from "./ai-sdk-versions.ts";
import { codesIn, FIRST_TERMS, payments } from "./support.ts";

/** Runs an agent that calls `execute` with each of `calls` in turn, and gives the tool's answers. */
type Host = (engine: Engine, options: ToolOptions, calls: object[], signal?: AbortSignal) => Promise<unknown>;

const IN_THEIR_PACKAGES: Record<string, Host> = {
  ...Object.fromEntries(
    AI_SDKS.map(({ name, sdk, stpTools, modelCalling }): [string, Host] => [
      name,
      async (engine, options, calls, abortSignal) => {
        const [model, tools] = [modelCalling(...calls), stpTools(engine, options)];
        const stopWhen = sdk.stepCountIs(9);
        const { steps } = await sdk.generateText({ model, tools, prompt: "Pay.", stopWhen, abortSignal });
        return steps.map(({ toolResults }) => toolResults);
      },
    ]),
  ),

  async "OpenAI Agents"(engine, options, calls, signal) {
    const model = new ScriptedModel([
      ...calls.map((args, index) => [functionCall("execute", { ...args }, { callId: `${index}` })]),
      [assistantMessage("done")],
    ]);
    const agent = new Agent({ name: "agent", model, tools: openAiTools(engine, options) });
    return (await new Runner({ tracingDisabled: true }).run(agent, "Pay.", { signal })).output;
  },

  async LangChain(engine, options, calls, signal) {
    const model = fakeModel();
    for (const args of calls) model.respondWithTools([{ name: "execute", args }]);
    const agent = createAgent({ model: model.respond(new AIMessage("done")), tools: langChainTools(engine, options) });
    const { messages } = await agent.invoke({ messages: "Pay." }, { signal });
    return messages.filter(({ type }) => type === "tool").map(({ content }) => content);
  },
};

/** Called directly here, and in their frameworks by test/sdks/agents. Neither gives an action a signal. */
const IMITATED: Record<string, Host> = {
  async AgentKit(engine, options, calls) {
    const actions = stpActionProvider(engine, options).getActions();
    const { invoke, schema } = actions.find(({ name }) => name === "execute")!;
    const answers = [];
    for (const args of calls) answers.push(await invoke(schema.parse(args)));
    return answers;
  },

  async elizaOS(engine, options, calls) {
    const { handler } = stpPlugin(engine, options).actions.find(({ name }) => name === "STP_ENGINE_EXECUTE")!;
    const answers = [];
    for (const parameters of calls) answers.push((await handler({}, {}, {}, { parameters })).text);
    return answers;
  },
};

describe.each(Object.entries({ ...IN_THEIR_PACKAGES, ...IMITATED }))("an agent on %s", (_name, host) => {
  it("shows each intent's terms, sends the one that got a yes once, and never the one that got a no", async () => {
    const { engine, first, second, sent } = await payments();
    const approve = vi.fn().mockReturnValueOnce(true).mockReturnValueOnce(false).mockReturnValue(true);
    const answers = await host(engine, { approve }, [first, first, second, second]);
    expect(approve.mock.calls.map(([summary]) => summary)).toEqual([
      expect.stringMatching(FIRST_TERMS),
      expect.stringMatching(/Amount: +7,000 sats/),
    ]);
    expect(codesIn(answers)).toEqual(["approval_denied", "approval_denied"]);
    await expect(engine.execute(second)).rejects.toMatchObject({ code: "approval_denied" });
    expect(await sent()).toBe(1);
  });

  it("takes nothing but true for a yes, and nothing but false for a no", async () => {
    const { engine, first, sent } = await payments();
    const approve = vi
      .fn()
      .mockReturnValueOnce(undefined)
      .mockReturnValueOnce("no")
      .mockRejectedValue(new Error("gone"));
    const answers = await host(engine, { approve }, [first, first, first]);
    expect([codesIn(answers), await sent()]).toEqual([["approval_required", "approval_required", "error"], 0]);
  });

  it("sends not even test money when it has no approve, and nobody answers", async () => {
    const { engine, first, sent } = await payments({ chain: "devnet" });
    await host(engine, {}, [first]);
    expect(await sent()).toBe(0);
  });

  it("asks about test money too, unless it is told to ask only where the policy does", async () => {
    const { engine, first, second, sent } = await payments({ chain: "devnet" });
    const approve = vi.fn(() => false);
    await host(engine, { approve }, [first]);
    await host(engine, { approve, ask: "policy" }, [first, second]);
    expect([approve.mock.calls.length, await sent()]).toEqual([1, 1]);
  });
});

describe.each(Object.entries(IN_THEIR_PACKAGES))(
  "a run on %s that is cancelled while a person thinks",
  (_name, host) => {
    it("neither starts nor approves anything on their later yes", async () => {
      const { engine, first, sent } = await payments();
      const stop = new AbortController();
      await host(engine, { approve: () => (stop.abort(), true) }, [first], stop.signal).catch(() => undefined);
      await new Promise((resolve) => setTimeout(resolve, 20));
      await expect(engine.execute(first)).rejects.toMatchObject({ code: "approval_required" });
      expect([stop.signal.aborted, await sent()]).toEqual([true, 0]);
    });
  },
);

describe("the tools that prepare", () => {
  it("report a payment to elizaOS even where its callback returns no promise", async () => {
    const { engine, first } = await payments();
    const { actions } = stpPlugin(engine, { approve: () => true });
    const { handler } = actions.find(({ name }) => name === "STP_ENGINE_EXECUTE")!;
    expect(await handler({}, {}, {}, { parameters: first }, vi.fn())).toMatchObject({ success: true });
  });

  it("take their input from AgentKit's schema, and from an elizaOS message", async () => {
    const { engine } = await payments();
    const actions = stpActionProvider(engine).getActions();
    const { invoke, schema } = actions.find(({ name }) => name === "stp_enter")!;
    const { handler } = stpPlugin(engine).actions.find(({ name }) => name === "STP_ENGINE_STP_ENTER")!;
    const answers = [
      await invoke(schema.parse(sats(5_000))),
      (await handler({}, { content: { parameters: sats(5_000) } })).text,
    ];
    expect(answers.map((it) => JSON.parse(it).result.asset.amount)).toEqual(["5000", "5000"]);
  });
});
