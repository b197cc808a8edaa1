import type { AnyEventObject, AnyStateMachine } from "xstate";
import type { z } from "zod";
import type { Refusal, SendOutcome } from "../../machines/refusal.ts";
import type { Clock } from "../runtime/clock.ts";
import type { DriveOptions } from "../runtime/runtime.ts";
import type { SteadyClock } from "../runtime/steady-clock.ts";
import type { RecordedStep } from "../runtime/tables.ts";
import type { Migrate } from "../runtime/upgrade.ts";
import type { Database } from "../store/postgres/database.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Action, Holding, OutcomeSummary, Place, SavedOperation } from "./action.ts";
import type { Configuration } from "./configuration.ts";
import type { Explanation } from "./explanation.ts";
import type { Spending } from "./policy/evaluate.ts";
import type { NoKeys, PackPolicy, Policy } from "./policy/schema.ts";

/** A person's decision on an operation. `accept_fees` says that they have seen what it was overcharged. */
export type Resolution =
  | { decision: "applied"; txid: string }
  | { decision: "not_applied" }
  | { decision: "abandon" }
  | { decision: "accept_fees" };

export interface UnfinishedOperation extends SavedOperation {
  report: OutcomeSummary;
  /** Whether this engine has its machines, in the version that it needs. */
  runnable: boolean;
  /** Why it cannot go on here, whatever the evidence. */
  halted: string | null;
}

/** The engine's operations, for a pack that watches or that takes decisions of its own. */
export interface OperationControl {
  get(id: string): Promise<SavedOperation>;
  unfinished(): Promise<UnfinishedOperation[]>;
  /** Prepares an action and starts it, once for each `key`. Resolves to what refuses it, a missing approval included. */
  start(action: string, input: object, key: string, options?: DriveOptions): Promise<Refusal[]>;
  /** Drives an operation on in the background, first offering it `event`. One that cannot start halts alone. */
  drive(id: string, event?: AnyEventObject, options?: DriveOptions): Promise<void>;
  /** Offers an operation an event. `until` gives the first saved state for which `holds`, or the one in which it rests. */
  send(
    id: string,
    event: AnyEventObject,
  ): Promise<{ taken: boolean; until: (holds: (operation: SavedOperation) => boolean) => Promise<SavedOperation> }>;
  /** Judges what an operation now turns out to spend, and reserves that. `what` names the addition for a person. */
  raiseSpending(id: string, spending: Spending, what: string): Promise<Refusal[]>;
  /** Writes the receipt of a person's decision on an operation. */
  recordDecision(tx: Transaction, id: string, details: object): Promise<void>;
  /** Writes the receipt of a person's correction that belongs to no operation. */
  recordCorrection(tx: Transaction, chain: string, summary: string, details: object): Promise<void>;
}

/** What the engine gives a pack. */
export interface PackHost<Keys extends z.ZodRawShape = z.ZodRawShape> {
  configuration: Configuration;
  /** The policy as it stands now, with the pack's own keys. */
  policy: () => Policy<Keys>;
  store: Store;
  clock: Clock;
  operations: OperationControl;
  /** The context of another of the engine's packs, for one that builds on it. `undefined` where the engine lacks it. */
  contextOf: (packId: string) => Promise<unknown> | undefined;
  /** Tells the engine's listeners. */
  emit: (event: string, value: unknown) => void;
  /** Says what is wrong with `subject` now, or with `null` that nothing is. Each change gives one `alarm` event. */
  setAlarm: (subject: string, alarm: Alarm | null) => void;
}

/** Something that puts money at risk, and that no operation's report is about. */
export interface Alarm {
  state: string;
  problems: Pick<Refusal, "rule" | "message">[];
}

/** One payment of `payments.send`. The amount is in the asset's own unit. */
export interface Payment {
  chain: string;
  to: string;
  asset: string;
  amount: string;
}

/** How `payments.send` pays on a pack's chains. */
export interface Payer<Context = unknown> {
  /** As a payment names them, and as the pack's holdings name their places. */
  chains: readonly string[];
  /** Gives a payment in its one spelling, with the pack's action that makes it. It throws `invalid_input` for a bad one. */
  request(payment: Payment, context: Context): Promise<{ payment: Payment; action: string; input: object }>;
}

/** A place that could not be read, and why. */
export interface UnreadPlace {
  place: string;
  problem: string;
}

export interface EffectCall {
  operationId: string;
  /** Aborts when the machine no longer waits for the result. */
  signal: AbortSignal;
}

/** It may be repeated. If it throws, the machine gets the error `{ message }`, and halts unless it has an `onError`. */
export interface ReadEffect<Context = unknown> {
  kind: "read";
  run(input: never, context: Context, call: EffectCall): Promise<unknown>;
  /** Closing the engine waits for it, as one that writes to the store needs. It must then end by itself. */
  awaitedOnClose?: boolean;
}

