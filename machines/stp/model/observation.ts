import type { Activity, ChannelCheckpoint, Evidence, LedgerEntry, Memory, Reading, Spendable } from "./evidence.ts";
import type { Abandoned } from "./step.ts";

/**
 * What the channel's earlier generations revoked. Revocation secrets repeat in each generation at one address.
 *
 * For example, a first generation is seen to close at height 7: `revokedBelow` becomes 7, and `sealed` true. The engine
 * then sends the next opening itself: `succeeded` is true. The second generation starts with `revokedBelow` 7. With
 * either flag false, heights or whole generations could lie unseen between the two, and it starts with `null`.
 */
export interface EarlierGenerations {
  /** Every height below this was revoked; `null` when any height may have been. */
  revokedBelow: number | null;
  /** The engine saw the last height of the latest generation. */
  sealed: boolean;
  /** It then asked for the next generation itself, so that none can lie between. */
  succeeded: boolean;
}

/** A request that may have given the Core Node the secret that revokes our commitment at `height`. */
export interface PossibleRevocation {
  requestId: string;
  height: number;
  /** Its transaction confirmed, and the wallet stayed where it was. */
  landed?: boolean;
}

/** The store's rows that a read can change. `null` is a row that is not there. */
export interface StoredRows {
  checkpoint: ChannelCheckpoint | null;
  earlierGenerations: EarlierGenerations | null;
  /** The generation whose `earlierGenerations` have been compared with a ledger that was known to be up to date. */
  checkedGeneration: number | null;
  possibleRevocations: PossibleRevocation[];
  /** The L1 indexer's height, and when it was first seen. */
  tip: { height: number; since: number } | null;
}

/** A commitment of the Core Node that the engine has seen, with our own of the same height. */
export interface SeenCommitment {
  txid: string;
  ours: string | null;
  height: number;
  generation: number;
}

/** A crossing between L1 and SatoshiNet at the channel's address. */
export interface LedgerRow extends Pick<LedgerEntry, "direction" | "legacy" | "l1TxIds" | "outpoints"> {
  /** `ascending` for every ascent. A descent is `splicing_out`, `close`, `force_close` or `unknown`. */
  operation: string;
  l2Height: number;
}

/** What the store and the wallet have on one commitment. */
export interface CommitmentRecords {
  txid: string;
  /** The rows of the engine's log that name it, as the Core Node's or as ours, oldest first. */
  seen: SeenCommitment[];
  /** The transactions of its penalty, if the wallet lists one. */
  listedPenalty?: string[];
  /** Those of the engine's own copy of that penalty. */
  savedPenalty?: string[];
}

/** A commitment that L1 shows. */
export interface FoundCommitment extends CommitmentRecords {
  confirmations: number;
  /** `null` when they could not be read. */
  outputs: Spendable[] | null;
  /** Of each transaction of its penalty that L1 shows. */
  penaltyConfirmations: number[];
}

export interface AbandonedRequest extends Abandoned {
  /** A transaction with the request's effect that turned up after it was given up. */
  arrived: string | null;
}

/** A request that was given up, and what the chains show since its baseline; `null` when they were not read. */
export interface AbandonedSearch {
  request: AbandonedRequest;
  activity: Activity | null;
}

/** What `observe` fetched, with no rule applied. It is what a recording holds, and `interpret` makes evidence of it. */
export interface Observation extends Omit<Evidence, "memory" | "onChainCommitment"> {
  /** The address of the wallet that the store belongs to. */
  owner: string;
  /** As they were before this read. */
  rows: StoredRows;
  /** `null` unless a generation is due to be compared with it. */
  ledger: LedgerRow[] | null;
  /** The commitments seen on the channel point for which the wallet lists no penalty. */
  unlistedCommitments: SeenCommitment[];
  foundCommitment: Reading<FoundCommitment | null>;
  abandoned: AbandonedSearch[];
  /** What the store says outright, with no rule to apply. */
  remembered: Pick<Memory, "displacedBy" | "overcharges" | "penaltiesSaved" | "penaltiesDue" | "unlistedChannel">;
}

/** What `observe` gives when the query's probe shows no change. */
export interface Unchanged {
  unchangedAt: number;
}
