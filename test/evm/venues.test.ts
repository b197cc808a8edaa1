import { erc20Abi, parseAbi, parseEther, type Address } from "viem";
import { describe, expect, it, vi } from "vitest";
import { approvalText, replay, stringifyRecording } from "../../src/index.ts";
import { EVM_ACCOUNTS, EVM_CONTRACTS } from "../../src/testing/evm/devnet/index.ts";
import { newAddress, paid, sharedDevnet, usdc, type World } from "./support.ts";

const newWorld = sharedDevnet({ bridge: true });
const { swapRouter, lifiDiamond } = EVM_CONTRACTS;
const SWAP = { chain: "base", sell_token: "USDC", buy_token: "WETH", sell_amount: usdc(100) } as const;
const BRIDGE = {
  from_chain: "base",
  to_chain: "optimism",
  from_token: "USDC",
  to_token: "USDC",
  from_amount: usdc(100),
} as const;
const approveAbi = parseAbi(["function approve(address, uint256)"]);

/** Someone else buys WETH with this much USDC, which raises its price. */
async function moveThePrice({ act, give, tokens }: World, amount: bigint) {
  const whale = newAddress();
  await give(parseEther("1"), undefined, whale);
  await give(amount, tokens.USDC, whale);
  await act({ address: tokens.USDC, abi: erc20Abi, functionName: "approve", args: [swapRouter, amount] }, whale);
  const abi = parseAbi(["function exactInputSingle((address, address, uint24, address, uint256, uint256, uint160))"]);
  await act(
    {
      address: swapRouter,
      abi,
      functionName: "exactInputSingle",
      args: [[tokens.USDC, tokens.WETH, 500, whale, amount, 0n, 0n]],
    },
    whale,
  );
}

