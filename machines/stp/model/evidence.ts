import type { Amount } from "../../amount.ts";
import type { Asset, AssetId, Balances } from "./asset.ts";
import type { AddressWithScript, InactiveChannel, Layer } from "./chain.ts";
import type { Baseline, ClaimKind, Limits, Step, StepKind } from "./step.ts";

export type { AddressWithScript, InactiveChannel, Layer };

/** "Could not ask" is its own answer, so that it never counts as "not there". */
export type Reading<T> = { ok: true; value: T } | { ok: false; error: string };

/** The reading of a source that a query has no need of. */
export const UNASKED = { ok: false, error: "not needed" } as const;

export const valueOf = <T>(reading: Reading<T> | null): T | null => (reading?.ok ? reading.value : null);
export const txidOf = (outpoint: string): string => outpoint.slice(0, 64);

export interface TxRef {
  layer: Layer;
  txid: string;
}

export interface Reservation {
  id: string;
  type: string;
  state: "pending" | "finished" | "failed";
  /** `field` is the wallet's name for the transaction. `inputs` are known where it keeps the whole of it. */
  txs: (TxRef & { field?: string; inputs?: string[] })[];
}

export interface Utxo {
  outpoint: string;
  sats: Amount;
  assets: Balances;
  /** What else it carries, which no channel can hold: inscriptions, names, rare sats and the like. */
  others?: string[];
}

/** What the Core Node charges and holds back, in sats. It sets them when a channel opens. */
export interface CoreFees {
  /** Taken from an opening's amount. */
  open: Amount;
  /** Plain sats that must stay on our side, to pay for a commitment. */
  commitment: Amount;
  /** Plain sats that must stay on the Core Node's side. */
  reserve: Amount;
  splicingOut: Amount;
  /** No offer had been read, so the two fees that no commitment shows are the defaults. */
  unquoted?: true;
}

