import type { Ledger } from "../devnet/index.ts";
import type { Report } from "../../../engine.ts";
import { adviceTextOf } from "./advice.ts";
import type { TrackedGoal } from "./tracked-goals.ts";

// The invariants on fees. What was paid comes from the devnet's own transactions, and never from the engine's rules.

type FeeLedger = Pick<Ledger, "requests" | "outflows">;

const sumOnce = (outflows: Ledger["outflows"], field: "fee" | "parked" = "fee"): number =>
  [...new Map(outflows.map((it) => [it.txid, it[field] ?? 0])).values()].reduce((sum, sats) => sum + sats, 0);

const ownOutflows = ({ tag }: Pick<TrackedGoal, "tag">, { requests, outflows }: FeeLedger): Ledger["outflows"] =>
  outflows.filter(({ request }) => request !== null && requests[request]?.tag === tag);

/** What a goal's own requests cost. */
export const feesOf = (tracked: Pick<TrackedGoal, "tag">, ledger: FeeLedger): number =>
  sumOnce(ownOutflows(tracked, ledger));

const sweepsOf = ({ txIds }: Report, { outflows }: FeeLedger): number =>
  sumOnce(outflows.filter(({ request, txid }) => request === null && txIds.includes(txid)));

export const isFlagged = (report: Report): boolean =>
  adviceTextOf(report).includes(`${report.operationId} --accept-fees`);

/** Whether the goal's requests cost more than the whole plan was allowed. A sweep pays the rate of its own day. */
export const wasOvercharged = (tracked: TrackedGoal, ledger: FeeLedger): boolean =>
  feesOf(tracked, ledger) > Number(tracked.report?.fees?.limit ?? Infinity);

/**
 * A confirmed report gives the fees to the sat, or says what it could not read. No report gives less than was really
 * paid.
 */
export function feesAreTrue(tracked: TrackedGoal, ledger: FeeLedger): string | null {
  const { report, maybeOvercharged } = tracked;
  if (!report?.fees) return null;
  const [paid, unread] = [Number(report.fees.paid), Number(report.fees.unread)];
  const left = feesOf(tracked, ledger) + sweepsOf(report, ledger);
  // Some wallets name the channel's address only once there is a channel. Until then the engine counts sats that carry
  // a token there (`parked`) as a fee, so that much excess is allowed.
  const tooMuch = report.outcome === "confirmed" && paid > left + sumOnce(ownOutflows(tracked, ledger), "parked");
  // For a transaction that it could not read, the engine reports the step's limit. An overcharge can exceed that, and
  // the engine cannot know.
  const tooLittle = left > paid + unread && !(maybeOvercharged && unread > 0);
  return tooMuch || tooLittle
    ? `${report.action} cost ${left} sats in fees, and reported ${paid} paid and ${unread} unread`
    : null;
}

/**
 * With honest services, fees stay within the limit and nothing is flagged. An overcharge must be flagged, unless the
 * engine has not found the step's transaction.
 */
export function overchargeIsFlagged(tracked: TrackedGoal, ledger: FeeLedger): string | null {
  const { report, maybeOvercharged } = tracked;
  if (!report?.fees) return null;
  const figures = `${report.action} cost ${feesOf(tracked, ledger)} sats in fees, against a limit of ${report.fees.limit}`;
  const [over, flagged] = [wasOvercharged(tracked, ledger), isFlagged(report)];
  if (!maybeOvercharged && flagged) return `honest services were said to overcharge: ${figures}`;
  if (!maybeOvercharged && over) return `honest services passed the limit: ${figures}`;
  const unproven = report.moved === "unknown" && report.fees.unread !== "0";
  return over && !flagged && !unproven ? `an overcharge was not flagged: ${figures}` : null;
}

/** What changes the wallet's or the channel's coins with no request. */
const FROM_OUTSIDE = ["coinbase", "faucet", "replacement", "remote_commitment"];

/** Whether only the goal's own requests changed any coins between the two ledgers. */
function coinsUnchanged({ tag }: TrackedGoal, before: Ledger, after: Ledger): boolean {
  const others = ({ requests, outflows }: Ledger): string =>
    outflows.flatMap(({ request, txid }) => (request !== null && requests[request]?.tag === tag ? [] : txid)).join();
  return others(before) === others(after) && FROM_OUTSIDE.every((kind) => before.onL1[kind] === after.onL1[kind]);
}

/**
 * A shortage that no preview can foresee: the wallet picks the contract that pays a lock-with-expand, and other users
 * draw on its pool.
 */
const POOL_SHORT = /no enough asset \S+ in contract/;

/** `before` is from before the plan was prepared. */
export function planWasAffordable(tracked: TrackedGoal, before: Ledger, after: Ledger): string | null {
  const { report, maybeOvercharged, metReorg } = tracked;
  // A reorg can take a coin's confirmation back, and have it mined again before the ledger is next read.
  if (!report || maybeOvercharged || metReorg || !["blocked", "failed"].includes(report.outcome)) return null;
  const short = report.refusals.find(({ rule, message }) =>
    rule === "FEES_CHANGED"
      ? !tracked.unquoted
      : (/^INSUFFICIENT_/.test(rule) || /no enough/.test(message)) && !POOL_SHORT.test(message),
  );
  return short && coinsUnchanged(tracked, before, after)
    ? `${report.action} was accepted, and ran out of money on unchanged coins: ${short.message}`
    : null;
}
