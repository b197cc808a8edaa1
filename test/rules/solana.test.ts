import { describe, expect, it } from "vitest";
import { balanceChanges, delegations, takeovers, type AccountState } from "../../machines/solana/accounts.ts";
import { PROGRAMS, SOL } from "../../machines/solana/clusters.ts";
import type { Inclusion, Instruction, Lifetime, Observation, TransactionContext } from "../../machines/solana/model.ts";
import { routeRefusals, type Order } from "../../machines/solana/route.ts";
import { feeLimitOf, planRefusals, priorityFeeOf, solanaTransactionMachine } from "../../machines/solana/rules.ts";
import { BY_A_PERSON } from "../../machines/transaction/model.ts";
import { coinOf, listedToken } from "../../machines/transaction/tokens.ts";
import { NO_BOUNDS, NO_EFFECT, OTHER, OWN, PAYEE, rulesIn, stateAfter } from "./support.ts";

const [sol, usdc] = [coinOf("solana"), listedToken("solana", "USDC")!];
const network = { chain: "solana", kind: "mainnet", instance: null } as const;

describe("a venue's instructions", () => {
  const order: Order = { sell: sol, buy: usdc, amount: 1000n, slippageBps: 50, taker: OWN, wrapped: "wrapped" };
  const instruction = (programAddress: string, data: string, ...accounts: string[]): Instruction => ({
    ...{ programAddress, data },
    accounts: accounts.map((address) => ({ address, role: 0 })),
  });
  function routeData(quotedOutput: bigint) {
    const terms = Buffer.alloc(19);
    terms.writeBigUInt64LE(order.amount, 0);
    terms.writeBigUInt64LE(quotedOutput, 8);
    terms.writeUInt16LE(order.slippageBps, 16);
    return `e517cb977ae3ad2a${terms.toString("hex")}`;
  }
  const route = instruction(PROGRAMS.jupiter, routeData(2000n));
  const judged = (...all: Instruction[]) => rulesIn(routeRefusals(order, all, { output: 2000n, feeBps: 0 }));

  it("may create the taker's account, and wrap and unwrap SOL", () => {
    const create = instruction(PROGRAMS.associatedToken, "01", OWN, "wrapped", OWN);
    const fund = instruction(PROGRAMS.system, "02000000e803000000000000", OWN, "wrapped");
    const [sync, close] = [
      instruction(PROGRAMS.token, "11", "wrapped"),
      instruction(PROGRAMS.token, "09", "wrapped", OWN),
    ];
    expect(judged(create, fund, sync, route, close)).toEqual([]);
  });

  it.each([
    ["create a stranger's account", instruction(PROGRAMS.associatedToken, "01", OWN, "account", OTHER)],
    ["send SOL to a stranger", instruction(PROGRAMS.system, "02000000e803000000000000", OWN, OTHER)],
    ["close another token account", instruction(PROGRAMS.token, "09", "savings", OWN)],
    ["call another program as if to unwrap", instruction(OTHER, "09", "wrapped", OWN)],
    ["do anything else with the wrapped SOL", instruction(PROGRAMS.token, "08e803000000000000", "wrapped", OWN)],
  ])("may not %s", (_, extra) => expect(judged(route, extra)).toEqual(["UNKNOWN_INSTRUCTION"]));

  it("must have their route in Jupiter's program", () => {
    expect(judged({ ...route, programAddress: OTHER })).toContain("UNKNOWN_ROUTER");
  });

  it("must enforce the quote less slippage", () => {
    expect(judged({ ...route, data: routeData(1990n) })).toEqual(["MINIMUM_TOO_LOW"]);
  });
});

describe("the accounts that a transaction changes", () => {
  const wallet: AccountState = {
    ...{ address: OWN, lamports: 10_000n, program: PROGRAMS.system },
    ...{ token: null, hasData: false, namesSender: false },
  };
  const absent = { ...wallet, address: "account", lamports: 0n };
  const holding = (owner: string, more: Partial<NonNullable<AccountState["token"]>> = {}): AccountState => ({
    ...{ ...absent, lamports: 2000n, program: PROGRAMS.token, hasData: true },
    token: {
      ...{ mint: usdc.address, owner, amount: 0n, delegate: null, delegated: 0n, closeAuthority: null, frozen: false },
      ...more,
    },
  });

  it.each([OWN, PAYEE])("count the rent of a new token account of %s as a fee", (owner) => {
    const paid = { ...wallet, lamports: 7995n };
    expect(
      balanceChanges(
        OWN,
        [PAYEE],
        [
          [wallet, paid],
          [absent, holding(owner)],
        ],
        5n,
      ),
    ).toEqual({ changes: [], rent: 2000n });
  });

  it("show a new delegate as an allowance", () => {
    expect(delegations(OWN, [[holding(OWN), holding(OWN, { delegate: OTHER, delegated: 9n })]])).toEqual([
      { kind: "delegate", token: usdc.address, spender: OTHER, before: 0n, after: 9n },
    ]);
  });

  it("show a takeover when the wallet is assigned to a program, even with no data", () => {
    expect(takeovers(OWN, [[wallet, wallet]])).toEqual([]);
    expect(takeovers(OWN, [[wallet, { ...wallet, program: OTHER }]])).toHaveLength(1);
  });
});

