import { payoutOf } from "../../../../machines/evm/bridge.ts";
import type { Execution, HandOffContext, Sighting } from "../../../../machines/evm/hand-off/model.ts";
import {
  evidenceOf,
  excessOf,
  executionsWith,
  stepsIn,
  straySightings,
  verdictOn,
} from "../../../../machines/evm/hand-off/rules.ts";
import type { CallsPlan } from "../../../../machines/evm/plan.ts";
import { showsReceipts } from "../../../../machines/evm/transaction/rules.ts";
import { refusal, type Refusal } from "../../../../machines/refusal.ts";
import { assetOf, coinOf, inOwnUnit, quantity } from "../../../../machines/transaction/tokens.ts";
import type { ActionReport, SavedOperation, StepSummary } from "../../../core/action.ts";
import { leafOf } from "../../../runtime/tree.ts";
import { bridgeAdviceFor } from "./advice.ts";
import { activePartOf, arrivalOf, bridgeStep, NO_RESULTS, resultsOf, type CallsReport } from "./calls.ts";

/** A transaction may do any number of things, and a message names the first few. */
const EXCESS_SHOWN = 3;

const excessIn = ({ plan }: HandOffContext, execution: Execution): string =>
  excessOf(plan, execution).slice(0, EXCESS_SHOWN).join(", and ");

function whyStray(context: HandOffContext, { hash, executions }: Sighting): Refusal {
  const because = (rule: string, words: string): Refusal => refusal(rule, "this intent", hash, `${hash} ${words}.`);
  const { plan } = context;
  const execution = executions.find((it) => stepsIn(plan, it).length > 0) ?? executions[0];
  if (!execution)
    return because(
      "HASH_NOT_FOUND",
      `is not on ${plan.network.chain}. It may be waiting, of another chain, replaced, or a user operation's hash and not a transaction's`,
    );
  const verdict = verdictOn(context, execution);
  if (verdict === "older") return because("HASH_TOO_OLD", "was mined before the hand-off");
  if (verdict === "used") return because("HASH_USED", `belongs to ${execution.usedBy}`);
  if (verdict === "reverted") return because("REVERTED", "reverted");
  const excess = excessIn(context, execution);
  return because("HASH_MISMATCH", `does not carry this intent out for ${plan.account}${excess && `: it ${excess}`}`);
}

function whyUnproven(context: HandOffContext, execution: Execution): Refusal {
  const [{ hash }, excess] = [execution, excessIn(context, execution)];
  if (excess) return refusal("BEYOND_INTENT", "this intent", hash, `${hash} went beyond the intent: it ${excess}.`);
  const lack = showsReceipts(execution, context.plan.bounds)
    ? "the engine cannot read which calls the wallet made in it"
    : "its logs do not show the tokens arriving";
  return refusal("UNPROVEN", "proof", hash, `${hash} was mined, and ${lack}.`);
}

/** What is wrong with each hash, but for the one that confirms it on the chain's evidence. */
const objectionsOf = (context: HandOffContext, waiting: boolean): Refusal[] => [
  ...executionsWith(context, "unproven").map((it) => whyUnproven(context, it)),
  ...straySightings(context)
    .filter(({ executions }) => !waiting || executions.length > 0)
    .map((it) => whyStray(context, it)),
];

/** The intent's own executions, which one that reverted is if it made the intent's calls. */
const ownExecutions = (context: HandOffContext, evidence: Execution | undefined): Execution[] => [
  ...executionsWith(context, "allowance"),
  ...executionsWith(context, "reverted").filter((it) => stepsIn(context.plan, it).length > 0),
  ...(evidence ? [evidence] : executionsWith(context, "unproven")),
];

function stepsOf(context: HandOffContext, own: Execution[], state: string): StepSummary[] {
  const { plan } = context;
  return plan.steps.map(({ description }, at) => {
    const isLast = at === plan.steps.length - 1;
    const makesIt = (it: Execution): boolean =>
      stepsIn(plan, it).length > 0
        ? stepsIn(plan, it).includes(at)
        : isLast !== (verdictOn(context, it) === "allowance");
    const transactions = own.filter(makesIt).map(({ hash: txid, confirmations, final, succeeded }) => ({
      ...{ role: succeeded ? "transaction" : "reverted transaction", layer: plan.network.chain },
      ...{ txid, visible: true, confirmations, required: 1, final },
    }));
    return { description, state, transactions };
  });
}

