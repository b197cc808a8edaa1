import { encodeFunctionData, erc20Abi, getAddress, maxUint256, parseAbi, parseEther, zeroAddress } from "viem";
import * as viemChains from "viem/chains";
import { describe, expect, it } from "vitest";
import { CHAINS } from "../../machines/evm/chains.ts";
import { imitatedBy } from "../../machines/transaction/tokens.ts";
import { evm } from "../../src/evm.ts";
import { createEngine, stp, toolsOf } from "../../src/index.ts";
import { checksummed } from "../../src/packs/signing/addresses.ts";
import { EVM_CONTRACTS } from "../../src/testing/evm/devnet/index.ts";
import { newFolder } from "../support/command.ts";
import { newAddress, sharedDevnet, usdc } from "./support.ts";

const sharedWorld = sharedDevnet();
const newWorld = (options = {}) => sharedWorld({ mining: false, ...options });
const chain = "base";
const SWAP = { chain, sell_token: "USDC", buy_token: "WETH", sell_amount: usdc(100) } as const;
const abi = parseAbi([
  "function approve(address, address, uint160, uint48)",
  "function setApprovalForAll(address, bool)",
  "function deposit() payable",
]);

describe("the list of chains", () => {
  it("has viem's ids and coins, and addresses that pass their checksums", () => {
    const { mainnet: ethereum, ...others } = viemChains as Record<string, viemChains.Chain>;
    for (const [name, { id, coin, opStack, tokens }] of Object.entries(CHAINS)) {
      const known = { ethereum, ...others }[name.replace("-s", "S")]!;
      expect([id, coin, !!opStack]).toEqual([known.id, known.nativeCurrency.symbol, !!known.contracts?.gasPriceOracle]);
      for (const address of Object.values(tokens))
        expect([getAddress(address), checksummed(address)]).toEqual([address, address]);
    }
  });
});

describe("a read", () => {
  it("gives balances, allowances and a contract's answer", async () => {
    const { engine, account, tokens, act } = await newWorld();
    const spender = newAddress();
    expect(await engine.read("chain.read", { chain, kind: "native_balance" })).toMatchObject({
      result: `${parseEther("10")}`,
      display: "10 ETH",
    });
    await act({ address: tokens.USDC, abi: erc20Abi, functionName: "approve", args: [spender, 7n] });
    const results = await Promise.all([
      engine.read("chain.read", { chain, kind: "erc20_balance", token: "usdc", owner: account }),
      engine.read("chain.read", { chain, kind: "erc20_allowance", token: tokens.USDC, spender }),
      engine.read("chain.read", {
        chain,
        kind: "contract_read",
        contract: tokens.USDC,
        abi: "balanceOf(address) view returns (uint256)",
        args: [account],
      }),
      engine.read("chain.read", {
        chain,
        kind: "contract_read",
        contract: tokens.USDC,
        abi: erc20Abi.find((it) => it.name === "symbol")!,
      }),
    ]);
    expect(results.map(({ result }) => result)).toEqual(["10000000000", "7", "10000000000", "USDC"]);
    const write = {
      chain,
      kind: "contract_read",
      contract: tokens.USDC,
      abi: "function transfer(address, uint256)",
    } as const;
    await expect(engine.read("chain.read", write)).rejects.toThrow("view or pure");
  });

  it("simulates a call's changes to balances and allowances, a wrap included, or why it reverts", async () => {
    const { engine, account, tokens } = await newWorld();
    const other = newAddress();
    const simulate = (functionName: "transfer" | "approve", amount: bigint) =>
      engine.read("tx.simulate", {
        chain,
        to: tokens.USDC,
        data: encodeFunctionData({ abi: erc20Abi, functionName, args: [other, amount] }),
      });
    expect((await simulate("transfer", usdc(2))).balance_changes).toMatchObject([
      { address: account, amount: "-2" },
      { address: other, amount: "2" },
    ]);
    expect((await simulate("approve", 9n)).allowance_changes).toMatchObject([
      { asset: "base:USDC", spender: other, before: "0", after: "9" },
    ]);
    expect(await simulate("transfer", usdc(20_000))).toMatchObject({
      ok: false,
      error: expect.stringContaining("exceeds balance"),
    });
    const wrap = await engine.read("tx.simulate", {
      chain,
      to: tokens.WETH,
      data: encodeFunctionData({ abi, functionName: "deposit" }),
      value: 5,
    });
    const own = wrap.balance_changes.filter(({ address }) => address === account);
    expect(own).toMatchObject([
      { asset: "base:ETH", base_units: "-5" },
      { asset: "base:WETH", base_units: "5" },
    ]);
  });
});

