import { isMainnet, NATIVE, type ChainName } from "../../machines/evm/chains.ts";
import { toPlainJson } from "../common/json.ts";
import { PERMIT2 } from "../packs/evm/node/abis.ts";
import { AGENT_REGISTRY } from "../packs/evm/reports/calls.ts";
import { LIFI_DIAMOND, ZEROEX_ALLOWANCE_HOLDER } from "../packs/evm/venues/routers.ts";
import { DEPLOYMENTS } from "../packs/evm/venues/uniswap.ts";
import {
  allows,
  intersection,
  limitsValue,
  tokensByCap,
  unique,
  without,
  type Allowed,
  type Limits,
} from "./limits.ts";
import * as shapes from "./shapes.ts";
import type { Source } from "./source.ts";
import { noteIf, type Derived, type Target } from "./target.ts";

export type Bound = { oneOf: string[] } | { atMost: bigint } | { is: false };

/** A request is allowed when it meets every part of one rule. */
export interface EvmRule {
  name: string;
  chains: ChainName[];
  /** The transaction's `to`, or the verifying contract of typed data. */
  to: Allowed;
  notTo?: string[];
  /** Its `value` is above zero. */
  pays?: true;
  maxValue?: bigint;
  /** For a signer that can see this. The rule must be safe without it. */
  emptyCalldata?: true;
  notFunctions?: shapes.Shape[];
  function?: shapes.Shape;
  typedData?: shapes.Struct;
  /** On the fields of the function or the typed data. */
  bounds?: Record<string, Bound>;
  /** It moves nothing, so no cap in USD applies. */
  free?: true;
}

type Rule = Omit<EvmRule, "chains">;

const among = (field: string, list: Allowed): Record<string, Bound> => (list ? { [field]: { oneOf: list } } : {});
const upTo = (field: string, cap: bigint | undefined): Record<string, Bound> =>
  cap === undefined ? {} : { [field]: { atMost: cap } };

const call = (name: string, shape: shapes.Shape, to: Allowed, bounds: Rule["bounds"]): Rule => ({
  ...{ name, function: shape, bounds, maxValue: 0n },
  to: to && without(to, [NATIVE]),
});

const coinCapOf = ({ tokens, caps }: Limits): bigint | undefined => (allows(tokens, NATIVE) ? caps.get(NATIVE) : 0n);

/** The contracts that the engine's own swaps and bridges call, and whether the policy allows a venue and an action of each. */
function routersOn(chains: ChainName[], { allow, mayRun }: Source): Map<string, boolean> {
  const router = (address: string, venues: string[], ...actions: string[]): [string, boolean] => [
    address,
    venues.some((it) => allows(allow.venues, it)) && mayRun("swap.prepare", ...actions),
  ];
  return new Map(
    chains
      .filter(isMainnet)
      .flatMap((chain) => [
        router(DEPLOYMENTS[chain].router, ["uniswap"]),
        router(LIFI_DIAMOND, ["lifi", "sato"], "bridge.prepare"),
        router(ZEROEX_ALLOWANCE_HOLDER, ["0x", "sato"]),
      ]),
  );
}

/** The contracts that may be approved, and called with any calldata. */
function callableOf({ contracts, recipients, known }: Limits, routers: Map<string, boolean>, source: Source): string[] {
  if (!source.mayRun("swap.prepare", "bridge.prepare")) return [];
  // A router pays whomever its calldata names, so under a list of recipients the owner must have named it.
  const named = contracts ?? (recipients ? [] : [...routers.keys()]);
  return without(named, [...known, AGENT_REGISTRY]).filter((it) => routers.get(it) ?? true);
}

/** `barred` are the tokens and routers that must not be called under cover of a payment. */
function coinPayments(limits: Limits, barred: string[], target: Target): Derived<Rule> {
  const [{ recipients, contracts }, maxValue] = [limits, coinCapOf(limits)];
  if (maxValue === 0n) return { rules: [], stricter: [] };
  const rule: Rule = { name: "Pay the coin", to: recipients, maxValue, emptyCalldata: true };
  if (target.seesEmptyCalldata) return { rules: [rule], stricter: [] };
  // The rest holds with any calldata, since a token's functions revert when they are sent the coin.
  if (recipients) return { rules: [{ ...rule, pays: true, to: without(recipients, barred) }], stricter: [] };
  if (!contracts) return { rules: [{ ...rule, pays: true, notTo: barred }], stricter: [] };
  const reason = `${target.name} cannot tell a payment from a call to another contract, so the coin cannot be paid. List its payees in allow_recipients.`;
  return { rules: [], stricter: [{ field: "allow_contracts", reason }] };
}

const tokenPayments = (limits: Limits): Rule[] =>
  tokensByCap(limits).flatMap(({ tokens, cap }) => {
    const bounds = { ...among("to", limits.recipients), ...upTo("amount", cap) };
    return [
      call("Transfer a token", shapes.TRANSFER, tokens, bounds),
      // Only a token's transfer and approve are exempt from allow_contracts.
      call("Transfer a token from", shapes.TRANSFER_FROM, intersection([tokens, limits.contracts]), bounds),
    ];
  });

