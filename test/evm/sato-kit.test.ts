import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { hashTypedData, type Hex } from "viem";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { viemLocalSigner } from "../../src/signers.ts";
import { withSatoKitRpc } from "../../src/surfaces/sato-kit/variables.ts";
import { createShop } from "../../src/testing/x402/devnet/index.ts";
import { newFolder, STP } from "../support/command.ts";
import { safeOf } from "./safe-support.ts";
import { newAddress, sharedDevnet, usdc, type World } from "./support.ts";

// The shapes here are those that Sato Kit 0.1.1 declares, in src/surface/tools.ts, src/spec/intent.ts and its actions.

const newWorld = sharedDevnet({ bridge: true });

const [digits, hash] = [z.string().regex(/^\d+$/), z.string().regex(/^0x[\da-f]{64}$/)];
const present = z.unknown().refine((it) => it !== undefined);
const having = (...keys: string[]) => z.looseObject(Object.fromEntries(keys.map((key) => [key, present])));
const refusals = z.array(z.object({ rule: z.string(), limit: z.string(), observed: z.string(), message: z.string() }));
const simulation = having("method", "gas_estimate", "error", "as_of").extend({ ok: z.boolean(), block: digits });
const intent = having("action", "expires_at", "summary").extend({
  intent_id: z.string().regex(/^si_[\w-]{43}$/),
  policy: z.object({ ok: z.boolean(), refusals }),
  simulation: simulation.nullable(),
  fee_disclosure: having("venue", "fee_bps", "fee_recipient", "statement", "direct_quote_available").nullable(),
  unsigned: z.discriminatedUnion("kind", [
    having("chain", "chain_id", "from", "to", "data").extend({ kind: z.literal("evm_tx"), value: digits }),
    having("network", "resource", "pay_to", "asset").extend({ kind: z.literal("x402_payment"), amount: digits }),
    having("chain_id", "signer", "domain", "types", "primaryType", "message").extend({ kind: z.literal("typed_data") }),
  ]),
});
const receipt = having("prev_hash", "hash", "intent_id", "action", "chain", "created_at", "mandate").extend({
  ...{ schema: z.literal("sato.receipt/v1"), seq: z.int(), status: z.literal("executed"), tx_hash: hash },
});
const quotes = having("note", "as_of").extend({
  order: z.literal("as_requested"),
  quotes: z.array(having("venue", "sato_fee_bps", "error", "as_of").extend({ fee_disclosure: z.string() })).min(1),
});
const RESULTS: Record<string, z.ZodType> = {
  chain_read: having("kind", "chain", "result", "as_of").extend({ block_number: digits }),
  tx_simulate: simulation,
  swap_quote: quotes,
  bridge_quote: quotes,
  erc8004_lookup: having("chain", "registry", "by", "registered", "owner", "agent_id", "balance", "token_uri", "as_of"),
  token_approvals_list: having("chain", "owner", "token", "kind", "as_of").extend({
    approvals: z.array(having("spender", "allowance", "is_max_uint256", "approved_for_all")),
    coverage: z.string(),
  }),
  safe_info: having("safe_address", "threshold", "owners", "version", "modules", "guard").extend({ nonce: digits }),
  status: having("kit_version").extend({
    status_source: z.enum(["reachable", "unreachable"]),
    tools: z.array(having("name", "result")),
  }),
  actions_search: z.object({ results: z.array(having("id", "name", "title", "effects")) }),
  actions_describe: z.object({ descriptor: having("id", "input_schema", "custody"), approval_hints: having() }),
  execute: receipt,
};

/** A folder as a user of Sato Kit has it, with each key of its policy. */
function satoFolder({ devnet, key, tokens }: World, policy: object = {}) {
  const folder = newFolder({ ...devnet.env, SATO_SIGNER: "viem-local-fork", SATO_FORK_PRIVATE_KEY: key });
  folder.policy({
    ...{ schema: "sato.policy/v1", version: 1, network: "fork", allow_chains: ["base", "optimism", "solana"] },
    allow_tokens: ["base:USDC", `base:${tokens.WETH}`, "base:ETH", "optimism:USDC", "solana:USDC"],
    ...{ allow_contracts: [], allow_recipients: [], allow_venues: [], max_usd_per_trade: 25, max_usd_per_day: 100 },
    ...{ max_per_trade: { "base:USDC": "50000000" }, max_slippage_bps: 100, intent_ttl_s: 300 },
    ...{ unknown_verdict: "refuse", require_simulation: true, human_approval: false },
    scan: { lookalike: "refuse", token: "refuse_not_canonical", payto_changed: "caution", hosted_check: false },
    ...policy,
  });
  return folder;
}

