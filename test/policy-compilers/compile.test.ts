import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { PROGRAMS } from "../../machines/solana/clusters.ts";
import { policySchemaOf } from "../../src/core/policy/schema.ts";
import { withBuiltInPacks } from "../../src/packs.ts";
import { compileCdpPolicy, compilePrivyPolicy, compileTurnkeyPolicy } from "../../src/policy.ts";
import { fromGoatPlugin } from "../../src/surfaces/hosts/goat.ts";
import { newFolder } from "../support/command.ts";
import { SEED } from "../support/seed.ts";
import { tokenAccount } from "./attempts.ts";
import { turnkey } from "./evaluators.ts";
import {
  ALICE,
  BOB,
  LIFI,
  ME,
  MEME,
  SOLANA,
  STRANGER,
  TARGET_NAMES,
  TARGETS,
  UNISWAP,
  USDC,
  VAULT,
} from "./policies.ts";
import { authorization, calldata, transaction, type Instruction } from "./requests.ts";

const [BASE, ARBITRUM] = [8453, 42161];
const MAINNET = { schema: "stp.policy/v1", network: "mainnet" };
const TREASURY = {
  ...MAINNET,
  allow_chains: ["base"],
  allow_tokens: ["base:ETH", "base:USDC"],
  allow_recipients: [`base:${ALICE}`],
  allow_contracts: [`base:${UNISWAP}`],
  max_per_operation: { "base:ETH": "0.5" },
  max_usd_per_trade: 25,
};
const [HALF_ETH, USD_25] = [5n * 10n ** 17n, 25_000_000n];
const USER = "0b7f3c1e-5d2a-4c8b-9e6f-1a2b3c4d5e6f";

const onUsdc = (name: string, ...args: unknown[]) => transaction(BASE, USDC, calldata(name, ...args));
const fieldsOf = (notes: { field: string }[]) => notes.map(({ field }) => field);

