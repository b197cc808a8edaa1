import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { DEFAULT_FEES } from "../../machines/stp/rules/core-fees.ts";
import type { PolicySubject } from "../../machines/transaction/subject.ts";
import { policyRefusals, releaseReservation, releaseShare, reserve } from "../../src/core/budget.ts";
import { evaluatePolicy, hasUsdCap, mayGoUnattended, type Amounts } from "../../src/core/policy/evaluate.ts";
import { resolvePolicy } from "../../src/core/policy/resolve.ts";
import { policySchemaOf } from "../../src/core/policy/schema.ts";
import { policySource } from "../../src/core/policy/source.ts";
import { signingPolicy, type SigningPolicy } from "../../src/packs/signing/policy.ts";
import { spendingOf as stpSpendingOf } from "../../src/packs/stp/actions/spending.ts";
import { limitsOf, policyKeys, type StpPolicy } from "../../src/packs/stp/policy.ts";
import { memoryStore } from "../../src/store/memory.ts";
import type { Transaction } from "../../src/store/store.ts";
import { REQUESTS, WALLET, type RequestName } from "../machines/moves.ts";
import { BASE, rulesIn } from "./support.ts";

const [USDC, ETH] = ["base:USDC", "base:ETH"];
const PACKS = [{ policy: signingPolicy }, { policy: policyKeys }];
const KNOWN = { actions: [], packs: [signingPolicy] };
const parsed = (keys: object) => policySchemaOf(PACKS).parse({ schema: "stp.policy/v1", network: "mainnet", ...keys });
const resolved = (keys: object) => resolvePolicy(parsed(keys), KNOWN);
const spendingOf = (amounts: Amounts) => ({ amounts, assets: Object.keys(amounts), recipients: [] });

describe("real money goes with no person asked", () => {
  const policy = resolved({ max_per_day: { [USDC]: "100" }, approval_above: { [USDC]: "10" } });

  it("only when each of its assets has a daily cap and an approval_above", () => {
    expect(mayGoUnattended(policy, spendingOf({ [USDC]: "1" }))).toBe(true);
    expect(mayGoUnattended(policy, spendingOf({ [USDC]: "1", [ETH]: "1" }))).toBe(false);
  });

  it("never when it names no asset", () => expect(mayGoUnattended(policy, spendingOf({}))).toBe(false));
});

describe("a policy", () => {
  it("whose file breaks refuses ordinary sends, and still lets a penalty through", () => {
    const cwd = fs.mkdtempSync(join(tmpdir(), "stp-policy-"));
    onTestFinished(() => fs.rmSync(cwd, { recursive: true }));
    fs.writeFileSync(join(cwd, "policy.json"), '{"schema": "stp.policy/v1"}');
    const source = policySource({ cwd, env: {} }, PACKS);
    const judged = (protective: boolean) => {
      const request = { action: "pay", chains: [], spending: spendingOf({ [USDC]: "1" }), protective };
      return rulesIn(evaluatePolicy(resolvePolicy(source(), KNOWN), request, {}, {}));
    };
    expect(judged(false)).toEqual([]);
    fs.writeFileSync(join(cwd, "policy.json"), "{");
    expect([judged(false), judged(true)]).toEqual([["policy"], []]);
  });

  it("needs prices with either cap in USD", () => {
    const needs = [{}, { max_usd_per_day: 1 }, { max_usd_per_trade: 1 }].map((keys) => hasUsdCap(resolved(keys)));
    expect(needs).toEqual([false, true, true]);
  });

  it("takes a dollar as the price of a listed stablecoin, and of nothing else", () => {
    const prices = [USDC, ETH, "runes:f:USDC"].map((asset) => signingPolicy.fixedPrice?.(asset));
    expect(prices).toEqual(["1", undefined, undefined]);
  });

  it("asks for three confirmations on Bitcoin's mainnet, and one elsewhere", () => {
    const depths = ["mainnet", "testnet"].map((network) => limitsOf(parsed({ network }) as StpPolicy).confirmations);
    expect(depths).toEqual([3, 1]);
  });

  it("that keeps a Safe to its list of recipients lets it pay nobody while there is no list", () => {
    const policy = parsed({ scan: { treasury_recipients: "allowlist_only" } }) as SigningPolicy;
    const subject: PolicySubject = {
      ...{ networks: [BASE], assets: [USDC], outflows: {}, contracts: [], recipients: ["base:0x02"], venue: null },
      ...{ slippageBps: null, knownAddresses: [], imitations: [], fromSafe: true, formerPayee: null },
    };
    const judged = (fromSafe: boolean) =>
      rulesIn(signingPolicy.check!(policy, { action: "pay", plan: { subject: { ...subject, fromSafe } } as never }));
    expect([judged(true), judged(false)]).toEqual([["recipient.not_allowlisted"], []]);
  });
});

