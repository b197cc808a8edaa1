import manifest from "../../../package.json" with { type: "json" };
import type { Pack } from "../../core/pack.ts";
import type { AnyEngine } from "../../engine.ts";
import type { SigningPolicy } from "../../packs/signing/policy.ts";

/** The packs that have Sato Kit's actions and a signer. */
export const signingPacksOf = ({ core }: AnyEngine): Pack[] =>
  core.registry.packs.filter(({ id }) => ["evm", "solana"].includes(id));

/** The kind of the first signer. Connecting one of these packs contacts nothing. */
export async function signerKindOf(engine: AnyEngine): Promise<string | null> {
  for (const pack of signingPacksOf(engine)) {
    const { signer } = (await engine.core.contextOf(pack)) as { signer?: { kind?: string } };
    if (signer) return signer.kind ?? "custom";
  }
  return null;
}

export function networkOf({ core }: AnyEngine): string {
  const { network } = core.policy().file;
  return network === "devnet" ? "fork" : network;
}

/** The answer of Sato Kit's `status` tool. Its nightly results are on a public host, so only `stp doctor --online` has them. */
export async function kitStatus(engine: AnyEngine, tools: string[]): Promise<object> {
  const policy = engine.core.policy().file as SigningPolicy;
  const { allow_chains = [], allow_venues = [], intent_ttl_s, unknown_verdict, human_approval } = policy;
  const { max_usd_per_trade, max_usd_per_day, max_slippage_bps } = policy;
  const caps = Object.entries({ max_usd_per_trade, max_usd_per_day, max_slippage_bps }).filter(([, it]) => it !== null);
  return {
    kit_version: manifest.version,
    network: networkOf(engine),
    signer: (await signerKindOf(engine)) ?? "none",
    policy: { allow_chains, allow_venues, intent_ttl_s, unknown_verdict, human_approval, ...Object.fromEntries(caps) },
    status_source: "unreachable",
    tools: tools.map((name) => ({ name, result: "unknown" })),
  };
}
