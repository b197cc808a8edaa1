import type { TransactionRef } from "../../../machines/transaction/model.ts";
import type { PackEffect } from "../../core/pack.ts";
import type { Table } from "../../store/store.ts";
import type { SigningConnection } from "./connection.ts";

/** The transaction chart's effect that counts the signatures which a pack's table holds for one transaction. */
export const savedAttemptsIn = <Saved extends { attempts: unknown[] }, Connection extends SigningConnection>(
  transactions: Table<Saved>,
): PackEffect<Connection> => ({
  kind: "read",
  run: ({ id }: TransactionRef, { host }) =>
    host.store.transact(async (tx) => (await tx.get(transactions, id))?.attempts.length ?? 0),
});
