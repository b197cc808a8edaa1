import { lt, minus, max, plus, times, type Amount } from "../../amount.ts";
import { balanceOf, quantity, SATS } from "../model/asset.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import { valueOf, type Channel, type CoreFees, type Evidence } from "../model/evidence.ts";

// No wallet exposes the fees that the Core Node set, so they are read from its offer and from the commitments.

/** The SDK's defaults, which stand in where nothing can be read. */
export const DEFAULT_FEES: CoreFees = { open: "10000", commitment: "10000", reserve: "0", splicingOut: "2000" };

/**
 * The highest commitment fee that is accepted. The Core Node keeps half of that fee when it force closes, so with no
 * limit it could take the channel's funds as a fee.
 */
export const COMMITMENT_FEE_MAX: Amount = "100000";

/** The least that the SDK lets a new channel have to spend. */
const AVAILABLE_MIN: Amount = "20000";

export const reopenMin = (fees: CoreFees): Amount => plus(fees.commitment, AVAILABLE_MIN);
export const openMin = (fees: CoreFees): Amount => plus(fees.open, reopenMin(fees));

/** A channel on these terms would fail its audit, so it is not paid for. */
export function unacceptableFees({ commitment }: CoreFees): Refusal[] {
  const message =
    `The Core Node asks for a commitment fee of ${quantity(commitment)}, half of which it would keep in a force close. ` +
    `The engine accepts ${quantity(COMMITMENT_FEE_MAX)} at most. Use another Core Node.`;
  return lt(COMMITMENT_FEE_MAX, commitment)
    ? [refusal("COMMITMENT_INVALID", COMMITMENT_FEE_MAX, commitment, message)]
    : [];
}

/** The half of the commitment fee that the Core Node's commitment takes from our side, to pay for a penalty. */
export const penaltyFeeOf = ({ commitment }: CoreFees): Amount => String(BigInt(commitment) / 2n);

/** The shift: how many sats the Core Node's commitment moves from our side to its own. It gives us its reserve. */
export const shiftOf = (fees: CoreFees): Amount => minus(penaltyFeeOf(fees), fees.reserve);

/**
 * Works out the fees from a channel's shift (see `shiftOf`). That is one equation with two unknowns, so the reserve is
 * taken from the offer if that fits, or else from the Core Node's balance, which equals the reserve until the first
 * payment.
 */
export function feesBehind(shift: Amount, channel: Channel, offer: CoreFees = DEFAULT_FEES): CoreFees {
  const seen = channel.lastPaymentId === null ? balanceOf(channel.remote, SATS) : null;
  if (shiftOf(offer) === shift && (seen ?? offer.reserve) === offer.reserve) return offer;
  const commitmentWith = (reserve: Amount): Amount => times(plus(shift, reserve), 2);
  const plausible = seen !== null && !lt(COMMITMENT_FEE_MAX, commitmentWith(seen));
  // A commitment fee is never negative, so a negative shift shows a reserve of at least its size.
  const reserve = max(plausible ? seen : "0", minus("0", shift));
  return { ...offer, commitment: commitmentWith(reserve), reserve };
}

/** The fees of the wallet's channel or, when it has none, of the next one. */
export function feesOf({ wallet, memory, offer }: Evidence): CoreFees {
  const known = memory.channel?.fees;
  return (valueOf(wallet)?.channel ? (known ?? offer) : (offer ?? known)) ?? DEFAULT_FEES;
}
