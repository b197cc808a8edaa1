import { nameOf, quantity } from "../model/asset.ts";
import { CS_ANCHOR_BROADCASTED, CS_CLOSED, CS_READY, refusal, type Code } from "../model/codes.ts";
import { txidOf, valueOf, type Channel, type Evidence, type Wallet } from "../model/evidence.ts";
import type { Step } from "../model/step.ts";
import { failed, missing, verified, type Check, type CheckId } from "./check.ts";
import { checkBreach } from "./on-chain-commitment.ts";
import { feesOf } from "./core-fees.ts";
import {
  carrying,
  coversCommitment,
  expandable,
  isCrowded,
  lostChannelPicks,
  rebuildPicks,
  reopenPick,
  unmanagedUtxosOf,
  type UnmanagedUtxo,
} from "./provenance.ts";
import { checkBackup } from "./safety.ts";
import { fundingReplaced, stuckWork } from "./stuck.ts";

const stop = (id: CheckId, rule: Code, message: string): Check[] => [
  failed(id, "needs_action", refusal(rule, "clear evidence", "otherwise", message)),
];
const addressUnscanned = [
  missing("anchor_once", "maybe", "MISSING_L2_UTXO_STATUS", "The channel's address and ledger could not be read."),
];
const notAnchoredTwice = [verified("anchor_once", "Nothing would be anchored twice.")];

const wouldAnchorTwice = ({ outpoint, sats }: UnmanagedUtxo): Check[] =>
  stop(
    "anchor_once",
    "AMBIGUOUS_EVIDENCE",
    `The ledger shows that ${outpoint} (${quantity(sats)}) is already backing assets on SatoshiNet, and the wallet would anchor it again. A person must look, with the Core Node's operator.`,
  );

/** The wallet picks the outputs itself, so they must still be the ones that the plan is about. */
function asPlanned({ subjects = [] }: Step, picks: UnmanagedUtxo[]): Check[] {
  const same =
    picks
      .map(({ outpoint }) => outpoint)
      .sort()
      .join() === subjects.toSorted().join();
  return same
    ? notAnchoredTwice
    : stop(
        "anchor_once",
        "CHANNEL_CHANGED",
        "What lies at the channel's address has changed since this was planned. Prepare it again.",
      );
}

export function checkExpand(step: Step, { channelAddress }: Wallet, evidence: Evidence): Check[] {
  const unmanagedUtxos = unmanagedUtxosOf(evidence);
  if (!unmanagedUtxos) return addressUnscanned;
  const picks = carrying(unmanagedUtxos, step.asset);
  const alreadyAnchored = picks.find((it) => !expandable(it));
  if (alreadyAnchored) return wouldAnchorTwice(alreadyAnchored);
  if (picks.length === 0) {
    return stop(
      "anchor_once",
      "NOTHING_TO_RECOVER",
      `No confirmed ${nameOf(step.asset)} lie at the channel's address outside the channel. Pay ${channelAddress?.address ?? "it"}, and wait for a block.`,
    );
  }
  if (isCrowded(step.asset, evidence)) {
    return stop(
      "anchor_once",
      "AMBIGUOUS_EVIDENCE",
      `More than ${picks.length} outputs of ${nameOf(step.asset)} lie at the channel's address, and the wallet would take in every ` +
        "one, each at the cost of an input in every later commitment. Take them in from the wallet itself, which can choose.",
    );
  }
  if (step.kind === "expand" && picks.length > 1) {
    return stop(
      "anchor_once",
      "AMBIGUOUS_EVIDENCE",
      `${picks.length} outputs could be meant. Use stp.expand_all to take them all.`,
    );
  }
  return asPlanned(step, picks);
}

/** Whether the wallet's old record and the ledger's history are there, which spares a reopening the opening fee. */
export const canReopen = ({ inactiveChannel, lacks }: Wallet, { addressScan }: Evidence): boolean =>
  !lacks?.includes("reopen") &&
  !!inactiveChannel &&
  inactiveChannel.status <= CS_CLOSED &&
  !!valueOf(addressScan)?.ledger.length;

