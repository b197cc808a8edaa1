import type { Ledger } from "../devnet/index.ts";
import type { Engine, Report } from "../../../engine.ts";
import { EngineError, messageOf, type Refusal } from "../../../common/errors.ts";
import { checkGoal, requestsOf, type TrackedGoal } from "./tracked-goals.ts";
import { feesAreTrue, isFlagged, overchargeIsFlagged, planWasAffordable, wasOvercharged } from "./fees.ts";
import type { Goal } from "./goals.ts";
import {
  assetsConserved,
  entryArrived,
  noSecretWritten,
  ownCommitmentNeverPunished,
  payeeAgrees,
} from "./invariants.ts";
import { coinCountBucket } from "./initial-coins.ts";
import { SECRETS } from "./secrets.ts";
import { assertInvariants, L1_BLOCK_MS, type SimulatedWorld } from "./world.ts";
import { count, type Stats } from "./stats.ts";

/** A report, or with none the refusals that kept the operation from starting. */
export interface AgentResult {
  report: Report | null;
  refusals: readonly Refusal[];
}

/** A goal that did not confirm. */
export interface StoppedGoal extends AgentResult {
  goal: Goal;
}

export interface AgentOptions {
  /** Keeps its requests apart from another agent's in the same ledger. */
  name?: string;
  /** Called before anything is done about it. */
  onStop?: (agent: Agent, stop: StoppedGoal) => Promise<void>;
}

/** An agent may pass any answer of the engine to a model, so none may contain a secret. */
export function assertNoSecrets<T>(answer: T): T {
  assertInvariants(noSecretWritten(JSON.stringify(answer ?? null), SECRETS));
  return answer;
}

/**
 * What is wrong with a confirmed goal's destination. A payee's address starts empty. An entry pays the wallet's own
 * channel or address, which does not, so it is compared with `before`.
 */
function checkArrival(
  { tag, goal: { action, input, payment } }: TrackedGoal,
  to: string,
  after: Ledger,
  before: Ledger | null,
): string | null {
  if (payment) return payeeAgrees(after, payment, true);
  if (!before || action !== "stp.enter") return null;
  if (after.requests.slice(before.requests.length).some((it) => it.applied && it.tag !== tag)) return null;
  return entryArrived(before, after, { to, asset: String(input.asset), amount: String(input.amount) }, !!input.unlock);
}

/**
 * Plays two parts: an AI agent, which repeats its request after each crash, and the wallet's owner, who approves
 * intents and abandons stopped operations.
 */
export class Agent {
  readonly trackedGoals: TrackedGoal[] = [];
  /**
   * If this differs at the end of a goal, an indexer hid coins meanwhile. The engine then saw its coins change, so
   * `planWasAffordable` does not apply.
   */
  private coinsHiddenAtStart = 0;
  private recovery: Promise<void> | null = null;

  constructor(
    readonly world: SimulatedWorld,
    readonly stats: Stats,
    private readonly options: AgentOptions = {},
  ) {}

  /**
   * Repeats `work`, restarting the engine after each crash or failed write, until it completes. `meanwhile` runs while
   * the engine is down.
   */
  async retryAcrossCrashes<T>(work: () => Promise<T>, meanwhile?: () => Promise<void>): Promise<T> {
    const { world } = this;
    for (;;) {
      const { engine } = world;
      try {
        return assertNoSecrets(await work());
      } catch (error) {
        assertInvariants(world.violation);
        const message = assertNoSecrets(messageOf(error));
        const { diskFullMs } = world.faults;
        // An indexer's outage ends with time. A crashed process reports the same error, but needs a restart instead.
        if (/indexer could not be asked/.test(message) && !world.faults.dead) await world.clock.pass(L1_BLOCK_MS);
        else if (/disk is full/.test(message) && diskFullMs > 0) await world.clock.pass(diskFullMs);
        else if (/process is dead|disk is full|engine is closed/.test(message)) await this.recover(engine, meanwhile);
        else throw error;
      }
    }
  }

  /** Replaces an engine that has failed, once, however many of its callers notice. */
  async recover(failed: Engine, meanwhile?: () => Promise<void>): Promise<void> {
    if (failed !== this.world.engine) return;
    await (this.recovery ??= this.restart(meanwhile).finally(() => (this.recovery = null)));
  }

  private async restart(meanwhile?: () => Promise<void>): Promise<void> {
    this.stats.restarts++;
    this.world.faults.dead = true;
    await this.world.close();
    await meanwhile?.();
    await this.world.restart();
  }

  /** Starts tracking a goal: each request that the engine sends from now on carries its tag. */
  begin(goal: Goal): TrackedGoal {
    const tracked = { tag: `${this.options.name ?? ""}${this.trackedGoals.length + 1}`, goal, report: null };
    this.trackedGoals.push(tracked);
    this.world.tag = tracked.tag;
    this.world.clock.sleeps = 0;
    this.coinsHiddenAtStart = this.world.faults.coinsHidden;
    return tracked;
  }

  /** Asks for a goal, and frees the wallet if the operation stops for a person. `null` when it was refused. */
  async runGoal(goal: Goal, meanwhile?: () => Promise<void>): Promise<Report | null> {
    const { report, refusals } = await this.submit(goal, meanwhile);
    if (report) await this.finishGoal(goal, report);
    else await this.options.onStop?.(this, { goal, report, refusals });
    return report;
  }

