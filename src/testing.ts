import type { EvmDevnet, EvmDevnetOptions } from "./testing/evm/devnet/index.ts";
import type { SolanaDevnet, SolanaDevnetOptions } from "./testing/solana/devnet/index.ts";
import type { Shop, ShopOptions } from "./testing/x402/devnet/index.ts";

export {
  createDevnet,
  DroppedCall,
  serveDevnet,
  type Devnet,
  type DevnetOptions,
  type Fault,
  type Ledger,
} from "./testing/stp/devnet/index.ts";
export { conformance, type ConformanceOptions, type Verdict } from "./testing/stp/conformance/conformance.ts";
export { devnetClock, devnetServices } from "./packs/stp/config/embedded.ts";
export { Agent } from "./testing/stp/simulation/agent.ts";
export * as arbitraries from "./testing/stp/simulation/arbitraries.ts";
export type { Command, Model } from "./testing/stp/simulation/command.ts";
export { commands } from "./testing/stp/simulation/commands.ts";
export type { Goal } from "./testing/stp/simulation/goals.ts";
export * as invariants from "./testing/stp/simulation/invariants.ts";
export { play, simulate, type SimulationFailure, type Simulation } from "./testing/stp/simulation/simulate.ts";
export type { WorldConfig } from "./testing/stp/simulation/config.ts";
export { SimulatedWorld, Violation } from "./testing/stp/simulation/world.ts";
export { emptyStats, type Stats } from "./testing/stp/simulation/stats.ts";
export { simulatePacks, type PackSimulation, type PackSimulationOptions } from "./testing/simulation/simulate.ts";
export { enumerateFaults, type Enumeration, type EnumerationOptions } from "./testing/simulation/enumerate.ts";
export * as packInvariants from "./testing/simulation/invariants.ts";
export type { RunFacts } from "./testing/simulation/model.ts";
export type { EvmDevnet, EvmDevnetOptions, EvmFault } from "./testing/evm/devnet/index.ts";
export type { SolanaDevnet, SolanaDevnetOptions, SolanaFault } from "./testing/solana/devnet/index.ts";
export type { Shop, ShopFault, ShopOptions } from "./testing/x402/devnet/index.ts";

// Each of these is loaded only when it is started, since it needs its chain's libraries.

export const createEvmDevnet = async (options: EvmDevnetOptions): Promise<EvmDevnet> =>
  (await import("./testing/evm/devnet/index.ts")).createEvmDevnet(options);

export const createSolanaDevnet = async (options: SolanaDevnetOptions): Promise<SolanaDevnet> =>
  (await import("./testing/solana/devnet/index.ts")).createSolanaDevnet(options);

export const createShop = async (options: ShopOptions): Promise<Shop> =>
  (await import("./testing/x402/devnet/index.ts")).createShop(options);
