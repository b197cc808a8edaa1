import type { Address, Hex } from "../chains.ts";
import type { Step } from "../plan.ts";
import type { Network } from "../types.ts";
import type { Bounds, Call, Simulation } from "../types.ts";
import type * as chart from "../../transaction/model.ts";

/** In wei for each unit of gas. */
export interface GasPrice {
  maxFee: bigint;
  tip: bigint;
}

export interface Market {
  baseFee: bigint;
  tip: bigint;
}

/** One signature on a nonce. A `cancel` sends nothing to the account itself, so that the call can never be mined. */
export interface Attempt extends chart.Attempt, GasPrice {
  hash: Hex;
  gas: bigint;
}

/** Names one transaction of one operation. The store keeps its nonce and its signed bytes under `id`. */
export interface TransactionRef {
  id: string;
  network: Network;
  account: Address;
}

export interface TransactionInput extends TransactionRef {
  description: string;
  /** This transaction's call, then those that follow it in the plan, since the bounds are of them all. */
  calls: [Call, ...Call[]];
  bounds: Bounds;
  /** The most that it may cost, bumps and a cancellation included. */
  feeLimit: bigint;
  /** A later nonce cannot be final before an earlier one, so only the last transaction of a plan's part waits to be `final`. */
  until: "mined" | "final";
  /** The block of the transaction before it. A node that is behind this would simulate without that one. */
  afterBlock: number;
  /** The plan's transactions before it, which a reorg can take back. Each limit is what its gap fills have left. */
  earlier: (Step & { id: string })[];
}

/** What is read just before signing. */
export interface Preflight {
  simulation: Simulation;
  /** `null` where the call would revert. */
  gas: bigint | null;
  market: Market;
  /** The fees of a rollup that are not gas. */
  surcharge: bigint;
  balance: bigint;
}

export interface Transfer {
  token: Address;
  from: Address;
  to: Address;
  amount: bigint;
}

/** The transaction that used the nonce. */
export interface Inclusion extends chart.Inclusion {
  hash: Hex;
  /** The ERC-20 transfers to and from the owners in the bounds. */
  transfers: Transfer[];
  /** How much of the wrapped coin it unwrapped. The coin's own transfers leave no log. */
  unwrapped: bigint;
  /** The ERC-721 tokens that it minted for the account. */
  minted: { token: Address; id: bigint }[];
}

/** The `failure` of a transaction that reverted, where the node cannot run it again. */
export const NO_REASON = "the node does not say why";

/** A self-send on an earlier nonce that nothing else would use. */
export interface GapFill {
  nonce: number;
  hash: Hex;
  feeLimit: bigint;
  /** `null` until it is mined. */
  fee: bigint | null;
}

/** What holds the account's next nonce, when that is before this transaction's. */
export type Blocker = { nonce: number } & (
  | { kind: "operation"; operationId: string }
  /** This operation's own earlier transaction, with each signature on its nonce. */
  | { kind: "step"; id: string; attempts: Attempt[] }
  /** A transaction in the node's pool that this store did not sign. */
  | { kind: "foreign" }
  /** Nothing that an open operation wants mined. */
  | {
      kind: "gap";
      /** The price of this operation's latest fill of it. */
      fill: GasPrice | null;
      /** The highest price at which an abandoned operation signed on it. The node may long have dropped that. */
      abandoned: GasPrice | null;
      /** Whether the node has turned a fill down for not outbidding what it holds. */
      contested: boolean;
    }
);

export interface Observation extends chart.Observation {
  nonce: number;
  attempts: Attempt[];
  /** The account's first unused nonce. */
  nextNonce: number;
  inclusion: Inclusion | null;
  fills: GapFill[];
  /** Where the plan's earlier transactions are, once this one is final. A reorg may have changed that. */
  earlier: (Pick<Inclusion, "hash" | "block" | "fee"> & { nonce: number })[];
  /** Read only for a transaction that may need help. */
  stall: { market: Market; cancelGas: bigint; blocker: Blocker | null } | null;
}

export type TransactionContext = TransactionInput & chart.Progress<Preflight, Observation>;
export type TransactionResult = chart.Result<Observation>;
