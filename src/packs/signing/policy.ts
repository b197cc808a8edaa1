import { z } from "zod";
import type { Parsed } from "../../../machines/amount.ts";
import { ALL_CHAINS } from "../../../machines/transaction/networks.ts";
import { addressPart, looksLike, type PolicySubject } from "../../../machines/transaction/subject.ts";
import { assetOf, coinOf, isStablecoin, listedToken } from "../../../machines/transaction/tokens.ts";
import { refusal, type Refusal } from "../../../machines/refusal.ts";
import { plainText } from "../../common/errors.ts";
import type { PackPolicy, Policy } from "../../core/policy/schema.ts";
import { parseAddress, parseQualified, parseToken } from "./addresses.ts";

const DECIMALS_MAX = 38;

function parseAsset(typed: string): Parsed<{ name: string; decimals: number }> {
  const parsed = parseQualified(typed, parseToken);
  if (!parsed.ok) return parsed;
  const { chain, address } = parsed.value;
  const decimals = listedToken(chain, address)?.decimals ?? DECIMALS_MAX;
  return { ok: true, value: { name: assetOf(parsed.value), decimals } };
}

function assetName(typed: string): Parsed<string> {
  const parsed = parseAsset(typed);
  return parsed.ok ? { ok: true, value: parsed.value.name } : parsed;
}

function addressName(typed: string): Parsed<string> {
  const parsed = parseQualified(typed, parseAddress);
  return parsed.ok ? { ok: true, value: `${parsed.value.chain}:${parsed.value.address}` } : parsed;
}

function spelt(parsed: Parsed<string>, typed: string, context: z.RefinementCtx): string {
  if (!parsed.ok) context.addIssue(`"${plainText(typed)}" ${parsed.reason}`);
  return parsed.ok ? parsed.value : typed;
}

const listOf = (parse: (typed: string) => Parsed<string>): z.ZodOptional<z.ZodType<string[], string[]>> =>
  z
    .array(z.string().transform((typed, context) => spelt(parse(typed), typed, context)))
    .max(200)
    .optional();

const baseUnitCaps = z
  .record(z.string().max(200), z.string().regex(/^\d{1,78}$/, "must be a string of digits, in base units"))
  .transform((caps, context) => {
    const entries = Object.entries(caps).map(([typed, cap]) => [spelt(assetName(typed), typed, context), cap] as const);
    if (new Map(entries).size < entries.length) context.addIssue("names one token in two ways; keep one");
    return Object.fromEntries(entries);
  });

const keys = {
  allow_tokens: listOf(assetName),
  allow_contracts: listOf(addressName),
  allow_venues: z
    .array(
      z
        .string()
        .trim()
        .toLowerCase()
        .pipe(z.enum(["uniswap", "lifi", "0x", "jupiter", "direct", "sato"])),
    )
    .max(200)
    .optional(),
  max_per_trade: baseUnitCaps.default({}),
  max_slippage_bps: z.int().min(0).max(5000).nullable().default(null),
  scan: z
    .strictObject({
      lookalike: z.enum(["refuse", "caution", "off"]).default("refuse"),
      token: z.enum(["refuse_not_canonical", "off"]).default("refuse_not_canonical"),
      payto_changed: z.enum(["caution", "refuse", "off"]).default("caution"),
      treasury_recipients: z.enum(["allowlist_only", "off"]).default("off"),
      hosted_check: z.literal(false, "cannot be enforced, since the engine calls no hosted scan").optional(),
    })
    .prefault({}),
};

export type SigningPolicyKeys = typeof keys;
export type SigningPolicy = Policy<SigningPolicyKeys>;

/** The entries of one of the core's lists that are on these chains, in their one spelling. */
const ownEntries = (list: string[], parse: (typed: string) => Parsed<string>): string[] =>
  list.map(parse).flatMap((parsed) => (parsed.ok ? parsed.value : []));

function listRefusals(policy: SigningPolicy, subject: PolicySubject): Refusal[] {
  const outside = (
    key: keyof SigningPolicy,
    rule: string,
    values: string[],
    allowed = policy[key] as string[],
  ): Refusal[] => {
    const written = policy[key] as string[] | undefined;
    // Sato Kit writes an empty list for "anything".
    if (!written || (written.length === 0 && policy.schema === "sato.policy/v1")) return [];
    return values
      .filter((it) => !allowed.includes(it))
      .map((it) => refusal(rule, allowed.join(", ") || "none", it, `${it} is not in the policy's ${key}.`));
  };
  const { networks, assets, outflows, contracts, venue } = subject;
  // Sato Kit calls LI.FI and Jupiter `direct`.
  const venues = (policy.allow_venues ?? []).flatMap((it) => (it === "direct" ? ["lifi", "jupiter"] : it));
  const chains = (policy.allow_chains ?? []).map((it) => it.trim().toLowerCase());
  // The core has judged the chain that pays and the assets that leave.
  const [others, bought] = [networks.slice(1).map(({ chain }) => chain), assets.filter((it) => !(it in outflows))];
  return [
    ...outside("allow_chains", "chain_allowlist", others, chains),
    ...outside("allow_assets", "allow_assets", bought, ownEntries(policy.allow_assets ?? [], assetName)),
    ...outside("allow_tokens", "token_allowlist", assets),
    ...outside("allow_contracts", "contract_allowlist", contracts),
    ...outside("allow_venues", "venue_allowlist", venue ? [venue] : [], venues),
  ];
}

