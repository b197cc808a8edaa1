import { toFunctionSelector } from "viem";
import { z } from "zod";
import { CHAINS } from "../../machines/evm/chains.ts";
import { PROGRAMS } from "../../machines/solana/clusters.ts";
import { parseOrExplain } from "../common/errors.ts";
import { shown } from "../packs/signing/addresses.ts";
import { compile, type CompileResult, type Rules } from "./compile.ts";
import type { Bound, EvmRule } from "./evm-rules.ts";
import { unique, type Allowed } from "./limits.ts";
import type { Shape, Struct } from "./shapes.ts";
import { FEE_PROGRAMS, TOKEN_PROGRAMS, type SolanaRule } from "./solana-rules.ts";
import type { CompileOptions } from "./source.ts";
import { noteIf, type Target } from "./target.ts";

export interface TurnkeyOptions extends CompileOptions {
  /** The id of the Turnkey user whose API key the agent holds. */
  user?: string;
}

/** The body of Turnkey's `createPolicies`. */
export interface TurnkeyPolicyDocument {
  policies: {
    policyName: string;
    effect: "EFFECT_ALLOW" | "EFFECT_DENY";
    condition: string;
    consensus?: string;
    notes: string;
  }[];
}

const TURNKEY: Target = {
  ...{ name: "Turnkey", seesChain: true, seesEmptyCalldata: true, hasPrices: false },
  solana: "transactions",
};

/** A larger literal has another type than the fields that it is compared with. */
const INT_MAX = 2n ** 127n - 1n;
const WORD_DIGITS = 64;
const SELECTOR_END = 10;

const all = (...terms: (string | string[])[]): string => terms.flat().join(" && ");
const any = (terms: string[]): string =>
  terms.length > 1 ? `(${terms.map((it) => `(${it})`).join(" || ")})` : all(terms);

function among(field: string, list: (string | number)[] | null): string[] {
  const literals = list?.map((it) => (typeof it === "string" ? `'${it}'` : it));
  if (!literals) return [];
  return [literals.length === 1 ? `${field} == ${literals.join()}` : `${field} in [${literals.join(", ")}]`];
}

const atMost = (field: string, cap: bigint | undefined): string[] =>
  cap === undefined ? [] : [`${field} <= ${cap < INT_MAX ? cap : INT_MAX}`];

const calldata = (start: number, end: number): string => `eth.tx.data[${start}..${end}]`;
const word = (hex: string): string => hex.replace("0x", "").padStart(WORD_DIGITS, "0");
const selectorOf = ({ name, fields }: Shape): string => toFunctionSelector(`${name}(${Object.values(fields).join()})`);

/**
 * Without an uploaded ABI, calldata is a string, and strings can only be equal or not. A word is at most the cap when it
 * is the cap, or has a smaller digit at the first place where the two differ.
 */
function wordAtMost(start: number, cap: bigint): string[] {
  const digits = cap.toString(16);
  const first = start + WORD_DIGITS - digits.length;
  const prefix = (length: number): string[] =>
    length > 0 ? among(calldata(first, first + length), [digits.slice(0, length)]) : [];
  const smaller = Array.from(digits).flatMap((digit, at) => {
    const below = Array.from({ length: parseInt(digit, 16) }, (_, it) => it.toString(16));
    return below.length > 0 ? all(prefix(at), among(calldata(first + at, first + at + 1), below)) : [];
  });
  const padding = first > start ? among(calldata(start, first), ["0".repeat(first - start)]) : [];
  return [...padding, any([...smaller, all(prefix(digits.length))])];
}

function argument({ fields }: Shape, name: string, bound: Bound): string[] {
  const start = SELECTOR_END + WORD_DIGITS * Object.keys(fields).indexOf(name);
  if ("atMost" in bound) return wordAtMost(start, bound.atMost);
  return among(calldata(start, start + WORD_DIGITS), ("oneOf" in bound ? bound.oneOf : ["0"]).map(word));
}

const idsOf = ({ chains }: EvmRule): number[] => chains.map((chain) => CHAINS[chain].id);

function transaction(rule: EvmRule): string {
  const { function: shape, bounds = {}, notFunctions = [] } = rule;
  const selector = calldata(0, SELECTOR_END);
  return all(
    among("eth.tx.chain_id", idsOf(rule)),
    // The other types carry blobs, or delegate the account to a contract.
    among("eth.tx.type", ["LEGACY", "TYPE_1", "TYPE_2"]),
    among("eth.tx.to", rule.to),
    atMost("eth.tx.value", rule.maxValue),
    rule.emptyCalldata ? among("eth.tx.data", ["", "0x"]) : [],
    notFunctions.map((it) => `${selector} != '${selectorOf(it)}'`),
    shape ? among(selector, [selectorOf(shape)]) : [],
    shape ? Object.entries(bounds).flatMap(([name, bound]) => argument(shape, name, bound)) : [],
  );
}

