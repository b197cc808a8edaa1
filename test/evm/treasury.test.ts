import { formatEther, formatUnits } from "viem";
import { describe, expect, it, vi } from "vitest";
import { toolsOf } from "../../src/index.ts";
import { expectAddsUp } from "../treasury/support.ts";
import { newAddress, sharedDevnet, usdc } from "./support.ts";

const newWorld = sharedDevnet();
const payment = (amount: string, asset = "USDC") => ({ chain: "base", to: newAddress(), asset, amount });
const swap = { chain: "base", sell_token: "USDC", buy_token: "ETH", sell_amount: usdc(100) } as const;

describe("payments on an EVM chain", () => {
  it("are in flight together, in the asset's own unit", async () => {
    const world = await newWorld({ mining: false });
    const payments = [
      payment("1.5"),
      payment("2", "base:usdc"),
      payment("0.25", "eth"),
      payment("3", world.tokens.USDC),
    ];
    const paying = world.run("payments.send", { payments });
    await world.untilSent(4);
    world.mining(true);
    expect(await paying).toMatchObject({ outcome: "confirmed" });
    const got = await Promise.all(
      payments.map(({ to }, at) => world.balance(at === 2 ? undefined : world.tokens.USDC, to)),
    );
    expect(got).toEqual([usdc(1.5), usdc(2), 25n * 10n ** 16n, usdc(3)]);
  });

  it("are held to the pack's own keys of the policy, and to a cap in USD on their sum", async () => {
    const world = await newWorld({
      policy: { allow_tokens: ["base:USDC"], max_usd_per_day: 10, unknown_verdict: "allow" },
    });
    expect(await world.refusals("payments.send", { payments: [payment("6"), payment("6")] })).toEqual([
      "max_usd_per_day",
    ]);
    expect(await world.refusals("payments.send", { payments: [payment("1", "ETH")] })).toEqual(["token_allowlist"]);
  });
});

describe("real money on an EVM chain", () => {
  const [max_per_day, approval_above] = [{ "base:USDC": "100" }, { "base:USDC": "10" }];
  it.each([
    [{ max_per_day, approval_above }, "10", 0],
    [{ max_usd_per_day: 100, approval_above }, "10", 0],
    [{ max_per_day, approval_above }, "10.000001", 1],
    [{ max_per_day }, "1", 1],
    [{ approval_above }, "1", 1],
    [{ max_usd_per_day: 100, unknown_verdict: "allow", approval_above }, "1", 1],
    [{ max_per_day, approval_above, human_approval: true }, "1", 1],
  ])("under %j, %s USDC gives a person %i reasons", async (policy, amount, reasons) => {
    const { engine } = await newWorld({ policy: { network: "mainnet", ...policy } });
    expect((await engine.prepare("payments.send", { payments: [payment(amount)] })).approval).toHaveLength(reasons);
  });
});

describe("cancel", () => {
  it("replaces a pending transaction that another engine drives", async () => {
    const world = await newWorld({ mining: false });
    const { intent_id } = await world.engine.prepare("evm.transfer", world.transfer());
    const paying = world.engine.execute({ intent_id });
    await world.untilSent(1);
    const cancelling = (await world.start({ resume: false })).cancel(intent_id);
    await vi.waitFor(() => expect(world.sent().at(-1)?.to).toBe(world.account.toLowerCase()), 20_000);
    world.mining(true);
    expect(await cancelling).toMatchObject({ result: "stopped", message: "It is stopped. Nothing has moved." });
    expect([(await paying).outcome, await world.balance(world.tokens.USDC)]).toEqual(["failed", usdc(10_000)]);
  });
});

describe("a statement", () => {
  it("itemizes a swap and a payment to the wei, and tells a deposit from them", async () => {
    const world = await newWorld();
    await world.run("swap.prepare", swap);
    await world.run("payments.send", { payments: [payment("0.5", "ETH")] });
    await world.give(usdc(7), world.tokens.USDC);
    const statement = await world.engine.statement();
    const of = (asset: string) => statement.accounts.find((it) => it.asset === asset)!;
    expect(of("base:ETH")).toMatchObject({ opening: "10", closing: formatEther(await world.balance()) });
    expect(of("base:ETH").lines.map(({ kind }) => kind)).toEqual(["transfer", "fee", "transfer", "fee"]);
    expect(of("base:USDC")).toMatchObject({
      closing: formatUnits(await world.balance(world.tokens.USDC), 6),
      lines: [
        { kind: "transfer", amount: "-100" },
        { kind: "outside", amount: "7" },
      ],
    });
    expectAddsUp(statement);
  });
});

it("actions_search finds the usual words", async () => {
  const search = toolsOf((await newWorld()).engine).find(({ name }) => name === "actions_search")!;
  for (const [query, id] of [
    ["pay", "payments.send"],
    ["transfer", "evm.transfer"],
    ["balance", "chain.read"],
  ])
    expect(await search.call({ query })).toMatchObject({
      result: { actions: expect.arrayContaining([expect.objectContaining({ id })]) },
    });
});
