import { z } from "zod";
import { refusal, type Refusal } from "../../machines/refusal.ts";
import { table, type Transaction } from "../store/store.ts";

/** By id: the unfinished operations that were cancelled. It is in the store, so it holds whichever process drives them. */
export const cancellations = table("cancellations", z.object({ format: z.literal("stp.cancellation/v1") }));

export const cancellationRefusals = async (tx: Transaction, operationId: string): Promise<Refusal[]> =>
  (await tx.get(cancellations, operationId))
    ? [refusal("CANCELLED", "not cancelled", "cancelled", "It was cancelled, so nothing more of it is sent.")]
    : [];