export interface Channel extends AddressWithScript {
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

/** Who broadcasts a penalty or a sweep: the engine through the wallet, the wallet by itself, or nobody. */
export type Broadcaster = "engine" | "wallet" | "nobody";

/** A `null` flag means that this wallet has no call that tells. */
export interface Wallet extends AddressWithScript {
  network: string;
  unlocked: boolean | null;
  ready: boolean | null;
  peerOnline: boolean | null;
  backedUp: boolean | null;
  lockedUtxos: string[] | null;
  /** Where the channel is or would be. It follows from the two keys, so it outlives a close. */
  channelAddress: AddressWithScript | null;
  channel: Channel | null;
  inactiveChannel: InactiveChannel | null;
  protection: Record<ClaimKind, Broadcaster>;
  reservations: Reservation[];
  /** What this wallet has no call for. */
  lacks?: (StepKind | "drill")[];
  /** How it would do something other than the step that was asked about. */
  unsupportedReason?: string;
  /** It shows each request to its user, who may approve it at any later time. */
  asksUser?: boolean;
  /** It spends the coins that a splice names. */
  takesCoins?: boolean;
}

export interface Finding {
  status: "verified" | "attested" | "missing" | "failed";
  detail: string;
  /** The fault is in the Core Node's commitment, and so is no reason not to broadcast ours. */
  theirs?: boolean;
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
  /** What the Core Node's commitment moves from our side to its own, where the outputs show it. It can be negative. */
  shift?: Amount;
  /** The wallet's list of penalties is `large` well before it is `too_large` for a reply, and cannot be read. */
  penaltyList?: "large" | "too_large";
}

export interface Peer {
  channel: { status: number; point: string; height: number } | null;
  /** Read only where they could show that a request arrived: once it is out, and until the wallet's channel has moved. */
  reservations?: string[];
}

export interface Chain {
  tip: number;
  indexed: number;
  /** What the wallet's own address holds, counting only indexed outputs. */
  balances: Balances;
  /** The wallet's outputs, when the query's step spends only those. */
  own: string[];
  /** The indexer did not list the wallet's outputs. That is its answer for an empty address, but also for a failure. */
  unlisted?: boolean;
}

export interface ChainL1 extends Chain {
  /** The wallet's own outputs were not read, since the step leaves them alone. They are given as empty and `unlisted`. */
  walletUnread?: true;
  /** The indexer gave no summary of the wallet's address, so `balances` may lack any asset but the one asked about. */
  unsummarised?: boolean;
  /** The part of the wallet's plain sats that reservations hold. */
  lockedSats: Amount;
  /** Before a request is sent: the sats of each plain output that the wallet may spend, largest first. */
  coins?: Amount[];
  /** Likewise, those of each that it has locked, if there are any. */
  lockedCoins?: Amount[];
  /** Before a splice, when the wallet has more than a few: the largest confirmed ones among those, largest first. */
  largest?: Pick<Utxo, "outpoint" | "sats">[];
  /** The wallet's outputs that carry the asset asked about. */
  carriers: Utxo[];
  /** What the channel's address holds of the assets in the channel's balances. */
  channelAssets: Balances;
  /** Before a close: the sats on those of the channel's outputs that carry no asset. */
  channelSats?: Amount;
  /** Where a token may be taken in: what the wallet pays for its stubs, in sat/vB, whatever rate the request names. */
  stubFeeRate?: number;
  /** The spent ones among the channel's outputs and those that the query asked about. */
  spent: string[];
  /** The transaction that made the channel point; `null` when the chain does not have it. */
  pointTx: { confirmations: number; spendsChannel: boolean } | null;
  /** A transaction in no block that made another of the channel's outputs, as the one that makes an expand's stubs is at first. */
  unminedParent?: { txid: string; inMempool: boolean };
}

export interface ChainL2 extends Chain {
  /** Unspent outputs at the channel's address. Once a request is out, only those that the channel manages. */
  channelOutpoints: string[];
}

export interface Tx extends TxRef {
  confirmations: number;
  height: number | null;
  /** `script` is known where the witness reveals it, as a channel's does. Both are read for a transaction that may be ours. */
  inputs: { outpoint: string; script: string | null; sats?: Amount }[];
  outputs: { script: string; sats: Amount; assets: Balances }[];
  /** On L1 only the indexer knows an output's assets, and only from its confirmation until it is spent. */
  assetsKnown: boolean;
  claimedBy: string | null;
}

export interface LedgerEntry {
  direction: "ascending" | "descending";
  l2TxId: string;
  l1TxIds: string[];
  /** The L1 outputs that ascended, or that a descent returned to the channel's address. */
  outpoints: string[];
  /** An old record of a descent, which does not list what it returned. */
  legacy: boolean;
  /** It anchored one output as it lay, so the other outputs of its L1 transaction are no splice's change. */
  adoption?: boolean;
  assets: Balances;
}

/** What lies at the channel's address outside the channel, and what the ledger says of it. */
export interface AddressScan {
  unmanaged: Utxo[];
  /** Those of them that L1 shows to be a splice's new channel point. The ledger knows only once the splice is anchored. */
  splicePoints: string[];
  /** Those of them that a commitment left there, which are therefore ours and no stranger's. */
  returned?: string[];
  /** What else lies there: the smallest outputs of a long list, and tokens that never crossed at this address. */
  unlisted?: Balances;
  ledger: LedgerEntry[];
}

/** A commitment that L1 shows. */
export interface OnChainCommitment {
  txid: string;
  /** `ours` is the wallet's own; the other two are the Core Node's. */
  kind: "ours" | "current" | "revoked";
  /** Whether the wallet holds a penalty for it. */
  covered: boolean;
  /** The transactions of the engine's own copy of that penalty, where it has one. */
  savedPenalty?: string[];
  /** All of the penalty is on L1. */
  punished?: boolean;
  /** Part of the penalty is on L1, and part is not. */
  halfPunished?: boolean;
  /** Some of the penalty is in the mempool. */
  penaltyUnconfirmed?: boolean;
  /** L1 has the commitment but could not show its outputs, so `outputs` is empty. */
  outputsUnread?: boolean;
  confirmations: number;
  outputs: Spendable[];
}

export interface Spendable {
  outpoint: string;
  script: string;
  sats: Amount;
  spent: boolean;
}

/** How far the claim on a commitment has got. */
export interface ClaimProgress {
  commitment: Pick<OnChainCommitment, "confirmations" | "outputs"> | null;
  /** The visible ones among the transactions asked about, and any other that took from the commitment for us. */
  txs: Tx[];
  /** The indexer's estimate, in sat/vB, where it has one. */
  feeRate?: number;
}

/** A transaction of this wallet with a step's very effect, which no operation in the store has made. */
export interface Duplicate extends TxRef {
  confirmations: number;
}

/** A step that paid more in fees than its preview allowed, and that no person has looked at. */
export interface Overcharge {
  operationId: string;
  paid: Amount;
  limit: Amount;
}

/** What the chains show since a baseline. */
export interface Activity {
  txs: Tx[];
  ledger: LedgerEntry[];
  /** The indexers did not list an address that was searched, so a transaction may be missing. */
  incomplete?: boolean;
}

/** Work that the wallet has begun, and that the chains have not let it finish. */
export interface Unfinished {
  /** When the engine first saw it. */
  since: number;
  /** The L1 transaction that it waits for, if it does. `replaced` means that a mined one has spent an input of it. */
  tx: { txid: string; state: "unconfirmed" | "missing" | "replaced" } | null;
  /** The wallet has deleted its record of this opening, and the Core Node cannot be asked whether it still waits. */
  deleted?: boolean;
}

export interface ChannelCheckpoint {
  /** Counts the channel's generations: a new one has the same id and starts from a new height. */
  generation: number;
  height: number;
  point: string;
  remoteCommitment: string;
  csvDelay: number;
  /** Earlier channel points, whose commitments can be mined until the splice that spent them is final. */
  former: string[];
  /** Whether this generation is known to be over. */
  ended: boolean;
  /** This generation's fees, once its commitments have shown them. */
  fees?: CoreFees;
}

/** What the engine remembers, so that the wallet's word is never the only one. */
export interface Memory {
  channel: ChannelCheckpoint | null;
  /** Superseded remote commitments that can still be mined and are not in the wallet's punish coverage. */
  uncovered: string[];
  /** A request may have reached the Core Node at the present height, and revoked the wallet's commitment. */
  possiblyRevoked: boolean;
  /** How many such requests there are, when there are several. */
  possiblyRevokedCount?: number;
  /** One such request's transaction confirmed, and the wallet stayed where it was. */
  leftBehind?: boolean;
  /** Earlier generations of the channel revoked every height below this; `null` when the engine did not see them. */
  revokedBelow: number | null;
  /** Whether the engine has its own copy of every penalty that the wallet lists, and the wallet would hand over the next. */
  penaltiesSaved?: boolean;
  /** The wallet hands its penalties over, and some are still to be copied. */
  penaltiesDue?: true;
  /** The operation that has taken the wallet over from the one that asks. */
  displacedBy: string | null;
  /** When the L1 indexer first showed its present height. */
  tipSince: number;
  lateArrivals: { operationId: string; txid: string }[];
  overcharges?: Overcharge[];
  /** An opening was refused because a channel exists, and neither the wallet nor the Core Node has said more since. */
  unlistedChannel?: boolean;
}

/** One read of the world, as `interpret` gives it. It is all that the other rules may know. */
export interface Evidence {
  /** When the read began. */
  at: number;
  limits: Limits;
  /** The value is `null` when the indexer has no such asset. */
  asset: Reading<Asset | null>;
  /** The script of the wallet that the store belongs to, even while the wallet cannot say. */
  walletScript?: string;
  /** Where the channel is, even while the wallet cannot say. */
  channelAddress: AddressWithScript | null;
  wallet: Reading<Wallet>;
  /** `null` with no channel. */
  safety: Reading<Safety> | null;
  /** `null` with no way to ask the Core Node. */
  peer: Reading<Peer> | null;
  l1: Reading<ChainL1>;
  l2: Reading<ChainL2>;
  /** `null` when the query has no baseline. */
  activity: Reading<Activity> | null;
  /** `null` unless the query asks. */
  addressScan: Reading<AddressScan> | null;
  claimProgress: Reading<ClaimProgress> | null;
  onChainCommitment: Reading<OnChainCommitment | null>;
  /** The fees that the Core Node offers for a new channel, where it was asked and answered. */
  offer?: CoreFees;
  unfinished?: Unfinished;
  /** Since when the wallet's locks have held `l1.lockedSats`, if they hold any. */
  lockedSince?: number;
  /** Before a request is sent. */
  duplicates?: Reading<Duplicate[]>;
  /** The confirmed cooperative close of a channel that the wallet still calls ready. */
  closedBy?: string;
  memory: Memory;
}

/** Asks whether a transaction still has as many confirmations. */
export interface TxProbe extends TxRef {
  confirmations: number;
  until: number;
}

/** Copies the penalty of a commitment that has just been revoked, which is all of a full read that cannot wait. */
export interface PenaltyProbe {
  revoked: string;
  channelId: string;
  point: string;
  until: number;
}

/** Asks whether the channel's outputs are unspent, the Core Node agrees with the wallet, and `idleStateOf` still gives `state`. */
export interface IdleProbe {
  state: string;
  until: number;
}

export interface Query {
  /** A cheap read that comes first, until its time is up. If it shows no change, nothing else is read. */
  probe?: PenaltyProbe | TxProbe | IdleProbe;
  /** `null` for a read that belongs to no operation. */
  operationId: string | null;
  channelId: string | null;
  asset: AssetId;
  /** `named` are those of `txs` that the wallet or a person says are the request's. */
  since: { baseline: Baseline; txs: TxRef[]; named?: string[]; outpoints: string[] } | null;
  step?: Step;
  addressScan?: boolean;
  claim?: { commitment: string; txids: string[] };
  /**
   * Reads less. `l1` leaves SatoshiNet and the Core Node out. `breach` reads only the store and, on L1, whether a
   * commitment that the engine knows has been broadcast.
   */
  scope?: "l1" | "breach";
  /** How long each source may take before it counts as unreadable. By default, as long as its transport allows. */
  timeoutMs?: number;
}