const typedData = (rule: EvmRule, { name }: Struct): string =>
  all(
    "activity.params.encoding == 'PAYLOAD_ENCODING_EIP712'",
    among("eth.eip_712.primary_type", [name]),
    among("eth.eip_712.domain.chain_id", idsOf(rule)),
    among("eth.eip_712.domain.verifying_contract", rule.to),
    Object.entries(rule.bounds ?? {}).flatMap(([key, bound]) => {
      const field = `eth.eip_712.message['${key}']`;
      if ("is" in bound) return `${field} == ${bound.is}`;
      return "oneOf" in bound ? among(field, bound.oneOf) : atMost(field, bound.atMost);
    }),
  );

const ofProgram = (programs: Allowed): string => all(among("i.program_key", programs));
const onlyPrograms = (programs: string[]): string => `solana.tx.instructions.all(i, ${ofProgram(programs)})`;
const instructionsOf = (programs: string[]): string => `solana.tx.instructions.filter(i, ${ofProgram(programs)})`;

/** The one instruction that can move value is a transfer that Turnkey has parsed, so nothing else rides along. */
function solanaTransaction(rule: SolanaRule): string {
  if (rule.kind === "programs") return onlyPrograms(rule.programs);
  const only = (transfers: string, ...limits: string[][]): string[] => [
    "solana.tx.address_table_lookups.count() == 0",
    `${transfers}.count() == 1`,
    ...[among("t.to", rule.to), atMost("t.amount", rule.cap), ...limits]
      .flat()
      .map((it) => `${transfers}.all(t, ${it})`),
  ];
  if (rule.kind === "sol")
    return all(
      onlyPrograms([...FEE_PROGRAMS, PROGRAMS.system]),
      `${instructionsOf([PROGRAMS.system])}.count() == 1`,
      only("solana.tx.transfers"),
    );
  return all(
    onlyPrograms([...FEE_PROGRAMS, ...TOKEN_PROGRAMS, PROGRAMS.associatedToken]),
    `${instructionsOf([PROGRAMS.associatedToken])}.count() <= 1`,
    `${instructionsOf(TOKEN_PROGRAMS)}.count() == 1`,
    // Only TransferChecked names its mint.
    `${instructionsOf(TOKEN_PROGRAMS)}.all(i, i.instruction_data_hex[0..2] == '0c')`,
    only("solana.tx.spl_transfers", among("t.token_mint", rule.mints)),
  );
}

const SOLANA_NAMES = { programs: "Call a program", sol: "Transfer SOL", token: "Transfer a token" };
const SIGN_TRANSACTION = "activity.type == 'ACTIVITY_TYPE_SIGN_TRANSACTION_V2'";
const SIGN_PAYLOAD = "activity.type == 'ACTIVITY_TYPE_SIGN_RAW_PAYLOAD_V2'";

function write({ source, evm, solana }: Rules, user: string | undefined): TurnkeyPolicyDocument {
  const account = shown(source.account);
  const policy = (name: string, effect: "EFFECT_ALLOW" | "EFFECT_DENY", ...terms: string[]) => ({
    policyName: `stp ${account}: ${name}`,
    effect,
    condition: all(among("wallet_account.address", [account]), terms),
    ...(user && { consensus: `approvers.any(user, user.id == '${user}')` }),
    notes: "Compiled by stp policy compile. Change the policy file and compile it again.",
  });
  const rules = [
    ...evm.map((rule) =>
      rule.typedData
        ? { name: rule.name, activity: SIGN_PAYLOAD, term: typedData(rule, rule.typedData) }
        : { name: rule.name, activity: SIGN_TRANSACTION, term: transaction(rule) },
    ),
    ...solana.map((it) => ({ name: SOLANA_NAMES[it.kind], activity: SIGN_TRANSACTION, term: solanaTransaction(it) })),
  ];
  // A term that reads what a request lacks can fail its whole policy, so each kind of request has a policy of its own.
  const policies = unique(rules.map(({ name }) => name)).map((name) => {
    const alike = rules.filter((rule) => rule.name === name);
    return policy(name, "EFFECT_ALLOW", ...unique(alike.map((it) => it.activity)), any(alike.map((it) => it.term)));
  });
  const nothing = policy("Sign nothing", "EFFECT_DENY", "activity.action == 'SIGN'");
  return { policies: policies.length > 0 ? policies : [nothing] };
}

const optionsSchema = z.object({ user: z.guid("must be a Turnkey user's id, which is a UUID").optional() });

/** Compiles a policy file's JSON into Turnkey policies for one wallet account. */
export function compileTurnkeyPolicy(policy: unknown, options: TurnkeyOptions): CompileResult<TurnkeyPolicyDocument> {
  const { user } = parseOrExplain(optionsSchema, options, "invalid_input", "The options are not valid");
  const result = compile(policy, options, TURNKEY, (rules) => write(rules, user));
  const anyUser = "No user was given, so these policies apply to every user of the organization. Give the agent's.";
  return { ...result, not_compiled: [...result.not_compiled, ...noteIf(!user, "user", anyUser)] };
}
