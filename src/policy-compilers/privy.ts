import { toHex } from "viem";
import { CHAINS } from "../../machines/evm/chains.ts";
import { PROGRAMS } from "../../machines/solana/clusters.ts";
import { compile, type CompileResult, type Rules } from "./compile.ts";
import type { Bound, EvmRule } from "./evm-rules.ts";
import type { Allowed } from "./limits.ts";
import { abiOf, membersOf, type Abi, type Members, type Shape, type Struct } from "./shapes.ts";
import { FEE_PROGRAMS, type SolanaRule } from "./solana-rules.ts";
import type { CompileOptions } from "./source.ts";
import type { Target } from "./target.ts";

type Field =
  | { field_source: "ethereum_transaction"; field: "to" | "value" | "chain_id" }
  | { field_source: "ethereum_calldata"; field: string; abi: Abi }
  | { field_source: "ethereum_typed_data_domain"; field: "chainId" | "verifyingContract" }
  | {
      field_source: "ethereum_typed_data_message";
      field: string;
      typed_data: { primary_type: string; types: Record<string, Members> };
    }
  | { field_source: "solana_program_instruction"; field: "programId" }
  | { field_source: "solana_system_program_instruction"; field: "instructionName" | `Transfer.${"to" | "lamports"}` }
  | {
      field_source: "solana_token_program_instruction";
      field: "instructionName" | `TransferChecked.${"mint" | "destination" | "amount"}`;
    };

type Condition = Field & { operator: "eq" | "in" | "gt" | "lte"; value: string | string[] };

interface PrivyRule {
  name: string;
  method: "eth_signTransaction" | "eth_signTypedData_v4" | "signTransaction" | "*";
  action: "ALLOW" | "DENY";
  conditions: Condition[];
}

/** The body of `privy.policies().create`. */
export interface PrivyPolicyDocument {
  version: "1.0";
  name: string;
  chain_type: "ethereum" | "solana";
  rules: PrivyRule[];
}

const PRIVY: Target = {
  ...{ name: "Privy", seesChain: true, seesEmptyCalldata: false, hasPrices: false },
  solana: "instructions",
};
const VALUES_MAX = 100;

function among(field: Field, list: Allowed): Condition[] {
  if (!list) return [];
  const [only, ...more] = list;
  const isOne = only !== undefined && more.length === 0;
  return [isOne ? { ...field, operator: "eq", value: only } : { ...field, operator: "in", value: list }];
}

const atMost = (field: Field, cap: bigint | undefined, spell: (cap: bigint) => string = String): Condition[] =>
  cap === undefined ? [] : [{ ...field, operator: "lte", value: spell(cap) }];

function within(field: Field, bound: Bound, spell?: (cap: bigint) => string): Condition[] {
  if ("atMost" in bound) return atMost(field, bound.atMost, spell);
  return among(field, "oneOf" in bound ? bound.oneOf : [String(bound.is)]);
}

const transaction = (field: "to" | "value" | "chain_id"): Field => ({ field_source: "ethereum_transaction", field });
const above = (value: bigint | undefined): Condition[] =>
  value === undefined ? [] : [{ ...transaction("value"), operator: "gt", value: toHex(value) }];
const idsOf = ({ chains }: EvmRule): string[] => chains.map((chain) => String(CHAINS[chain].id));

const calls = (...shapes: Shape[]): Condition[] =>
  among(
    { field_source: "ethereum_calldata", field: "function_name", abi: abiOf(...shapes) },
    shapes.map(({ name }) => name),
  );

const argumentsOf = (shape: Shape, bounds: EvmRule["bounds"] = {}): Condition[] =>
  Object.entries(bounds).flatMap(([name, bound]) =>
    within({ field_source: "ethereum_calldata", field: `${shape.name}.${name}`, abi: abiOf(shape) }, bound, toHex),
  );

function transactionRules(rule: EvmRule): PrivyRule[] {
  const { name, to, notTo, notFunctions } = rule;
  const on = (action: PrivyRule["action"], targets: Allowed, ...more: Condition[][]): PrivyRule => ({
    name: action === "ALLOW" ? name : `${name}, but not`,
    method: "eth_signTransaction",
    action,
    conditions: [among(transaction("chain_id"), idsOf(rule)), among(transaction("to"), targets), ...more].flat(),
  });
  const pays = rule.pays ? above(0n) : [];
  const calldata = rule.function ? [calls(rule.function), argumentsOf(rule.function, rule.bounds)] : [];
  // Privy's viem account leaves out a value of zero, which an ALLOW with a condition on the value might not match. The
  // DENY has the ALLOW's own conditions, so it catches all of the excess however Privy reads those.
  const [capped, tooMuch] = rule.pays
    ? [atMost(transaction("value"), rule.maxValue, toHex), []]
    : [[], above(rule.maxValue)];
  return [
    on("ALLOW", to, pays, capped, ...calldata),
    ...(tooMuch.length > 0 ? [on("DENY", to, tooMuch, ...calldata)] : []),
    // Privy has no "not in", and a DENY outranks every ALLOW.
    ...(notTo?.length ? [on("DENY", notTo, pays)] : []),
    ...(notFunctions ? [on("DENY", to, calls(...notFunctions))] : []),
  ];
}

