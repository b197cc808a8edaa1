import { isDeepStrictEqual } from "node:util";
import type { AnyChain } from "../../machines/transaction/networks.ts";
import { listedToken } from "../../machines/transaction/tokens.ts";
import { policyKeys } from "../packs/stp/policy.ts";
import type { Source } from "./source.ts";
import { noteIf, type PolicyNote, type Target } from "./target.ts";

export interface Outcome {
  source: Source;
  target: Target;
  /** Those that the rules are for. */
  chains: AnyChain[];
  seesChain: boolean;
  /** Whether a rule lets a contract be called with calldata that the signer does not read. */
  callsContracts: boolean;
  /** Whether the rule for cancelling also lets the account call itself, where no other rule allows everything. */
  callsItself: boolean;
}

/** The keys that the rules are made from. Any other key is reported, whether or not this file has heard of it. */
const COMPILED = [
  ...["schema", "version", "network", "read_only", "allow_chains", "allow_actions", "allow_assets", "allow_tokens"],
  ...["allow_recipients", "allow_contracts", "allow_venues", "max_per_trade", "max_per_operation", "max_per_day"],
  ...["max_usd_per_trade", "max_usd_per_day"],
];

const APPROVAL = "A signer cannot see whether a person approved.";
const REASONS: Record<string, string> = {
  human_approval: APPROVAL,
  approval_above: APPROVAL,
  intent_ttl_s: "A signer sees no intent, and a signed transaction does not expire with one.",
  max_slippage_bps: "Slippage is measured against a quote, which a signer does not see.",
  require_simulation: "A signer cannot see whether a transaction was simulated.",
  scan: "The scan needs earlier payees and tokens' symbols, which a signer does not have.",
  unknown_verdict: "A signer does not know which assets the engine has a price for.",
};

function otherKeys({ file, written }: Source): PolicyNote[] {
  // An intent expires whether or not the file says when.
  return Object.entries({ ...file, intent_ttl_s: true }).flatMap(([field, value]: [string, unknown]) => {
    if (COMPILED.includes(field)) return [];
    if (field in (policyKeys.keys ?? {}))
      return noteIf(written.includes(field), field, "It applies to STP channels, for which this signer does not sign.");
    const empty = [undefined, null, false, {}].some((it) => isDeepStrictEqual(it, value));
    // For a key of unknown meaning, even an empty value may be a limit.
    const reported = !empty || (written.includes(field) && !(field in REASONS));
    return noteIf(reported, field, REASONS[field] ?? "No rule is compiled for this key. Only the engine enforces it.");
  });
}

function entriesByKey({ file, resolved, allow }: Source): Record<string, string[]> {
  return {
    ...{ allow_assets: resolved.allow.assets ?? [], allow_recipients: resolved.allow.recipients ?? [] },
    ...{ allow_tokens: allow.tokens ?? [], allow_contracts: allow.contracts ?? [] },
    max_per_trade: Object.keys(file.max_per_trade),
    max_per_operation: Object.keys(resolved.maxPerOperation),
    max_per_day: Object.keys(resolved.maxPerDay),
  };
}

const chainOf = (entry: string, chains: AnyChain[]): AnyChain | undefined =>
  chains.find((chain) => entry.startsWith(`${chain}:`));

const otherChains = ({ source, chains }: Outcome): PolicyNote[] =>
  Object.entries(entriesByKey(source)).flatMap(([field, entries]) => {
    const left = entries.filter((it) => !chainOf(it, chains));
    return noteIf(left.length, field, `These are on no chain that the document is for: ${left.join(", ")}.`);
  });

function chainNotes({ source: { resolved }, target, chains, seesChain, callsContracts }: Outcome): PolicyNote[] {
  const blind = `${target.name} cannot see the chain of what it only signs`;
  return [
    ...noteIf(
      !seesChain,
      "allow_chains",
      `${blind}, so the rules for ${chains.join(", ")} hold on every chain. Keep no money at this address on another.`,
    ),
    ...noteIf(!seesChain && !resolved.mainnet, "network", `${blind}, so these rules also sign for real money.`),
    ...noteIf(resolved.mainnet, "network", `On mainnet the engine asks a person. ${APPROVAL}`),
    ...noteIf(callsContracts && resolved.allow.chains, "allow_chains", "A bridge's destination is not seen."),
  ];
}

