import { WATCH_INTERVAL_POLLS } from "../../../../machines/stp/rules/timing.ts";
import { devnetServices } from "../../../packs/stp/config/embedded.ts";
import type { Services } from "../../../packs/stp/config/services.ts";
import { createDevnet, type Devnet, type DevnetSnapshot, type Withheld } from "../devnet/index.ts";
import { createEngine, type Engine } from "../../../engine.ts";
import type { Clock } from "../../../runtime/clock.ts";
import { Overcharger } from "./overcharger.ts";
import { channelFitToUse, passIsFresh, type Cap } from "./invariants.ts";
import { emptyWallet, fundWallet } from "./initial-coins.ts";
import { FaultInjector, type Disk } from "./fault-injector.ts";
import { VirtualClock, type HostClock } from "../../simulation/clock.ts";
import type { WorldConfig } from "./config.ts";

/** All that is needed to make a copy of a world and go on from there. */
export interface WorldSnapshot {
  config: WorldConfig;
  state: DevnetSnapshot;
  disk: Disk;
  host: HostClock;
}

export class Violation extends Error {}

export function assertInvariants(...violations: (string | null)[]): void {
  const violation = violations.find((it) => it !== null);
  if (violation) throw new Violation(violation);
}

export const L1_BLOCK_MS = 20_000;
export const CSV_DELAY = 48;
/** A request may be delayed by less than this and still be within the engine's assumption. */
export const SETTLE_MS = 60_000;
export const STALE_MS = 3_600_000;
export const INTENT_TTL_MS = 300_000;
export const TIMING = { request_timeout_s: 10, settle_s: SETTLE_MS / 1000, poll_s: 20, stale_s: STALE_MS / 1000 };
/** The pause between two polls of the watcher. */
export const WATCH_INTERVAL_MS = WATCH_INTERVAL_POLLS * TIMING.poll_s * 1000;
/** A gate's pass lasts as long as a request may take. */
const PASS_MS = TIMING.request_timeout_s * 1000;
const OTHER_FEES = {
  manageFee: 15_000,
  mortgageFee: 2_000,
  minReserveSats: 3_000,
  commitmentFee: 14_000,
  splicingOutFee: 3_500,
};
/** Far more waits than the longest operation needs, which is seven days of them. */
const SLEEPS_MAX = 20_000;

/** Whether the Core Node is to sign a new state of a channel that exists. A force close and the recoveries have gates of their own. */
function needsFitChannel(
  path: string,
  { op = path, mode, force }: { op?: string; mode?: string; force?: unknown },
): boolean {
  return op.endsWith("close") ? mode !== "force" && !force : /splicing|lock|expand/.test(op);
}

/** By the contract's name for a call, or a transcend node's path. */
export const MOVES_VALUE = /splicing|lock|expand|open$|close$|send/;
const CLAIMS = /punish|sweep/;

const limitsOf = (caps: Cap[], kind: "perOperation" | "perDay"): Record<string, string> =>
  Object.fromEntries(caps.flatMap((cap) => (cap[kind] === undefined ? [] : [[cap.asset, cap[kind]]])));

export const GENESIS_SATS = 1_000_000;
const genesis = new Map<string, Promise<DevnetSnapshot>>();

export async function firstState(withChannel: boolean, otherFees: boolean, emptied: boolean): Promise<DevnetSnapshot> {
  const fees = otherFees ? OTHER_FEES : {};
  const devnet = await createDevnet({ seed: 1, l1BlockMs: L1_BLOCK_MS, l2BlockMs: 3_000, csvDelay: CSV_DELAY, fees });
  const carrierSats = Number((await devnet.ledger()).l1[devnet.address]) - GENESIS_SATS;
  await devnet.fund({ layer: "btc_l1", amount: "5000000" });
  const steps = [
    { op: "stp.open", amount_sats: "400000" },
    { op: "stp.unlock", asset: "::", amount: "60000" },
  ];
  for (const step of withChannel ? steps : []) {
    await devnet.request("wallet", "/", { ...step, chain: "devnet" });
    await devnet.advance(5 * L1_BLOCK_MS);
  }
  if (emptied) await emptyWallet(devnet, carrierSats);
  return { ...(await devnet.snapshot()), requests: [], madeFor: {} };
}

/** A real engine on a devnet in virtual time, with everything that can go wrong between them. */
export class SimulatedWorld {
  readonly faults: FaultInjector;
  readonly overcharger: Overcharger;
  readonly clock: VirtualClock;
  /** Goes on each request that the engine sends, so that the ledger says whose it was. */
  tag = "";
  /**
   * The tag for a penalty or a sweep. The watcher sends those during other operations, which must not be charged with
   * them.
   */
  claimTag: string | null = null;
  /**
   * The first violation found during a call to the wallet. It is not thrown there, because the engine would catch it as
   * the wallet's own error.
   */
  violation: string | null = null;
  /** Called just before each value-moving request reaches the wallet. */
  beforeRequest: (() => Promise<void>) | null = null;
  /**
   * When the last breach began. A gate that passed before then could not have seen it, so a request at that instant is
   * not checked.
   */
  breachedAt = -Infinity;
  /** When the watcher last ended a poll, or began to watch. */
  polledAt = 0;
  engine!: Engine;
  private open = false;
  private walletReadAt = 0;
  private watcher: { stop: AbortController; ended: Promise<unknown> } | null = null;

  private constructor(
    readonly config: WorldConfig,
    readonly devnet: Devnet,
    { disk, host }: Partial<WorldSnapshot> = {},
  ) {
    this.faults = new FaultInjector(() => devnet.now(), disk);
    this.overcharger = new Overcharger(config);
    this.clock = new VirtualClock(devnet, host && { ...host });
  }

