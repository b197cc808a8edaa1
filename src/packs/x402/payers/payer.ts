import type { Refusal } from "../../../../machines/refusal.ts";
import type { Offer, PurchaseInput, Sighting } from "../../../../machines/x402/model.ts";

type Plan = PurchaseInput["plan"];
type Source = Pick<Plan, "network" | "account" | "token">;

/** What x402 needs of a pack that signs for it. */
export interface Payer {
  /** Who would pay an offer, in what, how much of that they have, and why they cannot. */
  inspect(offer: Offer): Promise<Source & { held: bigint; refusals: Refusal[] }>;
  balance(source: Source): Promise<bigint>;
  /** Signs. `payload` goes to the seller, and `proof` to `track`. `identity` is the same only for the same authorization. */
  authorize(
    purchase: PurchaseInput,
    offer: Offer,
  ): Promise<{ payload: Record<string, unknown>; proof: object; identity: string }>;
  track(plan: Plan, proof: unknown): Promise<Omit<Sighting, "status">>;
}
