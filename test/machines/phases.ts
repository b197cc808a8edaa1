import type { Layer, Reservation, Tx } from "../../machines/stp/model/evidence.ts";
import type { Step, RequestKind } from "../../machines/stp/model/step.ts";
import { adopts, CHANNEL, HEIGHT, kinds, offChain, opening, OURS, RECIPIENT, REMOTE } from "./moves.ts";
import { STRAY, txid, WALLET } from "./moves.ts";
import { advance, assetOf, healthyWorld, INPUT, ledgerEntry, makeDormant, type World } from "./world.ts";

/** What has become of a request. Any phase may follow any other, as evictions and reorgs allow. */
export const PHASES = [
  ...["nothing", "reserved", "in the mempool", "one leg mined", "two legs mined", "all mined", "booked"],
  ...["misbooked", "twins", "wrong amount", "amount hidden", "reservation failed", "replaced", "unanchored"],
] as const;
export type Phase = (typeof PHASES)[number];

const [ASTRAY, MIRROR, COMMIT, REVEAL] = [txid("astray"), txid("mirror"), txid("commit"), txid("reveal")];

interface Footprint {
  reservation: string | null;
  layer: Layer;
  payer: { script: string };
  payee: { script: string };
  heights: number;
  /** The sign of the change to our side of the channel. */
  gain: number;
  crossing?: "ascending" | "descending";
}

const splice = { reservation: "splicing", layer: "btc_l1", payer: CHANNEL, heights: 1 } as const;
const pay = { reservation: "pay", layer: "satoshinet", heights: 1 } as const;
const lock = { ...pay, payer: WALLET, payee: CHANNEL, gain: 1 };
const open = { ...lock, reservation: "open", layer: "btc_l1", heights: 0, crossing: "ascending" } as const;
const expand = { ...lock, reservation: "splicing" };
const close = { ...splice, reservation: "close", payee: WALLET, heights: 0, gain: -1 };
const plain = { reservation: null, layer: "btc_l1", payer: WALLET, payee: RECIPIENT, heights: 0, gain: 0 } as const;
const FOOTPRINTS: Record<RequestKind, Footprint> = {
  open,
  reopen: open,
  rebuild: open,
  restore: plain,
  clean_channel: plain,
  expand,
  expand_all: expand,
  splicing_in: { ...splice, payee: CHANNEL, gain: 1, crossing: "ascending" },
  splicing_out: { ...splice, payee: RECIPIENT, gain: -1, crossing: "descending" },
  unlock: { ...pay, payer: CHANNEL, payee: RECIPIENT, gain: -1 },
  lock,
  lock_with_expand: { ...lock, reservation: "localaction", heights: 2, crossing: "ascending" },
  close: { ...close, crossing: "descending" },
  force_close: close,
  send_assets: plain,
  deploy_runes: { ...plain, reservation: "remoteaction", payee: { script: "6a invoice" } },
};

export const layerOf = (step: Step) => step.layer ?? FOOTPRINTS[step.kind].layer;

const getsAnchor = (step: Step) =>
  adopts(step) ? !!step.fresh?.length : FOOTPRINTS[step.kind].crossing === "ascending";

/** The nearest phase that this move can be in: one with no payment or reservation of its own has fewer. */
export function phaseFor(step: Step, phase: Phase): Phase {
  if (phase === "amount hidden" && step.kind === "deploy_runes") return "booked";
  if (phase === "unanchored" && !getsAnchor(step)) return "booked";
  if (phase === "misbooked" && step.kind === "restore") return phase;
  if (offChain(step)) return phase === "booked" || phase === "wrong amount" ? phase : "nothing";
  if (adopts(step) && ["twins", "wrong amount", "replaced"].includes(phase)) return "reservation failed";
  if (step.kind === "deploy_runes" && phase === "wrong amount") return "reservation failed";
  return step.kind === "send_assets" && phase === "reservation failed" ? "nothing" : phase;
}

function payment(id: string, layer: Layer, from: string, to: string, asset: string, amount: number, input = INPUT): Tx {
  const carried =
    asset === "::" ? { sats: String(amount), assets: {} } : { sats: "330", assets: { [asset]: String(amount) } };
  return {
    txid: id,
    layer,
    confirmations: 0,
    height: null,
    inputs: [{ outpoint: input, script: from }],
    outputs: [{ script: to, ...carried }],
    assetsKnown: true,
    claimedBy: null,
  };
}
const sideTx = (id: string, layer: Layer, input?: string) => payment(id, layer, "other", "other", "::", 330, input);

