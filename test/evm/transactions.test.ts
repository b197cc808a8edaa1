import { erc20Abi, parseEther, parseGwei, toHex } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { humanApprove, viemLocalSigner } from "../../src/evm.ts";
import { replay, stringifyRecording } from "../../src/index.ts";
import { transactions } from "../../src/packs/evm/records.ts";
import { newAddress, newKey, paid, sharedDevnet, usdc, type World } from "./support.ts";

const newWorld = sharedDevnet({ surcharge: { l1Fee: 875_004_002n, operatorFee: 12_345n } });
const TEN = parseEther("10");
const local = (privateKey: string) => viemLocalSigner({ privateKey, fork: true });
const until = (world: World, id: string, expected: object) =>
  vi.waitFor(async () => expect(await world.engine.status(id)).toMatchObject(expected), 30_000);

/** A transfer that is in the pool, with mining off. */
async function pending(options = {}) {
  const world = await newWorld({ mining: false, ...options });
  const input = world.transfer();
  const operation = await world.begin("evm.transfer", input);
  await until(world, operation.id, { steps: [{ transactions: [{ visible: true }] }] });
  return { ...world, ...operation, world, received: () => world.balance(world.tokens.USDC, input.to) };
}

describe("a transfer", () => {
  it("of the coin costs its amount and the reported fee, with the L1 data fee and the operator fee, to the wei", async () => {
    const { run, balance, devnet } = await newWorld();
    const to = newAddress();
    const report = await run("evm.transfer", { chain: "base", to, amount: "1000" });
    const { gasUsed, effectiveGasPrice } = await devnet.client.getTransactionReceipt({
      hash: report.txIds[0] as never,
    });
    expect(report).toMatchObject({ outcome: "confirmed", moved: "all", risk: [] });
    expect([await balance(undefined, to), await balance()]).toEqual([1000n, TEN - 1000n - paid(report)]);
    expect(paid(report)).toBe(gasUsed * effectiveGasPrice + 875_004_002n + 12_345n);
  });

  it("of a taxed token shows and reports what arrives", async () => {
    const { engine, give, tokens, balance } = await newWorld();
    const to = newAddress();
    await give(1000n, tokens.TAX);
    const intent = await engine.prepare("evm.transfer", { chain: "base", to, token: tokens.TAX, amount: 1000 });
    expect(intent.risks).toEqual([expect.stringContaining("0.00000000000000099 DTT")]);
    expect((await engine.execute({ intent_id: intent.intent_id })).received?.baseUnits).toBe("990");
    expect(await balance(tokens.TAX, to)).toBe(990n);
  });

  it("is simulated in one request at prepare and one before signing, and a stranger's token first with no read around it", async () => {
    const { run, give, tokens, transfer, devnet } = await newWorld();
    await give(1000n, tokens.TAX);
    const isAlone: boolean[] = [];
    devnet.onCall = async (method, [request]) => {
      if (method === "eth_simulateV1")
        isAlone.push((request as { blockStateCalls: [{ calls: object[] }] }).blockStateCalls[0].calls.length === 1);
    };
    onTestFinished(() => void (devnet.onCall = undefined));
    expect((await run("evm.transfer", transfer())).outcome).toBe("confirmed");
    expect(isAlone.splice(0)).toEqual([false, false]);
    expect((await run("evm.transfer", { ...transfer(1000n), token: tokens.TAX })).outcome).toBe("confirmed");
    expect(isAlone).toEqual([true, false, true, false]);
  });

  it("of the whole balance less gas is refused, and the most that it names goes through", async () => {
    const { engine, run, balance } = await newWorld();
    const input = { chain: "base", to: newAddress() } as const;
    const { network_fee } = await engine.prepare("evm.transfer", { ...input, amount: 1 });
    const gasOnly = parseEther(network_fee.limit) - 3n * (875_004_002n + 12_345n);
    const [refusal] = (await engine.prepare("evm.transfer", { ...input, amount: TEN - gasOnly })).policy.refusals;
    expect(refusal?.rule).toBe("INSUFFICIENT_FUNDS");
    const most = BigInt(/send is (\d+)/.exec(refusal?.message ?? "")?.[1] ?? 0);
    await run("evm.transfer", { ...input, amount: most });
    expect(await balance(undefined, input.to)).toBe(most);
  });

  it.each([
    { kind: "coin_logs" },
    { kind: "error_reply", method: "eth_simulateV1", message: "header not found" },
    { kind: "error_reply", method: "eth_simulateV1", message: "over rate limit" },
  ] as const)("of the coin is made through $kind $message", async (fault) => {
    const { run, devnet, balance } = await newWorld();
    const to = newAddress();
    await devnet.fault(fault);
    await run("evm.transfer", { chain: "base", to, amount: 1000 });
    expect(await balance(undefined, to)).toBe(1000n);
  });

  it.each(["header not found", "Minimum context slot has not been reached", "Node is behind by 42 slots"])(
    "is not refused for a node that keeps saying: %s",
    async (message) => {
      const { engine, devnet, transfer } = await newWorld({ mining: false });
      await devnet.fault({ kind: "error_reply", method: "eth_simulateV1", message, count: 3 });
      await expect(engine.prepare("evm.transfer", transfer())).rejects.toThrow(
        `did not answer eth_simulateV1 (${message})`,
      );
    },
  );

  it("is not judged in USD without prices once the coin itself has been sent that day", async () => {
    const { run, refusals, transfer, start, balance } = await newWorld({
      policy: { max_usd_per_day: 3000 },
      prices: () => 2500,
    });
    const [to, unpriced] = [newAddress(), await start({ prices: undefined })];
    await run("evm.transfer", transfer());
    expect(await refusals("evm.transfer", transfer(usdc(2_900)), unpriced)).toEqual([]);
    await run("evm.transfer", { chain: "base", to, amount: parseEther("1") });
    await run("evm.transfer", transfer());
    expect(await balance(undefined, to)).toBe(parseEther("1"));
    expect(await refusals("evm.transfer", transfer(usdc(2_900)), unpriced)).toEqual(["unknown_price"]);
    const perTrade = await start({ prices: undefined, policy: { max_usd_per_trade: 10 } });
    expect(await refusals("evm.transfer", transfer(), perTrade)).toEqual([]);
  });

  it("is made once for one idempotency key", async () => {
    const { run, transfer, balance, tokens } = await newWorld();
    const input = { ...transfer(), idempotency_key: "invoice 7" };
    const [first, second] = [await run("evm.transfer", input), await run("evm.transfer", input)];
    expect([second.operationId, await balance(tokens.USDC, input.to)]).toEqual([first.operationId, usdc(5)]);
  });

  it("is simulated again before it is signed", async () => {
    const { engine, transfer, act, tokens, sent } = await newWorld();
    const { intent_id } = await engine.prepare("evm.transfer", transfer(usdc(9_000)));
    await act({ address: tokens.USDC, abi: erc20Abi, functionName: "transfer", args: [newAddress(), usdc(5_000)] });
    const refusals = [{ rule: "simulation_failed", message: expect.stringContaining("exceeds balance") }];
    expect(await engine.execute({ intent_id })).toMatchObject({ outcome: "failed", moved: "none", refusals });
    expect(sent()).toEqual([]);
  });

  it("is not signed once the fee has risen past the approved one", async () => {
    const { engine, transfer, devnet, sent } = await newWorld();
    const { intent_id } = await engine.prepare("evm.transfer", transfer());
    await devnet.fault({ kind: "fee_market", base_fee_gwei: 50 });
    await devnet.mine();
    expect([(await engine.execute({ intent_id })).refusals[0]?.rule, sent()]).toEqual(["FEE_TOO_HIGH", []]);
  });
});

