import { acrossAddressOf } from "../../../../machines/evm/across.ts";
import {
  gainOf,
  payoutOf,
  type BridgeContext,
  type BridgeResult,
  type Payout,
} from "../../../../machines/evm/bridge.ts";
import type { CallsContext } from "../../../../machines/evm/calls.ts";
import { NATIVE, type Address } from "../../../../machines/evm/chains.ts";
import type { SatoOsProposal, Target } from "../../../../machines/evm/hand-off/model.ts";
import { partAt, type CallsPlan } from "../../../../machines/evm/plan.ts";
import { assetOf, coinOf, inOwnUnit, listedToken, quantity } from "../../../../machines/transaction/tokens.ts";
import { type Token } from "../../../../machines/evm/types.ts";
import { refusal } from "../../../../machines/refusal.ts";
import type { Inclusion, Observation, TransactionContext } from "../../../../machines/evm/transaction/model.ts";
import { receivedIn } from "../../../../machines/evm/transaction/rules.ts";
import { isCall } from "../../../../machines/transaction/model.ts";
import type { ActionReport, Fees, SavedOperation, StepSummary } from "../../../core/action.ts";
import { leafOf, nodesOf, type Node } from "../../../runtime/tree.ts";
import { AT_REST, failureOf, stepStateOf, transactionsOf, UNSIGNED } from "../../signing/steps.ts";
import { adviceFor, bridgeAdviceFor } from "./advice.ts";

/** ERC-8004's identity registry, which has this address on each mainnet. */
export const AGENT_REGISTRY: Address = "0x8004a169fb4a3325136eb29fa0ceb6d2e539a432";

export interface CallsReport extends ActionReport {
  /** What the recipient of a token, or the buyer, really got. `null` until then, and where no log shows it. */
  received: { asset: string; amount: string; baseUnits: string } | null;
  /** The transaction from outside the engine that used its nonce. */
  replacedBy: string | null;
  /** Of `erc8004.register`. */
  agentId: string | null;
  /** Of an intent that another wallet carries out. */
  handOff?: { to: Target; proposals: SatoOsProposal[] };
}

export const NO_RESULTS = { received: null, replacedBy: null, agentId: null };

/** The transaction or the bridge that is under way. */
export function activePartOf({ tree }: SavedOperation): {
  transaction?: Node & { context: TransactionContext };
  bridge?: Node & { context: BridgeContext };
} {
  const [, child] = nodesOf(tree.root);
  return child ? { [child.machine === "transaction" ? "transaction" : "bridge"]: child } : {};
}

function feesOf({ network, steps }: CallsPlan, observations: (Observation | null)[], done: boolean): Fees {
  const coin = coinOf(network.chain);
  const sum = (fees: bigint[]): bigint => fees.reduce((total, fee) => total + fee, 0n);
  const fills = observations.flatMap((it) => it?.fills ?? []);
  const paid = sum([...observations.map((it) => it?.inclusion?.fee ?? 0n), ...fills.map(({ fee }) => fee ?? 0n)]);
  const unmined = steps.filter((_, at) => !done && !observations[at]?.inclusion).map(({ feeLimit }) => feeLimit);
  const [limit, unread] = [sum(steps.map(({ feeLimit }) => feeLimit)), sum(unmined)];
  return {
    asset: assetOf(coin),
    limit: inOwnUnit(limit, coin),
    paid: inOwnUnit(paid, coin),
    unread: inOwnUnit(unread, coin),
  };
}

const receivedOf = (token: Token, units: bigint): CallsReport["received"] => ({
  asset: assetOf(token),
  amount: inOwnUnit(units, token),
  baseUnits: String(units),
});

export function resultsOf(
  plan: CallsPlan,
  inclusion: Pick<Inclusion, "transfers" | "unwrapped" | "minted">,
): Partial<CallsReport> {
  const [expected] = partAt(plan, plan.steps.length - 1).bounds.receives;
  const coin = plan.paysOutUnwrapped ? inclusion.unwrapped : 0n;
  const units =
    expected &&
    (expected.token.address === NATIVE ? coin : receivedIn(inclusion, expected.owner, expected.token.address));
  const agentId = inclusion.minted.find(({ token }) => token === AGENT_REGISTRY)?.id.toString() ?? null;
  const received = units ? receivedOf(expected.token, units) : null;
  const got = units
    ? `: ${quantity(units, expected.token)} arrived`
    : agentId === null
      ? ""
      : `: the agent's id is ${agentId}`;
  return { received, agentId, currentStatus: `Confirmed${got}` };
}