/** Opening burns what lies at the channel's address on SatoshiNet, which a lost channel needs in order to come back. */
export function checkOpen(_step: Step, wallet: Wallet, evidence: Evidence): Check[] {
  const unmanagedUtxos = unmanagedUtxosOf(evidence);
  if (!unmanagedUtxos) return addressUnscanned;
  const [live] =
    wallet.channel || wallet.inactiveChannel?.status || !valueOf(evidence.l2)?.channelOutpoints.length
      ? []
      : lostChannelPicks(unmanagedUtxos, evidence);
  if (!live) return notAnchoredTwice;
  return stop(
    "anchor_once",
    "AMBIGUOUS_EVIDENCE",
    `${live.outpoint} (${quantity(live.sats)}) belongs to a channel that never closed, and a new one would strand it. Use stp.recover.`,
  );
}

export function checkReopen(step: Step, wallet: Wallet, evidence: Evidence): Check[] {
  const unmanagedUtxos = unmanagedUtxosOf(evidence);
  const opening = checkOpen(step, wallet, evidence);
  if (!unmanagedUtxos || opening !== notAnchoredTwice) return opening;
  if (!canReopen(wallet, evidence)) {
    return stop(
      "recovery",
      "NOTHING_TO_RECOVER",
      "A reopening needs the wallet's record of the closed channel, and its history in the ledger. Use stp.open.",
    );
  }
  const pick = reopenPick(unmanagedUtxos, feesOf(evidence));
  return pick?.provenance === "continued" ? wouldAnchorTwice(pick) : asPlanned(step, pick ? [pick] : []);
}

export function checkRebuild(step: Step, _wallet: Wallet, evidence: Evidence): Check[] {
  const unmanagedUtxos = unmanagedUtxosOf(evidence);
  if (!unmanagedUtxos) return addressUnscanned;
  const picks = rebuildPicks(unmanagedUtxos);
  const [pick] = picks;
  if (!pick) {
    return stop(
      "recovery",
      "NOTHING_TO_RECOVER",
      "The ledger shows no plain output at the channel's address as anchored. Use stp.recover.",
    );
  }
  if (picks.length > 1) {
    const list = picks.map(({ outpoint }) => outpoint).join(", ");
    return stop(
      "recovery",
      "AMBIGUOUS_EVIDENCE",
      `Several outputs could be the channel point: ${list}. Only the Core Node's operator can tell which.`,
    );
  }
  if (!coversCommitment(picks, evidence)) {
    return stop(
      "recovery",
      "AMBIGUOUS_EVIDENCE",
      `${pick.outpoint} (${quantity(pick.sats)}) is too small to pay for a channel's commitments. Only the Core Node's operator can free it.`,
    );
  }
  const onL2 = valueOf(evidence.l2)?.channelOutpoints ?? [];
  const openings = valueOf(evidence.addressScan)?.ledger.filter(({ adoption }) => adoption) ?? [];
  if (onL2.length === 0 || (openings.length > 0 && !openings.some(({ l2TxId }) => onL2.includes(`${l2TxId}:0`)))) {
    return stop(
      "recovery",
      "AMBIGUOUS_EVIDENCE",
      "The wallet rebuilds only on an opening anchor that is unspent, and this one is spent. The Core Node's operator must help.",
    );
  }
  return asPlanned(step, picks);
}

/**
 * The channel's SatoshiNet outputs that the indexer should list. The wallet records one when it is broadcast and the
 * indexer only when it is mined, so those of pending reservations are left out.
 */
function minedOutputs({ outpointsL2 }: Channel, reservations: Wallet["reservations"]): string[] {
  const underWay = reservations.filter(({ state }) => state === "pending");
  // A transcend node's reservations may name no transaction on SatoshiNet, so any output could be theirs.
  const named = underWay.map(({ txs }) => txs.filter(({ layer }) => layer === "satoshinet").map(({ txid }) => txid));
  if (named.some((txids) => txids.length === 0)) return [];
  return outpointsL2.filter((outpoint) => !named.flat().includes(txidOf(outpoint)));
}

