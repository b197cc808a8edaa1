import Big from "big.js";
import { z } from "zod";
import { table, type Transaction } from "../../store/store.ts";
import type { Holding, Movements, Place } from "../action.ts";
import { amountsSchema } from "../intents.ts";
import { signedAmount } from "./records.ts";

export const holdingSchema = z.object({
  chain: z.string(),
  place: z.string(),
  address: z.string(),
  amounts: amountsSchema,
  complete: z.boolean().optional(),
  stale: z.string().optional(),
}) satisfies z.ZodType<Holding>;

const bookSchema = holdingSchema.extend({
  format: z.literal("stp.book/v1"),
  amounts: z.record(z.string(), signedAmount),
  /** By asset: when it was last read. `ANY` stands for a complete read. */
  readAt: z.record(z.string(), z.string()),
  /** By asset, or `ANY`: the last operation since then that could not itemize what it changed. */
  unitemized: z.record(z.string(), z.string()),
});

/** A place's balances as they were last read, plus the movements of each operation that has ended since. */
export type Book = z.infer<typeof bookSchema>;
export const books = table("books", bookSchema);

export const ANY = "*";
export const keyOfPlace = ({ place, address }: Place): string => `${place} ${address}`;

/** `undefined` where the asset has never been read. */
export const balanceIn = (
  holding: Pick<Holding, "amounts" | "complete"> | undefined,
  asset: string,
): string | undefined => holding?.amounts[asset] ?? (holding?.complete ? "0" : undefined);

export const signedSum = (amounts: string[]): string => amounts.reduce((sum, it) => sum.plus(it), Big(0)).toFixed();
export const negated = (amount: string): string => Big(0).minus(amount).toFixed();

/** `unknownOn` is the chain on which the operation may have changed any balance, where its result is not known. */
export async function postMovements(
  tx: Transaction,
  operationId: string,
  { movements, unitemized = [] }: Movements,
  unknownOn: string | null,
): Promise<void> {
  for (const book of await tx.list(books)) {
    for (const { asset, amount } of movements.filter((it) => keyOfPlace(it) === keyOfPlace(book))) {
      const before = balanceIn(book, asset);
      if (before !== undefined) book.amounts[asset] = signedSum([before, amount]);
    }
    for (const { place, asset = ANY } of unitemized) if (place === book.place) book.unitemized[asset] = operationId;
    if (unknownOn === book.chain) book.unitemized[ANY] = operationId;
    tx.put(books, keyOfPlace(book), book);
  }
}
