import { minus, positive } from "../model/amount.ts";
import { balanceOf } from "../model/asset.ts";
import type { Attempt, Leg, Sighting } from "../model/attempt.ts";
import { CS_READY, refusal, type Refusal } from "../model/codes.ts";
import {
  valueOf,
  type Activity,
  type Evidence,
  type Query,
  type Reservation,
  type Tx,
  type TxRef,
  type Wallet,
} from "../model/evidence.ts";
import { claimantOf, type Baseline, type Order } from "../model/move.ts";
import { refusalsOf } from "./check.ts";
import { MOVES } from "./moves/index.ts";
import { spendsFrom, type Scene } from "./moves/shape.ts";
import { assessChannel } from "./safety.ts";
import { checkIndexers, checkWallet } from "./services.ts";

/** After a reorg, a new transaction can be mined this far below the baseline's tip. */
const REORG_DEPTH_MAX = 6;

export function isNew(tx: Tx, baseline: Baseline): boolean {
  const floor = tx.layer === "btc_l1" ? baseline.heightL1 - REORG_DEPTH_MAX : baseline.heightL2;
  return !baseline.txids.includes(tx.txid) && (tx.height === null || tx.height > floor);
}

/** The part of the activity that is new since the baseline and that nobody but `claimant` has claimed. */
function unclaimed({ txs, ledger }: Activity, baseline: Baseline, claimant: string | null): Activity {
  return { ledger, txs: txs.filter((tx) => isNew(tx, baseline) && (tx.claimedBy ?? claimant) === claimant) };
}

export function candidatesIn(activity: Activity, scene: Scene, claimant: string | null): Tx[] {
  const rules = MOVES[scene.move.kind];
  // An anchor pays the channel as a lock does; only the ledger tells them apart.
  const crossings = activity.ledger.map((entry) => entry.l2TxId);
  return unclaimed(activity, scene.baseline, claimant).txs.filter(
    (tx) => tx.layer === rules.layer && !crossings.includes(tx.txid) && rules.hasEffect(tx, scene),
  );
}

const repliedTxs = ({ reply }: Attempt): TxRef[] => (reply?.result === "accepted" ? reply.txs : []);

/** What to read in order to follow an attempt. */
export function queryFor({ terms, move }: Order, attempt: Attempt): Query {
  const { layer } = MOVES[move.kind];
  const { sighting, vouched, baseline } = attempt;
  const suspects = [vouched, sighting?.principal?.txid, ...(sighting?.candidates ?? [])];
  const txs = [
    ...suspects.flatMap((txid) => (txid ? [{ layer, txid }] : [])),
    ...repliedTxs(attempt),
    ...(sighting?.txs ?? []),
  ];
  const outpoints = [
    ...(layer === "btc_l1" ? (sighting?.principal?.inputs ?? []) : []),
    ...(baseline.channel ? [baseline.channel.point] : []),
  ];
  return {
    operationId: terms.operationId,
    channelId: terms.channelId,
    asset: move.asset,
    since: { baseline, txs, outpoints },
  };
}

function findReservation(order: Order, attempt: Attempt, wallet: Wallet | null): [Reservation | undefined, boolean] {
  const { reply, baseline, sighting } = attempt;
  const fresh = (wallet?.reservations ?? []).filter(
    (it) => !baseline.reservations.includes(it.id) && it.type === MOVES[order.move.kind].reservationType,
  );
  const id = reply?.result === "accepted" ? reply.reservationId : null;
  const shares = (txids: (string | undefined)[]): Reservation | undefined =>
    fresh.find((it) => it.txs.some(({ txid }) => txids.includes(txid)));
  const replied = repliedTxs(attempt).map(({ txid }) => txid);
  const named = id ? fresh.find((it) => it.id === id) : shares(replied);
  if (named ?? id) return [named, true];
  return [
    shares([sighting?.principal?.txid]) ?? fresh.find((it) => it.id === sighting?.reservation?.id) ?? fresh[0],
    false,
  ];
}

function choosePrincipal(attempt: Attempt, candidates: Tx[], named: string[]): Sighting["principal"] {
  const take = (tx: Tx | undefined, attribution: "wallet" | "inferred" | "person"): Sighting["principal"] =>
    tx ? { txid: tx.txid, inputs: tx.inputs.map((input) => input.outpoint), attribution } : null;
  const kept = attempt.sighting?.principal;
  if (attempt.vouched) {
    const vouched = candidates.find((tx) => tx.txid === attempt.vouched);
    return take(vouched, "person") ?? (kept?.attribution === "person" && kept.txid === attempt.vouched ? kept : null);
  }
  if (kept) return kept;
  if (named.length > 0) {
    return take(
      candidates.find((tx) => named.includes(tx.txid)),
      "wallet",
    );
  }
  return candidates.length === 1 ? take(candidates[0], "inferred") : null;
}

function gapsIn(order: Order, evidence: Evidence): Refusal[] {
  const reached = checkWallet(evidence, order.terms.wallet).filter((check) =>
    ["wallet", "network", "service_ready"].includes(check.id),
  );
  const gaps = refusalsOf([...reached, ...checkIndexers(evidence)]);
  if (evidence.activity?.ok === false && gaps.length === 0) {
    const message = `The indexers could not list the channel's transactions (${evidence.activity.error}).`;
    gaps.push(refusal("MISSING_L1_TX_STATUS", "evidence", "unknown", message));
  }
  if (evidence.peer?.ok === false) {
    const message = `The Core Node did not answer (${evidence.peer.error}).`;
    gaps.push(refusal("MISSING_PEER_CHANNEL_STATE", "evidence", "unknown", message));
  }
  return gaps;
}

