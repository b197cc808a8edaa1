import { erc20Abi, parseAbi, recoverTransactionAddress } from "viem";
import { describe, expect, it } from "vitest";
import { replay, type Store } from "../../src/index.ts";
import { EVM_CONTRACTS } from "../../src/testing/evm/devnet/index.ts";
import { atEveryPoint, mortal } from "../support/mortal.ts";
import { safeOf } from "./safe-support.ts";
import { newAddress, paid, sharedDevnet, usdc, type World } from "./support.ts";

const newWorld = sharedDevnet({ bridge: true });
const chain = "base";

/** By account: what its process does as a broadcast of its own passes the node. */
const hooks = new Map<string, (when: string) => void>();

interface Case {
  input: object;
  /** How many transactions the account sends, and the wei that it sends with them. */
  transactions: number;
  value?: bigint;
  /** Checks the chain for the effect, made exactly once. */
  check(): Promise<void>;
  /** What others do once the engine has done its part. */
  finish?(): Promise<unknown>;
}

const cases: [string, string, (world: World) => Promise<Case>][] = [
  [
    "a transfer of the coin",
    "evm.transfer",
    async ({ balance }) => {
      const to = newAddress();
      return {
        input: { chain, to, amount: 7n },
        transactions: 1,
        value: 7n,
        check: async () => expect(await balance(undefined, to)).toBe(7n),
      };
    },
  ],
  [
    "a transfer of a token",
    "evm.transfer",
    async ({ transfer, balance, tokens }) => {
      const input = transfer();
      return { input, transactions: 1, check: async () => expect(await balance(tokens.USDC, input.to)).toBe(usdc(5)) };
    },
  ],
  [
    "a swap that resets and sets an allowance",
    "swap.prepare",
    async ({ give, act, tokens, balance }) => {
      await give(usdc(20), tokens.NOZERO);
      const abi = parseAbi(["function approve(address, uint256)"]);
      await act({ address: tokens.NOZERO, abi, functionName: "approve", args: [EVM_CONTRACTS.swapRouter, usdc(0.9)] });
      const input = { chain, sell_token: tokens.NOZERO, buy_token: "WETH", sell_amount: usdc(5.7) };
      return { input, transactions: 3, check: async () => expect(await balance(tokens.NOZERO)).toBe(usdc(14.3)) };
    },
  ],
  [
    "a bridge",
    "bridge.prepare",
    async ({ devnet, balance, tokens, account }) => ({
      input: { from_chain: chain, to_chain: "optimism", from_token: "USDC", to_token: "USDC", from_amount: usdc(100) },
      transactions: 2,
      async check() {
        const arrived = await devnet.optimism!.balanceOf(account, devnet.optimism!.tokens.USDC);
        expect([await balance(tokens.USDC), arrived > usdc(99), arrived < usdc(100)]).toEqual([
          usdc(9_900),
          true,
          true,
        ]);
      },
    }),
  ],
  [
    "a revocation",
    "token.approvals.revoke",
    async ({ act, tokens, allowance }) => {
      const spender = newAddress();
      await act({ address: tokens.USDC, abi: erc20Abi, functionName: "approve", args: [spender, 9n] });
      return {
        input: { chain, token: "USDC", spender },
        transactions: 1,
        check: async () => expect(await allowance(tokens.USDC, spender)).toBe(0n),
      };
    },
  ],
  [
    "a registration",
    "erc8004.register",
    async ({ balance }) => ({
      input: { chain, agent_uri: "ipfs://agent" },
      transactions: 1,
      check: async () => expect(await balance(EVM_CONTRACTS.identityRegistry)).toBe(1n),
    }),
  ],
  [
    "a proposal to a Safe",
    "safe.propose",
    async (world) => {
      const [safe, to] = [await safeOf(world), newAddress()];
      return {
        input: safe.payment(usdc(100), to),
        transactions: 0,
        finish: () => safe.executeListed(),
        async check() {
          expect([
            (await world.devnet.safeProposals(safe.address)).length,
            await world.balance(world.tokens.USDC, to),
          ]).toEqual([1, usdc(100)]);
        },
      };
    },
  ],
];

/** Kills one process at a point, and lets another finish. Gives the point's name, or nothing once it is past the last. */
async function survive(action: string, setUp: (world: World) => Promise<Case>, fatal: number, store: Store) {
  const world = await newWorld({ store, resume: false });
  const { input, transactions, value = 0n, check, finish } = await setUp(world);
  const [nonce, balance] = [await world.nonce(), await world.balance()];
  const { intent_id } = await world.engine.prepare(action, input);
  let finished: Promise<unknown> | undefined;
  async function carryOut(engine: World["engine"]) {
    const report = await engine.execute({ intent_id });
    if (report.outcome !== "pending" || !finish) return report;
    await (finished ??= finish());
    return engine.execute({ intent_id });
  }

  const first = mortal(store, fatal);
  hooks.set(world.account, first.onBroadcast);
  world.devnet.onBroadcast = async (raw, when) =>
    hooks.get(await recoverTransactionAddress({ serializedTransaction: raw as never }))?.(when);
  const doomed = await world.start({ store: first.store }).catch(() => undefined);
  if (doomed) await carryOut(doomed).catch((error) => expect(first.isDead(), error.message).toBe(true));
  await doomed?.close();
  hooks.delete(world.account);

  const report = await carryOut(world.engine);
  const label = `point ${fatal}, ${first.points.at(-1)}`;
  expect(report, label).toMatchObject({ outcome: "confirmed", moved: "all" });
  await check();
  expect([await world.nonce(), await world.balance()], label).toEqual([
    nonce + transactions,
    balance - value - paid(report),
  ]);
  expect(await world.engine.verifyReceipts(), label).toMatchObject({ ok: true, count: 2 });
  expect(replay(await world.engine.export()).ok, label).toBe(true);
  await world.engine.close();
  return first.isDead() ? first.points.at(-1) : undefined;
}

describe("a process that dies at each write and around each broadcast", () => {
  it.each(cases)("leaves %s applied exactly once", { timeout: 900_000 }, async (_, action, setUp) => {
    const deaths = await atEveryPoint((...args) => survive(action, setUp, ...args));
    const kinds = action === "safe.propose" ? 2 : 4;
    expect([deaths.length > 15, new Set(deaths).size]).toEqual([true, kinds]);
    console.info(`${action}: ${deaths.length} deaths`);
  });
});