function standingOf(state: string, id: string, context: HandOffContext): ActionReport {
  const { to, left, refusals, problem } = context;
  const said = problem ? `${problem} ` : "";
  if (state === "refused") return { outcome: "failed", moved: "none", refusals };
  if (state === "delivering") return { outcome: "pending", moved: "unknown" };
  if (!left) {
    const again = to === "wallet" ? "Run stp hand-off calls for its intent again" : "Call proposeIntent again";
    const nextCheck = `${said}${again}. To cancel it, run: stp resolve ${id} --not-applied`;
    return { outcome: "pending", moved: "none", ...(state === "ready" && { nextCheck }) };
  }
  const follow = `stp hand-off follow ${id} <hash>`;
  const abandon = `To give it up, have it rejected ${to === "wallet" ? "in the wallet" : "in Sato OS"}, then run: stp resolve ${id} --abandon`;
  const objections = objectionsOf(context, state !== "mismatched" && state !== "unproven");
  const stopped = (advice: string): ActionReport => ({
    ...{ outcome: "needs_operator", moved: "unknown", refusals: [...refusals, ...objections] },
    nextCheck: `${said}${advice} ${abandon}`,
  });
  if (state === "unacknowledged")
    return stopped(`Look in Sato OS for the proposal, which is not sent twice. If it is signed there, run: ${follow}.`);
  if (state === "mismatched") return stopped(`The calls may still be signed. With the right hash, run: ${follow}.`);
  if (state === "unproven") {
    const accept = `stp resolve ${id} --applied ${executionsWith(context, "unproven")[0]?.hash}`;
    return stopped(`Check it in an explorer. To accept it, run: ${accept}.`);
  }
  const pending: ActionReport = { outcome: "pending", moved: "unknown", refusals: [...refusals, ...objections] };
  if (evidenceOf(context))
    return { ...pending, moved: "partial", nextCheck: `${said}It is mined, in a block that is not yet final.` };
  const awaited =
    state === "awaitingHash" ? "Once it is signed" : "It is not mined yet. If the wallet gives another hash";
  return { ...pending, nextCheck: `${said}${awaited}, run: ${follow}. ${abandon}` };
}

function risksOf(context: HandOffContext, evidence: Execution, paid: bigint, limit: bigint): string[] {
  const coin = coinOf(context.plan.network.chain);
  return [
    ...objectionsOf(context, false).map(({ message }) => message),
    ...executionsWith(context, "proven")
      .filter(({ id }) => id !== evidence.id)
      .map(({ hash }) => `${hash} made the same calls again. Unless it is another operation's, this was paid twice.`),
    ...(paid > limit ? [`The wallet paid ${quantity(paid, coin)} in fees, above ${quantity(limit, coin)}.`] : []),
  ];
}

function resultOf(operation: SavedOperation<CallsPlan>, evidence: Execution): ActionReport & Partial<CallsReport> {
  const [{ id, plan }, { bridge }] = [operation, activePartOf(operation)];
  const { arrival } = operation.context as HandOffContext;
  if (!bridge)
    return { outcome: "confirmed", moved: "all", ...(arrival ? arrivalOf(plan, arrival) : resultsOf(plan, evidence)) };
  const state = leafOf(bridge.value);
  return {
    ...{ outcome: state === "unproven" ? "needs_operator" : "pending", moved: "partial" },
    ...{ currentStatus: bridge.description, nextCheck: bridgeAdviceFor(state, bridge.context, id) },
  };
}

export function reportHandOff(operation: SavedOperation<CallsPlan>): CallsReport {
  const [{ id, plan, done }, { bridge }] = [operation, activePartOf(operation)];
  const [state, context] = [leafOf(operation.value), operation.context as HandOffContext];
  const { to, proposals, arrival } = context;
  const evidence = evidenceOf(context);
  const proof = done || bridge ? evidence : undefined;
  const standing = proof ? resultOf(operation, proof) : standingOf(state, id, context);
  const [own, coin] = [ownExecutions(context, evidence), coinOf(plan.network.chain)];
  const paid = own.reduce((sum, { fee }) => sum + fee, 0n);
  const limit = plan.steps.reduce((sum, { feeLimit }) => sum + feeLimit, 0n);
  const unread = done || bridge || paid > limit ? 0n : limit - paid;
  const stepState = proof ? "confirmed" : done ? "failed" : standing.outcome === "pending" ? state : "needsOperator";
  const delivered = arrival && (arrival.verdict === "arrived" ? "confirmed" : "failed");
  return {
    ...{ ...NO_RESULTS, ...standing, handOff: { to, proposals } },
    steps: [
      ...stepsOf(context, own, stepState),
      ...bridgeStep(
        plan,
        delivered ?? leafOf(bridge?.value ?? "planned"),
        arrival?.payout ?? (bridge ? payoutOf(bridge.context) : null),
      ),
    ],
    txIds: [...new Set(own.map(({ hash }) => hash))],
    risk: proof ? risksOf(context, proof, paid, limit) : [],
    fees: {
      asset: assetOf(coin),
      ...{ limit: inOwnUnit(limit, coin), paid: inOwnUnit(paid, coin), unread: inOwnUnit(unread, coin) },
    },
  };
}