  /** Asks for a goal and checks the answer against the ledger. An operation that stops for a person is left stopped. */
  async submit(goal: Goal, meanwhile?: () => Promise<void>): Promise<AgentResult> {
    const { world } = this;
    const { action, input } = goal;
    const tracked = this.begin(goal);
    const keyed = { ...input, idempotency_key: tracked.tag };
    const before = await world.devnet.ledger();
    const answer = await this.retryAcrossCrashes(async (): Promise<AgentResult> => {
      const { intent_id, policy, approval } = assertNoSecrets(await world.engine.prepare(action, keyed));
      if (!policy.ok) return { report: null, refusals: policy.refusals };
      // An intent that has started needs no approval, and may have expired.
      if (approval.length > 0)
        await world.engine.approve(intent_id).catch((error: unknown) => {
          if (!(error instanceof EngineError)) throw error;
        });
      const report = await world.engine.execute({ intent_id });
      return { report, refusals: report.refusals };
    }, meanwhile).catch((error: unknown): AgentResult => {
      if (
        error instanceof EngineError &&
        (error.code === "policy_refused" || /not known to the indexer/.test(error.message))
      )
        return { report: null, refusals: error.refusals ?? [] };
      throw error;
    });
    if (answer.report) await this.checkReport(tracked, answer.report, before);
    else this.stats.refused++;
    return answer;
  }

  /** Counts a refusal that the caller met without `submit`. */
  async recordRefusal(goal: Goal, refusals: Refusal[]): Promise<void> {
    this.stats.refused++;
    await this.options.onStop?.(this, { goal, report: null, refusals });
  }

  /**
   * For an operation that began without `submit`: checks its report against the ledger, and frees the wallet as
   * `runGoal` does.
   */
  async checkAndRelease(tracked: TrackedGoal, report: Report): Promise<void> {
    await this.checkReport(tracked, report, null);
    await this.finishGoal(tracked.goal, report);
  }

  private async checkReport(tracked: TrackedGoal, report: Report, before: Ledger | null): Promise<void> {
    const { world, stats } = this;
    const { outcome } = report;
    tracked.report = report;
    stats.operations++;
    count(stats.outcomes, outcome);
    count(stats.actions, report.action);
    if (outcome === "confirmed" && tracked.metReorg) await this.waitForEvicted(report.txIds);
    const ledger = await world.devnet.ledger();
    // An expand has no say in the rate of its stubs, so a market that moves meanwhile can raise what they cost.
    const stubsMayCostMore = !!tracked.metFeeMove && report.steps.some(({ action }) => action.startsWith("stp.expand"));
    tracked.maybeOvercharged =
      stubsMayCostMore || world.overcharger.mayHaveOvercharged(tracked.tag, requestsOf(tracked, ledger));
    tracked.unquoted = world.overcharger.missedQuote(tracked.tag);
    assertInvariants(
      world.violation,
      outcome === "pending" ? "execute gave up on an operation" : null,
      checkGoal(tracked, ledger),
      outcome === "confirmed" ? checkArrival(tracked, world.devnet.address, ledger, before) : null,
      feesAreTrue(tracked, ledger),
      overchargeIsFlagged(tracked, ledger),
      before && world.faults.coinsHidden === this.coinsHiddenAtStart
        ? planWasAffordable(tracked, before, ledger)
        : null,
      world.faults.leak,
      assetsConserved(ledger),
      ownCommitmentNeverPunished(ledger),
    );
    count(stats.byCoins, coinCountBucket(world.config.initialCoins));
    if (outcome === "confirmed" && report.fees?.unread === "0") stats.exactFees++;
    if (isFlagged(report)) count(stats.overcharges, "flagged");
    else if (wasOvercharged(tracked, ledger)) count(stats.overcharges, "unproven");
    if (outcome !== "needs_operator") return;
    count(stats.asked, report.refusals[0]?.rule ?? "no reason");
    assertInvariants(report.refusals.length === 0 ? "a person was asked, and not told why" : null);
  }

  /**
   * A reorg deeper than the policy's `confirmations` can fall between the engine's last read and its answer. The ledger
   * counts the mempool, so that changes nothing unless the transaction is then evicted. It is judged once it is back.
   */
  private async waitForEvicted(txIds: string[]): Promise<void> {
    const { evicted, now } = await this.world.devnet.snapshot();
    const waits = evicted.filter(({ txid }) => txIds.includes(txid)).map(({ until }) => until - now);
    if (waits.length > 0) await this.world.clock.pass(Math.max(...waits) + L1_BLOCK_MS);
  }

  private async finishGoal(goal: Goal, report: Report): Promise<void> {
    const { outcome, refusals } = report;
    if (outcome !== "confirmed") await this.options.onStop?.(this, { goal, report, refusals });
    await this.release(report);
  }

  /** Does what the owner must before the wallet sends again: abandons an operation that waits, and accepts its fees. */
  async release(report: Report): Promise<void> {
    const { world } = this;
    const { operationId } = report;
    const ended =
      report.outcome !== "needs_operator"
        ? report
        : await this.retryAcrossCrashes(async () => {
            const now = await world.engine.status(operationId);
            return now.nextCheck === null ? now : world.engine.resolve(operationId, { decision: "abandon" });
          });
    if (!isFlagged(report) && !isFlagged(ended)) return;
    await world.heal();
    const payment = {
      asset: "sats",
      amount: "1000",
      layer: "btc_l1" as const,
      to: world.devnet.newAddress("after an overcharge"),
    };
    const { policy } = await this.retryAcrossCrashes(() => world.engine.prepare("wallet.send_assets", payment));
    assertInvariants(policy.ok ? "a payment was allowed after an overcharge that no person had seen" : null);
    await this.retryAcrossCrashes(() => world.engine.resolve(operationId, { decision: "accept_fees" }));
  }
}