function compare(
  baseline: Baseline,
  channel: { height: number; point: string } | null,
  busy: boolean,
): "baseline" | "moved" {
  const same = channel?.height === baseline.channel?.height && channel?.point === baseline.channel?.point;
  return same && !busy ? "baseline" : "moved";
}

function bookedBy(wallet: Wallet, { move, baseline }: Scene): Sighting["booked"] {
  const { channel } = wallet;
  const rules = MOVES[move.kind];
  if (move.kind === "close") return channel && channel.point === baseline.channel?.point ? "not yet" : "yes";
  if (channel?.status !== CS_READY) return "not yet";
  const changes = rules.localChanges(move);
  if (!baseline.channel || !changes) return "yes";
  const advanced = channel.height - baseline.channel.height;
  // Past our own heights, someone else has moved the balance too.
  if (advanced !== rules.heights) return advanced > rules.heights ? "yes" : "not yet";
  const change = minus(balanceOf(channel.local, move.asset), balanceOf(baseline.channel.local, move.asset));
  if (!changes.includes(change)) return "wrongly";
  return positive(balanceOf(channel.pendingL2, move.asset)) ? "not yet" : "yes";
}

const distinct = (txs: TxRef[]): TxRef[] => [
  ...new Map(txs.map(({ layer, txid }) => [txid, { layer, txid }])).values(),
];

/** Reads the evidence for an attempt against its baseline. */
export function sight(order: Order, attempt: Attempt, evidence: Evidence): Sighting {
  const { baseline, sighting: before } = attempt;
  const rules = MOVES[order.move.kind];
  const read = valueOf(evidence.wallet);
  const wallet = read?.address === order.terms.wallet ? read : null;
  const [l1, peer, seen] = [valueOf(evidence.l1), valueOf(evidence.peer), valueOf(evidence.activity)];
  const place = baseline.channelPlace ?? wallet?.channelPlace;
  const scene: Scene = { move: order.move, baseline, channelScript: place?.script ?? "" };
  const activity = unclaimed(seen ?? { txs: [], ledger: [] }, baseline, claimantOf(order));
  const txOf = (txid: string | null | undefined): Tx | undefined => activity.txs.find((tx) => tx.txid === txid);

  const [reservation, reservationNamed] = findReservation(order, attempt, wallet);
  const namedTxs = [...repliedTxs(attempt), ...(reservationNamed ? (reservation?.txs ?? []) : [])];
  const named = namedTxs.filter(({ layer }) => layer === rules.layer).map(({ txid }) => txid);
  const candidates = candidatesIn(activity, scene, claimantOf(order));
  const principal = choosePrincipal(attempt, candidates, named);
  const touches = (tx: Tx | undefined): boolean =>
    !!tx && (spendsFrom(tx, scene.channelScript) || tx.outputs.some((it) => it.script === scene.channelScript));

  const legs = rules.legs(principal?.txid ?? null, activity, scene).map((leg, index): Leg => {
    const txid = leg.txid ?? before?.legs[index]?.txid ?? null;
    const required = leg.layer === "btc_l1" ? evidence.limits.confirmations : 1;
    const tx = txOf(txid);
    // A read that failed neither confirms a transaction nor shows that it is gone.
    const visible = seen ? !!tx : (before?.legs[index]?.visible ?? false);
    return { ...leg, txid, visible, confirmations: Math.min(tx?.confirmations ?? 0, required), required };
  });

  const displaced = !!seen && !txOf(principal?.txid) && !!principal?.inputs.some((it) => l1?.spent.includes(it));
  const conflictAt = displaced && l1 ? (before?.conflictAt ?? l1.tip) : null;
  const pointSpent = !!baseline.channel && !!l1?.spent.includes(baseline.channel.point);
  const busy = !!wallet?.reservations.some((it) => it.state === "pending");
  const assessed = assessChannel(evidence, checkIndexers(evidence));
  const belongs = principal && reservation?.txs.some(({ txid }) => txid === principal.txid) ? reservation.txs : [];
  // Real wallets drop a reservation when it finishes.
  const dropped = before?.reservation ?? null;
  const related = [...legs, ...namedTxs, ...belongs].flatMap(({ txid }) => txOf(txid) ?? []);

  return {
    at: evidence.at,
    changedAt: before && JSON.stringify(before.legs) === JSON.stringify(legs) ? before.changedAt : evidence.at,
    gaps: gapsIn(order, evidence),
    candidates: candidates.map((tx) => tx.txid),
    principal,
    legs,
    txs: distinct([...(before?.txs ?? []), ...related]),
    reservation: reservation
      ? {
          id: reservation.id,
          pending: reservation.state === "pending",
          failed: reservation.state === "failed",
          named: reservationNamed,
        }
      : dropped && { ...dropped, pending: dropped.pending && !wallet },
    misdirected: principal ? null : (named.find((txid) => touches(txOf(txid))) ?? null),
    conflictAt,
    // The indexer never names the spender, so a conflict counts once it has outlasted a block.
    replaced: conflictAt !== null && !!l1 && l1.tip > conflictAt,
    wallet: wallet ? compare(baseline, wallet.channel, busy) : "unknown",
    peer: peer ? compare(baseline, peer.channel, peer.reservations.length > 0) : "unknown",
    pointSpent,
    booked: wallet && reservation?.state !== "pending" ? bookedBy(wallet, scene) : "not yet",
    channel: {
      id: place?.address ?? null,
      state: wallet ? assessed.state : "READY_DEGRADED",
      problems: refusalsOf(assessed.checks),
    },
  };
}
