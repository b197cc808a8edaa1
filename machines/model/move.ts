import type { Amount } from "./amount.ts";
import type { AssetId, Balances } from "./asset.ts";
import type { Place } from "./evidence.ts";

export type Network = "devnet" | "testnet" | "mainnet";
export type Waiver = "state_backup" | "peer_state";

/** The policy as it stood at a read. It travels with the evidence, so a change applies to the next send. */
export interface Limits {
  network: Network;
  waive: Waiver[];
  csvDelayMin: number;
  csvDelayMax: number;
  feeRateMax: number;
  confirmations: number;
  requestTimeoutMs: number;
  settleMs: number;
  pollMs: number;
  staleMs: number;
}

export type MoveKind = "open" | "splicing_in" | "splicing_out" | "unlock" | "lock" | "lock_with_expand" | "close";

/** One request to the wallet. */
export interface Move {
  kind: MoveKind;
  asset: AssetId;
  amount: Amount;
  /** The recipient of an unlock or a splicing-out. */
  to: Place | null;
  feeRate: number;
  notes: { memo?: string; reason?: string; more?: string };
}

/** What was agreed at `prepare` for the whole plan. */
export interface Terms {
  operationId: string;
  wallet: string;
  channelId: string | null;
  deadline: number;
}

/** A move in its place in a plan. */
export interface Order {
  terms: Terms;
  move: Move;
  step: number;
}

/** The name under which a step claims its transactions. */
export const claimantOf = ({ terms, step }: Order): string => `${terms.operationId}/${step}`;

/** The world just before a send, saved with the decision to send. */
export interface Baseline {
  wallet: Place;
  channelPlace: Place | null;
  channel: { point: string; height: number; local: Balances; remote: Balances } | null;
  heightL1: number;
  heightL2: number;
  reservations: string[];
  /** Transactions that were already part of the channel. */
  txids: string[];
}

/** An attempt that was given up. If its effect turns up later, that is a late arrival. */
export interface Abandoned {
  requestId: string;
  operationId: string;
  move: Move;
  baseline: Baseline;
  at: number;
}
