import { setImmediate } from "node:timers/promises";
import { devnetServices } from "../config/embedded.ts";
import type { Services } from "../config/services.ts";
import { createDevnet, type Devnet, type DevnetSnapshot, type DialectName, type Withheld } from "../devnet/index.ts";
import { createEngine, type Engine } from "../engine.ts";
import type { Clock } from "../runtime/clock.ts";
import { channelFitToUse, type Cap } from "./invariants.ts";
import { Trouble } from "./trouble.ts";

export interface Setting {
  dialect: DialectName;
  /** Whether commitments, signatures and finished reservations are shown. */
  signed: boolean;
  startsWithChannel: boolean;
  caps: Cap[];
}

export class Violation extends Error {}

export function hold(...findings: (string | null)[]): void {
  const finding = findings.find((it) => it !== null);
  if (finding) throw new Violation(finding);
}

export const L1_BLOCK_MS = 20_000;
export const CSV_DELAY = 12;
/** A request may be delayed by less than this and still be within the engine's assumption. */
export const SETTLE_MS = 60_000;
const TIMING = { request_timeout_s: 10, settle_s: SETTLE_MS / 1000, poll_s: 20, stale_s: 3600 };
/** Far more waits than the longest operation needs, which is seven days of them. */
const SLEEPS_MAX = 20_000;

/** Whether the Core Node is to sign a new state of a channel that exists. A force close and the recoveries have gates of their own. */
function needsFitChannel(
  path: string,
  { op = path, mode, force }: { op?: string; mode?: string; force?: unknown },
): boolean {
  return op.endsWith("close") ? mode !== "force" && !force : /splicing|lock|expand/.test(op);
}

const limitsOf = (caps: Cap[], kind: "perOperation" | "perDay"): Record<string, string> =>
  Object.fromEntries(caps.flatMap((cap) => (cap[kind] === undefined ? [] : [[cap.asset, cap[kind]]])));

const genesis = new Map<boolean, Promise<DevnetSnapshot>>();

async function firstState(withChannel: boolean): Promise<DevnetSnapshot> {
  const devnet = await createDevnet({ seed: 1, l1BlockMs: L1_BLOCK_MS, l2BlockMs: 3_000, csvDelay: CSV_DELAY });
  await devnet.fund({ layer: "btc_l1", amount: "5000000" });
  const steps = [
    { op: "stp.open", amount_sats: "400000" },
    { op: "stp.unlock", asset: "::", amount: "60000" },
  ];
  for (const step of withChannel ? steps : []) {
    await devnet.request("wallet", "/", { ...step, chain: "devnet" });
    await devnet.advance(5 * L1_BLOCK_MS);
  }
  return { ...(await devnet.snapshot()), requests: [] };
}

/** A real engine on a devnet in virtual time, with everything that can go wrong between them. */
export class Stage {
  readonly trouble = new Trouble();
  /** Goes on each request that the engine sends, so that the ledger says whose it was. */
  tag = "";
  /** How far the engine's clock is from the devnet's. */
  skewMs = 0;
  sleeps = 0;
  /** The first thing found wrong in mid-call, where an exception would pass for the wallet's own. */
  violation: string | null = null;
  engine!: Engine;

  private constructor(
    readonly setting: Setting,
    readonly devnet: Devnet,
  ) {}

  static async create(setting: Setting): Promise<Stage> {
    const { dialect, signed, startsWithChannel } = setting;
    const first = genesis.get(startsWithChannel) ?? firstState(startsWithChannel);
    genesis.set(startsWithChannel, first);
    // Without its commitments, a transcend node gives no evidence of them at all.
    const unsigned: Withheld[] = dialect === "transcend" ? [] : ["commitment_hex"];
    const withhold: Withheld[] = signed ? [] : [...unsigned, "raw_signatures", "finished_reservations"];
    const stage = new Stage(setting, await createDevnet({ from: await first, dialect, withhold }));
    await stage.restart();
    return stage;
  }

  /** Starts a new engine on the same state, as after a crash. */
  async restart(): Promise<void> {
    await (this.engine as Engine | undefined)?.close();
    this.trouble.dead = false;
    const real = this.setting.dialect !== "contract";
    this.engine = await createEngine({
      watch: false,
      env: { STP_WALLET_ADDRESS: this.devnet.address },
      policy: {
        schema: "stp.policy/v1",
        timing: TIMING,
        csv_delay: { min: CSV_DELAY },
        max_per_operation: limitsOf(this.setting.caps, "perOperation"),
        max_per_day: limitsOf(this.setting.caps, "perDay"),
        waive: real ? ["state_backup", "peer_state"] : [],
      },
      services: this.trouble.between(this.services(real)),
      store: this.trouble.newStore(),
      clock: this.clock(),
      resume: false,
    });
  }

  private services(real: boolean): Services {
    const { wallet, coreNode, ...rest } = devnetServices(this.devnet, () => 60_000);
    const checked: Services["wallet"] = async (path, body) => {
      if (!body) return wallet(path);
      if (needsFitChannel(path, body))
        this.violation ??= channelFitToUse({ channel: await this.devnet.channel() }, !real);
      return wallet(path, { ...body, tag: this.tag });
    };
    return { ...rest, wallet: checked, coreNode: real ? undefined : coreNode };
  }

  private clock(): Clock {
    const now = (): number => this.devnet.now() + this.skewMs;
    return {
      now,
      sleepUntil: async (at, signal) => {
        await setImmediate(undefined, { signal });
        if (++this.sleeps > SLEEPS_MAX)
          throw new Error((this.violation ??= "an operation neither ends nor asks for a person"));
        await this.devnet.advance(Math.max(0, at - now()));
      },
    };
  }
}