describe("approvals", () => {
  it("are found from logs, Permit2's included, on a node that limits their range, and can each be revoked", async () => {
    const { engine, run, act, tokens, devnet, mining, refusals } = await newWorld();
    const [unlimited, ended, permitted, operator] = [newAddress(), newAddress(), newAddress(), newAddress()];
    for (const args of [
      [unlimited, maxUint256],
      [ended, 1n],
      [ended, 0n],
    ])
      await act({ address: tokens.USDC, abi: erc20Abi, functionName: "approve", args });
    await act({
      address: EVM_CONTRACTS.permit2,
      abi,
      functionName: "approve",
      args: [tokens.USDC, permitted, 5n, 2 ** 40],
    });
    await act({ address: tokens.NFT, abi, functionName: "setApprovalForAll", args: [operator, true] });
    await devnet.fault({ kind: "log_range", blocks: 20 });
    const list = (token: string, kind?: "erc721") => engine.read("token.approvals.list", { chain, token, kind });
    expect(await list("USDC")).toMatchObject({
      searched: { complete: true },
      approvals: [
        { spender: unlimited, is_max_uint256: true },
        { spender: permitted, via: "permit2", allowance: "5" },
      ],
    });
    expect((await list(tokens.NFT, "erc721")).approvals).toMatchObject([{ spender: operator, approved_for_all: true }]);
    mining(true);
    await Promise.all([
      run("token.approvals.revoke", { chain, token: "USDC", spender: unlimited }),
      run("token.approvals.revoke", { chain, token: "USDC", spender: permitted, kind: "permit2" }),
      run("token.approvals.revoke", { chain, token: tokens.NFT, spender: operator, kind: "erc721" }),
    ]);
    expect([(await list("USDC")).approvals, (await list(tokens.NFT, "erc721")).approvals]).toEqual([[], []]);
    expect(await refusals("token.approvals.revoke", { chain, token: "USDC", spender: ended })).toEqual([
      "NOTHING_TO_REVOKE",
    ]);
  });

  it("say that the search is incomplete when the node gives no logs", async () => {
    const { engine, devnet } = await newWorld();
    await devnet.fault({ kind: "method_missing", method: "eth_getLogs" });
    const listed = await engine.read("token.approvals.list", { chain, token: "USDC", spenders: [newAddress()] });
    expect(listed).toMatchObject({ searched: { complete: false }, approvals: [{ allowance: "0" }] });
  });
});

describe("an agent's registration", () => {
  it("gives its new id, which a lookup then finds", async () => {
    const { engine, account } = await sharedWorld();
    const { intent_id } = await engine.prepare("erc8004.register", { chain, agent_uri: "ipfs://agent" });
    const { agentId } = await engine.execute({ intent_id });
    expect(await engine.read("erc8004.lookup", { chain, agent_id: agentId! })).toMatchObject({
      registered: true,
      owner: account,
      token_uri: "ipfs://agent",
    });
    expect(await engine.read("erc8004.lookup", { chain, owner: account })).toMatchObject({ balance: "1" });
    expect(await engine.read("erc8004.lookup", { chain, agent_id: 999 })).toMatchObject({
      registered: false,
      owner: null,
    });
  });
});

describe("bad input", () => {
  it.each<[string, object, string]>([
    ["a bad checksum", { to: "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02914" }, "fails its checksum"],
    ["a name", { to: "vitalik.eth" }, "is not an address"],
    ["the zero address", { to: zeroAddress }, "is lost"],
    ["a token's contract", { to: CHAINS.base.tokens.USDC }, "is lost"],
    ["an amount in the token's own unit", { amount: "1.5" }, "1 USDC is 1000000"],
    ["an amount that JSON has rounded", { amount: 1e18 }, "as a string of digits"],
    ["no amount", { amount: "0" }, "at least 1"],
    ["an unlisted symbol", { token: "PEPE" }, "give the token's address"],
    ["another chain's token", { token: CHAINS.ethereum.tokens.USDC }, "is not a contract on base"],
    ["a chain with no RPC", { chain: "polygon" }, "Set SATO_RPC_URL_POLYGON"],
    ["another sender", { from: newAddress() }, "is not the signer's address"],
  ])("such as %s is named", async (_, change, words) => {
    const { engine, transfer } = await newWorld();
    await expect(engine.prepare("evm.transfer", { ...transfer(), ...change })).rejects.toThrow(words);
  });

  it.each([
    [{ kind: "wrong_chain_id", id: 1 }, "CHAIN_MISMATCH"],
    [{ kind: "method_missing", method: "eth_simulateV1" }, "simulation_required"],
  ] as const)("from a node with %j is refused at prepare and at execute", async (fault, rule) => {
    const { engine, devnet, refusals, transfer, sent } = await newWorld();
    const { intent_id } = await engine.prepare("evm.transfer", transfer());
    await devnet.fault(fault);
    expect(await refusals("evm.transfer", transfer())).toEqual([rule]);
    expect([(await engine.execute({ intent_id })).outcome, sent()]).toEqual(["failed", []]);
  });

  it("from a node that asks an absurd fee needs a person", async () => {
    const { engine, devnet, transfer } = await newWorld();
    await devnet.fault({ kind: "fee_market", base_fee_gwei: 2_000 });
    await devnet.mine();
    expect((await engine.prepare("evm.transfer", transfer())).approval).toEqual([
      expect.stringContaining("unusually high"),
    ]);
  });

  it("never shows the key in an RPC's URL", async () => {
    const { devnet, start } = await newWorld();
    await devnet.fault({ kind: "error_reply", method: "eth_chainId", message: "bad key k3y0123456789abcdefXYZ" });
    const engine = await start({ env: { SATO_RPC_URL_BASE: `${devnet.url}/?apikey=k3y0123456789abcdefXYZ` } });
    await expect(engine.read("chain.read", { chain, kind: "block_number" })).rejects.toThrow(/bad key \[removed\]/);
  });
});