describe("a swap", () => {
  it("on Uniswap gives what the quote and the preview said, contacts no service, and leaves no allowance", async () => {
    const { engine, balance, allowance, tokens, devnet, account } = await newWorld();
    const { quotes } = await engine.read("swap.quote", SWAP);
    const intent = await engine.prepare("swap.prepare", SWAP);
    const report = await engine.execute({ intent_id: intent.intent_id });
    const bought = String(await balance(tokens.WETH));
    expect([quotes[0]?.buy_amount, intent.output?.expected, report.received?.baseUnits]).toEqual([
      bought,
      bought,
      bought,
    ]);
    expect(intent.simulation.balance_changes).toMatchObject([
      { address: account, asset: "base:USDC", amount: "-100" },
      { address: account, asset: "base:WETH", base_units: bought },
    ]);
    expect([await balance(tokens.USDC), await balance(), await allowance(tokens.USDC, swapRouter)]).toEqual([
      usdc(9_900),
      parseEther("10") - paid(report),
      0n,
    ]);
    expect([devnet.requests, quotes[0]?.upstream_fees]).toEqual([[], [{ name: "Pool fee", size: "5 bps" }]]);
    expect(replay(await engine.export()).ok).toBe(true);
  });

  it.each(["uniswap", "lifi", "0x", "sato"] as const)("on %s goes from the coin and back to it", async (venue) => {
    const { engine, balance, tokens } = await newWorld();
    for (const [sell_token, buy_token, sell_amount] of [
      ["ETH", "USDC", parseEther("0.1")],
      ["USDC", "ETH", usdc(100)],
    ] as const) {
      const before = [await balance(), await balance(tokens.USDC)] as const;
      const intent = await engine.prepare("swap.prepare", { chain: "base", sell_token, buy_token, sell_amount, venue });
      const report = await engine.execute({ intent_id: intent.intent_id });
      const changes = {
        ETH: (await balance()) - before[0] + paid(report),
        USDC: (await balance(tokens.USDC)) - before[1],
      };
      expect([report.outcome, changes[sell_token]]).toEqual(["confirmed", -sell_amount]);
      expect(changes[buy_token]).toBeGreaterThanOrEqual(BigInt(intent.output!.minimum));
      expect(report.received?.baseUnits).toBe(
        buy_token === "ETH" && venue !== "uniswap" ? undefined : String(changes[buy_token]),
      );
    }
  });

  it("resets an allowance that cannot be raised, and counts its amount once", async () => {
    const { tokens } = await newWorld();
    const policy = { max_per_day: { [`base:${tokens.NOZERO}`]: "11.4" } };
    const { run, refusals, act, give, balance } = await newWorld({ policy });
    await give(usdc(20), tokens.NOZERO);
    await act({ address: tokens.NOZERO, abi: approveAbi, functionName: "approve", args: [swapRouter, usdc(0.9)] });
    const input = { ...SWAP, sell_token: tokens.NOZERO, buy_token: "USDC", sell_amount: usdc(5.7) };
    const [first, second] = [await run("swap.prepare", input), await run("swap.prepare", input)];
    expect(first.steps.map(({ description }) => description.split(" ")[0])).toEqual(["Reset", "Allow", "Swap"]);
    expect([first.outcome, second.outcome, await balance(tokens.NOZERO)]).toEqual([
      "confirmed",
      "confirmed",
      usdc(8.6),
    ]);
    expect(await refusals("swap.prepare", { ...input, sell_amount: 1000 })).toEqual(["max_per_day"]);
  });

  it("sells and buys a taxed token, by what really arrives", async () => {
    const { engine, give, tokens, balance } = await newWorld();
    await give(parseEther("10"), tokens.TAX);
    for (const [sell_token, buy_token] of [
      [tokens.TAX, tokens.WETH],
      [tokens.WETH, tokens.TAX],
    ] as [Address, Address][]) {
      const before = await balance(buy_token);
      const intent = await engine.prepare("swap.prepare", {
        chain: "base",
        sell_token,
        buy_token,
        sell_amount: await balance(sell_token),
      });
      const { received } = await engine.execute({ intent_id: intent.intent_id });
      const arrived = String((await balance(buy_token)) - before);
      expect([intent.output?.expected, received?.baseUnits, intent.risks]).toEqual([
        arrived,
        arrived,
        [expect.stringContaining("transfer tax")],
      ]);
    }
  });

  it("through a thin pool needs a person", async () => {
    const { engine, tokens } = await newWorld();
    const { approval } = await engine.prepare("swap.prepare", {
      ...SWAP,
      sell_token: "ETH",
      buy_token: tokens.THIN,
      sell_amount: parseEther("1"),
    });
    expect(approval).toEqual([expect.stringContaining("to the pool's thinness")]);
  });

  it.each(["uniswap", "lifi"] as const)(
    "on %s whose price has gone stale signs nothing, not even its approval",
    async (venue) => {
      const world = await newWorld();
      const { intent_id } = await world.engine.prepare("swap.prepare", { ...SWAP, venue, slippage_bps: 1 });
      await moveThePrice(world, usdc(200_000));
      expect(await world.engine.execute({ intent_id })).toMatchObject({
        outcome: "failed",
        refusals: [{ rule: "simulation_failed" }],
      });
      expect(world.sent()).toEqual([]);
    },
  );

  it("that stops after its approval names the command that revokes it", async () => {
    const world = await newWorld({ mining: false });
    const { id } = await world.begin("swap.prepare", { ...SWAP, slippage_bps: 1 });
    await world.untilSent(1);
    await world.engine.close();
    await moveThePrice(world, usdc(200_000));
    world.mining(true);
    const engine = await world.start();
    const report = await engine.follow(id);
    const [, token, spender] = /revoke --chain base --token (\w+) --spender (\w+)/.exec(report.risk.join()) ?? [];
    expect([report.outcome, await world.balance(world.tokens.USDC)]).toEqual(["failed", usdc(10_000)]);
    await world.run("token.approvals.revoke", { chain: "base", token, spender }, engine);
    expect(await world.allowance(world.tokens.USDC, swapRouter)).toBe(0n);
  });

  it("keeps a second swap of the token waiting only until it is mined", async () => {
    const { begin, refusals, untilSent, devnet } = await newWorld({ mining: false });
    await begin("swap.prepare", SWAP);
    await untilSent(1);
    expect(await refusals("swap.prepare", SWAP)).toEqual(["LOCK_HELD"]);
    await devnet.mine();
    await untilSent(2);
    await devnet.mine();
    await vi.waitFor(async () => expect(await refusals("swap.prepare", SWAP)).toEqual([]), 20_000);
  });

  it("that is cancelled while its approval is pending sends no more, though the approval wins the nonce", async () => {
    const { begin, untilSent, devnet, engine, mining, balance, allowance, tokens } = await newWorld({ mining: false });
    const { id } = await begin("swap.prepare", SWAP);
    await untilSent(1);
    await devnet.fault({ kind: "lag", blocks: 1 });
    await devnet.mine();
    const resolving = engine.resolve(id, { decision: "not_applied" });
    await untilSent(2);
    await devnet.heal();
    mining(true);
    expect(await resolving).toMatchObject({
      outcome: "failed",
      moved: "none",
      refusals: [{ rule: "CANCELLED" }],
      risk: [expect.stringContaining("stp run token.approvals.revoke")],
    });
    expect([await balance(tokens.USDC), await allowance(tokens.USDC, swapRouter)]).toEqual([usdc(10_000), usdc(100)]);
  });

  it("raises the fee of an approval that a reorg has left under the base fee, and reports what that cost", async () => {
    const { begin, untilSent, devnet, mining, balance, tokens, sent } = await newWorld({ mining: false });
    const { ended } = await begin("swap.prepare", SWAP);
    await untilSent(1);
    await devnet.mine();
    await untilSent(2);
    await devnet.fault({ kind: "reorg", depth: 1 });
    await devnet.fault({ kind: "fee_market", base_fee_gwei: (Number(sent()[0]!.maxFeePerGas) * 1.2) / 1e9 });
    mining(true);
    const report = await ended;
    expect([report.outcome, await balance(tokens.USDC), await balance()]).toEqual([
      "confirmed",
      usdc(9_900),
      parseEther("10") - paid(report),
    ]);
    expect(report.txIds).not.toContain(sent()[0]!.hash);
  });

  it("sends its approval again when a reorg takes that back", async () => {
    const { begin, untilSent, devnet, mining, balance, tokens } = await newWorld({ mining: false });
    const { ended } = await begin("swap.prepare", SWAP);
    await untilSent(1);
    await devnet.mine();
    await untilSent(2);
    await devnet.fault({ kind: "reorg", depth: 1 });
    mining(true);
    expect([(await ended).outcome, await balance(tokens.USDC)]).toEqual(["confirmed", usdc(9_900)]);
  });
});