/** It changes something, can be repeated, and spends no more than the operation has reserved. The policy is not asked. */
export interface IdempotentEffect<Context = unknown> extends Omit<ReadEffect<Context>, "kind" | "awaitedOnClose"> {
  kind: "idempotent";
}

export type { SendOutcome };

/** It moves value, so the policy is checked first and it is never run twice. A crash in mid-call raises an error. */
export interface SendEffect<Context = unknown> {
  kind: "send";
  run(input: never, context: Context, call: EffectCall): Promise<unknown>;
  /** For machines that take no `SendOutcome`: they get what this or `run` gives, and a throw halts the operation. */
  refused?(refusals: Refusal[], context: Context): unknown;
}

export type PackEffect<Context = unknown> = ReadEffect<Context> | IdempotentEffect<Context> | SendEffect<Context>;

/** One line of `stp doctor`. */
export interface Finding {
  id: string;
  status: "verified" | "missing" | "failed";
  message: string;
}

export interface WatchOptions extends DriveOptions {
  signal: AbortSignal;
  once?: boolean;
  /** The engine was told not to drive operations unasked, so only those that the watcher starts are driven. */
  ownOperationsOnly?: boolean;
}

/** The store and the clock of an engine, and what a pack reached in order to find them. */
export interface OpenedState<Connection = unknown> {
  store: Store;
  clock: SteadyClock;
  connection: Connection;
}

/** A state directory, which need not exist yet, or else a store. */
export type FoundState = { dir: string } | { store: Store };

/** A family of chains: its actions, the machines that carry them out, and the effects that those invoke. */
export interface Pack<
  Actions extends readonly Action[] = readonly Action[],
  Context = unknown,
  Keys extends z.ZodRawShape = z.ZodRawShape,
> {
  id: string;
  /** As `allow_chains` names them. */
  chains: string[] | ((policy: Policy) => string[]);
  /** Gives the `context` of its actions and effects. It is called on first use, and again after it has thrown. */
  connect?(host: PackHost<Keys>, connection: unknown): Context | Promise<Context>;
  actions: Actions;
  /** Each needs an `id` and a `version`. Their names and those of `effects` need be unique only within the pack. */
  machines?: AnyStateMachine[];
  effects?: Record<string, PackEffect<NoInfer<Context>>>;
  policy?: PackPolicy<Keys>;
  explain?: Explanation;
  migrate?: Migrate;
  /** Gives a step that an earlier version recorded in the form that today's machines expect. */
  migrateRecording?(step: RecordedStep): RecordedStep;
  /** Checks its configuration for `stp doctor`, and sends nothing. */
  diagnose?(context: NoInfer<Context>): Promise<Finding[]>;
  payer?: Payer<NoInfer<Context>>;
  /** Reads the owner's balances: of the pack's usual assets, and of those of `assets` that are its own. `known` were read before. */
  holdings?(context: NoInfer<Context>, assets: string[], known: Place[]): Promise<(Holding | UnreadPlace)[]>;
  /** The event that ends a cancelled operation sooner than the refusal of its next send would. */
  cancelEvent?(operation: SavedOperation): AnyEventObject | undefined;
  /** Its own refusal for a lock that another operation holds. */
  lockHeld?(operationId: string): Refusal;
  /** What `stp resolve` asks before a decision, where that means something else for this pack than for STP. */
  questions?: Partial<Record<Resolution["decision"], string>>;
  /** Its chains are outside the process, so its timers wait even where STP's embedded devnet makes a wait pass at once. */
  waitsInRealTime?: boolean;
  /** Takes a person's decision. By default `abandon` ends the operation, and its machine gets any other as `RESOLVE`. */
  resolve?(operation: SavedOperation, decision: Resolution, context: NoInfer<Context>): Promise<void>;
  /** Adds to a report what has happened outside the operation's own record. */
  amendReport?<Report extends OutcomeSummary & { operationId: string }>(store: Store, report: Report): Promise<Report>;
  /** Runs while the engine is open, or for `engine.watch()`, until `signal` aborts. */
  watch?(context: NoInfer<Context>, options: WatchOptions): Promise<unknown>;
  /** Its watcher drives every unfinished operation on, so the engine's own loop is not needed. Stopping waits for it. */
  drivesOperations?: boolean;
  /** For a pack whose wallet decides whose state is meant. The engine asks the first pack that has this. */
  openState?(configuration: Configuration, policy: () => Policy, database: Database | undefined): Promise<OpenedState>;
  /** Says where `openState` would lead, and writes nothing. It is for commands that only read. */
  findState?(configuration: Configuration, policy: () => Policy): Promise<FoundState>;
}

/** Infers a pack's types, so that the engine's methods know its actions. */
export const definePack = <
  const Actions extends readonly Action[],
  Context = unknown,
  Keys extends z.ZodRawShape = NoKeys,
>(
  pack: Pack<Actions, Context, Keys> & { actions: readonly Action<NoInfer<Context>>[] },
): Pack<Actions, Context, Keys> => pack;
