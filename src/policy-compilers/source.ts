import { z } from "zod";
import { isMainnet } from "../../machines/evm/chains.ts";
import { ALL_CHAINS, isCluster, type AnyChain } from "../../machines/transaction/networks.ts";
import { EngineError, parseOrExplain } from "../common/errors.ts";
import type { ResolvedPolicy } from "../core/policy/evaluate.ts";
import { resolvePolicy } from "../core/policy/resolve.ts";
import { policySchemaOf } from "../core/policy/schema.ts";
import { packsOf, withBuiltInPacks, type PackOptions } from "../packs.ts";
import { parseEvmAddress, parseSolanaAddress } from "../packs/signing/addresses.ts";
import type { SigningPolicy } from "../packs/signing/policy.ts";

/** `packs` and `actions` are those of `createEngine`. They are needed only where the policy names keys or actions of your own. */
export interface CompileOptions extends PackOptions {
  /** The signer's account. An EVM address gives rules for EVM chains, and a Solana one for Solana. */
  address: string;
  /** Compile for this chain alone. */
  network?: AnyChain;
}

/** A policy as the engine reads it, for one account. */
export interface Source {
  account: string;
  onSolana: boolean;
  network: AnyChain | undefined;
  /** The account's chains on which the policy lets it sign. */
  chains: AnyChain[];
  file: SigningPolicy;
  /** The keys that the file gives, as opposed to defaults. */
  written: string[];
  resolved: ResolvedPolicy;
  /** The pack's lists. As with those of `resolved`, `null` allows anything. */
  allow: Record<"tokens" | "contracts" | "venues", string[] | null>;
  /** Whether the policy allows one of these actions, or one of the user's own, which could make any call. */
  mayRun: (...actions: string[]) => boolean;
}

const optionsSchema = z.object({
  address: z
    .string()
    .max(100)
    .transform((typed, context) => {
      const parsed = /^\s*0x/i.test(typed) ? parseEvmAddress(typed) : parseSolanaAddress(typed);
      if (!parsed.ok) context.addIssue(parsed.reason);
      return parsed.ok ? parsed.value : typed;
    }),
  network: z.enum(ALL_CHAINS).optional(),
});

export const isRealMoney = (chain: AnyChain): boolean => (isCluster(chain) ? chain === "solana" : isMainnet(chain));

export function sourceOf(policy: unknown, options: CompileOptions): Source {
  const { address, network } = parseOrExplain(optionsSchema, options, "invalid_input", "The options are not valid");
  const onSolana = !address.startsWith("0x");
  if (network && isCluster(network) !== onSolana)
    throw new EngineError("invalid_input", `address: ${address} is not an account on ${network}. Give one that is.`);

  // One file may serve several engines, so it is read with every pack that comes with the engine.
  const builtIn = withBuiltInPacks({}).packs ?? [];
  const own = options.packs?.filter(({ id }) => !builtIn.some((pack) => pack.id === id)) ?? [];
  const packs = packsOf({ packs: [...builtIn, ...own], actions: options.actions });
  const idsOf = (some: typeof builtIn): string[] => some.flatMap(({ actions }) => actions.map(({ id }) => id));
  const file = parseOrExplain(policySchemaOf(packs), policy, "not_configured", "The policy is not valid");
  const movers = packs.filter(({ actions }) => actions.some(({ kind }) => kind === "operation"));
  const resolved = resolvePolicy(file, { actions: idsOf(packs), packs: movers.map((pack) => pack.policy ?? {}) });
  // By id, since an imported action joins a built-in pack, and `payments.send` comes in a pack that is made for the others.
  const builtInIds = idsOf(packsOf({ packs: builtIn }));
  const ownActions = movers
    .flatMap(({ actions }) => actions)
    .flatMap(({ id, kind }) => (kind === "operation" && !builtInIds.includes(id) ? id : []));

  // Sato Kit writes an empty list for "anything".
  const listed = (list: string[] | undefined): string[] | null =>
    !list || (list.length === 0 && file.schema === "sato.policy/v1") ? null : list;
  const { allow_tokens, allow_contracts, allow_venues } = file as SigningPolicy;
  const { chains, actions } = resolved.allow;
  return {
    ...{ account: address, onSolana, network, resolved, file: file as SigningPolicy },
    written: Object.keys(policy as object),
    chains: (network ? [network] : ALL_CHAINS)
      .filter((chain) => isCluster(chain) === onSolana && (chains?.includes(chain) ?? true))
      // A fork keeps its real chain's id, so a rule for a fork would sign for real money.
      .filter((chain) => resolved.mainnet || !isRealMoney(chain)),
    allow: {
      tokens: listed(allow_tokens),
      contracts: listed(allow_contracts),
      venues: listed(allow_venues)?.flatMap((it) => (it === "direct" ? ["lifi", "jupiter"] : it)) ?? null,
    },
    mayRun: (...ids) => !actions || [...ids, ...ownActions].some((id) => actions.includes(id)),
  };
}
