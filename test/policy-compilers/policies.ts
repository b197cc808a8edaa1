import fc from "fast-check";
import { compileCdpPolicy, compilePrivyPolicy, compileTurnkeyPolicy } from "../../src/policy.ts";
import { cdp, privy, turnkey } from "./evaluators.ts";

export const TARGETS = {
  cdp: { compile: compileCdpPolicy, evaluator: cdp },
  privy: { compile: compilePrivyPolicy, evaluator: privy },
  turnkey: { compile: compileTurnkeyPolicy, evaluator: turnkey },
};
export type TargetName = keyof typeof TARGETS;
export const TARGET_NAMES = Object.keys(TARGETS) as TargetName[];

const filled = (digits: string) => `0x${digits.repeat(20)}` as const;
export const [ME, ALICE, BOB, STRANGER] = [filled("a1"), filled("b2"), filled("c3"), filled("d4")];
/** A contract and two tokens that the engine does not list. */
export const [VAULT, MEME, OTHER_TOKEN] = [filled("e5"), filled("f6"), filled("17")];
export const USDC = "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913";
export const WETH = "0x4200000000000000000000000000000000000006";
export const UNISWAP = "0x2626664c2603336e57b271c5c0b26f421741e481";
export const LIFI = "0x1231deb6f5749ef6ce6943a275a1d3e7486f4eae";
export const PERMIT2 = "0x000000000022d473030f116ddee9f6b43ac78ba3";
export const REGISTRY = "0x8004a169fb4a3325136eb29fa0ceb6d2e539a432";

export const SOLANA = {
  me: "9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM",
  alice: "7xKXtg2CW87d97TXJSDpbD5jBkheTqA83TZRuJosgAsU",
  stranger: "4Nd1mBQtrMJVYVfKf2PJy9NZUZdTAsp7D4xWLs4gDB4T",
  usdc: "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
  meme: "DezXAZ8z7PnrnRJjz3wXBoRgixCa6xjnB7YaB1pPB263",
  jupiter: "JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4",
};

export const ACTIONS = [
  ...["evm.transfer", "swap.prepare", "bridge.prepare", "token.approvals.revoke", "erc8004.register"],
  ...["safe.propose", "x402.prepare", "solana.transfer", "solana.swap.prepare", "payments.send"],
];

/** Each cap below, in base units of 6, 9 and 18 decimals, and one more than it. */
export const AMOUNTS = [0n, 1n, 2n ** 64n - 1n].concat(
  [1000n, 2_500_000n, 25n * 10n ** 8n, 25n * 10n ** 17n, 7_000_000n, 7n * 10n ** 18n].flatMap((it) => [it, it + 1n]),
);

export type Family = "evm" | "solana";

const NAMES = {
  evm: {
    chains: ["base", "arbitrum", "base-sepolia"],
    tokens: ["ETH", "USDC", "WETH", MEME],
    recipients: [ALICE, BOB, USDC],
    contracts: [UNISWAP, LIFI, VAULT, USDC, MEME, REGISTRY],
  },
  solana: {
    chains: ["solana", "solana-devnet"],
    tokens: ["SOL", "USDC", SOLANA.meme],
    recipients: [SOLANA.alice],
    contracts: [SOLANA.jupiter],
  },
};

export interface Case {
  policy: Record<string, unknown>;
  options: { address: string; network?: never };
}

/** Policies over few names, so that a random request often meets a list or a cap. */
export function cases(family: Family): fc.Arbitrary<Case> {
  const { chains, tokens, recipients, contracts } = NAMES[family];
  const rarely = <T>(value: fc.Arbitrary<T>, against = 2) =>
    fc.oneof({ arbitrary: fc.constant(undefined), weight: against }, value);
  const some = (names: string[]) => fc.subarray(names, { maxLength: names.length });
  const onChains = (names: string[]) => chains.flatMap((chain) => names.map((name) => `${chain}:${name}`));
  const caps = (...amounts: string[]) =>
    some(onChains(tokens)).chain((keys) =>
      fc.record(Object.fromEntries(keys.map((it) => [it, fc.constantFrom(...amounts)]))),
    );
  const policy = fc.record({
    schema: fc.constantFrom("stp.policy/v1", "sato.policy/v1"),
    network: fc.constantFrom("mainnet", "mainnet", "mainnet", "mainnet", "testnet", "fork"),
    read_only: rarely(fc.constant(true), 20),
    allow_chains: rarely(some(chains)),
    allow_actions: rarely(some(ACTIONS), 4),
    allow_venues: rarely(some(["uniswap", "direct", "0x", "sato"]), 4),
    allow_recipients: rarely(some(onChains(recipients)), 1),
    allow_contracts: rarely(some(onChains(contracts))),
    allow_tokens: rarely(some(onChains(tokens))),
    allow_assets: rarely(some(onChains(tokens)), 5),
    max_per_trade: rarely(caps("0", "1000", "2500000", "7000000000000000000")),
    max_per_operation: rarely(caps("2.5", "7"), 3),
    max_per_day: rarely(caps("2.5", "7"), 3),
    max_usd_per_trade: rarely(fc.constantFrom(2.5, 7), 4),
    max_usd_per_day: rarely(fc.constantFrom(2.5, 7), 4),
  });
  const options = fc.record({
    address: fc.constant(family === "evm" ? ME : SOLANA.me),
    network: rarely(fc.constantFrom(...chains), 1),
  });
  return fc.record({ policy, options }).map((it) => JSON.parse(JSON.stringify(it)));
}