function limitRefusals(
  { max_per_trade, max_slippage_bps }: SigningPolicy,
  { outflows, slippageBps }: PolicySubject,
): Refusal[] {
  const over = (rule: string, cap: string | number | null | undefined, value: bigint, what: string): Refusal[] =>
    cap === null || cap === undefined || value <= BigInt(cap)
      ? []
      : [refusal(rule, `${cap}`, value, `This comes to ${value} ${what}, and the policy's ${rule} is ${cap}.`)];
  return [
    ...Object.entries(outflows).flatMap(([asset, units]) =>
      over("max_per_trade", max_per_trade[asset], units, `base units of ${asset}`),
    ),
    ...over("max_slippage_bps", max_slippage_bps, BigInt(slippageBps ?? 0), "bps of slippage"),
  ];
}

/** The recipients that resemble a known address. One that the policy lists is the owner's own choice. */
function lookalikes(policy: SigningPolicy, { recipients, knownAddresses }: PolicySubject): Refusal[] {
  const allowed = ownEntries(policy.allow_recipients ?? [], addressName);
  const known = [...knownAddresses, ...allowed.map((it) => addressPart(it))];
  return recipients.flatMap((recipient) => {
    const address = addressPart(recipient);
    const original = known.includes(address) ? undefined : known.find((it) => looksLike(it, address));
    const message = `${address} looks like the known address ${original}, as a poisoned or mistyped address does. Check all of it.`;
    return original ? [refusal("recipient.lookalike", original, address, message)] : [];
  });
}

const payeeChanges = ({ formerPayee, recipients: [now = ""] }: PolicySubject): Refusal[] =>
  formerPayee
    ? [
        refusal(
          "payto_changed",
          formerPayee,
          now,
          `This seller was last paid at ${formerPayee}, and now asks for ${now}.`,
        ),
      ]
    : [];

/** The scan's findings whose key in the policy has this value. */
export const findings = (level: "refuse" | "caution", policy: SigningPolicy, subject: PolicySubject): Refusal[] => [
  ...(policy.scan.lookalike === level ? lookalikes(policy, subject) : []),
  ...(policy.scan.payto_changed === level ? payeeChanges(subject) : []),
];

function scanRefusals(policy: SigningPolicy, subject: PolicySubject): Refusal[] {
  const { token, treasury_recipients } = policy.scan;
  const unlistedTreasury =
    treasury_recipients === "allowlist_only" && subject.fromSafe && !policy.allow_recipients?.length;
  return [
    ...findings("refuse", policy, subject),
    ...(token === "off" ? [] : subject.imitations).map(({ asset, of }) =>
      refusal("token.not_canonical", of, asset, `${asset} has the symbol of ${of}, and is another contract.`),
    ),
    ...(unlistedTreasury ? subject.recipients : []).map((it) =>
      refusal("recipient.not_allowlisted", "none", it, `A Safe may pay only allow_recipients, and ${it} is not there.`),
    ),
  ];
}

const networkRefusals = ({ network }: SigningPolicy, { networks }: PolicySubject): Refusal[] =>
  networks
    .filter(({ kind }) => kind === "mainnet" && network !== "mainnet")
    .map(({ chain }) =>
      refusal(
        "network_mainnet_not_enabled",
        network,
        "mainnet",
        `The RPC for ${chain} is the real chain, or cannot prove that it is a fork. To move real money, set the policy's network to mainnet.`,
      ),
    );

const COINS = ALL_CHAINS.map((chain) => assetOf(coinOf(chain)));

/** The EVM, Solana and x402 packs share this, so that one file has one meaning under any of them. */
export const signingPolicy: PackPolicy<SigningPolicyKeys> = {
  keys,
  parseAsset,
  parseRecipient: addressName,
  ruleIds: { allow_chains: "chain_allowlist", allow_recipients: "recipient_allowlist" },
  fixedPrice: (asset) => (assetName(asset).ok && isStablecoin(asset) ? "1" : undefined),
  isGas: (asset) => COINS.includes(asset),
  check: (policy, { plan: { subject } }: { plan: { subject: PolicySubject } }) =>
    [networkRefusals, listRefusals, limitRefusals, scanRefusals].flatMap((rules) => rules(policy, subject)),
};
