import { lt, positive } from "../../amount.ts";
import { balanceOf, nameOf, quantity, SATS } from "../model/asset.ts";
import { CS_CLOSED, CS_READY, refusal } from "../model/codes.ts";
import { valueOf, type Channel, type Evidence, type Wallet } from "../model/evidence.ts";
import type { Step, StepKind, PlanContext } from "../model/step.ts";
import { attested, consented, failed, isBlocking, missing, verified, type Check, type CheckId } from "./check.ts";
import { checkBreach, csvDelayOf } from "./on-chain-commitment.ts";
import { debit, positionOf } from "./economics.ts";
import { notToChannel } from "./steps/funds.ts";
import { isNegotiated, STEP_RULES, usesL2 } from "./steps/index.ts";
import { checkBackup, checkCsvDelay, checkLastCsvDelay, checkPeer, checkSafety, isOnlyDegraded } from "./safety.ts";
import { checkAble, checkIndexers, checkWallet } from "./services.ts";
import { HOW_TO_FREE_COINS, LOCKS_UNLISTED } from "./locked-coins.ts";
import { stuckWork } from "./stuck.ts";
import { checkDuplicate, checkFeeLimit, checkOvercharge } from "./money-checks.ts";

function checkDeadline({ deadline }: PlanContext, { at }: Evidence): Check {
  if (at < deadline) return verified("deadline", "The plan is within its deadline.");
  const message = "The time allowed for this step has run out. Prepare what is left again.";
  return failed("deadline", "needs_action", refusal("DEADLINE_PASSED", String(deadline), String(at), message));
}

export function checkFeeRate({ feeRate }: Pick<Step, "feeRate">, { limits: { feeRateMax } }: Evidence): Check {
  if (feeRate <= feeRateMax) return verified("fee_rate", "The fee rate is within the policy.");
  const message = `${feeRate} sat/vB is above the policy's max_fee_rate of ${feeRateMax}. Pass a lower fee_rate, or raise the limit.`;
  return failed("fee_rate", "needs_action", refusal("max_fee_rate", String(feeRateMax), String(feeRate), message));
}

function checkAsset(step: Step, { asset }: Evidence): Check {
  const name = nameOf(step.asset);
  if (!asset.ok)
    return missing(
      "asset",
      "maybe",
      "ASSET_UNSUPPORTED",
      `The indexer could not be asked about ${name} (${asset.error}).`,
    );
  if (step.kind === "deploy_runes") {
    const taken = refusal(
      "ASSET_EXISTS",
      "a new name",
      name,
      `${asset.value?.id ?? name} exists already. Choose another name.`,
    );
    return asset.value ? failed("asset", "needs_action", taken) : verified("asset", `${name} is not taken.`);
  }
  const fits = asset.value?.id === step.asset && (step.amount.split(".")[1] ?? "").length <= asset.value.decimals;
  const unknown = refusal(
    "ASSET_UNSUPPORTED",
    "a known asset",
    name,
    `The indexer does not know ${name} with that many decimals.`,
  );
  return fits ? verified("asset", `${quantity(step.amount, step.asset)}.`) : failed("asset", "needs_action", unknown);
}

function checkReady(
  step: Step,
  { channel, channelAddress, inactiveChannel, reservations }: Wallet,
  { channelId }: PlanContext,
  evidence: Evidence,
): Check[] {
  const refuse = (clears: "needs_action" | "maybe", ...why: Parameters<typeof refusal>): Check[] => [
    failed("channel_ready", clears, refusal(...why)),
  ];
  if (channelId && channelAddress && channelId !== channelAddress.address) {
    const message = `${channelId} is not this wallet's channel, which is at ${channelAddress.address}. Leave channel_id out.`;
    return refuse("needs_action", "CHANNEL_NOT_READY", channelAddress.address, channelId, message);
  }
  if (!isNegotiated(step)) return [];
  const status = channel?.status ?? inactiveChannel?.status ?? CS_CLOSED;
  const stuck = stuckWork(evidence);
  if (stuck) return [failed("channel_ready", "maybe", stuck)];
  if (status > CS_CLOSED && status !== CS_READY) {
    return refuse(
      "maybe",
      "CHANNEL_NOT_READY",
      "CS_READY",
      String(status),
      `The channel is opening or closing, at status ${status}. Wait for that to end.`,
    );
  }
  if (STEP_RULES[step.kind].needs === "no_channel") {
    if (!channel) return [attested("channel_ready", "The wallet has no channel yet.")];
    return refuse(
      "needs_action",
      "CHANNEL_EXISTS",
      "no channel",
      channel.address,
      `The wallet already has the channel ${channel.address}. Use stp.enter to add to it.`,
    );
  }
  if (channel?.status === CS_READY) return [attested("channel_ready", `${channel.address} is CS_READY.`)];
  // A wallet may not list a channel that is opening, but it lists the reservation.
  const clears = reservations.some((it) => it.state === "pending") ? "maybe" : "needs_action";
  return refuse(
    clears,
    "CHANNEL_NOT_READY",
    "CS_READY",
    "none",
    "The wallet has no ready channel. Open one with stp.open, then try again.",
  );
}

