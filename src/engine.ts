import { EventEmitter } from "node:events";
import { z } from "zod";
import type { ChannelWatch } from "../machines/stp/rules/watch.ts";
import { untilAborted } from "./common/abort.ts";
import { parseOrExplain, redactingErrors } from "./common/errors.ts";
import type { Action } from "./core/action.ts";
import { awaitsAnswer } from "./core/admission.ts";
import { approve, reject, unanswered } from "./core/approvals.ts";
import { BackgroundWatch } from "./core/background-watch.ts";
import { cancel, type Cancellation } from "./core/cancel.ts";
import type { Configuration } from "./core/configuration.ts";
import { chainsOf } from "./core/core.ts";
import { descriptorOf, type Descriptor } from "./core/descriptors.ts";
import type { RaisedAlarm } from "./core/events/alarms.ts";
import { readBalances, type Balances } from "./core/history/balances.ts";
import { prune, type Pruned, type PruneOptions } from "./core/history/prune.ts";
import { searchHistory, type HistoryPage, type HistoryQuery } from "./core/history/search.ts";
import { makeStatement, type Statement } from "./core/history/statement.ts";
import { earlierUseOf, viewOf, type BaseIntent } from "./core/intent-view.ts";
import { intentIdSchema, loadIntent } from "./core/intents.ts";
import { openCore, type OpenCore } from "./core/open.ts";
import { findOperation, listOperations, statusOf, type BaseReport } from "./core/operation-status.ts";
import type { Pack, Resolution } from "./core/pack.ts";
import type { Policy, PolicyFile } from "./core/policy/schema.ts";
import type { PaymentsAction } from "./core/payments/pack.ts";
import { prepare } from "./core/prepare.ts";
import { connectAction } from "./core/proposal.ts";
import { LockQueue } from "./core/queue.ts";
import { verifyReceipts, type Verification } from "./core/receipts.ts";
import { resolveOperation } from "./core/resolve.ts";
import type {
  ActionsOf,
  InputArgument,
  InputOf,
  IntentId,
  IntentOf,
  Known,
  OperationId,
  ReadId,
  ReportOf,
  ResultOf,
} from "./core/types.ts";
import { runWatchers } from "./core/watch.ts";
import { packsOf, requireStp, stpContextOf, type PackOptions } from "./packs.ts";
import type { ActionOf, OwnAction } from "./packs/custom-action.ts";
import type { StpOptions } from "./packs/stp/config/services.ts";
import type { StpAction, StpPack } from "./packs/stp/index.ts";
import { diagnose, type Diagnosis } from "./packs/stp/reports/diagnosis.ts";
import { foreignReservations, type ForeignReservation } from "./packs/stp/reports/foreign-reservations.ts";
import { isStpAction } from "./packs/stp/reports/reporter.ts";
import { resetMarks } from "./packs/stp/resolve.ts";
import { exportOperations } from "./recording/export.ts";
import type { Recording } from "./recording/file.ts";
import type { Setup } from "./setup.ts";

/** The intent and the report of an STP action. */
export type Intent = IntentOf<StpAction>;
export type Report = ReportOf<StpAction>;

/** A plan's report is in no union of reports, so that a program that makes no plan need not narrow each one. */
type WithPayments<A, Id> = Id extends PaymentsAction["id"] ? PaymentsAction : A;

type Customs = readonly OwnAction[];
type PolicyKeysOf<P> = (P extends { policy?: { keys?: infer Keys } } ? (keys: Keys) => void : never) extends (
  keys: infer All extends z.ZodRawShape,
) => void
  ? All
  : z.ZodRawShape;

export interface EngineOptions<Packs extends readonly Pack[] = readonly StpPack[], Own extends Customs = Customs>
  extends Omit<Configuration, "policy">, PackOptions<Packs, Own>, StpOptions {
  /** The policy, its file, or what gives it as it stands. By default `STP_POLICY`, or else `policy.json`. */
  policy?: string | PolicyFile<PolicyKeysOf<NoInfer<Packs>[number]>> | (() => Policy);
}

/** Ends the wait, never the work, which goes on while the engine is open. */
export interface Wait {
  /** In milliseconds. */
  timeout?: number;
  signal?: AbortSignal;
}

export interface Resumed<R = Report> {
  operations: R[];
  /** The STP wallet's unfinished work that the engine did not start. `null` when it or an indexer could not be read. */
  foreignReservations: ForeignReservation[] | null;
  /** The latest sight of a revoked commitment on L1, unpunished, during this call. */
  breach: ChannelWatch | null;
}

