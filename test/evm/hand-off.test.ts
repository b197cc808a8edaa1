import {
  concat,
  encodeFunctionData,
  erc20Abi,
  formatEther,
  keccak256,
  parseAbi,
  parseEther,
  type Address,
  type Hex,
} from "viem";
import { encodeExecuteData } from "viem/experimental/erc7821";
import { describe, expect, it, vi } from "vitest";
import { receiptLog } from "../../src/core/receipts.ts";
import { followHashes, handToWallet } from "../../src/evm.ts";
import { replay } from "../../src/index.ts";
import { walletCallsIn } from "../../src/packs/evm/hand-off/wallet-calls.ts";
import { returnedHashes } from "../../src/packs/evm/records.ts";
import { hasTerminal, newFolder } from "../support/command.ts";
import { bundlerOf, finalize, handOff, NO_SIGNER, payment, rulesOf, send } from "./hand-off-support.ts";
import { safeOf } from "./safe-support.ts";
import { newAddress, paid, sharedDevnet, usdc, type World, type WorldOptions } from "./support.ts";

const anyWorld = sharedDevnet({ bridge: true });
const newWorld = (more?: WorldOptions) => anyWorld({ ...NO_SIGNER, ...more });
const FORK = { fork: true };
const SWAP = { chain: "base", sell_token: "USDC", buy_token: "WETH", sell_amount: usdc(100) } as const;

const tokenCall = ({ tokens }: World, functionName: "transfer" | "approve", to: Address, amount: bigint) => ({
  to: tokens.USDC,
  data: encodeFunctionData({ abi: erc20Abi, functionName, args: [to, amount] }),
});

