import { CHAIN_NAMES } from "../../../machines/evm/chains.ts";
import { ALL_CHAINS } from "../../../machines/transaction/networks.ts";
import type { Environment } from "../../core/variables.ts";
import { namesRpc, rpcVariableOf } from "../../packs/signing/settings.ts";

/** Where anvil listens unless it is told otherwise. */
const FORK_URL = "http://127.0.0.1:8545";

/**
 * The environment as Sato Kit's command reads it: `--rpc` stands for the RPC of every EVM chain, and the fork's signer
 * with no RPC at all means a local anvil. `undefined` where neither applies.
 */
export function withSatoKitRpc(env: Environment, rpc: string | undefined): Environment | undefined {
  const url = rpc ?? (env.SATO_SIGNER?.trim() && !namesRpc(ALL_CHAINS, env) ? FORK_URL : undefined);
  if (url === undefined) return undefined;
  return { ...env, ...Object.fromEntries(CHAIN_NAMES.map((chain) => [rpcVariableOf(chain), url])) };
}
