import type { Refusal } from "../refusal.ts";
import type { NetworkOn } from "./networks.ts";

// What the transaction chart knows, on any chain. Each family of chains adds its own fields, which only its rules read.

/** One signature. A `cancel` takes the transaction's nonce, so that it can never be mined. */
export interface Attempt {
  hash: string;
  kind: "call" | "cancel";
}

/** The transaction that the chain took. A `copy` is the same call on the same nonce, signed outside this operation. */
export interface Inclusion {
  hash: string;
  kind: Attempt["kind"] | "copy" | "other";
  block: number;
  confirmations: number;
  final: boolean;
  /** Why it reverted, when it did. */
  failure: string | null;
  fee: bigint;
}

export const isCall = ({ kind }: Inclusion): boolean => kind === "call" || kind === "copy";

/** One look at the store and the chain. */
export interface Observation {
  head: number;
  attempts: Attempt[];
  /** The attempts that the node holds, and that are in no block yet. */
  pooled: string[];
  inclusion: Inclusion | null;
}

/** A node's reason for not taking a transaction. An `invalid` one would be rejected at any price. */
export interface Rejection {
  invalid: boolean;
  message: string;
}

/** Why a call is cancelled: on anyone's request, or by a person who has been told what that may cost. */
export const ON_REQUEST = "It was cancelled.";
export const BY_A_PERSON = "A person cancelled it.";

export interface Progress<Preflight = unknown, Seen extends Observation = Observation> {
  /** What was read just before signing. */
  preflight: Preflight | null;
  observation: Seen | null;
  /** Why it was not signed, or is not being broadcast. */
  refusals: Refusal[];
  rejection: Rejection | null;
  /** Whether the node took the latest broadcast, or had those bytes already. */
  accepted: boolean;
  /** Why it is to be cancelled. */
  cancel: string | null;
  /** The hash that a person says used the nonce. */
  claimed: string | null;
  /** Why the latest read or signature failed. */
  problem: string | null;
  /** Reads that have failed in a row. */
  readFailures: number;
  /** Bumps, cancellations and gap fills that were not signed. */
  signFailures: number;
  /** Looks since the last signature or change of state on the chain, and the head at the first of them. */
  polls: number;
  sinceBlock: number | null;
}

/** Names one transaction of one operation. The store keeps its signed bytes under `id`. */
export interface TransactionRef {
  id: string;
  network: NetworkOn;
  account: string;
}

export type Context = TransactionRef & Progress;

export type Verdict = "confirmed" | "refused" | "reverted" | "cancelled" | "replaced" | "expired";

export type Result<Seen extends Observation = Observation> = { verdict: Verdict } & Pick<
  Progress<unknown, Seen>,
  "observation" | "refusals" | "cancel"
>;

/** What can be done about a transaction that holds a nonce, and so never expires. */
export interface NonceRules<Own extends Context> {
  reasonToCancel(context: Own): string | null;
  mayCancel(context: Own): boolean;
  mayBump(context: Own): boolean;
  mayFillGap(context: Own): boolean;
  /** Nothing will use an earlier nonce, and what is left of the approved fee does not pay for filling it. */
  cannotFillGap(context: Own): boolean;
  /** What holds the account's next nonce, when that is an earlier one. */
  blockerOf(context: Own): { kind: string; nonce: number } | null;
  bump(context: Own): object;
  cancellation(context: Own): object;
  gapFill(context: Own): object;
}

/** A family of chains' part of the chart: what its evidence means, and what its effects are asked. */
export interface Rules<Own extends Context> {
  /** Everything against signing, once there is a `preflight`. */
  signingRefusals(context: Own): Refusal[];
  signature(context: Own): object;
  look(context: Own): object;
  /** Whether an inclusion that succeeded is deep enough, and shows what was to arrive. */
  isProven(context: Own): boolean;
  /** Whether the signed bytes can no longer enter a block: their nonce is used, or their blockhash is too old. */
  isSpent(context: Own): boolean;
  /** A number that rises as the chain works towards this transaction. */
  positionOf(context: Own): number;
  /** Whether there is proof that no attempt was mined, or ever can be. */
  hasExpired?(context: Own): boolean;
  nonces?: NonceRules<Own>;
}