  static async create(config: WorldConfig): Promise<SimulatedWorld> {
    const { dialect, signed, startsWithChannel, otherFees = false, initialCoins } = config;
    const key = `${startsWithChannel} ${otherFees} ${!initialCoins}`;
    const first = genesis.get(key) ?? firstState(startsWithChannel, otherFees, !!initialCoins);
    genesis.set(key, first);
    // Without its commitments, a transcend node gives no evidence of them at all.
    const unsigned: Withheld[] = dialect === "transcend" ? [] : ["commitment_hex"];
    const withhold: Withheld[] = signed ? [] : [...unsigned, "raw_signatures", "finished_reservations"];
    const world = new SimulatedWorld(config, await createDevnet({ from: await first, dialect, withhold }));
    if (initialCoins) await fundWallet(world.devnet, initialCoins);
    await world.restart();
    return world;
  }

  static async from(snapshot: WorldSnapshot): Promise<SimulatedWorld> {
    const world = new SimulatedWorld(snapshot.config, await createDevnet({ from: snapshot.state }), snapshot);
    await world.restart();
    return world;
  }

  /**
   * A copy for a walk. It leaves out the faults that are armed and have not fired, and the caps, which the owner could
   * lift.
   */
  async snapshot(): Promise<WorldSnapshot> {
    // The engine may run between the two copies. Copying the disk first leaves the store behind the devnet, as a crash
    // does, and never ahead of it.
    const disk = this.faults.copyDisk();
    const state = await this.devnet.snapshot();
    Object.assign(state.faults, { messages: [], evictNextMs: null, replaceNext: false, brc20Residue: false });
    return { config: { ...this.config, caps: [] }, state, disk, host: { ...this.clock.host } };
  }

  async close(): Promise<void> {
    if (!this.open) return;
    this.open = false;
    await this.engine.close();
  }

  /** Starts a new engine on the same state, as after a crash. */
  async restart(): Promise<void> {
    await this.close();
    this.faults.dead = false;
    const real = this.config.dialect !== "contract";
    const { coreNode, ...services } = this.faults.wrapServices(this.services(real));
    this.engine = await createEngine({
      watch: false,
      env: { STP_WALLET_ADDRESS: this.devnet.address },
      policy: {
        schema: "stp.policy/v1",
        timing: TIMING,
        intent_ttl_s: INTENT_TTL_MS / 1000,
        csv_delay: { min: CSV_DELAY },
        max_per_operation: limitsOf(this.config.caps, "perOperation"),
        max_per_day: limitsOf(this.config.caps, "perDay"),
        waive: real ? ["state_backup", "peer_state"] : [],
      },
      services: { ...services, coreNode: coreNode && this.overcharger.wrapCoreNode(coreNode, () => this.tag) },
      store: this.faults.newStore(),
      clock: this.boundedClock(),
      resume: false,
    });
    this.open = true;
    if (this.watcher) this.watch();
  }

  /** Runs what `stp watch` runs, in this engine and in each that follows it. */
  startWatching(claimTag: string): void {
    this.claimTag = claimTag;
    this.watch();
  }

  async stopWatching(): Promise<void> {
    const { watcher } = this;
    this.watcher = null;
    watcher?.stop.abort();
    await watcher?.ended;
  }

  stepClock(ms: number): void {
    this.clock.step(ms);
    // A real engine notices a change of date within a second, on a timer. No real time passes here, so its clock is
    // read for it.
    if (this.open) this.engine.core.clock.now();
  }

  /** Ends the devnet's faults and the machine's. */
  async heal(): Promise<void> {
    this.faults.end();
    this.overcharger.extraRate = 0;
    await this.devnet.heal();
  }

  private watch(): void {
    this.polledAt = this.devnet.now();
    const stop = new AbortController();
    const ended = this.engine.watch({ signal: stop.signal }).catch((error: unknown) => {
      this.violation ??= `the watcher ended: ${String(error)}`;
    });
    this.watcher = { stop, ended };
  }

  private services(real: boolean): Services {
    const { wallet, coreNode, ...rest } = devnetServices(this.devnet, () => 60_000);
    const checked: Services["wallet"] = async (path, body) => {
      const { op = path } = (body ?? {}) as { op?: string };
      const tagged = body && { ...body, tag: (CLAIMS.test(op) ? this.claimTag : null) ?? this.tag };
      if (!body || !MOVES_VALUE.test(op)) {
        this.walletReadAt = this.devnet.now();
        return wallet(path, tagged);
      }
      this.violation ??= passIsFresh(this.devnet.now() - this.walletReadAt, PASS_MS);
      if (needsFitChannel(path, body) && this.devnet.now() > this.breachedAt)
        this.violation ??= channelFitToUse({ channel: await this.devnet.channel() }, !real);
      await this.beforeRequest?.();
      return wallet(path, this.overcharger.raiseFeeRate(tagged as object, this.tag)).finally(() =>
        this.faults.noteRequest(),
      );
    };
    return { ...rest, wallet: checked, coreNode: real ? undefined : coreNode };
  }

  private boundedClock(): Clock {
    const { clock } = this;
    return {
      now: () => clock.now(),
      uptime: () => clock.uptime(),
      // Only the watcher calls this, after each poll, so the call shows when it last polled.
      idleUntil: (at, signal) => {
        this.polledAt = this.devnet.now();
        return clock.idleUntil(at, signal);
      },
      sleepUntil: (at, signal) =>
        clock.sleeps < SLEEPS_MAX
          ? clock.sleepUntil(at, signal)
          : Promise.reject(new Error((this.violation ??= "an operation neither ends nor asks for a person"))),
    };
  }
}
