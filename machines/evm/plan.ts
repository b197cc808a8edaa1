import type { PolicySubject } from "../transaction/subject.ts";
import type { Address, Hex } from "./chains.ts";
import type { Bounds, Call, Network, Token } from "./types.ts";

export interface Step {
  description: string;
  call: Call;
  feeLimit: bigint;
  /** In a plan of several parts, the last step of each has that part's bounds. */
  bounds?: Bounds;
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

/**
 * One account's transactions, in order. All but the last of a part only set an allowance for it. Only what a plugin
 * asks for can have more than one part.
 */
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

/** The part that a step is in: the index of its last step, its bounds, and whether an earlier part comes before it. */
export function partAt(
  { steps, bounds }: Pick<CallsPlan, "steps" | "bounds">,
  step: number,
): { last: number; bounds: Bounds; follows: boolean } {
  const last = steps.findIndex((it, at) => at >= step && (!!it.bounds || at === steps.length - 1));
  return { last, bounds: steps[last]?.bounds ?? bounds, follows: steps.slice(0, step).some((it) => it.bounds) };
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