describe("a broadcast transaction", () => {
  it.each([
    { kind: "request_lost", count: 7 },
    { kind: "reply_lost", count: 7 },
    { kind: "error_reply", method: "eth_sendRawTransaction", message: "internal error", applied: true },
    { kind: "error_reply", method: "eth_sendRawTransaction", message: "txpool is full", count: 2 },
  ] as const)("lands once through $kind $message", async (fault) => {
    const { run, transfer, devnet, balance, tokens, nonce } = await newWorld();
    const input = transfer();
    await devnet.fault(fault);
    expect((await run("evm.transfer", input)).outcome).toBe("confirmed");
    expect([await balance(tokens.USDC, input.to), await nonce()]).toEqual([usdc(5), 1]);
  });

  it("is confirmed, though the node that took it said that it lacked funds", async () => {
    const { run, transfer, devnet, sent } = await newWorld();
    await devnet.fault({
      kind: "error_reply",
      method: "eth_sendRawTransaction",
      message: "insufficient funds",
      applied: true,
    });
    expect([(await run("evm.transfer", transfer())).outcome, sent().length]).toEqual(["confirmed", 1]);
  });

  it.each(["eviction", "reorg"] as const)(
    "is sent again as the same bytes after its %s and a restart",
    async (kind) => {
      const { engine, devnet, start, mining, id, sent, received, world } = await pending();
      if (kind === "reorg") {
        await devnet.mine();
        await until(world, id, { outcome: "pending", moved: "partial" });
      }
      await engine.close();
      await devnet.fault(kind === "reorg" ? { kind, depth: 1 } : { kind });
      expect(await received()).toBe(0n);
      const restarted = await start();
      mining(true);
      expect(await restarted.follow(id)).toMatchObject({ outcome: "confirmed", txIds: [sent()[0]?.hash] });
      expect([await received(), sent().length]).toEqual([usdc(5), 1]);
    },
  );

  it("is replaced only once the winner is final, and then frees the cap", async () => {
    const { engine, devnet, act, id, ended, received, world, run, transfer, mining, account } = await pending({
      policy: { max_per_day: { "base:USDC": "5" } },
    });
    await engine.close();
    await devnet.fault({ kind: "eviction" });
    const winner = await act({ to: account });
    world.engine = await world.start();
    await until(world, id, {
      outcome: "pending",
      moved: "unknown",
      steps: [{ transactions: [{ role: "replacement" }] }],
    });
    mining(true);
    await ended;
    expect(await world.engine.follow(id)).toMatchObject({
      outcome: "failed",
      moved: "none",
      replacedBy: winner,
      txIds: [],
    });
    expect(await received()).toBe(0n);
    expect((await run("evm.transfer", transfer(), world.engine)).outcome).toBe("confirmed");
  });

  it("is confirmed when its owner has sped it up in another wallet", async () => {
    const { engine, devnet, act, id, sent, start, mining, received } = await pending();
    await engine.close();
    await devnet.fault({ kind: "eviction" });
    const { to, data } = sent()[0]!;
    const copy = await act({ to, data });
    mining(true);
    expect(await (await start()).follow(id)).toMatchObject({
      outcome: "confirmed",
      txIds: [copy],
      risk: expect.arrayContaining([expect.stringContaining("signed elsewhere")]),
    });
    expect(await received()).toBe(usdc(5));
  });

  it("is never called failed by a node that has lost its receipt", async () => {
    const { engine, devnet, id, ended, mining, received } = await pending();
    await devnet.fault({ kind: "receipts_missing" });
    mining(true);
    expect(await ended).toMatchObject({
      outcome: "needs_operator",
      moved: "unknown",
      nextCheck: expect.stringContaining("--applied"),
    });
    await devnet.heal();
    expect([(await engine.follow(id)).outcome, await received()]).toEqual(["confirmed", usdc(5)]);
  });

  it("is bumped on its own nonce when the base fee passes it, within the approved fee", async () => {
    const { devnet, ended, sent, mining, received, balance } = await pending();
    const first = sent()[0]!;
    await devnet.fault({ kind: "fee_market", base_fee_gwei: (Number(first.maxFeePerGas) * 1.5) / 1e9 });
    mining(true);
    const report = await ended;
    expect(sent().map(({ nonce, data }) => [nonce, data])).toEqual(sent().map(() => [0, first.data]));
    expect(report).toMatchObject({ outcome: "confirmed", txIds: [expect.not.stringMatching(first.hash)] });
    expect([await received(), await balance()]).toEqual([usdc(5), TEN - paid(report)]);
    expect(paid(report)).toBeLessThanOrEqual(parseEther(report.fees!.limit));
  });

  it.each(["call", "cancellation"] as const)("is bumped as a %s by a node that shows no pool", async (kind) => {
    const { engine, devnet, begin, transfer, untilSent, sent, mining, balance, tokens } = await newWorld({
      mining: false,
    });
    await devnet.fault({ kind: "pool_hidden" });
    const input = transfer();
    const { id, ended } = await begin("evm.transfer", input);
    await untilSent(1);
    if (kind === "cancellation") {
      engine.resolve(id, { decision: "not_applied" }).catch(() => undefined);
      await untilSent(2);
    }
    await devnet.fault({ kind: "fee_market", base_fee_gwei: (Number(sent().at(-1)!.maxFeePerGas) * 1.5) / 1e9 });
    mining(true);
    expect([(await ended).outcome, await balance(tokens.USDC, input.to)]).toEqual(
      kind === "call" ? ["confirmed", usdc(5)] : ["failed", 0n],
    );
  });

  it.each([
    ["before", "transfer amount exceeds balance"],
    ["after", "the node does not say why"],
  ])(
    "that reverts, and is seen %s its block's state is pruned, gives no node's error as its reason",
    async (seen, reason) => {
      const { engine, begin, transfer, untilSent, devnet, balance, tokens, start } = await newWorld({ mining: false });
      await begin("evm.transfer", transfer(usdc(6_000)));
      await untilSent(1);
      const { id } = await begin("evm.transfer", transfer(usdc(6_000)));
      await untilSent(2);
      await devnet.fault({ kind: "state_pruned", blocks: 1 });
      if (seen === "before") {
        await devnet.mine();
        await vi.waitFor(async () => expect((await engine.status(id)).nextCheck).toContain("It is mined"), 20_000);
      }
      await engine.close();
      await devnet.mine(3);
      const { refusals } = await (await start()).follow(id);
      expect([refusals[0]?.message, await balance(tokens.USDC)]).toEqual([
        expect.stringContaining(reason),
        usdc(4_000),
      ]);
    },
  );

  it.each(["found", "named by a person"])("is replaced by an EIP-7702 authorization that is %s", async (how) => {
    const { engine, devnet, act, id, key, start, received } = await pending();
    await engine.close();
    await devnet.fault({ kind: "eviction" });
    const sponsor = newAddress();
    await devnet.fund(sponsor, TEN);
    const authorization = await privateKeyToAccount(key).signAuthorization({
      address: newAddress(),
      chainId: 8453,
      nonce: 0,
    });
    const txid = await act({ to: sponsor, authorizationList: [authorization], gas: 100_000n }, sponsor);
    await devnet.mine(3);
    if (how !== "found") await devnet.fault({ kind: "state_pruned", blocks: 1 });
    const restarted = await start();
    let report = await restarted.follow(id);
    if (how !== "found") report = await restarted.resolve(id, { decision: "applied", txid } as never);
    expect([report.outcome, report.replacedBy, await received()]).toEqual(["failed", txid, 0n]);
  });

  it("is not bumped past the approved fee, and can be cancelled as the report says while the spike lasts", async () => {
    const { engine, devnet, id, world, sent, mining, received, balance } = await pending();
    await devnet.fault({ kind: "fee_market", base_fee_gwei: 500 });
    mining(true);
    await until(world, id, {
      outcome: "pending",
      nextCheck: expect.stringContaining(`stp resolve ${id} --not-applied`),
    });
    const limit = parseEther((await engine.status(id)).fees!.limit);
    // Anyone who can reach the engine can cancel, so that alone does not lift the limit.
    expect((await engine.cancel(id, { timeout: 1_500 })).result).toBe("pending");
    for (const { gas, maxFeePerGas } of sent()) expect(gas! * maxFeePerGas!).toBeLessThanOrEqual(limit);
    const report = await engine.resolve(id, { decision: "not_applied" });
    expect(report).toMatchObject({ outcome: "failed", moved: "none", refusals: [{ rule: "CANCELLED" }] });
    expect([await received(), await balance()]).toEqual([0n, TEN - paid(report)]);
  });

  it("is confirmed, whatever a person says, when it was mined before their cancellation", async () => {
    const { engine, devnet, id, mining } = await pending();
    await devnet.mine();
    const resolving = engine.resolve(id, { decision: "not_applied" });
    mining(true);
    expect((await resolving).outcome).toBe("confirmed");
  });

  it("that reverts has failed, with its reason, and its gas counts against the cap", async () => {
    const { engine, begin, transfer, untilSent, mining, balance, start } = await newWorld({ mining: false });
    const first = await begin("evm.transfer", transfer(usdc(6_000)));
    await untilSent(1);
    const second = await begin("evm.transfer", transfer(usdc(6_000)));
    await untilSent(2);
    mining(true);
    const [confirmed, reverted] = [await first.ended, await second.ended];
    const refusals = [{ rule: "REVERTED", message: expect.stringContaining("transfer amount exceeds balance") }];
    expect(reverted).toMatchObject({ outcome: "failed", moved: "none", refusals });
    const spent = TEN - (await balance());
    expect(spent).toBe(paid(confirmed) + paid(reverted));
    await engine.close();
    const next = await (
      await start({ policy: { max_per_day: { "base:ETH": "0" } } })
    ).prepare("evm.transfer", transfer());
    expect(parseEther(next.policy.refusals[0]!.observed)).toBe(spent + parseEther(next.network_fee.limit));
  });

  it("of a token that answers false and moves nothing is not called confirmed", async () => {
    const { begin, untilSent, mining, give, tokens } = await newWorld({ mining: false });
    await give(100n, tokens.QUIET);
    const input = () => ({ chain: "base", to: newAddress(), token: tokens.QUIET, amount: 60 });
    await begin("evm.transfer", input());
    await untilSent(1);
    const { ended } = await begin("evm.transfer", input());
    await untilSent(2);
    mining(true);
    expect(await ended).toMatchObject({ outcome: "needs_operator", moved: "unknown", received: null });
  });

  it("is not sent again once the policy refuses it", async () => {
    const { engine, devnet, id, start, mining, received } = await pending();
    await engine.close();
    await devnet.fault({ kind: "eviction" });
    mining(true);
    const strict = await start({ policy: { allow_recipients: [] } });
    expect(await strict.follow(id)).toMatchObject({
      outcome: "needs_operator",
      refusals: [{ rule: "recipient_allowlist" }],
    });
    expect(await strict.resolve(id, { decision: "not_applied" })).toMatchObject({ outcome: "failed", moved: "none" });
    expect(await received()).toBe(0n);
  });

  it("is not followed on a node that has become another network", async () => {
    const { devnet, id, world, ended, mining } = await pending();
    await devnet.fault({ kind: "not_a_fork" });
    await until(world, id, { nextCheck: expect.stringContaining("the RPC is now a mainnet") });
    await devnet.mine(5);
    expect((await world.engine.follow(id, { timeout: 400 })).outcome).toBe("pending");
    await devnet.heal();
    mining(true);
    expect((await ended).outcome).toBe("confirmed");
  });

  it("leaves its signed bytes out of reports and recordings, which replay, even when the node quotes them", async () => {
    const signer = (key: string) => ({
      ...local(key),
      async signTransaction(asked: never) {
        const raw = await local(key).signTransaction(asked);
        await devnet.fault({ kind: "error_reply", method: "eth_sendRawTransaction", message: `cannot take ${raw}` });
        return raw;
      },
    });
    const { engine, run, transfer, devnet, sent, store }: World = await newWorld({ signer });
    const shown: object[] = [];
    engine.on("progress", (report) => shown.push(report));
    await run("evm.transfer", transfer());
    const recording = await engine.export();
    const text = stringifyRecording(recording) + JSON.stringify(shown);
    expect(text).toContain("cannot take");
    expect(text).not.toContain(sent()[0]?.r?.slice(2, 30));
    expect(replay(recording)).toMatchObject({ ok: true, operations: [{ outcome: "confirmed" }] });
    expect(await store.transact((tx) => tx.list({ name: "evm_transactions" } as never))).toEqual([]);
  });
});

