import { EventEmitter, once } from "node:events";
import { z } from "zod";
import { fund, fundingSchema, type Funding } from "./faucet.ts";
import { faultSchema, serviceSchema, type Fault, type Service } from "./fault-schema.ts";
import { heal, injectFault } from "./faults.ts";
import { configure, genesis, optionsSchema, type DevnetOptions } from "./genesis.ts";
import { channelOf, ledgerOf, type Ledger } from "./ledger.ts";
import { addressOf } from "./scripts.ts";
import { answerTo } from "./services/approvals.ts";
import { changesState, deliver } from "./services/network.ts";
import type { Chain, DevnetSnapshot } from "./state.ts";
import { fileStorage, memoryStorage, type Storage } from "./storage.ts";
import { advance, currentTime, mine, nextEventAt, runUntil } from "./timeline.ts";
import { overTheWire } from "./wire.ts";
import type { World } from "./world.ts";

export interface Devnet {
  readonly chain: Chain;
  readonly dialect: DevnetSnapshot["settings"]["dialect"];
  /** The wallet's P2TR address, the same on both layers. */
  readonly address: string;
  readonly channelAddress: string;
  /** A third party's P2TR address; one label always gives the same one. */
  newAddress(label: string): string;
  /** A GET, or with a body a POST. Rejects with a `DroppedCall` when a fault takes the call or its reply. */
  request(service: Service, path: string, body?: unknown): Promise<unknown>;
  /** Devnet time, in Unix milliseconds. */
  now(): number;
  /** Lets time pass, with the blocks, monitor steps and delayed requests that fall due. */
  advance(ms: number): Promise<void>;
  /** Mines L1 blocks and any pending L2 block at once. */
  mine(blocks?: number): Promise<void>;
  /** A stranger pays an address, by default the wallet's. Resolves to the txid, already confirmed. */
  fund(funding: Funding): Promise<string>;
  fault(fault: Fault): Promise<void>;
  heal(): Promise<void>;
  ledger(): Promise<Ledger>;
  /** The ledger's `channel` alone, which does not need every transaction added up. */
  channel(): Promise<Ledger["channel"]>;
  snapshot(): Promise<DevnetSnapshot>;
  close(): Promise<void>;
}

/** A call that a fault kept from its service, or whose reply it took. */
export class DroppedCall extends Error {}

const APPROVAL_POLL_MS = 50;

const blocksSchema = z.int().min(0).max(1_000_000);
const durationSchema = z.number().min(0);

/** Parses an argument, with a message fit for a person. */
function checked<T>(schema: z.ZodType<T>, value: unknown, name: string): T {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new Error(`Invalid ${name}: ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

function devnetOver(storage: Storage, shared: boolean): Devnet {
  const { keys, state, address, channelId } = storage.peek();
  const { chain } = state;
  const changes = new EventEmitter().setMaxListeners(0);
  let closed = false;

  function requireOpen(): void {
    if (closed) throw new Error("the devnet is closed");
  }

  async function write<T>(change: (world: World) => T): Promise<T> {
    requireOpen();
    const result = await storage.update((world) => {
      runUntil(world, currentTime(world.state));
      return change(world);
    });
    changes.emit("change");
    return result;
  }

  /** Saves only if an event fell due: every process works out the same empty blocks from the clock. */
  async function read<T>(view: (world: World) => T): Promise<T> {
    requireOpen();
    const world = storage.peek();
    const time = currentTime(world.state);
    if (nextEventAt(world) <= time) return write(view);
    runUntil(world, time);
    return view(world);
  }

  /** Holds a call open until the wallet's user has answered. */
  async function untilAnswered(id: number): Promise<unknown> {
    for (;;) {
      if (closed) throw new DroppedCall("connection reset");
      const changed = once(changes, "change");
      const reply = await read((world) => answerTo(world, id));
      if (reply) return overTheWire(reply);
      // The real clock and other processes change the world unannounced.
      const polls = shared || storage.peek().state.clockOffset !== null;
      const timer = polls ? setTimeout(() => changes.emit("change"), APPROVAL_POLL_MS).unref() : undefined;
      await changed;
      clearTimeout(timer);
    }
  }

  return {
    chain,
    dialect: state.settings.dialect,
    address,
    channelAddress: channelId,
    newAddress: (label) => addressOf(keys.strangerScript(label), chain),
    now: () => currentTime(storage.peek().state),

    async request(service, path, body) {
      checked(serviceSchema, service, "service");
      const sent = overTheWire(body);
      const run = changesState(storage.peek(), service, path, sent) ? write : read;
      const delivery = await run((world) => deliver(world, service, path, sent));
      if (delivery === "silence") return new Promise<never>(() => undefined);
      if ("dropped" in delivery) throw new DroppedCall(delivery.dropped);
      return "asking" in delivery ? untilAnswered(delivery.asking) : overTheWire(delivery.reply);
    },

    advance: (ms) => write((world) => advance(world, checked(durationSchema, ms, "duration"))),
    mine: (blocks = 1) => write((world) => mine(world, checked(blocksSchema, blocks, "block count"))),
    fund: (funding) => write((world) => fund(world, checked(fundingSchema, funding, "funding"))),
    fault: (fault) => write((world) => injectFault(world, checked(faultSchema, fault, "fault"))),
    heal: () => write(heal),
    ledger: () => read(ledgerOf),
    channel: () => read(channelOf),
    snapshot: () => read((world) => overTheWire(world.state, String) as DevnetSnapshot),

    close() {
      closed = true;
      changes.emit("change");
      return Promise.resolve();
    },
  };
}

export async function createDevnet(given: DevnetOptions = {}): Promise<Devnet> {
  const options = checked(optionsSchema, given, "devnet options");
  const storage =
    options.dir === undefined
      ? memoryStorage(genesis(options))
      : await fileStorage(options.dir, () => genesis(options));

  // Tried on a copy first, so that opening a devnet as it is never rewrites its file.
  const { settings, l1, ...rest } = storage.peek().state;
  const trial = { ...rest, settings: { ...settings }, l1: { ...l1 } };
  configure(trial, options);
  if (trial.clockOffset !== rest.clockOffset || JSON.stringify(trial.settings) !== JSON.stringify(settings)) {
    await storage.update(({ state }) => configure(state, options));
  }
  return devnetOver(storage, options.dir !== undefined);
}
