export {
  createDevnet,
  DroppedCall,
  serveDevnet,
  type Devnet,
  type DevnetOptions,
  type Fault,
  type Ledger,
} from "./devnet/index.ts";
export { devnetClock, devnetServices } from "./config/embedded.ts";
export { Agent, emptyTally, type Goal, type Tally } from "./simulation/agent.ts";
export * as arbitraries from "./simulation/arbitraries.ts";
export { commands, type Command, type Model } from "./simulation/commands.ts";
export * as invariants from "./simulation/invariants.ts";
export { play, simulate, type Failure, type Simulation } from "./simulation/simulate.ts";
export { Stage, Violation, type Setting } from "./simulation/stage.ts";
