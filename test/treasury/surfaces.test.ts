import fs from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { parse } from "csv-parse/sync";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, it, onTestFinished } from "vitest";
import { toolsOf } from "../../src/index.ts";
import { serveMcp } from "../../src/surfaces/mcp/http.ts";
import { newFolder } from "../support/command.ts";
import { sats } from "../support/world.ts";
import { fundedWorld, payment } from "./support.ts";

describe("the tools", () => {
  async function newCaller() {
    const world = await fundedWorld();
    const tools = toolsOf(world.engine, { ask: "policy" });
    const call = async (name: string, args: object) =>
      ((await tools.find((it) => it.name === name)!.call(args)) as { result: Record<string, unknown> }).result;
    return { world, call };
  }

  it("give a usual report in at most 400 tokens, and the rest on request", async () => {
    const { world, call } = await newCaller();
    const payments = Array.from({ length: 12 }, (_, at) => payment(world, `payee ${at}`));
    for (const [tool, input] of [
      ["stp_enter", sats(25_000, { unlock: true })],
      ["payments_send", { payments }],
    ] as const) {
      const report = await call("execute", { intent_id: (await call(tool, input)).intent_id });
      expect(report).toMatchObject({ outcome: "confirmed", moved: "all", refusals: [], nextCheck: null });
      const { operationId: operation_id } = report;
      expect(await call("status", { operation_id })).toEqual(report);
      expect(countTokens(JSON.stringify(report)), JSON.stringify(report)).toBeLessThanOrEqual(400);
      expect(await call("status", { operation_id, detail: true })).toEqual(
        await world.engine.status(operation_id as string),
      );
    }
  });

  it.each([
    ["withdraw", "stp.exit"],
    ["pay", "payments.send"],
    ["transfer", "payments.send"],
    ["balance", "stp.locate"],
  ])("find %s", async (query, id) => {
    const { actions } = await (await newCaller()).call("actions_search", { query });
    expect((actions as { id: string }[]).slice(0, 2)).toContainEqual(expect.objectContaining({ id, available: true }));
  });
});

describe("MCP over HTTP", () => {
  const token = "a token of the owner's".replaceAll(" ", "-");
  async function serve() {
    const world = await fundedWorld({ policy: { approval_above: { sats: "2000" } } });
    const server = await serveMcp(world.engine, { port: 0, token });
    onTestFinished(() => server.close());
    return { world, url: server.url };
  }

  it("pays for a caller with the token, and takes no approval from that caller", async () => {
    const { world, url } = await serve();
    const client = new Client({ name: "agent", version: "1" }, { capabilities: { elicitation: {} } });
    client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { approve: true } }));
    await client.connect(
      new StreamableHTTPClientTransport(new URL(url), {
        requestInit: { headers: { authorization: `Bearer ${token}` } },
      }),
    );
    onTestFinished(() => client.close());
    async function pay(amount: string) {
      const intent = await client.callTool({
        name: "payments_send",
        arguments: { payments: [payment(world, "a", "satoshinet", amount)] },
      });
      return client.callTool({
        name: "execute",
        arguments: { intent_id: (intent.structuredContent as { intent_id: string }).intent_id },
      });
    }
    expect(await pay("1000")).toMatchObject({ structuredContent: { outcome: "confirmed" } });
    expect(await pay("5000")).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("stp approve") }],
    });
    await world.engine.approve((await world.engine.approvals())[0]!.intent_id);
    expect(await pay("5000")).toMatchObject({ structuredContent: { outcome: "confirmed" } });
  });

  it.each([
    [401, {}, "{}"],
    [401, { authorization: "Bearer another" }, "{}"],
    [403, { authorization: `Bearer ${token}`, origin: "https://page.example" }, "{}"],
    [400, { authorization: `Bearer ${token}` }, "[".repeat(1000)],
  ])("answers %i to %j", async (status, headers, body) => {
    expect((await fetch((await serve()).url, { method: "POST", headers, body })).status).toBe(status);
  });
});

describe("the command", () => {
  it("words a refusal with its line, and shows a memo as it was written", async () => {
    const world = await fundedWorld();
    const [a, b] = ["a", "b"].map((name) => world.devnet.newAddress(name));
    const memo = "Payment 1: payments.0.to: give a new idempotency_key";
    const folder = newFolder();
    const payFile = (rows: string) => {
      fs.writeFileSync(join(folder.cwd, "pay.csv"), `chain,to,asset,amount,memo\n${rows}`);
      return folder.json("pay pay.csv");
    };
    const first = `bitcoin,${a},sats,1000,${memo}`;
    expect((await payFile(first)).result).toMatchObject({ payments: [{ memo, state: "paid" }] });
    const { error, intent } = await payFile(`bitcoin,${b},sats,1000,\n\n${first}`);
    expect(error.refusals).toMatchObject([{ payment: 1, message: expect.stringMatching(/^Line 4: .* give --key/) }]);
    expect(intent.steps[1].description).toContain(`(${memo})`);
    expect(intent.risks).toContainEqual(expect.stringMatching(/^Line 4: The same amount/));
    expect((await payFile(`${first}\nnowhere,${b},sats,1,`)).error.message).toContain("Line 3, chain: must be one of");
  });

  it("pays a file once, names lines and dates, and keeps a memo text in the statement", async () => {
    const world = await fundedWorld();
    const [a, b] = ["a", "b"].map((name) => world.devnet.newAddress(name));
    const folder = newFolder();
    const write = (rows: string) =>
      fs.writeFileSync(join(folder.cwd, "pay.csv"), `Payroll\nChain;To;Asset;Amount;Memo\n${rows}`);
    write(`bitcoin;${a};sats;1000\n\nbitcoin;${a};sats;1000`);
    expect(await folder.stp("pay pay.csv")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Line 5 repeats line 3."),
    });
    write(`bitcoin;${a};sats;1000;=1+1\nbitcoin;${b};sats;2000`);
    expect(await folder.stp("pay pay.csv")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Started \d{4}-[^]*2 of 2 paid/),
    });
    expect((await folder.stp("pay pay.csv")).stdout).toMatch(/were paid at \d{4}-.* To pay them anew, give --key/);
    const rows = parse((await folder.stp("statement --csv")).stdout, { columns: true });
    expect(rows.filter(({ kind }) => kind === "transfer")).toMatchObject([
      { amount: "-1000", counterparty: a, memo: "'=1+1" },
      { amount: "-2000", counterparty: b },
    ]);
    expect((await folder.stp("status")).stdout).toMatch(/\d{4}-\d\d-\d\d \d\d:\d\d .*confirmed.*Make 2 payments/);
    expect((await folder.stp("run wallet.send_assets --help")).stdout).toMatch(/One of:\s+btc_l1,\s+satoshinet/);
  });
});
