import { z } from "zod";
import { parseAmount } from "../../machines/model/amount.ts";
import { nameOf, parseAsset } from "../../machines/model/asset.ts";
import type { Limits } from "../../machines/model/move.ts";
import { parseAddress } from "../chain/addresses.ts";
import { EngineError, plainText } from "../errors.ts";
import { digestOf } from "../kit/digest.ts";
import type { Amounts, Mandate } from "../kit/mandate.ts";
import { toolNameOf } from "../kit/registry.ts";

const seconds = (fallback: number): z.ZodDefault<z.ZodNumber> => z.number().positive().max(604_800).default(fallback);
const blocks = (fallback: number): z.ZodDefault<z.ZodInt> => z.int().min(1).max(65_535).default(fallback);
const names = z.array(z.string().max(200)).max(200).default([]);
const caps = z.record(z.string().max(200), z.union([z.string(), z.number()], "must be a decimal string")).default({});
const usd = z.number().positive().nullable().default(null);

/** A key of Sato Kit's that means nothing here. Only the value that asks for nothing is taken. */
const unenforced = (instead: string): z.ZodOptional =>
  z.union([z.null(), z.tuple([]), z.strictObject({})], `cannot be enforced on Bitcoin; ${instead}`).optional();

export const policySchema = z.strictObject({
  schema: z.enum(["stp.policy/v1", "sato.policy/v1"]),
  version: z.int().min(1).optional(),
  network: z
    .enum(["devnet", "fork", "testnet", "mainnet"])
    .default("devnet")
    .transform((network) => (network === "fork" ? "devnet" : network)),
  read_only: z.boolean().default(false),
  human_approval: z.boolean().default(false),
  allow_chains: names,
  allow_actions: names,
  allow_assets: names,
  allow_recipients: names,
  max_per_operation: caps,
  max_per_day: caps,
  max_usd_per_trade: usd,
  max_usd_per_day: usd,
  unknown_verdict: z.enum(["refuse", "allow"]).default("refuse"),
  require_simulation: z.literal(true).optional(),
  allow_tokens: unenforced("use allow_assets"),
  max_per_trade: unenforced("use max_per_operation"),
  allow_contracts: unenforced("remove it"),
  allow_venues: unenforced("remove it"),
  max_slippage_bps: unenforced("remove it"),
  scan: unenforced("use allow_recipients"),
  waive: z.array(z.enum(["state_backup", "peer_state"])).default([]),
  csv_delay: z
    .strictObject({ min: blocks(144), max: blocks(2016) })
    .refine(({ min, max }) => min <= max, "min must not be above max")
    .prefault({}),
  max_fee_rate: z.int().min(1).default(200),
  confirmations: z.int().min(1).max(100).optional(),
  intent_ttl_s: z.int().min(1).max(3600).default(300),
  timing: z
    .strictObject({
      request_timeout_s: seconds(130),
      settle_s: seconds(300),
      poll_s: seconds(5),
      stale_s: seconds(21_600),
    })
    .prefault({}),
});
export type PolicyInput = z.input<typeof policySchema>;
export type Policy = z.output<typeof policySchema>;

export const limitsOf = ({ network, waive, csv_delay, max_fee_rate, confirmations, timing }: Policy): Limits => ({
  network,
  waive,
  csvDelayMin: csv_delay.min,
  csvDelayMax: csv_delay.max,
  feeRateMax: max_fee_rate,
  confirmations: confirmations ?? (network === "mainnet" ? 3 : 1),
  requestTimeoutMs: Math.ceil(timing.request_timeout_s * 1000),
  settleMs: Math.ceil(timing.settle_s * 1000),
  pollMs: Math.ceil(timing.poll_s * 1000),
  staleMs: Math.ceil(timing.stale_s * 1000),
});

/** One name for an asset in lists, caps and prices. A Rune is the same whatever its spacers. */
export const policyNameOf = (asset: string): string => nameOf(asset).replaceAll("•", "");

/** What the policy may name beside Bitcoin's own. */
export interface Vocabulary {
  actions: string[];
  assets: string[];
  /** Whether some action pays addresses that are not Bitcoin's. */
  otherChains: boolean;
}

/** A name that matches nothing would leave its cap or list without effect, so it is an error. */
export function mandateOf(policy: Policy, known: Vocabulary): Mandate {
  const invalid = (key: string, typed: string | number, why: string): never => {
    throw new EngineError("not_configured", `The policy is not valid: ${key}: "${plainText(String(typed))}" ${why}.`);
  };
  const asset = (key: string, typed: string): string => {
    const parsed = parseAsset(typed);
    if (!parsed.ok) return known.assets.includes(typed) ? typed : invalid(key, typed, parsed.reason);
    return /^runes:f:\d/.test(parsed.value)
      ? invalid(key, typed, "is a Rune's id; use its name")
      : policyNameOf(parsed.value);
  };
  const capsIn = (key: "max_per_operation" | "max_per_day"): Amounts => {
    const amounts = new Map<string, string>();
    for (const [name, typed] of Object.entries(policy[key])) {
      const amount = /^\s*0\s*$/.test(String(typed))
        ? { ok: true as const, value: "0" }
        : parseAmount(typed, asset(key, name) === "sats" ? 0 : 38);
      if (amounts.has(asset(key, name))) invalid(key, name, "is given twice");
      amounts.set(
        asset(key, name),
        amount.ok ? amount.value : invalid(`${key}.${plainText(name)}`, typed, amount.reason),
      );
    }
    return Object.fromEntries(amounts);
  };
  const recipient = (typed: string): string => {
    const place = parseAddress(typed, policy.network);
    return place.ok
      ? place.value.address
      : known.otherChains
        ? typed.trim()
        : invalid("allow_recipients", typed, place.reason);
  };
  const action = (typed: string): string =>
    known.actions.find((id) => [id, toolNameOf(id)].includes(typed.trim())) ??
    invalid("allow_actions", typed, "is not an action");
  return {
    digest: digestOf(policy),
    intentTtlMs: policy.intent_ttl_s * 1000,
    readOnly: policy.read_only,
    approval:
      policy.network === "mainnet"
        ? ["This moves real money, on mainnet."]
        : policy.human_approval
          ? ["The policy asks for human_approval."]
          : [],
    allow: {
      chains: policy.allow_chains.map((chain) => chain.trim().toLowerCase()),
      actions: policy.allow_actions.map(action),
      assets: policy.allow_assets.map((typed) => asset("allow_assets", typed)),
      recipients: policy.allow_recipients.map(recipient),
    },
    maxPerOperation: capsIn("max_per_operation"),
    maxPerDay: capsIn("max_per_day"),
    maxUsdPerOperation: policy.max_usd_per_trade,
    maxUsdPerDay: policy.max_usd_per_day,
    allowUnknownPrice: policy.unknown_verdict === "allow",
  };
}