describe.each(TARGET_NAMES)("%s", (target) => {
  const { compile, evaluator } = TARGETS[target];
  const signer = (policy: object, address: string = ME) => evaluator(compile(policy, { address }).document, address);

  it("signs the engine's ordinary work up to each cap, and not one unit more", () => {
    const signs = signer(TREASURY);
    const work = (more: bigint) => [
      transaction(BASE, ALICE, "0x", HALF_ETH + more),
      onUsdc("transfer", ALICE, USD_25 + more),
      onUsdc("approve", UNISWAP, USD_25 + more),
      transaction(BASE, UNISWAP, "0x5ae401dc", HALF_ETH + more),
      authorization(BASE, USDC, ME, ALICE, USD_25 + more),
      onUsdc("approve", STRANGER, more),
    ];
    expect([...work(0n), transaction(BASE, ME)].filter((it) => !signs(it))).toEqual([]);
    expect(work(1n).filter(signs)).toEqual([]);
  });

  it("keeps contracts and recipients apart", () => {
    const requests = [
      onUsdc("transfer", UNISWAP, 1n),
      onUsdc("approve", ALICE, 1n),
      transaction(BASE, ALICE, "0x5ae401dc"),
    ];
    expect(requests.filter(signer(TREASURY))).toEqual([]);
  });

  it("lets the engine's routers swap under caps alone, but not under a list of recipients", () => {
    const capped = { ...MAINNET, allow_chains: ["base"], max_per_trade: { "base:USDC": "100" } };
    const swap = [onUsdc("approve", LIFI, 100n), transaction(BASE, LIFI, "0x4666fc80")];
    expect(swap.every(signer(capped))).toBe(true);
    expect(swap.some(signer({ ...capped, allow_venues: ["uniswap"] }))).toBe(false);
    const listed = { ...capped, allow_recipients: [`base:${ALICE}`] };
    expect(swap.some(signer(listed))).toBe(false);
    expect(fieldsOf(compile(listed, { address: ME }).stricter)).toContain("allow_recipients");
  });

  it("does not admit one chain's recipient on another", () => {
    const signs = signer({ ...MAINNET, allow_recipients: [`base:${ALICE}`, `base:${BOB}`, `arbitrum:${BOB}`] });
    expect([ALICE, BOB].map((to) => signs(transaction(ARBITRUM, to, "0x", 1n)))).toEqual([false, true]);
  });

  it("takes a list with nothing on the chain for nobody, and an empty one as its schema does", () => {
    const pays = (policy: object) =>
      signer({ ...MAINNET, allow_chains: ["base"], ...policy })(transaction(BASE, ALICE, "0x", 1n));
    expect(pays({ allow_recipients: [`arbitrum:${ALICE}`] })).toBe(false);
    expect(pays({ allow_recipients: [] })).toBe(false);
    expect(pays({ allow_recipients: [], schema: "sato.policy/v1" })).toBe(true);
  });

  it("signs nothing when the policy is read only, or is for a fork of a mainnet", () => {
    for (const change of [{ read_only: true }, { network: "fork" }])
      expect(signer({ ...TREASURY, ...change })(transaction(BASE, ME))).toBe(false);
    expect(fieldsOf(compile({ ...TREASURY, network: "fork" }, { address: ME }).stricter)).toContain("network");
  });

  it("takes no built-in action for one that could make any call", async () => {
    const tool = { name: "act", description: "", parameters: z.object({}), execute: () => "" };
    const plugin = { name: "own", supportsChain: () => true, getTools: () => [tool, { ...tool, name: "get_price" }] };
    const { actions } = await fromGoatPlugin(plugin, { chain: "base" });
    const requests = [onUsdc("transfer", ALICE, 1n), onUsdc("approve", UNISWAP, 1n)];
    const signed = (action: string) => {
      const policy = { ...MAINNET, allow_chains: ["base"], allow_actions: [action] };
      return requests.map(evaluator(compile(policy, { address: ME, actions }).document, ME));
    };
    expect(signed("payments.send")).toEqual([true, false]);
    expect(signed("token.approvals.revoke")).toEqual([false, false]);
    expect(signed("goat.own.get_price")).toEqual([false, false]);
    expect(signed("goat.own.act")).toEqual([true, true]);
  });

  it("refuses a call to the account itself, which its code could turn into anything, or says that it cannot", () => {
    const notes = compile(TREASURY, { address: ME }).not_compiled.filter(({ reason }) => reason.includes("EIP-7702"));
    expect(notes).toHaveLength(signer(TREASURY)(transaction(BASE, ME, "0xe9ae5c53")) ? 1 : 0);
  });

  it("holds a list of 200 recipients", () => {
    const many = Array.from({ length: 200 }, (_, at) => `0x${String(at + 1).padStart(40, "0")}`);
    const signs = signer({ ...TREASURY, allow_recipients: many.map((it) => `base:${it}`) });
    expect(many.every((to) => signs(onUsdc("transfer", to, 1n)))).toBe(true);
    expect(signs(onUsdc("transfer", ALICE, 1n))).toBe(false);
  });

  it("refuses a token whose cap needs decimals that it does not know, and says so", () => {
    const policy = { ...MAINNET, allow_chains: ["base"], max_per_operation: { [`base:${MEME}`]: "5" } };
    expect(signer(policy)(transaction(BASE, MEME, calldata("transfer", ALICE, 1n)))).toBe(false);
    expect(compile(policy, { address: ME }).not_compiled).toContainEqual({
      field: "max_per_operation",
      reason: expect.stringContaining(`The decimals of base:${MEME}`),
    });
  });

  it("reports each key that it does not enforce in full, a pack's own included", () => {
    const keys = {
      quorum: z.int().optional(),
      allow_days: z.array(z.string()).optional(),
      cooldown_s: z.int().default(9),
    };
    const packs = [{ id: "shop", chains: [], actions: [], policy: { keys } }];
    const partly = {
      max_per_day: { sats: "5", "base:ETH": "1" },
      max_usd_per_day: 99,
      allow_actions: ["evm.transfer"],
    };
    const never = {
      quorum: 2,
      allow_days: [],
      human_approval: true,
      max_slippage_bps: 0,
      max_fee_rate: 9,
      intent_ttl_s: 60,
      approval_above: { sats: "1" },
    };
    const { not_compiled } = compile({ ...TREASURY, ...partly, ...never }, { address: ME, packs });
    expect(fieldsOf(not_compiled)).toEqual(
      expect.arrayContaining([...Object.keys({ ...partly, ...never }), "cooldown_s", "scan"]),
    );
    expect(fieldsOf(not_compiled)).not.toContain("csv_delay");
  });

  it("explains a policy or options that are not valid", () => {
    expect(() => compile({ ...MAINNET, allow_recipient: [] }, { address: ME })).toThrow(/allow_recipient\b/);
    expect(() => compile({ ...MAINNET, max_per_day: { "base:USCD": "1" } }, { address: ME })).toThrow(/USCD/);
    expect(() => compile(MAINNET, { address: "0x12' || true" })).toThrow(/address/);
    expect(() => compile(MAINNET, { address: ME, network: "solana" })).toThrow(/not an account on solana/);
  });

  it("signs a capped Solana payment where riders can be kept out, and otherwise says that it signs none", () => {
    const policy = { ...MAINNET, allow_recipients: [`solana:${SOLANA.alice}`], max_usd_per_trade: 25 };
    const [signs, program] = [signer(policy, SOLANA.me), PROGRAMS.token];
    const pays = (owner: string, amount: bigint, ...riders: Instruction[]) =>
      signs({
        kind: "solana",
        instructions: [
          ...[PROGRAMS.computeBudget, PROGRAMS.associatedToken].map((it): Instruction => ({
            program: it,
            name: "other",
          })),
          {
            program,
            name: "TransferChecked",
            mint: SOLANA.usdc,
            to: tokenAccount(owner, SOLANA.usdc, program),
            amount,
          },
          ...riders,
        ],
      });
    expect(pays(SOLANA.alice, USD_25)).toBe(target !== "cdp");
    expect(pays(SOLANA.alice, USD_25 + 1n) || pays(SOLANA.stranger, 1n)).toBe(false);
    expect(pays(SOLANA.alice, 1n, { program, name: "SetAuthority" })).toBe(false);
    expect(/Nothing is signed/.test(JSON.stringify(compile(policy, { address: SOLANA.me }).stricter))).toBe(
      target === "cdp",
    );
  });
});

