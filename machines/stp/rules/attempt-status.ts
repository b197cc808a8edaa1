import { minus, positive } from "../../amount.ts";
import { isEqual } from "../../equal.ts";
import { balanceOf, SATS } from "../model/asset.ts";
import type { Attempt, TrackedTx, AttemptStatus } from "../model/attempt.ts";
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
import { claimantOf, type Baseline, type StepInput } from "../model/step.ts";
import { candidatesIn, chooseMainTx, findReservation, repliedTxs, unclaimed } from "./attribution.ts";
import { freeOutputs } from "./baseline.ts";
import { assessChannel } from "./channel-state.ts";
import { refusalsOf } from "./check.ts";
import { isNegotiated, layerOf, STEP_RULES, usesL2 } from "./steps/index.ts";
import { spendsFrom, type ExpectedTx, type MatchContext } from "./steps/types.ts";
import { checkIndexers, checkWallet } from "./services.ts";
import { feesPaid, paidFor, reserveGiven } from "./fees-paid.ts";

/** What to read in order to follow an attempt. */
export function queryFor({ planContext, step }: StepInput, attempt: Attempt): Query {
  const layer = layerOf(step);
  const { status, operatorTxid, baseline } = attempt;
  const commitment = step.kind === "force_close" ? baseline.channel?.commitment : null;
  const suspects = [operatorTxid, commitment, status?.mainTx?.txid, ...(status?.candidates ?? [])];
  const txs = [
    ...suspects.flatMap((txid) => (txid ? [{ layer, txid }] : [])),
    ...repliedTxs(attempt),
    ...(status?.txs ?? []),
  ];
  const named = operatorTxid ? [operatorTxid] : repliedTxs(attempt).map(({ txid }) => txid);
  const outpoints = [
    ...(layer === "btc_l1" ? (status?.mainTx?.inputs ?? []) : []),
    ...(baseline.channel ? [baseline.channel.point] : []),
  ];
  return {
    operationId: planContext.operationId,
    channelId: planContext.channelId,
    asset: step.asset,
    step,
    since: { baseline, txs, named, outpoints },
  };
}

const UNLISTED = refusal(
  "MISSING_L1_TX_STATUS",
  "evidence",
  "unknown",
  "An indexer does not list the outputs at an address involved, as it would if its database were failing.",
);

/** A search that found nothing proves nothing if a list was missing, unless the outputs that would have paid are listed. */
function searchedAll({ step, baseline }: MatchContext, evidence: Evidence): boolean {
  if (baseline.own.length > 0) return freeOutputs(step, evidence) !== null;
  return !valueOf(evidence.activity)?.incomplete;
}

function gapsIn({ planContext, step }: StepInput, evidence: Evidence): Refusal[] {
  const needed = ["wallet", "network", "service_ready", "l1_indexer", usesL2(step) && "l2_indexer"];
  const gaps = refusalsOf(
    [...checkWallet(evidence, planContext.wallet), ...checkIndexers(evidence)].filter(({ id }) => needed.includes(id)),
  );
  if (evidence.activity?.ok === false && gaps.length === 0) {
    const message = `The indexers could not list the new transactions (${evidence.activity.error}).`;
    gaps.push(refusal("MISSING_L1_TX_STATUS", "evidence", "unknown", message));
  }
  if (evidence.peer?.ok === false && isNegotiated(step)) {
    gaps.push(
      refusal(
        "MISSING_PEER_CHANNEL_STATE",
        "evidence",
        "unknown",
        `The Core Node did not answer (${evidence.peer.error}).`,
      ),
    );
  }
  return gaps;
}

export const sameChannel = ({ channel: was }: Baseline, now: { height: number; point: string } | null): boolean =>
  now?.height === was?.height && now?.point === was?.point;

