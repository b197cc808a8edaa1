// Programs as their users write them. agentkit.sdk.ts runs tsc on this file.

import { AgentKit, erc20ActionProvider, type WalletProvider } from "@coinbase/agentkit";
import { AgentRuntime, type Character } from "@elizaos/core";
import { erc20, USDC } from "@goat-sdk/plugin-erc20";
import { evm } from "../../../src/evm.ts";
import { createEngine } from "../../../src/index.ts";
import { fromAgentKitProvider, stpActionProvider } from "../../../src/surfaces/hosts/agentkit.ts";
import { stpPlugin } from "../../../src/surfaces/hosts/eliza.ts";
import { fromGoatPlugin } from "../../../src/surfaces/hosts/goat.ts";

declare const walletProvider: WalletProvider;
declare const character: Character;

const fromAgentKit = fromAgentKitProvider(erc20ActionProvider(), { chain: "base" });
const fromGoat = await fromGoatPlugin(erc20({ tokens: [USDC] }), { chain: "base" });
const engine = await createEngine({ packs: [evm()], actions: [...fromAgentKit.actions, ...fromGoat.actions] });
const { intent_id, simulation } = await engine.prepare("goat.erc20.transfer", {});
export const results: [boolean, string | undefined] = [
  simulation.ok,
  (await engine.execute({ intent_id })).received?.amount,
];

await AgentKit.from({ walletProvider, actionProviders: [stpActionProvider(engine)] });
await AgentKit.from({ actionProviders: [erc20ActionProvider(), stpActionProvider(await createEngine())] });
new AgentRuntime({ character, plugins: [stpPlugin(engine)] });
