import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { ElicitRequestSchema, type ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { Engine, ToolOptions } from "../../src/index.ts";
import { createMcpServer } from "../../src/mcp/server.ts";
import { newFolder, STP } from "../support/command.ts";
import { newWorld, RUNE, sats, worldWithChannel } from "../support/world.ts";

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
  it("offers eight tools by default, and marks those that move value", async () => {
    const { tools } = await (await connected((await newWorld()).engine)).listTools();
    expect(tools.map(({ name }) => name)).toEqual([
      "stp_enter",
      "stp_exit",
      "stp_recover",
      "stp_locate",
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
