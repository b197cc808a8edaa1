import type { StatelyInspectionEvent } from "@statelyai/inspect";
import type { Outcome } from "../../core/action.ts";
import type { AccountView, CheckView as Check, Fact } from "../../core/explanation.ts";
import type { GuardVerdict } from "../../recording/guards.ts";
import type { Divergence } from "../../recording/player.ts";
import type { StoryLine } from "../../recording/story.ts";
import type { Progress } from "../report-words.ts";

// What the server tells the page. Steps count from 1.

export type { AccountView, Fact, Check, Divergence, GuardVerdict, StoryLine };

export type Tone = "good" | "working" | "caution" | "bad" | "neutral";

/** An operation in the list, and at the head of its own page. */
export interface Row {
  id: string;
  action: string;
  summary: string;
  /** `null` for a recording whose steps do not bear one out. */
  outcome: Outcome | null;
  badge: { text: string; tone: Tone };
  /** Whether money moved, and how it stands. */
  status: string;
  memo: string | null;
  planId: string | null;
  startedAt: number;
  updatedAt: number;
}

export interface SourceView {
  /** The recording's name, or `null` for a live store. */
  file: string | null;
  /** How the recording's list of operations was changed. */
  edit: string | null;
  /** Stately's page, when it was asked for. */
  stately: string | null;
}

export interface OverviewView {
  balances: { place: string; address: string; amounts: Fact[]; readAt: string | null; stale: string | null }[];
  alarms: { subject: string; state: string; since: string; problems: string[] }[];
  approvals: { summary: string; terms: Fact[]; expiresAt: number }[];
}

export interface ListView extends SourceView {
  /** Newest first, and of `total` that match. */
  operations: Row[];
  total: number;
  /** Some are still being replayed. */
  incomplete: boolean;
  /** `null` for a recording. */
  overview: OverviewView | null;
}

/** One asset at one place. `null` is not known. */
export interface BalanceChange {
  place: string;
  asset: string;
  before: string | null;
  change: string | null;
  after: string | null;
  stale: string | null;
}

export interface BalancesView {
  rows: BalanceChange[];
  /** Where the figures come from. */
  basis: string;
}

export interface ReportedStep {
  description: string;
  progress: Progress;
  transactions: { role: string; depth: string; txid: string | null }[];
  /** For one of a plan's payments: its own operation, and why it is not paid. */
  operationId: string | null;
  reason: string | null;
}

/** What `stp status` says of an operation. */
export interface ReportView extends SourceView {
  row: Row;
  headline: string;
  status: string;
  stalledSince: string | null;
  steps: ReportedStep[];
  /** Those that no step lists. */
  txIds: string[];
  facts: Fact[];
  fees: { previewed: string | null; paid: string | null };
  balances: BalancesView | null;
  failedChecks: Check[];
  reasons: Fact[];
  risks: string[];
  next: string[];
  commands: string[];
  /** Why there are no steps to show. */
  unrecorded: string | null;
  /** More of it is still being replayed. */
  incomplete: boolean;
}

export interface TimelineView {
  /** The steps after those that the page has, or the first of them. */
  lines: StoryLine[];
  total: number;
  divergence: Divergence | null;
  /** Its pack can show an account at each step. */
  hasAccount: boolean;
}

/** One run of one machine, as it stood after a step. */
export interface ActorView {
  key: number;
  parent: number | null;
  /** The id of the parent's state that invoked it. */
  invokedIn: string | null;
  machine: string;
  /** State ids, from the outside in. */
  states: string[];
  running: boolean;
  /** It is a child machine that every operation of its pack shares. */
  phase: boolean;
  /** Every transition so far, as state ids. */
  path: { from: string; to: string; now: boolean }[];
}

export interface TransitionView {
  actor: number;
  machine: string;
  from: string;
  to: string;
  description: string;
  guards: GuardVerdict[];
}

export interface StepView {
  /** False from a divergence on, where only what was recorded can be shown. */
  replayed: boolean;
  actors: ActorView[];
  transitions: TransitionView[];
  recorded: string[];
  /** Only at a divergence. */
  today: string[] | null;
  facts: Fact[];
  /** The input or the stimulus, as recorded. */
  raw: unknown;
  account: AccountView | null;
}

export interface StatelyView {
  events: StatelyInspectionEvent[];
  next: number;
  total: number;
  /** No step will follow `total`. */
  ended: boolean;
}
