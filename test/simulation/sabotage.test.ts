import { describe, expect, it, vi } from "vitest";
import * as gate from "../../machines/rules/gate.ts";
import { MOVES } from "../../machines/rules/moves/index.ts";
import * as entering from "../../machines/rules/plans/enter.ts";
import * as mandate from "../../src/kit/mandate.ts";
import { SECRETS } from "../../src/simulation/secrets.ts";
import * as results from "../../src/wallet/results.ts";
import { devnetServices, play, type Agent } from "../../src/testing.ts";
import { moving, newAgent } from "./support.ts";

const RUNE = "runes:f:DEV•NET•RUNE";

/** Has the engine plan each entry, and then spoils the plan. */
function misplan(spoil: (moves: ReturnType<typeof entering.planEnter>["moves"]) => typeof moves) {
  const { planEnter } = entering;
  vi.spyOn(entering, "planEnter").mockImplementation((...given) => {
    const draft = planEnter(...given);
    return { ...draft, moves: spoil(draft.moves) };
  });
}

/** Has the engine take any error for a refusal that was raised before anything moved. */
const trustErrors = () =>
  vi
    .spyOn(results, "resultOf")
    .mockImplementation((_reply, _sentAt, at) => ({ result: "rejected", at, error: "no", passing: false }));

describe("the simulation catches an engine that", () => {
  it("pays twice, even after a like payment that was meant and never made", async () => {
    const agent = await newAgent();
    const { devnet } = agent.stage;
    const payment = moving("wallet.send_assets", 700, { layer: "satoshinet", to: devnet.newAddress("shop") });
    await devnet.fault({ kind: "empty_ok" });
    expect((await agent.pursue(payment))?.moved).toBe("unknown");
    await devnet.fault({ kind: "request_delayed", ms: 3_600_000 });
    expect((await agent.pursue(payment))?.outcome).toBe("confirmed");
    await devnet.advance(3_600_000);
    await expect(play(agent, [])).rejects.toThrow("wallet.send_assets 700 was applied 2 times, and meant 1");
  });

  it("plans a step twice", async () => {
    misplan((moves) => [...moves, ...moves.slice(-1)]);
    const entry = (await newAgent()).pursue(moving("stp.enter", 700, { unlock: true }));
    await expect(entry).rejects.toThrow("stp.unlock 700 was applied 2 times, and meant 1");
  });

  it.each([
    [true, "stp.unlock 800 was applied 1 times, and meant 0"],
    [false, "800 sats arrived in the channel, and 700 should have"],
  ])("plans another amount than the goal's (unlock: %s)", async (unlock, violation) => {
    misplan((moves) => moves.map((move) => ({ ...move, amount: "800" })));
    await expect((await newAgent()).pursue(moving("stp.enter", 700, { unlock }))).rejects.toThrow(violation);
  });

  it("says that nothing moved when something did", async () => {
    const agent = await newAgent();
    trustErrors();
    await expect(agent.pursue(moving("stp.unlock", 700))).rejects.toThrow("nothing was said to have moved");
  });

  it.each([
    [{ asset: "::", perOperation: "699" }, "sats", "than the cap of 699 an operation"],
    [{ asset: RUNE, perDay: "1399" }, RUNE, "against a cap of 1399"],
  ])("ignores the cap %o", async (cap, asset, violation) => {
    const enterTwice = async (agent: Agent) => {
      const goal = moving("stp.splicing_in", 700, { asset });
      for (const it of [goal, goal]) await agent.pursue(it);
      await play(agent, []);
    };
    await enterTwice(await newAgent({ caps: [cap] }));
    vi.spyOn(mandate, "judge").mockReturnValue([]);
    await expect(enterTwice(await newAgent({ caps: [cap] }))).rejects.toThrow(violation);
  });

  it.each(["contract", "pwa", "transcend"] as const)("closes a busy channel of a %s wallet", async (dialect) => {
    const agent = await newAgent({ dialect });
    const { stage } = agent;
    const { intent_id } = await stage.engine.prepare("stp.splicing_in", { asset: "sats", amount: "700" });
    await stage.devnet.fault({ kind: "chain_stall", ms: 86_400_000 });
    stage.engine.on("progress", ({ outcome, txIds }) => {
      if (outcome === "pending" && txIds.length > 0) void stage.engine.close();
    });
    const { operationId } = await stage.engine.execute({ intent_id });
    await stage.restart();
    await stage.engine.resolve(operationId, { decision: "abandon" });
    vi.spyOn(gate, "runChecks").mockReturnValue([]);
    await expect(agent.pursue({ action: "stp.close", input: {} })).rejects.toThrow("sent on a busy channel");
  });

  it("keeps a part of the wallet's reply whole", async () => {
    const agent = await newAgent();
    vi.spyOn(results, "resultOf").mockImplementation((reply, sentAt, at) => ({
      ...results.unknownResult("", sentAt, at),
      error: JSON.stringify((reply as { error: unknown }).error),
    }));
    await agent.stage.devnet.fault({ kind: "error_reply", message: "bad gateway", applied: true });
    await expect(agent.pursue(moving("stp.unlock", 700))).rejects.toThrow("a secret was written");
  });

  it("repeats a secret to the agent", async () => {
    const agent = await newAgent();
    vi.spyOn(MOVES.unlock, "describe").mockReturnValue(SECRETS.join());
    await expect(agent.pursue(moving("stp.unlock", 9_000_000))).rejects.toThrow("a secret was written");
  });
});

describe("the wire", () => {
  async function wire() {
    const { devnet, trouble } = (await newAgent()).stage;
    return { devnet, trouble, ...trouble.between(devnetServices(devnet, () => 1_000)) };
  }

  it("carries every secret in the wallet's and the Core Node's channel records, and in a reservation's text", async () => {
    const { devnet, wallet, coreNode } = await wire();
    const { result: status } = (await wallet("/", { op: "stp.status", chain: "devnet" })) as {
      result: {
        channels: object[];
        reservations: { json: string }[];
      };
    };
    const peer = (await coreNode!(`/info/channel/${devnet.channelAddress}`)) as { channel: object };
    for (const record of [status.channels[0]!, peer.channel, JSON.parse(status.reservations[0]!.json) as object])
      expect(Object.values(record)).toEqual(expect.arrayContaining([...SECRETS]));
  });

  it("garbles a reply of the Core Node's", async () => {
    const { trouble, l1, coreNode } = await wire();
    trouble.garbling = { how: "null", replies: 0, coreOnly: true };
    expect([await l1("/bestheight"), await coreNode!("/info/resvs")]).toEqual([expect.anything(), null]);
  });
});
