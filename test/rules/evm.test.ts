import { describe, expect, it } from "vitest";
import { transition } from "xstate";
import { spokePoolOf, type Deposit } from "../../machines/evm/across.ts";
import { payoutOf, type BridgeContext } from "../../machines/evm/bridge.ts";
import { callsMachine } from "../../machines/evm/calls.ts";
import { NATIVE } from "../../machines/evm/chains.ts";
import { handOffMachine } from "../../machines/evm/hand-off/machine.ts";
import type { Execution, HandOffContext } from "../../machines/evm/hand-off/model.ts";
import { afterLook, takenBy, verdictOn } from "../../machines/evm/hand-off/rules.ts";
import { venueLoss } from "../../machines/evm/loss.ts";
import { partAt } from "../../machines/evm/plan.ts";
import { unwrapRefusals, type Order, type Quote } from "../../machines/evm/route.ts";
import { safeProposalMachine } from "../../machines/evm/safe-proposal.ts";
import { gapFillPrice } from "../../machines/evm/transaction/blockers.ts";
import { costOfFills } from "../../machines/evm/transaction/fees.ts";
import { transactionMachine } from "../../machines/evm/transaction/machine.ts";
import type { GapFill, Inclusion, Observation, TransactionContext } from "../../machines/evm/transaction/model.ts";
import { firstPrice, reasonToCancel, replacementPrice, signingRefusals } from "../../machines/evm/transaction/rules.ts";
import type { Bounds, Call, Simulation } from "../../machines/evm/types.ts";
import { refusal } from "../../machines/refusal.ts";
import { boundsRefusals } from "../../machines/transaction/bounds.ts";
import { BY_A_PERSON } from "../../machines/transaction/model.ts";
import { looksLike } from "../../machines/transaction/subject.ts";
import { coinOf, listedToken } from "../../machines/transaction/tokens.ts";
import { startTree } from "../../src/runtime/stepping.ts";
import { BASE, NO_BOUNDS, NO_EFFECT, OTHER, OWN, PAYEE, PAYS_100, rulesIn, stateAfter, USDC, WETH } from "./support.ts";

describe("a simulation's bounds", () => {
  const paid = { owner: PAYEE, token: USDC.address, amount: 100n };

  it.each<[string, Simulation["changes"], string[]]>([
    ["are met by the amount at the payee", [paid], []],
    ["are not met by one unit less", [{ ...paid, amount: 99n }], ["OUTPUT_TOO_LOW"]],
    ["are not met by another token", [{ ...paid, token: WETH.address }], ["OUTPUT_TOO_LOW"]],
    ["are not met by the amount at another address", [{ ...paid, owner: OTHER }], ["OUTPUT_TOO_LOW"]],
  ])("%s", (_, changes, rules) => {
    expect(rulesIn(boundsRefusals(PAYS_100, { ...NO_EFFECT, changes }))).toEqual(rules);
  });

  it("let a spender have only the token, and the kind of allowance, that was approved", () => {
    const approved = { kind: "erc20", token: USDC.address, spender: OTHER } as const;
    const bounds = { ...NO_BOUNDS, allowances: [{ ...approved, amount: 100n }] };
    const judged = [{}, { token: WETH.address }, { kind: "permit2" as const }].map((change) =>
      rulesIn(
        boundsRefusals(bounds, { ...NO_EFFECT, allowances: [{ ...approved, ...change, before: 0n, after: 100n }] }),
      ),
    );
    expect(judged).toEqual([[], ["UNEXPECTED_ALLOWANCE"], ["UNEXPECTED_ALLOWANCE"]]);
  });

  it("are those of the part that a step is in", () => {
    const step = { description: "", call: { to: OTHER, data: "0x", value: 0n }, feeLimit: 0n } as const;
    const plan = { steps: [step, { ...step, bounds: PAYS_100 }, step, step], bounds: NO_BOUNDS };
    expect([0, 1, 2, 3].map((at) => partAt(plan, at).bounds)).toEqual([PAYS_100, PAYS_100, NO_BOUNDS, NO_BOUNDS]);
  });
});