const swapOf = ({ account, tokens }: World, amount: number) => ({
  ...{ chain: "base", sell_token: tokens.USDC, buy_token: tokens.WETH, sell_amount: String(usdc(amount)) },
  ...{ taker: account, slippage_bps: 50 },
});

describe("what was written for Sato Kit", () => {
  it("works as command lines", async () => {
    const world = await newWorld();
    const folder = satoFolder(world);
    const balance = { kind: "erc20_balance", chain: "base", token: world.tokens.USDC, owner: world.account };
    const rpc = folder.env.SATO_RPC_URL_BASE;
    const prepare = (amount: number, flags = "") =>
      folder.json(`prepare swap_prepare --input=${JSON.stringify(swapOf(world, amount))}${flags}`);

    const prepared = await prepare(5);
    expect(prepared).toMatchObject({ exit: 0, ok: true, command: "prepare", action: "swap.prepare" });
    const executed = await folder.json(`execute --intent ${intent.parse(prepared.intent).intent_id}`);
    expect(executed).toMatchObject({ exit: 0, ok: true, command: "execute" });
    expect(receipt.parse(executed.receipt).tx_hash).toBe(world.sent().at(-1)?.hash);
    const log = fs.readFileSync(join(folder.cwd, ".stp/receipts.jsonl"), "utf8").trim().split("\n");
    expect(executed.receipt).toEqual(JSON.parse(log.at(-1)!));

    fs.writeFileSync(join(folder.cwd, "tight.json"), '{"schema": "sato.policy/v1", "max_usd_per_trade": 1}');
    expect(await prepare(6, " --policy tight.json")).toMatchObject({
      ...{ exit: 2, ok: false, command: "prepare" },
      error: { refusals: [{ rule: "max_usd_per_trade", limit: "1", observed: "6" }] },
    });

    folder.env = { HOME: folder.root };
    expect(await folder.json(`read chain.read --input ${JSON.stringify(balance)} --rpc ${rpc}`)).toMatchObject({
      ...{ exit: 0, ok: true, command: "read", action: "chain.read" },
      result: { result: String(usdc(9_995)) },
    });
    for (const line of ["read swap.prepare --input {}", "execute", "read chain.read --rpc nowhere"])
      expect(await folder.json(`${line}${line.includes("--rpc") ? "" : ` --rpc ${rpc}`}`)).toMatchObject({
        ...{ exit: 1, ok: false, command: line.split(" ")[0] },
        error: { message: expect.any(String) },
      });
  });

  it("works as an MCP client", async () => {
    const world = await newWorld();
    const { account, devnet, tokens } = world;
    const [folder, safe, shop] = [satoFolder(world), await safeOf(world), await createShop({ evm: devnet })];
    onTestFinished(() => shop.close());
    const client = new Client({ name: "test", version: "1" });
    const args = [STP, "mcp", "--toolsets", "all"];
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, cwd: folder.cwd, env: folder.env }),
    );
    onTestFinished(() => client.close());
    await client.listTools();
    async function call(name: string, input?: object, shape = RESULTS[name] ?? intent) {
      const { structuredContent, content, isError } = await client.callTool({ name, arguments: input as never });
      expect(isError, JSON.stringify(content)).toBeUndefined();
      expect(shape.safeParse(structuredContent).error?.issues, name).toBeUndefined();
      return JSON.parse(JSON.stringify(structuredContent));
    }
    async function run(name: string, input: object, shape?: z.ZodType) {
      const prepared = await call(name, input);
      expect(prepared.policy, name).toEqual({ ok: true, refusals: [] });
      return { prepared, ...(await call("execute", { intent_id: prepared.intent_id }, shape)) };
    }

    expect(await call("status")).toMatchObject({
      ...{ network: "fork", signer: "viem-local" },
      policy: { allow_chains: ["base", "optimism", "solana"], max_usd_per_day: 100, human_approval: false },
    });
    expect((await call("actions_search", { query: "swap" })).results).toContainEqual(
      expect.objectContaining({ id: "swap.prepare", name: "swap_prepare" }),
    );
    expect(await call("actions_describe", { action: "swap_prepare" })).toMatchObject({
      descriptor: { schema: "sato.action/v1", id: "swap.prepare" },
      approval_hints: { destructiveHint: true, requiresUserInteraction: true },
    });

    const [chain, spender] = ["base", newAddress()];
    const abi = {
      type: "function",
      name: "decimals",
      inputs: [],
      outputs: [{ type: "uint8" }],
      stateMutability: "view",
    };
    const read = await call("chain_read", { chain, kind: "contract_read", contract: tokens.USDC, abi, args: [] });
    expect(read.result).toBe(6);
    await call("tx_simulate", { chain, to: spender, data: "0x", from: account, value: "1" });
    await call("token_approvals_list", { chain, owner: account, token: tokens.USDC, spenders: [spender] });
    await call("safe_info", { chain, safe_address: safe.address });
    for (const venue of ["sato", "direct"]) await call("swap_quote", { ...swapOf(world, 5), venue });
    const bridge = { from_chain: chain, to_chain: "optimism", from_token: tokens.USDC, to_token: "USDC" };
    await call("bridge_quote", { ...bridge, from_amount: "5000000", from_address: account, venue: "direct" });
    await call("bridge_prepare", { ...bridge, from_amount: "5000000", from_address: account, venue: "direct" });
    await call("token_approvals_revoke", { chain, owner: account, token: tokens.USDC, spender });

    const swapped = await run("swap_prepare", { ...swapOf(world, 5), venue: "sato" });
    expect(swapped.tx_hash).toBe(world.sent().at(-1)?.hash);
    await run("x402_prepare", { url: shop.resource({ chain: "base" }), max_amount_base_units: "10000" });
    expect(await world.balance(tokens.USDC)).toBe(usdc(10_000 - 5.01));
    await run("erc8004_register", { chain, owner: account, agent_uri: "https://agent.example/card.json" });
    expect(await call("erc8004_lookup", { chain, owner: account })).toMatchObject({ registered: true, balance: "1" });
    const proposed = await run("safe_propose", { ...safe.payment(usdc(5)), signer: account }, having());
    expect(proposed).toMatchObject({ status: "pending", safe_tx_hash: hashTypedData(proposed.prepared.unsigned) });

    const { intent_id, policy } = await call("swap_prepare", swapOf(world, 26));
    expect(policy).toMatchObject({ ok: false, refusals: [{ rule: "max_usd_per_trade" }] });
    expect(await client.callTool({ name: "execute", arguments: { intent_id } })).toMatchObject({
      isError: true,
      _meta: { "ai.satohub/error": { refusals: [{ rule: "max_usd_per_trade" }] } },
    });
  });

  it("finds anvil at its usual port only for the fork's signer with no RPC", () => {
    const SATO_SIGNER = "viem-local-fork";
    expect(withSatoKitRpc({ SATO_SIGNER }, undefined)?.SATO_RPC_URL_BASE).toBe("http://127.0.0.1:8545");
    expect(withSatoKitRpc({ SATO_SIGNER, SATO_RPC_URL_SOLANA: "set" }, undefined)).toBeUndefined();
    expect(withSatoKitRpc({}, undefined)).toBeUndefined();
  });
});