describe("a hand-off", () => {
  it("gives the calls of an account with no signer, and confirms once their block is final", async () => {
    const world = await newWorld();
    const { engine, account, store, balance, tokens } = world;
    const input = payment(world);
    const { id, request, report, call } = await handOff(world, "evm.transfer", input);
    expect(request).toEqual({
      ...{ chain: "base", chainId: "0x2105", from: account },
      calls: [{ ...tokenCall(world, "transfer", input.to, usdc(5)), value: "0x0" }],
    });
    expect(report).toMatchObject({ outcome: "pending", moved: "unknown", handOff: { to: "wallet" } });

    const hash = await send(world, call);
    const following = followHashes(engine, id, hash);
    await vi.waitFor(async () => expect((await engine.status(id)).nextCheck).toContain("not yet final"));
    await finalize(world);
    const ended = await following;
    expect(ended).toMatchObject({ outcome: "confirmed", txIds: [hash], received: { amount: "5" }, risk: [] });
    expect(await balance(tokens.USDC, input.to)).toBe(usdc(5));
    expect(paid(ended)).toBeGreaterThan(0n);
    expect(await store.transact((tx) => tx.readLog(receiptLog))).toMatchObject([
      { status: "prepared" },
      { status: "prepared", policy: { stp: { operation_id: id, handed_to: "wallet" } } },
      { status: "executed", tx_hash: hash },
    ]);
    const { accounts } = await engine.statement();
    expect(accounts.toSorted((a, b) => a.asset.localeCompare(b.asset))).toMatchObject([
      { asset: "base:ETH", closing: formatEther(await balance()), lines: [{ kind: "fee" }] },
      { asset: "base:USDC", opening: "10000", closing: "9995" },
    ]);
    expect(replay(await engine.export()).ok).toBe(true);
  });

  it("is the intent's one operation: its calls are given once, and the signer never gets them", async () => {
    const world = await anyWorld({ mining: false });
    const { engine } = world;
    const input = { ...payment(world), idempotency_key: "invoice" };
    const [first, twin] = [await engine.prepare("evm.transfer", input), await engine.prepare("evm.transfer", input)];
    const other = await world.start();
    const all = await Promise.all([
      handToWallet(engine, first.intent_id, FORK),
      handToWallet(other, first.intent_id, FORK),
      handToWallet(engine, twin.intent_id, FORK),
    ]);
    const given = all.flatMap(({ request }) => request ?? []);
    expect(given).toHaveLength(1);
    const executed = await engine.execute({ intent_id: first.intent_id });
    expect(new Set([executed, ...all.map(({ report }) => report)].map((it) => it.operationId)).size).toBe(1);
    expect(world.sent()).toEqual([]);
    expect((await handToWallet(engine, first.intent_id, { ...FORK, again: true })).request).toEqual(given[0]);
  });

  it("gives no calls for an intent that the engine has begun to send", async () => {
    const world = await anyWorld();
    const { intent_id, ended } = await world.begin("evm.transfer", payment(world));
    expect((await handToWallet(world.engine, intent_id, { ...FORK, again: true })).request).toBeNull();
    const { operationId, txIds } = await ended;
    await expect(followHashes(world.engine, operationId, txIds)).rejects.toThrow("has given no calls");
  });

  it("needs what execute needs, and counts against the caps even once it is abandoned", async () => {
    const world = await newWorld({ policy: { max_per_day: { "base:USDC": "8" }, human_approval: true } });
    const { engine } = world;
    const [first, second] = [
      await engine.prepare("evm.transfer", payment(world)),
      await engine.prepare("evm.transfer", payment(world)),
    ];
    await expect(handToWallet(engine, first.intent_id, FORK)).rejects.toMatchObject({ code: "approval_required" });
    await Promise.all([first, second].map(({ intent_id }) => engine.approve(intent_id)));
    const { operationId } = (await handToWallet(engine, first.intent_id, FORK)).report;
    await expect(handToWallet(engine, second.intent_id, FORK)).rejects.toMatchObject({ code: "policy_refused" });
    await expect(engine.resolve(operationId, { decision: "not_applied" })).rejects.toThrow("no such decision");
    expect(await engine.resolve(operationId, { decision: "abandon" })).toMatchObject({ moved: "unknown" });
    expect(await world.refusals("evm.transfer", payment(world))).toEqual(["max_per_day"]);
  });

  it("is not used up by execute, or by a wallet that is not said to be on the fork", async () => {
    const world = await newWorld();
    const { intent_id } = await world.engine.prepare("evm.transfer", payment(world));
    await expect(world.engine.execute({ intent_id })).rejects.toThrow("stp hand-off calls");
    await expect(handToWallet(world.engine, intent_id)).rejects.toThrow("the real base");
    expect((await handToWallet(world.engine, intent_id, FORK)).request?.calls).toHaveLength(1);
  });

  it("plans for a wallet with no coin, whose fee a paymaster may pay", async () => {
    const [world, wallet] = [await newWorld(), newAddress()];
    await world.give(usdc(5), world.tokens.USDC, wallet);
    expect(await world.refusals("evm.transfer", payment(world, wallet))).toEqual([]);
  });

  it("keeps back calls that no longer pass their simulation", async () => {
    const world = await newWorld();
    const { intent_id } = await world.engine.prepare("evm.transfer", payment(world));
    await send(world, tokenCall(world, "transfer", newAddress(), usdc(10_000)));
    const { request, report } = await handToWallet(world.engine, intent_id, FORK);
    expect([request, report.outcome, rulesOf(report)]).toEqual([null, "failed", ["simulation_failed"]]);
  });

  it("waits for another try where the node cannot simulate, and can be cancelled until then", async () => {
    const world = await newWorld();
    const { engine, devnet } = world;
    const intents = [
      await engine.prepare("evm.transfer", payment(world)),
      await engine.prepare("evm.transfer", payment(world)),
    ];
    await devnet.fault({ kind: "method_missing", method: "eth_simulateV1" });
    const [kept, dropped] = await Promise.all(intents.map(({ intent_id }) => handToWallet(engine, intent_id, FORK)));
    expect(kept).toMatchObject({ request: null, report: { outcome: "pending", moved: "none" } });
    await devnet.heal();
    expect(await engine.resolve(dropped!.report.operationId, { decision: "not_applied" })).toMatchObject({
      outcome: "failed",
    });
    expect((await engine.resume()).operations).toMatchObject([{ moved: "none" }]);
    expect((await handToWallet(engine, intents[0]!.intent_id, FORK)).request).not.toBeNull();
  });

  it("counts both payments of a wallet that sent the calls twice", async () => {
    const world = await newWorld({ policy: { max_per_day: { "base:ETH": "2.5" } } });
    const input = { chain: "base", from: world.account, to: newAddress(), amount: parseEther("1") };
    const { call, follow } = await handOff(world, "evm.transfer", input);
    const report = await follow(await send(world, call), await send(world, call));
    expect(report).toMatchObject({ outcome: "confirmed", risk: [expect.stringContaining("paid twice")] });
    expect(await world.refusals("evm.transfer", input)).toEqual(["max_per_day"]);
  });

  it("once cancelled gives its calls no more, and still follows those that have left", async () => {
    const world = await newWorld();
    const { id, intent_id, call, follow } = await handOff(world, "evm.transfer", payment(world));
    expect(await world.engine.cancel(id)).toMatchObject({ result: "pending", operation: { moved: "unknown" } });
    expect((await handToWallet(world.engine, intent_id, { ...FORK, again: true })).request).toBeNull();
    expect((await follow(await send(world, call))).outcome).toBe("confirmed");
  });

  it("that was kept back does not stand in the way of Sato Kit's second prepare", async () => {
    const world = await newWorld({ policy: { schema: "sato.policy/v1" } });
    const prepare = () => world.engine.prepare("swap.prepare", { ...SWAP, taker: world.account });
    const { intent_id } = await prepare();
    await send(world, tokenCall(world, "transfer", newAddress(), usdc(10_000)));
    expect((await handToWallet(world.engine, intent_id, FORK)).report.outcome).toBe("failed");
    await world.give(usdc(100), world.tokens.USDC);
    expect((await prepare()).policy.refusals).toEqual([]);
  });

  it("follows a swap's approval and its swap as two transactions, through a reorg", async () => {
    const world = await newWorld();
    const { id, calls, follow } = await handOff(world, "swap.prepare", { ...SWAP, taker: world.account });
    const approval = await send(world, calls[0]!);
    expect(await follow(approval)).toMatchObject({ outcome: "pending", refusals: [], txIds: [approval] });
    const undone = await send(world, calls[1]!);
    await followHashes(world.engine, id, undone, { timeout: 0 });
    await vi.waitFor(async () => expect((await world.engine.status(id)).moved).toBe("partial"));
    await world.devnet.fault({ kind: "reorg", depth: 1 });
    await vi.waitFor(async () => expect((await world.engine.status(id)).moved).toBe("unknown"));
    await world.devnet.fault({ kind: "eviction" });
    const swap = await send(world, { ...calls[1]!, data: concat([calls[1]!.data, "0xc0de"]) });
    const report = await follow(swap);
    expect(report).toMatchObject({ outcome: "confirmed", txIds: [approval, swap] });
    expect(report.received?.baseUnits).toBe(String(await world.balance(world.tokens.WETH)));
  });

  it("does not give its calls again once a hash has come back, even one that it has yet to look up", async () => {
    const world = await newWorld();
    const { id, intent_id, call } = await handOff(world, "evm.transfer", payment(world));
    const hashes = [await send(world, call)];
    await world.store.transact((tx) => tx.archive(returnedHashes, id, { format: "evm.hashes/v1", hashes }));
    const { request, report } = await handToWallet(world.engine, intent_id, { ...FORK, again: true });
    expect([request, report.outcome, rulesOf(report)]).toEqual([null, "pending", ["ALREADY_SENT"]]);
  });
});

