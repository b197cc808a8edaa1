import { z } from "zod";
import type { Refusal } from "../errors.ts";
import { table, type Transaction } from "../store/store.ts";

const holds = table("hold", z.object({ operationId: z.string() }));
const WALLET = "wallet";

/** The one operation that may use the wallet. It keeps the hold through unknown results and restarts. */
export const holderOf = async (tx: Transaction): Promise<string | undefined> =>
  (await tx.get(holds, WALLET))?.operationId;

export const takeHold = (tx: Transaction, operationId: string): void => tx.put(holds, WALLET, { operationId });

export async function releaseHold(tx: Transaction, operationId: string): Promise<void> {
  if ((await holderOf(tx)) === operationId) tx.delete(holds, WALLET);
}

export const heldBy = (operationId: string): Refusal => ({
  rule: "CHANNEL_BUSY",
  limit: "one operation a wallet",
  observed: operationId,
  message: `The operation ${operationId} is unfinished, and a wallet runs one at a time. Finish it first: stp resume.`,
});