describe("an address", () => {
  it("looks like another when seven characters at its ends are the same, and three of them at each", () => {
    const address = (start: string, end: string, filler: string) => `0x${start.padEnd(40 - end.length, filler)}${end}`;
    const alike = (start: string, end: string) => looksLike(address("abcd", "1234", "0"), address(start, end, "f"));
    expect([alike("abc", "1234"), alike("abcd", "234"), alike("abc", "234")]).toEqual([true, true, false]);
  });
});

const GAS = 21_000n;
const attempt = { hash: "0xa", kind: "call", gas: GAS, maxFee: 100n, tip: 1n } as const;
const market = { baseFee: 40n, tip: 1n };
const preflight = { simulation: NO_EFFECT, gas: GAS, market, surcharge: 0n, balance: 10n ** 18n };

function transaction(own: Partial<TransactionContext> = {}, seen: Partial<Observation> = {}): TransactionContext {
  return {
    ...{ id: "op/0", network: BASE, account: OWN, description: "", bounds: NO_BOUNDS, feeLimit: 300n * GAS },
    ...{ calls: [{ to: PAYEE, data: "0x", value: 1000n }], until: "final", afterBlock: 0, earlier: [], preflight },
    ...{ refusals: [], rejection: null, accepted: true, cancel: null, claimed: null, problem: null },
    ...{ readFailures: 0, signFailures: 0, polls: 1, sinceBlock: 10 },
    observation: {
      ...{ head: 10, nonce: 5, nextNonce: 5, attempts: [attempt], pooled: [attempt.hash], inclusion: null },
      ...{ fills: [], earlier: [], stall: null, ...seen },
    },
    ...own,
  };
}

describe("the approved fee", () => {
  const fill = (nonce: number, feeLimit: bigint, fee: bigint | null): GapFill => ({
    nonce,
    hash: "0xf",
    feeLimit,
    fee,
  });
  const dear = { baseFee: 200n, tip: 1n };

  it("covers a rollup's surcharge as well as the gas", () => {
    const surcharge = 50n * GAS;
    const price = firstPrice(transaction({ preflight: { ...preflight, market: dear, surcharge } }))!;
    expect(price.maxFee * GAS + surcharge).toBeLessThanOrEqual(300n * GAS);
  });

  it("has room for no replacement once gap fills have used it", () => {
    const stall = { market, cancelGas: GAS, blocker: null };
    const after = (fills: GapFill[]) => replacementPrice(transaction({}, { stall, fills }), "call");
    expect(after([])).not.toBeNull();
    expect(after([fill(3, 200n * GAS, 200n * GAS)])).toBeNull();
  });

  it("has room for no further gap fill once those of other nonces have used it", () => {
    const blocker = { kind: "gap", nonce: 4, fill: null, abandoned: null, contested: false } as const;
    const stall = { market, cancelGas: GAS, blocker };
    const after = (fills: GapFill[]) => gapFillPrice(transaction({}, { nextNonce: 4, stall, fills }));
    expect(after([])).not.toBeNull();
    expect(after([fill(3, 180n * GAS, 180n * GAS)])).toBeNull();
  });

  it("is charged what a mined gap fill cost, and the limit of one that is not mined", () => {
    expect(costOfFills([fill(3, 50n, 7n), fill(3, 60n, null), fill(4, 100n, null)])).toBe(107n);
  });

  it("still pays for a cancellation after the highest bump", () => {
    const stall = { market: dear, cancelGas: GAS, blocker: null };
    const bumped = { ...attempt, ...replacementPrice(transaction({}, { stall }), "call")! };
    const cancel = replacementPrice(transaction({}, { stall, attempts: [attempt, bumped] }), "cancel")!;
    expect(cancel.maxFee * 10n).toBeGreaterThanOrEqual(bumped.maxFee * 11n);
    expect(cancel.maxFee).toBeLessThanOrEqual(300n);
  });
});

