import Big from "big.js";
import { EngineError } from "../../common/errors.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import type { PaymentsReport } from "../../core/payments/report.ts";
import type { Claim, Route } from "./model.ts";
import type { World } from "./world.ts";

/** What an agent is asked to do. */
export interface Order {
  /** Routes by name, each with a multiple of its least amount. A plan pays them all, and any other order has one. */
  payments: { route: string; times: number }[];
  plan?: boolean;
  /** How many callers ask for it at once, under one idempotency key. By default, one. */
  callers?: number;
  queue?: boolean;
  /** A person cancels it after so many ticks. With 0 that races with `execute`. */
  cancelAfter?: number;
  /** It is asked for again once it has been answered. */
  rerun?: boolean;
}

export interface Payment {
  route: Route;
  to: string;
  units: bigint;
  operationIds: Set<string>;
  told: Claim[];
}

export const unitsOf = (route: Route, times: number): bigint => route.units * BigInt(route.fixedPrice ? 1 : times);

/** An agent that is refused, or meets an outage, comes back this often. */
const TRIES = 6;
const PAUSE_MS = 10_000;
const CLAIMS: Partial<Record<string, string>> = { paid: "all", unpaid: "none" };

/** One order, as its callers put it to the engine, and all that they were told. */
export class Job {
  readonly payments: Payment[];
  /** The operations and plans that a person cancelled, and the intents that the engine said were withdrawn. */
  readonly cancelled = new Set<string>();
  readonly withdrawn = new Set<string>();
  /** Why it last did not start. */
  refusal: string | undefined;
  report: BaseReport | undefined;
  private cancelling: Promise<void> | undefined;

  constructor(
    private readonly world: World,
    readonly key: string,
    readonly order: Order,
  ) {
    const routes = world.chains.flatMap((chain) => chain.routes);
    this.payments = order.payments.map(({ route: name, times }) => {
      const route = routes.find((it) => it.name === name);
      if (!route) throw new Error(`There is no route "${name}". There are: ${routes.map((it) => it.name).join(", ")}.`);
      return { route, to: route.newPayee(), units: unitsOf(route, times), operationIds: new Set(), told: [] };
    });
  }

  async run(): Promise<void> {
    await Promise.all(Array.from({ length: this.order.callers ?? 1 }, () => this.call()));
    await this.cancelling;
    if (this.order.rerun) await this.call();
  }

  /** Takes note of an answer about this order. */
  hear(report: BaseReport): void {
    const rows = (report as Partial<PaymentsReport>).payments;
    for (const [index, { operationIds, told }] of this.payments.entries()) {
      const row = rows?.[index];
      const id = row ? row.operationId : report.operationId;
      if (id) operationIds.add(id);
      if (row?.state === "paid") told.push({ moved: "all", txIds: [row.txId ?? ""] });
      if (!row && report.nextCheck === null) told.push({ moved: report.moved, txIds: report.txIds });
    }
    this.report = report;
  }

  /** Only a plan's last run has the last word, since a rerun pays the rows that an earlier one left unpaid. */
  hearLast(plan: BaseReport & PaymentsReport): void {
    for (const [index, { state, txId }] of plan.payments.entries())
      this.payments[index]?.told.push({ moved: CLAIMS[state] ?? "unknown", txIds: [txId ?? ""] });
  }

  private request(): { action: string; input: object } {
    const [{ route, to, units }] = this.payments as [Payment];
    if (!this.order.plan) return route.request(to, units);
    const payments = this.payments.map((it) => ({
      ...{ ...it.route.inPlan, to: it.to },
      amount: Big(`${it.units}e-${it.route.asset.decimals}`).toFixed(),
    }));
    return { action: "payments.send", input: { payments } };
  }

  private async call(): Promise<void> {
    const { world, order } = this;
    const { action, input } = this.request();
    for (let tries = 1; ; tries++) {
      try {
        const report = await world.ask(async (engine) => {
          const intent = await engine.prepare(action, { ...input, idempotency_key: this.key });
          world.shown.push(JSON.stringify(intent));
          if (order.cancelAfter !== undefined) this.cancelling ??= this.cancel(intent.intent_id, order.cancelAfter);
          return engine.execute({ intent_id: intent.intent_id }, { queue: order.queue });
        });
        this.hear(report);
        return;
      } catch (error) {
        if (!(error instanceof EngineError)) throw error;
        this.refusal = error.message;
        const isCapped = error.refusals?.some(({ rule }) => rule === "max_per_day");
        if (isCapped || error.code === "approval_denied" || (tries >= TRIES && !world.faulty)) return;
        await world.pass(PAUSE_MS);
      }
    }
  }

  private async cancel(intentId: string, ticks: number): Promise<void> {
    for (let tick = 0; tick < ticks; tick++) await this.world.pass(1);
    try {
      const { result, operation } = await this.world.ask((engine) => engine.cancel(intentId));
      if (result === "withdrawn") this.withdrawn.add(intentId);
      if (!operation) return;
      this.cancelled.add(operation.operationId);
      this.hear(operation);
    } catch (error) {
      if (!(error instanceof EngineError)) throw error;
    }
  }
}