describe("Sato Kit's policy", () => {
  const router = `base:${EVM_CONTRACTS.swapRouter}`;

  it.each<[object, string[]]>([
    [{ allow_chains: ["optimism"] }, ["chain_allowlist"]],
    [{ allow_tokens: ["base:USDC"] }, ["token_allowlist"]],
    [{ allow_assets: ["base:USDC"] }, ["allow_assets"]],
    [{ allow_contracts: [`base:${newAddress()}`] }, ["contract_allowlist"]],
    [{ allow_venues: ["direct"] }, ["venue_allowlist"]],
    [{ max_per_trade: { [`BASE:${CHAINS.base.tokens.USDC}`]: "99999999" } }, ["max_per_trade"]],
    [{ max_slippage_bps: 49 }, ["max_slippage_bps"]],
    [{ max_usd_per_trade: 99.99 }, ["max_usd_per_trade"]],
    [{ max_usd_per_day: 99.99 }, ["max_usd_per_day"]],
    [{ allow_chains: [], allow_tokens: [], allow_contracts: [], allow_venues: [], allow_recipients: [] }, []],
    [{ schema: "stp.policy/v1", allow_venues: [] }, ["venue_allowlist"]],
    [
      {
        ...{
          network: "fork",
          allow_chains: ["base"],
          allow_tokens: ["base:usdc", "base:WETH"],
          allow_contracts: [router],
          allow_venues: ["uniswap"],
        },
        ...{
          max_per_trade: { "base:USDC": "100000000" },
          max_slippage_bps: 50,
          max_usd_per_trade: 100,
          max_usd_per_day: 100,
        },
      },
      [],
    ],
  ])("%j refuses a swap of 100 USDC by %j", async (policy, rules) => {
    const { refusals } = await newWorld({ policy: { schema: "sato.policy/v1", ...policy } });
    expect(await refusals("swap.prepare", SWAP)).toEqual(rules);
  });

  it.each(["ETH", zeroAddress, "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"])(
    "holds every spelling of the coin to a cap on %s",
    async (name) => {
      const { refusals, transfer } = await newWorld({
        policy: { max_per_trade: { [`base:${name}`]: "9" }, max_per_operation: { [`base:${name}`]: "0" } },
      });
      for (const token of [undefined, "eth", zeroAddress, `0x${"e".repeat(40)}`])
        expect(await refusals("evm.transfer", { ...transfer(10n), token })).toEqual([
          "max_per_operation",
          "max_per_trade",
        ]);
    },
  );

  it("refuses an unknown price, and counts gas where there are prices", async () => {
    const { refusals, transfer, start, tokens, give } = await newWorld({
      policy: { max_usd_per_trade: 25, scan: { token: "off" } },
    });
    const ether = { ...transfer(parseEther("0.01")), token: "ETH" };
    await give(1n, tokens.FAKE_USDC);
    expect(await refusals("evm.transfer", ether)).toEqual(["unknown_price"]);
    expect(await refusals("evm.transfer", { ...transfer(1n), token: tokens.FAKE_USDC })).toEqual(["unknown_price"]);
    expect(await refusals("evm.transfer", ether, await start({ prices: () => 2_400 }))).toEqual([]);
    expect(await refusals("evm.transfer", ether, await start({ prices: () => 2_500 }))).toEqual(["max_usd_per_trade"]);
    expect(await refusals("evm.transfer", transfer(), await start({ prices: () => null }))).toEqual(["unknown_price"]);
  });

  it("refuses a look-alike of someone who was paid, or only warns of it", async () => {
    const { run, refusals, transfer, start } = await sharedWorld();
    const payee = newAddress().toLowerCase();
    const poisoned = transfer(1n, `${payee.slice(0, 6)}${"0".repeat(33)}${payee.slice(-3)}` as never);
    expect(await refusals("evm.transfer", poisoned)).toEqual([]);
    await run("evm.transfer", transfer(1n, payee as never));
    expect([
      await refusals("evm.transfer", poisoned),
      await refusals("evm.transfer", transfer(1n, payee as never)),
    ]).toEqual([["recipient.lookalike"], []]);
    const warned = await (
      await start({ policy: { scan: { lookalike: "caution" } } })
    ).prepare("evm.transfer", poisoned);
    expect([warned.policy.ok, warned.risks]).toEqual([true, [expect.stringContaining(payee)]]);
  });

  it("refuses a token that has taken a listed one's symbol, in any script", async () => {
    const { refusals, transfer, tokens, give } = await newWorld();
    await give(1n, tokens.FAKE_USDC);
    expect(await refusals("evm.transfer", { ...transfer(1n), token: tokens.FAKE_USDC })).toEqual([
      "token.not_canonical",
    ]);
    const imitated = (symbol: string) => imitatedBy({ chain, address: "0x01", symbol, decimals: 6 })?.symbol;
    expect(["USDС", "ＵＳＤＣ", "U S D T", "USD₮", "USDe", "币安币", ""].map(imitated)).toEqual([
      "USDC",
      "USDC",
      "USDT",
      "USDT",
      undefined,
      undefined,
      undefined,
    ]);
  });

  it.each<[object, string]>([
    [{ max_per_trade: { "base:PEPE": "1" } }, "give the token's address"],
    [{ max_per_trade: { "base:ETH": "1", [`base:${zeroAddress}`]: "2" } }, "in two ways"],
    [{ max_per_trade: { "base:USDC": "1.5" } }, "in base units"],
    [{ allow_recipients: [newAddress()] }, "such as base:"],
    [{ scan: { hosted_check: true } }, "cannot be enforced"],
  ])("%j is an error, since it would have no effect", async (policy, words) => {
    await expect(newWorld({ policy })).rejects.toThrow(words);
  });
});