describe("a transaction", () => {
  it("is not signed unless the account has its value and its highest fee", () => {
    const needed = 1000n + GAS * firstPrice(transaction())!.maxFee;
    const judged = (balance: bigint) => rulesIn(signingRefusals(transaction({ preflight: { ...preflight, balance } })));
    expect([judged(needed), judged(needed - 1n)]).toEqual([[], ["INSUFFICIENT_FUNDS"]]);
  });

  it("is not signed when its last simulation is out of bounds, or missing", () => {
    const next = (own: Partial<TransactionContext>) => stateAfter(transactionMachine, "checking", transaction(own));
    expect([next({}), next({ bounds: PAYS_100 }), next({ preflight: null })]).toEqual([
      "signing",
      "refused",
      "refused",
    ]);
  });

  it("that a person cancels is replaced by a cancellation, and keeps that reason", () => {
    const context = transaction({ cancel: BY_A_PERSON }, { stall: { market, cancelGas: GAS, blocker: null } });
    expect(reasonToCancel(context)).toBe(BY_A_PERSON);
    const deciding = transactionMachine.resolveState({ value: { signed: "deciding" }, context });
    const [next] = transition(transactionMachine, deciding, { type: "nothing" });
    expect([next.value, next.context.cancel]).toEqual([{ signed: "cancelling" }, BY_A_PERSON]);
  });

  it.each<[Partial<Inclusion>, unknown]>([
    [{}, "confirmed"],
    [{ kind: "cancel" }, "cancelled"],
    [{ kind: "other" }, "replaced"],
    [{ failure: "no" }, "reverted"],
    [{ failure: "no", final: false }, { signed: "waiting" }],
  ])("whose nonce was used with %j goes to %j", (change, state) => {
    const inclusion: Inclusion = {
      ...{ hash: "0xa", kind: "call", block: 9, confirmations: 2, final: true, failure: null, fee: 1n },
      ...{ transfers: [], unwrapped: 0n, minted: [], ...change },
    };
    const context = transaction({}, { nextNonce: 6, inclusion });
    expect(stateAfter(transactionMachine, { signed: "deciding" }, context)).toEqual(state);
  });
});

describe("a plan", () => {
  const step = { description: "", call: { to: PAYEE, data: "0x", value: 0n }, feeLimit: 0n };
  const planOf = (length: number) => ({
    ...{ network: BASE, account: OWN, bounds: NO_BOUNDS, delivery: null },
    steps: Array.from({ length }, () => step),
  });

  it("waits for a final block for its last transaction, and for no earlier one", () => {
    const firstWaitsUntil = (length: number) => {
      const { root } = startTree(callsMachine, { operationId: "op", plan: planOf(length) }, 0);
      return (root.invokes.transaction!.child!.context as TransactionContext).until;
    };
    expect([firstWaitsUntil(1), firstWaitsUntil(2)]).toEqual(["final", "mined"]);
  });

  it("sends nothing more after a person's cancellation, even if the transaction under way was mined", () => {
    const next = (cancel: string | null) =>
      stateAfter(callsMachine, "deciding", { plan: planOf(2), results: [{ verdict: "confirmed", cancel }] });
    expect([next(null), next(BY_A_PERSON)]).toEqual(["sending", "failed"]);
  });

  it("is confirmed when its last transaction was mined before a person's cancellation", () => {
    const context = { plan: planOf(1), results: [{ verdict: "confirmed", cancel: BY_A_PERSON }] };
    expect(stateAfter(callsMachine, "deciding", context)).toBe("confirmed");
  });
});

describe("a Safe proposal", () => {
  it("is posted only once its signature is in the store", () => {
    const type = `xstate.done.actor.${safeProposalMachine.states.loading!.invoke[0]!.id}`;
    const context = { plan: { network: BASE }, refusals: [refusal("max_per_day", "1", "2", "It is over the cap.")] };
    const next = (output: object | null) => stateAfter(safeProposalMachine, "loading", context, { type, output });
    expect([next({ safeTxHash: "0xa" }), next(null)]).toEqual(["posting", "refused"]);
  });

  it("stays open until another transaction on its nonce is final", () => {
    const isOver = (final: boolean) => {
      const sighting = { nonceUsed: true, execution: { safeTxHash: "0xb", final, transfers: [] } };
      const context = { plan: { network: BASE, bounds: NO_BOUNDS }, signed: { safeTxHash: "0xa" }, sighting, tries: 1 };
      const value = stateAfter(safeProposalMachine, "deciding", context);
      return safeProposalMachine.resolveState({ value, context } as never).status === "done";
    };
    expect([isOver(false), isOver(true)]).toEqual([false, true]);
  });
});

