import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { ElicitRequestSchema, type ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { Engine, ToolOptions } from "../../src/index.ts";
import { createMcpServer } from "../../src/surfaces/mcp/server.ts";
import { newFolder, STP } from "../support/command.ts";
import { newWorld, RUNE, sats, worldWithChannel } from "../support/world.ts";
import { deferred, payments } from "./support.ts";

const use = async (client: Client, name: string, args: object = {}) =>
  (await client.callTool({ name, arguments: { ...args } })) as unknown as {
    structuredContent: Record<string, never>;
    isError?: boolean;
    _meta?: object;
  };

async function connected(
  engine: Engine,
  options: ToolOptions = {},
  person?: (message: string) => Promise<ElicitResult>,
) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: person && { elicitation: {} } });
  if (person) client.setRequestHandler(ElicitRequestSchema, ({ params }) => person(params.message));
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  await Promise.all([createMcpServer(engine, options).connect(theirs), client.connect(ours)]);
  await client.listTools();
  return client;
}

describe("stp mcp", () => {
  it("takes an asset in and out, and after a kill in mid-send gives the same operation and one transfer", async () => {
    const folder = newFolder();
    const devnet = await folder.serve();
    const start = async () => {
      const transport = new StdioClientTransport({
        command: process.execPath,
        args: [STP, "mcp"],
        cwd: folder.cwd,
        env: folder.env,
        stderr: "ignore",
      });
      const client = new Client({ name: "test", version: "1" });
      await client.connect(transport);
      onTestFinished(() => client.close());
      await client.listTools();
      return { client, pid: transport.pid! };
    };
    const first = await start();
    await devnet.fault({ kind: "reply_withheld", op: "stp.splicing_in" });
    const { intent_id } = (await use(first.client, "stp_enter", { asset: RUNE, amount: "12.5", unlock: true }))
      .structuredContent;
    const cut = use(first.client, "execute", { intent_id }).catch(() => "cut off");
    await vi.waitFor(async () => expect((await devnet.ledger()).requests).toHaveLength(2), {
      timeout: 60_000,
      interval: 20,
    });
    const operations: { operationId: string }[] = (await use(first.client, "status")).structuredContent.operations!;
    const { operationId } = operations[0]!;
    process.kill(first.pid, "SIGKILL");
    expect(await cut).toBe("cut off");

    const { client } = await start();
    expect((await use(client, "execute", { intent_id })).structuredContent).toMatchObject({
      operationId,
      outcome: "confirmed",
    });
    const { address } = (await use(client, "stp_locate")).structuredContent;
    const exit = (await use(client, "stp_exit", { asset: RUNE, amount: "all", to_l1_address: address }))
      .structuredContent;
    expect((await use(client, "execute", { intent_id: exit.intent_id })).structuredContent.outcome).toBe("confirmed");
    const { requests, assets } = await devnet.ledger();
    expect([requests.filter(({ op }) => op === "stp.splicing_in").length, assets[RUNE]?.l1[address!]]).toEqual([
      1,
      "1000000",
    ]);
  });
});