interface Events<R> {
  /** It has ended, with any outcome. */
  finished: [report: R];
  /** An intent waits for a person's approval. */
  approval_required: [intent: BaseIntent];
  /** It has stopped for a person. */
  needs_operator: [report: R];
  /** It has made no progress for three hours, or has halted. */
  stalled: [report: R];
  /** Money is at risk outside any operation, as when a channel is breached. */
  alarm: [alarm: RaisedAlarm];
  /** While `payments.send` is prepared, after each payment. */
  planning: [progress: { checked: number; total: number }];
  /** After each saved step. */
  progress: [report: R];
  /** The operation could not go on, and was left as it was last saved. */
  halt: [operationId: string, error: unknown];
  /** The channel's state, or what is wrong with it, has changed; or any read has seen a breach. */
  channel: [seen: ChannelWatch];
}

const executeSchema = z.strictObject({ intent_id: intentIdSchema });
const idIn = (intentId: string): string =>
  parseOrExplain(intentIdSchema, intentId, "invalid_input", "The intent's id is not valid");
const signalSchema = z.instanceof(AbortSignal).optional();
const waitSchema = z.strictObject({
  timeout: z
    .number()
    .min(0)
    .max(2 ** 31 - 1)
    .optional(),
  signal: signalSchema,
});
const watchSchema = z.strictObject({ signal: signalSchema, once: z.boolean().optional() });

/** Prepares, executes and follows the actions `A` of its packs. */
export class Engine<A = StpAction> extends EventEmitter<Events<ReportOf<A>>> {
  /** @internal What this package's own surfaces work with. */
  core!: OpenCore;
  private background!: BackgroundWatch;
  private queue!: LockQueue;
  private readonly calls = new Set<Promise<unknown>>();
  private readonly closing = new AbortController();
  private closed: Promise<void> | undefined;

  /** @internal */
  static async open<A = Action>(options: Setup): Promise<Engine<A>> {
    const engine = new Engine<A>();
    // Each call that waits may listen for progress.
    engine.setMaxListeners(0);
    const core = (engine.core = await openCore(() => packsOf(options), options, engine));
    engine.queue = new LockQueue(core);
    const ownOperationsOnly = options.resume === false || options.handOff;
    engine.background = new BackgroundWatch(options.watch !== false, (signal) =>
      runWatchers(core, { signal, background: true, ownOperationsOnly }),
    );
    try {
      for (const id of ownOperationsOnly ? [] : await core.operations.unfinished())
        await core.operations.driveOrHalt(id, { type: "RECHECK" });
    } catch (error) {
      await engine.close();
      throw error;
    }
    engine.background.start();
    return engine;
  }

  /**
   * Every action's descriptor.
   *
   * @example
   * ```ts
   * for (const { id, title } of engine.actions()) console.log(id, title);
   * ```
   */
  actions(): Descriptor[] {
    return this.core.registry.packs.flatMap((pack) =>
      pack.actions.map((action) => descriptorOf(action, chainsOf(pack, this.core))),
    );
  }

  /**
   * Runs an action that moves nothing.
   *
   * @example
   * ```ts
   * const { address, assets } = await engine.read("stp.locate");
   * console.log(address, assets[0]?.l1);
   * ```
   * @throws `unknown_tool`, `invalid_input`, or `error` when a service cannot be read.
   */
  read<Id extends string>(
    id: Known<Id, ReadId<A>>,
    ...[given]: InputArgument<InputOf<A, Id>>
  ): Promise<ResultOf<A, Id>> {
    return this.call(async () => {
      const { action, input, context } = await connectAction(this.core, id, "read", given ?? {});
      return redactingErrors(() => action.run(input, context));
    });
  }

  /**
   * Plans an action, and lists every refusal in the intent's `policy`. Nothing is sent.
   *
   * @example
   * ```ts
   * const intent = await engine.prepare("stp.enter", { asset: "sats", amount: "25000" });
   * console.log(intent.policy.ok, intent.fees_sats, intent.risks);
   * ```
   * @throws `unknown_tool` or `invalid_input`, and `policy_refused` for an idempotency key that names other terms.
   */
  prepare<Id extends string>(
    id: Known<Id, OperationId<A | PaymentsAction>>,
    ...[input]: InputArgument<InputOf<WithPayments<A, Id>, Id>>
  ): Promise<IntentOf<WithPayments<A, Id>, Id>> {
    return this.call(async () => {
      const intent = await prepare(this.core, id, input ?? {});
      return { ...viewOf(this.core, intent), ...(await earlierUseOf(this.core, intent)) };
    });
  }

