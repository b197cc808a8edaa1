import { setImmediate, setTimeout } from "node:timers/promises";
import Big from "big.js";
import { messageOf } from "../../common/errors.ts";
import { Engine, type AnyEngine } from "../../engine.ts";
import type { Setup } from "../../setup.ts";
import type { Store } from "../../store/store.ts";
import { FaultInjector, InjectedFailure } from "../stp/simulation/fault-injector.ts";
import { Violation } from "../stp/simulation/world.ts";
import type { Chain } from "./chain.ts";
import { VirtualClock } from "./clock.ts";
import type { Asset, Fault, Step } from "./model.ts";

/** A fault, by its name, that strikes at the first step from this one on that it fits. */
export interface Strike {
  step: number;
  fault: string;
}

export interface WorldOptions {
  strikes: Strike[];
  caps: [Asset, bigint][];
  /** Whether several calls are under way at once. */
  concurrent: boolean;
  /** Changes the options of each engine that is opened. */
  configure?: (options: Setup) => Setup;
}

/** The least time that a tick takes. */
const TICK_MS = 2_000;
const HEALS_AFTER_TICKS = 3;
/** Far more than any operation needs once the faults have healed. */
const TICKS_MAX = 300;
/** In real time: how long the engine may neither call, write nor wait on its clock. */
const SILENCE_MS_MAX = 120_000;
const IDLE_MS = 60;
const WRITES = ["put", "delete", "archive", "append"] as const;
const EVENTS = ["finished", "needs_operator", "stalled", "alarm", "halt"] as const;

/** A crash anywhere else leaves the store and the chains as one of these does. */
const AT_A_WRITE: Record<string, Partial<Pick<FaultInjector, "dead" | "writeFault">>> = {
  "crash before the write": { dead: true },
  "crash after the write": { writeFault: { kind: "crash", writes: 0 } },
  "failed write": { writeFault: { kind: "failed_write", writes: 0 } },
};
export const STORE_FAULTS = Object.keys(AT_A_WRITE);

const textOf = (value: unknown): string =>
  JSON.stringify(value ?? null, (_, it: unknown) =>
    typeof it === "bigint" ? String(it) : it instanceof Error ? [it.message, Object.entries(it)] : it,
  );

/** One engine with one store on some chains, in time that the run drives, with the faults that are to strike. */
export class World {
  readonly clock: VirtualClock;
  readonly injector: FaultInjector;
  readonly faults: Fault[];
  readonly steps: Step[] = [];
  readonly struck: { fault: Fault; at: Step; step: number }[] = [];
  /** Every answer, error and event. */
  readonly shown: string[] = [];
  crashes = 0;
  private engine: AnyEngine | undefined;
  private setup: Setup = {};
  private restarting: Promise<void> | undefined;
  private due: Strike[] = [];
  private counting = false;
  private abandoned = false;
  private lastStep: Step | undefined;
  private ticks = 0;
  /** Unless a devnet keeps the time. */
  private time = Date.now();
  private healAt = Infinity;
  private activeAt = performance.now();

  constructor(
    readonly chains: Chain[],
    private readonly options: WorldOptions,
  ) {
    this.clock = new VirtualClock(
      { now: chains.find(({ now }) => now)?.now ?? (() => this.time) },
      { skewMs: 0, bootedAt: 0 },
    );
    this.injector = new FaultInjector(() => this.clock.now());
    const atWrites = Object.entries(AT_A_WRITE).map(([name, state]): Fault => ({
      ...{ name, fits: ({ kind }) => kind === "write" },
      strike: () => void Object.assign(this.injector, structuredClone(state)),
    }));
    this.faults = [...atWrites, ...chains.flatMap(({ faults }) => faults)];
  }

  /** Whether a fault is in force. */
  get faulty(): boolean {
    return this.healAt < Infinity;
  }

  async open(): Promise<void> {
    const parts = [];
    for (const chain of this.chains)
      parts.push(await chain.begin({ step: (it) => this.step(it), injector: this.injector }));
    const policy = Object.assign(
      { schema: "stp.policy/v1", intent_ttl_s: 86_400 },
      ...parts.map((it) => it.policy),
    ) as object;
    this.setup = {
      packs: parts.flatMap(({ packs }) => packs),
      env: Object.assign({}, ...parts.map(({ env }) => env)) as Setup["env"],
      services: parts.find(({ services }) => services)?.services,
      ...{ policy: policy as Setup["policy"], clock: this.clock, watch: false },
    };
    await this.restart();
  }

  /** Steps are counted, and faults strike, from here until `disarm`. */
  arm(): void {
    [this.counting, this.due] = [true, [...this.options.strikes]];
  }

  async disarm(): Promise<void> {
    this.requireRunning();
    this.counting = false;
    await this.heal();
  }

  /** The owner takes the caps out of the policy. */
  liftCaps(): Promise<void> {
    this.options.caps = [];
    return this.restart();
  }

  /** Asks the engine, and asks again after each crash or failed write, as an agent that is restarted would. */
  async ask<T>(question: (engine: AnyEngine) => Promise<T>): Promise<T> {
    for (;;) {
      await this.restarting;
      const engine = this.engine as AnyEngine;
      const [answer] = await Promise.allSettled([question(engine)]);
      this.shown.push(textOf(answer));
      if (engine !== this.engine) continue;
      if (this.injector.dead) await this.restart();
      else if (answer.status === "fulfilled") return answer.value;
      else if (!messageOf(answer.reason).includes("the disk is full")) throw answer.reason;
    }
  }

  pass(ms: number): Promise<void> {
    return this.clock.pass(ms);
  }