describe("an exchange", () => {
  const order: Order = { sell: USDC, buy: WETH, amount: 1000n, slippageBps: 50, taker: OWN, recipient: OWN };

  it("for an unlisted token that has the symbol of the one sold is compared with Uniswap's quote", () => {
    const imitation = { ...USDC, address: OTHER };
    const uniswap = { buyAmount: 5000n, impactBps: 0 } as Quote;
    expect(venueLoss({ ...order, buy: imitation }, 1000n, uniswap).approval).toHaveLength(1);
  });

  it("is refused where Across would deliver the coin in its other form", () => {
    const judged = (symbol: string, code: "0x" | "0x60") =>
      rulesIn(unwrapRefusals({ ...order, buy: listedToken("optimism", symbol)! }, code));
    expect([judged("ETH", "0x"), judged("WETH", "0x60"), judged("USDC", "0x")]).toEqual([[], [], []]);
    expect([judged("WETH", "0x"), judged("ETH", "0x60")]).toEqual([["WRONG_TOKEN"], ["WRONG_TOKEN"]]);
  });
});

describe("a bridge past its deadline", () => {
  const token = listedToken("optimism", "USDC")!;
  const paid = (amount: bigint, filled: boolean | null = false) => {
    const transfers = [{ token: token.address, from: spokePoolOf("optimism"), to: OWN, amount }];
    const mined = { hash: "0xa", block: 9, confirmations: 9, final: true } as const;
    const context: BridgeContext = {
      source: { network: BASE, account: OWN, hash: "0xd" },
      delivery: { network: { ...BASE, chain: "optimism" }, recipient: OWN, token, minimum: 99n, afterBlock: 0 },
      sighting: {
        deposit: { fillDeadline: 100, inputToken: USDC.address, inputAmount: 100n } as Deposit,
        named: [{ ...mined, side: "destination", timestamp: 150, hasFill: false, transfers }],
        ...{ fills: [], filled, reached: 20, finalized: { block: 20, timestamp: 200 }, status: null },
      },
      ...{ searchedTo: 20, claimed: null, problem: null, polls: 0, pollsSinceEnd: 0 },
    };
    return payoutOf(context)?.gains;
  };

  it("is not ended by a transfer of nothing from the SpokePool, which anyone can make", () => {
    expect([paid(99n), paid(0n)]).toEqual([[{ token: token.address, amount: 99n }], undefined]);
  });

  it.each([true, null])("has not expired while the SpokePool's word on its fill is %s", (filled) => {
    expect(paid(99n, filled)).toBeUndefined();
  });
});