/** A condition matches only a request with exactly its types, and clients differ on whether they send the domain's. */
function typedDataRules(rule: EvmRule, { name, fields, domain }: Struct): PrivyRule[] {
  const own = { [name]: membersOf(fields) };
  const field_source = "ethereum_typed_data_domain";
  return [own, { EIP712Domain: membersOf(domain), ...own }].map((types) => ({
    ...{ name: rule.name, method: "eth_signTypedData_v4", action: "ALLOW" },
    conditions: [
      ...among({ field_source, field: "chainId" }, idsOf(rule)),
      ...among({ field_source, field: "verifyingContract" }, rule.to),
      ...Object.entries(rule.bounds ?? {}).flatMap(([field, bound]) =>
        within(
          { field_source: "ethereum_typed_data_message", field, typed_data: { primary_type: name, types } },
          bound,
        ),
      ),
    ],
  }));
}

/** Privy signs a transaction when a rule allows each of its instructions. */
function instructionRule(rule: SolanaRule): PrivyRule {
  const allow = (name: string, ...conditions: Condition[][]): PrivyRule => ({
    ...{ name, method: "signTransaction", action: "ALLOW" },
    conditions: conditions.flat(),
  });
  if (rule.kind === "programs")
    return allow(
      "Call a program",
      among({ field_source: "solana_program_instruction", field: "programId" }, rule.programs),
    );
  if (rule.kind === "sol") {
    const field_source = "solana_system_program_instruction";
    return allow(
      "Transfer SOL",
      among({ field_source, field: "instructionName" }, ["Transfer"]),
      among({ field_source, field: "Transfer.to" }, rule.to),
      atMost({ field_source, field: "Transfer.lamports" }, rule.cap),
    );
  }
  const field_source = "solana_token_program_instruction";
  return allow(
    "Transfer a token",
    among({ field_source, field: "instructionName" }, ["TransferChecked"]),
    among({ field_source, field: "TransferChecked.mint" }, rule.mints),
    among({ field_source, field: "TransferChecked.destination" }, rule.to),
    atMost({ field_source, field: "TransferChecked.amount" }, rule.cap),
  );
}

function withSupportingPrograms(rules: SolanaRule[]): SolanaRule[] {
  if (rules.every(({ kind }) => kind === "programs")) return rules;
  const accounts = rules.some(({ kind }) => kind === "token") ? [PROGRAMS.associatedToken] : [];
  return [...rules, { kind: "programs", programs: [...FEE_PROGRAMS, ...accounts] }];
}

/** A list that is too long for one condition is shared among several rules, which together match the same requests. */
function split(rule: PrivyRule): PrivyRule[] {
  const long = rule.conditions.find(({ value }) => Array.isArray(value) && value.length > VALUES_MAX);
  if (!long) return [rule];
  return [long.value.slice(0, VALUES_MAX), long.value.slice(VALUES_MAX)].flatMap((value) =>
    split({ ...rule, conditions: rule.conditions.map((it) => (it === long ? { ...it, value } : it)) }),
  );
}

function write({ source, evm, solana }: Rules): PrivyPolicyDocument {
  const rules = [
    ...evm.flatMap((rule) => (rule.typedData ? typedDataRules(rule, rule.typedData) : transactionRules(rule))),
    ...withSupportingPrograms(solana).map(instructionRule),
  ]
    .flatMap(split)
    .map((rule, index) => ({ ...rule, name: `${index + 1}. ${rule.name}` }));
  return {
    version: "1.0",
    name: `stp policy for ${source.account.slice(0, 10)}`,
    chain_type: source.onSolana ? "solana" : "ethereum",
    rules: rules.length > 0 ? rules : [{ name: "Sign nothing", method: "*", action: "DENY", conditions: [] }],
  };
}

/** Compiles a policy file's JSON into a Privy wallet policy. */
export const compilePrivyPolicy = (policy: unknown, options: CompileOptions): CompileResult<PrivyPolicyDocument> =>
  compile(policy, options, PRIVY, write);
