import { encodeFunctionData, erc20Abi, parseAbi, type Address } from "viem";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { evm, handToWallet, viemLocalSigner } from "../../src/evm.ts";
import { createEngine, memoryStore } from "../../src/index.ts";
import { fromGoatPlugin } from "../../src/surfaces/hosts/goat.ts";
import { BASE_TOKENS, CONTRACTS } from "../../src/testing/evm/devnet/addresses.ts";
import { newAddress, sharedDevnet, usdc } from "./support.ts";

const newWorld = sharedDevnet();

const token = (functionName: "approve" | "transfer", party: Address, amount: number) => ({
  to: BASE_TOKENS.USDC,
  data: encodeFunctionData({ abi: erc20Abi, functionName, args: [party, usdc(amount)] }),
});

/** An engine with one imported action, which asks for these transactions. */
async function worldWith(calls: object[], policy: object = {}) {
  const world = await newWorld();
  const getTools = (wallet: { sendTransaction(call: object): Promise<unknown> }) => [
    {
      ...{ name: "act", description: "", parameters: z.object({}) },
      async execute() {
        for (const call of calls) await wallet.sendTransaction(call);
      },
    },
  ];
  const { actions } = await fromGoatPlugin({ name: "own", supportsChain: () => true, getTools }, { chain: "base" });
  const engine = await createEngine({
    packs: [evm({ signer: viemLocalSigner({ privateKey: world.key, fork: true }) })],
    ...{ actions, env: world.devnet.env, store: memoryStore(), policy: { schema: "stp.policy/v1", ...policy } },
  });
  onTestFinished(() => engine.close());
  return { ...world, engine, prepare: () => engine.prepare("goat.own.act", {}) };
}

describe("a plugin's approval that the next transaction does not use", () => {
  it("stays counted against the caps when the rest is not sent", async () => {
    const [spender, policy] = [newAddress(), { max_per_day: { "base:USDC": "100" } }];
    const world = await worldWith([token("approve", spender, 60), token("transfer", newAddress(), 1)], policy);
    const { intent_id } = await world.prepare();
    world.devnet.onBroadcast = async () => {
      world.devnet.onBroadcast = undefined;
      await world.engine.cancel(intent_id, { timeout: 0 });
    };
    const report = await world.engine.execute({ intent_id });
    expect(await world.allowance(BASE_TOKENS.USDC, spender)).toBe(usdc(60));
    expect(report).toMatchObject({ outcome: "blocked", moved: "partial" });
    expect((await world.prepare()).policy.refusals).toMatchObject([{ rule: "max_per_day" }]);
  });

  it("is not handed off, since the last transaction alone would confirm it", async () => {
    const spenders = [newAddress(), newAddress()];
    const world = await worldWith(spenders.map((spender) => token("approve", spender, 0)));
    for (const spender of spenders) await world.act(token("approve", spender, 5));
    const { intent_id } = await world.prepare();
    await expect(handToWallet(world.engine, intent_id, { fork: true })).rejects.toThrow("several transactions");
    expect((await world.engine.execute({ intent_id })).outcome).toBe("confirmed");
    for (const spender of spenders) expect(await world.allowance(BASE_TOKENS.USDC, spender)).toBe(0n);
  });
});

it("keeps a plugin's swap with its own approval, and apart from a stranger's", async () => {
  const [router, stranger] = [CONTRACTS.swapRouter, newAddress()];
  const abi = parseAbi(["function exactInputSingle((address, address, uint24, address, uint256, uint256, uint160))"]);
  const route = [BASE_TOKENS.USDC, BASE_TOKENS.WETH, 500, newAddress(), usdc(10), 1n, 0n] as const;
  const swap = [token("approve", router, 10), { to: router, data: encodeFunctionData({ abi, args: [route] }) }];
  const risksOf = async (calls: object[]) => (await (await worldWith(calls)).prepare()).risks.join();
  expect(await risksOf(swap)).not.toContain("parts");
  expect(await risksOf([token("approve", stranger, 5), ...swap])).toContain("It has 2 parts");
});

it("takes a plugin's reset of an allowance and its new amount for one part", async () => {
  const spender = newAddress();
  const world = await worldWith([token("approve", spender, 0), token("approve", spender, 7)]);
  await world.act(token("approve", spender, 5));
  const { intent_id } = await world.prepare();
  expect((await handToWallet(world.engine, intent_id, { fork: true })).request?.calls).toHaveLength(2);
});