it("gives the same document for a policy that the engine has already read", () => {
  const read = policySchemaOf(withBuiltInPacks({}).packs!).parse(TREASURY);
  expect(compilePrivyPolicy(read, { address: ME }).document).toEqual(
    compilePrivyPolicy(TREASURY, { address: ME }).document,
  );
});

it("says that CDP cannot hold a signature to a chain, or to a testnet", () => {
  const { not_compiled } = compileCdpPolicy({ schema: "stp.policy/v1", network: "testnet" }, { address: ME });
  expect(fieldsOf(not_compiled.filter(({ reason }) => reason.includes("cannot see the chain")))).toEqual([
    "allow_chains",
    "network",
  ]);
});

it("refuses a policy that needs more rules than CDP takes", () => {
  const caps = Array.from({ length: 40 }, (_, at) => [`base:0x${String(at + 1).padStart(40, "0")}`, `${at + 1}`]);
  const policy = { ...MAINNET, max_per_trade: Object.fromEntries(caps) };
  expect(() => compileCdpPolicy(policy, { address: ME, network: "base" })).toThrow(/CDP takes 100/);
});

it("ties Turnkey's policies to the account and the user", () => {
  const { document, not_compiled } = compileTurnkeyPolicy(TREASURY, { address: ME, user: USER });
  const signs = (account: string, user: string) => turnkey(document, account, user)(onUsdc("transfer", ALICE, 1n));
  expect([signs(ME, USER), signs(VAULT, USER), signs(ME, "another")]).toEqual([true, false, false]);
  expect(fieldsOf(not_compiled)).not.toContain("user");
  expect(fieldsOf(compileTurnkeyPolicy(TREASURY, { address: ME }).not_compiled)).toContain("user");
  expect(() => compileTurnkeyPolicy(TREASURY, { address: ME, user: "') || ('" })).toThrow(/UUID/);
});

it("compares an amount in Turnkey's calldata exactly, for any cap", () => {
  const MAX = 2n ** 256n - 1n;
  const cap = fc.integer({ min: 1, max: 256 }).chain((bits) => fc.bigInt(1n, 2n ** BigInt(bits) - 1n));
  const property = fc.property(cap, fc.array(fc.bigInt(0n, 255n), { minLength: 5 }), (most, bits) => {
    const policy = { ...MAINNET, allow_actions: ["evm.transfer"], max_per_trade: { "base:USDC": String(most) } };
    const signs = turnkey(compileTurnkeyPolicy(policy, { address: ME, network: "base" }).document, ME);
    for (const amount of [most, most - 1n, most + 1n, MAX, ...bits.map((bit) => most ^ (1n << bit))])
      if (amount <= MAX) expect(signs(onUsdc("transfer", ALICE, amount))).toBe(amount <= most);
  });
  fc.assert(property, { seed: SEED, numRuns: 30 });
});

it("prints the document on stdout and the gaps on stderr, and compiles no default for a missing file", async () => {
  const folder = newFolder();
  const line = `policy compile --target privy --address ${ME}`;
  expect(await folder.json(line)).toMatchObject({
    exit: 1,
    error: { message: expect.stringContaining("no policy at") },
  });
  fs.writeFileSync(join(folder.cwd, "policy.json"), JSON.stringify(TREASURY));
  const [text, json] = await Promise.all([folder.stp(line), folder.json(line)]);
  const result = compilePrivyPolicy(TREASURY, { address: ME });
  expect(JSON.parse(text.stdout)).toEqual(result.document);
  expect(text.stderr).toContain("scan: ");
  expect(json).toEqual({ exit: 0, ok: true, tool: "policy.compile", result });
  expect(fs.readdirSync(folder.cwd)).toEqual(["policy.json"]);
});
