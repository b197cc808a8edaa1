import type { Address } from "../../machines/evm/chains.ts";
import { EngineError } from "../common/errors.ts";
import { compile, type CompileResult, type Rules } from "./compile.ts";
import type { Bound, EvmRule } from "./evm-rules.ts";
import { scaledDown, usdCapOf } from "./limits.ts";
import { abiOf, membersOf, type Abi, type Members, type Shape, type Struct } from "./shapes.ts";
import type { CompileOptions } from "./source.ts";
import type { Target } from "./target.ts";

type Addresses = { operator: "in" | "not in"; addresses: Address[] };
type Comparison = { operator: "<=" | "=="; value: string };
type Argument = { name: string } & (Comparison | { operator: "in"; values: string[] });

type TransactionCriterion =
  | ({ type: "evmAddress" } & Addresses)
  | { type: "ethValue"; operator: ">" | ">=" | "<="; ethValue: string }
  | { type: "netUSDChange"; operator: "<="; changeCents: number }
  | { type: "evmData"; abi: Abi; conditions: { function: string; params?: Argument[] }[] };

type TypedDataCriterion =
  | ({ type: "evmTypedDataVerifyingContract" } & Addresses)
  | {
      type: "evmTypedDataField";
      types: { types: Record<string, Members>; primaryType: string };
      conditions: ({ path: string } & (Addresses | Comparison))[];
    };

type CdpRule = { action: "accept" | "reject" } & (
  | { operation: "signEvmTransaction"; criteria: TransactionCriterion[] }
  | { operation: "signEvmTypedData"; criteria: TypedDataCriterion[] }
  | { operation: "signSolTransaction"; criteria: { type: "programId"; operator: "in"; programIds: string[] }[] }
);

/** The `policy` of `cdp.policies.createPolicy`. */
export interface CdpPolicyDocument {
  scope: "account";
  description: string;
  rules: CdpRule[];
}

const CDP: Target = { name: "CDP", seesChain: false, seesEmptyCalldata: false, hasPrices: true, solana: "programs" };
const RULES_MAX = 100;
const ADDRESSES_MAX = 300;

function tooLarge(what: string, most: number): never {
  throw new EngineError(
    "invalid_input",
    `This policy needs ${what}, and CDP takes ${most}. Compile it for one network, or name fewer tokens or fewer different caps.`,
  );
}

const addresses = (operator: Addresses["operator"], list: string[]): Addresses =>
  list.length > ADDRESSES_MAX
    ? tooLarge(`a list of ${list.length} addresses`, ADDRESSES_MAX)
    : { operator, addresses: list as Address[] };

const comparison = (bound: Exclude<Bound, { oneOf: string[] }>): Comparison =>
  "is" in bound ? { operator: "==", value: String(bound.is) } : { operator: "<=", value: String(bound.atMost) };

function calls(shape: Shape, bounds: EvmRule["bounds"] = {}): TransactionCriterion {
  const params = Object.entries(bounds).map(([name, bound]): Argument =>
    "oneOf" in bound ? { name, operator: "in", values: bound.oneOf } : { name, ...comparison(bound) },
  );
  const condition = { function: shape.name, ...(params.length > 0 && { params }) };
  return { type: "evmData", abi: abiOf(shape), conditions: [condition] };
}

/** CDP takes no rule without a criterion, so this one stands for "any". */
const ANY: TransactionCriterion = { type: "ethValue", operator: ">=", ethValue: "0" };

const sentTo = ({ to }: EvmRule): TransactionCriterion[] =>
  to ? [{ type: "evmAddress", ...addresses("in", to) }] : [];

function transactionRule(rule: EvmRule, changeCents: number | null): CdpRule {
  const criteria = sentTo(rule);
  if (rule.notTo?.length) criteria.push({ type: "evmAddress", ...addresses("not in", rule.notTo) });
  if (rule.pays) criteria.push({ type: "ethValue", operator: ">", ethValue: "0" });
  if (rule.maxValue !== undefined) criteria.push({ type: "ethValue", operator: "<=", ethValue: String(rule.maxValue) });
  if (rule.function) criteria.push(calls(rule.function, rule.bounds));
  if (changeCents !== null && !rule.free) criteria.push({ type: "netUSDChange", operator: "<=", changeCents });
  return { action: "accept", operation: "signEvmTransaction", criteria: criteria.length > 0 ? criteria : [ANY] };
}

function typedDataRule({ to, bounds = {} }: EvmRule, { name, fields }: Struct): CdpRule {
  const criteria: TypedDataCriterion[] = [
    {
      type: "evmTypedDataField",
      types: { types: { [name]: membersOf(fields) }, primaryType: name },
      conditions: Object.entries(bounds).map(([path, bound]) => ({
        path,
        ...("oneOf" in bound ? addresses("in", bound.oneOf) : comparison(bound)),
      })),
    },
  ];
  if (to) criteria.push({ type: "evmTypedDataVerifyingContract", ...addresses("in", to) });
  return { action: "accept", operation: "signEvmTypedData", criteria };
}

const reject = (criteria: TransactionCriterion[]): CdpRule => ({
  action: "reject",
  operation: "signEvmTransaction",
  criteria,
});

function write({ source, evm, solana }: Rules): CdpPolicyDocument {
  const usd = usdCapOf(source);
  const cents = usd === null ? null : Math.min(Number(scaledDown(usd, 2)), Number.MAX_SAFE_INTEGER);
  const rules: CdpRule[] = [
    // CDP documents both that the first match decides and that a reject outranks an accept. This order suits either.
    ...evm.flatMap((rule) => (rule.notFunctions ?? []).map((shape) => reject([...sentTo(rule), calls(shape)]))),
    ...evm.map((rule) => (rule.typedData ? typedDataRule(rule, rule.typedData) : transactionRule(rule, cents))),
    ...solana
      .filter((rule) => rule.kind === "programs")
      .map(({ programs }): CdpRule => ({
        action: "accept",
        operation: "signSolTransaction",
        criteria: [{ type: "programId", operator: "in", programIds: programs }],
      })),
  ];
  if (rules.length > RULES_MAX) tooLarge(`${rules.length} rules`, RULES_MAX);
  // CDP takes no policy without a rule, and refuses whatever no rule accepts.
  const description = `stp policy for ${source.account.slice(0, 10)}`;
  return { scope: "account", description, rules: rules.length > 0 ? rules : [reject([ANY])] };
}

/** Compiles a policy file's JSON into a Coinbase CDP account policy. */
export const compileCdpPolicy = (policy: unknown, options: CompileOptions): CompileResult<CdpPolicyDocument> =>
  compile(policy, options, CDP, write);
