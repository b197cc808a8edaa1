import type { Amount } from "../../amount.ts";
import type { Refusal } from "./codes.ts";
import type { Layer, Tx, TxRef } from "./evidence.ts";
import type { Baseline, ClaimKind, Limits, Step } from "./step.ts";

export interface Request {
  id: string;
  operationId: string;
  step: Step;
  channelId: string | null;
  /** The request must not leave after this. */
  sendBy: number;
  /** For wallets that honour an expiry. */
  expiresAt: number;
  /** As in the baseline. */
  coins?: string[];
}

export type Reply = { at: number } & (
  | { result: "accepted"; reservationId: string | null; txs: TxRef[] }
  /**
   * An error that the wallet raises before anything can move, or the policy's `refusals`. A wallet passes the Core
   * Node's text on as its own, so `source` says who can have written it: the `adapter` alone, or anyone behind the `sdk`.
   */
  | { result: "rejected"; error: string; transient: boolean; source?: "adapter" | "sdk"; refusals?: Refusal[] }
  /** `askingUntil` is set while the wallet may still be waiting for its user's approval. */
  | { result: "unknown"; error: string; sentAt: number; askingUntil: number | null }
  /** `sendBy` had passed, so nothing left. */
  | { result: "unsent" }
);

/** What a transaction is for. A step that adopts several outputs numbers its anchors from the second on. */
export type TxRole =
  | "funding"
  | "splice"
  | "closing"
  | "commitment"
  | "unlock"
  | "lock"
  | "payment"
  | "contract payment"
  | "stubs"
  | "anchor"
  | `anchor ${number}`
  | "de-anchor"
  | "fee"
  | "commit"
  | "reveal"
  | "penalty"
  | "sweep";

/** One of the transactions that a step needs. */
export interface TrackedTx {
  role: TxRole;
  layer: Layer;
  txid: string | null;
  visible: boolean;
  confirmations: number;
  required: number;
}

export type ChannelState =
  | "NO_CHANNEL"
  | "OPENING"
  | "READY_SAFE"
  | "READY_DEGRADED"
  | "PEER_OFFLINE"
  | "FORCE_CLOSING"
  | "REMOTE_COMMIT_SEEN"
  | "PUNISH_REQUIRED"
  | "UNSAFE";

/** What a step's transactions cost, apart from the amount. It is not `complete` while one of them could not be read. */
export interface FeesPaid {
  sats: Amount;
  complete: boolean;
  /** For a splicing-out, the part that the Core Node charged. */
  toCoreNode?: Amount;
  /** The sats that left the wallet's own outputs, less those that came to them. Negative for a gain. */
  fromWallet?: Amount;
}

/** What one read shows of an attempt. */
export interface AttemptStatus {
  at: number;
  /** When `trackedTxs` last changed. */
  changedAt: number;
  /** Evidence that could not be had, or is stale. */
  gaps: Refusal[];
  /** New, unclaimed transactions with the step's effect. */
  candidates: string[];
  /** The candidate taken as ours. It is kept through an eviction. */
  mainTx: { txid: string; inputs: string[]; attribution: "wallet" | "inferred" | "person" } | null;
  /** There is a `mainTx` or, for a step that makes no transaction of its own, the wallet shows it. */
  found: boolean;
  /** The amount of the asset has been seen on a chain, and not only the transaction's shape. */
  proven: boolean;
  /** The wallet's outputs are being spent by a transaction that no indexer will name until it is mined. */
  unmined: boolean;
  trackedTxs: TrackedTx[];
  /** Every visible transaction that belongs to the step. */
  txs: TxRef[];
  reservation: { id: string; pending: boolean; failed: boolean; named: boolean } | null;
  /** A transaction that the wallet named as ours, and that does something else. */
  misdirected: string | null;
  /** The L1 height at which another transaction was first seen to spend the inputs of `mainTx`. */
  conflictAt: number | null;
  replaced: boolean;
  /** The transaction that made the step's stubs, once another has spent its inputs. */
  replacedStubs?: string;
  wallet: "baseline" | "moved" | "unknown";
  peer: "baseline" | "moved" | "unknown";
  /** Whether the baseline's channel point has been spent on L1. */
  pointSpent: boolean;
  /** The burning of what lay at the channel's address on SatoshiNet, with which an open or a reopen begins. */
  drain: string | null;
  fees?: FeesPaid;
  /** A revoked commitment that any read of the attempt has seen on L1. */
  breach?: string;
  /** Whether the wallet's channel shows the step as done, and for the right amount. */
  walletShows: "yes" | "not yet" | "wrongly";
  channel: { id: string | null; state: ChannelState; problems: Refusal[] };
}

export interface Attempt {
  request: Request;
  baseline: Baseline;
  limits: Limits;
  /** `null` when the engine stopped mid-send. */
  reply: Reply | null;
  status: AttemptStatus | null;
  /** The transaction that a person says is this attempt's. */
  operatorTxid: string | null;
  /** Time observed since the request could last have been answered, and the unbroken part with nothing to see. */
  watchedMs: number;
  quietMs: number;
}

export type WalletCall = `${"build" | "broadcast"}_${ClaimKind}` | "retain" | "broadcast_retained";

/** A call that may be repeated. All go to the wallet but `relay_penalty`, which sends the engine's copy to the indexer. */
export interface Instruction<Kind = WalletCall | "relay_penalty"> {
  kind: Kind;
  channelId: string;
  commitment: NonNullable<Step["commitment"]>;
  feeRate?: number;
  /** How long to wait for the answer, where that is less than a request may take. */
  timeoutMs?: number;
}

export type InstructionResult =
  /** `txs` is empty where the wallet gives ids only. */
  | { ok: true; txids: string[]; txs: Pick<Tx, "txid" | "inputs" | "outputs">[] }
  /** `final` when asking again cannot help. */
  | { ok: false; error: string; final: boolean };

/** What the watcher asks of its host: report what it saw, start this claim unless it has been, and drive operations on. */
export interface DueClaim {
  claim: { kind: ClaimKind; commitment: string } | null;
}

export type Decision = { decision: "applied"; txid: string } | { decision: "not_applied" } | { decision: "abandon" };