describe("a transaction", () => {
  const bounds = { ...NO_BOUNDS, receives: [{ owner: PAYEE, token: usdc, amount: 100n }] };
  const over: Lifetime = {
    ...{ lastValidHeight: 150, blockhashValid: false },
    ...{ finalized: { height: 151, slot: 200 }, searched: { reachesBack: true, isUpToDate: true } },
  };
  const paid = { owner: PAYEE, token: usdc.address, amount: 100n };
  const mined = (own: Partial<Inclusion>): Inclusion => ({
    ...{ hash: "a", kind: "call", block: 90, confirmations: 1, final: true, failure: null, fee: 5000n },
    ...{ changes: [paid], ...own },
  });
  function next(seen: Partial<Observation>, own: Partial<TransactionContext> = {}) {
    const attempts = [{ hash: "a", kind: "call" as const }];
    const observation = { head: 200, attempts, pooled: [], inclusion: null, lifetime: over, ...seen };
    const context = {
      id: "op",
      network,
      account: OWN,
      bounds,
      observation,
      cancel: null,
      refusals: [],
      polls: 1,
      ...own,
    };
    return stateAfter(solanaTransactionMachine, { signed: "deciding" }, context);
  }

  it("is signed anew once it has provably expired unseen, unless a person has cancelled it", () => {
    expect([next({}), next({}, { cancel: BY_A_PERSON })]).toEqual(["simulating", "expired"]);
  });

  it.each<[string, Partial<Observation>]>([
    [
      "the search began after it was signed",
      { lifetime: { ...over, searched: { reachesBack: false, isUpToDate: true } } },
    ],
    [
      "the search ended before its last block",
      { lifetime: { ...over, searched: { reachesBack: true, isUpToDate: false } } },
    ],
    ["its last block is the latest final one", { lifetime: { ...over, finalized: { height: 150, slot: 200 } } }],
    ["the node still calls its blockhash valid", { lifetime: { ...over, blockhashValid: true } }],
    ["the node has it outside a confirmed block", { pooled: ["a"] }],
    ["it is in a block that is not final", { inclusion: mined({ final: false }) }],
  ])("is neither signed anew nor given up while %s", (_, seen) => {
    expect(next(seen)).toHaveProperty("signed");
  });

  it("is confirmed only by the amount at the payee", () => {
    const elsewhere = mined({ changes: [{ ...paid, owner: OTHER }] });
    expect([next({ inclusion: mined({}) }), next({ inclusion: elsewhere })]).toEqual([
      "confirmed",
      { signed: "unproven" },
    ]);
  });

  describe("that uses 100,000 compute units at a lamport each", () => {
    const simulation = { ...NO_EFFECT, gasUsed: [100_000n], rent: 2000n, takeovers: [] };
    const preflight = { simulation, price: 1_000_000n, spendable: 0n };

    it("pays a priority fee for those and a margin, and not for the most that Solana allows", () => {
      expect(priorityFeeOf(preflight)).toBeGreaterThan(100_000n);
      expect(priorityFeeOf(preflight)).toBeLessThan(200_000n);
    });

    it("has a limit of its signature, its rent and three times that fee", () => {
      expect(feeLimitOf(preflight)).toBe(5000n + 2000n + 3n * priorityFeeOf(preflight));
    });
  });

  it("needs the SOL that it sends as well as its fee", () => {
    const plan = {
      network,
      feeLimit: 5000n,
      bounds: { ...bounds, receives: [], spends: [{ token: sol, amount: 100n }] },
    };
    const changes = [{ owner: OWN, token: SOL, amount: -100n }];
    const simulation = { ...NO_EFFECT, changes, rent: 0n, takeovers: [] };
    const judged = (spendable: bigint) => rulesIn(planRefusals(plan, { simulation, price: 0n, spendable }, 5000n));
    expect([judged(5100n), judged(5099n)]).toEqual([[], ["INSUFFICIENT_FUNDS"]]);
  });
});