export function arrivalOf(
  { delivery, network, bounds }: CallsPlan,
  { verdict, payout }: BridgeResult,
): Partial<CallsReport> {
  const [wanted, sent] = [delivery?.token as Token, bounds.spends[0] as CallsPlan["bounds"]["spends"][number]];
  const chain = verdict === "refunded" ? network.chain : wanted.chain;
  const tokenOf = (address: Address): Token =>
    [wanted, sent.token].find((it) => it.chain === chain && it.address === address) ??
    listedToken(chain, address) ?? { chain, address, symbol: "base units", decimals: 0 };
  const gains = (payout?.gains ?? []).filter(({ token }) => verdict !== "arrived" || token === wanted.address);
  const what = gains.map(({ token, amount }) => quantity(amount, tokenOf(token))).join(" and ") || "nothing";
  const received = gains[0] ? receivedOf(tokenOf(gains[0].token), gains[0].amount) : null;
  if (verdict === "arrived") return { received, currentStatus: `Confirmed: ${what} arrived on ${chain}` };
  const message =
    verdict === "refunded"
      ? `The bridge gave back ${what} on ${chain}.`
      : `The bridge delivered ${what} on ${chain}, which is not what was quoted.`;
  const refund = verdict === "refunded" ? gainOf(payout, acrossAddressOf(sent.token)) : 0n;
  return {
    ...{ outcome: "blocked", moved: "partial", received, currentStatus: message.slice(0, -1) },
    refusals: [
      refusal(
        verdict === "refunded" ? "BRIDGE_REFUNDED" : "BRIDGE_PARTIAL",
        quantity(delivery?.minimum ?? 0n, wanted),
        what,
        message,
      ),
    ],
    undelivered: { [assetOf(sent.token)]: inOwnUnit(refund < sent.amount ? refund : sent.amount, sent.token) },
  };
}

export function bridgeStep({ delivery, network }: CallsPlan, state: string, payout: Payout | null): StepSummary[] {
  if (!delivery) return [];
  const { side, hash, confirmations, final } = payout ?? {};
  const [role, layer] = side === "source" ? ["refund", network.chain] : ["delivery", delivery.network.chain];
  const transactions = hash
    ? [{ role, layer, txid: hash, visible: true, confirmations: confirmations ?? 0, required: 1, final }]
    : [];
  return [{ description: `Arrive on ${delivery.network.chain}`, state, transactions }];
}

function stepsOf(operation: SavedOperation<CallsPlan>, observations: (Observation | null)[]): StepSummary[] {
  const { plan } = operation;
  const { results, arrival } = operation.context as CallsContext;
  const { transaction, bridge } = activePartOf(operation);
  const active = stepStateOf(leafOf((transaction ?? bridge)?.value ?? "planned"), transaction?.context.observation);
  const ended = (ok: boolean): string => (ok ? "confirmed" : "failed");
  // A later nonce's final block makes each earlier one final too.
  const lastFinal = observations.findLastIndex((it) => it?.inclusion?.final);
  return [
    ...plan.steps.map(({ description }, at) => ({
      description,
      state: results[at]
        ? ended(results[at].verdict === "confirmed")
        : transaction && at === results.length
          ? active
          : "planned",
      transactions: transactionsOf(observations[at] ?? null, plan.network.chain, at <= lastFinal),
    })),
    ...bridgeStep(
      plan,
      arrival ? ended(arrival.verdict === "arrived") : bridge ? active : "planned",
      arrival?.payout ?? (bridge ? payoutOf(bridge.context) : null),
    ),
  ];
}