  /** Makes blocks and lets time pass whenever the engine waits, until `work` is done. */
  async during<T>(work: Promise<T>): Promise<T> {
    const state = { done: false };
    const ended = Promise.allSettled([work]).then(() => (state.done = true));
    for (let calm = 0; !state.done;) {
      this.requireRunning();
      if (this.clock.nextAt === Infinity) {
        const waits = new Promise((resolve) => (this.clock.onWait = () => resolve(true)));
        if (await Promise.race([waits, ended, setTimeout(IDLE_MS, false)])) continue;
        if (performance.now() - this.activeAt > SILENCE_MS_MAX)
          throw new Violation("there is no way out: the engine hangs");
        for (const chain of this.chains) await chain.idle?.();
        continue;
      }
      await this.untilQuiet();
      if (this.clock.nextAt === Infinity) continue;
      calm = this.faulty ? 0 : calm + 1;
      if (calm > TICKS_MAX) throw new Violation(`there is no way out: ${await this.unfinished()}`);
      await this.tick();
    }
    return work;
  }

  async close(): Promise<void> {
    this.requireRunning();
    this.counting = false;
    await this.restarting?.catch(() => undefined);
    await this.engine?.close();
    await this.heal();
  }

  /** What a run that hangs was last seen to do. */
  describeActivity(): string {
    const silent = Math.round((performance.now() - this.activeAt) / 1000);
    const state = this.restarting ? "restarting" : this.clock.nextAt < Infinity ? "waiting on its clock" : "open";
    return `with ${this.ticks} ticks made and the engine ${state}; its last step was ${this.lastStep?.name ?? "none"}, ${silent} s ago`;
  }

  /** Ends a run that hangs, without waiting for its engine: that can no longer write, call or be restarted. */
  abandon(): void {
    this.abandoned = this.injector.dead = true;
  }

  private async unfinished(): Promise<string> {
    const open = (await this.engine?.list())?.find(({ nextCheck }) => nextCheck !== null);
    return `${open?.action} neither ends nor asks for a person (${open?.nextCheck})`;
  }

  /** One operation may wait while another is in a call, and gets a moment to end it. */
  private async untilQuiet(): Promise<void> {
    await setImmediate();
    for (let turns = 0, seen = 0; this.options.concurrent && turns < 10 && seen !== this.activeAt; turns++) {
      seen = this.activeAt;
      await setTimeout(4);
    }
  }

  private requireRunning(): void {
    if (this.abandoned) throw new Error("the run was abandoned");
  }

  private async tick(): Promise<void> {
    const ms = Math.max(TICK_MS, this.clock.nextAt - this.clock.now());
    await this.strikeAt({ kind: "tick", name: "tick" });
    await Promise.all(this.chains.map((chain) => chain.tick(ms)));
    if (++this.ticks >= this.healAt) await this.heal();
    this.time += ms;
    this.clock.endDueWaits();
  }

  private async heal(): Promise<void> {
    this.healAt = Infinity;
    this.injector.end();
    await Promise.all(this.chains.map((chain) => chain.heal()));
  }

  private async strikeAt(at: Step): Promise<void> {
    [this.activeAt, this.lastStep] = [performance.now(), at];
    if (!this.counting) return;
    const step = this.steps.push(at) - 1;
    const striking = this.due.flatMap((strike) => {
      const fault = this.faults.find(({ name }) => name === strike.fault);
      return strike.step <= step && fault?.fits(at) ? { strike, fault } : [];
    });
    this.due = this.due.filter((it) => !striking.some(({ strike }) => strike === it));
    for (const { fault } of striking) {
      this.struck.push({ fault, at, step });
      this.healAt = Math.max(this.faulty ? this.healAt : 0, this.ticks + (fault.ticks ?? HEALS_AFTER_TICKS));
      await fault.strike(at);
    }
  }

  private async step(at: Step): Promise<void> {
    if (!this.injector.dead) await this.strikeAt(at);
    if (this.injector.dead) throw new InjectedFailure("the process is dead");
  }

  /** A transaction is a step if it writes. */
  private stepping(store: Store): Store {
    return {
      ...store,
      transact: (work) =>
        store.transact(async (tx) => {
          const used = { toWrite: false };
          const noting = (name: (typeof WRITES)[number]): [string, unknown] => [
            name,
            (...args: unknown[]): void => {
              used.toWrite = true;
              (tx[name] as (...given: unknown[]) => void)(...args);
            },
          ];
          const value = await work({ ...tx, ...Object.fromEntries(WRITES.map(noting)) });
          if (used.toWrite) await this.step({ kind: "write", name: "write" });
          return value;
        }),
    };
  }

  /** Replaces the engine, once, however many of its callers notice that it has died. */
  private restart(): Promise<void> {
    return (this.restarting ??= this.reopen().finally(() => (this.restarting = undefined)));
  }

  private async reopen(): Promise<void> {
    const { injector, options } = this;
    const caps = options.caps.map(([{ name, decimals }, units]) => [name, Big(`${units}e-${decimals}`).toFixed()]);
    const policy = { ...(this.setup.policy as object), max_per_day: Object.fromEntries(caps) as object };
    const old = this.engine;
    this.engine = undefined;
    await old?.close();
    for (;;) {
      this.requireRunning();
      if (injector.dead) this.crashes++;
      injector.dead = false;
      const setup = { ...this.setup, policy: policy as Setup["policy"], store: this.stepping(injector.newStore()) };
      try {
        this.engine = await Engine.open(options.configure?.(setup) ?? setup);
        for (const event of EVENTS) this.engine.on(event, (...values: unknown[]) => this.shown.push(textOf(values)));
        return;
      } catch (error) {
        if (!/process is dead|disk is full/.test(messageOf(error))) throw error;
      }
    }
  }
}
