import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, it, onTestFinished } from "vitest";
import { newFolder, STP } from "../support/command.ts";
import { install } from "../support/installed.ts";
import { safeOf } from "./safe-support.ts";
import { newAddress, sharedDevnet, usdc, type World } from "./support.ts";

const newWorld = sharedDevnet();
type Folder = ReturnType<typeof newFolder>;
const node = (folder: Folder, ...args: string[]) => folder.finish(folder.spawn(process.execPath, args));

/** A folder whose setup module signs for the world's account, with no STP. */
function withSetup({ devnet, key }: World) {
  const folder = newFolder({ ...devnet.env, STP_SETUP: "setup.mjs" });
  install(folder);
  const setup = `import { evm, viemLocalSigner } from "stp-engine/evm";
    export default { packs: [evm({ signer: viemLocalSigner({ privateKey: "${key}", fork: true }) })] };`;
  fs.writeFileSync(join(folder.cwd, "setup.mjs"), setup);
  return folder;
}

describe("the command", () => {
  it("swaps on its own devnet with no key, and then reports and replays that without viem", async () => {
    const folder = newFolder();
    const server = folder.start("devnet serve --pack evm --block-ms 100 --json");
    onTestFinished(async () => void (server.kill(), await once(server, "exit")));
    const { env, account, tokens } = JSON.parse((await once(createInterface(server.stdout), "line"))[0]);
    Object.assign(folder.env, env);

    const { result: intent } = await folder.json(
      "prepare swap.prepare --chain base --sell-token USDC --buy-token WETH --sell-amount 100000000",
    );
    expect((await folder.stp("devnet fault --pack evm reply_lost count=3")).code).toBe(0);
    const executed = await folder.stp(`execute --intent ${intent.intent_id}`);
    expect(executed).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Fees paid: .* base:ETH\.\nConfirmed: .* WETH arrived/),
    });
    const { result } = await folder.json(
      `read chain.read --chain base --kind erc20_balance --token ${tokens.WETH} --owner ${account}`,
    );
    expect(result.result).toBe(intent.output.expected);
    expect(await folder.stp("doctor")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/verified +base +A fork/),
    });

    const stp = install(folder, { without: ["viem"] });
    expect(await node(folder, stp, "status")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/confirmed.*Swap 100 USDC for WETH/),
    });
    fs.writeFileSync(join(folder.cwd, "swap.json"), (await node(folder, stp, "export", "--all")).stdout);
    expect(
      (await node(folder, stp, "read", "chain.read", "--chain", "base", "--kind", "block_number")).stderr,
    ).toContain("Cannot find module");
    folder.env = { HOME: folder.root };
    expect(await node(folder, stp, "replay", "swap.json")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Broadcast the transaction"),
    });
  });

  it("names what to install for the devnet", async () => {
    const folder = newFolder();
    const { code, stderr } = await node(folder, install(folder), "devnet", "serve", "--pack", "evm");
    expect([code, stderr]).toEqual([1, expect.stringMatching(/npm install -D .*@foundry-rs\/anvil/)]);
  });

  it("takes its signer from STP_SETUP, and pays once though it is killed as the node takes the transaction", async () => {
    const world = await newWorld();
    const [folder, to] = [withSetup(world), newAddress()];
    const line = `run evm.transfer --chain base --to ${to} --token USDC --amount 5000000 --idempotency-key rent`;
    const child = folder.start(line);
    world.devnet.onBroadcast = (_raw, when) => void (when === "after" && child.kill("SIGKILL"));
    await once(child, "exit");
    expect(await folder.json(line)).toMatchObject({ exit: 0, result: { outcome: "confirmed" } });
    expect([await world.balance(world.tokens.USDC, to), await world.nonce()]).toEqual([usdc(5), 1]);
  });

  it("keeps the key of a setup module's service out of another action's error", async () => {
    const folder = withSetup(await newWorld());
    const setup = `import { evm } from "stp-engine/evm";
      import { z } from "zod";
      const apiKey = "plain-words-of-a-key";
      const run = () => Promise.reject(new Error("The shop does not know " + apiKey));
      const ask = { kind: "read", id: "shop.ask", title: "Ask", description: "Asks.", input: z.object({}), run };
      export default { packs: [evm({ services: { lifi: { apiKey } } })], actions: [{ pack: "evm", action: ask }] };`;
    fs.writeFileSync(join(folder.cwd, "setup.mjs"), setup);
    const { stderr } = await folder.stp("read shop.ask");
    expect(stderr).toContain("The shop does not know");
    expect(stderr).not.toContain("plain-words");
  });

  it("proposes to a Safe from a JSON flag, and stp resume sees it executed", async () => {
    const world = await newWorld();
    const [folder, safe] = [withSetup(world), await safeOf(world)];
    const proposed = await folder.stp(
      `run safe.propose --chain base --safe-address ${safe.address} --call ${JSON.stringify(safe.payment().call)}`,
    );
    expect(proposed).toMatchObject({ code: 3, stdout: expect.stringContaining("owners must sign") });
    await safe.executeListed();
    expect(await folder.json("resume")).toMatchObject({ exit: 0, result: { operations: [{ outcome: "confirmed" }] } });
  });

  it("needs no Bitcoin wallet under a policy for a public network, and serves Sato Kit's tools", async () => {
    const { devnet } = await newWorld();
    const folder = newFolder(devnet.env);
    folder.policy({ schema: "sato.policy/v1", network: "mainnet", allow_tokens: ["base:USDC", "base:WETH"] });
    const client = new Client({ name: "test", version: "1" });
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [STP, "mcp"], cwd: folder.cwd, env: folder.env }),
    );
    onTestFinished(() => client.close());
    expect((await client.listTools()).tools.map(({ name }) => name).slice(0, 5)).toEqual([
      "chain_read",
      "swap_quote",
      "swap_prepare",
      "x402_prepare",
      "payments_send",
    ]);
    const order = { chain: "base", sell_token: "USDC", buy_token: "WETH", sell_amount: "1000000" };
    expect(await client.callTool({ name: "swap_quote", arguments: order })).toMatchObject({
      structuredContent: { quotes: [{ venue: "uniswap" }] },
    });
  });
});
