import type { z } from "zod";

/** A named set of records of one shape. */
export interface Table<T> {
  name: string;
  schema: z.ZodType<T>;
}

export const table = <T>(name: string, schema: z.ZodType<T>): Table<T> => ({ name, schema });

/** All of its writes land together, or none does. Reads see the transaction's own writes. */
export interface Transaction {
  /** Live records: few, and changed often. */
  get<T>(table: Table<T>, key: string): Promise<T | undefined>;
  list<T>(table: Table<T>): Promise<T[]>;
  put<T>(table: Table<T>, key: string, value: T): void;
  delete(table: Table<unknown>, key: string): void;
  /** Archived records: without number, and found only by key. */
  recall<T>(table: Table<T>, key: string): Promise<T | undefined>;
  archive<T>(table: Table<T>, key: string, value: T): void;
  /** Logs, which only grow. */
  readLog<T>(log: Table<T>): Promise<T[]>;
  append<T>(log: Table<T>, entry: T): void;
}

export interface Lease {
  /** `forGood` says that the name will never be leased for work again, so its traces may go. */
  release(forGood?: boolean): Promise<void>;
}

export interface Store {
  /** Transactions run one at a time across every process. The result is durable before the promise resolves. */
  transact<T>(work: (tx: Transaction) => Promise<T> | T): Promise<T>;
  /** `null` while someone else holds it. A lease ends with its holder's process. */
  lease(name: string): Promise<Lease | null>;
  close(): Promise<void>;
}
