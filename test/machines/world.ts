import type { Channel, Evidence, Finding, Reading, Wallet } from "../../machines/model/evidence.ts";
import type { Activity, ChainL1, ChainL2, Memory, Peer, Safety } from "../../machines/model/evidence.ts";
import type { Limits, Move, MoveKind, Order, Terms } from "../../machines/model/move.ts";

export const START = 1_000_000;
export const txid = (name: string) => name.padEnd(64, "0");
export const sats = (amount: number) => ({ "::": String(amount) });

export const WALLET = { address: "wallet", script: "wallet script" };
export const CHANNEL = { address: "channel", script: "channel script" };
export const RECIPIENT = { address: "recipient", script: "recipient script" };
export const POINT = `${txid("point")}:0`;
export const OUTPUT_L2 = `${txid("anchored")}:0`;
export const [LOCAL, REMOTE, HEIGHT] = [100_000, 20_000, 5];

export const LIMITS: Limits = {
  network: "devnet",
  waive: [],
  feeRateMax: 200,
  csvDelayMin: 100,
  csvDelayMax: 2000,
  confirmations: 1,
  requestTimeoutMs: 5000,
  settleMs: 6000,
  pollMs: 2000,
  staleMs: 3_600_000,
};
export const TERMS: Terms = {
  operationId: "op",
  wallet: WALLET.address,
  channelId: null,
  deadline: START + 86_400_000,
};

/** Amounts that the healthy world can afford. */
const AMOUNTS: Record<MoveKind, number> = {
  open: 40_000,
  splicing_in: 25_000,
  splicing_out: 7000,
  unlock: 6000,
  lock: 5000,
  lock_with_expand: 30_000,
  close: LOCAL,
};
export const KINDS = Object.keys(AMOUNTS) as MoveKind[];

export const moveOf = (kind: MoveKind): Move => ({
  kind,
  asset: "::",
  amount: String(AMOUNTS[kind]),
  to: kind === "unlock" || kind === "splicing_out" ? RECIPIENT : null,
  feeRate: 2,
  notes: {},
});
export const orderOf = (kind: MoveKind): Order => ({ terms: TERMS, move: moveOf(kind), step: 0 });

/** Evidence taken apart, so that changes to it can be made in any order. */
export interface World {
  at: number;
  limits: Limits;
  hasChannel: boolean;
  wallet: Omit<Wallet, "channel">;
  channel: Channel;
  safety: Safety;
  peer: NonNullable<Peer["channel"]> | null;
  l1: ChainL1;
  l2: ChainL2;
  activity: Activity;
  memory: Memory;
  down: ("asset" | "wallet" | "safety" | "peer" | "l1" | "l2" | "activity")[];
}

/** A world in which the gate has no reason to stop this kind of move. */
export function healthyWorld(kind: MoveKind, at: number): World {
  const good: Finding = { status: "verified", detail: "Recomputed." };
  const state = { height: HEIGHT, point: POINT };
  return {
    at,
    limits: { ...LIMITS },
    hasChannel: kind !== "open",
    wallet: {
      ...WALLET,
      network: "devnet",
      unlocked: true,
      ready: true,
      peerOnline: true,
      backedUp: true,
      lockedUtxos: [],
      channelPlace: CHANNEL,
      reservations: [],
    },
    channel: {
      ...CHANNEL,
      ...state,
      status: 16,
      csvDelay: 144,
      local: sats(LOCAL),
      remote: sats(REMOTE),
      spendableL2: sats(LOCAL),
      pendingL2: {},
      outpointsL1: [POINT],
      outpointsL2: [OUTPUT_L2],
      lastPaymentId: null,
    },
    safety: {
      ...state,
      verdict: "READY_SAFE",
      localCommitment: "local",
      remoteCommitment: "remote",
      coverage: "COVERED",
      backedUp: true,
      audit: { address: good, inputs: good, signatures: good, peerSignature: good, outputs: good },
    },
    peer: { ...state, status: 16 },
    l1: {
      tip: 100,
      indexed: 100,
      balances: sats(1_000_000),
      lockedSats: "0",
      spent: [],
      pointTx: { confirmations: 6, spendsChannel: false },
    },
    l2: { tip: 50, indexed: 50, balances: sats(50_000), channelOutpoints: [OUTPUT_L2] },
    activity: { txs: [], ledger: [] },
    memory: {
      channel: { ...state, life: 0, remoteCommitment: "remote" },
      uncovered: [],
      tipSince: at,
      lateArrivals: [],
    },
    down: [],
  };
}

/** Moves every source to a later commit height, in agreement. */
export function advance(world: World, heights: number) {
  for (const side of [world.channel, world.safety, world.peer, world.memory.channel]) if (side) side.height += heights;
}

export function evidenceOf(world: World, hasBaseline: boolean): Evidence {
  const read = <T>(source: World["down"][number], value: T): Reading<T> =>
    world.down.includes(source) ? { ok: false, error: "no answer" } : { ok: true, value };
  const { hasChannel } = world;
  return {
    at: world.at,
    limits: world.limits,
    asset: read("asset", { id: "::", decimals: 0 }),
    wallet: read("wallet", { ...world.wallet, channel: hasChannel ? world.channel : null }),
    safety: hasChannel ? read("safety", world.safety) : null,
    peer: world.peer && read("peer", { channel: hasChannel ? world.peer : null, reservations: [] }),
    l1: read("l1", world.l1),
    l2: read("l2", world.l2),
    activity: hasBaseline ? read("activity", world.activity) : null,
    memory: world.memory,
  };
}