describe("the MCP server", () => {
  it("offers nine tools by default, and marks those that move value", async () => {
    const { tools } = await (await connected((await newWorld()).engine)).listTools();
    expect(tools.map(({ name }) => name)).toEqual([
      "stp_enter",
      "stp_exit",
      "stp_recover",
      "stp_locate",
      "payments_send",
      "execute",
      "status",
      "actions_search",
      "actions_describe",
    ]);
    expect(tools.filter(({ _meta }) => _meta?.["anthropic/requiresUserInteraction"])).toEqual(
      tools.filter(({ annotations }) => annotations?.destructiveHint),
    );
    expect(tools.filter(({ annotations }) => annotations?.readOnlyHint)).toHaveLength(4);
  });

  it("has schemas that any provider takes, and no tool that approves or resolves", async () => {
    const { tools } = await (await connected((await newWorld()).engine, { toolsets: "all" })).listTools();
    expect(JSON.stringify(tools)).not.toMatch(/"(anyOf|oneOf|allOf|\$ref|\$defs)"|"type":\[/);
    expect(
      tools.map(({ name }) => name).filter((name) => name.length > 40 || /approve|resolve|mnemonic/.test(name)),
    ).toEqual([]);
  });

  it("gives a refusal as a result, a mistake as an error, and finds actions", async () => {
    const client = await connected((await newWorld()).engine);
    expect((await use(client, "stp_enter", sats(5_000_000))).structuredContent.policy).toMatchObject({ ok: false });
    expect(await use(client, "execute", { intent_id: "x", approved: true })).toMatchObject({
      isError: true,
      _meta: { "ai.satohub/error": { error: { code: "invalid_input" } } },
    });
    expect((await use(client, "actions_search", { query: "deploy rune" })).structuredContent.actions![0]).toMatchObject(
      { id: "stp.deploy_runes", available: false },
    );
    expect(Object.keys((await use(client, "actions_describe", { action: "stp_exit" })).structuredContent)).toHaveLength(
      19,
    );
  });

  it("answers pending in time, reports progress, and goes on", async () => {
    const world = await newWorld();
    const client = await connected(world.engine, { wait: 0 });
    const { intent_id } = await world.engine.prepare("stp.enter", sats(5_000));
    const onprogress = vi.fn();
    const { structuredContent } = await client.callTool({ name: "execute", arguments: { intent_id } }, undefined, {
      onprogress,
    });
    expect([structuredContent, onprogress.mock.calls[0]]).toMatchObject([
      { outcome: "pending" },
      [{ message: expect.stringMatching(/Checking/) }],
    ]);
    await vi.waitFor(async () => expect((await world.engine.list())[0]?.outcome).toBe("confirmed"), 60_000);
  });

  it.each<[ElicitResult | undefined, string | undefined]>([
    [undefined, "approval_required"],
    [{ action: "cancel" }, "approval_required"],
    [{ action: "decline" }, "approval_denied"],
    [{ action: "accept", content: { approve: false } }, "approval_denied"],
    [{ action: "accept", content: { approve: true } }, undefined],
  ])("on mainnet, meets the person's answer %j with %s", async (answer, code) => {
    const world = await worldWithChannel({ chain: "mainnet" });
    let shown = "";
    const client = await connected(world.engine, {}, answer && (async (message) => ((shown = message), answer)));
    const to_l1_address = world.devnet.newAddress("payee");
    const { intent_id } = (await use(client, "stp_exit", sats(5_000, { to_l1_address }))).structuredContent;
    const { _meta } = await use(client, "execute", { intent_id });
    expect(_meta).toEqual(code && { "ai.satohub/error": { error: expect.objectContaining({ code }) } });
    expect((await world.requests("stp.splicing_out")).received).toBe(code ? 0 : 1);
    for (const term of answer
      ? ["mainnet", "stp.exit", "5,000 sats", to_l1_address, "2 sat/vB", world.devnet.channelAddress, "Risk:"]
      : [])
      expect(shown).toContain(term);
  });
});

describe("a question asked through MCP", () => {
  const YES = { action: "accept", content: { approve: true } } as const;
  const codeOf = (result: object) => /"code":"(\w+)"/.exec(JSON.stringify(result))?.[1];

  it("is withdrawn when its call is cancelled, and a later yes neither starts nor approves anything", async () => {
    const { engine, first, sent } = await payments();
    const [shown, answer, stop] = [deferred<void>(), deferred<ElicitResult>(), new AbortController()];
    const client = await connected(engine, {}, () => (shown.resolve(), answer.promise));
    const call = client.callTool({ name: "execute", arguments: first }, undefined, { signal: stop.signal });
    await shown.promise;
    stop.abort();
    await expect(call).rejects.toThrow();
    answer.resolve(YES);
    await use(client, "status");
    await use(client, "status");
    await expect(engine.execute(first)).rejects.toMatchObject({ code: "approval_required" });
    expect(await sent()).toBe(0);
  });

  it("is asked again after it was dismissed, and never after a no", async () => {
    const { engine, first, sent } = await payments();
    const answers: ElicitResult[] = [{ action: "cancel" }, { action: "decline" }, YES];
    const client = await connected(engine, {}, async () => answers.shift()!);
    const execute = async () => codeOf(await use(client, "execute", first));
    expect([await execute(), await execute(), await execute()]).toEqual([
      "approval_required",
      "approval_denied",
      "approval_denied",
    ]);
    expect([answers, await sent()]).toEqual([[YES], 0]);
  });

  it.each<[ElicitResult, string | undefined, number]>([
    [YES, undefined, 1],
    [{ action: "decline" }, "approval_denied", 0],
  ])("keeps the answer %j that comes after the call has ended, for the next call", async (late, code, count) => {
    const { engine, first, sent } = await payments();
    const answer = deferred<ElicitResult>();
    const client = await connected(engine, { wait: 0 }, () => answer.promise);
    expect(codeOf(await use(client, "execute", first))).toBe("approval_required");
    answer.resolve(late);
    await use(client, "status");
    await use(client, "status");
    expect(await engine.list()).toEqual([]);
    expect([codeOf(await use(await connected(engine), "execute", first)), await sent()]).toEqual([code, count]);
  });

  it("reaches a client over HTTP that has only the call's own stream", async () => {
    const { engine, first, sent } = await payments();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => "session" });
    await createMcpServer(engine, { wait: 10_000 }).connect(transport);
    const http = createServer((request, response) =>
      request.method === "GET" ? response.writeHead(405).end() : transport.handleRequest(request, response),
    );
    await once(http.listen(0, "127.0.0.1"), "listening");
    const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
    onTestFinished(() => client.close().then(() => http.close().closeAllConnections()));
    client.setRequestHandler(ElicitRequestSchema, () => YES);
    const url = new URL(`http://127.0.0.1:${(http.address() as AddressInfo).port}`);
    await client.connect(new StreamableHTTPClientTransport(url));
    expect([codeOf(await use(client, "execute", first)), await sent()]).toEqual([undefined, 1]);
  });
});
