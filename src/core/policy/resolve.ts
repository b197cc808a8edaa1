import { parseAmount, type Parsed } from "../../../machines/amount.ts";
import { digestOf } from "../../common/digest.ts";
import { EngineError, messageOf, plainText } from "../../common/errors.ts";
import { toolNameOf } from "../find-action.ts";
import type { Amounts, ResolvedPolicy } from "./evaluate.ts";
import type { PackPolicy, Policy } from "./schema.ts";

/** The names that a policy may use. */
export interface KnownNames {
  actions: string[];
  /** Of the packs that move value. */
  packs: PackPolicy[];
}

const DECIMALS_MAX = 38;

function invalid(key: string, typed: string | number, why: string): never {
  throw new EngineError("not_configured", `The policy is not valid: ${key}: "${plainText(String(typed))}" ${why}.`);
}

/** The first pack's reading of a name, or every pack's reason when none can read it. */
function firstOf<T>(key: string, typed: string, readings: Parsed<T>[], otherwise: string): T {
  const failures = readings.flatMap((reading) => (reading.ok ? [] : reading));
  const likeliest = failures.filter(({ recognized }) => recognized);
  const reasons = [...new Set((likeliest.length > 0 ? likeliest : failures).map(({ reason }) => reason))];
  return firstParsed(readings) ?? invalid(key, typed, reasons.join("; or it ") || otherwise);
}

const firstParsed = <T>(readings: (Parsed<T> | undefined)[]): T | undefined =>
  readings.flatMap((reading) => (reading?.ok ? [reading.value] : []))[0];

function assetIn(key: string, typed: string, { packs }: KnownNames): { name: string; decimals: number } {
  const parsed = packs.flatMap((pack) => pack.parseAsset?.(typed) ?? []);
  const listed = packs.flatMap(({ assets }) => assets ?? []);
  if (!parsed.some(({ ok }) => ok) && listed.includes(typed.trim()))
    return { name: typed.trim(), decimals: DECIMALS_MAX };
  return firstOf(
    key,
    typed,
    parsed,
    `is not an asset of this engine's packs, which have: ${listed.join(", ") || "none"}`,
  );
}

function recipientIn(typed: string, policy: Policy, { packs }: KnownNames): string {
  const parsed = packs.flatMap((pack) => pack.parseRecipient?.(typed, policy) ?? []);
  const anyText = parsed.length < packs.length ? [{ ok: true as const, value: typed.trim() }] : [];
  return firstOf("allow_recipients", typed, [...parsed, ...anyText], "cannot be paid by this engine's packs");
}

function capsIn(
  key: "max_per_operation" | "max_per_day" | "approval_above",
  policy: Policy,
  known: KnownNames,
): Amounts {
  const amounts = new Map<string, string>();
  for (const [typedName, typed] of Object.entries(policy[key] ?? {})) {
    const { name, decimals } = assetIn(key, typedName, known);
    const amount = /^\s*0\s*$/.test(String(typed)) ? { ok: true as const, value: "0" } : parseAmount(typed, decimals);
    if (amounts.has(name)) invalid(key, typedName, "is given twice");
    amounts.set(name, amount.ok ? amount.value : invalid(`${key}.${plainText(typedName)}`, typed, amount.reason));
  }
  return Object.fromEntries(amounts);
}

/** A name that matches nothing would leave its cap or list without effect, so it is an error. */
export function resolvePolicy(policy: Policy, known: KnownNames): ResolvedPolicy {
  const action = (typed: string): string =>
    known.actions.find((id) => [id, toolNameOf(id)].includes(typed.trim())) ??
    invalid("allow_actions", typed, "is not an action");
  // Sato Kit writes an empty list for "anything", and its files keep their meaning.
  const listed = (list: string[] | undefined, spell: (typed: string) => string): string[] | null =>
    !list || (list.length === 0 && policy.schema === "sato.policy/v1") ? null : list.map(spell);
  return {
    file: policy,
    spell: {
      asset: (name) => firstParsed(known.packs.map((pack) => pack.parseAsset?.(name)))?.name ?? name.trim(),
      recipient: (name) => firstParsed(known.packs.map((pack) => pack.parseRecipient?.(name, policy))) ?? name.trim(),
    },
    digest: digestOf({ ...policy, broken: undefined }),
    broken: policy.broken,
    readOnly: policy.read_only,
    mainnet: policy.network === "mainnet",
    humanApproval: policy.human_approval,
    allow: {
      chains: listed(policy.allow_chains, (chain) => chain.trim().toLowerCase()),
      actions: listed(policy.allow_actions, action),
      assets: listed(policy.allow_assets, (typed) => assetIn("allow_assets", typed, known).name),
      recipients: listed(policy.allow_recipients, (typed) => recipientIn(typed, policy, known)),
    },
    maxPerOperation: capsIn("max_per_operation", policy, known),
    maxPerDay: capsIn("max_per_day", policy, known),
    approvalAbove: capsIn("approval_above", policy, known),
    alwaysNeedsPerson: (asset) => known.packs.some((pack) => pack.alwaysNeedsPerson && pack.parseAsset?.(asset).ok),
    maxUsdPerOperation: policy.max_usd_per_trade,
    maxUsdPerDay: policy.max_usd_per_day,
    allowUnknownPrice: policy.unknown_verdict === "allow",
  };
}

/** Gives the policy as it stands. One that has become invalid gives the last good one, marked `broken`. */
export function resolvedPolicySource(source: () => Policy, known: KnownNames): () => ResolvedPolicy {
  let last = resolvePolicy(source(), known);
  const { network } = last.file;
  return () => {
    const policy = source();
    // An open engine stays on its network whatever the file says. Accepting an edit from mainnet to testnet would drop
    // mainnet's approvals while real money still moves.
    if (policy.network !== network)
      return {
        ...last,
        broken: `The policy now says ${policy.network}, and this wallet is on ${network}. Change it back.`,
      };
    try {
      return policy === last.file ? last : (last = resolvePolicy(policy, known));
    } catch (error) {
      return { ...last, broken: messageOf(error) };
    }
  };
}
