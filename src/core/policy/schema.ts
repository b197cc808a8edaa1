import { z } from "zod";
import type { Parsed } from "../../../machines/amount.ts";
import type { Refusal } from "../../common/errors.ts";
import type { Environment } from "../variables.ts";

const DAY_S = 86_400;

const names = z.array(z.string().max(200)).max(200).optional();
const caps = z.record(z.string().max(200), z.union([z.string(), z.number()], "must be a decimal string")).default({});
const usd = z.number().positive().nullable().default(null);

/** A key of Sato Kit's that no loaded pack enforces. Only the value that asks for nothing is taken. */
const unenforced = (instead: string): z.ZodOptional =>
  z
    .union([z.null(), z.tuple([]), z.strictObject({})], `cannot be enforced by this engine's packs; ${instead}`)
    .optional();

const UNENFORCED = {
  allow_tokens: unenforced("use allow_assets"),
  max_per_trade: unenforced("use max_per_operation"),
  allow_contracts: unenforced("remove it"),
  allow_venues: unenforced("remove it"),
  max_slippage_bps: unenforced("remove it"),
  scan: unenforced("use allow_recipients"),
};

/** The keys that the core enforces, for every pack. */
const coreSchema = z.strictObject({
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
  approval_above: caps.unwrap().optional(),
  max_usd_per_trade: usd,
  max_usd_per_day: usd,
  unknown_verdict: z.enum(["refuse", "allow"]).default("refuse"),
  require_simulation: z.literal(true).optional(),
  intent_ttl_s: z.int().min(1).max(DAY_S).optional(),
});

/** How long an intent lasts, in seconds. A person may be hours from a terminal. */
export const intentTtlOf = ({ intent_ttl_s }: Pick<Policy, "intent_ttl_s">, waitsForPerson: boolean): number =>
  intent_ttl_s ?? (waitsForPerson ? DAY_S : 300);

// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- A zod shape with no keys.
export type NoKeys = {};

/** A policy as a user writes it. `Keys` are those that packs add. */
export type PolicyFile<Keys extends z.ZodRawShape = NoKeys> = z.input<typeof coreSchema> &
  Partial<Record<Exclude<keyof typeof UNENFORCED, keyof Keys>, unknown>> & { [Key in keyof Keys]?: z.input<Keys[Key]> };

/** A policy with its defaults. `broken` says what is wrong with the file now, when this is the last good one. */
export type Policy<Keys extends z.ZodRawShape = NoKeys> = z.output<typeof coreSchema> & {
  [Key in keyof Keys]: z.output<Keys[Key]>;
} & { broken?: string };

/** What a pack adds to the policy. */
export interface PackPolicy<Keys extends z.ZodRawShape = z.ZodRawShape> {
  /** Its own keys of the policy file. Each needs a default, or must be optional. */
  keys?: Keys;
  /** Enforces those keys on one of the pack's plans: at `prepare`, at `execute` and before each send. */
  check?(policy: Policy<Keys>, request: { action: string; plan: never }): Refusal[];
  /** Whether the policy, as it now is, leaves an intent that was not `live` without its proof of that. */
  isLive?(policy: Policy<Keys>, spending: { assets: string[] }): boolean;
  /** Whether real money in its assets needs a person whatever `approval_above` says. */
  alwaysNeedsPerson?: boolean;
  /** Its own ids for the core's rules, such as `allow_chains`. */
  ruleIds?: Record<string, string>;
  /** The price in USD of an asset whose price is fixed. `prices` is not asked about it. */
  fixedPrice?(asset: string): string | undefined;
  /** Whether an asset pays for gas. Where the engine has no `prices`, gas is left out of the caps in USD. */
  isGas?(asset: string): boolean;
  /** The assets that it moves, as lists and caps name them. */
  assets?: string[];
  /** In place of `assets`: the one spelling of an asset that the policy names, or why it is not one of the pack's. */
  parseAsset?(typed: string): Parsed<{ name: string; decimals: number }>;
  /** The one spelling of an address in `allow_recipients`. By default any text is one, as it is written. */
  parseRecipient?(typed: string, policy: Policy): Parsed<string>;
  /** Whether the engine must refuse to open without a policy file. */
  isRequired?(configuration: { env?: Environment }): boolean;
}

let latest: { added: z.ZodRawShape[]; schema: z.ZodType<Policy> } | undefined;

/** The latest is kept, because zod compiles a schema on its first use and a worker opens an engine for each job. */
export function policySchemaOf(packs: readonly { policy?: PackPolicy }[]): z.ZodType<Policy> {
  const added = packs.flatMap(({ policy }) => (policy?.keys ? [policy.keys] : []));
  if (latest?.added.length === added.length && added.every((keys, index) => keys === latest?.added[index]))
    return latest.schema;
  const schema = coreSchema.extend(Object.assign({}, UNENFORCED, ...added) as NoKeys);
  latest = { added, schema };
  return schema;
}

export const isCoreKey = (key: string): boolean => key in coreSchema.shape || key === "broken";
