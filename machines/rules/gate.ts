import { below, positive } from "../model/amount.ts";
import { balanceOf, nameOf, quantity, SATS } from "../model/asset.ts";
import { CS_READY, refusal } from "../model/codes.ts";
import { txidOf, valueOf, type Channel, type Evidence, type Wallet } from "../model/evidence.ts";
import type { Baseline, Move, Terms } from "../model/move.ts";
import { attested, failed, isBlocking, missing, verified, type Check, type CheckId } from "./check.ts";
import { debit, positionOf } from "./economics.ts";
import { MOVES } from "./moves/index.ts";
import { notToChannel } from "./moves/shape.ts";
import { checkBackup, checkCsvDelay, checkPeer, checkSafety } from "./safety.ts";
import { checkIndexers, checkWallet } from "./services.ts";

function checkDeadline({ deadline }: Terms, { at }: Evidence): Check {
  if (at < deadline) return verified("deadline", "The plan is within its deadline.");
  const message = "The time allowed for this step has run out. Prepare what is left again.";
  return failed("deadline", "fix", refusal("DEADLINE_PASSED", String(deadline), String(at), message));
}

function checkFeeRate({ feeRate }: Move, { limits: { feeRateMax } }: Evidence): Check {
  if (feeRate <= feeRateMax) return verified("fee_rate", "The fee rate is within the policy.");
  const message = `${feeRate} sat/vB is above the policy's max_fee_rate of ${feeRateMax}. Pass a lower fee_rate, or raise the limit.`;
  return failed("fee_rate", "fix", refusal("max_fee_rate", String(feeRateMax), String(feeRate), message));
}

function checkAsset(move: Move, { asset }: Evidence): Check[] {
  const name = nameOf(move.asset);
  const fits = asset.ok && (move.amount.split(".")[1] ?? "").length <= asset.value.decimals;
  const unknown = `${move.amount} cannot be checked against the divisibility of ${name}.`;
  const slow = `${name} may need inscriptions and extra confirmations, which the engine cannot follow. Use sats.`;
  return [
    fits
      ? verified("asset", `${quantity(move.amount, move.asset)}.`)
      : missing("asset", "fix", "ASSET_UNSUPPORTED", unknown),
    move.asset === SATS
      ? verified("inscriptions", "Plain sats need no inscription.")
      : failed("inscriptions", "fix", refusal("ASSET_UNSUPPORTED", "sats", name, slow)),
  ];
}

function checkReady(move: Move, { channel, channelPlace, reservations }: Wallet, { channelId }: Terms): Check {
  if (channelId && channelPlace && channelId !== channelPlace.address) {
    const message = `${channelId} is not this wallet's channel, which is at ${channelPlace.address}. Leave channel_id out.`;
    return failed("channel_ready", "fix", refusal("CHANNEL_NOT_READY", channelPlace.address, channelId, message));
  }
  if (move.kind === "open") {
    if (!channel) return attested("channel_ready", "The wallet has no channel yet.");
    const message = `The wallet already has the channel ${channel.address}. Use stp.enter to add to it.`;
    return failed("channel_ready", "fix", refusal("CHANNEL_EXISTS", "no channel", channel.address, message));
  }
  if (channel?.status === CS_READY) return attested("channel_ready", `${channel.address} is CS_READY.`);
  const message = channel
    ? `The channel's status is ${channel.status}, not CS_READY.`
    : `The wallet has no ready channel${channelId ? ` ${channelId}` : ""}. Open one with stp.open, then try again.`;
  // A channel that is opening is not listed, but its reservation is.
  const remedy = reservations.some((it) => it.state === "pending") ? "later" : "fix";
  return failed(
    "channel_ready",
    remedy,
    refusal("CHANNEL_NOT_READY", "CS_READY", String(channel?.status ?? "none"), message),
  );
}

/** The wallet does not block a second operation while a splice is unconfirmed, so the engine must. */
function checkIdle({ reservations }: Wallet): Check {
  const pending = reservations.filter((it) => it.state === "pending").map((it) => `${it.type} ${it.id}`);
  if (pending.length === 0) return attested("channel_idle", "The wallet has no unfinished reservation.");
  const message = `The wallet is still working on ${pending.join(", ")}. Wait for that to finish.`;
  return failed("channel_idle", "later", refusal("CHANNEL_BUSY", "no reservation", pending.join(", "), message));
}

function checkLateArrival({ memory }: Evidence): Check {
  const [late] = memory.lateArrivals;
  if (!late) return verified("late_arrival", "No request that was given up has turned up.");
  const message =
    `A request of ${late.operationId} that was given up seems to have been carried out after all, as ${late.txid}. ` +
    `A person must look before more is sent: stp resolve ${late.operationId}.`;
  return failed("late_arrival", "fix", refusal("LATE_ARRIVAL", "none", late.txid, message));
}