function compareWallet(wallet: Wallet, { step, baseline }: MatchContext, evidence: Evidence): AttemptStatus["wallet"] {
  const { needs } = STEP_RULES[step.kind];
  const busy = wallet.reservations.some(({ id, state }) => state === "pending" && !baseline.reservations.includes(id));
  const free = freeOutputs(step, evidence);
  const kept = new Set(free ?? baseline.own);
  const idle = !busy && baseline.own.every((it) => kept.has(it));
  if (needs === "wallet") return !free || baseline.own.length === 0 ? "unknown" : idle ? "baseline" : "moved";
  const same =
    sameChannel(baseline, wallet.channel) && wallet.inactiveChannel?.status === baseline.inactiveChannel?.status;
  return same && idle ? "baseline" : "moved";
}

/** The Core Node has no say in a step that it does not sign. */
function comparePeer({ step, baseline }: MatchContext, evidence: Evidence): AttemptStatus["peer"] {
  const peer = valueOf(evidence.peer);
  // An evicted payment shows nowhere but in the wallet's locks, and may come back.
  if (STEP_RULES[step.kind].needs === "wallet" && !valueOf(evidence.wallet)?.lockedUtxos) return "unknown";
  if (!isNegotiated(step)) return "baseline";
  if (!peer) return "unknown";
  if (!sameChannel(baseline, peer.channel) || peer.reservations?.length) return "moved";
  return peer.reservations ? "baseline" : "unknown";
}

function shownBy(wallet: Wallet, matchContext: MatchContext, evidence: Evidence): AttemptStatus["walletShows"] {
  const { step, baseline } = matchContext;
  const { channel } = wallet;
  const rules = STEP_RULES[step.kind];
  if (rules.walletShows) return rules.walletShows(wallet, matchContext, evidence);
  // A payment on SatoshiNet stands though the channel has since ended, and no wallet will show it any more.
  const outlived = !!baseline.channel && !!valueOf(evidence.l1)?.spent.includes(baseline.channel.point);
  if (outlived && (step.kind === "unlock" || step.kind === "lock")) return "yes";
  if (channel?.status !== CS_READY) return "not yet";
  const commitHeightIncrease = rules.commitHeightIncrease(step);
  if (!baseline.channel || commitHeightIncrease === null) return "yes";
  const advanced = channel.height - baseline.channel.height;
  // Past our own heights, someone else has moved the balance too.
  if (advanced !== commitHeightIncrease) return advanced > commitHeightIncrease ? "yes" : "not yet";
  const change = minus(balanceOf(channel.local, step.asset), balanceOf(baseline.channel.local, step.asset));
  if (rules.acceptedBalanceChanges?.(step)?.includes(change) === false) return "wrongly";
  return positive(balanceOf(channel.pendingL2, step.asset)) ? "not yet" : "yes";
}

/** The L1 indexer forgets an output's assets once it is spent, but the ledger keeps what crossed. */
function amountSeen(tx: Tx | undefined, { ledger }: Activity, { step }: MatchContext): boolean {
  if (step.asset === SATS || step.kind === "deploy_runes" || STEP_RULES[step.kind].shown) return true;
  const crossed = ledger.some(
    (it) => !!tx && it.l1TxIds.includes(tx.txid) && balanceOf(it.assets, step.asset) === step.amount,
  );
  return !!tx?.assetsKnown || crossed;
}

const distinct = (txs: TxRef[]): TxRef[] => [
  ...new Map(txs.map(({ layer, txid }) => [txid, { layer, txid }])).values(),
];

/** One read, cut down to what concerns an attempt. Each field of the status follows from it. */
interface AttemptRead {
  evidence: Evidence;
  before: AttemptStatus | null;
  matchContext: MatchContext;
  /** `null` when it could not be read, or answers for another account. */
  wallet: Wallet | null;
  /** Whether the new transactions could be listed. If not, `activity` is empty. */
  listed: boolean;
  activity: Activity;
  reservation: Reservation | undefined;
  reservationNamed: boolean;
  /** The transactions that the wallet says are the request's, and the ids of those on the step's own layer. */
  namedTxs: TxRef[];
  named: string[];
  candidates: Tx[];
  mainTx: AttemptStatus["mainTx"];
  /** `mainTx`, if this read shows it. */
  ours: Tx | undefined;
  found: boolean;
}