describe("a hand-off", () => {
  const call: Call = { to: USDC.address, data: "0xa9059cbb", value: 0n };
  const transfer = { token: USDC.address, from: OWN, to: PAYEE, amount: 100n };
  const execution = (own: Partial<Execution> = {}): Execution => ({
    ...{ hash: "0xa", id: "0xa", block: 11, blockHash: "0xb", confirmations: 9, final: true, logRange: [0, 1] },
    ...{ succeeded: true, direct: true, calls: [call], coinChange: null, transfers: [transfer], unwrapped: 0n },
    ...{ minted: [], allowances: [], collections: [], fee: 1n, usedBy: null, ...own },
  });
  const seen = (...executions: Execution[]) => [{ hash: "0xa" as const, pooled: false, executions }];
  const handOff = (own: Partial<HandOffContext> = {}, bounds = PAYS_100, calls = [call]): HandOffContext => ({
    plan: {
      ...{ network: BASE, account: OWN, bounds, delivery: null, paysOutUnwrapped: false },
      steps: calls.map((it) => ({ description: "", call: it, feeLimit: 0n })),
    },
    ...{ operationId: "op", to: "wallet", expiresAt: 1, asked: false, check: null, left: true, afterBlock: 10 },
    ...{ proposals: [], refusals: [], problem: null, sightings: [], vouched: null, polls: 0, arrival: null, ...own },
  });
  const coin = coinOf("base");
  const send: Call = { to: PAYEE, data: "0x", value: 100n };
  const sendsCoin: Bounds = {
    ...NO_BOUNDS,
    spends: [{ token: coin, amount: 100n }],
    receives: [{ owner: PAYEE, token: coin, amount: 100n }],
  };

  it("is proven by its own call, unless that took more than was approved", () => {
    const more = execution({ transfers: [transfer, { ...transfer, to: OTHER }] });
    expect([verdictOn(handOff(), execution()), verdictOn(handOff(), more)]).toEqual(["proven", "unproven"]);
  });

  it.each<[string, Partial<Execution>, string]>([
    ["its call", { calls: [send] }, "proven"],
    ["its call, reverted", { calls: [send], succeeded: false }, "reverted"],
    ["a call that cannot be read", { calls: null }, "unproven"],
    ["its call with data added", { calls: [{ ...send, data: "0xa9059cbb" }] }, "unrelated"],
    ["another call", { calls: [{ ...send, to: OTHER }] }, "unrelated"],
  ])("of the coin takes %s", (_, own, verdict) => {
    expect(verdictOn(handOff({}, sendsCoin, [send]), execution({ transfers: [], ...own }))).toBe(verdict);
  });

  it("whose goal leaves no log is not proven by a transaction that cannot be read", () => {
    const unread = execution({ calls: null, coinChange: 0n, transfers: [] });
    expect(verdictOn(handOff({}, NO_BOUNDS), unread)).toBe("unproven");
  });

  it("does not take a transaction that moved tokens for the step that only sets an allowance", () => {
    const allowance = { kind: "erc20", token: USDC.address, spender: OTHER, amount: 100n } as const;
    const context = handOff({}, { ...PAYS_100, allowances: [allowance] }, [{ ...call, data: "0x095ea7b3" }, call]);
    const judged = (transfers: Execution["transfers"]) =>
      verdictOn(context, execution({ calls: null, allowances: [allowance], transfers }));
    expect([judged([]), judged([{ ...transfer, to: OTHER }])]).toEqual(["allowance", "unrelated"]);
  });

  it("counts the coin of each execution, when the wallet has made the call twice", () => {
    const made = execution({ calls: [send], transfers: [] });
    const context = handOff({ sightings: seen(made, { ...made, id: "0xc" }) }, sendsCoin, [send]);
    expect([...takenBy(context)]).toEqual([[NATIVE, 200n]]);
  });

  it("keeps an earlier read of the coin's change for the same execution, and lends it to no other", () => {
    const before = handOff({ sightings: seen(execution({ calls: null, coinChange: -5n })) });
    const { sightings } = afterLook(before, seen(execution({ calls: null }), execution({ calls: null, id: "0xc" })));
    expect(sightings![0]!.executions.map(({ coinChange }) => coinChange)).toEqual([-5n, null]);
  });

  it("does not send Sato OS a proposal again that got no answer", () => {
    const next = (own: Partial<HandOffContext>) =>
      stateAfter(handOffMachine, "routing", handOff({ to: "sato-os", ...own }));
    const refusals = [refusal("NO_ANSWER", "an answer", "none", "It timed out.")];
    expect([next({}), next({ refusals })]).toEqual(["delivering", "unacknowledged"]);
  });

  it("gives its calls out a second time only when asked to do that, and while no hash has come back", () => {
    const next = (again: boolean, own: Partial<HandOffContext> = {}) =>
      stateAfter(handOffMachine, "awaitingHash", handOff(own), { type: "RELEASE", again });
    expect(next(true)).toBe("simulating");
    for (const state of [next(false), next(true, { sightings: seen() }), next(true, { to: "sato-os" })])
      expect(state).toBe("awaitingHash");
  });
});
