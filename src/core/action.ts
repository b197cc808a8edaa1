import type { StateValue } from "xstate";
import type { z } from "zod";
import type { Refusal } from "../common/errors.ts";
import type { Tree } from "../runtime/tree.ts";
import type { Transaction } from "../store/store.ts";
import type { Amounts, Spending } from "./policy/evaluate.ts";

export type Outcome = "confirmed" | "pending" | "blocked" | "failed" | "needs_operator";
export type Moved = "none" | "partial" | "all" | "unknown";

/** What an operation cost apart from its amount, in the `asset` that the policy names. */
export interface Fees {
  asset: string;
  /** The most that the preview allowed. */
  limit: string;
  /** Read from the chains. */
  paid: string;
  /** The most that was allowed for the steps whose cost the chains have not shown. */
  unread: string;
}

/** One step of a plan, in a report. */
export interface StepSummary {
  description: string;
  /** `planned`, a state of the step's machine, or how it ended. */
  state: string;
  transactions: {
    role: string;
    layer: string;
    txid: string | null;
    visible: boolean;
    confirmations: number;
    required: number;
    /** On a chain that finalizes blocks, whether its block is final. */
    final?: boolean;
  }[];
}

/** What every report says of an operation. `failed` always means that nothing moved. */
export interface OutcomeSummary {
  outcome: Outcome;
  moved: Moved;
  /** By default, the intent's chain. */
  network: string;
  txIds: string[];
  steps: StepSummary[];
  refusals: Refusal[];
  risk: string[];
  /** The checks that the policy switched off. */
  waivers: string[];
  currentStatus: string;
  /** What it waits for, or what a person must do. `null` once it has ended. */
  nextCheck: string | null;
  fees?: Fees;
  /** The amount of a plan that ended after some steps, and before the one that delivers it. */
  undelivered?: Amounts;
  /** A send gave no clear answer, and the chains have not yet shown what came of it. */
  resultUnknown?: true;
}

/** Where one address keeps assets: a chain, or for STP `bitcoin`, `channel` or `satoshinet`. */
export interface Place {
  place: string;
  address: string;
}

/** What was read at one place. */
export interface Holding extends Place {
  /** As an intent names the chain whose operations change it. */
  chain: string;
  /** By the policy's name for each asset. */
  amounts: Amounts;
  /** Whether an asset that is not in `amounts` is known to be absent. */
  complete?: boolean;
  /** Why the amounts are known to be out of date. */
  stale?: string;
}

/** One change that an operation made to a balance. */
export interface Movement extends Place {
  asset: string;
  /** Negative for what leaves. */
  amount: string;
  kind: "transfer" | "fee";
  /** The address that was paid, or the owner's own other place. */
  counterparty?: string;
}

/** What a finished operation did to its owner's balances. */
export interface Movements {
  movements: Movement[];
  /** The balances that it may have changed by amounts that it cannot tell. With no `asset`, all at that place. */
  unitemized?: { place: string; asset?: string }[];
}

/** What an action must say of an operation. The engine fills in the rest. */
export type ActionReport = Pick<OutcomeSummary, "outcome" | "moved"> & Partial<OutcomeSummary>;

/** An operation as it was last saved. `value`, `context` and `done` are those of its root machine. */
export interface SavedOperation<Plan = unknown, MachineContext = unknown> {
  id: string;
  action: string;
  plan: Plan;
  /** What the policy judged when it was prepared. */
  spending: Spending;
  value: StateValue;
  context: MachineContext;
  done: boolean;
  /** The root machine with the machines that it invokes. */
  tree: Tree;
}

/** What `prepare` found: what to show, and the plan that `execute` will run unchanged. */
export interface Proposal<Plan = unknown, Preview extends object = object> {
  summary: string;
  /** JSON, which may hold a `bigint`. */
  plan: Plan;
  /** All that may leave, fees included. `assets` are by default those of `amounts`. */
  spending: Omit<Spending, "amounts" | "assets"> & { amounts: Record<string, string | bigint>; assets?: string[] };
  /** By default, the first of the pack's chains. */
  chain?: string;
  /** Whether it moves real money, so that a person must approve it. It does, unless the pack has proof that it does not. */
  live?: boolean;
  /** No two unfinished operations hold the same lock. By default there is one, named after the chain. */
  locks?: string[];
  /** More fields for the intent. */
  preview?: Preview;
  /** The terms that a person is shown. By default, the chain, the amounts and the recipients. */
  review?: [label: string, text: string][];
  risks?: string[];
  /** The caller's note, by which `history` finds the operation. */
  memo?: string;
  /** The owner's balances that were read on the way. A statement tells outside movements from them. */
  holdings?: Holding[];
  /** Where it pays on several chains, all of them. */
  chains?: string[];
  /** Another chain on which it changes a balance, as a bridge does. */
  deliversOn?: string;
  refusals?: Refusal[];
  /** Why a person must approve it, whatever the policy says. */
  approval?: string[];
  /** When its quote ends, by the engine's clock, if that is before the policy's `intent_ttl_s`. */
  expiresAt?: number;
  /**
   * `rescue` may take a lock from its holder, with a person's approval. `protective` pays only its owner, so it ignores
   * locks and caps. `urgent` is protective, has no terms to choose and cannot wait, so it also needs no approval.
   */
  priority?: "rescue" | "protective" | "urgent";
}

