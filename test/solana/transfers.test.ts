import { toBase58 } from "@exodus/bytes/base58.js";
import { createKeyPairSignerFromBytes } from "@solana/kit";
import { generateKeyPairSync } from "node:crypto";
import { describe, expect, it, vi } from "vitest";
import { memoryStore, replay, stringifyRecording } from "../../src/index.ts";
import { humanApprove, solanaLocalSigner } from "../../src/solana.ts";
import { chain, lamports, newAddress, newSigner, paid, proxy, sharedDevnet, SOL, usdc } from "./support.ts";

const newWorld = sharedDevnet();
const payment = async (more = {}) => ({ chain, to: await newAddress(), amount: SOL, ...more }) as const;
/** Enough for a blockhash to expire, and for that to be final. */
const PAST_EXPIRY = 160;

/** A transfer of 1 SOL that has been broadcast, with mining off. */
async function broadcast(fault?: object, options = {}) {
  const [world, input] = [await newWorld({ mining: false, ...options }), await payment()];
  if (fault) await world.devnet.fault(fault as never);
  const operation = await world.begin("solana.transfer", input);
  await world.untilSent(1);
  return { ...world, ...operation, received: () => world.balance(undefined, input.to) };
}

describe("a transfer", () => {
  it("of SOL costs its amount and the previewed fee, replays, and shows no signed bytes", async () => {
    const [{ engine, balance, sent }, input] = [await newWorld(), await payment()];
    const intent = await engine.prepare("solana.transfer", input);
    const report = await engine.execute({ intent_id: intent.intent_id });
    expect([report.outcome, await balance(undefined, input.to), await balance()]).toEqual([
      "confirmed",
      SOL,
      9n * SOL - paid(report),
    ]);
    expect([report.fees?.paid, lamports(intent.network_fee.priority) > 0n]).toEqual([intent.network_fee.likely, true]);
    const recording = await engine.export();
    expect([replay(recording).ok, stringifyRecording(recording).includes(sent()[0]!.slice(0, 120))]).toEqual([
      true,
      false,
    ]);
  });

  it.each(["USDC", "PLAIN22"] as const)(
    "of %s to a new wallet shows its rent, which counts against the caps",
    async (name) => {
      const { engine, devnet, account, balance, tokens, start, refusals } = await newWorld();
      const input = await payment({ mint: tokens[name], amount: 7n });
      await devnet.fund(account, 7n, tokens[name]);
      expect(
        await refusals(
          "solana.transfer",
          input,
          await start({ policy: { max_per_day: { [`${chain}:SOL`]: "0.001" } } }),
        ),
      ).toEqual(["max_per_day"]);
      const intent = await engine.prepare("solana.transfer", input);
      const report = await engine.execute({ intent_id: intent.intent_id });
      expect([await balance(tokens[name], input.to), await balance()]).toEqual([7n, 10n * SOL - paid(report)]);
      expect([report.fees?.paid, lamports(intent.network_fee.rent) > 1_000_000n]).toEqual([
        intent.network_fee.likely,
        true,
      ]);
    },
  );

  it("of a mint with a fee shows what arrives, though another creates the recipient's account first", async () => {
    const { engine, devnet, account, balance, tokens } = await newWorld();
    const input = await payment({ mint: tokens.FEE, amount: 1_000_000n });
    await devnet.fund(account, 1_000_000n, tokens.FEE);
    const intent = await engine.prepare("solana.transfer", input);
    await devnet.fund(input.to, 0n, tokens.FEE);
    const report = await engine.execute({ intent_id: intent.intent_id });
    expect([intent.output.expected, report.received?.baseUnits, await balance(tokens.FEE, input.to)]).toEqual([
      "990000",
      "990000",
      990_000n,
    ]);
    expect([intent.risks, paid(report) < 100_000n]).toEqual([[expect.stringContaining("keeps a fee")], true]);
  });

  it.each(["HOOK", "DELEGATED"] as const)("of a mint like %s is refused", async (name) => {
    const { refusals, devnet, account, tokens } = await newWorld();
    await devnet.fund(account, 7n, tokens[name]);
    expect(await refusals("solana.transfer", await payment({ mint: tokens[name], amount: 7n }))).toContain(
      "UNKNOWN_EXTENSION",
    );
  });

  it("reaches a wallet whose balance never stands still", async () => {
    const [devnet, input] = [newWorld.devnet(), await payment({ mint: "USDC", amount: 5n })];
    const url = await proxy(devnet.url, async (method) => {
      if (method === "getMultipleAccounts")
        await devnet.fund(input.to, 1n, devnet.tokens.USDC).then(() => devnet.mine(2));
    });
    const { run } = await newWorld({ env: { SATO_RPC_URL_SOLANA_DEVNET: url } });
    expect(await run("solana.transfer", input)).toMatchObject({ outcome: "confirmed", received: { baseUnits: "5" } });
  });

  it("is refused for more tokens than there are, for a mistyped payee, and on a node with no history", async () => {
    const [{ refusals, run, engine, devnet }, input] = [await newWorld(), await payment()];
    expect((await refusals("solana.transfer", { ...input, mint: "USDC", amount: usdc(10_001) }))[0]).toBe(
      "INSUFFICIENT_FUNDS",
    );
    await run("solana.transfer", input);
    const mistyped = input.to.slice(0, -1) + (input.to.endsWith("2") ? "3" : "2");
    expect(await refusals("solana.transfer", { ...input, to: mistyped })).toEqual(["recipient.lookalike"]);
    await devnet.fault({ kind: "method_missing", method: "getSignaturesForAddress" });
    await expect(engine.prepare("solana.transfer", input)).rejects.toThrow("without history");
  });

  it("can wait for a person for longer than a blockhash lasts", async () => {
    const { engine, devnet } = await newWorld();
    const { intent_id } = await engine.prepare("solana.transfer", await payment());
    await devnet.mine(PAST_EXPIRY);
    expect((await engine.execute({ intent_id })).outcome).toBe("confirmed");
  });

  it("that is made twice on purpose, under one blockhash, pays twice", async () => {
    const [{ begin, untilSent, mining, balance }, input] = [await newWorld({ mining: false }), await payment()];
    const both = [await begin("solana.transfer", input), await begin("solana.transfer", input)];
    await untilSent(2);
    mining(true);
    await Promise.all(both.map(({ ended }) => ended));
    expect(await balance(undefined, input.to)).toBe(2n * SOL);
  });

  it("of the whole balance is refused, and the most that it names goes through", async () => {
    const [{ engine, run }, input] = [await newWorld(), await payment()];
    const [refusal] = (await engine.prepare("solana.transfer", { ...input, amount: 10n * SOL - 5_000n })).policy
      .refusals;
    expect(
      (await run("solana.transfer", { ...input, amount: /send is (\d+)/.exec(refusal!.message)![1] })).outcome,
    ).toBe("confirmed");
  });

  it("is not signed once the priority fee has passed the approved one", async () => {
    const { engine, devnet, sent } = await newWorld();
    const { intent_id } = await engine.prepare("solana.transfer", await payment());
    await devnet.fault({ kind: "fee_market", micro_lamports: 1_000_000 });
    expect([(await engine.execute({ intent_id })).refusals[0]?.rule, sent()]).toEqual(["FEE_TOO_HIGH", []]);
  });

  it("names what is wrong with its input", async () => {
    const { engine, tokens, account } = await newWorld({ mining: false });
    const { accounts } = await engine.read("solana.read", { chain, kind: "token_balance", mint: "USDC" });
    const cases = [
      [{ to: accounts![0]!.address }, "Give the recipient's wallet"],
      [{ to: tokens.USDC }, "Give the recipient's wallet"],
      [{ to: account.slice(0, 30) }, "is not a Solana address"],
      [{ to: account }, "own address"],
      [{ mint: account }, "is not a mint"],
      [{ amount: 1_000n }, "has no account yet"],
      [{ amount: "0.5" }, "whole number of base units"],
      [{ amount: 2n ** 64n }, "64 bits"],
      [{ chain: "solana" }, "Set SATO_RPC_URL_SOLANA."],
    ] as const;
    for (const [change, words] of cases)
      await expect(engine.prepare("solana.transfer", await payment(change))).rejects.toThrow(words);
  });
});

