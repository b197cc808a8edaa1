import type { Plan, TransactionContext } from "../../../machines/solana/model.ts";
import { changeOf } from "../../../machines/transaction/bounds.ts";
import type { Verdict } from "../../../machines/transaction/model.ts";
import { addressPart } from "../../../machines/transaction/subject.ts";
import { assetOf, coinOf, inOwnUnit, quantity } from "../../../machines/transaction/tokens.ts";
import type { ActionReport, Movements, SavedOperation } from "../../core/action.ts";
import { leafOf } from "../../runtime/tree.ts";
import { feeOf, transferOf } from "../signing/holdings.ts";
import { AT_REST, failureOf, stepStateOf, transactionsOf, UNSIGNED } from "../signing/steps.ts";

export interface SolanaReport extends ActionReport {
  /** What the recipient of a token, or the buyer, really got. */
  received: { asset: string; amount: string; baseUnits: string } | null;
}

function adviceFor(
  state: string,
  { observation, problem, rejection, cancel, refusals }: TransactionContext,
  id: string,
): string | undefined {
  const [abandon, hash] = [`stp resolve ${id} --abandon`, observation?.attempts.at(-1)?.hash];
  if (state === "untraced")
    return `The RPC's history does not show whether ${hash} was mined. It may be behind, or too short. Wait or use another RPC, and run stp resume. To stop following it, run: ${abandon}`;
  if (state === "unproven")
    return `Check the balances. If the tokens arrived, run: stp resolve ${id} --applied ${hash}. Otherwise run: ${abandon}`;
  if (problem) return `${problem}${UNSIGNED.includes(state) ? "" : ` To stop following it, run: ${abandon}`}`;
  if (observation?.inclusion) return "It is mined, in a block that is not yet final.";
  if (cancel !== null || refusals.length > 0) return "It is no longer broadcast, and ends when its blockhash expires.";
  return rejection
    ? `The node does not take it (${rejection.message}). It is checked again when its blockhash expires.`
    : undefined;
}

function arrivalOf(
  {
    bounds: {
      receives: [expected],
    },
  }: Plan,
  { observation }: TransactionContext,
): Pick<SolanaReport, "received" | "currentStatus"> {
  const units =
    expected && observation?.inclusion ? changeOf(observation.inclusion, expected.owner, expected.token.address) : 0n;
  if (!expected || units <= 0n) return { received: null, currentStatus: "Confirmed" };
  const { token } = expected;
  return {
    received: { asset: assetOf(token), amount: inOwnUnit(units, token), baseUnits: String(units) },
    currentStatus: `Confirmed: ${quantity(units, token)} arrived`,
  };
}

export function report({ id, plan, value, context: saved, done }: SavedOperation<Plan>): SolanaReport {
  const [context, state, coin] = [saved as TransactionContext, leafOf(value), coinOf(plan.network.chain)];
  const { observation, refusals } = context;
  const inclusion = observation?.inclusion;
  const transactions = transactionsOf(observation, plan.network.chain, false);
  const stepState = !done ? stepStateOf(state, observation) : state === "confirmed" ? state : "failed";
  const sol = (lamports: bigint): string => inOwnUnit(lamports, coin);
  const common = {
    received: null,
    steps: [{ description: plan.description, state: stepState, transactions }],
    txIds: done && !inclusion ? [] : transactions.slice(-1).flatMap(({ txid }) => txid ?? []),
    fees: {
      asset: assetOf(coin),
      limit: sol(plan.feeLimit),
      paid: sol(inclusion?.fee ?? 0n),
      unread: sol(done || inclusion ? 0n : plan.feeLimit),
    },
    risk:
      inclusion && inclusion.fee > plan.feeLimit
        ? [`It cost ${quantity(inclusion.fee, coin)}, above the approved ${quantity(plan.feeLimit, coin)}.`]
        : [],
  };
  if (state === "confirmed") return { ...common, outcome: "confirmed", moved: "all", ...arrivalOf(plan, context) };
  if (done)
    return {
      ...common,
      outcome: "failed",
      moved: "none",
      refusals: failureOf({ ...context, verdict: state as Verdict }),
    };
  const mined = inclusion?.failure === null && state !== "unproven";
  return {
    ...{ ...common, refusals, nextCheck: adviceFor(state, context, id) },
    outcome: AT_REST.includes(state) ? "needs_operator" : "pending",
    moved: UNSIGNED.includes(state) ? "none" : mined ? "partial" : "unknown",
  };
}

/** The mined transaction's changes to the sender's balances. Rent for a new token account is among its fees. */
export function movementsOf(operation: SavedOperation<Plan>): Movements {
  const { network, account, bounds, subject } = operation.plan;
  const changes = (operation.context as TransactionContext).observation?.inclusion?.changes ?? [];
  const tokens = [coinOf(network.chain), ...[...bounds.spends, ...bounds.receives].map(({ token }) => token)];
  const transfers = changes.flatMap(({ owner, token: mint, amount }) => {
    const token = tokens.find(({ address }) => address === mint);
    return token && owner === account ? transferOf(account, token, amount, subject.recipients.map(addressPart)[0]) : [];
  });
  return { movements: [...transfers, ...feeOf(network.chain, account, report(operation).fees)] };
}
