import type { Layer, Reservation, Tx } from "../../machines/model/evidence.ts";
import type { Move, MoveKind } from "../../machines/model/move.ts";
import { advance, CHANNEL, healthyWorld, LOCAL, RECIPIENT, REMOTE, sats, txid, WALLET, type World } from "./world.ts";

/** What has become of a request. Any phase may follow any other, as evictions and reorgs allow. */
export const PHASES = [
  ...["nothing", "reserved", "in the mempool", "one leg mined", "two legs mined", "all mined", "booked"],
  ...["misbooked", "twins", "wrong amount", "reservation failed", "replaced"],
] as const;
export type Phase = (typeof PHASES)[number];

export const OURS = txid("ours");
const ASTRAY = txid("astray");
const INPUT = `${txid("input")}:0`;

interface Footprint {
  reservation: string;
  layer: Layer;
  spendsChannel: boolean;
  payee: { script: string };
  heights: number;
  /** The sign of the change to our side of the channel. */
  gain: number;
  crossing?: "ascending" | "descending";
}

const splice = { reservation: "splicing", layer: "btc_l1", spendsChannel: true, heights: 1 } as const;
const pay = { reservation: "pay", layer: "satoshinet", heights: 1 } as const;
const lock = { ...pay, spendsChannel: false, payee: CHANNEL, gain: 1 };
export const FOOTPRINTS: Record<MoveKind, Footprint> = {
  open: { ...lock, reservation: "open", layer: "btc_l1", heights: 0, crossing: "ascending" },
  splicing_in: { ...splice, payee: CHANNEL, gain: 1, crossing: "ascending" },
  splicing_out: { ...splice, payee: RECIPIENT, gain: -1, crossing: "descending" },
  unlock: { ...pay, spendsChannel: true, payee: RECIPIENT, gain: -1 },
  lock,
  lock_with_expand: { ...lock, reservation: "localaction", heights: 2, crossing: "ascending" },
  close: { ...splice, reservation: "close", payee: WALLET, heights: 0, gain: -1, crossing: "descending" },
};

const payment = (id: string, layer: Layer, spendsChannel: boolean, script: string, amount: number): Tx => ({
  txid: id,
  layer,
  confirmations: 0,
  height: null,
  inputs: [{ outpoint: INPUT, script: spendsChannel ? CHANNEL.script : null }],
  outputs: [{ script, sats: String(amount), assets: {} }],
  claimedBy: null,
});

/** Puts the move's transactions on the chains, with the first `mined` of them confirmed. */
function broadcast({ activity }: World, move: Move, mined: number, off = 0) {
  const { layer, spendsChannel, payee, crossing } = FOOTPRINTS[move.kind];
  const expands = move.kind === "lock_with_expand";
  const amount = Number(move.amount);
  const legs = [payment(off ? ASTRAY : OURS, layer, spendsChannel, payee.script, (expands ? REMOTE : amount) - off)];
  if (expands) legs.push(payment(txid("contract"), "btc_l1", false, CHANNEL.script, amount - REMOTE));
  if (crossing) {
    const mirror = payment(txid("mirror"), "satoshinet", false, "elsewhere", amount);
    activity.ledger.push({ direction: crossing, l2TxId: mirror.txid, l1TxIds: [legs.at(-1)!.txid] });
    legs.splice(crossing === "ascending" ? legs.length : 0, 0, mirror);
  }
  activity.txs = legs.map((tx, index) => (index < mined ? { ...tx, confirmations: 1, height: 101 } : tx));
}

function book(world: World, move: Move, off = 0) {
  const { heights, gain } = FOOTPRINTS[move.kind];
  advance(world, heights);
  world.hasChannel = move.kind !== "close";
  world.channel.local = sats(LOCAL + gain * Number(move.amount) + off);
}

export function show(world: World, move: Move, phase: Phase) {
  const { reservation: type, layer } = FOOTPRINTS[move.kind];
  const reserve = (state: Reservation["state"], id = OURS) =>
    world.wallet.reservations.push({ id: "ours", type, state, txs: [{ layer, txid: id }] });
  const scenes: Record<Phase, () => unknown> = {
    nothing: () => undefined,
    reserved: () => reserve("pending"),
    "in the mempool": () => (reserve("pending"), broadcast(world, move, 0)),
    "one leg mined": () => (reserve("pending"), broadcast(world, move, 1)),
    "two legs mined": () => (reserve("pending"), broadcast(world, move, 2)),
    "all mined": () => broadcast(world, move, 3),
    booked: () => (broadcast(world, move, 3), book(world, move)),
    misbooked: () => (broadcast(world, move, 3), book(world, move, 500)),
    twins() {
      broadcast(world, move, 3);
      world.activity.txs.push({ ...world.activity.txs.find((tx) => tx.txid === OURS)!, txid: txid("twin") });
    },
    "wrong amount": () => (reserve("finished", ASTRAY), broadcast(world, move, 3, 1000), book(world, move)),
    "reservation failed": () => reserve("failed"),
    replaced() {
      world.l1.spent.push(INPUT);
      world.l1.tip = world.l1.indexed = Math.floor(world.at / 1000);
      reserve("pending");
    },
  };
  scenes[phase]();
}

/** Whether the phase has all of the move's transactions confirmed, and for the right amount. */
export function isMined(move: Move, phase: Phase): boolean {
  const world = healthyWorld(move.kind, 0);
  show(world, move, phase);
  const { txs } = world.activity;
  return phase !== "wrong amount" && txs.length > 0 && txs.every((tx) => tx.confirmations > 0);
}
