import { encodeFunctionData, erc20Abi, maxUint256, parseAbi, parseEther } from "viem";
import { describe, expect, it } from "vitest";
import { replay, stringifyRecording } from "../../src/index.ts";
import { proposals } from "../../src/packs/evm/records.ts";
import { safeOf } from "./safe-support.ts";
import { newAddress, sharedDevnet, usdc, type WorldOptions } from "./support.ts";

const newWorld = sharedDevnet();

async function withSafe(options?: WorldOptions) {
  const world = await newWorld(options);
  return { ...world, safe: await safeOf(world) };
}

describe("a Safe", () => {
  it("is read from the chain, with no service", async () => {
    const { engine, safe, account, devnet, tokens } = await withSafe();
    const info = await engine.read("safe.info", { chain: "base", safe_address: safe.address });
    expect(info).toMatchObject({
      nonce: "0",
      threshold: 2,
      owners: [account, expect.any(String)],
      version: "1.4.1",
      modules: [],
      guard: null,
    });
    expect(devnet.requests).toEqual([]);
    await expect(engine.read("safe.info", { chain: "base", safe_address: tokens.USDC })).rejects.toThrow(
      "is not a Safe on base",
    );
  });
});

describe("a proposal", () => {
  it("is pending until the real Safe executes it with its second owner's signature, and nothing shows ours", async () => {
    const { engine, run, safe, balance, tokens, devnet } = await withSafe();
    const to = newAddress();
    const proposed = await run("safe.propose", safe.payment(usdc(100), to));
    expect(proposed).toMatchObject({ outcome: "pending", currentStatus: "Proposed", safeNonce: 0 });
    const hash = await safe.executeListed();
    const report = await engine.follow(proposed.operationId);
    expect([report.outcome, report.txIds, await balance(tokens.USDC, to)]).toEqual(["confirmed", [hash], usdc(100)]);
    const [recording, [listed]] = [await engine.export(), await devnet.safeProposals(safe.address)];
    expect(stringifyRecording(recording) + JSON.stringify(report)).not.toContain(
      listed!.confirmations![0]!.signature.slice(2, 40),
    );
    expect(replay(recording).ok).toBe(true);
  });

  it("takes the nonce after the chain, the queue and its own, through a lagging service and a lost reply", async () => {
    const { run, safe, devnet, start } = await withSafe();
    for (let used = 0; used < 3; used += 1) await safe.execute({ to: newAddress() });
    const elsewhere = await start({ store: (await import("../../src/index.ts")).memoryStore() });
    await run("safe.propose", { ...safe.payment(), nonce: 4 }, elsewhere);
    await devnet.fault({ kind: "safe_lag" });
    await devnet.fault({ kind: "safe_reply_lost" });
    const reports = await Promise.all([run("safe.propose", safe.payment()), run("safe.propose", safe.payment())]);
    expect(reports.map(({ currentStatus }) => currentStatus)).toEqual(["Proposed", "Proposed"]);
    expect((await devnet.safeProposals(safe.address)).map(({ nonce }) => Number(nonce)).sort()).toEqual([4, 5, 6]);
  });

  it("counts against the caps until another transaction takes its nonce", async () => {
    const { engine, run, refusals, safe } = await withSafe({ policy: { max_usd_per_day: 150 } });
    const { operationId } = await run("safe.propose", safe.payment());
    expect(await refusals("safe.propose", safe.payment())).toEqual(["max_usd_per_day"]);
    await safe.execute({ to: newAddress() });
    await safe.execute({ to: newAddress() });
    expect(await engine.follow(operationId)).toMatchObject({
      outcome: "failed",
      moved: "none",
      refusals: [{ rule: "SUPERSEDED" }],
    });
    expect(await refusals("safe.propose", safe.payment())).toEqual([]);
  });

  it("is posted again as it was signed, once the service is back", async () => {
    const { engine, safe, devnet } = await withSafe();
    const { intent_id } = await engine.prepare("safe.propose", { ...safe.payment(), nonce: 0 } as never);
    await devnet.fault({ kind: "service_down", service: "safe" });
    const stopped = await engine.execute({ intent_id });
    expect(stopped.outcome).toBe("needs_operator");
    await devnet.heal();
    expect((await engine.follow(stopped.operationId)).currentStatus).toBe("Proposed");
    expect(await devnet.safeProposals(safe.address)).toMatchObject([{ safeTxHash: stopped.safeTxHash }]);
  });

  it("is judged by what its inner call would pay or grant", async () => {
    const { refusals, safe, tokens, start } = await withSafe({ mining: false });
    const [friend, stranger] = [newAddress(), newAddress()];
    const strict = await start({
      policy: {
        allow_recipients: [`base:${friend}`],
        max_usd_per_trade: 100,
        max_per_trade: { "base:USDC": "100000000" },
      },
    });
    const approval = {
      to: tokens.USDC,
      data: encodeFunctionData({ abi: erc20Abi, functionName: "approve", args: [stranger, maxUint256] }),
    };
    expect(await refusals("safe.propose", safe.payment(usdc(100), friend), strict)).toEqual([]);
    expect(await refusals("safe.propose", safe.payment(usdc(101), friend), strict)).toEqual([
      "max_usd_per_trade",
      "max_per_trade",
    ]);
    expect(await refusals("safe.propose", safe.payment(usdc(1), stranger), strict)).toEqual(["recipient_allowlist"]);
    expect(await refusals("safe.propose", safe.propose(approval), strict)).toEqual([
      "recipient_allowlist",
      "max_usd_per_trade",
      "max_per_trade",
    ]);
    expect(await refusals("safe.propose", safe.payment(usdc(1_001)))).toEqual(["simulation_failed"]);
    const treasury = await start({ policy: { scan: { treasury_recipients: "allowlist_only" } } });
    expect(await refusals("safe.propose", safe.payment(), treasury)).toEqual(["recipient.not_allowlisted"]);
  });

  it.each([500, 400])(
    "to approve %d of an allowance of 500 is a grant, since the spender can take both",
    async (amount) => {
      const { safe, tokens, refusals, run, give, act, balance } = await withSafe({ policy: { max_usd_per_day: 700 } });
      const spender = newAddress();
      const approval = (units: bigint) => ({
        to: tokens.USDC,
        data: encodeFunctionData({ abi: erc20Abi, functionName: "approve", args: [spender, units] }),
      });
      const take = (units: bigint) =>
        act(
          { address: tokens.USDC, abi: erc20Abi, functionName: "transferFrom", args: [safe.address, spender, units] },
          spender,
        );
      await give(parseEther("1"), undefined, spender);
      await safe.execute(approval(usdc(500)));
      await run("safe.propose", safe.propose(approval(usdc(amount))));
      expect(await refusals("safe.propose", safe.propose(approval(usdc(amount))))).toEqual(["max_usd_per_day"]);
      expect(await refusals("safe.propose", safe.propose(approval(0n)))).toEqual([]);
      await take(usdc(500));
      await safe.executeListed();
      await take(usdc(amount));
      expect(await balance(tokens.USDC, spender)).toBe(usdc(500 + amount));
    },
  );

  it("whose token answers false and pays nothing is not called confirmed", async () => {
    const { engine, run, safe, give, tokens, balance, devnet } = await withSafe();
    await give(100n, tokens.QUIET, safe.address);
    const to = newAddress();
    const data = encodeFunctionData({ abi: erc20Abi, functionName: "transfer", args: [to, 60n] });
    const propose = async () => (await run("safe.propose", safe.propose({ to: tokens.QUIET, data }))).operationId;
    const [first, second] = [await propose(), await propose()];
    await safe.executeListed(0);
    const txid = await safe.executeListed(1);
    await devnet.mine(2);
    expect([(await engine.follow(first)).outcome, await balance(tokens.QUIET, to)]).toEqual(["confirmed", 60n]);
    expect(await engine.follow(second)).toMatchObject({
      outcome: "needs_operator",
      nextCheck: expect.stringContaining(`--applied ${txid}`),
    });
    expect((await engine.resolve(second, { decision: "applied", txid } as never)).outcome).toBe("confirmed");
  });

  it("is refused while an open one has its hash, at prepare and again when it is signed", async () => {
    const { engine, run, refusals, safe, balance, tokens } = await withSafe();
    const to = newAddress();
    const input = { ...safe.payment(usdc(10), to), nonce: 0 };
    const { intent_id } = await engine.prepare("safe.propose", input as never);
    const { operationId } = await run("safe.propose", input);
    expect(await refusals("safe.propose", input)).toEqual(["ALREADY_PROPOSED"]);
    expect(await engine.execute({ intent_id })).toMatchObject({ outcome: "failed", moved: "none" });
    await safe.executeListed();
    expect([(await engine.follow(operationId)).outcome, await balance(tokens.USDC, to)]).toEqual([
      "confirmed",
      usdc(10),
    ]);
  });

  it("is seen to be superseded on a node with no old state, and takes an abandoned one's signature with it", async () => {
    const { engine, run, safe, devnet, balance, tokens, store } = await withSafe({ mining: false });
    await engine.resolve((await run("safe.propose", safe.payment())).operationId, { decision: "abandon" });
    const { operationId } = await run("safe.propose", safe.payment());
    for (let used = 0; used < 3; used += 1) await safe.execute({ to: newAddress() });
    await devnet.mine(3);
    await devnet.fault({ kind: "state_pruned", blocks: 1 });
    expect(await engine.follow(operationId)).toMatchObject({ outcome: "failed", refusals: [{ rule: "SUPERSEDED" }] });
    expect(await balance(tokens.USDC, safe.address)).toBe(usdc(1_000));
    expect(await store.transact((tx) => tx.list(proposals))).toEqual([]);
  });

  it("is not called superseded by a node that leaves its execution out of the logs", async () => {
    const { engine, run, safe, devnet } = await withSafe({ mining: false });
    const { operationId } = await run("safe.propose", safe.payment());
    await devnet.fault({ kind: "log_missing", hash: await safe.executeListed() });
    await safe.execute({ to: newAddress() });
    await devnet.mine(3);
    expect((await engine.follow(operationId, { timeout: 500 })).outcome).toBe("pending");
    await devnet.heal();
    expect((await engine.follow(operationId)).outcome).toBe("confirmed");
  });

  it("needs a person for what no balance shows, such as a new owner", async () => {
    const { engine, safe } = await withSafe({ mining: false });
    const data = encodeFunctionData({
      abi: parseAbi(["function addOwnerWithThreshold(address, uint256)"]),
      args: [newAddress(), 1n],
    });
    expect((await engine.prepare("safe.propose", safe.propose({ to: safe.address, data }) as never)).approval).toEqual([
      expect.stringContaining("changes the Safe itself"),
    ]);
    expect((await engine.prepare("safe.propose", safe.payment() as never)).approval).toEqual([]);
  });

  it("is refused from a stranger, for another chain, and on a fork with no service of its own", async () => {
    const { engine, safe, refusals, devnet, start } = await withSafe({ mining: false });
    const { call, ...named } = safe.payment();
    const foreign = await devnet.deploySafe([newAddress()], 1);
    expect(await refusals("safe.propose", { ...named, safe_address: foreign, call: { to: newAddress() } })).toEqual([
      "NOT_AN_OWNER",
    ]);
    await expect(refusals("safe.propose", { ...named, inner_tx: { ...call, chain_id: 1 } }, engine)).rejects.toThrow(
      "another chain",
    );
    await expect(
      refusals("safe.propose", safe.payment(), await start({ env: { STP_SAFE_URL: undefined } })),
    ).rejects.toThrow("Set STP_SAFE_URL");
  });
});
