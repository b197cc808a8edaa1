/* eslint-disable @typescript-eslint/no-explicit-any -- The documents are read as JSON, without the compilers' types. */
import { decodeFunctionData, getAddress, type AbiFunction } from "viem";
import { SYSTEM, type EvmTransaction, type Instruction, type Request, type TypedData } from "./requests.ts";

// Each signer's policy engine, as its maker documents it. Nothing here comes from the compilers, and whatever an
// evaluator does not know is an error, not a refusal.

export type Evaluator = (document: any, account: string) => (request: Request) => boolean;

function unknown(what: string): never {
  throw new Error(`The evaluator does not know ${what}.`);
}

const text = (value: unknown): string => (/^0x/.test(String(value)) ? String(value).toLowerCase() : String(value));

function compare(left: unknown, operator: string, right: any): boolean {
  if (left === undefined) return false;
  const equal = (it: string) => (typeof left === "bigint" ? left === BigInt(it) : text(left) === text(it));
  if (["==", "eq"].includes(operator)) return equal(right);
  if (operator === "in") return right.some(equal);
  if (operator === "not in") return !right.some(equal);
  const difference = BigInt(left as bigint) - BigInt(right);
  if (["<=", "lte"].includes(operator)) return difference <= 0n;
  if ([">", "gt"].includes(operator)) return difference > 0n;
  return operator === ">=" ? difference >= 0n : unknown(operator);
}

const decoded = new Map<string, Record<string, unknown>>();

/** `function_name`, and each argument as `function.name`. Calldata that does not fit the ABI has no fields. */
function decode(abi: AbiFunction[], { data }: EvmTransaction): Record<string, unknown> {
  const key = data + JSON.stringify(abi);
  if (decoded.has(key)) return decoded.get(key)!;
  const fields: Record<string, unknown> = {};
  try {
    const { functionName, args = [] } = decodeFunctionData({ abi, data });
    fields.function_name = functionName;
    abi
      .find(({ name }) => name === functionName)!
      .inputs.forEach(({ name }, at) => (fields[`${functionName}.${name}`] = args[at]));
  } catch {
    // It is another function's.
  }
  decoded.set(key, fields);
  return fields;
}

const messageOf = (request: TypedData, primaryType: string, types: object): TypedData["message"] =>
  request.primaryType === primaryType && JSON.stringify(request.types) === JSON.stringify(types) ? request.message : {};

function cdpCriterion(it: any, request: any): boolean {
  switch (it.type) {
    case "ethValue":
      return compare(request.value, it.operator, it.ethValue);
    case "evmAddress":
      return compare(request.to, it.operator, it.addresses);
    case "netUSDChange":
      return request.cents === undefined || compare(request.cents, it.operator, it.changeCents);
    case "evmData": {
      const fields = decode(it.abi, request);
      return it.conditions.every(
        ({ function: name, params = [] }: any) =>
          fields.function_name === name &&
          params.every((param: any) =>
            compare(fields[`${name}.${param.name}`], param.operator, param.values ?? param.value),
          ),
      );
    }
    case "evmTypedDataVerifyingContract":
      return compare(request.domain.verifyingContract, it.operator, it.addresses);
    case "evmTypedDataField": {
      const message = messageOf(request, it.types.primaryType, it.types.types);
      return it.conditions.every((on: any) => compare(message[on.path], on.operator, on.addresses ?? on.value));
    }
    case "programId":
      return request.instructions.every(({ program }: Instruction) => compare(program, it.operator, it.programIds));
    default:
      return unknown(it.type);
  }
}

const CDP_OPERATIONS = {
  ...{ transaction: "signEvmTransaction", typedData: "signEvmTypedData" },
  ...{ hash: "signEvmHash", solana: "signSolTransaction" },
};

/** The first rule whose criteria all hold decides, and without one the request is rejected. */
export const cdp: Evaluator =
  ({ rules }) =>
  (request) =>
    rules.find(
      ({ operation, criteria }: any) =>
        operation === CDP_OPERATIONS[request.kind] && criteria.every((it: any) => cdpCriterion(it, request)),
    )?.action === "accept";

