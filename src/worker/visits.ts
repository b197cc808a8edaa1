import { setMaxListeners } from "node:events";
import { resolve } from "node:path";
import { z } from "zod";
import type { Policy } from "../actions/policy.ts";
import { variablesOf, walletNamedBy } from "../config/settings.ts";
import { createEngine, deskOf, operationsOf, type Engine, type EngineOptions } from "../engine.ts";
import { EngineError, messageOf } from "../errors.ts";
import { command, statement } from "../postgres/connection.ts";
import { internalsOf, type Database } from "../postgres/database.ts";
import { walletOf, type WalletId } from "../postgres/wallet-id.ts";
import { runs } from "../runtime/records.ts";
import { loggable, type Log } from "./log.ts";
import { lastLook, look, noteLook } from "./look.ts";
import type { Metrics } from "./metrics.ts";

/** How a wallet is reached, and its policy, as `createEngine` takes them. `env` is empty unless it is given. */
export type WalletConfiguration = Pick<
  EngineOptions,
  "env" | "cwd" | "policy" | "wallet" | "services" | "actions" | "prices"
> & {
  /** Stands in for a policy file that breaks before this worker's first job on it. */
  policyAtStart?: Policy;
};

export interface VisitOptions {
  database: Database;
  configure: (wallet: WalletId) => Promise<WalletConfiguration | undefined> | WalletConfiguration | undefined;
  log: Log;
  metrics: Metrics;
  signal: AbortSignal;
}

const jobSchema = z.object({ format: z.literal("stp.job/v1"), wallet: z.string(), operation: z.string().nullable() });

const WAKE = command("wake", "select stp.wake($1, $2, now() + $3 * interval '1 ms')");
const OWED = statement(
  "owed",
  "select from stp.live join stp.enrolled using (wallet) where wallet = $1 and name = $2 and key = $3",
  z.unknown(),
);

/** A shorter wait is slept through, since giving an operation up and taking it again costs three commits. */
const PARK_AFTER_MS = 2_000;

/** Does each job on an engine of its own, so that a wallet with nothing due costs a worker nothing. */
export class Visits {
  private readonly underWay = new Set<string>();
  /** By the file's path. */
  private readonly goodPolicies = new Map<string, Policy>();
  private readonly internals: ReturnType<typeof internalsOf>;

  constructor(private readonly options: VisitOptions) {
    this.internals = internalsOf(options.database);
    setMaxListeners(0, options.signal);
  }

  /** Never rejects: a job that breaks is scheduled again, here or by the sweep. */
  async handle(payload: unknown): Promise<void> {
    const { connection, presence } = this.internals;
    const job = jobSchema.safeParse(payload).data;
    if (!job) {
      this.options.log.warn({}, "job of an unknown format dropped");
      return;
    }
    const { wallet, operation } = job;
    const key = `${wallet} ${operation ?? ""}`;
    if (this.underWay.has(key)) return;
    this.underWay.add(key);
    try {
      await (operation === null ? this.watch(wallet) : this.drive(wallet, operation));
    } catch (error) {
      this.options.log.error(
        { wallet, operation, error: loggable(error) },
        operation ? "operation halted" : "look failed",
      );
      const again =
        operation === null
          ? noteLook(connection, wallet, null, presence.leaseMs)
          : connection.query(WAKE, [wallet, operation, presence.leaseMs]);
      await again.catch(() => undefined);
    } finally {
      this.underWay.delete(key);
    }
  }

  /** Releasing the lease schedules the next visit, so only an operation that could not be had needs one here. */
  private async drive(wallet: string, operation: string): Promise<void> {
    const { connection, presence } = this.internals;
    const { signal } = this.options;
    if ((await connection.query(OWED, [wallet, runs.name, operation])).length === 0) return;
    const driven = await this.visit(wallet, { parkAfterMs: PARK_AFTER_MS }, async (engine) => {
      return (await operationsOf(engine).drive(operation, { type: "RECHECK" }))?.rested;
    });
    if (!driven) await connection.query(WAKE, [wallet, operation, signal.aborted ? 0 : presence.leaseMs / 3]);
  }

  private async watch(wallet: string): Promise<void> {
    const { connection } = this.internals;
    const { log, signal } = this.options;
    const enrolled = await lastLook(connection, wallet);
    if (!enrolled) return;
    const looked = await this.visit(wallet, { handOff: true }, (engine) =>
      look(engine, { wallet, ...enrolled, signal, log }),
    );
    if (looked) await noteLook(connection, wallet, looked.look, looked.pauseMs);
    else await connection.query(WAKE, [wallet, null, 0]);
  }

  /** A slip in a policy file stops ordinary sends, but must not stop the watching, or a penalty. */
  private async open(options: EngineOptions, policyAtStart: Policy | undefined): Promise<Engine> {
    if (typeof options.policy !== "string") return createEngine(options);
    const path = resolve(options.cwd ?? "", options.policy);
    try {
      const engine = await createEngine(options);
      this.goodPolicies.set(path, { ...deskOf(engine).context.policy(), broken: undefined });
      return engine;
    } catch (error) {
      const good = this.goodPolicies.get(path) ?? policyAtStart;
      if (!good || !(error instanceof EngineError) || error.code === "error") throw error;
      const broken = { ...good, broken: messageOf(error) };
      const engine = await createEngine({ ...options, policy: () => broken });
      this.options.log.error({ error: loggable(error) }, "policy broken");
      return engine;
    }
  }

  private countOutcomes(wallet: string, engine: Engine): void {
    const { log, metrics } = this.options;
    const outcomes = new Map<string, string>();
    engine.on("progress", ({ operationId: operation, outcome, action, moved, txIds }) => {
      // The first report is the operation as it was found.
      const before = outcomes.get(operation) ?? outcome;
      outcomes.set(operation, outcome);
      if (outcome === before || outcome === "pending") return;
      metrics.countOutcome({ outcome, action, network: walletOf(wallet).network });
      const fields = { wallet, operation, action, outcome, moved, txIds };
      log[outcome === "confirmed" ? "info" : "warn"](fields, "operation outcome");
    });
  }

  /** `undefined` when the worker is stopping. */
  private async visit<T>(
    key: string,
    options: EngineOptions,
    work: (engine: Engine) => Promise<T>,
  ): Promise<T | undefined> {
    const { database, configure, signal } = this.options;
    const id = walletOf(key);
    const { env, cwd, policy, wallet, services, actions, prices, policyAtStart } = (await configure(id)) ?? {};
    if (!(services ?? wallet ?? walletNamedBy(variablesOf(env ?? {})))) {
      throw new EngineError(
        "not_configured",
        `This worker is not told how to reach the wallet. Configure it, or run: stp database retire ${id.address}`,
      );
    }
    const reach = { env: { ...env, STP_WALLET_ADDRESS: id.address }, cwd, policy, wallet, services, actions, prices };
    const engine = await this.open({ ...reach, ...options, database, resume: false }, policyAtStart);
    this.countOutcomes(key, engine);
    const close = (): void => void engine.close();
    signal.addEventListener("abort", close);
    try {
      return signal.aborted ? undefined : await work(engine);
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    } finally {
      signal.removeEventListener("abort", close);
      await engine.close();
    }
  }
}