describe("a broadcast transaction", () => {
  it.each([
    { kind: "request_lost", count: 7 },
    { kind: "reply_lost", count: 7 },
    { kind: "dropped", count: 3 },
    { kind: "error_reply", method: "sendTransaction", message: "Blockhash not found", applied: true },
  ] as const)("lands once, as the same bytes, through $kind", async (fault) => {
    const { ended, mining, received, sent } = await broadcast(fault);
    mining(true);
    expect([(await ended).outcome, await received(), sent().length]).toEqual(["confirmed", SOL, 1]);
  });

  it("that has landed is not signed again when its status is hidden and its blockhash expires", async () => {
    const { engine, start, id, devnet, received, sent } = await broadcast({ kind: "status_hidden" });
    await engine.close();
    await devnet.mine(400);
    expect([(await (await start()).follow(id)).outcome, await received(), sent().length]).toEqual([
      "confirmed",
      SOL,
      1,
    ]);
  });

  it("stays unknown on a node whose history does not reach back to it", async () => {
    const { engine, start, id, devnet, received, sent } = await broadcast({ kind: "status_hidden" });
    await engine.close();
    await devnet.mine(400);
    await devnet.fault({ kind: "history_missing" });
    const restarted = await start();
    expect(await restarted.follow(id)).toMatchObject({ outcome: "needs_operator", moved: "unknown" });
    await devnet.heal();
    expect([(await restarted.follow(id)).outcome, await received(), sent().length]).toEqual(["confirmed", SOL, 1]);
  });

  it.each([
    ["reads its archive's failure as not found", { kind: "archive_down" }],
    ["answers from an index that has not reached it", { kind: "index_stalled" }],
  ] as const)("stays unknown on a node that %s", async (_, fault) => {
    const { engine, start, id, devnet, received, sent } = await broadcast(fault);
    await engine.close();
    await devnet.mine(400);
    const restarted = await start();
    expect(await restarted.follow(id)).toMatchObject({ outcome: "needs_operator", moved: "unknown" });
    await devnet.heal();
    expect([(await restarted.follow(id)).outcome, await received(), sent().length]).toEqual(["confirmed", SOL, 1]);
  });

  it.each([
    [400, "only the account's history shows it", true],
    [PAST_EXPIRY, "a node without history answers the search, and another the rest", false],
    [400, "a node without history answers the search, and another the rest", false],
  ])("is not signed again after %i blocks when %s", async (blocks, _, listsHistory) => {
    const { engine, start, id, devnet, sent } = await broadcast();
    await engine.close();
    await devnet.mine(blocks);
    const url = await proxy(devnet.url, (method, reply) => {
      if (method === "getTransaction") reply.result = null;
      if (method === "getSignatureStatuses") reply.result.value = [null];
      if (method === "getSignaturesForAddress" && !listsHistory) reply.result = [];
    });
    const { outcome } = await (await start({ env: { SATO_RPC_URL_SOLANA_DEVNET: url } })).follow(id);
    expect([outcome, sent().length]).toEqual(["needs_operator", 1]);
  });

  it("is sent again while the node cannot be searched, and says how to give up", async () => {
    const { engine, id, devnet, ended, mining, received } = await broadcast({ kind: "dropped" });
    await devnet.fault({ kind: "method_missing", method: "getSignatureStatuses" });
    await vi.waitFor(async () => expect((await engine.status(id)).nextCheck).toContain("--abandon"), 20_000);
    const count = devnet.broadcasts.length;
    await vi.waitFor(() => expect(devnet.broadcasts.length).toBeGreaterThan(count + 1), 20_000);
    await devnet.heal();
    mining(true);
    expect([(await ended).outcome, await received()]).toEqual(["confirmed", SOL]);
  });

  it("is not signed again on the word of a node that lags", async () => {
    const { engine, start, id, devnet, received, sent } = await broadcast();
    await engine.close();
    await devnet.mine(PAST_EXPIRY);
    await devnet.fault({ kind: "lag", blocks: PAST_EXPIRY });
    const restarted = await start();
    expect((await restarted.follow(id, { timeout: 600 })).outcome).toBe("pending");
    await devnet.heal();
    expect([(await restarted.follow(id)).outcome, await received(), sent().length]).toEqual(["confirmed", SOL, 1]);
  });

  it("is signed anew only once it has provably expired", async () => {
    const { engine, id, devnet, ended, mining, received, sent, untilSent } = await broadcast({ kind: "dropped" });
    await devnet.mine(151);
    await engine.follow(id, { timeout: 500 });
    expect(sent()).toHaveLength(1);
    await devnet.mine(9);
    await untilSent(2);
    await devnet.heal();
    mining(true);
    expect([(await ended).outcome, await received()]).toEqual(["confirmed", SOL]);
  });

  it("has failed, and cost nothing, when it has expired three times", async () => {
    const { devnet, ended, untilSent, balance } = await broadcast({ kind: "dropped" });
    for (const count of [1, 2, 3]) await untilSent(count).then(() => devnet.mine(PAST_EXPIRY));
    expect(await ended).toMatchObject({ outcome: "failed", moved: "none", txIds: [], refusals: [{ rule: "EXPIRED" }] });
    expect(await balance()).toBe(10n * SOL);
  });

  it("that a person cancels ends when it has expired, and not before", async () => {
    const { engine, id, devnet, ended, received, sent } = await broadcast({ kind: "dropped" });
    expect((await engine.resolve(id, { decision: "not_applied" }, { timeout: 400 })).outcome).toBe("pending");
    await devnet.mine(PAST_EXPIRY);
    expect([(await ended).refusals[0]?.rule, await received(), sent().length]).toEqual(["CANCELLED", 0n, 1]);
  });

  it("is sent again when a fork takes its block back", async () => {
    const { engine, id, devnet, ended, mining, received, sent } = await broadcast();
    await devnet.mine(2);
    await vi.waitFor(
      async () => expect(await engine.status(id)).toMatchObject({ outcome: "pending", moved: "partial" }),
      20_000,
    );
    await devnet.fault({ kind: "fork", depth: 2 });
    mining(true);
    expect([(await ended).outcome, await received(), sent().length]).toEqual(["confirmed", SOL, 1]);
  });

  it("that fails on chain says why, and has paid its fee", async () => {
    const { begin, untilSent, mining, balance } = await newWorld({ mining: false });
    const operations = [];
    for (const count of [1, 2]) {
      operations.push(await begin("solana.transfer", await payment({ mint: "USDC", amount: usdc(6_000) })));
      await untilSent(count);
    }
    mining(true);
    const [first, second] = [await operations[0]!.ended, await operations[1]!.ended];
    expect(second).toMatchObject({
      outcome: "failed",
      moved: "none",
      refusals: [{ rule: "REVERTED", message: expect.stringContaining("insufficient funds") }],
    });
    expect([paid(second) > 0n, await balance()]).toEqual([true, 10n * SOL - paid(first) - paid(second)]);
  });
});