describe("an account's nonces", () => {
  it("are each taken once by two engines, and one whose payment the node rejects goes to a self-send", async () => {
    const { engine, start, begin, devnet, untilSent, mining, balance, nonce, sent } = await newWorld({ mining: false });
    const engines = [engine, await start()];
    const payees = [1, 2, 9, 1, 1].map(
      (ether) => ({ chain: "base", to: newAddress(), amount: parseEther(`${ether}`) }) as const,
    );
    const operations = [];
    for (const [at, input] of payees.entries()) {
      operations.push(await begin("evm.transfer", input, engines[at % 2]));
      await untilSent(at + 1);
    }
    await devnet.mine();
    mining(true);
    const reports = await Promise.all(operations.map(({ ended }) => ended));
    expect(reports.map(({ outcome }) => outcome)).toEqual([
      "confirmed",
      "confirmed",
      "failed",
      "confirmed",
      "confirmed",
    ]);
    expect(reports[2]?.refusals[0]?.message).toContain("insufficient funds");
    const received = await Promise.all(payees.map(({ to }) => balance(undefined, to)));
    expect(received).toEqual(payees.map(({ amount }, at) => (at === 2 ? 0n : amount)));
    expect([await nonce(), Math.max(...sent().map((it) => it.nonce!))]).toEqual([5, 4]);
    expect(await balance()).toBe(reports.reduce((left, report) => left - paid(report), parseEther("5")));
  });

  it("are not taken again on the word of a node that lags", async () => {
    const { run, begin, transfer, devnet, balance, tokens, untilSent, sent, mining } = await newWorld();
    const input = transfer();
    await devnet.mine(12);
    await run("evm.transfer", input);
    mining(false);
    const { blockNumber } = await devnet.client.getTransactionReceipt({ hash: sent()[0]!.hash });
    await devnet.fault({
      kind: "lag",
      blocks: Number((await devnet.client.getBlockNumber({ cacheTime: 0 })) - blockNumber) + 1,
    });
    const { ended } = await begin("evm.transfer", input);
    await untilSent(2);
    await devnet.heal();
    mining(true);
    expect([(await ended).outcome, await balance(tokens.USDC, input.to)]).toEqual(["confirmed", usdc(10)]);
  });

  it("leave no hole behind an abandoned operation, whose payment is not made", async () => {
    const { engine, devnet, id, run, transfer, mining, received, balance } = await pending();
    expect((await engine.resolve(id, { decision: "abandon" })).txIds).toHaveLength(1);
    await devnet.fault({ kind: "eviction" });
    mining(true);
    const report = await run("evm.transfer", transfer());
    expect(report.steps[0]?.transactions.map(({ role }) => role)).toEqual(["gap fill", "transaction"]);
    expect([report.outcome, await received(), await balance()]).toEqual(["confirmed", 0n, TEN - paid(report)]);
  });

  /** An abandoned transfer on the first nonce, at a price far above the market's. */
  async function abandonedDear() {
    const world = await newWorld({ mining: false });
    const { devnet, engine, begin, transfer, untilSent } = world;
    await devnet.fault({ kind: "fee_market", base_fee_gwei: 1 });
    await devnet.mine();
    const input = transfer();
    const { id } = await begin("evm.transfer", input);
    await untilSent(1);
    await engine.resolve(id, { decision: "abandon" });
    return { ...world, world, received: () => world.balance(world.tokens.USDC, input.to) };
  }

  it("are filled at the market's price behind an evicted transaction, whose bytes then go", async () => {
    const { devnet, mining, run, transfer, received, balance, store } = await abandonedDear();
    await devnet.fault({ kind: "eviction" });
    await devnet.heal();
    await devnet.mine();
    mining(true);
    const report = await run("evm.transfer", transfer());
    expect([report.outcome, await received(), await balance()]).toEqual(["confirmed", 0n, TEN - paid(report)]);
    expect(await store.transact((tx) => tx.list(transactions))).toEqual([]);
  });

  it("are cleared as the report says, where the node holds a transaction that the fee cannot outbid", async () => {
    const { devnet, engine, mining, begin, transfer, received, balance, world, sent, untilSent } =
      await abandonedDear();
    await devnet.fault({ kind: "eviction" });
    await devnet.heal();
    await devnet.mine();
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "eth_sendRawTransaction", params: [sent()[0]!.raw] });
    await fetch(devnet.url, { method: "POST", headers: { "content-type": "application/json" }, body });
    const stuck = await begin("evm.transfer", transfer());
    await until(world, stuck.id, { nextCheck: expect.stringContaining("cannot outbid") });
    const [, action = "", chain, to, amount] =
      /stp run (\S+) --chain (\S+) --to (\S+) --amount (\d+)$/.exec((await engine.status(stuck.id)).nextCheck ?? "") ??
      [];
    const count = sent().length;
    const clearing = await begin(action, { chain, to, amount });
    await untilSent(count + 2);
    await until(world, clearing.id, { steps: [{ transactions: [{ role: "gap fill" }, {}] }] });
    mining(true);
    const reports = [await stuck.ended, await clearing.ended] as const;
    expect([...reports.map(({ outcome }) => outcome), await received()]).toEqual(["confirmed", "confirmed", 0n]);
    expect(await balance()).toBe(TEN - paid(reports[0]) - paid(reports[1]));
  });

  it("are filled again at a higher price when the base fee passes the fill", async () => {
    const { engine, devnet, id, begin, transfer, mining, received, balance, untilSent, sent } = await pending();
    await engine.resolve(id, { decision: "abandon" });
    await devnet.fault({ kind: "eviction" });
    const { ended } = await begin("evm.transfer", transfer());
    await untilSent(3);
    await devnet.fault({ kind: "fee_market", base_fee_gwei: (Number(sent()[2]!.maxFeePerGas) * 1.1) / 1e9 });
    mining(true);
    const report = await ended;
    expect([report.outcome, await received(), await balance()]).toEqual(["confirmed", 0n, TEN - paid(report)]);
    expect(paid(report)).toBeLessThanOrEqual(parseEther(report.fees!.limit));
  });

  it("do not wait for an earlier operation whose process has died", async () => {
    const { engine, devnet, start, run, transfer, mining, received } = await pending();
    await engine.close();
    await devnet.fault({ kind: "eviction" });
    mining(true);
    expect((await run("evm.transfer", transfer(), await start({ resume: false }))).outcome).toBe("confirmed");
    expect(await received()).toBe(usdc(5));
  });

  /** A transfer on the second nonce, behind another wallet's transaction on the first. */
  async function behindAnotherWallet() {
    const world = await newWorld({ mining: false });
    const { devnet, key, begin, transfer, untilSent } = world;
    const to = newAddress();
    const fees = { gas: 21_000n, maxFeePerGas: parseGwei("1"), maxPriorityFeePerGas: parseGwei("0.01") };
    const raw = await privateKeyToAccount(key).signTransaction({ chainId: 8453, nonce: 0, to, value: 7n, ...fees });
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "eth_sendRawTransaction", params: [raw] });
    await fetch(devnet.url, { method: "POST", headers: { "content-type": "application/json" }, body });
    const operation = await begin("evm.transfer", transfer());
    await untilSent(2);
    return { ...world, ...operation, world, to };
  }

  it("pass over another wallet's pending transaction", async () => {
    const { ended, sent, mining, balance, to } = await behindAnotherWallet();
    mining(true);
    expect([(await ended).outcome, sent()[1]?.nonce, await balance(undefined, to)]).toEqual(["confirmed", 1, 7n]);
  });

  it("keep the fee for a gap's fill through a spike, and spend none of it on a bump", async () => {
    const { devnet, ended, mining, world, id } = await behindAnotherWallet();
    await devnet.fault({ kind: "eviction" });
    await devnet.fault({ kind: "fee_market", base_fee_gwei: 500 });
    mining(true);
    await until(world, id, { nextCheck: expect.stringContaining("does not pay for filling it") });
    await devnet.heal();
    expect((await ended).outcome).toBe("confirmed");
  });

  it("stop for a person at a gap that opens after bumps have taken the fee, and go on as the report says", async () => {
    const { devnet, ended, mining, untilSent, engine, run, account, id } = await behindAnotherWallet();
    await devnet.fault({ kind: "fee_market", base_fee_gwei: 500 });
    mining(true);
    await untilSent(3);
    await devnet.fault({ kind: "eviction" });
    await devnet.heal();
    const command = `stp run evm.transfer --chain base --to ${account.toLowerCase()} --amount 1`;
    expect(await ended).toMatchObject({ outcome: "needs_operator", nextCheck: expect.stringContaining(command) });
    expect((await run("evm.transfer", { chain: "base", to: account, amount: 1 })).outcome).toBe("confirmed");
    expect((await engine.follow(id)).outcome).toBe("confirmed");
  });
});

