import { lt, plus } from "../../amount.ts";
import { assetsIn, balanceOf, quantity } from "../model/asset.ts";
import { refusal, type Code, type Refusal } from "../model/codes.ts";
import { valueOf, type Audit, type Channel, type Evidence, type Safety } from "../model/evidence.ts";
import type { Limits, Waiver } from "../model/step.ts";
import { attested, failed, isBlocking, missing, verified, type Check, type CheckId } from "./check.ts";

/** The two reads of the channel describe one state. */
export const readsAgree = (channel: Channel, safety: Safety): boolean =>
  channel.height === safety.height && channel.point === safety.point;

function checkVerdict(safety: Safety): Check {
  const refuse = (observed: string, message: string): Check =>
    failed("safety_snapshot", "needs_action", refusal("SAFETY_SNAPSHOT_REQUIRED", "READY_SAFE", observed, message));
  if (!safety.localCommitment || !safety.remoteCommitment) {
    return refuse("a commitment is absent", "The wallet does not hold both commitments. Restore it before going on.");
  }
  return safety.verdict === "READY_SAFE"
    ? attested("safety_snapshot", "The wallet calls the channel READY_SAFE.")
    : refuse(safety.verdict, `The wallet itself calls the channel ${safety.verdict}. Find out why in the wallet.`);
}

/** The wallet holds both commitments, and its verdict is that evidence is missing, not that any is bad. */
export const isOnlyDegraded = (safety: Safety | null): boolean =>
  !!safety?.localCommitment && !!safety.remoteCommitment && safety.verdict === "READY_DEGRADED";

function checkHeight(channel: Channel, safety: Safety, { memory, l1 }: Evidence): Check {
  const checkpoint = memory.channel;
  if (checkpoint?.height === channel.height && checkpoint.remoteCommitment === safety.remoteCommitment) {
    return verified("commit_height", `Commit height ${channel.height} is the highest seen.`);
  }
  if (!checkpoint)
    return missing("commit_height", "maybe", "SAFETY_SNAPSHOT_REQUIRED", "No commitment has been seen yet.");
  if (channel.point !== checkpoint.point && !valueOf(l1)?.pointTx) {
    const unseen = `L1 does not show the channel point ${channel.point}, so its commit height cannot be judged yet.`;
    return missing("commit_height", "maybe", "MISSING_L1_TX_STATUS", unseen);
  }
  const message =
    channel.height < checkpoint.height
      ? `The wallet is at commit height ${channel.height}, but was at ${checkpoint.height}.`
      : `The wallet's commitment at height ${channel.height} does not follow the one seen at ${checkpoint.height}.`;
  const advice = "Its state may be revoked, so the channel is frozen. Use stp.recover.";
  return failed(
    "commit_height",
    "needs_action",
    refusal("COMMIT_HEIGHT_REGRESSED", String(checkpoint.height), String(channel.height), `${message} ${advice}`),
  );
}

const AUDITED: [keyof Audit, CheckId, Code][] = [
  ["address", "channel_address", "COMMITMENT_INVALID"],
  ["inputs", "commitment_inputs", "COMMITMENT_INVALID"],
  ["signatures", "commitment_signatures", "SIGNATURE_INVALID"],
  ["peerSignature", "peer_signature", "SIGNATURE_INVALID"],
  ["outputs", "commitment_outputs", "COMMITMENT_INVALID"],
];

function checkAudit(audit: Audit): Check[] {
  return AUDITED.map(([part, id, rule]): Check => {
    const { status, detail } = audit[part];
    if (status === "missing") return missing(id, "maybe", "MISSING_COMMITMENT_EXPORT", detail);
    if (status === "failed") return failed(id, "needs_action", refusal(rule, "a valid commitment", "invalid", detail));
    return { id, status, message: detail };
  });
}

/** The checks that fail by a fault in the Core Node's commitment alone. */
export const theirFaultsIn = ({ audit }: Safety): CheckId[] =>
  AUDITED.flatMap(([part, id]) => (audit[part].theirs ? id : []));

function adviceOnSpent(isPointSpent: boolean, { onChainCommitment, closedBy }: Evidence): string {
  // The inscriptions of a commitment with BRC-20 spend other outputs than the point, and can be mined without it.
  if (!isPointSpent)
    return "The channel point is unspent. Unless a close follows, only the Core Node's operator can free the channel's funds.";
  if (!onChainCommitment.ok || onChainCommitment.value || closedBy) return "Use stp.recover.";
  // One request can make several commitments, and the engine sees only the last. No indexer names a spender, so an
  // earlier one that the wallet does not list is never found.
  return (
    "Use stp.recover. No commitment that the engine knows has spent it, so if that is refused and no close confirms, " +
    "only the Core Node's operator can free what is left."
  );
}