describe("a cluster", () => {
  it("must have its own genesis hash, and on mainnet needs the policy, a signer for it and a person", async () => {
    const { devnet, refusals, start, run } = await newWorld({ env: { SATO_RPC_URL_SOLANA: newWorld.devnet().url } });
    const real = await payment({ chain: "solana" });
    expect(await refusals("solana.transfer", real)).toEqual(["CHAIN_MISMATCH"]);
    await devnet.fault({ kind: "genesis", cluster: "mainnet" });
    expect([await refusals("solana.transfer", await payment()), await refusals("solana.transfer", real)]).toEqual([
      ["CHAIN_MISMATCH"],
      ["network_mainnet_not_enabled"],
    ]);
    const [policy, store] = [{ network: "mainnet" }, memoryStore()];
    expect(
      await refusals(
        "solana.transfer",
        real,
        await start({ policy, store, signer: () => solanaLocalSigner({ generate: true }) }),
      ),
    ).toContain("SIGNER_NETWORK");
    await expect(run("solana.transfer", real, await start({ policy, store }))).rejects.toMatchObject({
      code: "approval_required",
    });
  });

  it("is read without rounding a large balance", async () => {
    const [{ engine, devnet, account }, rich] = [await newWorld({ mining: false }), await newAddress()];
    await devnet.fund(rich, 2n ** 53n + 1n);
    expect((await engine.read("solana.read", { chain, kind: "sol_balance", address: rich })).amount).toBe(
      `${2n ** 53n + 1n}`,
    );
    const { accounts, display } = await engine.read("solana.read", { chain, kind: "token_balance", mint: "usdc" });
    expect(
      await engine.read("solana.read", { chain, kind: "token_account", address: accounts![0]!.address }),
    ).toMatchObject({ display, account: { owner: account } });
    expect(display).toBe("10,000 USDC");
  });
});