const txIn = ({ txs }: Activity, txid: string | null | undefined): Tx | undefined => txs.find((tx) => tx.txid === txid);
const visibleAmong = (txs: { txid: string | null }[], activity: Activity): Tx[] =>
  txs.flatMap(({ txid }) => txIn(activity, txid) ?? []);

/** Decides which transaction, if any, is the attempt's. */
function readAttempt(stepInput: StepInput, attempt: Attempt, evidence: Evidence): AttemptRead {
  const { baseline, status: before } = attempt;
  const { step } = stepInput;
  const [answered, listing] = [valueOf(evidence.wallet), valueOf(evidence.activity)];
  const wallet = answered?.address === stepInput.planContext.wallet ? answered : null;
  const channelScript = (baseline.channelAddress ?? wallet?.channelAddress)?.script ?? "";
  const matchContext = { step, baseline, channelScript };
  const activity = unclaimed(listing ?? { txs: [], ledger: [] }, baseline, claimantOf(stepInput));
  const [reservation, reservationNamed] = findReservation(attempt, wallet);
  const namedTxs = [...repliedTxs(attempt), ...(reservationNamed ? (reservation?.txs ?? []) : [])];
  const named = namedTxs.filter(({ layer }) => layer === layerOf(step)).map(({ txid }) => txid);
  const candidates = candidatesIn(activity, matchContext, claimantOf(stepInput));
  const mainTx = chooseMainTx(attempt, candidates, named);
  return {
    ...{ evidence, before, matchContext, wallet, activity, reservation, reservationNamed, namedTxs, named },
    listed: !!listing,
    candidates,
    mainTx,
    ours: txIn(activity, mainTx?.txid),
    found: !!mainTx || (wallet ? !!STEP_RULES[step.kind].shown?.(wallet, matchContext) : !!before?.found),
  };
}

/** The wallet does not wait for the stubs that it makes for a token, but the new commitment is invalid without them. */
function stubsTxOf({ evidence, before, matchContext: { step, baseline } }: AttemptRead): ExpectedTx[] {
  if (step.asset === SATS || !["expand", "expand_all", "lock_with_expand"].includes(step.kind)) return [];
  const txid =
    before?.trackedTxs.find(({ role }) => role === "stubs")?.txid ?? valueOf(evidence.l1)?.unminedParent?.txid;
  return txid && !baseline.txids.includes(txid) ? [{ role: "stubs", layer: "btc_l1", txid }] : [];
}

function trackedTxsOf(read: AttemptRead): TrackedTx[] {
  const { evidence, before, matchContext, listed, activity, reservation, mainTx } = read;
  const hints = { reservation: reservation?.txs ?? [], deployTx: valueOf(evidence.asset)?.deployTx ?? null };
  const expected =
    listed || !before
      ? [
          ...STEP_RULES[matchContext.step.kind].trackedTxs(mainTx?.txid ?? null, activity, { ...matchContext, hints }),
          ...stubsTxOf(read),
        ]
      : before.trackedTxs;
  return expected.map(({ role, layer, ...trackedTx }): TrackedTx => {
    const earlier = before?.trackedTxs.find((it) => it.role === role);
    const txid = trackedTx.txid ?? earlier?.txid ?? null;
    const tx = txIn(activity, txid);
    const required = Math.max(
      layer === "btc_l1" ? evidence.limits.confirmations : 1,
      "required" in trackedTx ? trackedTx.required : (trackedTx.atLeast ?? 0),
    );
    // A read that failed neither confirms a transaction nor shows that it is gone.
    const visible = listed ? !!tx : !!earlier?.visible;
    return { role, layer, txid, visible, confirmations: Math.min(tx?.confirmations ?? 0, required), required };
  });
}