function listNotes({ source, target, callsContracts, callsItself }: Outcome): PolicyNote[] {
  const { resolved, allow, onSolana } = source;
  const unseen = "What a contract does with the coin or the allowance that it is given is not seen";
  return [
    ...noteIf(
      resolved.allow.actions,
      "allow_actions",
      "A signer sees no action. It signs every request of a kind that the allowed actions make.",
    ),
    ...noteIf(allow.venues, "allow_venues", "Only the engine's own routers are judged, and venues can share one."),
    ...noteIf(callsContracts && resolved.allow.recipients, "allow_recipients", `${unseen}: it may pay anyone.`),
    ...noteIf(
      onSolana && resolved.allow.recipients,
      "allow_recipients",
      "The rent of a new token account is paid whoever owns it.",
    ),
    ...noteIf(callsContracts && allow.tokens, "allow_tokens", `${unseen}: it may buy any token.`),
    ...noteIf(callsContracts && resolved.allow.assets, "allow_assets", `${unseen}: it may buy any token.`),
    ...noteIf(
      !onSolana && !target.seesEmptyCalldata && allow.contracts && resolved.allow.recipients,
      "allow_contracts",
      `${target.name} cannot require empty calldata, so a payment of the coin to a listed recipient may also call it.`,
    ),
    ...noteIf(
      callsItself,
      "address",
      `${target.name} cannot require empty calldata, so the account may call itself. If it has code, as under EIP-7702, that gets past every list and cap. Use an account with none.`,
    ),
  ];
}

function capNotes({ source, target, chains, callsContracts }: Outcome): PolicyNote[] {
  const { file, resolved, onSolana } = source;
  const entries = entriesByKey(source);
  const assetsOf = (field: string): { asset: string; listed: boolean }[] =>
    (entries[field] ?? []).flatMap((asset) => {
      const chain = chainOf(asset, chains);
      return chain ? { asset, listed: !!listedToken(chain, asset.slice(chain.length + 1)) } : [];
    });
  const inOwnUnit = ["max_per_operation", "max_per_day"].filter((field) => entries[field]?.length);
  const inUsd = (["max_usd_per_trade", "max_usd_per_day"] as const).filter((field) => file[field] !== null);
  const here = [...["max_per_trade", ...inOwnUnit].filter((field) => assetsOf(field).length > 0), ...inUsd];
  const each = (condition: unknown, fields: string[], reason: string): PolicyNote[] =>
    fields.flatMap((field) => noteIf(condition, field, reason));
  return [
    ...each(
      true,
      here.filter((field) => field.endsWith("_day")),
      "No running total is kept. Each request is held to the whole day's cap.",
    ),
    ...each(
      true,
      here.filter((field) => field !== "max_per_trade"),
      "Network fees and rent are not counted, and nothing bounds them.",
    ),
    ...each(
      true,
      inUsd,
      target.hasPrices && !onSolana
        ? `Listed stablecoins count at 1 USD. Other assets count at ${target.name}'s prices, only in mainnet transactions, and not in typed data.`
        : "Only listed stablecoins are capped, at 1 USD. Give other assets a cap in max_per_trade.",
    ),
    ...each(callsContracts, here, "Each approval is capped, but a contract can also spend an older, larger one."),
    ...each(
      onSolana && target.solana === "instructions",
      here,
      `${target.name} holds each instruction to the cap, and a transaction may have several.`,
    ),
    ...each(!resolved.allow.assets, inOwnUnit, `Sending an asset that is not named needs a person. ${APPROVAL}`),
    ...inOwnUnit.flatMap((field) => {
      const unlisted = assetsOf(field).flatMap(({ asset, listed }) => (listed ? [] : asset));
      const reason = `The decimals of ${unlisted.join(", ")} are not known. Such a token is held to max_per_trade, and refused without it.`;
      return noteIf(unlisted.length, field, reason);
    }),
  ];
}

/** What the engine enforces and the rules do not. Rules that sign nothing leave no gap in a key that they were made from. */
export const notCompiled = (outcome: Outcome, signs: boolean): PolicyNote[] => [
  ...otherKeys(outcome.source),
  ...otherChains(outcome),
  ...(signs ? [chainNotes, listNotes, capNotes].flatMap((notes) => notes(outcome)) : []),
];