describe("the policy", () => {
  it("tells addresses apart by letter case, and gives every spelling of SOL one cap", async () => {
    const input = await payment();
    const other = input.to.replace(/[a-hjkmnp-z](?=[^a-hjkmnp-z]*$)/, (letter) => letter.toUpperCase());
    const { refusals, tokens } = await newWorld({
      mining: false,
      policy: { allow_recipients: [`${chain}:${input.to}`], max_per_trade: { [`${chain}:sol`]: `${SOL}` } },
    });
    expect([
      await refusals("solana.transfer", input),
      (await refusals("solana.transfer", { ...input, to: other }))[0],
    ]).toEqual([[], "recipient_allowlist"]);
    expect(await refusals("solana.transfer", { ...input, mint: tokens.WSOL, amount: SOL + 1n })).toEqual([
      "max_per_trade",
    ]);
    expect(
      await refusals("solana.swap.prepare", { chain, input_mint: tokens.WSOL, output_mint: "USDC", amount: SOL + 1n }),
    ).toEqual(["max_per_trade"]);
  });
});

describe("a signer", () => {
  it("is tested by the doctor, which sends nothing and notices another key", async () => {
    const { engine, start, sent } = await newWorld();
    const probe = async ({ core }: typeof engine) => {
      const [pack] = core.registry.packs;
      return (await pack!.diagnose!(await core.contextOf(pack!))).at(-1);
    };
    const mistaken = await start({
      signer: ({ address }) => ({ ...solanaLocalSigner({ generate: true }), address }),
    });
    expect([await probe(engine), await probe(mistaken), sent()]).toMatchObject([
      { id: "signer", status: "verified" },
      { id: "signer", status: "failed" },
      [],
    ]);
  });

  it("that signs other bytes, or that a person stops, gets nothing broadcast", async () => {
    const forging = (own: Awaited<ReturnType<typeof newSigner>>) => ({
      address: own.address,
      signTransactions: ([asked]: readonly object[]) =>
        own.signTransactions([{ ...asked, messageBytes: new Uint8Array(99) } as never]),
    });
    const [{ run, start, sent }, input, approve] = [
      await newWorld({ signer: forging }),
      await payment(),
      vi.fn(() => false),
    ];
    expect((await run("solana.transfer", input)).refusals[0]?.message).toContain("another transaction");
    expect(
      (await run("solana.transfer", input, await start({ signer: (own) => humanApprove(own, approve) }))).outcome,
    ).toBe("failed");
    expect([sent(), approve.mock.calls]).toEqual([
      [],
      [[`Send 1 SOL to ${input.to}, on ${chain}.`, expect.anything()]],
    ]);
  });

  it("that is local takes a keypair as bytes, as its file or in base58, and never quotes a bad one", async () => {
    const { d, x } = generateKeyPairSync("ed25519").privateKey.export({ format: "jwk" });
    const key = Buffer.concat([Buffer.from(d!, "base64url"), Buffer.from(x!, "base64url")]);
    const { address } = await createKeyPairSignerFromBytes(key, true);
    for (const secretKey of [key, [...key], `${JSON.stringify([...key], null, 1)}\r\n`, toBase58(key)])
      expect(solanaLocalSigner({ secretKey }).address).toBe(address);
    expect(() => solanaLocalSigner({ secretKey: toBase58(key).slice(0, 70) })).toThrow(
      /^[^]{0,60}secretKey: must be the 64 bytes of a keypair\.$/,
    );
    expect(() => solanaLocalSigner({ secretKey: key.toReversed() })).toThrow("do not belong together");
  });
});
