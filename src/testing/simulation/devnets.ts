import type { Chain } from "./chain.ts";
import { runScenario, type RunResult, type Scenario } from "./run.ts";
import type { WorldOptions } from "./world.ts";

export type ChainName = "stp" | "evm" | "solana" | "shop";

/** Each run leaves accounts and blocks behind, which slow a devnet down. */
const RUNS_A_DEVNET = 60;

/** Each chain's libraries load only when it is named. The shop comes first, since it settles before its chains do. */
async function start(names: ChainName[], started: Chain[]): Promise<void> {
  const keep = <Started extends Chain>(chain: Started): Started => (started.unshift(chain), chain);
  const solana = names.includes("solana") ? keep(await (await import("./chains/solana.ts")).solanaChain()) : undefined;
  const evm = names.includes("evm") ? keep(await (await import("./chains/evm.ts")).evmChain()) : undefined;
  if (names.includes("stp")) keep(await (await import("./chains/stp.ts")).stpChain());
  if (!names.includes("shop")) return;
  const paying = [evm, solana].filter((it) => it !== undefined);
  keep(await (await import("./chains/shop.ts")).shopChain({ evm: evm?.devnet, solana: solana?.devnet }, paying));
}

/** The devnets that many runs share, one after another. */
export class Devnets {
  private readonly chains: Chain[] = [];
  private runs = 0;

  constructor(private readonly names: ChainName[]) {}

  /** The chains for one more run. */
  async next(): Promise<Chain[]> {
    if (this.runs++ % RUNS_A_DEVNET === 0) {
      await this.close();
      await start(this.names, this.chains);
    }
    return this.chains;
  }

  /** Runs a scenario on the next chains, and replaces them if it hangs. */
  async run(scenarioOn: (chains: Chain[]) => Scenario, configure?: WorldOptions["configure"]): Promise<RunResult> {
    const chains = await this.next();
    const result = await runScenario(chains, scenarioOn(chains), configure);
    if (result.hung) this.runs = 0;
    return result;
  }

  async close(): Promise<void> {
    for (const chain of this.chains.splice(0)) await chain.close();
  }
}
