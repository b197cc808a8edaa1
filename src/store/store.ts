import type { z } from "zod";

/** A named set of records of one shape. */
export interface Table<T> {
  name: string;
  /** Reads a stored record. */
  schema: z.ZodType<T>;
  /** The record to store for a value, where the two differ. */
  encode?(value: T): unknown;
}

export const table = <T>(name: string, schema: z.ZodType<T>, encode?: (value: T) => unknown): Table<T> => ({
  name,
  schema,
  encode,
});

export const storedForm = <T>(table: Table<T>, value: T): unknown => (table.encode ? table.encode(value) : value);

/** All of its writes land together, or none does. Reads see the transaction's own writes. */
export interface Transaction {
  /** Live records: few, and changed often. */
  get<T>(table: Table<T>, key: string): Promise<T | undefined>;
  list<T>(table: Table<T>): Promise<T[]>;
  put<T>(table: Table<T>, key: string, value: T): void;
  delete(table: Table<unknown>, key: string): void;
  /** Archived records: without number, and found only by key. */
  getArchived<T>(table: Table<T>, key: string): Promise<T | undefined>;
  archive<T>(table: Table<T>, key: string, value: T): void;
  deleteArchived(table: Table<unknown>, key: string): void;
  /** Logs, which grow until they are deleted whole. One that is deleted is never appended to again. */
  readLog<T>(log: Table<T>): Promise<T[]>;
  append<T>(log: Table<T>, entry: T): void;
  deleteLog(log: Table<unknown>): void;
  /** Says that nothing more will be appended, so that the store may compress the log. */
  closeLog(log: Table<unknown>): void;
  /**
   * Lets the transaction resolve before it is durable. Every process sees it at once, and a crash does not lose it.
   * A power cut can, with all that came after it, until a moment has passed or an ordinary transaction has resolved.
   * So it is for work that leads to nothing outside the store but reads: losing that is the same as an earlier crash.
   */
  deferSync(): void;
}

export interface Lease {
  /** `forGood` says that the name will never be leased for work again, so its traces may go. */
  release(forGood?: boolean): Promise<void>;
  /** Where leases expire: aborts once another process is found to have taken this one over. */
  lost?: AbortSignal;
}

export interface Store {
  /** Where it is a state directory. */
  dir?: string;
  /**
   * Transactions take effect one at a time across every process. All that one wrote or could read is durable before its
   * promise resolves. `work` may be run again if another process got in first, so it must change nothing except through `tx`.
   */
  transact<T>(work: (tx: Transaction) => Promise<T> | T): Promise<T>;
  /** `null` while someone else holds it. A lease ends with its holder's process. */
  lease(name: string): Promise<Lease | null>;
  /** Whether anyone holds it. Asking never keeps another from taking it. */
  isLeased(name: string): Promise<boolean>;
  /** Where workers can share the store. */
  workers?: {
    /** Whether they have been told to serve it. */
    serve(): Promise<boolean>;
    /** Whether they serve it and one is running, so that due work will be done. */
    areRunning(): Promise<boolean>;
  };
  close(): Promise<void>;
}

/** The same store, with `deferSync` in every transaction. */
export const withDeferredSync = (store: Store): Store => ({
  ...store,
  transact: (work) =>
    store.transact((tx) => {
      tx.deferSync();
      return work(tx);
    }),
});
