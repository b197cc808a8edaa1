import { z } from "zod";
import { EngineError, parseOrExplain, plainText } from "../../common/errors.ts";
import { NESTING_MAX, parseShallow } from "../../common/nesting.ts";

export const envelopeSchema = z.looseObject({ op: z.string().max(100), chain: z.string().max(100).optional() });
type Body = Record<string, unknown>;

export function requestIn(text: string): unknown {
  try {
    return parseShallow(text);
  } catch (error) {
    const fault = error instanceof RangeError ? `nested more than ${NESTING_MAX} deep` : "not JSON";
    throw new EngineError("invalid_input", `The request is ${fault}.`);
  }
}

/** Other names that SAT20's adapters take for a field, by action or for all. */
const ALIASES: Record<string, Record<string, string>> = {
  "*": {
    channel: "channel_id",
    channel_point: "channel_id",
    assetName: "asset",
    feeRate: "fee_rate",
    request_id: "idempotency_key",
    commitTxId: "commit_txid",
  },
  "stp.open": { amount: "amount_sats" },
  "stp.splicing_out": { to: "to_l1_address", address: "to_l1_address" },
  "stp.unlock": { address: "to" },
  "stp.transaction": { transaction_id: "reservation_id" },
};

/** These change nothing where an action has no use for them. The wallet has its own Core Node, whatever `server` says. */
const HARMLESS = [
  "op",
  "chain",
  "server",
  "expires_at",
  "broadcast",
  "idempotency_key",
  "channel_id",
  "fee_rate",
  "memo",
  "reason",
  "more",
  "purpose",
];

const isEmpty = (value: unknown): boolean =>
  value === "" || value === null || (Array.isArray(value) && value.length === 0);
const rateSchema = z.union([z.number(), z.string()]);
const feePolicySchema = z.union([
  rateSchema,
  z.strictObject({ fee_rate: rateSchema }).transform((it) => it.fee_rate),
  z.strictObject({ feeRate: rateSchema }).transform((it) => it.feeRate),
]);

export function actionFor({ op, broadcast }: z.infer<typeof envelopeSchema>): string {
  if (op === "stp.punish_broadcast" || (op === "stp.punish_build" && broadcast === true)) return "stp.punish";
  return op === "stp.sweep_build" && broadcast === true ? "stp.sweep" : op;
}

function respelt(action: string, name: string, value: unknown): [string, unknown] | null {
  if (name === "fee_policy" && /^(auto|default|normal)$/.test(String(value))) return null;
  if (name === "fee_policy")
    return [
      "fee_rate",
      parseOrExplain(
        feePolicySchema,
        value,
        "invalid_input",
        'fee_policy must be a rate in sat/vB, {"fee_rate": rate} or "auto"',
      ),
    ];
  if (name === "force" && typeof value === "boolean") return ["mode", value ? "force" : "cooperative"];
  if (name === "network" && value === "btc_l1") return null;
  if (name === "asset" && typeof value === "string" && /^plain(:sats?)?$/i.test(value)) return [name, "sats"];
  if (name === "reservation_id" && typeof value === "number") return [name, String(value)];
  return [ALIASES[action]?.[name] ?? ALIASES["*"]?.[name] ?? name, value];
}

/** A request in the adapter contract's words, as the action's input. What is not understood is kept, to be refused. */
export function inputOf(action: string, body: Body, fields: string[]): Body {
  const input = new Map<string, unknown>();
  for (const entry of Object.entries(body).filter(([, value]) => !isEmpty(value))) {
    const [name = "", value] = respelt(action, ...entry) ?? [];
    if (value === undefined || (HARMLESS.includes(name) && !fields.includes(name))) continue;
    if (input.has(name) && input.get(name) !== value)
      throw new EngineError("invalid_input", `${plainText(name)} is given twice, with different values. Give it once.`);
    input.set(name, value);
  }
  return Object.fromEntries(input);
}