/** `own` are the step's transactions, and `charged` those that it paid for. `reserved` are its reservation's. */
function feesOf(read: AttemptRead, own: Tx[], charged: Tx[] | null, reserved: TxRef[]): AttemptStatus["fees"] {
  const { evidence, before, matchContext, listed, namedTxs } = read;
  const { kind, asset } = matchContext.step;
  const shown =
    listed && charged ? feesPaid(charged, matchContext, reserveGiven(own, matchContext, evidence)) : undefined;
  // Nothing spends the stubs that an expand makes for a token, so only the wallet can say which transaction made them.
  const makesStubs = (kind === "expand" || kind === "expand_all") && asset !== SATS;
  const stubsUnnamed = makesStubs && namedTxs.length + reserved.length === 0;
  const paid = shown && stubsUnnamed ? { ...shown, complete: false } : shown;
  return paid?.complete ? paid : ((before?.fees?.complete ? before.fees : paid) ?? before?.fees);
}

/** The transactions that belong to the step, and what they cost. */
function txsAndFeesOf(read: AttemptRead, trackedTxs: TrackedTx[]): Pick<AttemptStatus, "txs" | "fees"> {
  const { before, matchContext, activity, reservation, reservationNamed, namedTxs, mainTx, ours, found } = read;
  const [inReservation, earlier] = [reservation?.txs ?? [], before?.txs ?? []];
  const hasMainTx = inReservation.some(({ txid }) => txid === mainTx?.txid);
  const related = visibleAmong([...trackedTxs, ...namedTxs, ...(hasMainTx ? inReservation : [])], activity);
  // A reservation that lacks our transaction is another user's, except a lock-with-expand's, which need not list its lock.
  const foreign = !reservationNamed && !!mainTx && !hasMainTx && matchContext.step.kind !== "lock_with_expand";
  const reserved = foreign ? [] : inReservation;
  const own = [...related, ...visibleAmong([...reserved, ...earlier], activity)];
  const charged = found && (ours || !mainTx) ? paidFor(own, activity, matchContext) : null;
  const fees = found ? feesOf(read, own, charged, reserved) : undefined;
  return { txs: distinct([...earlier, ...related, ...(charged ?? [])]), ...(fees && { fees }) };
}

function misdirectedOf(read: AttemptRead): AttemptStatus["misdirected"] {
  const { matchContext, activity, reservation, named, candidates, ours, found } = read;
  const { step, channelScript } = matchContext;
  if (found) return ours && !candidates.includes(ours) ? ours.txid : null;
  const visible = named.flatMap((txid) => txIn(activity, txid) ?? []);
  // With the main transaction still to come, an inscription's commit or reveal is no sign of a wrong effect.
  const allOut =
    !step.subjects?.length &&
    visible.length === named.length &&
    (step.asset === SATS || reservation?.state !== "pending");
  const concernsStep = (tx: Tx): boolean =>
    STEP_RULES[step.kind].needs === "wallet" ||
    spendsFrom(tx, channelScript) ||
    tx.outputs.some(({ script }) => script === channelScript);
  return allOut ? (visible.findLast(concernsStep)?.txid ?? null) : null;
}

function conflictOf({
  evidence,
  before,
  listed,
  mainTx,
  ours,
}: AttemptRead): Pick<AttemptStatus, "conflictAt" | "replaced"> {
  const l1 = valueOf(evidence.l1);
  if (!l1 || !listed || ours || !mainTx?.inputs.some((it) => l1.spent.includes(it)))
    return { conflictAt: null, replaced: false };
  const conflictAt = before?.conflictAt ?? l1.tip;
  // The indexer never names the spender, so a conflict counts once it has outlasted a block.
  return { conflictAt, replaced: l1.tip > conflictAt };
}

function reservationOf({ before, wallet, reservation, reservationNamed }: AttemptRead): AttemptStatus["reservation"] {
  if (reservation) {
    const { id, state } = reservation;
    return { id, pending: state === "pending", failed: state === "failed", named: reservationNamed };
  }
  // Real wallets drop a reservation when it finishes.
  const dropped = before?.reservation ?? null;
  return dropped && { ...dropped, pending: dropped.pending && !wallet };
}