describe("a hash does not confirm a hand-off", () => {
  it("when it is older, another's, reverted or of other effects, and the right one still does", async () => {
    const [world, stranger] = [await newWorld(), await newWorld()];
    const input = payment(world);
    const same = tokenCall(world, "transfer", input.to, usdc(5));
    const older = await send(world, same);
    const { follow, call } = await handOff(world, "evm.transfer", input);
    const wrong = [
      older,
      await send(stranger, same),
      await send(world, tokenCall(world, "transfer", input.to, usdc(4))),
      await send(world, tokenCall(world, "transfer", newAddress(), usdc(5))),
      await send(world, { ...same, value: 1n }),
    ];
    const report = await follow(...wrong);
    expect(report).toMatchObject({ outcome: "needs_operator", moved: "unknown" });
    expect(rulesOf(report)).toEqual(["HASH_TOO_OLD", "HASH_MISMATCH", "HASH_MISMATCH", "HASH_MISMATCH", "REVERTED"]);
    for (const txid of wrong)
      expect((await world.engine.resolve(report.operationId, { decision: "applied", txid })).outcome).toBe(
        "needs_operator",
      );
    const hash = await send(world, call);
    expect(await follow(hash)).toMatchObject({ outcome: "confirmed", txIds: [hash] });
  });

  it("when it is on another chain", async () => {
    const world = await newWorld();
    const { follow, call } = await handOff(world, "evm.transfer", {
      chain: "base",
      from: world.account,
      to: newAddress(),
      amount: 7n,
    });
    const optimism = world.devnet.optimism!;
    await optimism.fund(world.account, parseEther("1"));
    await optimism.mine();
    const report = await follow(await send({ ...world, devnet: optimism as never }, call));
    expect([report.outcome, rulesOf(report)]).toEqual(["needs_operator", ["HASH_NOT_FOUND"]]);
  });

  it("when it has confirmed another hand-off, or the engine sent it", async () => {
    const world = await anyWorld({ mining: false });
    const input = payment(world);
    const both = [await handOff(world, "evm.transfer", input), await handOff(world, "evm.transfer", input)];
    const hash = await send(world, both[0]!.call);
    await finalize(world);
    const reports = await Promise.all(both.map(({ id }) => followHashes(world.engine, id, hash)));
    expect(reports.map(({ outcome }) => outcome).sort()).toEqual(["confirmed", "needs_operator"]);
    world.mining(true);
    const { txIds } = await world.run("evm.transfer", input);
    const open = reports.find(({ outcome }) => outcome !== "confirmed")!;
    expect(rulesOf(await followHashes(world.engine, open.operationId, txIds))).toEqual(["HASH_USED", "HASH_USED"]);
  });

  it("when it only looks like a wallet's batch", async () => {
    const [world, stranger] = [await newWorld(), await newWorld()];
    const to = newAddress();
    const { follow } = await handOff(world, "evm.transfer", { chain: "base", from: world.account, to, amount: 7n });
    const batch = { to: world.account, data: encodeExecuteData({ calls: [{ to, value: 7n }] }) };
    expect(walletCallsIn(batch.data)).toEqual([{ to: to.toLowerCase(), value: 7n, data: "0x" }]);
    expect((await follow(await send(world, batch), await send(stranger, batch))).outcome).toBe("needs_operator");
  });

  it("when it is no hash", async () => {
    const world = await newWorld();
    const { id } = await handOff(world, "evm.transfer", payment(world));
    for (const hashes of ["0x12", [], Array.from({ length: 17 }, () => keccak256("0x"))])
      await expect(followHashes(world.engine, id, hashes)).rejects.toMatchObject({ code: "invalid_input" });
  });
});