describe("an engine with STP too", () => {
  it("has one daily cap in USD and one chain of receipts", async () => {
    const { devnet } = await sharedWorld();
    const engine = await createEngine({
      ...{ packs: [stp(), evm()], env: devnet.env, cwd: newFolder().cwd },
      policy: { schema: "stp.policy/v1", max_usd_per_day: 100 },
      prices: (asset) => (asset === "sats" ? 0.001 : 2_500),
    });
    const { owner } = await engine.read("token.approvals.list", { chain, token: "USDC" });
    await devnet.fund(owner, parseEther("1"));
    await devnet.fund(owner, usdc(100), devnet.tokens.USDC);
    const opened = await engine.prepare("stp.open", { amount_sats: "50000" });
    await engine.execute({ intent_id: opened.intent_id });
    const pay = (amount: number) =>
      engine.prepare("evm.transfer", { chain, to: newAddress(), token: "USDC", amount: usdc(amount) });
    expect((await pay(60)).policy.refusals).toMatchObject([{ rule: "max_usd_per_day" }]);
    expect((await engine.execute({ intent_id: (await pay(20)).intent_id })).outcome).toBe("confirmed");
    expect(await engine.verifyReceipts()).toMatchObject({ ok: true, count: 5 });
    await engine.close();
  });
});

describe("the agents' tools", () => {
  it("are Sato Kit's default set with payments_send, and take amounts as text", async () => {
    const { engine } = await sharedWorld();
    const tools = Object.fromEntries(toolsOf(engine, { ask: "policy" }).map((tool) => [tool.name, tool]));
    expect(Object.keys(tools)).toEqual([
      "chain_read",
      "swap_quote",
      "swap_prepare",
      "payments_send",
      "execute",
      "status",
      "actions_search",
      "actions_describe",
    ]);
    expect(JSON.stringify(engine.actions().map(({ input_schema }) => input_schema))).not.toMatch(
      /anyOf|oneOf|allOf|\$ref/,
    );
    const prepared = await tools.swap_prepare!.call({ ...SWAP, sell_amount: "1000000" });
    const { intent_id } = (prepared as { result: { intent_id: string } }).result;
    expect(await tools.execute!.call({ intent_id })).toMatchObject({ ok: true, result: { outcome: "confirmed" } });
  });
});
