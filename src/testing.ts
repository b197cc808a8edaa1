export {
  createDevnet,
  DroppedCall,
  serveDevnet,
  type Devnet,
  type DevnetOptions,
  type Fault,
  type Ledger,
} from "./devnet/index.ts";
export { conformance, type ConformanceOptions, type Verdict } from "./conformance/conformance.ts";
export { devnetClock, devnetServices } from "./config/embedded.ts";
export { Agent } from "./simulation/agent.ts";
export * as arbitraries from "./simulation/arbitraries.ts";
export type { Command, Model } from "./simulation/command.ts";
export { commands } from "./simulation/commands.ts";
export type { Goal } from "./simulation/goals.ts";
export * as invariants from "./simulation/invariants.ts";
export { play, simulate, type Failure, type Simulation } from "./simulation/simulate.ts";
export { Stage, Violation, type Setting } from "./simulation/stage.ts";
export { emptyTally, type Tally } from "./simulation/tally.ts";
