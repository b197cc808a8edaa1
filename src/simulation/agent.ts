import type { Itinerary } from "../actions/itinerary.ts";
import { actionOf } from "../../machines/rules/moves/index.ts";
import { deskOf, type Report } from "../engine.ts";
import { EngineError, messageOf } from "../errors.ts";
import { loadIntent } from "../kit/intents.ts";
import {
  appliedAtMostOnce,
  assetsConserved,
  confirmedIsTrue,
  ownCommitmentNeverPunished,
  payeeAgrees,
  type Meant,
  type Payment,
} from "./invariants.ts";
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

export interface Goal {
  action: string;
  input: Record<string, unknown>;
  payment?: Payment;
}

const NAMES_AMOUNT = /open$|splicing|lock|send_assets|deploy/;
const CLAIMS = ["punish", "sweep"];

/** An agent that comes back after each crash and asks for the same thing, and its owner, who approves and abandons. */
export class Agent {
  readonly payees = new Set<string>();
  private readonly confirmed: Meant[] = [];
  private requests = 0;

  constructor(
    readonly stage: Stage,
    readonly tally: Tally,
  ) {}

  /** Does `work` until it is not cut short by a crash or a failed write. `meanwhile` happens while the engine is down. */
  async persist<T>(work: () => Promise<T>, meanwhile?: () => Promise<void>): Promise<T> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        hold(this.stage.violation);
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

  /** `null` when it was refused. */
  async pursue({ action, input, payment }: Goal, meanwhile?: () => Promise<void>): Promise<Report | null> {
    const { stage } = this;
    const keyed = { ...input, idempotency_key: String(++this.requests) };
    if (payment) this.payees.add(payment.to);
    stage.sleeps = 0;
    const report = await this.persist(async () => {
      const { intent_id, policy, approval } = await stage.engine.prepare(action, keyed);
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
    if (report) await this.account(report, payment);
    else this.tally.refused++;
    return report;
  }

  /** Holds a report to the ledger, and frees the wallet if the operation has stopped for a person. */
  async account(report: Report, payment?: Payment): Promise<void> {
    const { stage, tally } = this;
    const { outcome, moved, steps, operationId } = report;
    tally.operations++;
    count(tally.outcomes, outcome);
    count(tally.actions, report.action);
    const { moves } = await this.persist(
      async () =>
        (await deskOf(stage.engine).store.transact((tx) => loadIntent(tx, report.intentId))).plan as Itinerary,
    );
    const requestsIn = (wanted: (state: string) => boolean): Meant[] =>
      moves
        .filter(({ kind }, index) => !CLAIMS.includes(kind) && wanted(steps[index]?.state ?? ""))
        .map((move) => ({
          op: actionOf(move),
          amount: move.kind !== "reopen" && NAMES_AMOUNT.test(move.kind) ? move.amount : "",
        }));
    stage.meant.push(...requestsIn((state) => !["planned", "failed", "blocked"].includes(state)));
    this.confirmed.push(...requestsIn((state) => state === "confirmed"));
    const ledger = await stage.devnet.ledger();
    hold(
      stage.violation,
      outcome === "pending" ? "execute gave up on an operation" : null,
      appliedAtMostOnce(ledger, stage.meant),
      confirmedIsTrue(ledger, this.confirmed),
      payment ? payeeAgrees(ledger, payment, outcome === "confirmed" ? true : moved === "none" ? false : null) : null,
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
