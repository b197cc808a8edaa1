import type { Refusal } from "../../refusal.ts";
import type { BridgeResult } from "../bridge.ts";
import type { Address, Hex } from "../chains.ts";
import type { CallsPlan } from "../plan.ts";
import type { Inclusion } from "../transaction/model.ts";
import type { Allowance, Call, Simulation } from "../types.ts";

/** An outside wallet gets all the calls at once. Sato OS takes one call in each proposal. */
export type Target = "wallet" | "sato-os";

export interface HandOffInput {
  operationId: string;
  plan: Omit<CallsPlan, "subject">;
  to: Target;
  /** The intent's, by the engine's clock. */
  expiresAt: number;
}

export interface SatoOsProposal {
  proposal_id: string;
  status: string;
  approval_id: string | null;
  tier: string | null;
}

/** `unsent` is for certain knowledge that not a byte left, and says why. */
export type DeliveryResult = { proposal: SatoOsProposal | null } | { unsent: string };

/** Passes the calls on, or to Sato OS the call of one step. If it throws, they may have arrived. */
export type Deliver = (step: number) => Promise<DeliveryResult>;

/** The account's part of a mined transaction: one of its ERC-4337 user operations, or else the whole transaction. */
export interface Execution extends Pick<Inclusion, "transfers" | "unwrapped" | "minted"> {
  hash: Hex;
  /** The user operation's hash, or the transaction's. */
  id: Hex;
  block: number;
  blockHash: Hex;
  confirmations: number;
  final: boolean;
  logRange: [from: number, to: number];
  succeeded: boolean;
  /** Whether the account sent it, or was called by it. */
  direct: boolean;
  /** What the account called. `null` where the wallet's encoding cannot be read. */
  calls: Call[] | null;
  /** Where `calls` is `null`: the change in the account's coin over that block, this fee apart, if the node has it. */
  coinChange: bigint | null;
  /** The account's allowances that it set, each with its last value. */
  allowances: (Allowance & { amount: bigint })[];
  /** From which an NFT left, or was approved for another. */
  collections: Address[];
  /** What the account paid. Nothing, where a paymaster or a relayer did. */
  fee: bigint;
  /** The operation whose evidence it already is. */
  usedBy: string | null;
}

/** What the chain shows of one hash that came back. */
export interface Sighting {
  hash: Hex;
  /** Whether the node has it outside any block, or could not say. */
  pooled: boolean;
  /** Empty until it is mined. */
  executions: Execution[];
}

export interface Check {
  simulation: Simulation;
  now: number;
  /** Whether a hash has come back, which the machine may not have looked up yet. */
  answered: boolean;
}

export interface HandOffContext extends HandOffInput {
  /** Whether a caller waits for the calls. */
  asked: boolean;
  check: Check | null;
  /** Whether a call may have reached the other wallet. It is never set back. */
  left: boolean;
  /** The head just before they first left. Nothing up to this block can have come from them. */
  afterBlock: number;
  proposals: SatoOsProposal[];
  /** Why the calls were kept back, or why Sato OS has not acknowledged them all. */
  refusals: Refusal[];
  problem: string | null;
  sightings: Sighting[];
  /** The hash that a person says carried the intent out. */
  vouched: Hex | null;
  /** Looks since a hash last came back, entered a block or left one. */
  polls: number;
  arrival: BridgeResult | null;
}

export type OperationRef = Pick<HandOffInput, "operationId" | "plan">;
export type TrackRequest = OperationRef & Pick<HandOffContext, "vouched">;
export type ClaimRequest = OperationRef & Pick<Execution, "id">;
