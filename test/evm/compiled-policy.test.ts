import { expect, it } from "vitest";
import { ALICE, LIFI, TARGET_NAMES, TARGETS, UNISWAP } from "../policy-compilers/policies.ts";
import { transaction } from "../policy-compilers/requests.ts";
import { sharedDevnet, usdc } from "./support.ts";

const newWorld = sharedDevnet();

it("has each signer's document allow the transactions that the engine makes under the same policy", async () => {
  const policy = {
    allow_chains: ["base"],
    allow_tokens: ["base:ETH", "base:USDC", "base:WETH"],
    allow_recipients: [`base:${ALICE}`],
    allow_contracts: [`base:${UNISWAP}`, `base:${LIFI}`],
    max_per_operation: { "base:USDC": "100", "base:ETH": "0.1" },
  };
  const { run, sent, account, transfer } = await newWorld({ policy });
  const swap = { chain: "base", sell_token: "USDC", buy_token: "WETH", sell_amount: usdc(100) };
  for (const [action, input] of [
    ["evm.transfer", transfer(usdc(100), ALICE)],
    ["evm.transfer", { ...transfer(10n ** 16n, ALICE), token: "ETH" }],
    ["swap.prepare", { ...swap, venue: "uniswap" }],
    ["swap.prepare", { ...swap, venue: "lifi" }],
  ] as const)
    expect((await run(action, input)).outcome).toBe("confirmed");

  const requests = sent().map(({ chainId, to, data, value }) => transaction(chainId!, to!, data, value));
  for (const target of TARGET_NAMES) {
    const { compile, evaluator } = TARGETS[target];
    const signed = (more: object) => {
      // The devnet has Base's chain id.
      const { document } = compile(
        { schema: "stp.policy/v1", network: "mainnet", ...policy, ...more },
        { address: account },
      );
      return requests.map(evaluator(document, account));
    };
    expect(signed({})).toEqual([true, true, true, true, true, true]);
    expect(signed({ max_per_trade: { "base:USDC": "99999999" } })).toEqual([false, true, false, true, false, true]);
  }
});