describe("a hosted venue", () => {
  it.each([
    ["lifi", "other_recipient", "WRONG_RECIPIENT"],
    ["lifi", "larger_input", "UNEXPECTED_SPEND"],
    ["lifi", "extra_value", "UNEXPECTED_SPEND"],
    ["lifi", "foreign_spender", "UNKNOWN_SPENDER"],
    ["lifi", "foreign_router", "UNKNOWN_ROUTER"],
    ["lifi", "zero_minimum", "MINIMUM_TOO_LOW"],
    ["lifi", "stale_price", "simulation_failed"],
    ["lifi", "wrong_chain", "CHAIN_MISMATCH"],
    ["0x", "other_recipient", "WRONG_RECIPIENT"],
    ["0x", "larger_input", "UNEXPECTED_SPEND"],
    ["0x", "foreign_spender", "UNKNOWN_SPENDER"],
    ["0x", "foreign_settler", "UNKNOWN_ROUTER"],
    ["0x", "zero_minimum", "MINIMUM_TOO_LOW"],
    ["sato", "zero_minimum", "MINIMUM_TOO_LOW"],
    ["sato", "wrong_chain", "CHAIN_MISMATCH"],
    ["sato", "high_fee", "OUTPUT_TOO_LOW"],
  ] as const)("%s is refused for %s, even with a large allowance standing", async (venue, how, rule) => {
    const { devnet, act, tokens, refusals } = await newWorld({ mining: false });
    const spender = venue === "0x" ? EVM_CONTRACTS.allowanceHolder : lifiDiamond;
    await act({ address: tokens.USDC, abi: approveAbi, functionName: "approve", args: [spender, usdc(10_000)] });
    expect(await refusals("swap.prepare", { ...SWAP, venue })).toEqual([]);
    await devnet.fault({ kind: "venue_lies", how });
    expect(await refusals("swap.prepare", { ...SWAP, venue })).toContain(rule);
  });

  it.each([
    ["swap.prepare", SWAP, "that Uniswap quotes"],
    ["bridge.prepare", BRIDGE, "that goes in"],
  ] as const)("that keeps most of a %s and quotes the rest truly needs a person", async (action, order, reason) => {
    const { devnet, engine, balance, tokens } = await newWorld();
    const input = { ...order, venue: "sato" } as never;
    expect((await engine.prepare(action, input)).approval).toEqual([]);
    await devnet.fault({ kind: "venue_lies", how: "hidden_fee" });
    const { intent_id, approval } = await engine.prepare(action, input);
    expect(approval).toEqual([expect.stringMatching(`gives 90.\\d+% less .* ${reason}`)]);
    await expect(engine.execute({ intent_id })).rejects.toMatchObject({ code: "approval_required" });
    expect(await balance(tokens.USDC)).toBe(usdc(10_000));
  });

  it("whose price nothing can be compared with is a risk", async () => {
    const { engine } = await newWorld({ mining: false });
    const { risks } = await engine.prepare("bridge.prepare", { ...BRIDGE, to_token: "ETH" });
    expect(risks).toContainEqual(expect.stringContaining("no sound price"));
  });

  it("sato is shown beside a quote without its fee, takes the fee that it disclosed, and is the only one contacted", async () => {
    const { engine, devnet, balance, tokens } = await newWorld();
    const { quotes } = await engine.read("swap.quote", { ...SWAP, venue: "sato" });
    expect(quotes).toMatchObject([
      { venue: "sato", sato_fee_bps: 15 },
      { venue: "uniswap", sato_fee_bps: 0 },
    ]);
    const intent = await engine.prepare("swap.prepare", { ...SWAP, venue: "sato" });
    expect(approvalText(intent)).toMatch(/Sato's fee: 15 bps[^]*Without Sato: [\d.]+ WETH/);
    const before = await balance(tokens.USDC, EVM_ACCOUNTS.satoFees);
    await engine.execute({ intent_id: intent.intent_id });
    expect((await balance(tokens.USDC, EVM_ACCOUNTS.satoFees)) - before).toBe(usdc(0.15));
    expect(new Set(devnet.requests.map(({ service }) => service))).toEqual(new Set(["sato"]));
  });

  it("direct is LI.FI, whose own fee is disclosed", async () => {
    const { quotes } = await (await newWorld()).engine.read("swap.quote", { ...SWAP, venue: "direct" });
    expect(quotes).toMatchObject([{ venue: "lifi", fee_disclosure: expect.stringContaining("0.25 USDC") }]);
  });

  it("that is down leaves the other quote standing", async () => {
    const { engine, devnet } = await newWorld();
    await devnet.fault({ kind: "service_down", service: "sato" });
    const { quotes } = await engine.read("swap.quote", { ...SWAP, venue: "sato" });
    expect(quotes).toMatchObject([
      { buy_amount: null, error: expect.stringContaining("Sato did not") },
      { error: null },
    ]);
  });

  it("gets its key from the configuration alone, and nothing shows it", async () => {
    const { engine, run, start, devnet } = await newWorld();
    const input = { ...SWAP, venue: "0x" } as const;
    await expect(engine.prepare("swap.prepare", { ...input, zeroex_api_key: "k" } as never)).rejects.toThrow(
      'unknown field "zeroex_api_key"',
    );
    await expect((await start({ env: { ZEROEX_API_KEY: "" } })).read("swap.quote", input)).rejects.toThrow(
      "Set ZEROEX_API_KEY",
    );
    const report = await run("swap.prepare", input);
    expect(JSON.stringify([report, engine.actions()]) + stringifyRecording(await engine.export())).not.toContain(
      devnet.env.ZEROEX_API_KEY,
    );
  });
});

describe("a bridge", () => {
  const arrived = ({ devnet, account }: World, token?: "USDC" | "WETH", owner: Address = account) =>
    devnet.optimism!.balanceOf(owner, token && devnet.optimism!.tokens[token]);

  it.each([
    ["lifi", "USDC"],
    ["sato", "USDC"],
    ["lifi", "ETH"],
  ] as const)("through %s ends when its %s has arrived", async (venue, token) => {
    const world = await newWorld();
    const input = {
      ...BRIDGE,
      venue,
      to_address: newAddress(),
      ...(token === "ETH" && { from_token: token, to_token: token, from_amount: parseEther("1") }),
    };
    const { quotes } = await world.engine.read("bridge.quote", input);
    const report = await world.run("bridge.prepare", input);
    const amount = await arrived(world, token === "ETH" ? undefined : token, input.to_address);
    expect(report).toMatchObject({
      outcome: "confirmed",
      received: { asset: `optimism:${token}`, baseUnits: String(amount) },
    });
    expect(amount).toBeGreaterThanOrEqual(BigInt(quotes[0]!.to_amount_min!));
    expect(replay(await world.engine.export()).ok).toBe(true);
  });

  it("of the coin is seen to arrive with its venue down, on a node with no old state and short log ranges", async () => {
    const world = await newWorld();
    const { engine, devnet } = world;
    const input = { ...BRIDGE, from_token: "ETH", to_token: "ETH", from_amount: parseEther("1") };
    const { intent_id } = await engine.prepare("bridge.prepare", input);
    await devnet.fault({ kind: "service_down", service: "lifi" });
    await devnet.optimism!.fault({ kind: "state_pruned", blocks: 1 });
    await devnet.optimism!.fault({ kind: "log_range", blocks: 3 });
    const report = await engine.execute({ intent_id });
    expect([report.outcome, report.received?.baseUnits]).toEqual(["confirmed", String(await arrived(world))]);
  });

  it.each(["other_fill", "dust_fill"] as const)("is not ended by the %s that its venue names", async (outcome) => {
    const world = await newWorld();
    const { engine, devnet } = world;
    const intents = [await engine.prepare("bridge.prepare", BRIDGE), await engine.prepare("bridge.prepare", BRIDGE)];
    if (outcome === "other_fill") await engine.execute({ intent_id: intents[0]!.intent_id });
    await devnet.fault({ kind: "bridge_outcome", outcome });
    const { operationId } = await engine.execute({ intent_id: intents[1]!.intent_id }, { timeout: 0 });
    await vi.waitFor(async () => expect((await engine.status(operationId)).nextCheck).toContain("DONE"), 20_000);
    await devnet.optimism!.mine(3);
    expect((await engine.follow(operationId, { timeout: 500 })).outcome).toBe("pending");
    const before = await arrived(world, "USDC");
    await devnet.heal();
    const { outcome: end, received } = await engine.follow(operationId);
    expect([end, received?.baseUnits]).toEqual(["confirmed", String((await arrived(world, "USDC")) - before)]);
  });

  it("is not refunded by a stranger's transfer, and keeps its part of the cap", async () => {
    const { devnet, run, refusals, balance, tokens } = await newWorld({
      policy: { max_per_day: { "base:USDC": "101" } },
    });
    await devnet.fault({ kind: "bridge_outcome", outcome: "false_refund" });
    expect(await run("bridge.prepare", BRIDGE)).toMatchObject({ outcome: "needs_operator", received: null });
    expect([await balance(tokens.USDC), await refusals("bridge.prepare", BRIDGE)]).toEqual([
      usdc(9_999.75),
      ["max_per_day"],
    ]);
  });

  it("is not called refunded until the destination's logs are read, and its coin comes back wrapped", async () => {
    const { devnet, begin, engine, balance, tokens } = await newWorld();
    await devnet.fault({ kind: "bridge_outcome", outcome: "refunded" });
    await devnet.optimism!.fault({ kind: "method_missing", method: "eth_getLogs" });
    const { id, ended } = await begin("bridge.prepare", {
      ...BRIDGE,
      from_token: "ETH",
      to_token: "ETH",
      from_amount: parseEther("1"),
    });
    await vi.waitFor(async () => expect(await balance(tokens.WETH)).toBe(parseEther("0.9975")), 20_000);
    await devnet.mine(3);
    await vi.waitFor(async () => expect((await engine.status(id)).nextCheck).toContain("logs only up to"), 30_000);
    expect((await engine.follow(id, { timeout: 800 })).outcome).toBe("pending");
    await devnet.optimism!.heal();
    expect(await ended).toMatchObject({
      refusals: [{ rule: "BRIDGE_REFUNDED" }],
      received: { asset: "base:WETH", amount: "0.9975" },
    });
  });

  it("is not called expired by a node whose logs lack its fill, and arrives once they have it", async () => {
    const world = await newWorld();
    const { devnet, engine, begin, start } = world;
    const optimism = devnet.optimism!;
    await devnet.fault({ kind: "bridge_outcome", outcome: "stalled" });
    const { id } = await begin("bridge.prepare", BRIDGE);
    await vi.waitFor(async () => expect((await engine.status(id)).nextCheck).toContain("has left base"), 20_000);
    await engine.close();
    const fromBlock = await optimism.client.getBlockNumber({ cacheTime: 0 });
    await devnet.heal();
    await vi.waitFor(async () => expect(await arrived(world, "USDC")).toBeGreaterThan(0n), 20_000);
    const [fill] = await optimism.client.getLogs({ address: EVM_CONTRACTS.optimismSpokePool, fromBlock });
    await optimism.fault({ kind: "log_missing", hash: fill!.transactionHash });
    await devnet.fault({ kind: "service_down", service: "lifi" });
    const nextDay = Number((await optimism.client.getBlock()).timestamp) + 86_400;
    for (const { client } of [devnet, optimism])
      await client.request({ method: "evm_setTime", params: [nextDay] } as never);
    await optimism.mine(5);
    const restarted = await start();
    expect(await restarted.follow(id)).toMatchObject({
      outcome: "needs_operator",
      nextCheck: expect.stringContaining("says that it was delivered"),
    });
    await optimism.heal();
    expect((await restarted.follow(id)).outcome).toBe("confirmed");
  });

  it("must ask for the coin for a wallet, and for its wrapped form for a contract", async () => {
    const world = await newWorld();
    const input = { ...BRIDGE, from_token: "ETH", to_token: "WETH", from_amount: parseEther("1") };
    const to_address = EVM_CONTRACTS.multicall;
    expect(await world.refusals("bridge.prepare", input)).toEqual(["WRONG_TOKEN"]);
    expect(await world.refusals("bridge.prepare", { ...input, to_token: "ETH", to_address })).toEqual(["WRONG_TOKEN"]);
    const { received } = await world.run("bridge.prepare", { ...input, to_address });
    expect(received).toMatchObject({
      asset: "optimism:WETH",
      baseUnits: String(await arrived(world, "WETH", to_address)),
    });
  });

  it("that delivers another token says which", async () => {
    const world = await newWorld();
    await world.devnet.fault({ kind: "bridge_outcome", outcome: "partial" });
    const report = await world.run("bridge.prepare", BRIDGE);
    const received = { asset: "optimism:WETH", baseUnits: String(await arrived(world, "WETH")) };
    expect(report).toMatchObject({
      outcome: "blocked",
      moved: "partial",
      received,
      refusals: [{ rule: "BRIDGE_PARTIAL" }],
    });
  });

  it("that is refunded counts only what was lost", async () => {
    const { devnet, run, balance, tokens, engine } = await newWorld({
      policy: { max_per_day: { "base:USDC": "100" } },
    });
    await devnet.fault({ kind: "bridge_outcome", outcome: "refunded" });
    expect(await run("bridge.prepare", BRIDGE)).toMatchObject({
      outcome: "blocked",
      refusals: [{ rule: "BRIDGE_REFUNDED" }],
    });
    const lost = usdc(10_000) - (await balance(tokens.USDC));
    const [refusal] = (await engine.prepare("bridge.prepare", { ...BRIDGE, from_amount: usdc(101) })).policy.refusals;
    expect(usdc(Number(refusal?.observed))).toBe(usdc(101) + lost);
  });

  it("is not confirmed on the venue's word", async () => {
    const world = await newWorld();
    await world.devnet.fault({ kind: "bridge_outcome", outcome: "false_done" });
    expect(await world.run("bridge.prepare", BRIDGE)).toMatchObject({
      outcome: "needs_operator",
      moved: "partial",
      received: null,
    });
    expect(await arrived(world, "USDC")).toBe(0n);
  });

  it.each([
    ["other_recipient", "WRONG_RECIPIENT"],
    ["zero_minimum", "MINIMUM_TOO_LOW"],
    ["high_fee", "MINIMUM_TOO_LOW"],
    ["other_deposit_token", "WRONG_TOKEN"],
    ["other_swap_output", "WRONG_TOKEN"],
    ["other_destination_chain", "CHAIN_MISMATCH"],
    ["wrong_chain", "CHAIN_MISMATCH"],
    ["extra_value", "UNEXPECTED_SPEND"],
    ["foreign_router", "UNKNOWN_ROUTER"],
  ] as const)("is refused for %s", async (how, rule) => {
    const { devnet, refusals } = await newWorld({ mining: false });
    await devnet.fault({ kind: "venue_lies", how });
    expect(await refusals("bridge.prepare", BRIDGE)).toContain(rule);
  });

  it("is held to the lists for its chain, its token and its recipient on arrival", async () => {
    const to_address = newAddress();
    const policy = { allow_chains: ["base"], allow_tokens: ["base:USDC"], allow_recipients: [`base:${to_address}`] };
    const { refusals } = await newWorld({ policy, mining: false });
    expect((await refusals("bridge.prepare", { ...BRIDGE, to_address })).sort()).toEqual([
      "chain_allowlist",
      "recipient_allowlist",
      "token_allowlist",
    ]);
  });

  it("contacts no venue that nobody named", async () => {
    const { engine } = await newWorld({ env: { STP_LIFI_URL: undefined }, mining: false });
    await expect(engine.read("bridge.quote", BRIDGE)).rejects.toThrow("venue is required");
  });
});

it("a statement calls no change on a bridge's destination an outside one while the bridge is under way", async () => {
  const { devnet, engine, account, begin } = await newWorld();
  await engine.balance();
  await devnet.fault({ kind: "bridge_outcome", outcome: "stalled" });
  await begin("bridge.prepare", { ...BRIDGE, venue: "lifi" });
  await devnet.optimism!.fund(account, 1n);
  await devnet.optimism!.mine();
  const { accounts } = await engine.statement();
  const there = accounts.filter(({ place }) => place === "optimism").flatMap(({ lines }) => lines);
  expect(there).toMatchObject([{ kind: "unfinished", amount: "0.000000000000000001" }]);
});