/** The move's transactions, in the order in which they confirm. */
function legsOf({ activity }: World, step: Step, off: number): Tx[] {
  const { payer, payee, crossing } = FOOTPRINTS[step.kind];
  if (step.kind === "rebuild" || offChain(step)) return [];
  if (adopts(step)) {
    activity.ledger.push(ledgerEntry("ascending", { l2TxId: MIRROR, outpoints: [STRAY] }));
    return [sideTx(MIRROR, "satoshinet")];
  }
  const [amount, expands] = [Number(step.amount), step.kind === "lock_with_expand"];
  const paid = (expands ? REMOTE : amount) - off;
  const trackedTxs = [payment(off ? ASTRAY : OURS, layerOf(step), payer.script, payee.script, step.asset, paid)];
  // The wallet pays a splice's fee.
  if (step.kind.startsWith("splicing"))
    trackedTxs[0]!.inputs.push({ outpoint: `${txid("coin")}:0`, script: WALLET.script });
  if (expands)
    trackedTxs.push(payment(txid("contract"), "btc_l1", "other", CHANNEL.script, step.asset, amount - REMOTE));
  if (step.kind === "deploy_runes") trackedTxs.push(sideTx(COMMIT, "btc_l1"), sideTx(REVEAL, "btc_l1", `${COMMIT}:0`));
  if (crossing) {
    activity.ledger.push(ledgerEntry(crossing, { l2TxId: MIRROR, l1TxIds: [trackedTxs.at(-1)!.txid] }));
    trackedTxs.splice(crossing === "ascending" ? trackedTxs.length : 0, 0, sideTx(MIRROR, "satoshinet"));
  }
  return trackedTxs;
}

/** Puts the move's transactions on the chains, with the first `mined` of them confirmed. */
function broadcast(world: World, step: Step, mined: number, off = 0) {
  const confirm = (tx: Tx, index: number) => (index < mined ? { ...tx, confirmations: 6, height: 101 } : tx);
  world.activity.txs = legsOf(world, step, off).map(confirm);
  world.l1.own = world.l2.own = [];
  if (adopts(step) && opening(step)) makeDormant(world, 2, STRAY);
  else if (adopts(step)) world.channel.outpointsL1.push(STRAY);
  if (step.kind === "deploy_runes" && mined > 2) world.asset = { ...assetOf(step.asset), deployTx: REVEAL };
}

function book(world: World, step: Step, off = 0) {
  const { heights, gain } = FOOTPRINTS[step.kind];
  const { channel, safety, asset } = world;
  advance(world, heights);
  world.hasChannel = !kinds("close", "force_close", "clean_channel")(step);
  world.wallet.inactiveChannel = null;
  if (gain)
    channel.local[step.asset] = String(Number(channel.local[step.asset] ?? 0) + gain * Number(step.amount) + off);
  if (adopts(step) && opening(step)) channel.point = safety.point = STRAY;
  // A misbooked restore is one from an old backup.
  if (step.kind === "restore") channel.height = safety.height = off ? HEIGHT - 1 : HEIGHT + 1;
  if (step.kind === "deploy_runes" && off && asset) asset.decimals += 1;
}

export function show(world: World, step: Step, phase: Phase) {
  const [type, layer] = [FOOTPRINTS[step.kind].reservation ?? "other", layerOf(step)];
  const etching = Object.entries({ CommitTxId: COMMIT, RevealTxId: REVEAL }).map(([field, id]) => ({
    layer,
    txid: id,
    field,
  }));
  const reserve = (state: Reservation["state"], id = OURS) => {
    const txs = [{ layer, txid: id }, ...(step.kind === "deploy_runes" ? etching : [])];
    world.wallet.reservations.push({ id: "ours", type, state, txs });
  };
  const scenes: Record<Phase, () => unknown> = {
    nothing: () => undefined,
    reserved: () => reserve("pending"),
    "in the mempool": () => (reserve("pending"), broadcast(world, step, 0)),
    "one leg mined": () => (reserve("pending"), broadcast(world, step, 1)),
    "two legs mined": () => (reserve("pending"), broadcast(world, step, 2)),
    "all mined": () => broadcast(world, step, 3),
    booked: () => (broadcast(world, step, 3), book(world, step)),
    misbooked: () => (broadcast(world, step, 3), book(world, step, 500)),
    twins() {
      broadcast(world, step, 3);
      world.activity.txs.push({ ...world.activity.txs.find((tx) => tx.txid === OURS)!, txid: txid("twin") });
    },
    "wrong amount"() {
      if (offChain(step)) return world.activity.txs.push(payment(OURS, layer, CHANNEL.script, "other", "::", 1000));
      return (reserve("finished", ASTRAY), broadcast(world, step, 3, 1000), book(world, step));
    },
    "amount hidden"() {
      scenes.booked();
      for (const tx of world.activity.txs) Object.assign(tx, { assetsKnown: false }).outputs[0]!.assets = {};
    },
    unanchored() {
      scenes.booked();
      world.activity = { txs: world.activity.txs.filter((tx) => tx.txid !== MIRROR), ledger: [] };
    },
    "reservation failed": () => reserve("failed"),
    replaced() {
      world.l1.spent.push(INPUT);
      world.l1.tip = world.l1.indexed = Math.floor(world.at / 1000);
      reserve("pending");
    },
  };
  scenes[phase]();
}

/** A move that pays nothing has no part in somebody's payment. */
export const leavesNoTrace = (step: Step, phase: Phase) =>
  phase === "nothing" || (offChain(step) && phase === "wrong amount");

/** Whether the phase has all of the move's transactions confirmed or, where it makes none, the wallet showing it. */
export function isDone(step: Step, phase: Phase): boolean {
  if (phase === "wrong amount" || phase === "unanchored") return false;
  if (step.kind === "restore") return phase === "booked";
  if (step.kind === "rebuild" || offChain(step)) return ["booked", "misbooked", "amount hidden"].includes(phase);
  const world = healthyWorld(step, 0);
  show(world, step, phase);
  const { txs } = world.activity;
  return txs.length > 0 && txs.every((tx) => tx.confirmations > 0);
}
