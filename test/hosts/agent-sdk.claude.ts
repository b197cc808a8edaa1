import { query, type Options } from "@anthropic-ai/claude-agent-sdk";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { stpOptions } from "../../src/surfaces/hosts/claude-agent-sdk.ts";
import { newFolder } from "../support/command.ts";
import { sats } from "../support/world.ts";
import { codesIn, deferred, FIRST_TERMS, payments } from "./support.ts";

/** The input of `execute`, or a tool and its input, which may be taken from the conversation so far. */
type Call = object | ((conversation: string) => [tool: string, input: object]);

/** Anthropic's Messages API on loopback, as a model that makes each of `calls` in turn. */
async function modelCalling(calls: Call[]) {
  const server = createServer(async (request, response) => {
    if (!/^\/v1\/messages(\?|$)/.test(request.url!)) return void response.writeHead(404).end();
    const { tools = [], messages } = (await json(request)) as { tools?: { name: string }[]; messages: unknown };
    const call = tools.some(({ name }) => name === "mcp__stp__execute") ? calls.shift() : undefined;
    const [tool, input] = typeof call === "function" ? call(JSON.stringify(messages)) : ["execute", call];
    const name = `mcp__stp__${tool}`;
    const id = crypto.randomUUID().replaceAll("-", "");
    const usage = { input_tokens: 1, output_tokens: 1 };
    const events = {
      message_start: {
        message: { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", content: [], usage },
      },
      content_block_start: {
        index: 0,
        content_block: input ? { type: "tool_use", id: `toolu_${id}`, name, input: {} } : { type: "text", text: "" },
      },
      content_block_delta: {
        index: 0,
        delta: input
          ? { type: "input_json_delta", partial_json: JSON.stringify(input) }
          : { type: "text_delta", text: "done" },
      },
      content_block_stop: { index: 0 },
      message_delta: { delta: { stop_reason: input ? "tool_use" : "end_turn" }, usage },
      message_stop: {},
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const [type, data] of Object.entries(events))
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The SDK gets none of this process's environment, and its proxy is the model server, which forwards nothing. */
async function start(options: Options, ...calls: Call[]) {
  const [url, { cwd, env }] = [await modelCalling(calls), newFolder()];
  const run = query({
    prompt: "Pay.",
    options: {
      cwd,
      tools: [],
      settingSources: [],
      persistSession: false,
      permissionMode: "default",
      env: {
        ...env,
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: "scripted",
        HTTP_PROXY: url,
        HTTPS_PROXY: url,
        NO_PROXY: "127.0.0.1",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        DISABLE_TELEMETRY: "1",
        DISABLE_ERROR_REPORTING: "1",
        DISABLE_AUTOUPDATER: "1",
      },
      ...options,
    },
  });
  onTestFinished(() => run.close());
  async function answers() {
    const results = [];
    for await (const message of run) if (message.type === "user") results.push(message.message.content);
    return results;
  }
  return { run, answers };
}

const allowAll: Options["canUseTool"] = async (_name, updatedInput) => ({ behavior: "allow", updatedInput });

describe("an agent in the Claude Agent SDK", () => {
  it("shows each intent's terms, sends the one that got a yes, and never the one that got a no", async () => {
    const { engine, first, second, sent } = await payments();
    const approve = vi.fn().mockReturnValueOnce(true).mockReturnValueOnce(false).mockReturnValue(true);
    const options = { ...stpOptions(engine, { approve }), allowedTools: ["mcp__stp"] };
    const answers = await (await start(options, first, second, second)).answers();
    expect(approve.mock.calls.map(([summary]) => summary)).toEqual([
      expect.stringMatching(FIRST_TERMS),
      expect.stringMatching(/Amount: +7,000 sats/),
    ]);
    expect([await sent(), codesIn(answers)]).toEqual([1, ["approval_denied", "approval_denied"]]);
  });

  it.each([
    [undefined, 0, ["approval_required"]],
    [true, 1, []],
  ])("prepares with no canUseTool, and on a person's answer %s sends %i", async (answer, count, codes) => {
    const { engine, world } = await payments();
    const approve = vi.fn(() => answer);
    const { answers } = await start(
      { ...stpOptions(engine, answer ? { approve } : {}), allowedTools: ["mcp__stp"] },
      () => ["stp_enter", sats(5_000)],
      (conversation) => ["execute", { intent_id: /si_[\w-]+/.exec(conversation)?.[0] }],
    );
    const [prepared, ...rest] = await answers();
    expect(JSON.stringify(prepared)).toMatch(/si_[\w-]+/);
    const { received } = await world.requests("stp.splicing_in");
    expect([received, approve.mock.calls.length, codesIn(rest)]).toEqual([count, count, codes]);
  });

  it("sends no real money because canUseTool allows everything", async () => {
    const { engine, first, sent } = await payments();
    const answers = await (await start({ ...stpOptions(engine), canUseTool: allowAll }, first)).answers();
    expect([await sent(), codesIn(answers)]).toEqual([0, ["approval_required"]]);
  });

  it("sends nothing on a direct call after canUseTool said no", async () => {
    const { engine, first, sent } = await payments();
    const options = stpOptions(engine);
    const canUseTool = vi.fn(async () => ({ behavior: "deny", message: "No." }) as const);
    await (await start({ ...options, canUseTool }, first)).answers();
    const { instance } = options.mcpServers.stp;
    await instance.close();
    const [client, [ours, theirs]] = [new Client({ name: "host", version: "1" }), InMemoryTransport.createLinkedPair()];
    await Promise.all([instance.connect(theirs), client.connect(ours)]);
    await client.callTool({ name: "execute", arguments: first });
    expect([canUseTool.mock.calls.length, await sent()]).toEqual([1, 0]);
  });

  it("starts nothing on a yes that comes after the run was interrupted", async () => {
    const { engine, first, sent } = await payments();
    const [asked, answer] = [deferred<AbortSignal>(), deferred<boolean>()];
    const stp = stpOptions(engine, { approve: (_summary, { signal }) => (asked.resolve(signal!), answer.promise) });
    const { run, answers } = await start({ ...stp, canUseTool: allowAll }, first);
    const ended = answers().catch(() => undefined);
    await Promise.race([asked.promise, ended]);
    await run.interrupt();
    await ended;
    answer.resolve(true);
    await new Promise((resolve) => setTimeout(resolve, 20));
    await expect(engine.execute(first)).rejects.toMatchObject({ code: "approval_required" });
    expect([(await asked.promise).aborted, await sent()]).toEqual([true, 0]);
  });
});