function checkPoint(channel: Channel, evidence: Evidence): Check[] {
  const l1 = valueOf(evidence.l1);
  if (!l1) return [];
  const spent = channel.outpointsL1.find((outpoint) => l1.spent.includes(outpoint));
  if (spent) {
    const advice = adviceOnSpent(l1.spent.includes(channel.point), evidence);
    const message = `${spent} is spent on L1, so the wallet's commitment cannot be mined. ${advice}`;
    return [failed("channel_point", "needs_action", refusal("CHANNEL_POINT_SPENT", "unspent", "spent", message))];
  }
  const [has, needs] = [l1.pointTx?.confirmations ?? 0, evidence.limits.confirmations];
  if (has >= needs && l1.unminedParent) {
    const { txid, inMempool } = l1.unminedParent;
    const message = `The channel's commitment spends an output of ${txid}, which is in no block.`;
    const unconfirmed = refusal("CHANNEL_POINT_UNCONFIRMED", String(needs), "0", message);
    return [failed("channel_point", inMempool ? "with_chain" : "maybe", unconfirmed)];
  }
  if (has >= needs) return [verified("channel_point", `${channel.point} is confirmed and unspent.`)];
  const message = `The channel point ${channel.point} has ${has} of ${needs} confirmations.`;
  // A point that L1 has never heard of may be on another network's indexer, and waiting would not cure that.
  const clears = l1.pointTx ? "with_chain" : "maybe";
  return [failed("channel_point", clears, refusal("CHANNEL_POINT_UNCONFIRMED", String(needs), String(has), message))];
}

/** A wallet that rolled back past an unlock still lists the SatoshiNet outputs that the unlock spent. */
function checkL2Outputs(channel: Channel, evidence: Evidence): Check[] {
  const l2 = valueOf(evidence.l2);
  if (!l2) return [];
  const absent = channel.outpointsL2.find((outpoint) => !l2.channelOutpoints.includes(outpoint));
  if (!absent) return [verified("l2_outputs", "The channel's SatoshiNet outputs are unspent.")];
  const message = `The wallet counts on ${absent}, which SatoshiNet does not show as unspent.`;
  return [missing("l2_outputs", "maybe", "MISSING_L2_UTXO_STATUS", message)];
}

/** What the channel holds of each asset must be at the channel's address on L1. A full BRC-20 exit can leave a remnant. */
function checkBacking({ local, remote }: Channel, evidence: Evidence): Check[] {
  const l1 = valueOf(evidence.l1);
  const inChannel = (asset: string): string => plus(balanceOf(local, asset), balanceOf(remote, asset));
  if (!l1 || assetsIn(local, remote).length === 0) return [];
  const unbacked = assetsIn(local, remote).find((asset) => lt(balanceOf(l1.channelAssets, asset), inChannel(asset)));
  if (!unbacked) return [verified("asset_backing", "L1 shows every asset in the channel's books at its address.")];
  const [has, needs] = [balanceOf(l1.channelAssets, unbacked), inChannel(unbacked)];
  const message = `The channel's books hold ${quantity(needs, unbacked)}, and L1 shows ${has} at its address. A person must look, with the Core Node's operator.`;
  const settled = !!l1.pointTx?.confirmations && l1.indexed >= l1.tip;
  return [failed("asset_backing", settled ? "needs_action" : "maybe", refusal("ASSET_UNBACKED", needs, has, message))];
}

/** The wallet lists a penalty for every payment since the last splice, in one reply that may not pass 16 MiB. */
export function heightWarning({ safety }: Evidence): Refusal | null {
  const message =
    "The wallet's list of penalties is over a quarter of the 16 MiB that the engine can read. " +
    "Past that limit the channel can only be closed. Splice any amount in or out now, which empties the list.";
  return valueOf(safety)?.penaltyList === "large" ? refusal("CHANNEL_TOO_TALL", "4 MiB", "more", message) : null;
}

/**
 * Whether these checks doubt that the wallet has the channel's latest state. A close is signed from that state, so the
 * gate then refuses one, and it must not be advised.
 */
const doubtState = (checks: Check[]): boolean =>
  checks
    .filter(isBlocking)
    .some(({ id, status, clears }) => id === "l2_outputs" || (status === "failed" && clears !== "with_chain"));

function checkCoverage({ coverage, penaltyList }: Safety, { memory }: Evidence, mayClose: boolean): Check {
  if (penaltyList === "too_large") {
    const message =
      "The wallet's list of penalties is larger than the 16 MiB that the engine can read, so it cannot check that " +
      "old commitments are covered." +
      (mayClose ? " Close the channel with stp.close, which a person must approve." : "");
    return missing("punish_coverage", "needs_action", "CHANNEL_TOO_TALL", message);
  }
  const [uncovered] = memory.uncovered;
  if (uncovered || coverage === "PUNISH_COVERAGE_MISSING") {
    const message =
      `The wallet has no penalty for ${uncovered ? `the revoked commitment ${uncovered}` : "a revoked commitment"}, ` +
      "so the Core Node could publish it unpunished. Have the wallet recover its punish records." +
      (mayClose ? " If it cannot, close the channel with stp.close, which a person must approve." : "");
    return failed(
      "punish_coverage",
      "needs_action",
      refusal("PUNISH_COVERAGE_MISSING", "COVERED", "not covered", message),
    );
  }
  if (coverage === "PUNISH_COVERAGE_UNKNOWN") {
    return missing("punish_coverage", "maybe", coverage, "The wallet cannot say whether old commitments are covered.");
  }
  return attested("punish_coverage", `${coverage}, and every revoked commitment that the engine saw is listed.`);
}