function checkPending(move: Move, { pendingL2, spendableL2 }: Channel): Check {
  const pending = balanceOf(pendingL2, move.asset);
  const spendsPart = move.kind === "unlock" || move.kind === "splicing_out";
  if (!positive(pending) || (spendsPart && !below(balanceOf(spendableL2, move.asset), move.amount))) {
    return attested("l2_pending", "What this needs is spendable on SatoshiNet.");
  }
  const message = `${quantity(pending, move.asset)} are in the channel but not yet spendable on SatoshiNet.`;
  return failed("l2_pending", "wait", refusal("L2_BALANCE_PENDING", "0", pending, message));
}

function checkUtxos(move: Move, wallet: Wallet, evidence: Evidence): Check {
  if (!wallet.lockedUtxos) return attested("utxos_unlocked", "This wallet does not tell; it is left to the wallet.");
  const position = positionOf(evidence);
  const lockedSats = valueOf(evidence.l1)?.lockedSats ?? "0";
  const count = (l1: NonNullable<typeof position>["l1"]): number =>
    position ? MOVES[move.kind].refuse(move, { ...position, l1 }).length : 0;
  const needsLocked = position && count(debit(position.l1, SATS, lockedSats)) > count(position.l1);
  const held = [...(wallet.channel?.outpointsL1 ?? []), ...(wallet.channel?.outpointsL2 ?? [])].find((outpoint) =>
    wallet.lockedUtxos?.includes(outpoint),
  );
  if (!held && !needsLocked) return attested("utxos_unlocked", "No output that this needs is reserved.");
  const what = held ?? `${quantity(lockedSats)} on L1`;
  const message = `A reservation holds ${what}, which this needs. Wait for it to finish.`;
  return failed("utxos_unlocked", "later", refusal("UTXO_LOCKED", "unlocked", what, message));
}

/** While these block, balances are in motion and a shortage may pass. */
const IN_MOTION: CheckId[] = ["l1_indexer", "l2_indexer", "channel_idle", "channel_point", "l2_pending"];

function checkFunds(move: Move, wallet: Wallet, evidence: Evidence, earlier: Check[]): Check[] {
  const position = positionOf(evidence);
  if (!position || (move.kind === "open") !== (position.channel === null)) return [];
  const refusals = [...notToChannel(move, wallet.channelPlace), ...MOVES[move.kind].refuse(move, position)];
  const remedy = earlier.some((check) => isBlocking(check) && IN_MOTION.includes(check.id)) ? "later" : "fix";
  return refusals.length > 0
    ? refusals.map((it) => failed("funds", remedy, it))
    : [verified("funds", "The balances cover the amount and the fees.")];
}

function checkChannel(move: Move, { channel, backedUp }: Wallet, evidence: Evidence): Check[] {
  // A channel that could not be used afterwards is not worth its opening fee.
  if (move.kind === "open") return channel ? [] : [checkBackup(backedUp, evidence.limits), checkPeer(null, evidence)];
  if (!channel) return [];
  // A close is the way out of a channel with a bad delay, and does not depend on it.
  const csv = move.kind === "close" ? [] : [checkCsvDelay(channel, evidence.limits)];
  return [...checkSafety(channel, evidence), ...csv, checkPending(move, channel)];
}

/** Every check that stands before a move. A check is left out only when one that it rests on already blocks. */
export function runChecks(move: Move, terms: Terms, evidence: Evidence): Check[] {
  const checks = [
    checkDeadline(terms, evidence),
    ...checkWallet(evidence, terms.wallet),
    ...checkIndexers(evidence),
    ...checkAsset(move, evidence),
    checkFeeRate(move, evidence),
    checkLateArrival(evidence),
  ];
  const wallet = valueOf(evidence.wallet);
  if (wallet?.address !== terms.wallet) return checks;
  checks.push(
    checkReady(move, wallet, terms),
    checkIdle(wallet),
    checkUtxos(move, wallet, evidence),
    ...checkChannel(move, wallet, evidence),
  );
  return [...checks, ...checkFunds(move, wallet, evidence, checks)];
}

/** Whether to wait for blocking checks to clear. `begun` is true once part of the plan has been sent. */
export function mayWait(checks: Check[], begun: boolean): boolean {
  const remedies = checks.filter(isBlocking).map((check) => check.remedy);
  return !remedies.includes("fix") && (begun || !remedies.includes("later") || remedies.includes("wait"));
}

export function baselineOf(evidence: Evidence): Baseline | null {
  const [wallet, l1, l2] = [valueOf(evidence.wallet), valueOf(evidence.l1), valueOf(evidence.l2)];
  if (!wallet || !l1 || !l2) return null;
  const { channel } = wallet;
  const outpoints = [...(channel?.outpointsL1 ?? []), ...(channel?.outpointsL2 ?? []), ...l2.channelOutpoints];
  return {
    wallet: { address: wallet.address, script: wallet.script },
    channelPlace: wallet.channelPlace,
    channel: channel && { point: channel.point, height: channel.height, local: channel.local, remote: channel.remote },
    heightL1: l1.indexed,
    heightL2: l2.indexed,
    reservations: wallet.reservations.map((it) => it.id),
    txids: [...new Set([...outpoints.map(txidOf), ...(channel?.lastPaymentId ? [channel.lastPaymentId] : [])])],
  };
}