  /**
   * An intent as `prepare` gave it.
   *
   * @example
   * ```ts
   * console.log((await engine.intent(intentId)).summary);
   * ```
   * @throws `invalid_input` when the store has no such intent.
   */
  intent(intentId: string): Promise<IntentOf<A>> {
    return this.call(async () =>
      viewOf(this.core, await this.core.store.transact((tx) => loadIntent(tx, idIn(intentId)))),
    );
  }

  /**
   * Whether an intent waits for a person's answer. With `always`, so does one that the policy would let through unasked.
   *
   * @example
   * ```ts
   * if (await engine.needsApproval(intentId)) console.log(`Run: stp approve ${intentId}`);
   * ```
   */
  needsApproval(intentId: string, { always = false }: { always?: boolean } = {}): Promise<boolean> {
    return this.call(() => awaitsAnswer(this.core, idIn(intentId), always));
  }

  /**
   * A person's approval of one intent's terms, until it expires. Never offer it to an agent.
   *
   * @example
   * ```ts
   * import { approvalText } from "stp-engine";
   *
   * if (await askOwner(approvalText(await engine.intent(intentId)))) await engine.approve(intentId);
   * ```
   * @throws `policy_refused` when it was refused or has expired, and `approval_denied` after a no.
   */
  approve(intentId: string): Promise<void> {
    return this.call(() => approve(this.core, idIn(intentId)));
  }

  /**
   * A person's no to one intent, which can then never start. `false` when it already has.
   *
   * @example
   * ```ts
   * if (!(await engine.reject(intentId))) console.log("Too late: it has started.");
   * ```
   */
  reject(intentId: string): Promise<boolean> {
    return this.call(() => reject(this.core, idIn(intentId)));
  }

  /**
   * The intents that wait for a person, oldest first.
   *
   * @example
   * ```ts
   * for (const { intent_id, summary } of await engine.approvals()) console.log(intent_id, summary);
   * ```
   */
  approvals(): Promise<BaseIntent[]> {
    return this.call(async () => {
      const intents = await this.core.store.transact((tx) => unanswered(tx, this.core.clock.now()));
      return intents.map((intent) => viewOf(this.core, intent));
    });
  }

  /**
   * Withdraws an intent, or stops an operation before its next send. A pending EVM transaction is replaced.
   *
   * @example
   * ```ts
   * const { result, message } = await engine.cancel(operationId, { timeout: 60_000 });
   * console.log(result, message);
   * ```
   * @throws `invalid_input` for an unknown id, and for an operation that protects or recovers funds.
   */
  cancel(intentOrOperationId: string, wait: Wait = {}): Promise<Cancellation<ReportOf<A>>> {
    const id = intentOrOperationId.trim();
    return this.waiting(wait, (signal) => cancel(this.core, id.startsWith("si_") ? idIn(id) : id, signal));
  }

  /**
   * Carries an intent out, once. Executing it again gives the same operation. Once `cancel` aborts, nothing starts.
   * With `queue` it waits its turn for a lock that is busy, though never behind an unknown result.
   *
   * @example
   * ```ts
   * const { intent_id } = await engine.prepare("stp.unlock", { asset: "sats", amount: "5000" });
   * const report = await engine.execute({ intent_id }, { timeout: 60_000 });
   * console.log(report.outcome, report.txIds, report.channelState);
   * ```
   * @throws `policy_refused`, `approval_required` or `approval_denied` before anything starts. An error with an
   * `operationId` stopped that operation part of the way: resume it, and do not repeat it.
   */
  execute<R = ReportOf<A>>(
    input: { intent_id: IntentId<R> },
    { cancel, queue, ...wait }: Wait & { cancel?: AbortSignal; queue?: boolean } = {},
  ): Promise<NoInfer<R>> {
    return this.waiting(wait, async (signal) => {
      const { intent_id } = parseOrExplain(executeSchema, input, "invalid_input", "The input of execute is not valid");
      const id = queue
        ? await untilAborted([signal, cancel, this.closing.signal], (stop, stopped) =>
            this.queue.start(intent_id, stop, stopped, cancel),
          )
        : (await this.core.operations.start(intent_id, {}, cancel)).id;
      return this.core.operations.waitFor(id, signal);
    });
  }

  /**
   * An operation as it was last saved. This reads only the store.
   *
   * @example
   * ```ts
   * const { outcome, nextCheck } = await engine.status(operationId);
   * console.log(outcome, nextCheck);
   * ```
   * @throws `invalid_input` when the store has no such operation.
   */
  status(operationId: string): Promise<ReportOf<A>> {
    return this.call(() => statusOf(this.core, operationId));
  }