describe("a smart wallet's hand-off", () => {
  it("reads Base Account's batch, with attribution appended, and no batch that passes over a failed call", () => {
    const calls = [1n, 2n].map((value) => ({
      to: newAddress().toLowerCase() as Address,
      value,
      data: "0xc0de" as Hex,
    }));
    const abi = parseAbi(["function executeBatch((address target, uint256 value, bytes data)[] calls)"]);
    const batch = encodeFunctionData({ abi, args: [calls.map(({ to, ...rest }) => ({ target: to, ...rest }))] });
    expect(walletCallsIn(concat([batch, "0x8021"]))).toEqual(calls);
    const strict = encodeExecuteData({ calls });
    expect(walletCallsIn(strict)).toEqual(calls);
    expect(walletCallsIn(`${strict.slice(0, 12)}01${strict.slice(14)}` as Hex)).toBeNull();
  });

  it("is judged by its own user operation in a bundle", async () => {
    const world = await newWorld();
    const { newWallet, bundle } = await bundlerOf(world);
    const [own, other, to] = [await newWallet(), await newWallet(), newAddress()];
    const swap = await handOff(world, "swap.prepare", { ...SWAP, taker: own.address });
    const coin = await handOff(world, "evm.transfer", { chain: "base", from: own.address, to, amount: 7n });
    const strangers = await bundle(await other.operation(coin.call));
    expect(rulesOf(await coin.follow(strangers))).toEqual(["HASH_MISMATCH"]);

    const hash = await bundle(
      await other.operation(...swap.calls),
      await own.operation(...swap.calls),
      await own.operation(coin.call),
    );
    const report = await swap.follow(hash);
    expect(report).toMatchObject({ outcome: "confirmed", txIds: [hash] });
    // The stranger's copy of the swap paid this wallet too, and is no part of the operation.
    expect(BigInt(report.received!.baseUnits) * 2n).toBeLessThanOrEqual(
      await world.balance(world.tokens.WETH, own.address),
    );
    expect(paid(report)).toBeGreaterThan(0n);
    expect((await coin.follow(hash)).outcome).toBe("confirmed");
  });

  it("is not confirmed by a user operation that reverted in a bundle that did not", async () => {
    const world = await newWorld();
    const { newWallet, bundle } = await bundlerOf(world);
    const own = await newWallet();
    const input = { chain: "base", from: own.address, to: newAddress(), amount: parseEther("0.6") };
    const { call, follow } = await handOff(world, "evm.transfer", input);
    const drain = await own.operation({ ...call, to: newAddress() });
    const report = await follow(await bundle(drain, await own.operation(call)));
    expect(report).toMatchObject({ outcome: "needs_operator", moved: "unknown" });
    expect(rulesOf(report)).toContain("REVERTED");
  });

  it("needs a person when it did more than the intent", async () => {
    const world = await newWorld();
    const { newWallet, bundle } = await bundlerOf(world);
    const [own, spender] = [await newWallet(), newAddress()];
    const { id, call, follow } = await handOff(world, "evm.transfer", payment(world, own.address));
    const txid = await bundle(await own.operation(call, call, tokenCall(world, "approve", spender, 9n)));
    const report = await follow(txid);
    const excess = expect.stringMatching(/took 10 USDC, and left 0x\w+ an allowance of 9 /);
    expect(report).toMatchObject({ outcome: "needs_operator", refusals: [{ rule: "BEYOND_INTENT", message: excess }] });
    expect(report.nextCheck).toContain(`stp resolve ${id} --applied ${txid}`);
    expect(await world.engine.resolve(id, { decision: "applied", txid })).toMatchObject({
      outcome: "confirmed",
      risk: [excess],
    });
  });

  it.each(["applied", "abandon"] as const)("counts what it took beyond the intent, after %s", async (decision) => {
    const world = await newWorld({ policy: { max_per_day: { "base:USDC": "14", "base:ETH": "0.5" } } });
    const { newWallet, bundle } = await bundlerOf(world);
    const own = await newWallet();
    const { id, call, follow } = await handOff(world, "evm.transfer", payment(world, own.address));
    const txid = await bundle(await own.operation(call, call));
    const next = async () => (await world.engine.prepare("evm.transfer", payment(world))).policy.refusals;
    await follow(txid);
    expect(await next()).toMatchObject([{ rule: "max_per_day", observed: "15" }]);
    await world.engine.resolve(id, decision === "applied" ? { decision, txid } : { decision });
    expect(await next()).toMatchObject([{ rule: "max_per_day", observed: "15" }]);
  });

  it("says that it was paid twice by two user operations of one bundle", async () => {
    const world = await newWorld();
    const { newWallet, bundle } = await bundlerOf(world);
    const own = await newWallet();
    const { call, follow } = await handOff(world, "evm.transfer", payment(world, own.address));
    const { risk } = await follow(await bundle(await own.operation(call), await own.operation(call)));
    expect(risk).toContainEqual(expect.stringContaining("paid twice"));
  });

  it("of a bridge follows its own deposit, and not a later one in the bundle", async () => {
    const world = await newWorld();
    const { newWallet, bundle } = await bundlerOf(world);
    const bridges = [];
    for (const amount of [100, 50]) {
      const [wallet, to_address] = [await newWallet(), newAddress()];
      const route = { from_chain: "base", to_chain: "optimism", from_token: "USDC", to_token: "USDC", venue: "lifi" };
      const input = { ...route, from_amount: usdc(amount), from_address: wallet.address, to_address };
      const handed = await handOff(world, "bridge.prepare", input);
      bridges.push({ ...handed, to_address, operation: await wallet.operation(...handed.calls) });
    }
    const hash = await bundle(...bridges.map(({ operation }) => operation));
    world.mining(true);
    const [{ follow, to_address }] = bridges as [(typeof bridges)[number]];
    const report = await follow(hash);
    const optimism = world.devnet.optimism!;
    const baseUnits = String(await optimism.balanceOf(to_address, optimism.tokens.USDC));
    expect(report).toMatchObject({ outcome: "confirmed", received: { baseUnits } });
  });

  it("whose calls cannot be read is confirmed by its logs, and needs a person for the coin", async () => {
    const world = await newWorld();
    const safe = await safeOf(world);
    await world.give(parseEther("1"), undefined, safe.address);
    const token = await handOff(world, "evm.transfer", payment(world, safe.address));
    const coin = await handOff(world, "evm.transfer", {
      chain: "base",
      from: safe.address,
      to: newAddress(),
      amount: 7n,
    });
    const paidInCoin = await safe.execute(coin.call);
    expect(await token.follow(paidInCoin)).toMatchObject({
      refusals: [{ rule: "HASH_MISMATCH", message: expect.stringContaining("took 0.000000000000000007 ETH") }],
    });
    expect((await token.follow(await safe.execute(token.call))).outcome).toBe("confirmed");
    expect(rulesOf(await coin.follow(paidInCoin))).toEqual(["UNPROVEN"]);
  });
});

