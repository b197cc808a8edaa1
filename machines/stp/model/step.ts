import type { Amount } from "../../amount.ts";
import type { AssetId, Balances } from "./asset.ts";
import type { AddressWithScript, InactiveChannel, Layer } from "./chain.ts";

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

/** A request that must reach the wallet once. */
export type RequestKind =
  | "open"
  | "reopen"
  | "rebuild"
  | "restore"
  | "clean_channel"
  | "expand"
  | "expand_all"
  | "splicing_in"
  | "splicing_out"
  | "unlock"
  | "lock"
  | "lock_with_expand"
  | "close"
  | "force_close"
  | "send_assets"
  | "deploy_runes";
/** Taking outputs of a commitment that is on L1. Repeating it is harmless. */
export type ClaimKind = "punish" | "sweep";
export type StepKind = RequestKind | ClaimKind;

/** What a person has agreed to that the gate would otherwise refuse. */
export type Consent = "peer_answers" | "coverage_missing" | "total_loss";

export interface Etching {
  symbol: string | null;
  limit: Amount | null;
  selfMint: boolean;
  divisibility: number;
}

/** One step of a plan. */
export interface Step<Kind extends StepKind = RequestKind> {
  kind: Kind;
  asset: AssetId;
  amount: Amount;
  to: AddressWithScript | null;
  feeRate: number;
  notes: { memo?: string; reason?: string; more?: string };
  /** ORDX's units a sat. */
  binding?: number;
  /** Where a plain send happens. */
  layer?: Layer;
  /** The outputs at the channel's address that a recovery adopts. The wallet picks them; the gate checks its pick. */
  subjects?: string[];
  /** Those of the subjects that have no anchor yet, and must get one. */
  fresh?: string[];
  /** The commitment whose outputs are claimed. */
  commitment?: { txid: string; height: number; csvDelay: number };
  etching?: Etching;
  consent?: Consent[];
  /** The most that it may cost in fees: what its preview showed, and what the caps hold for it. */
  feeMax?: Amount;
  /** A person has accepted that the wallet's coins could not be listed, so that `feeMax` is only a guess. */
  coinsUnlisted?: boolean;
  /** A sweep that pays `feeRate`, as its caller asked, and not that day's estimate. */
  fixedRate?: boolean;
  /** Each chain's height when it was planned. */
  plannedAt?: Record<Layer, number>;
  /** Transactions with its effect that a person has said are another payment. */
  distinctFrom?: string[];
  /** A splicing-out that was planned because the engine had its own copies of the penalties, and may be slow. */
  needsSavedPenalties?: boolean;
}

export type AnyStep = Step<StepKind>;

/** What was agreed at `prepare` for the whole plan. */
export interface PlanContext {
  operationId: string;
  wallet: string;
  channelId: string | null;
  deadline: number;
}

/** A step in its place in a plan. */
export interface StepInput<Kind extends StepKind = RequestKind> {
  planContext: PlanContext;
  step: Step<Kind>;
  index: number;
}

/** The name under which a step claims its transactions. */
export const claimantOf = ({ planContext, index }: StepInput<StepKind>): string =>
  `${planContext.operationId}/${index}`;

/** The world just before a send, saved with the decision to send. */
export interface Baseline {
  wallet: AddressWithScript;
  channelAddress: AddressWithScript | null;
  channel: { point: string; height: number; local: Balances; remote: Balances; commitment: string | null } | null;
  inactiveChannel: Pick<InactiveChannel, "status" | "point"> | null;
  balancesL1: Balances;
  /** For a payment or an opening, which spend only the wallet's own outputs: those on its layer that no reservation holds. */
  own: string[];
  heightL1: number;
  heightL2: number;
  reservations: string[];
  /** Transactions that were already part of the channel. */
  txids: string[];
  /** The wallet's plain outputs that the request names, where the wallet's own choice would fail. */
  coins?: string[];
  /** The wallet's user may approve the request at any later time, so silence proves nothing. */
  asksUser?: boolean;
  /** The Core Node's commitment, where the wallet will hand over its penalty once the step has revoked it. */
  toBeRevoked?: string;
}

/** An attempt that was given up. If its effect turns up later, that is a late arrival. */
export interface Abandoned {
  requestId: string;
  operationId: string;
  step: Step;
  baseline: Baseline;
  at: number;
}