describe("Sato Kit's second prepare, after an operation that approved and went on", () => {
  const policy = { schema: "sato.policy/v1" };
  const bridge = { from_chain: "base", to_chain: "optimism", from_token: "USDC", to_token: "USDC", venue: "lifi" };

  it.each(["swap.prepare", "bridge.prepare"])("is refused for %s each time, until it has a key", async (action) => {
    const world = await newWorld({ policy });
    const input = action === "swap.prepare" ? swapOf(world, 100) : { ...bridge, from_amount: usdc(100) };
    const { operationId } = await world.run(action, input);
    for (const again of [input, input, { ...input, slippage_bps: 60 }]) {
      const { intent_id, policy } = await world.engine.prepare(action as "swap.prepare", again as never);
      expect(policy.refusals).toMatchObject([
        { rule: "POSSIBLE_REPEAT", observed: operationId, message: expect.stringContaining("idempotency_key") },
      ]);
      await expect(world.engine.execute({ intent_id })).rejects.toMatchObject({ code: "policy_refused" });
    }
    expect(await world.balance(world.tokens.USDC)).toBe(usdc(9_900));
    await world.run(action, { ...input, idempotency_key: "another" });
    expect(await world.balance(world.tokens.USDC)).toBe(usdc(9_800));
  });

  it("is not assumed of two swaps that were prepared together, another amount, or a swap with no approval", async () => {
    const world = await newWorld({ policy });
    const prepare = () => world.engine.prepare("swap.prepare", swapOf(world, 100) as never);
    for (const { intent_id } of [await prepare(), await prepare()]) await world.engine.execute({ intent_id });
    await world.run("swap.prepare", swapOf(world, 50));
    expect(await world.balance(world.tokens.USDC)).toBe(usdc(9_750));
    const ofCoin = { chain: "base", sell_token: "ETH", buy_token: "USDC", sell_amount: 10n ** 16n };
    await world.run("swap.prepare", ofCoin);
    expect(await world.refusals("swap.prepare", ofCoin)).toEqual([]);
  });

  it("is not assumed ten minutes later", async () => {
    const world = await newWorld({ policy });
    await world.run("swap.prepare", swapOf(world, 100));
    const { clock } = world.engine.core;
    const [now, spy] = [clock.now(), vi.spyOn(clock, "now")];
    spy.mockReturnValue(now + 590_000);
    expect(await world.refusals("swap.prepare", swapOf(world, 100))).toEqual(["POSSIBLE_REPEAT"]);
    spy.mockReturnValue(now + 600_000);
    expect(await world.refusals("swap.prepare", swapOf(world, 100))).toEqual([]);
  });
});