describe("stp hand-off", () => {
  it("gives the calls and follows their hash, by the commands that it prints", async () => {
    const world = await newWorld();
    const folder = newFolder({ SATO_RPC_URL_BASE: world.devnet.url });
    const printed = (text: string, start: string) => new RegExp(`stp (${start}[^.,\\n]*)`).exec(text)![1]!;
    const prepare = `prepare evm.transfer --chain base --from ${world.account} --to ${newAddress()} --amount 7`;
    const giving = `${printed((await folder.stp(prepare)).stdout, "hand-off calls")} --fork`;
    const { exit, result } = await folder.json(giving);
    expect(exit).toBe(0);
    expect(await folder.stp(giving)).toMatchObject({ code: 3, stdout: expect.stringContaining("--again") });
    const hash = await send(world, result.request.calls[0]);
    await finalize(world);
    const followed = await folder.stp(printed(result.report.nextCheck, "hand-off follow").replace("<hash>", hash));
    expect(followed).toMatchObject({ code: 0, stdout: expect.stringContaining(`final, ${hash}`) });
  });

  it.runIf(hasTerminal)("is given up by the command that it prints", async () => {
    const world = await newWorld();
    const folder = newFolder({ SATO_RPC_URL_BASE: world.devnet.url });
    const { result } = await folder.json(
      `prepare evm.transfer --chain base --from ${world.account} --to ${newAddress()} --amount 7`,
    );
    const { nextCheck } = (await folder.json(`hand-off calls --intent ${result.intent_id} --fork`)).result.report;
    const abandoned = await folder.atTerminal(/stp (resolve .*)$/.exec(nextCheck)![1]!, ["Stop following", "yes"]);
    expect(abandoned).toMatchObject({ code: 0, stdout: expect.stringContaining("Abandoned") });
  });
});