describe("the day's budget", () => {
  const NOW = 1_000_000_000;
  type Work = (tx: Transaction) => unknown;

  /** The refusals of a further payment, once `work` has been committed. */
  async function refusalsAfter(work: Work, keys: object, prices = {}, operationId: string | null = null) {
    const store = memoryStore();
    await store.transact(async (tx) => void (await work(tx)));
    const core = { policy: () => resolved(keys), clock: { now: () => NOW }, registry: { packOf: () => undefined } };
    const intent = { action: "pay", chain: "base", spending: spendingOf({ [USDC]: "1" }) };
    return store.transact((tx) => policyRefusals(core as never, tx, intent as never, prices, operationId));
  }
  /** What the day comes to with that payment of 1 USDC. */
  const totalAfter = async (work: Work, operationId: string | null = null) =>
    (await refusalsAfter(work, { max_per_day: { [USDC]: "0" } }, {}, operationId))[0]?.observed;

  it("counts another operation's reservation, and not an operation's own a second time", async () => {
    const work: Work = (tx) => reserve(tx, "op", { [USDC]: "5" });
    expect([await totalAfter(work, "other"), await totalAfter(work, "op")]).toEqual(["6", "1"]);
  });

  it("gets back what was not delivered, but never more than was reserved", async () => {
    const ended = (undelivered: Amounts) =>
      totalAfter((tx) => {
        reserve(tx, "op", { [USDC]: "5" });
        return releaseReservation(tx, "op", { moved: "partial", undelivered }, NOW);
      });
    expect(await ended({ [USDC]: "3" })).toBe("3");
    expect([await ended({ [USDC]: "9" }), await ended({ [ETH]: "1" })]).toEqual(["6", "6"]);
  });

  it("has no share for a payment whose plan has ended", async () => {
    expect(await memoryStore().transact((tx) => releaseShare(tx, "plan", { [USDC]: "1" }))).toBe(false);
  });

  it("leaves gas with no price out of a cap in USD, but not a coin that was sent", async () => {
    const judged = async (moved: "all" | "none") => {
      const work: Work = (tx) => {
        reserve(tx, "op", { [ETH]: "1.1" });
        const fees = { asset: ETH, limit: "0.1", paid: "0.01", unread: "0" };
        return releaseReservation(tx, "op", { moved, fees }, NOW);
      };
      return rulesIn(await refusalsAfter(work, { max_usd_per_day: 100 }, { [USDC]: "1", [ETH]: "0" }));
    };
    expect([await judged("none"), await judged("all")]).toEqual([[], ["unknown_price"]]);
  });
});

describe("an STP plan of 40,000 sats, with 500 in fees", () => {
  it.each<[string, string, RequestName[]]>([
    ["send-assets", "40500", ["send_assets"]],
    ["enter", "40500", ["expand", "unlock"]],
    ["expand", "500", ["expand"]],
    ["recover", "500", ["rebuild", "expand_all"]],
  ])("for %s counts %s against the caps", (machine, counted, names) => {
    const steps = names.map((name) => ({ ...REQUESTS[name], amount: "40000" }));
    const plan = {
      ...{ machine, steps, asset: "::", amount: "40000", fees: ["500"] },
      ...{ network: "devnet" as const, wallet: WALLET.address, channelId: null, from: "", to: "" },
    };
    expect(stpSpendingOf(plan, WALLET, DEFAULT_FEES).amounts).toEqual({ sats: counted });
  });
});
