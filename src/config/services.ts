import { EngineError } from "../errors.ts";
import { httpEndpoint, type Endpoint } from "../http.ts";
import type { Variables } from "./settings.ts";

/** Where the wallet, the two indexers and, optionally, the Core Node answer. */
export interface Services {
  wallet: Endpoint;
  l1: Endpoint;
  l2: Endpoint;
  coreNode?: Endpoint;
}

/** Reads are repeated, so they need not wait as long as a send may. */
const READ_TIMEOUT_MS_MAX = 30_000;

export function httpServices(walletUrl: string, variables: Variables, timeoutMs: () => number): Services {
  const { STP_L1_INDEXER_BASE: l1, STP_L2_INDEXER_BASE: l2, STP_CORE_NODE_URL: coreNode } = variables;
  if (!l1 || !l2) {
    const unset = [!l1 && "STP_L1_INDEXER_BASE", !l2 && "STP_L2_INDEXER_BASE"].filter(Boolean).join(" and ");
    throw new EngineError("not_configured", `Set ${unset}: the engine checks the wallet's word against both chains.`);
  }
  const reader = (url: string): Endpoint => httpEndpoint(url, () => Math.min(timeoutMs(), READ_TIMEOUT_MS_MAX));
  return {
    wallet: httpEndpoint(walletUrl, timeoutMs),
    l1: reader(l1),
    l2: reader(l2),
    coreNode: coreNode ? reader(coreNode) : undefined,
  };
}