/** The channel has not ended, as far as the Core Node or L1 can tell, and the wallet has lost it or fallen behind. */
export function isBehind(
  { channel, inactiveChannel, reservations }: Wallet,
  { memory, peer, l1, l2, onChainCommitment, closedBy, unfinished }: Evidence,
): boolean {
  const [checkpoint, theirs, spent] = [memory.channel, valueOf(peer)?.channel, valueOf(l1)?.spent];
  if (valueOf(onChainCommitment) || closedBy || (inactiveChannel?.status ?? CS_CLOSED) > CS_CLOSED) return false;
  // A Core Node that has no channel cannot take one up again, whatever the wallet restores.
  if (peer?.ok && !theirs) return false;
  // Nor is anything gained from a record of a channel point that can never exist.
  if (theirs && unfinished?.tx?.state === "replaced" && unfinished.tx.txid === txidOf(theirs.point)) return false;
  if (!channel) return !!theirs || (!!checkpoint && !checkpoint.ended && !!spent && !spent.includes(checkpoint.point));
  const listed = l2.ok && l2.value.indexed >= l2.value.tip ? l2.value.channelOutpoints : null;
  const outspent =
    minedOutputs(channel, reservations).some((it) => listed?.includes(it) === false) ||
    !!spent?.includes(channel.point) ||
    !!memory.leftBehind;
  return channel.height < Math.max(checkpoint?.height ?? 0, theirs?.height ?? 0) || (!theirs && outspent);
}

export function checkRestore(_step: Step, wallet: Wallet, evidence: Evidence): Check[] {
  const breach = checkBreach(evidence);
  if (breach.length > 0)
    return wallet.channel || wallet.inactiveChannel
      ? breach
      : [verified("recovery", "A claim is due, and the wallet needs its record back to make it.")];
  // An engine that is new to the wallet has only the ledger to show that there was a channel.
  const unseen =
    !wallet.channel &&
    !wallet.inactiveChannel &&
    !evidence.memory.channel &&
    rebuildPicks(unmanagedUtxosOf(evidence) ?? []).length > 0;
  if (!isBehind(wallet, evidence) && !unseen) {
    const stuck = stuckWork(evidence);
    if (stuck) return [failed("recovery", "needs_action", stuck)];
    return stop(
      "recovery",
      "NOTHING_TO_RECOVER",
      "Nothing shows that the wallet has lost or fallen behind a live channel, so its record is left alone.",
    );
  }
  // `stp.restore` deletes the wallet's record before it loads another. So where a record exists, a backup must be known
  // to exist too.
  return [
    verified("recovery", "The wallet is behind a live channel."),
    ...(wallet.channel ? [checkBackup(wallet.backedUp, evidence.limits)] : []),
  ];
}

export function checkClean(_step: Step, { channel, inactiveChannel }: Wallet, evidence: Evidence): Check[] {
  const record = channel ?? inactiveChannel;
  if (!record) return stop("recovery", "NOTHING_TO_RECOVER", "The wallet has no record of a channel.");
  const [l1, onChainCommitment] = [valueOf(evidence.l1), valueOf(evidence.onChainCommitment)];
  if (!l1 || !evidence.onChainCommitment.ok)
    return [missing("recovery", "maybe", "MISSING_L1_TX_STATUS", "L1 cannot show whether the channel has ended.")];
  const breach = checkBreach(evidence);
  if (breach.length > 0) return breach;
  if (fundingReplaced(evidence))
    return [verified("recovery", "L1 shows that the channel's funding can never confirm.")];
  const spent = l1.spent.includes(record.point);
  // Until an opening's own point is spent, the commitment on L1 is an earlier channel's.
  const opening = record.status > CS_CLOSED && record.status <= CS_ANCHOR_BROADCASTED;
  const ended = onChainCommitment
    ? onChainCommitment.confirmations >= evidence.limits.confirmations && (spent || !opening)
    : record.status === CS_CLOSED && spent;
  if (ended || evidence.closedBy)
    return [verified("recovery", "L1 shows that the channel has ended, and nothing is left to claim.")];
  const busy = record.status > CS_CLOSED && record.status !== CS_READY;
  const advice =
    stuckWork(evidence)?.message ??
    (busy || onChainCommitment ? "Wait for its transaction to confirm." : "Close it, or use stp.recover.");
  return stop(
    "recovery",
    "RECORD_STILL_NEEDED",
    `L1 shows no confirmed close of this channel, and its record is the only way to its funds. ${advice}`,
  );
}