function contractCalls(limits: Limits, callable: string[], routers: string[]): Rule[] {
  const [others, maxValue] = [without(callable, routers), coinCapOf(limits)];
  return [
    ...tokensByCap(limits).map(({ tokens, cap }) =>
      call("Approve a contract", shapes.APPROVE, tokens, { ...among("spender", callable), ...upTo("amount", cap) }),
    ),
    { name: "Call a router", to: without(callable, others), maxValue },
    // It may be a token that the policy does not name as one.
    { name: "Call a listed contract", to: others, maxValue, notFunctions: shapes.TOKEN_FUNCTIONS },
  ];
}

const revocations = (limits: Limits): Rule[] =>
  [
    call("Revoke an allowance", shapes.APPROVE, limits.tokens, upTo("amount", 0n)),
    call("Revoke an operator", shapes.SET_OPERATOR, limits.tokens, { approved: { is: false } }),
    call("Revoke in Permit2", shapes.PERMIT2_APPROVE, [PERMIT2], {
      ...among("token", limits.tokens && without(limits.tokens, [NATIVE])),
      ...upTo("amount", 0n),
    }),
  ].map((rule) => ({ ...rule, free: true }));

function transactions(limits: Limits, source: Source, target: Target): Derived<Rule> {
  const [{ contracts, recipients, known }, { mayRun, allow, resolved }] = [limits, source];
  if (!limitsValue(limits) && !contracts && !allow.venues && !resolved.allow.actions)
    return { rules: [{ name: "Any transaction", to: null }], stricter: [] };
  const chains = limits.chains as ChainName[];
  const routers = routersOn(chains, source);
  const callable = callableOf(limits, routers, source);
  const paying = mayRun("evm.transfer", "payments.send");
  const coin = coinPayments(limits, without([...known, ...routers.keys()], [NATIVE, ...callable]), target);
  const registers = mayRun("erc8004.register") && chains.some(isMainnet) && allows(contracts, AGENT_REGISTRY);
  return {
    rules: [
      ...(paying ? [...coin.rules, ...tokenPayments(limits)] : []),
      ...contractCalls(limits, callable, [...routers.keys()]),
      ...(mayRun("token.approvals.revoke") ? revocations(limits) : []),
      ...(registers ? [call("Register an agent", shapes.REGISTER, [AGENT_REGISTRY], {})] : []),
    ],
    stricter: [
      ...(paying ? coin.stricter : []),
      ...noteIf(
        !contracts && recipients,
        "allow_recipients",
        "Swaps, bridges and other contract calls are refused, since a contract can pay anyone. Name those that you trust in allow_contracts.",
      ),
      ...noteIf(
        !contracts && !recipients,
        "allow_contracts",
        "Without this list, only the routers of the engine's venues are sure to be approved and called. List any other contract, with those routers.",
      ),
      ...noteIf(
        contracts?.length,
        "allow_contracts",
        "A listed token takes only transfer, transferFrom and approve, and another listed contract may be refused those. Name each token in allow_tokens.",
      ),
    ],
  };
}

function typedData(limits: Limits, { mayRun, account }: Source): Derived<Rule> {
  const authorizations = tokensByCap(limits).map(({ tokens, cap }) => ({
    ...{ name: "Authorize an x402 payment", typedData: shapes.AUTHORIZATION, to: tokens && without(tokens, [NATIVE]) },
    bounds: { ...among("from", [account]), ...among("to", limits.recipients), ...upTo("value", cap) },
  }));
  // A delegate call, or a refund of gas, can take all that a Safe holds.
  const bounds = { ...upTo("operation", 0n), ...upTo("gasPrice", 0n) };
  const [proposes, limited] = [mayRun("safe.propose"), limitsValue(limits) || !!limits.contracts];
  return {
    rules: [
      ...(mayRun("x402.prepare") ? authorizations : []),
      ...(proposes && !limited ? [{ name: "Propose to a Safe", to: null, typedData: shapes.SAFE_TX, bounds }] : []),
    ],
    stricter: noteIf(
      proposes && limited,
      "allow_actions",
      "safe.propose is refused, since the call inside a Safe proposal cannot be held to the lists and caps.",
    ),
  };
}

/** An empty list matches nothing, and a signer may reject it or read it as "any". */
const canMatch = ({ to, bounds = {} }: Rule): boolean =>
  to?.length !== 0 && Object.values(bounds).every((bound) => !("oneOf" in bound) || bound.oneOf.length > 0);

export function evmRules(limits: Limits, source: Source, target: Target): Derived<EvmRule> {
  const [calls, typed] = [transactions(limits, source, target), typedData(limits, source)];
  const rules = calls.rules.filter(canMatch);
  // The engine cancels a transaction, and fills a gap in the nonces, with an empty one to itself.
  if (rules.length > 0)
    rules.push({ name: "Cancel or fill a nonce", to: [source.account], maxValue: 0n, emptyCalldata: true, free: true });
  const chains = limits.chains as ChainName[];
  return {
    rules: [...rules, ...typed.rules.filter(canMatch)].map((rule) => ({ ...rule, chains })),
    stricter: [...calls.stricter, ...typed.stricter],
  };
}

/** Joins the rules that differ only in their chain, since signers limit how many there may be. */
export function joinChains(rules: EvmRule[]): EvmRule[] {
  const joined = new Map<string, EvmRule>();
  for (const { chains, ...rule } of rules) {
    const key = toPlainJson(rule);
    joined.set(key, { ...rule, chains: unique([...(joined.get(key)?.chains ?? []), ...chains]) });
  }
  return [...joined.values()];
}
