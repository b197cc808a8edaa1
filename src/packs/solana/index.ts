import { CLUSTER_NAMES } from "../../../machines/solana/clusters.ts";
import type { Observation, Plan, Preflight } from "../../../machines/solana/model.ts";
import { solanaRules, solanaTransactionMachine } from "../../../machines/solana/rules.ts";
import { NONCE_EFFECTS } from "../../../machines/transaction/chart.ts";
import { parseOrExplain } from "../../common/errors.ts";
import { defineOperation, defineRead, type OperationAction } from "../../core/action.ts";
import type { Explanation, Fact } from "../../core/explanation.ts";
import { definePack, type Pack, type PackEffect } from "../../core/pack.ts";
import { explainEffects, explainGuards, TRANSACTION_EVENTS } from "../signing/explain.ts";
import { lazyFunctionsOf } from "../signing/lazy.ts";
import { signingPolicy, type SigningPolicyKeys } from "../signing/policy.ts";
import { savedAttemptsIn } from "../signing/saved-attempts.ts";
import { CANCEL } from "../signing/steps.ts";
import { notePayees } from "../signing/subject.ts";
import type { Connection } from "./connection.ts";
import { readInput, swapInput, transferInput } from "./inputs.ts";
import { transactions } from "./records.ts";
import { movementsOf, report, type SolanaReport } from "./report.ts";
import { optionsSchema, type SolanaOptions } from "./settings.ts";

const lazy = lazyFunctionsOf(() => import("./implementation.ts"));

const lifecycle: Pick<
  OperationAction<string, never, Plan, object, SolanaReport>,
  "start" | "report" | "reportPlan" | "onCommit" | "movements"
> = {
  start: ({ subject: _subject, ...plan }, { operationId }) => ({
    machine: "transaction",
    input: { ...plan, id: operationId },
  }),
  report,
  reportPlan: () => ({ received: null }),
  movements: movementsOf,
  async onCommit(tx, { id, done, value, plan }) {
    if (done) tx.delete(transactions, id);
    if (value === "confirmed") await notePayees(tx, plan.subject);
    return null;
  },
};

const actions = [
  defineRead({
    id: "solana.read",
    keywords: ["balance"],
    title: "Read Solana",
    description: "Reads a wallet's SOL, its balance of a token, or one token account.",
    input: readInput,
    run: lazy("readSolana"),
  }),
  defineOperation({
    id: "solana.transfer",
    keywords: ["pay", "withdraw"],
    title: "Send SOL or a token",
    description: "Pays a Solana wallet in SOL or a token, and creates its token account if it has none.",
    input: transferInput,
    propose: lazy("proposeTransfer"),
    ...lifecycle,
  }),
  defineRead({
    id: "solana.swap.quote",
    title: "Quote a Solana swap",
    description: "Says what a swap of two tokens through Jupiter would give, with its fees.",
    input: swapInput,
    run: lazy("quoteSwap"),
  }),
  defineOperation({
    id: "solana.swap.prepare",
    title: "Swap on Solana",
    description: "Swaps one Solana token for another, through Jupiter.",
    input: swapInput,
    propose: lazy("proposeSwap"),
    ...lifecycle,
  }),
] as const;

/** A Solana transaction holds no nonce, so the chart never reaches the states that mend one. */
const unreachable: PackEffect<Connection> = {
  kind: "read",
  run: () => Promise.reject(new Error("Solana has no nonces.")),
};

const effects: Record<string, PackEffect<Connection>> = {
  preflight: { kind: "read", run: lazy("preflight") },
  sign: { kind: "send", run: lazy("sign") },
  savedAttempts: savedAttemptsIn(transactions),
  broadcast: { kind: "send", run: lazy("broadcast") },
  track: { kind: "read", run: lazy("track") },
  ...Object.fromEntries(NONCE_EFFECTS.map((name) => [name, unreachable])),
};

const explain: Explanation = {
  ...explainGuards(solanaRules),
  // What the policy judged is no part of a machine's input.
  planIn: (input: object) => ({ subject: { recipients: [] }, ...input }),
  ...explainEffects(TRANSACTION_EVENTS, {
    preflight: ({ simulation, price }: Preflight): Fact[] => [
      ["Slot", String(simulation.block)],
      ["Result", simulation.failure ?? `succeeds in ${simulation.gasUsed.join()} compute units`],
      ["Priority fee", `${price} micro-lamports a unit`],
      ...simulation.changes.map(({ owner, token, amount }): Fact => [
        `Change of ${owner}`,
        `${amount} base units of ${token}`,
      ]),
    ],
    track: ({ attempts, inclusion, lifetime }: Observation): Fact[] => [
      ["Signature", attempts.at(-1)?.hash ?? ""],
      ["Finalized height", `${lifetime.finalized.height}, and it is valid to ${lifetime.lastValidHeight}`],
      ["Mined", inclusion ? `in slot ${inclusion.block}, ${inclusion.final ? "final" : "not final"}` : "no"],
    ],
  }),
};

export type SolanaPack = Pack<typeof actions, Connection, SigningPolicyKeys>;

/**
 * Reads, transfers and swaps on Solana.
 *
 * @example
 * ```ts
 * import { createEngine } from "stp-engine";
 * import { solana, solanaLocalSigner } from "stp-engine/solana";
 *
 * const pack = solana({ rpc: { "solana-devnet": "http://127.0.0.1:8899" }, signer: solanaLocalSigner({ generate: true }) });
 * const engine = await createEngine({ packs: [pack] });
 * console.log((await engine.read("solana.read", { chain: "solana-devnet", kind: "sol_balance" })).display);
 * ```
 */
export function solana(options: SolanaOptions = {}): SolanaPack {
  parseOrExplain(optionsSchema, options, "not_configured", "The options of solana() are not valid");
  return definePack({
    ...{ id: "solana", chains: [...CLUSTER_NAMES], actions, effects, explain, policy: signingPolicy },
    connect: (host) => lazy("connect")(host, options),
    payer: { chains: CLUSTER_NAMES, request: lazy("requestPayment") },
    holdings: lazy("readHoldings"),
    cancelEvent: () => CANCEL,
    waitsInRealTime: true,
    questions: {
      not_applied:
        "Cancel it? The engine stops broadcasting it, and the chain decides whether it is mined before it expires.",
    },
    machines: [solanaTransactionMachine],
    diagnose: lazy("diagnose"),
  });
}
