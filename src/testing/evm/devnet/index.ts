import type { Address } from "viem";
import { BASE, BASE_TOKENS, OPTIMISM, OPTIMISM_TOKENS } from "./addresses.ts";
import { type EvmChain, startChain } from "./chain.ts";
import { deployBase, deployOptimism } from "./genesis.ts";
import { requireEvmPackages } from "./installed.ts";
import type { Surcharge } from "./pool.ts";
import { deploySafe } from "./safe.ts";
import { Relayer } from "./services/relayer.ts";
import { type SafeProposal, SafeService } from "./services/safe-service.ts";
import { type ServiceRequest, serveServices } from "./services/server.ts";
import { ZEROEX_API_KEY } from "./services/zero-ex.ts";

export { ACCOUNTS as EVM_ACCOUNTS, CONTRACTS as EVM_CONTRACTS } from "./addresses.ts";
export type { EvmChain } from "./chain.ts";
export { connectEvmDevnet } from "./control.ts";
export { type EvmFault, evmFaultSchema } from "./faults.ts";
export type { SafeProposal, ServiceRequest };

export interface EvmDevnetOptions {
  /** Starts with 10 ETH and 10,000 USDC on Base, and nothing on Optimism. */
  account: Address;
  /** Of Base's proxy, on 127.0.0.1. By default, any free one. */
  port?: number;
  /** The time between blocks: 500 by default. With null, only `mine` makes them. */
  blockMs?: number | null;
  /** `safe` is this many blocks behind the head, and `finalized` twice as many. 1 by default. */
  epochSlots?: number;
  /** In wei for each transaction. By default, a small L1 fee and no operator fee. */
  surcharge?: Surcharge;
  /** Also starts a chain with Optimism's id, for bridges to deliver on. */
  bridge?: boolean;
}

/** Base. The services' faults are set here too, and healing it also heals Optimism. */
export interface EvmDevnet extends EvmChain<Record<keyof typeof BASE_TOKENS, Address>> {
  account: Address;
  /** All that the engine needs in order to sign and send here. */
  env: Record<string, string>;
  optimism?: EvmChain<Record<keyof typeof OPTIMISM_TOKENS, Address>>;
  /** Every request that reached a hosted service. */
  requests: ServiceRequest[];
  /** What the Safe Transaction Service holds for a Safe, oldest first. */
  safeProposals: (safe: Address) => Promise<SafeProposal[]>;
  /** A real SafeL2 1.4.1, in a block of its own. */
  deploySafe: (owners: Address[], threshold: number) => Promise<Address>;
  close: () => Promise<void>;
}

/** Starts a chain with Base's id and contracts, and imitations of the hosted services around it, all on loopback. */
export async function createEvmDevnet(options: EvmDevnetOptions): Promise<EvmDevnet> {
  requireEvmPackages();
  const { account, port = 0, blockMs = 500, epochSlots = 1 } = options;
  const surcharge = options.surcharge ?? { l1Fee: 875_004_002n, operatorFee: 0n };
  const shared = { account, blockMs, epochSlots, surcharge };
  const running: { close: () => void | Promise<void> }[] = [];
  const keep = <Part extends (typeof running)[number]>(part: Part): Part => {
    running.push(part);
    return part;
  };
  const close = async (): Promise<void> => {
    for (const part of running.splice(0).reverse()) await part.close();
  };

  try {
    const base = keep(
      await startChain({
        ...shared,
        chainId: BASE,
        tokens: BASE_TOKENS,
        port,
        deploy: (anvil) => deployBase(anvil, surcharge, account),
      }),
    );
    const optimism = options.bridge
      ? keep(
          await startChain({
            ...shared,
            chainId: OPTIMISM,
            tokens: OPTIMISM_TOKENS,
            port: 0,
            deploy: (anvil) => deployOptimism(anvil, surcharge),
          }),
        )
      : undefined;
    const relayer = optimism && keep(new Relayer(base.sequencer, optimism.sequencer, base.faults));
    const context = { client: base.chain.client, faults: base.faults, relayer };
    const safeService = new SafeService(context);
    const requests: ServiceRequest[] = [];
    const services = keep(await serveServices(context, safeService, requests));
    const healBase = base.chain.heal;
    let safes = 0;
    // The proxy looks for `onBroadcast` on this very object, so it is extended and not copied.
    return Object.assign(base.chain, {
      account,
      env: {
        SATO_RPC_URL_BASE: base.chain.url,
        ...(optimism && { SATO_RPC_URL_OPTIMISM: optimism.chain.url }),
        SATO_SIGNER: "viem-local-fork",
        STP_LIFI_URL: services.url,
        STP_ZEROEX_URL: services.url,
        STP_SATO_URL: services.url,
        STP_SAFE_URL: services.url,
        ZEROEX_API_KEY,
      },
      requests,
      safeProposals: (safe: Address) => safeService.proposals(safe),
      async heal() {
        await Promise.all([healBase(), optimism?.chain.heal()]);
      },
      optimism: optimism?.chain,
      deploySafe: (owners: Address[], threshold: number) => deploySafe(base.sequencer, owners, threshold, safes++),
      close,
    });
  } catch (error) {
    await close();
    throw error;
  }
}