function underWay(operation: SavedOperation<CallsPlan>): Partial<CallsReport> {
  const { id } = operation;
  const { transaction, bridge } = activePartOf(operation);
  const state = leafOf((transaction ?? bridge)?.value ?? "");
  const common = {
    outcome: AT_REST.includes(state) ? "needs_operator" : "pending",
    currentStatus: (transaction ?? bridge)?.description,
  } as const;
  if (!transaction)
    return { ...common, moved: "partial", nextCheck: bridge && bridgeAdviceFor(state, bridge.context, id) };
  const { context } = transaction;
  const inclusion = context.observation?.inclusion;
  const mined = inclusion && isCall(inclusion) && inclusion.failure === null && state !== "unproven";
  const { follows } = partAt(operation.plan, (operation.context as CallsContext).results.length);
  // The steps before a part's last only set an allowance.
  const own = context.until === "mined" || UNSIGNED.includes(state) ? "none" : mined ? "partial" : "unknown";
  const moved = follows && own === "none" ? "partial" : own;
  return { ...common, moved, refusals: context.refusals, nextCheck: adviceFor(state, context, id) };
}

function risksOf(
  { plan, done, context, value }: SavedOperation<CallsPlan>,
  observations: (Observation | null)[],
): string[] {
  const { results } = context as CallsContext;
  const { last, bounds } = partAt(plan, results.length - 1);
  const [allowance] = bounds.allowances;
  const approved =
    results[last - 1]?.verdict === "confirmed" &&
    !plan.steps[last - 1]?.bounds &&
    results[last]?.verdict !== "confirmed";
  const revoke =
    allowance &&
    `stp run token.approvals.revoke --chain ${plan.network.chain} --token ${allowance.token} --spender ${allowance.spender}`;
  const coin = coinOf(plan.network.chain);
  return [
    ...(done && value === "failed" && approved
      ? [`It set an allowance, and did not use it. To end it, run: ${revoke}`]
      : []),
    ...observations.flatMap((observation, at) => {
      const { kind, fee = 0n, hash } = observation?.inclusion ?? {};
      const limit = plan.steps[at]?.feeLimit ?? 0n;
      return [
        ...(kind === "copy" ? [`The same call was signed elsewhere on its nonce, and mined as ${hash}.`] : []),
        ...(fee > limit ? [`${hash} cost ${quantity(fee, coin)}, above the approved ${quantity(limit, coin)}.`] : []),
      ];
    }),
  ];
}

export function reportCalls(operation: SavedOperation<CallsPlan>): CallsReport {
  const { plan, value, done } = operation;
  const { results, arrival } = operation.context as CallsContext;
  const { transaction } = activePartOf(operation);
  const observations = [...results, ...(transaction ? [transaction.context] : [])].map(
    ({ observation }) => observation,
  );
  const [last, steps] = [results.at(-1), stepsOf(operation, observations)];
  const inclusion = last?.observation?.inclusion;
  const sent = steps.slice(0, plan.steps.length).flatMap(({ transactions }) => transactions);
  const common = {
    ...{ ...NO_RESULTS, steps, fees: feesOf(plan, observations, done), risk: risksOf(operation, observations) },
    txIds: sent.flatMap(({ role, txid }) => (role === "replacement" || !txid ? [] : txid)),
  };
  if (!done || !last) return { ...common, outcome: "pending", moved: "unknown", ...underWay(operation) };
  if (value !== "failed")
    return {
      ...common,
      outcome: "confirmed",
      moved: "all",
      ...(arrival ? arrivalOf(plan, arrival) : inclusion && resultsOf(plan, inclusion)),
    };
  const confirmed = results.filter(({ verdict }) => verdict === "confirmed").length;
  if (partAt(plan, confirmed).follows) {
    const refusals =
      last.verdict === "confirmed"
        ? [refusal("CANCELLED", "confirmed", "cancelled", `${last.cancel} The rest was not sent.`)]
        : failureOf(last);
    const currentStatus = `Stopped after ${confirmed} of its ${plan.steps.length} transactions`;
    return { ...common, outcome: "blocked", moved: "partial", refusals, currentStatus };
  }
  if (last.verdict === "confirmed") {
    const message = `${last.cancel} ${inclusion?.hash} was mined first, and only set an allowance. The rest was not sent.`;
    const refusals = [refusal("CANCELLED", "confirmed", "cancelled", message)];
    return { ...common, outcome: "failed", moved: "none", refusals, currentStatus: "Cancelled" };
  }
  const replacedBy = last.verdict === "replaced" ? (inclusion?.hash ?? null) : null;
  const currentStatus = last.verdict.replace(/^./, (first) => first.toUpperCase());
  return { ...common, outcome: "failed", moved: "none", refusals: failureOf(last), replacedBy, currentStatus };
}