  /**
   * Drives one operation on, as `execute` does.
   *
   * @example
   * ```ts
   * console.log((await engine.follow(operationId, { timeout: 10_000 })).outcome);
   * ```
   */
  follow(operationId: string, wait: Wait = {}): Promise<ReportOf<A>> {
    return this.waiting(wait, async (signal) =>
      this.core.operations.waitFor((await findOperation(this.core.store, operationId)).id, signal),
    );
  }

  /**
   * The unfinished operations, then the ten latest finished ones. `history` has them all.
   *
   * @example
   * ```ts
   * for (const { operationId, outcome } of await engine.list()) console.log(operationId, outcome);
   * ```
   */
  list(): Promise<ReportOf<A>[]> {
    return this.call(() => listOperations(this.core));
  }

  /**
   * One page of the operations that match every field given, newest first. This reads only the store.
   *
   * @example
   * ```ts
   * const { operations, next } = await engine.history({ asset: "sats", since: "2026-12-01" });
   * if (next) console.log(operations, await engine.history({ asset: "sats", since: "2026-12-01", cursor: next }));
   * ```
   */
  history(query: HistoryQuery = {}): Promise<HistoryPage> {
    return this.call(() => searchHistory(this.core, query));
  }

  /**
   * What the engine's addresses hold now, on every pack's chains.
   *
   * @example
   * ```ts
   * for (const { place, asset, amount } of (await engine.balance()).balances) console.log(place, asset, amount);
   * ```
   */
  balance(): Promise<Balances> {
    return this.call(() => readBalances(this.core));
  }

  /**
   * For each asset at each place: its opening balance, every movement and fee in the period, and its closing balance.
   *
   * @example
   * ```ts
   * const { accounts } = await engine.statement({ since: "2026-12", until: "2026-12" });
   * for (const { asset, opening, closing } of accounts) console.log(asset, opening, closing);
   * ```
   */
  statement(period: Pick<HistoryQuery, "since" | "until"> = {}): Promise<Statement> {
    return this.call(() => makeStatement(this.core, period));
  }

  /**
   * Drops old recordings, and intents that expired without starting. Receipts, keys, reports and history stay.
   *
   * @example
   * ```ts
   * console.log((await engine.prune({ keepDays: 30 })).recordings);
   * ```
   */
  prune(options: PruneOptions = {}): Promise<Pruned> {
    return this.call(() => prune(this.core, options));
  }

  /**
   * Goes on with every unfinished operation. With STP it also reports the wallet's other work: the specification's workflow C.
   *
   * @example
   * ```ts
   * const { operations, breach } = await engine.resume({ timeout: 60_000 });
   * console.log(operations.length, breach?.state);
   * ```
   */
  resume(wait: Wait = {}): Promise<Resumed<ReportOf<A>>> {
    return this.waiting(wait, async (signal): Promise<Resumed<BaseReport>> => {
      const stp = await stpContextOf(this.core);
      if (stp) stp.channelEvents.lastBreach = null;
      const ids = await this.core.operations.unfinished();
      const operations = await Promise.all(ids.map((id) => this.core.operations.waitFor(id, signal)));
      const own = operations.filter((report): report is Report => isStpAction(report.action));
      const foreign = stp ? await foreignReservations(stp, own).catch(() => null) : [];
      return { operations, foreignReservations: foreign, breach: stp?.channelEvents.lastBreach ?? null };
    });
  }

  /**
   * Runs the packs' watchers and drives operations on, until `signal` aborts or the engine closes. STP's watcher punishes
   * and sweeps, and this resolves to what it last saw.
   *
   * @example
   * ```ts
   * const seen = await engine.watch({ once: true });
   * if (seen?.alarm) console.log(seen.problems);
   * ```
   */
  watch(options: { signal?: AbortSignal; once?: boolean } = {}): Promise<ChannelWatch | null> {
    return this.call(async () => {
      const { signal, once } = parseOrExplain(
        watchSchema,
        options,
        "invalid_input",
        "The options of watch are not valid",
      );
      const seen = await this.background.replacedBy(() =>
        untilAborted([this.closing.signal, signal], (stop) => runWatchers(this.core, { signal: stop, once })),
      );
      return seen.get("stp") ?? null;
    });
  }

  /**
   * A person's decision on an operation that the evidence cannot settle. Never offer it to an agent.
   *
   * @example
   * ```ts
   * const report = await engine.resolve(operationId, { decision: "abandon" });
   * console.log(report.moved);
   * ```
   * @throws `policy_refused` when the evidence contradicts it, and `invalid_input` when the operation takes no such decision.
   */
  resolve(operationId: string, decision: Resolution, wait: Wait = {}): Promise<ReportOf<A>> {
    return this.waiting(wait, async (signal) => {
      await resolveOperation(this.core, operationId.trim(), decision);
      return this.core.operations.waitFor(operationId.trim(), signal);
    });
  }