function isUnmined({ evidence, wallet, matchContext: { step, baseline } }: AttemptRead): boolean {
  const l1 = valueOf(evidence.l1);
  const [own, taken] = [new Set(l1?.own), new Set([...(l1?.spent ?? []), ...(wallet?.lockedUtxos ?? [])])];
  return STEP_RULES[step.kind].needs === "wallet" && baseline.own.some((it) => own.has(it) && taken.has(it));
}

function drainOf({ before, activity, matchContext }: AttemptRead): AttemptStatus["drain"] {
  const { step, baseline, channelScript } = matchContext;
  if (STEP_RULES[step.kind].needs !== "no_channel") return null;
  const drain = activity.txs.find((tx) => tx.layer === "satoshinet" && spendsFrom(tx, channelScript));
  // The ledger and the transactions come from different calls, so one may list a drain that the other denies.
  const listed = activity.ledger.find((it) => it.direction === "descending" && !baseline.txids.includes(it.l2TxId));
  return drain?.txid ?? listed?.l2TxId ?? before?.drain ?? null;
}

function breachOf({ evidence, before, matchContext: { step, baseline } }: AttemptRead): AttemptStatus["breach"] {
  const commitment = valueOf(evidence.onChainCommitment);
  return commitment?.kind === "revoked" && baseline.channel && isNegotiated(step) ? commitment.txid : before?.breach;
}

function channelOf({ evidence, wallet, matchContext: { baseline } }: AttemptRead): AttemptStatus["channel"] {
  const { state, problems } = assessChannel(evidence, checkIndexers(evidence));
  return { id: (baseline.channelAddress ?? wallet?.channelAddress)?.address ?? null, state, problems };
}

/** Reads the evidence for an attempt against its baseline. */
export function assessAttempt(stepInput: StepInput, attempt: Attempt, evidence: Evidence): AttemptStatus {
  const read = readAttempt(stepInput, attempt, evidence);
  const { before, matchContext, wallet, mainTx, found } = read;
  const { step, baseline } = matchContext;
  const [trackedTxs, gaps, breach] = [trackedTxsOf(read), gapsIn(stepInput, evidence), breachOf(read)];
  const provenBefore = !!before?.proven && before.mainTx?.txid === mainTx?.txid;
  const stuck = evidence.unfinished?.tx;
  const lostStubs = stuck?.state === "replaced" && stubsTxOf(read)[0]?.txid === stuck.txid;
  // A force close sends its de-anchor first, so one that lost to another commitment may still have done that much.
  const needsPoint = isNegotiated(step) || step.kind === "force_close";
  const working = read.reservation?.state === "pending" && step.kind !== "force_close";
  return {
    at: evidence.at,
    changedAt: before && isEqual(before.trackedTxs, trackedTxs) ? before.changedAt : evidence.at,
    gaps: gaps.length > 0 || found || searchedAll(matchContext, evidence) ? gaps : [UNLISTED],
    candidates: read.candidates.map((tx) => tx.txid),
    mainTx,
    found,
    proven: provenBefore || amountSeen(read.ours, read.activity, matchContext),
    unmined: isUnmined(read),
    trackedTxs,
    ...txsAndFeesOf(read, trackedTxs),
    reservation: reservationOf(read),
    misdirected: misdirectedOf(read),
    ...conflictOf(read),
    ...(lostStubs && { replacedStubs: stuck.txid }),
    wallet: wallet ? compareWallet(wallet, matchContext, evidence) : "unknown",
    peer: comparePeer(matchContext, evidence),
    pointSpent: needsPoint && !!baseline.channel && !!valueOf(evidence.l1)?.spent.includes(baseline.channel.point),
    drain: drainOf(read),
    ...(breach && { breach }),
    walletShows: wallet && !working ? shownBy(wallet, matchContext, evidence) : "not yet",
    channel: channelOf(read),
  };
}