describe("a signer", () => {
  it.each<[string, object]>([
    ["recipient", { to: newAddress() }],
    ["chain", { chainId: 1 }],
    ["fee", { maxFeePerGas: parseGwei("900") }],
    ["nonce", { nonce: 9 }],
    ["access list", { accessList: [{ address: newAddress(), storageKeys: [toHex(1, { size: 32 })] }] }],
    ["key", {}],
  ])("that changes the %s gets nothing broadcast", async (what, change) => {
    const signer = (key: string) => ({
      ...local(key),
      signTransaction: (asked: object) =>
        local(what === "key" ? newKey() : key).signTransaction({ ...asked, ...change } as never),
    });
    const { run, transfer, sent } = await newWorld({ signer });
    const refusals = [{ rule: "NOT_SIGNED", message: expect.stringContaining("another transaction") }];
    expect(await run("evm.transfer", transfer())).toMatchObject({ outcome: "failed", moved: "none", refusals });
    expect(sent()).toEqual([]);
  });

  it("under humanApprove shows the terms, signs only on true, and leaves no hole after a no", async () => {
    const approve = vi.fn().mockReturnValueOnce("yes").mockReturnValue(true);
    const { run, transfer, sent } = await newWorld({ signer: (key) => humanApprove(local(key), approve) });
    const input = transfer();
    expect([(await run("evm.transfer", input)).outcome, (await run("evm.transfer", input)).outcome]).toEqual([
      "failed",
      "confirmed",
    ]);
    expect(approve.mock.calls[0]?.[0]).toContain(`Send 5 USDC to ${input.to}, on base, for up to`);
    expect(sent()[0]?.nonce).toBe(0);
  });

  it("that answers after the intent's lifetime is not used", async () => {
    const late = () => new Promise<boolean>((resolve) => setTimeout(resolve, 2_300, true));
    const { run, transfer, sent } = await newWorld({
      signer: (key) => humanApprove(local(key), late),
      policy: { intent_ttl_s: 2 },
    });
    expect([(await run("evm.transfer", transfer())).outcome, sent()]).toEqual(["failed", []]);
  });

  it("with a real key does not sign on a fork, nor a local one on mainnet unless told", async () => {
    const { refusals, transfer, start, devnet } = await newWorld({ signer: privateKeyToAccount });
    expect(await refusals("evm.transfer", transfer())).toEqual(["SIGNER_NETWORK"]);
    await devnet.fault({ kind: "not_a_fork" });
    const on = (options: object) => start({ signer: (privateKey) => viemLocalSigner({ privateKey, ...options }) });
    const notEnabled = "network_mainnet_not_enabled";
    expect(await refusals("evm.transfer", transfer(), await on({}))).toEqual([notEnabled, "SIGNER_NETWORK"]);
    expect(await refusals("evm.transfer", transfer(), await on({ fork: true }))).toEqual([
      notEnabled,
      "SIGNER_NETWORK",
    ]);
    expect(await refusals("evm.transfer", transfer(), await on({ allowMainnet: true }))).toEqual([notEnabled]);
    await expect(
      viemLocalSigner({ privateKey: newKey() }).signTransaction({ chainId: 1, maxFeePerGas: 1n }),
    ).rejects.toThrow("refuses mainnets");
  });

  it("that is a plain viem account pays on mainnet, once a person has approved", async () => {
    const { engine, transfer, devnet, balance, tokens } = await newWorld({
      signer: privateKeyToAccount,
      policy: { network: "mainnet" },
    });
    await devnet.fault({ kind: "not_a_fork" });
    const input = transfer();
    const { intent_id } = await engine.prepare("evm.transfer", input);
    await expect(engine.execute({ intent_id })).rejects.toMatchObject({ code: "approval_required" });
    await engine.approve(intent_id);
    expect([(await engine.execute({ intent_id })).outcome, await balance(tokens.USDC, input.to)]).toEqual([
      "confirmed",
      usdc(5),
    ]);
  });
});