  /**
   * A self-contained recording of these operations, by default of all, for `replay` or `stp inspect`.
   *
   * @example
   * ```ts
   * import { replay } from "stp-engine";
   *
   * console.log(replay(await engine.export(operationId)).ok);
   * ```
   */
  export(operationIds?: string | string[]): Promise<Recording> {
    return this.call(() => exportOperations(this.core.registry, this.core.store, operationIds));
  }

  /**
   * Checks the receipts' chain against the end that the store remembers.
   *
   * @example
   * ```ts
   * const { ok, problem } = await engine.verifyReceipts();
   * if (!ok) console.log(problem);
   * ```
   */
  verifyReceipts(): Promise<Verification> {
    return this.call(() => this.core.store.transact(verifyReceipts));
  }

  /**
   * Reaches each of STP's services, and says what evidence there is and what its gaps rule out.
   *
   * @example
   * ```ts
   * const { healthy, rules_out } = await engine.diagnose();
   * console.log(healthy, rules_out);
   * ```
   * @throws `not_configured` when the engine has no STP pack.
   */
  diagnose(): Promise<Diagnosis> {
    return this.call(async () => diagnose(await requireStp(this.core)));
  }

  /**
   * A person's word that the STP wallet's present commitment is the latest. Never offer it to an agent.
   *
   * @example
   * ```ts
   * console.log((await engine.resetMarks()).commit_height);
   * ```
   * @throws `policy_refused` when the evidence contradicts it.
   */
  resetMarks(): ReturnType<typeof resetMarks> {
    return this.call(async () => resetMarks(await requireStp(this.core)));
  }

  /**
   * Leaves unfinished operations safe to resume. A send that is under way is seen through first.
   *
   * @example
   * ```ts
   * process.once("SIGTERM", () => void engine.close());
   * ```
   */
  close(): Promise<void> {
    return (this.closed ??= (async () => {
      this.closing.abort();
      await Promise.all([this.background.end(), this.core.operations.close()]);
      await Promise.allSettled(this.calls);
      await this.core.webhook?.close();
      await this.core.store.close();
    })());
  }

  private waiting<T>(wait: Wait, work: (signal: AbortSignal) => Promise<unknown>): Promise<T> {
    return this.call(async () => {
      const { timeout, signal } = parseOrExplain(waitSchema, wait, "invalid_input", "The wait is not valid");
      const timedOut = new AbortController();
      const timer = timeout === undefined ? undefined : setTimeout(() => timedOut.abort(), timeout);
      return untilAborted([signal, timedOut.signal], work).finally(() => clearTimeout(timer));
    });
  }

  /** Keeps the store open for as long as a call needs it. The core is untyped, so its result gets the method's type here. */
  private async call<T>(work: () => Promise<unknown>): Promise<T> {
    this.core.operations.requireOpen();
    const result = work();
    this.calls.add(result);
    try {
      return (await result) as T;
    } finally {
      this.calls.delete(result);
    }
  }
}

/** An engine with any packs, whose methods take any id and give the fields that every intent and report has. */
export interface AnyEngine extends Omit<Engine<Action>, keyof EventEmitter | "prepare"> {
  prepare(id: string, input?: unknown): Promise<BaseIntent>;
  on<Name extends keyof Events<BaseReport>>(
    event: Name,
    listener: (...values: Events<BaseReport>[Name]) => void,
  ): unknown;
  on(event: keyof Events<BaseReport>, listener: (value: unknown) => void): unknown;
  off(event: keyof Events<BaseReport>, listener: (...values: never[]) => void): unknown;
}

/**
 * Opens an engine. In the background it goes on with unfinished operations, and runs its packs' watchers.
 *
 * @example
 * ```ts
 * import { createEngine, stp } from "stp-engine";
 *
 * const engine = await createEngine({ packs: [stp()], policy: { schema: "stp.policy/v1", max_fee_rate: 50 } });
 * await engine.close();
 * ```
 * @throws `not_configured`, naming the option, variable or policy key that is wrong.
 */
export const createEngine = <const Packs extends readonly Pack[] = readonly StpPack[], const Own extends Customs = []>(
  options: EngineOptions<Packs, Own> = {},
): Promise<Engine<ActionsOf<Packs> | ActionOf<Own[number]>>> => Engine.open(options);