/** The wallet does not block a second operation while a splice is unconfirmed, so the engine must. */
function checkIdle(step: Step, { reservations }: Wallet, evidence: Evidence): Check {
  const { memory } = evidence;
  const busy = (what: string, message: string): Check =>
    failed("channel_idle", "maybe", refusal("CHANNEL_BUSY", "idle", what, message));
  if (memory.displacedBy)
    return busy(memory.displacedBy, `The operation ${memory.displacedBy} has taken the wallet over.`);
  const pending = reservations
    .filter((it) => it.state === "pending")
    .map((it) => `${it.type} ${it.id}`)
    .join(", ");
  const [{ needs }, stuck] = [STEP_RULES[step.kind], stuckWork(evidence)];
  // A reservation that will never finish is often the very reason for a way out, and it keeps only its own outputs.
  if (!pending || needs === "own" || (stuck && needs === "wallet"))
    return attested("channel_idle", "No unfinished reservation is in the way.");
  if (stuck) return failed("channel_idle", "maybe", stuck);
  return busy(pending, `The wallet is still working on ${pending}. Wait for that to finish.`);
}

function checkLateArrival(step: Step, { memory }: Evidence): Check {
  const [late] = STEP_RULES[step.kind].needs === "own" ? [] : memory.lateArrivals;
  if (!late) return verified("late_arrival", "No request that was given up is in the way.");
  const message =
    `A request of ${late.operationId} that was given up seems to have been carried out after all, as ${late.txid}. ` +
    `A person must look before more is sent, and run: stp resolve ${late.operationId} --applied ${late.txid}` +
    `, or if it is someone else's: stp resolve ${late.operationId} --not-applied`;
  return failed("late_arrival", "needs_action", refusal("LATE_ARRIVAL", "none", late.txid, message));
}

function checkPending(step: Step, { pendingL2, spendableL2 }: Channel): Check {
  const pending = balanceOf(pendingL2, step.asset);
  const spendsPart = step.kind === "unlock" || step.kind === "splicing_out";
  if (!positive(pending) || (spendsPart && !lt(balanceOf(spendableL2, step.asset), step.amount))) {
    return attested("l2_pending", "What this needs is spendable on SatoshiNet.");
  }
  const message = `${quantity(pending, step.asset)} are in the channel but not yet spendable on SatoshiNet.`;
  return failed("l2_pending", "with_chain", refusal("L2_BALANCE_PENDING", "0", pending, message));
}

/** Waiting is advised only for a reservation that can still finish. */
function whyLocked(what: string, { reservations }: Wallet, evidence: Evidence): string {
  if (!reservations.some(({ state }) => state === "pending"))
    return `The wallet has locked ${what}, which this needs, and lists no reservation. ${HOW_TO_FREE_COINS}`;
  return `A reservation holds ${what}, which this needs. ${stuckWork(evidence)?.message ?? "Wait for it to finish."}`;
}

function checkUtxos(step: Step, wallet: Wallet, evidence: Evidence): Check {
  if (!wallet.lockedUtxos) return attested("utxos_unlocked", LOCKS_UNLISTED);
  const position = positionOf(evidence, usesL2(step));
  const lockedSats = valueOf(evidence.l1)?.lockedSats ?? "0";
  const count = (l1: NonNullable<typeof position>["l1"]): number =>
    position ? STEP_RULES[step.kind].refuse(step, { ...position, l1 }).length : 0;
  const needsLocked = position && count(debit(position.l1, SATS, lockedSats)) > count(position.l1);
  const channel = isNegotiated(step) ? wallet.channel : null;
  const held = [...(channel?.outpointsL1 ?? []), ...(channel?.outpointsL2 ?? [])].find((it) =>
    wallet.lockedUtxos?.includes(it),
  );
  if (!held && !needsLocked) return attested("utxos_unlocked", "No output that this needs is reserved.");
  const what = held ?? `${quantity(lockedSats)} on L1`;
  return failed("utxos_unlocked", "maybe", refusal("UTXO_LOCKED", "unlocked", what, whyLocked(what, wallet, evidence)));
}

const DEPOSITS: StepKind[] = [
  "open",
  "reopen",
  "rebuild",
  "expand",
  "expand_all",
  "splicing_in",
  "lock",
  "lock_with_expand",
];

function checkProtection({ kind }: Step, { protection: { punish, sweep } }: Wallet, { limits }: Evidence): Check {
  const said = `Punishing is up to ${punish}, and sweeping to ${sweep}.`;
  if (limits.network !== "mainnet" || !DEPOSITS.includes(kind) || ![punish, sweep].includes("nobody"))
    return attested("protection", said);
  const message = `${said} Real money is not put in a channel that cannot be defended. Use a wallet that can.`;
  return failed("protection", "needs_action", refusal("NO_PROTECTION", "the engine or the wallet", "nobody", message));
}

/** While these block, balances are in motion and a shortage may pass. */
const IN_MOTION: CheckId[] = ["l1_indexer", "l2_indexer", "channel_idle", "channel_point", "l2_pending"];

