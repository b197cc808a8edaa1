import { grouped, lt } from "../amount.ts";
import { refusal, type Refusal } from "../refusal.ts";

/**
 * `sending` has started, and `settling` is on its chain or in its mempool. `stopped` waits for a person. `unpaid` is
 * proven to have moved nothing, and `unknown` ended without that proof.
 */
export type PaymentState = "waiting" | "sending" | "settling" | "stopped" | "paid" | "unpaid" | "unknown";

/** How one payment stands. */
export interface Standing {
  state: PaymentState;
  operationId?: string;
  txId?: string;
  fee?: { asset: string; amount: string };
  /** Those of its report, once it has ended. */
  risk?: string[];
  /** Why it is not paid. */
  refusal?: Refusal;
}

/** What the store's secret makes an intent's id from. A recording is shared, so it must not hold the id itself. */
export interface IntentRef {
  action: string;
  paramsDigest: string;
  expiresAt: number;
  nonce: string;
}

/** A payment as its pack would make it now, beside what the plan allowed it. */
export interface Prepared {
  intent: IntentRef;
  /** Its pack's. */
  refusals: Refusal[];
  /** The most that it takes of each asset, fees included. */
  amounts: Record<string, string>;
  share: Record<string, string>;
  /** Why it needs a person, under the policy as it stands. The last are its `ownReasons`. */
  reasonsToAsk: string[];
  /** Those that its pack gives. */
  ownReasons: string[];
  /** Its own reasons as a person saw them. `null` when nobody has approved the plan. */
  approvedReasons: string[] | null;
}

/** What is known of a payment whose turn has come, after it was prepared or after a try at starting it. */
export interface Turn {
  index: number;
  /** The latest operation that any run of the plan has for it. */
  latest: { standing: Standing; ofThisRun: boolean } | null;
  prepared?: Prepared;
  /** The error that preparing or starting it gave. */
  failure?: { code: string; message: string; refusals: Refusal[] };
}

/** A payment that may start. `approved` when the plan's approval stands for its own. */
export interface Cleared {
  index: number;
  intent: IntentRef;
  approved: boolean;
}

export const refusalsOf = ({ prepared, failure }: Turn): Refusal[] => (prepared ?? failure)?.refusals ?? [];

export const isRefusedBy = (turn: Turn, rule: string): boolean => refusalsOf(turn).some((it) => it.rule === rule);

/** A refusal that will not pass says more than one that may. */
export const reasonOf = (turn: Turn): Refusal =>
  refusalsOf(turn).find(({ retryable }) => !retryable) ??
  refusalsOf(turn)[0] ??
  refusal("NOT_STARTED", "started", "not started", turn.failure?.message ?? "It did not start.");

export const overShare = ({ prepared }: Turn): Refusal[] =>
  Object.entries(prepared?.amounts ?? {}).flatMap(([asset, amount]) => {
    const most = prepared?.share[asset] ?? "0";
    const message = `It now comes to ${grouped(amount)} ${asset} with fees, and the plan allowed it ${grouped(most)}.`;
    return lt(most, amount) ? refusal("ABOVE_PLAN", most, amount, message) : [];
  });

/** The plan's approval covers a payment that gives a person nothing new to weigh. */
export const isApprovedWithPlan = ({ prepared }: Turn): boolean =>
  !!prepared?.approvedReasons && prepared.ownReasons.every((it) => prepared.approvedReasons?.includes(it));

export function notApproved({ prepared }: Turn): Refusal {
  const reason = prepared?.reasonsToAsk.at(-1) ?? "The policy has come to ask for a person.";
  return refusal("human_approval", "approved", "not approved", `${reason} No person has approved that.`);
}