/** How an operation begins. */
export interface Start {
  machine: string;
  input: unknown;
  /** Why it cannot begin in this way. The intent is left unused. */
  obstacle?: string;
  /** Writes that must land with its admission. */
  onAdmit?: (tx: Transaction) => Promise<void>;
}

interface Described<Id extends string, Input extends z.ZodObject> {
  /** Dotted lower-case words, such as `points.pay`. */
  id: Id;
  title: string;
  description: string;
  input: Input;
  /** Whether it is among the tools that an agent gets by default. */
  featured?: boolean;
  /** Other words by which `actions_search` finds it. */
  keywords?: string[];
  /** Where it works on fewer chains than its pack. */
  chains?: string[];
}

/** An action that moves nothing. */
export interface ReadAction<
  Id extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Result = unknown,
  Context = unknown,
> extends Described<Id, Input> {
  kind: "read";
  run(input: z.output<Input>, context: Context): Promise<Result> | Result;
}

/** An action that moves value. */
export interface OperationAction<
  Id extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Plan = unknown,
  Preview extends object = object,
  Report extends ActionReport = ActionReport,
  Context = unknown,
  Normalized extends object = z.output<Input>,
> extends Described<Id, Input> {
  kind: "operation";
  /** The input in one spelling, without estimates. An idempotency key is bound to this. By default, the input. */
  normalize?(input: z.output<Input>, context: Context): Promise<Normalized> | Normalized;
  /** For an action that names its own requests: the idempotency key to use for the caller's `key`, and what it is bound to. */
  identify?(
    input: NoInfer<Normalized>,
    key: string | null,
    context: Context,
  ): Promise<{ idempotencyKey: string | null; terms: Record<string, unknown> }>;
  /** Reads, and sends nothing. */
  propose(
    input: NoInfer<Normalized>,
    context: Context,
    idempotencyKey: string | null,
  ): Promise<Proposal<Plan, Preview>> | Proposal<Plan, Preview>;
  /** Names the pack's machine that carries the plan out, and its input. */
  start(plan: NoInfer<Plan>, at: { operationId: string; now: number }): Start;
  /** It reads nothing, so that a status or an export needs no connection. */
  report(operation: SavedOperation<NoInfer<Plan>>): Report;
  /** The report's own fields for an operation that has halted or was abandoned, which `report` is not asked about. */
  reportPlan?(plan: NoInfer<Plan>): Partial<NoInfer<Report>>;
  /** Whether an operation still needs one of its locks. By default it does until it ends. */
  needsLock?(operation: SavedOperation<NoInfer<Plan>>, lock: string, all: string[]): boolean;
  /** For a statement, once it has ended. By default, its `spending` if all moved, and its report's fees. */
  movements?(operation: SavedOperation<NoInfer<Plan>>): Movements;
  /** Writes that must land with a step. Resolves to a person's decision, if the step upheld one. */
  onCommit?(tx: Transaction, operation: SavedOperation<NoInfer<Plan>>, before: Tree | null): Promise<object | null>;
}

export type Action<Context = unknown> =
  | ReadAction<string, z.ZodObject, unknown, Context>
  | OperationAction<string, z.ZodObject, unknown, object, ActionReport, Context, object>;

/** Infers a read's types from its schema and its result. */
export const defineRead = <const Id extends string, Input extends z.ZodObject, Result, Context = unknown>(
  action: Omit<ReadAction<Id, Input, Result, Context>, "kind">,
): ReadAction<Id, Input, Result, Context> => ({ ...action, kind: "read" });

/** Infers an operation's types from its schema, its proposal and its report. Write `propose` before what takes the plan. */
export const defineOperation = <
  const Id extends string,
  Input extends z.ZodObject,
  Plan,
  Report extends ActionReport,
  Preview extends object = object,
  Context = unknown,
  Normalized extends object = z.output<Input>,
>(
  action: Omit<OperationAction<Id, Input, Plan, Preview, Report, Context, Normalized>, "kind">,
): OperationAction<Id, Input, Plan, Preview, Report, Context, Normalized> => ({ ...action, kind: "operation" });
