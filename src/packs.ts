import { CHAIN_NAMES } from "../machines/evm/chains.ts";
import { CLUSTER_NAMES } from "../machines/solana/clusters.ts";
import { EngineError } from "./common/errors.ts";
import type { OpenCore } from "./core/open.ts";
import type { Pack } from "./core/pack.ts";
import { paymentsFor } from "./core/payments/pack.ts";
import { packOfAction, type OwnAction, type PackAction, type WalletChain } from "./packs/custom-action.ts";
import { policySource } from "./core/policy/source.ts";
import { evm } from "./packs/evm/index.ts";
import { namesRpc } from "./packs/signing/settings.ts";
import type { StpConfiguration } from "./packs/stp/config/services.ts";
import { namesWallet } from "./packs/stp/config/settings.ts";
import type { StpContext } from "./packs/stp/context.ts";
import { solana } from "./packs/solana/index.ts";
import { x402 } from "./packs/x402/index.ts";
import { chainOf } from "./packs/stp/chain-name.ts";
import { stp } from "./packs/stp/index.ts";
import { L1_LOCK, WALLET_LOCK } from "./packs/stp/plan.ts";
import { isStpAction } from "./packs/stp/reports/reporter.ts";

/** The options that say what an engine can do. Export and replay take the same. */
export interface PackOptions<
  Packs extends readonly Pack[] = readonly Pack[],
  Own extends readonly OwnAction[] = readonly OwnAction[],
> {
  /** By default `stp()`, with `evm()`, `solana()` and `x402()` where the environment names their RPCs. */
  packs?: Packs;
  /** Actions of your own, beside those of the packs. */
  actions?: Own;
}

/** By id, since a setup module has its own copy of this package. */
export const stpAmong = (packs: readonly Pack[]): Pack | undefined => packs.find((pack) => pack.id === "stp");

/** The STP pack's context, where the engine has that pack. */
export async function stpContextOf(core: OpenCore): Promise<StpContext | undefined> {
  const pack = stpAmong(core.registry.packs);
  return pack && ((await core.contextOf(pack)) as StpContext);
}

export async function requireStp(core: OpenCore): Promise<StpContext> {
  const context = await stpContextOf(core);
  if (context) return context;
  throw new EngineError(
    "not_configured",
    "This is about an STP wallet, and the engine has none. Add stp() to its packs.",
  );
}

/** A replay needs no connection, so by default it can run the machines of every pack that comes with the engine. */
export const withBuiltInPacks = (options: PackOptions): PackOptions => ({
  ...options,
  packs: options.packs ?? [stp(), evm(), solana(), x402()],
});

/** STP, and each other pack that the environment configures. */
function defaultPacks(options: StpConfiguration): Pack[] {
  const signing = [
    ...(namesRpc(CHAIN_NAMES, options.env) ? [evm()] : []),
    ...(namesRpc(CLUSTER_NAMES, options.env) ? [solana()] : []),
  ];
  if (signing.length === 0) return [stp()];
  const all: Pack[] = [stp(), ...signing, x402()];
  // With no wallet STP has only its embedded devnet, which cannot serve a policy for a public network.
  return namesWallet(options) || policySource(options, all)().network === "devnet" ? all : all.slice(1);
}

function withActions(packs: readonly Pack[], added: PackAction[]): readonly Pack[] {
  return added.reduce((all, { pack: id, action }) => {
    if (!all.some((pack) => pack.id === id))
      throw new EngineError("not_configured", `The action ${action.id} needs the ${id} pack. Add ${id}() to packs.`);
    return all.map((pack) => (pack.id === id ? { ...pack, actions: [...pack.actions, action] } : pack));
  }, packs);
}

export function packsOf(options: PackOptions & StpConfiguration): Pack[] {
  const { packs = defaultPacks(options), actions = [] } = options;
  const walletChain: WalletChain = ({ network }) =>
    stpAmong(packs) && { chain: chainOf(network), locks: [WALLET_LOCK, L1_LOCK] };
  const all = [
    ...withActions(
      packs,
      actions.filter((it) => "pack" in it),
    ),
    ...actions.flatMap((it) => ("pack" in it ? [] : packOfAction(it, walletChain))),
  ];
  const reserved = all
    .flatMap((pack) => (pack.id === "stp" ? [] : ((pack as Partial<Pack>).actions ?? [])))
    .find(({ id }) => isStpAction(id));
  if (reserved)
    throw new EngineError(
      "not_configured",
      `The action "${reserved.id}" needs an id outside stp. and wallet., such as shop.pay.`,
    );
  return [...all, ...paymentsFor(all)];
}
