import type { Ledger } from "../devnet/index.ts";
import type { Report } from "../engine.ts";
import { EngineError, messageOf } from "../errors.ts";
import { judgeErrand, type Errand } from "./errands.ts";
import type { Goal } from "./goals.ts";
import {
  assetsConserved,
  entryArrived,
  noSecretWritten,
  ownCommitmentNeverPunished,
  payeeAgrees,
} from "./invariants.ts";
import { SECRETS } from "./secrets.ts";
import { hold, L1_BLOCK_MS, type Stage } from "./stage.ts";

export interface Tally {
  operations: number;
  refused: number;
  restarts: number;
  breaches: number;
  lateArrivals: number;
  outcomes: Record<string, number>;
  actions: Record<string, number>;
  /** Why a person was asked, by rule. */
  asked: Record<string, number>;
}

export const emptyTally = (): Tally => ({
  operations: 0,
  refused: 0,
  restarts: 0,
  breaches: 0,
  lateArrivals: 0,
  outcomes: {},
  actions: {},
  asked: {},
});
const count = (counts: Record<string, number>, key: string): void => void (counts[key] = (counts[key] ?? 0) + 1);

/** Whatever the engine answers may reach a model. */
function heard<T>(answer: T): T {
  hold(noSecretWritten(JSON.stringify(answer ?? null), SECRETS));
  return answer;
}

/** What is wrong with a confirmed goal's destination. `before` is given for an entry, whose destination was not empty. */
function judgeArrival(
  { tag, goal: { input, payment } }: Errand,
  to: string,
  after: Ledger,
  before: Ledger | null,
): string | null {
  if (payment) return payeeAgrees(after, payment, true);
  if (!before || after.requests.slice(before.requests.length).some((it) => it.applied && it.tag !== tag)) return null;
  return entryArrived(before, after, { to, asset: String(input.asset), amount: String(input.amount) }, !!input.unlock);
}

/** An agent that comes back after each crash and asks for the same thing, and its owner, who approves and abandons. */
export class Agent {
  readonly errands: Errand[] = [];

  constructor(
    readonly stage: Stage,
    readonly tally: Tally,
  ) {}

  /** Does `work` until it is not cut short by a crash or a failed write. `meanwhile` happens while the engine is down. */
  async persist<T>(work: () => Promise<T>, meanwhile?: () => Promise<void>): Promise<T> {
    for (;;) {
      try {
        return heard(await work());
      } catch (error) {
        hold(this.stage.violation);
        heard(messageOf(error));
        if (/indexer could not be asked/.test(messageOf(error))) await this.stage.devnet.advance(L1_BLOCK_MS);
        else if (/process is dead|disk is full/.test(messageOf(error))) await this.recover(meanwhile);
        else throw error;
      }
    }
  }

  private async recover(meanwhile?: () => Promise<void>): Promise<void> {
    this.tally.restarts++;
    await meanwhile?.();
    await this.stage.restart();
  }

  /** What the engine sends from now on is put down to this goal. */
  begin(goal: Goal): Errand {
    const errand = { tag: String(this.errands.length + 1), goal, report: null };
    this.errands.push(errand);
    this.stage.tag = errand.tag;
    this.stage.sleeps = 0;
    return errand;
  }

  /** `null` when it was refused. */
  async pursue(goal: Goal, meanwhile?: () => Promise<void>): Promise<Report | null> {
    const { stage } = this;
    const { action, input } = goal;
    const errand = this.begin(goal);
    const keyed = { ...input, idempotency_key: errand.tag };
    const before = action === "stp.enter" ? await stage.devnet.ledger() : null;
    const report = await this.persist(async () => {
      const { intent_id, policy, approval } = heard(await stage.engine.prepare(action, keyed));
      if (!policy.ok) return null;
      // An intent that has started needs no approval, and may have expired.
      if (approval.length > 0)
        await stage.engine.approve(intent_id).catch((error: unknown) => {
          if (!(error instanceof EngineError)) throw error;
        });
      return stage.engine.execute({ intent_id });
    }, meanwhile).catch((error: unknown) => {
      if (
        error instanceof EngineError &&
        (error.code === "policy_refused" || /not known to the indexer/.test(error.message))
      )
        return null;
      throw error;
    });
    if (report) await this.account(errand, report, before);
    else this.tally.refused++;
    return report;
  }

  /** Holds a report to the ledger, and frees the wallet if the operation has stopped for a person. */
  async account(errand: Errand, report: Report, before: Ledger | null = null): Promise<void> {
    const { stage, tally } = this;
    const { outcome, operationId } = report;
    errand.report = report;
    tally.operations++;
    count(tally.outcomes, outcome);
    count(tally.actions, report.action);
    const ledger = await stage.devnet.ledger();
    hold(
      stage.violation,
      outcome === "pending" ? "execute gave up on an operation" : null,
      judgeErrand(errand, ledger),
      outcome === "confirmed" ? judgeArrival(errand, stage.devnet.address, ledger, before) : null,
      stage.trouble.leak,
      assetsConserved(ledger),
      ownCommitmentNeverPunished(ledger),
    );
    if (outcome !== "needs_operator") return;
    count(tally.asked, report.refusals[0]?.rule ?? "no reason");
    hold(report.refusals.length === 0 ? "a person was asked, and not told why" : null);
    await this.persist(async () => {
      if ((await stage.engine.status(operationId)).nextCheck !== null)
        await stage.engine.resolve(operationId, { decision: "abandon" });
    });
  }
}
