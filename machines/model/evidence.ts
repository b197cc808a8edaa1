import type { Amount } from "./amount.ts";
import type { Asset, AssetId, Balances } from "./asset.ts";
import type { Baseline, Limits } from "./move.ts";

export type Layer = "btc_l1" | "satoshinet";

/** "Could not ask" is its own answer, so that it never counts as "not there". */
export type Reading<T> = { ok: true; value: T } | { ok: false; error: string };

export const valueOf = <T>(reading: Reading<T> | null): T | null => (reading?.ok ? reading.value : null);
export const txidOf = (outpoint: string): string => outpoint.slice(0, 64);

export interface Place {
  address: string;
  script: string;
}

export interface TxRef {
  layer: Layer;
  txid: string;
}

export interface Reservation {
  id: string;
  type: string;
  state: "pending" | "finished" | "failed";
  txs: TxRef[];
}

export interface Channel extends Place {
  status: number;
  point: string;
  height: number;
  csvDelay: number;
  local: Balances;
  remote: Balances;
  spendableL2: Balances;
  pendingL2: Balances;
  /** Every L1 output that the channel manages, the channel point among them. */
  outpointsL1: string[];
  outpointsL2: string[];
  lastPaymentId: string | null;
}

/** A `null` flag means that this wallet has no call that tells. */
export interface Wallet extends Place {
  network: string;
  unlocked: boolean | null;
  ready: boolean | null;
  peerOnline: boolean | null;
  backedUp: boolean | null;
  lockedUtxos: string[] | null;
  /** Where the channel is or would be. It follows from the two keys, so it outlives a close. */
  channelPlace: Place | null;
  channel: Channel | null;
  reservations: Reservation[];
}

export interface Finding {
  status: "verified" | "attested" | "missing" | "failed";
  detail: string;
}

/** What the engine recomputed from the commitments themselves. */
export type Audit = Record<"address" | "inputs" | "signatures" | "peerSignature" | "outputs", Finding>;

export type Coverage = "NO_REVOKED_REMOTE_STATE" | "COVERED" | "PUNISH_COVERAGE_UNKNOWN" | "PUNISH_COVERAGE_MISSING";

/** The wallet's safety snapshot: a second read of the channel. */
export interface Safety {
  verdict: string;
  point: string;
  height: number;
  localCommitment: string | null;
  remoteCommitment: string | null;
  coverage: Coverage;
  backedUp: boolean | null;
  audit: Audit;
}

export interface Peer {
  channel: { status: number; point: string; height: number } | null;
  reservations: string[];
}

export interface Chain {
  tip: number;
  indexed: number;
  /** What the wallet's own address holds, counting only indexed outputs. */
  balances: Balances;
}

export interface ChainL1 extends Chain {
  /** The part of the wallet's plain sats that reservations hold. */
  lockedSats: Amount;
  /** The spent ones among the channel's outputs and those that the query asked about. */
  spent: string[];
  /** The transaction that made the channel point; `null` when the chain does not have it. */
  pointTx: { confirmations: number; spendsChannel: boolean } | null;
}

export interface ChainL2 extends Chain {
  /** Unspent outputs at the channel's address. */
  channelOutpoints: string[];
}

export interface Tx extends TxRef {
  confirmations: number;
  height: number | null;
  /** `script` is known only where the witness reveals it, as a channel's does. */
  inputs: { outpoint: string; script: string | null }[];
  outputs: { script: string; sats: Amount; assets: Balances }[];
  claimedBy: string | null;
}

export interface LedgerEntry {
  direction: "ascending" | "descending";
  l2TxId: string;
  l1TxIds: string[];
}

/** What the chains show since a baseline. */
export interface Activity {
  txs: Tx[];
  ledger: LedgerEntry[];
}

export interface ChannelMarks {
  /** Counts the channel's lives: a new one has the same id and starts from a new height. */
  life: number;
  height: number;
  point: string;
  remoteCommitment: string;
}

/** What the engine remembers, so that the wallet's word is never the only one. */
export interface Memory {
  channel: ChannelMarks | null;
  /** Superseded remote commitments that can still be mined and are not in the wallet's punish coverage. */
  uncovered: string[];
  /** When the L1 indexer first showed its present height. */
  tipSince: number;
  lateArrivals: { operationId: string; txid: string }[];
}

/** One read of the world. It is all that a rule may know. */
export interface Evidence {
  /** When the read began. */
  at: number;
  limits: Limits;
  asset: Reading<Asset>;
  wallet: Reading<Wallet>;
  /** `null` with no channel. */
  safety: Reading<Safety> | null;
  /** `null` with no way to ask the Core Node. */
  peer: Reading<Peer> | null;
  l1: Reading<ChainL1>;
  l2: Reading<ChainL2>;
  /** `null` when the query has no baseline. */
  activity: Reading<Activity> | null;
  memory: Memory;
}

export interface Query {
  /** `null` for a read that belongs to no operation. */
  operationId: string | null;
  channelId: string | null;
  asset: AssetId;
  since: { baseline: Baseline; txs: TxRef[]; outpoints: string[] } | null;
}
