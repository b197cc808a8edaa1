import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { setTimeout } from "node:timers/promises";
import { inspect } from "node:util";
import { describe, expect, it } from "vitest";
import { receiptLog } from "../../src/core/receipts.ts";
import { handToWallet } from "../../src/evm.ts";
import { attachToSatoOs, followHashes, proposeIntent } from "../../src/sato-os.ts";
import { finalize, NO_SIGNER, rulesOf, send } from "./hand-off-support.ts";
import { safeOf } from "./safe-support.ts";
import { AGENT, satoOs, TOKEN, type Reply } from "./sato-os-support.ts";
import { sharedDevnet, usdc, type World } from "./support.ts";

const newWorld = sharedDevnet();

const prepare = (world: World, engine = world.engine, amount = usdc(5)) =>
  engine.prepare("evm.transfer", { ...world.transfer(amount), from: world.account });

describe("attachToSatoOs", () => {
  it("saves the token for its owner alone, out of git, and does not return it", async () => {
    const { result, attached, cwd, dir, baseUrl } = await satoOs();
    expect(attached).toEqual([{ ...AGENT, issueToken: true }]);
    expect(result).toMatchObject({ agent_id: "agent-1", open_at: "/os/agents/agent-1#[removed]" });
    expect(JSON.parse(fs.readFileSync(result.config_path, "utf8"))).toMatchObject({
      format: "stp.sato-os/v1",
      token: TOKEN,
    });
    execFileSync("git", ["init", "-q"], { cwd });
    expect(String(execFileSync("git", ["status", "-suall"], { cwd }))).toBe("?? .sato/.gitignore\n");

    await expect(attachToSatoOs({ ...AGENT, baseUrl, dir })).rejects.toThrow("overwrite");
    expect(attached).toHaveLength(1);
    fs.chmodSync(result.config_path, 0o644);
    await attachToSatoOs({ ...AGENT, baseUrl, dir, overwrite: true });
    expect(fs.statSync(result.config_path).mode & 0o777).toBe(0o600);
  });
});

