import type { Outcome } from "../../core/action.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import type { Registry } from "../../core/registry.ts";
import type { OperationHeader } from "../../recording/file.ts";
import type { Entry } from "../../recording/seal.ts";
import type { BalancesView, ListView, Row, SourceView } from "./views.ts";

export interface Loaded {
  about: OperationHeader;
  entries: Entry[];
  /** How many steps there should be. */
  length: number;
}

export interface Search {
  limit: number;
  search: string;
  outcome?: Outcome;
}

export interface Reported {
  row: Row;
  /** `null` for a recording whose steps do not bear one out. */
  report: BaseReport | null;
  /** A plan's fees as previewed, by asset. */
  feeLimits?: Record<string, string>;
  /** The text of its intent: a command may name only the addresses in it. */
  terms: string;
  /** Why it has no steps to show. */
  unrecorded: string | null;
  incomplete: boolean;
  /** For a pack whose steps hold no read of the account. */
  balances(): Promise<BalancesView | null>;
}

/** Where the inspector reads from. */
export interface Source extends Omit<SourceView, "stately"> {
  /** The packs that replay and explain its operations. */
  registry: Registry;
  /** Of those that match: every unfinished operation and the latest `limit`, newest first. */
  list(search: Search): Promise<Omit<ListView, keyof SourceView>>;
  report(id: string): Promise<Reported>;
  /** `known` is an earlier answer, which is kept if nothing has changed. */
  load(id: string, known?: Loaded): Promise<Loaded>;
  close(): Promise<void>;
}