function checkFunds(step: Step, wallet: Wallet, evidence: Evidence, earlier: Check[]): Check[] {
  const position = positionOf(evidence, usesL2(step));
  if (!position || earlier.some((check) => check.id === "channel_ready" && isBlocking(check))) return [];
  const refusals = [...notToChannel(step, wallet.channelAddress), ...STEP_RULES[step.kind].refuse(step, position)];
  const clears = earlier.some((check) => isBlocking(check) && IN_MOTION.includes(check.id)) ? "maybe" : "needs_action";
  return refusals.length > 0
    ? refusals.map((it) => failed("funds", clears, it))
    : [verified("funds", "The balances cover the amount and the fees.")];
}

/** A cooperative close is the way out of a channel whose penalties are lost or cannot be read, so a person may allow it. */
function forClose(step: Step, checks: Check[], { safety }: Evidence): Check[] {
  const gap = checks
    .filter(isBlocking)
    .find(({ rule }) => ["PUNISH_COVERAGE_MISSING", "CHANNEL_TOO_TALL"].includes(rule));
  if (!gap) return checks;
  // A wallet calls such a channel READY_DEGRADED, so the person's consent covers that verdict too.
  const degraded = isOnlyDegraded(valueOf(safety));
  const others = checks.filter((it) => it !== gap && !(degraded && it.id === "safety_snapshot"));
  return [
    ...others,
    consented(step, "coverage_missing", gap.id, refusal(gap.rule, gap.limit, gap.observed, gap.message)),
  ];
}

function checkChannel(step: Step, { channel, backedUp }: Wallet, evidence: Evidence): Check[] {
  const { needs } = STEP_RULES[step.kind];
  const breach = checkBreach(evidence);
  if (!isNegotiated(step) || (needs === "no_channel" && channel)) return [];
  // A channel that could not be used afterwards is not worth its opening fee.
  if (needs === "no_channel") {
    const { limits } = evidence;
    const delay = step.subjects?.length ? [] : checkLastCsvDelay(csvDelayOf(evidence), limits);
    return [...breach, checkBackup(backedUp, limits), checkPeer(null, evidence), ...delay];
  }
  if (!channel) return breach;
  const safety = checkSafety(channel, evidence);
  // A close is the way out of a channel with a bad delay, and does not depend on it.
  const checks =
    step.kind === "close" ? forClose(step, safety, evidence) : [...safety, checkCsvDelay(channel, evidence.limits)];
  return [...breach, ...checks, checkPending(step, channel)];
}

/** Every check that stands before a step. A check is left out only when one that it rests on already blocks. */
export function runChecks(step: Step, planContext: PlanContext, evidence: Evidence): Check[] {
  const unneeded: (CheckId | false)[] = [
    !usesL2(step) && "l2_indexer",
    !isNegotiated(step) && step.kind !== "deploy_runes" && "peer_online",
  ];
  const services = [...checkWallet(evidence, planContext.wallet), ...checkIndexers(evidence)].filter(
    ({ id }) => !unneeded.includes(id),
  );
  const checks = [
    checkDeadline(planContext, evidence),
    ...services,
    checkAsset(step, evidence),
    checkFeeRate(step, evidence),
    checkLateArrival(step, evidence),
    ...checkOvercharge(step, evidence),
    ...checkDuplicate(step, evidence),
  ];
  const wallet = valueOf(evidence.wallet);
  if (wallet?.address !== planContext.wallet) return checks;
  checks.push(
    checkAble(step.kind, wallet),
    ...checkReady(step, wallet, planContext, evidence),
    checkIdle(step, wallet, evidence),
    checkUtxos(step, wallet, evidence),
    checkProtection(step, wallet, evidence),
    ...checkChannel(step, wallet, evidence),
    ...(STEP_RULES[step.kind].checks?.(step, wallet, evidence) ?? []),
  );
  checks.push(...checkFunds(step, wallet, evidence, checks));
  // While anything else blocks, the coins may be in motion.
  return checks.some(isBlocking) ? checks : [...checks, ...checkFeeLimit(step, wallet, evidence)];
}

/** Whether to wait for blocking checks to clear. `begun` is true once part of the plan has been sent. */
export function mayWait(checks: Check[], begun: boolean): boolean {
  const blocking = checks.filter(isBlocking);
  // A splice that L1 does not have may have been replaced, and a new plan must not hold the wallet for it.
  if (!begun && blocking.some(({ id, clears }) => id === "channel_point" && clears === "maybe")) return false;
  // A payment that may be this one has also spent the funds, so only its depth or the deadline ends the wait.
  const ids = blocking.filter(({ id, clears }) => id !== "duplicate" || clears === "with_chain").map(({ id }) => id);
  if (ids.includes("duplicate") && !ids.includes("deadline")) return true;
  const clearances = blocking.map((check) => check.clears);
  return (
    !clearances.includes("needs_action") &&
    (begun || !clearances.includes("maybe") || clearances.includes("with_chain"))
  );
}