describe("stp doctor", () => {
  const STATUS = {
    schema: "sato.action-status/v1",
    actions: [
      { id: "sato-kit:chain.read", result: "green", last_green: "2026-09-26", failing_step: null },
      { id: "sato-kit:swap_quote", result: "red", last_green: "2026-09-20", failing_step: "quote" },
      { id: "other:swap.prepare", result: "red" },
      "a stranger's row",
    ],
  };
  const DRIFT = {
    schema: "sato.template-drift/v1",
    template: { id: "trader", framework: "plain-ts", pinned_version: "0.1.0", latest_version: "0.2.0" },
    changes: [{ key: "k", kind: "template_update", title: "Newer\u001b[2J", body_markdown: "", evidence_urls: [] }],
  };

  /** A template's folder, and a Sato on loopback that notes what it is asked. A reply of `null` never comes. */
  async function withSato(replies: Record<string, object | null>) {
    const world = await newWorld();
    const [folder, asked] = [satoFolder(world), {} as Record<string, string>];
    const server = createServer(async (request, response) => {
      const reply = replies[request.url!];
      asked[request.url!] = await text(request);
      if (reply !== null) response.writeHead(reply ? 200 : 500).end(JSON.stringify(reply));
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    Object.assign(folder.env, { STP_SATO_URL: url, STP_SATO_STATUS_URL: `${url}/status.json` });
    fs.writeFileSync(join(folder.cwd, "sato.create.json"), '{"template": "trader"}');
    fs.writeFileSync(join(folder.cwd, "sato.lock.json"), '{"version": "0.1.0"}');
    return { world, folder, asked };
  }

  it("tests the RPC and the signer, and reads Sato's status and drift only with --online", async () => {
    const { world, folder, asked } = await withSato({ "/status.json": STATUS, "/api/create/drift": DRIFT });
    expect(await folder.json(`doctor --rpc ${folder.env.SATO_RPC_URL_BASE}`)).toMatchObject({
      ...{ exit: 0, command: "doctor" },
      result: {
        ...{ network: "fork", policy: { valid: true, source: "file" }, drift: { state: "unavailable" } },
        signer: { configured: true, kind: "viem-local" },
        packs: { evm: ["base", "signer"].map((id) => ({ id, status: "verified" })) },
      },
    });
    expect([asked, world.sent()]).toEqual([{}, []]);

    const { result } = await folder.json("doctor --online");
    expect(result).toMatchObject({ status_source: "reachable", drift: { state: "checked", changes: [{ key: "k" }] } });
    expect(result.drift.changes[0].title).not.toContain("\u001b");
    expect(result.actions.slice(0, 3)).toMatchObject([
      { id: "chain.read", result: "green", last_green: "2026-09-26" },
      { id: "swap.quote", result: "red", failing_step: "quote" },
      { id: "swap.prepare", result: "not_listed" },
    ]);
    expect(JSON.parse(asked["/api/create/drift"]!)).toEqual({
      create: { template: "trader" },
      lock: { version: "0.1.0" },
    });
  });

  it.each([
    [
      { "/api/create/drift": { ...DRIFT, changes: [{}] } },
      /HTTP 500[^]*drift was not checked \(the reply is malformed/,
    ],
    [
      { "/status.json": null, "/api/create/drift": DRIFT },
      /could not be read from .* \(timeout\)[^]*template_update: Newer/,
    ],
  ])("says what it could not read from Sato, and stays healthy", async (replies, said) => {
    const { folder } = await withSato(replies);
    expect(await folder.stp("doctor --online")).toMatchObject({ code: 0, stdout: expect.stringMatching(said) });
  });

  it("has the signer sign only what the chain rejects", async () => {
    const signed: Hex[] = [];
    const { engine, devnet } = await newWorld({
      signer(privateKey) {
        const local = viemLocalSigner({ privateKey, fork: true });
        return { ...local, signTransaction: async (it) => (signed[signed.length] = await local.signTransaction(it)) };
      },
    });
    const [pack] = engine.core.registry.packs;
    await pack!.diagnose!(await engine.core.contextOf(pack!));
    expect(signed).toHaveLength(1);
    await expect(devnet.client.sendRawTransaction({ serializedTransaction: signed[0]! })).rejects.toThrow(/gas|fee/);
  });
});