/** A waiver covers evidence that is missing, never evidence that is bad. */
function waivable(id: Waiver, limits: Limits, clears: "maybe" | "needs_action", rule: Code, problem: string): Check {
  if (limits.waive.includes(id)) return { id, status: "waived", message: `${problem} The policy waives this.` };
  const line = JSON.stringify([...limits.waive, id]);
  return missing(id, clears, rule, `${problem} To go on without it, put "waive": ${line} in the policy.`);
}

export function checkBackup(backedUp: boolean | null, limits: Limits): Check {
  const rule = "STATE_BACKUP_MISSING";
  if (backedUp === null)
    return waivable("state_backup", limits, "needs_action", rule, "The wallet reports no backup state.");
  if (backedUp) return attested("state_backup", "The wallet has backed up its state.");
  const message = "The wallet says that its latest state is not backed up. Back it up.";
  return failed("state_backup", "maybe", refusal(rule, "backed up", "not backed up", message));
}

export function checkPeer(channel: Channel | null, { peer, limits }: Evidence): Check {
  const rule = "MISSING_PEER_CHANNEL_STATE";
  if (!peer)
    return waivable("peer_state", limits, "needs_action", rule, "The Core Node's view of the channel is not known.");
  if (!peer.ok) return waivable("peer_state", limits, "maybe", rule, `The Core Node did not answer (${peer.error}).`);
  const say = (side: { height: number; point: string } | null): string =>
    side ? `height ${side.height} on ${side.point}` : "no channel";
  const other = peer.value.channel;
  const [ours, theirs] = [say(channel), say(other)];
  if (channel?.height === other?.height && channel?.point === other?.point)
    return verified("peer_state", `The Core Node agrees: ${ours}.`);
  const message = `The wallet has ${ours}, and the Core Node has ${theirs}. Nothing is safe to sign until they agree.`;
  return failed("peer_state", "maybe", refusal("PEER_STATE_MISMATCH", ours, theirs, message));
}

/** READY_SAFE, worked out by the engine. The wallet's word is one input. */
export function checkSafety(channel: Channel, evidence: Evidence): Check[] {
  const reading = evidence.safety;
  if (!reading?.ok || !readsAgree(channel, reading.value)) {
    const why = reading?.ok === false ? reading.error : "the channel changed between two reads";
    return [missing("safety_snapshot", "maybe", "SAFETY_SNAPSHOT_REQUIRED", `No safety snapshot (${why}).`)];
  }
  const safety = reading.value;
  const [height, peer] = [checkHeight(channel, safety, evidence), checkPeer(channel, evidence)];
  const outputs = [...checkPoint(channel, evidence), ...checkL2Outputs(channel, evidence)];
  return [
    checkVerdict(safety),
    height,
    ...checkAudit(safety.audit),
    ...outputs,
    ...checkBacking(channel, evidence),
    checkCoverage(safety, evidence, !doubtState([height, ...outputs, peer])),
    checkBackup(safety.backedUp, evidence.limits),
    peer,
  ];
}

/** The Core Node names its delay only in the handshake that funds a channel, so the last one that it set stands in. */
export function checkLastCsvDelay(csvDelay: number | null, limits: Limits): Check[] {
  const check = csvDelay ? checkCsvDelay({ csvDelay }, limits) : null;
  if (!check || !isBlocking(check)) return [];
  const message =
    `The Core Node gave the last channel a CSV delay of ${csvDelay} blocks, and the policy accepts ${check.limit}, ` +
    'so a new one could most likely only be closed. Change "csv_delay" in the policy to open it.';
  return [{ ...check, message }];
}

/** A short delay leaves little time to punish; a long one holds the money after a force close. */
export function checkCsvDelay({ csvDelay }: Pick<Channel, "csvDelay">, { csvDelayMin, csvDelayMax }: Limits): Check {
  const range = `${csvDelayMin} to ${csvDelayMax}`;
  if (csvDelay >= csvDelayMin && csvDelay <= csvDelayMax) return attested("csv_delay", `${csvDelay} blocks.`);
  const message =
    `The channel's CSV delay is ${csvDelay} blocks, and the policy accepts ${range}. ` +
    'Close the channel, or change "csv_delay" in the policy.';
  return failed("csv_delay", "needs_action", refusal("CSV_DELAY_UNACCEPTABLE", range, String(csvDelay), message));
}