describe("proposeIntent", () => {
  it("files each of a swap's calls once, and the hashes confirm it", async () => {
    const [world, os] = [await newWorld(NO_SIGNER), await satoOs()];
    const { engine, account } = world;
    const swap = {
      chain: "base",
      sell_token: "USDC",
      buy_token: "WETH",
      sell_amount: usdc(100),
      taker: account,
    } as const;
    const intent = await engine.prepare("swap.prepare", swap);
    const options = { engine, dir: os.dir, fork: true };
    const [proposed, repeated] = await Promise.all([proposeIntent(intent, options), proposeIntent(intent, options)]);
    expect(proposed).toMatchObject({
      proposal_id: "proposal-2",
      status: "pending_approval",
      approval_id: "a-1",
      tier: null,
    });
    expect(repeated).toEqual(proposed);
    expect(os.filed).toMatchObject(
      intent.steps.map(({ unsigned }, at) => ({
        ...{ intentType: "call_contract", chain: "base", targetAddress: unsigned.to, targetLabel: "swap.prepare" },
        humanSummary: expect.stringContaining(`Step ${at + 1} of 2`),
        satoKitIntent: { intent_id: intent.intent_id, unsigned, policy: { ok: true }, simulation: { ok: true } },
      })),
    );
    expect((await handToWallet(engine, intent.intent_id, { fork: true, again: true })).request).toBeNull();

    const hashes = [];
    for (const { satoKitIntent } of os.filed) hashes.push(await send(world, satoKitIntent.unsigned));
    await finalize(world);
    expect(await followHashes(engine, proposed.operation_id, hashes)).toMatchObject({
      outcome: "confirmed",
      txIds: hashes,
    });
  });

  it("sends nothing that is refused, expired or no transaction, whatever its caller says of it", async () => {
    const policy = { max_per_operation: { "base:USDC": "100" }, intent_ttl_s: 1 };
    const [world, os] = [await newWorld({ mining: false, policy }), await satoOs()];
    const options = { engine: world.engine, dir: os.dir, fork: true };
    const [large, late] = [await prepare(world, world.engine, usdc(101)), await prepare(world)];
    const forged = { ...large, policy: { ok: true, refusals: [] } };
    await expect(proposeIntent(forged, options)).rejects.toMatchObject({ refusals: [{ rule: "max_per_operation" }] });
    const toSafe = await world.engine.prepare("safe.propose", (await safeOf(world)).payment() as never);
    await expect(proposeIntent(toSafe, options)).rejects.toMatchObject({ code: "invalid_input" });
    await setTimeout(1_000);
    await expect(proposeIntent(late, options)).rejects.toMatchObject({ refusals: [{ rule: "intent_ttl" }] });
    expect(os.filed).toEqual([]);
  });

  it("sends the saved token to no other URL", async () => {
    const [world, os, other] = [await newWorld(NO_SIGNER), await satoOs(), await satoOs()];
    const [intent, options] = [await prepare(world), { engine: world.engine, baseUrl: other.baseUrl, fork: true }];
    await expect(proposeIntent(intent, { ...options, dir: os.dir })).rejects.toThrow("goes to no other URL");
    expect(await proposeIntent(intent, { ...options, token: TOKEN })).toMatchObject({ proposal_id: "proposal-1" });
  });

  it("tries again where there was no connection, but not once the intent has expired", async () => {
    const [world, os] = [await newWorld(NO_SIGNER), await satoOs()];
    const hasty = await world.start({ policy: { intent_ttl_s: 2 } });
    const [kept, late] = [await prepare(world), await prepare(world, hasty)];
    const options = { engine: world.engine, dir: os.dir, fork: true };
    await os.stop();
    for (const intent of [late, kept])
      await expect(proposeIntent(intent, options)).rejects.toThrow("Call proposeIntent again");
    await Promise.all([os.start(), setTimeout(2_000)]);
    await expect(proposeIntent(late, options)).rejects.toMatchObject({ refusals: [{ rule: "intent_ttl" }] });
    expect(await proposeIntent(kept, options)).toMatchObject({ proposal_id: "proposal-1" });
  });

  it.each<[string, Reply]>([
    ["a lost reply", "lost"],
    ["an HTTP error", [500, { error: { message: `Bad ${TOKEN}` } }]],
    ["an RPC error", [200, { error: { message: `Bad ${TOKEN}` } }]],
    ["a tool's error", [200, { result: { isError: true, content: [{ text: `Bad ${TOKEN}` }] } }]],
    ["a refusal", [200, { result: { structuredContent: { error: `Bad ${TOKEN}` } } }]],
  ])("after %s is not sent again, is not called failed, and shows no token", async (_, reply) => {
    const [world, os] = [await newWorld(NO_SIGNER), await satoOs()];
    const { engine, store } = world;
    const [intent, options] = [await prepare(world), { engine, dir: os.dir, fork: true }];
    os.reply = () => reply;
    const error = await proposeIntent(intent, options).catch((it) => it);
    expect(error.message).toContain(reply === "lost" ? "not sent twice" : "Bad [removed]");
    os.reply = undefined;
    await expect(proposeIntent(intent, options)).rejects.toMatchObject({ operationId: error.operationId });
    const [report] = (await engine.resume()).operations;
    expect([report!.outcome, report!.moved, rulesOf(report!)]).toEqual([
      "needs_operator",
      "unknown",
      ["NOT_ACKNOWLEDGED"],
    ]);
    expect(os.filed).toHaveLength(1);

    const hash = await send(world, os.filed[0]!.satoKitIntent.unsigned);
    await finalize(world);
    expect((await followHashes(engine, error.operationId, hash)).outcome).toBe("confirmed");
    const kept = [error, report, await engine.export(), await store.transact((tx) => tx.readLog(receiptLog))];
    expect(inspect(kept, { depth: null, maxStringLength: null, maxArrayLength: null })).not.toContain(TOKEN);
  });

  it("keeps the token out of a proposal that echoes it", async () => {
    const [world, os] = [await newWorld(NO_SIGNER), await satoOs()];
    os.reply = () => [
      200,
      { result: { structuredContent: { intentId: TOKEN, status: TOKEN, approvalId: TOKEN, tier: TOKEN } } },
    ];
    const proposed = await proposeIntent(await prepare(world), { engine: world.engine, dir: os.dir, fork: true });
    expect(proposed.status).toBe("[removed]");
    expect(inspect([proposed, await world.engine.list()], { depth: null })).not.toContain(TOKEN);
  });
});
