import type { PolicySubject } from "../transaction/subject.ts";
import type { Address, Hex } from "./chains.ts";
import type { Network } from "./types.ts";
import type { Bounds, Call } from "./types.ts";
import type { Token } from "./types.ts";

export interface Step {
  description: string;
  call: Call;
  feeLimit: bigint;
}

/** What a bridge is to deliver. */
export interface Delivery {
  network: Network;
  recipient: Address;
  token: Token;
  minimum: bigint;
  /** The destination's last final block when it was planned. Nothing in an earlier block can be this delivery. */
  afterBlock: number;
}

/** One account's transactions, in order. All but the last only set an allowance for it. */
export interface CallsPlan {
  network: Network;
  account: Address;
  steps: Step[];
  bounds: Bounds;
  delivery: Delivery | null;
  /** Whether the venue is Uniswap, whose router pays out exactly what it unwraps. */
  paysOutUnwrapped: boolean;
  /** Set where it was planned with no signer, so that only another wallet can carry it out. */
  signerless?: true;
  subject: PolicySubject;
}

/** One call for a Safe to make, which `account` signs as an owner. */
export interface SafePlan {
  network: Network;
  account: Address;
  safe: Address;
  description: string;
  call: Call;
  /** `null` takes the next free one when it is signed. */
  nonce: number | null;
  bounds: Bounds;
  subject: PolicySubject;
}

export interface SignedProposal {
  nonce: number;
  safeTxHash: Hex;
}
