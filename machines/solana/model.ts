import type { BoundsOn, SimulationOn } from "../transaction/bounds.ts";
import type * as chart from "../transaction/model.ts";
import type { NetworkOn } from "../transaction/networks.ts";
import type { PolicySubject } from "../transaction/subject.ts";
import type { TokenOn } from "../transaction/tokens.ts";
import type { ClusterName } from "./clusters.ts";

export type Network = NetworkOn<ClusterName>;
export type Token = TokenOn<ClusterName>;
export type Bounds = BoundsOn<ClusterName>;

export interface Instruction {
  programAddress: string;
  /** As @solana/kit has them. An account from a lookup table says where in which. */
  accounts: { address: string; role: number; lookupTableAddress?: string; addressIndex?: number }[];
  /** In hex. */
  data: string;
}

export interface Simulation extends SimulationOn<ClusterName> {
  /** The lamports that it leaves in new token accounts. They count as a fee. */
  rent: bigint;
  /** What it would do to the sender's accounts besides moving amounts. */
  takeovers: string[];
}

/** One transaction, without the blockhash and the priority fee that it gets when it is signed. */
export interface Plan {
  network: Network;
  account: string;
  description: string;
  instructions: Instruction[];
  bounds: Bounds;
  /** Where the engine wrote a transfer of a fixed amount, which then needs no measuring. */
  knownChanges: Simulation["changes"] | null;
  /** In lamports: the signature's fee, the priority fee and rent. */
  feeLimit: bigint;
  subject: PolicySubject;
}

export type TransactionInput = Omit<Plan, "subject"> & { id: string };

export interface Preflight {
  simulation: Simulation;
  /** The going priority fee, in micro-lamports for each compute unit. */
  price: bigint;
  /** The lamports that the sender has above what its own account must keep. */
  spendable: bigint;
}

export interface Inclusion extends chart.Inclusion {
  changes: Simulation["changes"];
}

/** What a node says about the last block in which some signed bytes could be mined. */
export interface Lifetime {
  lastValidHeight: number;
  finalized: { height: number; slot: number };
  blockhashValid: boolean;
  /** Whether the search for the signature is known to have covered the signing, and the last block that could hold it. */
  searched: { reachesBack: boolean; isUpToDate: boolean };
}

export interface Observation extends chart.Observation {
  inclusion: Inclusion | null;
  /** Of the latest attempt. */
  lifetime: Lifetime;
}

export type TransactionContext = TransactionInput & chart.Progress<Preflight, Observation>;

export interface SignRequest extends Pick<
  TransactionInput,
  "id" | "network" | "account" | "description" | "instructions"
> {
  computeUnits: bigint;
  price: bigint;
  /** How many attempts the store has before this one. Where it has more, this one is already signed. */
  attempts: number;
}

export interface TrackRequest extends Pick<TransactionInput, "id" | "network" | "account"> {
  payees: string[];
}
