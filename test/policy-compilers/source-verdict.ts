import { fromUnits } from "../../machines/amount.ts";
import type { AnyChain } from "../../machines/transaction/networks.ts";
import { assetOf, isStablecoin, listedToken } from "../../machines/transaction/tokens.ts";
import { evaluatePolicy } from "../../src/core/policy/evaluate.ts";
import { resolvePolicy } from "../../src/core/policy/resolve.ts";
import { policySchemaOf } from "../../src/core/policy/schema.ts";
import { signingPolicy } from "../../src/packs/signing/policy.ts";
import { ACTIONS } from "./policies.ts";

/** What a request does, as the engine's policy is told it. */
export interface Effect {
  /** Any one of these could have made the request. */
  actions: string[];
  moves?: [token: string, amount: bigint][];
  /** Tokens that it is about, and does not move. */
  tokens?: string[];
  recipients?: string[];
  contracts?: string[];
  venue?: string;
}

export const isReal = (chain: AnyChain): boolean => !/sepolia|devnet/.test(chain);

export const inOwnUnit = (chain: AnyChain, token: string, amount: bigint): string =>
  fromUnits(amount, listedToken(chain, token)?.decimals ?? 6);

/** The policy less what no signer is said to enforce: the scan, unknown prices, and a cap whose decimals are unknown beside one in base units. */
function compiledPart(policy: Record<string, unknown>): object {
  const kept = (caps: unknown = {}) =>
    Object.fromEntries(
      Object.entries(caps as object).filter(
        ([asset]) => asset.length < 30 || !(asset in ((policy.max_per_trade as object) ?? {})),
      ),
    );
  return {
    ...{ ...policy, unknown_verdict: "allow", scan: { lookalike: "off" } },
    ...{ max_per_operation: kept(policy.max_per_operation), max_per_day: kept(policy.max_per_day) },
  };
}

const packs = [{ policy: signingPolicy }];

/** Asks the engine's own checks. `price` is that of every asset but the stablecoins, where the signer has prices. */
export function sourceAllows(policy: Record<string, unknown>, account: string) {
  const file = policySchemaOf(packs).parse(compiledPart(policy));
  const resolved = resolvePolicy(file, { actions: ACTIONS, packs: [signingPolicy] });
  return (chain: AnyChain, effect: Effect, price = "0"): boolean => {
    const { actions, moves = [], tokens = [], recipients = [], contracts = [], venue = null } = effect;
    const name = (address: string) => assetOf({ chain, address });
    const totals = new Map<string, bigint>();
    for (const [token, amount] of moves) totals.set(token, (totals.get(token) ?? 0n) + amount);
    const outflows = Object.fromEntries([...totals].map(([token, amount]) => [name(token), amount]));
    const amounts = Object.fromEntries([...totals].map(([token, it]) => [name(token), inOwnUnit(chain, token, it)]));
    const prices = Object.fromEntries(Object.keys(amounts).map((it) => [it, isStablecoin(it) ? "1" : price]));
    const payees = recipients.filter((it) => it !== account).map((it) => `${chain}:${it}`);
    const subject = {
      networks: [{ chain, kind: isReal(chain) ? "mainnet" : "testnet", instance: null }],
      ...{ assets: [...totals.keys(), ...tokens].map(name), outflows, recipients: payees, venue },
      contracts: contracts.map((it) => `${chain}:${it}`),
      ...{ slippageBps: null, knownAddresses: [], imitations: [], fromSafe: false, formerPayee: null },
    };
    const spending = { amounts, assets: Object.keys(amounts), recipients: payees };
    return actions.some(
      (action) =>
        evaluatePolicy(resolved, { action, chains: [chain], spending, protective: false }, {}, prices).length === 0 &&
        signingPolicy.check!(file as never, { action, plan: { subject } as never }).length === 0,
    );
  };
}
