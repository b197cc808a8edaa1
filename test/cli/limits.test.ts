import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { askService, httpEndpoint, parseReply, ReplyTooLarge, type HttpError } from "../../src/common/http.ts";
import { readPolicyFile } from "../../src/core/policy/file.ts";
import { parseRecording } from "../../src/index.ts";
import { rpcAt } from "../../src/packs/signing/rpc.ts";
import { commandEndpoint, functionEndpoint } from "../../src/packs/stp/wallet/transports.ts";
import { inputFromFlags } from "../../src/surfaces/cli/fields.ts";
import { boundedLines } from "../../src/surfaces/mcp/bounded-lines.ts";
import { serveAdapterProxy } from "../../src/surfaces/serve/http.ts";
import { newFolder, STP } from "../support/command.ts";
import { newWorld } from "../support/world.ts";

const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
const emptyObjects = (count: number) => `[${Array(count).fill("{}").join()}]`;
const TOO_DEEP = /nested more than 256 deep/;

async function service(reply: () => string, status = 200) {
  const server = createServer((_, response) => response.writeHead(status).end(reply())).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

describe("a reply", () => {
  it("may be nested 256 deep, and brackets inside text do not count", () => {
    expect(parseReply(nested(256))).toHaveLength(1);
    expect(() => parseReply(nested(257))).toThrow(TOO_DEEP);
    const words = ["\\", `"${"[".repeat(300)}`];
    expect(parseReply(JSON.stringify(words))).toEqual(words);
  });

  it("is too large with over a million values, however few its bytes", () => {
    expect(() => parseReply(`[${"0,".repeat(1e6)}0]`)).toThrow(ReplyTooLarge);
  });

  it("is judged up to its first fault, not for every item of a list", async () => {
    const url = await service(() => `{"code":0,"result":${emptyObjects(1000)}}`);
    let judged = 0;
    const result = z.array(z.preprocess((item) => (judged++, item), z.object({ txid: z.string() })));
    const endpoint = httpEndpoint(url, () => 5_000);
    await expect(askService(endpoint, z.object({ result }), "/")).rejects.toThrow("txid");
    await expect(rpcAt(url, "base")(result, "eth_getLogs")).rejects.toThrow("malformed reply");
    expect(judged).toBe(2);
  });

  it("from an RPC keeps every digit of an integer, wherever it stands", async () => {
    const long = 2n ** 53n + 1n;
    const results = { [`${long}`]: long, [`[${long}]`]: [long], [`[1,-${long}]`]: [1, -long], [`\n${long}`]: long };
    for (const [text, result] of Object.entries(results))
      expect(await rpcAt(await service(() => `{"result":${text}}`), "solana")(z.unknown(), "getSlot")).toEqual(result);
  });

  it("is refused when too deep from an RPC, also as an error, and from a wallet's command or function", async () => {
    const script = `"${process.execPath}" -p "'['.repeat(300)"`;
    const replies = [
      rpcAt(await service(() => nested(1e5)), "base")(z.unknown(), "eth_chainId"),
      rpcAt(await service(() => `{"error":${nested(1e5)}}`, 400), "solana")(z.unknown(), "getSlot"),
      commandEndpoint(script, { env: {}, cwd: "." }, () => 20_000)("/", {}),
      functionEndpoint(
        async () => nested(1e5),
        () => 5_000,
      )("/", {}),
    ];
    await Promise.all(replies.map((reply) => expect(reply).rejects.toThrow(TOO_DEEP)));
  });

  it("of 16 MB of nested JSON does not end stp watch", async () => {
    const [folder, reply] = [newFolder(), nested(8e6)];
    await folder.serve();
    let asked = 0;
    folder.env.STP_L1_INDEXER_BASE = await service(() => (asked++, reply));
    const watcher = folder.start("watch");
    let said = "";
    for (const stream of [watcher.stdout, watcher.stderr]) stream.on("data", (chunk) => (said += chunk));
    await vi.waitFor(() => expect([asked > 2, said]).toEqual([true, expect.stringMatching(TOO_DEEP)]), 30_000);
    expect([watcher.exitCode, watcher.signalCode]).toEqual([null, null]);
  });
});

describe("a caller's JSON", () => {
  it("is refused when too deep in a flag, a policy and a recording", () => {
    const [path, deep] = [join(newFolder().cwd, "policy.json"), `{"a":${nested(20_000)}}`];
    fs.writeFileSync(path, deep);
    expect(() => inputFromFlags("stp run", "", {}, ["--input", deep])).toThrow(TOO_DEEP);
    expect(() => readPolicyFile(path)).toThrow(TOO_DEEP);
    expect(() => parseRecording(deep)).toThrow("nested more than 512 deep");
  });

  it("is refused when too deep by stp serve", async () => {
    const server = await serveAdapterProxy((await newWorld()).engine, { port: 0, waitMs: 0 });
    onTestFinished(() => server.close());
    const asked = httpEndpoint(server.url, () => 5_000)("/", JSON.parse(nested(300)));
    const response = (await asked.catch((error) => error)) as HttpError;
    expect([response.status, JSON.parse(response.body).error]).toMatchObject([
      400,
      { code: "INVALID_PARAMS", message: expect.stringMatching(TOO_DEEP) },
    ]);
  });
});

describe("stp mcp", () => {
  it("answers a call of 12 MB, a deep one and a crowded one with an error, and goes on", async () => {
    const { cwd, env } = newFolder();
    const client = new Client({ name: "test", version: "1" });
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [STP, "mcp"], cwd, env, stderr: "ignore" }),
    );
    onTestFinished(() => client.close());
    const search = (query: unknown) => client.callTool({ name: "actions_search", arguments: { query } });
    await expect(search("x".repeat(12e6))).rejects.toThrow("larger than 1 MiB");
    await expect(search(JSON.parse(nested(300)))).rejects.toThrow(TOO_DEEP);
    await expect(search(Array(60_000).fill(0))).rejects.toThrow("50,000 values");
    expect(JSON.stringify(await search("enter"))).toContain("stp_enter");
  });

  it("gives the error to the call that was too long, and to no other", async () => {
    const long = { id: 99, pad: "x".repeat(2 ** 20) };
    const messages = [
      { id: "first", method: "a", params: long },
      { method: "a", params: long, id: 2 },
      { id: 3, method: "a" },
      { method: "a", params: { pad: long.pad, id: 99 } },
      { id: 3, result: long },
    ];
    const chunks = messages
      .map((it) => `${JSON.stringify(it)}\n`)
      .join("")
      .match(/[^]{1,65000}/g)!;
    const refused: unknown[] = [];
    expect(await text(Readable.from(chunks).pipe(boundedLines((id) => refused.push(id))))).toBe(
      '{"id":3,"method":"a"}\n',
    );
    expect(refused).toEqual(["first", 2, undefined, undefined]);
  });
});
