import { stubbed } from "./offline.ts";
import { AgentKit, ViemWalletProvider } from "@coinbase/agentkit";
import { spawnSync } from "node:child_process";
import { createWalletClient, http } from "viem";
import { base } from "viem/chains";
import { describe, expect, it, vi } from "vitest";
import { stpActionProvider } from "../../../src/surfaces/hosts/agentkit.ts";
import { sats, worldWithChannel } from "../../support/world.ts";

describe("the action provider in AgentKit", () => {
  it("prepares and executes once a person says yes, and adds no analytics to AgentKit's own", async () => {
    const world = await worldWithChannel({ chain: "mainnet" });
    const approve = vi.fn().mockReturnValueOnce(undefined).mockReturnValue(true);
    // AgentKit needs a wallet of its own. The engine's actions never use it.
    const wallet = createWalletClient({
      account: `0x${"11".repeat(20)}`,
      chain: base,
      transport: http("http://127.0.0.1"),
    });
    const kit = await AgentKit.from({
      walletProvider: new ViemWalletProvider(wallet),
      actionProviders: [stpActionProvider(world.engine, { approve })],
    });
    async function use(tool: string, input: object) {
      const { schema, invoke } = kit.getActions().find(({ name }) => name === tool)!;
      return JSON.parse(await invoke(schema.parse(input)));
    }
    const { intent_id } = (await use("stp_enter", sats(5_000))).result;
    expect([await use("execute", { intent_id }), await use("execute", { intent_id })]).toMatchObject([
      { error: { code: "approval_required" } },
      { result: { outcome: "confirmed" } },
    ]);
    expect([(await world.requests("stp.splicing_in")).received, stubbed]).toEqual([1, ["cca-lite.coinbase.com"]]);
  });

  it("type-checks there, as the plugin does in elizaOS and the importers do on real plugins", () => {
    const tsc = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "test/sdks/agents"], {
      encoding: "utf8",
    });
    expect([tsc.stdout, tsc.status]).toEqual(["", 0]);
  }, 300_000);
});
