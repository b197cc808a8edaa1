import { setMaxListeners } from "node:events";
import { resolve } from "node:path";
import { EngineError, messageOf } from "../../common/errors.ts";
import { Webhook, webhookOf } from "../../core/events/webhook.ts";
import type { Policy } from "../../core/policy/schema.ts";
import { Engine, type AnyEngine } from "../../engine.ts";
import { packsOf, stpAmong } from "../../packs.ts";
import { namesWallet } from "../../packs/stp/config/settings.ts";
import type { Setup } from "../../setup.ts";
import type { StateId } from "../../store/owner.ts";
import type { Database } from "../../store/postgres/database.ts";
import { idOf } from "../../store/postgres/state-key.ts";
import { loggable, type Log } from "./log.ts";
import type { Metrics } from "./metrics.ts";

/** A wallet's or an account's packs, services and policy, as `createEngine` takes them. `env` is empty unless it is given. */
export type WalletConfiguration = Pick<
  Setup,
  "env" | "cwd" | "wallet" | "services" | "packs" | "actions" | "prices" | "webhook"
> & {
  policy?: Setup["policy"] | Record<string, unknown>;
  /** Stands in for a policy file that breaks before this worker's first job on it. */
  policyAtStart?: Policy;
};

export interface JobRunnerOptions {
  database: Database;
  configure: (id: StateId) => Promise<WalletConfiguration | undefined> | WalletConfiguration | undefined;
  log: Log;
  metrics: Metrics;
  signal: AbortSignal;
}

/** The options that open this state and no other. With no wallet, the STP pack would take the embedded devnet's. */
function optionsFor(
  id: StateId,
  { env = {}, cwd, policy, wallet, services, packs, actions, prices, webhook }: WalletConfiguration,
): Setup {
  const options = { env, cwd, policy: policy as Setup["policy"], wallet, services, packs, actions, prices, webhook };
  const hasStp = !!stpAmong(packsOf({ packs }));
  if ("address" in id && hasStp && namesWallet(options))
    return { ...options, env: { ...env, STP_WALLET_ADDRESS: id.address } };
  if ("account" in id && !hasStp) return { ...options, account: id.account };
  const [lack, name] = "address" in id ? ["how to reach the wallet", id.address] : ["the account's packs", id.account];
  throw new EngineError(
    "not_configured",
    `This worker is not told ${lack}. Configure it, or run: stp database retire ${name}`,
  );
}

/** Does each piece of work on an engine of its own, so that a wallet with nothing due costs a worker next to nothing. */
export class JobRunner {
  /** By the file's path. */
  private readonly goodPolicies = new Map<string, Policy>();
  /** By wallet. A receiver may take longer to answer than a job lasts, and no job may wait for it. */
  private readonly deliverers = new Map<string, Promise<Webhook>>();

  constructor(private readonly options: JobRunnerOptions) {
    setMaxListeners(0, options.signal);
  }

  /** A slip in a policy file stops ordinary sends, but must not stop the watching, or a penalty. */
  private async open(options: Setup, policyAtStart: Policy | undefined): Promise<AnyEngine> {
    if (typeof options.policy !== "string") return Engine.open(options);
    const path = resolve(options.cwd ?? "", options.policy);
    try {
      const engine = await Engine.open(options);
      this.goodPolicies.set(path, { ...engine.core.policy().file, broken: undefined });
      return engine;
    } catch (error) {
      const good = this.goodPolicies.get(path) ?? policyAtStart;
      if (!good || !(error instanceof EngineError) || error.code === "error") throw error;
      const broken = { ...good, broken: messageOf(error) };
      const engine = await Engine.open({ ...options, policy: () => broken });
      this.options.log.error({ error: loggable(error) }, "policy broken");
      return engine;
    }
  }

  private countOutcomes(wallet: string, engine: AnyEngine): void {
    const { log, metrics } = this.options;
    const outcomes = new Map<string, string>();
    engine.on("progress", ({ operationId: operation, outcome, action, moved, txIds }) => {
      // The first report is the operation as it was found.
      const before = outcomes.get(operation) ?? outcome;
      outcomes.set(operation, outcome);
      if (outcome === before || outcome === "pending") return;
      metrics.countOutcome({ outcome, action, network: idOf(wallet).network });
      const fields = { wallet, operation, action, outcome, moved, txIds };
      log[outcome === "confirmed" ? "info" : "warn"](fields, "operation outcome");
    });
  }

  private delivererFor(key: string, options: Setup): Promise<Webhook> | undefined {
    const target = this.options.signal.aborted ? undefined : webhookOf(options);
    if (target && !this.deliverers.has(key)) {
      const webhook = new Webhook(target, this.options.database.store(idOf(key)));
      this.deliverers.set(
        key,
        webhook.start().then(() => webhook),
      );
    }
    return this.deliverers.get(key);
  }

  async close(): Promise<void> {
    await Promise.all([...this.deliverers.values()].map(async (webhook) => (await webhook).close()));
  }

  /** `undefined` when the worker is stopping, which `work` must notice by itself. */
  async run<T>(key: string, options: Setup, work: (engine: AnyEngine) => Promise<T>): Promise<T | undefined> {
    const { database, configure, signal } = this.options;
    const id = idOf(key);
    const configured = (await configure(id)) ?? {};
    const all = { ...optionsFor(id, configured), database, ...options, resume: false, watch: false };
    const engine = await this.open({ ...all, deliverer: await this.delivererFor(key, all) }, configured.policyAtStart);
    if (engine.core.policy().file.network !== id.network) {
      await engine.close();
      throw new EngineError("not_configured", `The policy must be for ${id.network}, on which ${key} is enrolled.`);
    }
    this.countOutcomes(key, engine);
    try {
      return signal.aborted ? undefined : await work(engine);
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    } finally {
      await engine.close();
    }
  }
}