function privyField({ field_source, field, abi, typed_data }: any, subject: any): unknown {
  const { name, program, to, mint, amount } = subject;
  switch (field_source) {
    case "ethereum_transaction":
      // Privy's viem account leaves out a value of zero, and a condition on a field that is absent does not hold.
      return { to, value: subject.value || undefined, chain_id: BigInt(subject.chainId) }[field as string];
    case "ethereum_calldata":
      return decode(abi, subject)[field];
    case "ethereum_typed_data_domain":
      return subject.domain[field];
    case "ethereum_typed_data_message":
      return messageOf(subject, typed_data.primary_type, typed_data.types)[field];
    case "solana_program_instruction":
      return program;
    case "solana_system_program_instruction":
      return program === SYSTEM
        ? { instructionName: name, [`${name}.to`]: to, [`${name}.lamports`]: amount }[field]
        : undefined;
    case "solana_token_program_instruction":
      if (!program.startsWith("Token")) return undefined;
      return { instructionName: name, [`${name}.destination`]: to, [`${name}.mint`]: mint, [`${name}.amount`]: amount }[
        field
      ];
    default:
      return unknown(field_source);
  }
}

const PRIVY_METHODS = {
  ...{ transaction: "eth_signTransaction", typedData: "eth_signTypedData_v4" },
  ...{ hash: "secp256k1_sign", solana: "signTransaction" },
};

/** A DENY outranks an ALLOW, and without either the request is denied. On Solana each instruction is judged alone. */
export const privy: Evaluator =
  ({ rules }) =>
  (request) =>
    (request.kind === "solana" ? request.instructions : [request]).every((subject) => {
      const matching = rules.filter(
        ({ method, conditions }: any) =>
          ["*", PRIVY_METHODS[request.kind]].includes(method) &&
          conditions.every((it: any) => compare(privyField(it, subject), it.operator, it.value)),
      );
      return matching.length > 0 && matching.every(({ action }: any) => action === "ALLOW");
    });

type Expression = (scope: any) => any;

/** A request lacks what a condition reads, which fails that policy and no other. */
const MISSING = Symbol("missing");
const present = (value: unknown) => {
  if (value === undefined) throw MISSING;
  return value;
};

const typed = (left: unknown, right: unknown, type = typeof left): true =>
  (typeof left === type && typeof right === type) || unknown(`how to compare ${String(left)} with ${String(right)}`);

const OPERATORS: Record<string, (left: any, right: any) => boolean>[] = [
  { "||": (left, right) => typed(left, right, "boolean") && (left || right) },
  { "&&": (left, right) => typed(left, right, "boolean") && left && right },
  {
    "==": (left, right) => typed(left, right) && left === right,
    "!=": (left, right) => typed(left, right) && left !== right,
    "<=": (left, right) => typed(left, right, "bigint") && left <= right,
    in: (left, right) => typed(left, right[0]) && right.includes(left),
  },
];

/** Turnkey's grammar. Both sides of an operator are always evaluated. */
export function parseCondition(condition: string): Expression {
  const tokens = condition.match(/'[^']*'|\w+|&&|\|\||[=!<]=|\.\.|\S/g)!.reverse();
  const take = (token: string) => tokens.at(-1) === token && !!tokens.pop();
  const expect = (token: string) => take(token) || unknown(`${tokens.at(-1)} in place of ${token}`);

  function atom(): Expression {
    const token = tokens.pop()!;
    if (token === "(") {
      const inner = binary();
      expect(")");
      return inner;
    }
    if (token === "[") {
      const items = [binary()];
      while (take(",")) items.push(binary());
      expect("]");
      const list = items.map((item) => item({}));
      return () => list;
    }
    if (/^[a-z]/.test(token)) return (scope) => present(scope[token]);
    const literal = token.startsWith("'") ? token.slice(1, -1) : BigInt(token);
    return () => literal;
  }

  function member(of: Expression): Expression {
    const name = tokens.pop()!;
    if (!take("(")) return (scope) => present(of(scope)[name]);
    if (name === "count" && expect(")")) return (scope) => BigInt(of(scope).length);
    const method = { all: "every", any: "some", filter: "filter" }[name] ?? unknown(name);
    const [item, , predicate] = [tokens.pop()!, expect(","), binary(), expect(")")];
    return (scope) => of(scope)[method]((it: unknown) => predicate({ ...scope, [item]: it }));
  }

  function index(of: Expression): Expression {
    const [start, end] = [atom()({}), take("..") ? Number(atom()({})) : undefined];
    expect("]");
    if (end === undefined) return (scope) => present(of(scope)[start]);
    return (scope) => present(of(scope).length < end ? undefined : of(scope).slice(Number(start), end));
  }

  function access(of = atom()): Expression {
    return take(".") ? access(member(of)) : take("[") ? access(index(of)) : of;
  }

  function binary(level = 0): Expression {
    const operators = OPERATORS[level];
    if (!operators) return access();
    let result = binary(level + 1);
    while (Object.hasOwn(operators, tokens.at(-1) ?? "")) {
      const [left, apply, right] = [result, operators[tokens.pop()!]!, binary(level + 1)];
      result = (scope) => apply(left(scope), right(scope));
    }
    return result;
  }

  const whole = binary();
  return tokens.length === 0 ? whole : unknown(`what follows at ${tokens.at(-1)}`);
}

const SPL_TAGS: Record<string, string> = { Transfer: "03", Approve: "04", SetAuthority: "06", TransferChecked: "0c" };

function turnkeyScope(request: Request): object {
  const signs = (type: string, encoding?: string) => ({
    action: "SIGN",
    type: `ACTIVITY_TYPE_${type}_V2`,
    params: { encoding },
  });
  if (request.kind === "hash") return { activity: signs("SIGN_RAW_PAYLOAD", "PAYLOAD_ENCODING_HEXADECIMAL") };
  if (request.kind === "typedData") {
    const { domain, primaryType, message } = request;
    const value = (it: unknown) => (typeof it === "string" ? text(it) : BigInt(it as number));
    const eip_712 = {
      primary_type: primaryType,
      domain: { chain_id: BigInt(domain.chainId), verifying_contract: text(domain.verifyingContract) },
      message: Object.fromEntries(Object.entries(message).map(([key, it]) => [key, value(it)])),
    };
    return { activity: signs("SIGN_RAW_PAYLOAD", "PAYLOAD_ENCODING_EIP712"), eth: { eip_712 } };
  }
  const activity = signs("SIGN_TRANSACTION");
  if (request.kind === "transaction") {
    const { chainId, to, value, data, delegates } = request;
    const tx = { chain_id: BigInt(chainId), to: text(to), value, data, type: delegates ? "TYPE_4" : "TYPE_2" };
    return { activity, eth: { tx } };
  }
  const transfers = (of: RegExp) =>
    request.instructions
      .filter(({ name, program }) => name.startsWith("Transfer") && of.test(program))
      .map(({ name, to, amount, mint }) => ({ to, amount, token_mint: name === "TransferChecked" ? mint : "" }));
  const instructions = request.instructions.map(({ program, name }) => ({
    program_key: program,
    instruction_data_hex: `${SPL_TAGS[name] ?? "ff"}00`,
  }));
  const tx = {
    instructions,
    transfers: transfers(/^1+$/),
    spl_transfers: transfers(/^Token/),
    address_table_lookups: [],
  };
  return { activity, solana: { tx } };
}

/** A DENY outranks an ALLOW, and without either the request is denied. */
export function turnkey({ policies }: any, account: string, user?: string): (request: Request) => boolean {
  const wallet_account = { address: account.startsWith("0x") ? getAddress(account) : account };
  const parsed = policies.map(({ effect, condition, consensus }: any) => ({
    effect,
    expressions: [condition, ...(consensus ? [consensus] : [])].map(parseCondition),
  }));
  return (request) => {
    const scope = { ...turnkeyScope(request), wallet_account, approvers: [{ id: user ?? "" }] };
    const matching = parsed.filter(({ expressions }: any) => {
      try {
        return expressions.every((it: Expression) => it(scope));
      } catch (error) {
        if (error === MISSING) return false;
        throw error;
      }
    });
    return matching.length > 0 && matching.every(({ effect }: any) => effect === "EFFECT_ALLOW");
  };
}
