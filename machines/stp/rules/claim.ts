import { plus, positive, type Amount } from "../../amount.ts";
import { isEqual } from "../../equal.ts";
import { quantity } from "../model/asset.ts";
import type { InstructionResult, ChannelState, FeesPaid, TrackedTx } from "../model/attempt.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import { txidOf, valueOf, type Broadcaster, type Evidence, type Query, type Tx } from "../model/evidence.ts";
import type { ClaimKind, Limits, Step, StepInput } from "../model/step.ts";
import { assessChannel } from "./channel-state.ts";
import { refusalsOf } from "./check.ts";
import { blocksLeft, targetsOf } from "./on-chain-commitment.ts";
import { isConfirmed } from "./reconcile.ts";
import { checkIndexers } from "./services.ts";
import { POLL_TIMEOUT_MS } from "./timing.ts";
import { VBYTES } from "./coin-selection.ts";
import { DUST, minerFee, OVERPAYMENT_MAX } from "./economics.ts";
import { leftScript } from "./fees-paid.ts";
import { minerFeeOf } from "./miner-fee.ts";

export type ClaimInput = StepInput<ClaimKind>;

/** What one read shows of a penalty or a sweep. */
export interface ClaimStatus {
  at: number;
  /** When the tracked transactions last changed. */
  changedAt: number;
  limits: Limits;
  gaps: Refusal[];
  actor: Broadcaster;
  walletScript: string | null;
  /** The engine has its own copy of the penalty. */
  saved?: boolean;
  /** `null` while L1 does not show the commitment. */
  blocksLeft: number | null;
  /** Whether a transaction that spends the delayed output may be mined now. */
  mature: boolean;
  /** A sweep has been possible for longer than the policy's `stale_s`, and none has been broadcast. */
  overdue?: boolean;
  trackedTxs: TrackedTx[];
  /** The day's estimate, within the policy, in sat/vB. */
  feeRate?: number;
  /** What the transaction that takes our share paid the miner, its inputs, and the highest estimate while it waited. */
  fees?: FeesPaid & { inputs: number; estimate?: number };
  /** A visible transaction takes the commitment's plain output to our address. */
  taken: boolean;
  /** When that output was first seen spent by something else. */
  contestedAt: number | null;
  /** Sats that the commitment left at the channel's address. */
  stranded: string;
  channel: { id: string | null; state: ChannelState; problems: Refusal[] };
}

export interface Claim {
  /** The transactions that the wallet built or broadcast, or that a person named. */
  txids: string[];
  status: ClaimStatus | null;
  /** The highest rate at which the engine has asked for the sweep to be broadcast, and when it last asked. */
  offered?: { feeRate: number; at: number };
  /** The rate of the latest sweep that the wallet said it had broadcast. One that was only asked for may have failed. */
  sentRate?: number;
}

export function commitmentOf({ step }: ClaimInput): NonNullable<Step["commitment"]> {
  if (!step.commitment) throw new Error("A claim names its commitment.");
  return step.commitment;
}

export const claimQuery = (stepInput: ClaimInput, { txids, status }: Claim): Query => ({
  operationId: stepInput.planContext.operationId,
  channelId: stepInput.planContext.channelId,
  asset: stepInput.step.asset,
  since: null,
  scope: "l1",
  timeoutMs: POLL_TIMEOUT_MS,
  claim: {
    commitment: commitmentOf(stepInput).txid,
    txids: [...new Set([...txids, ...(status?.trackedTxs ?? []).flatMap(({ txid }) => txid ?? [])])],
  },
});

type TxIo = Pick<Tx, "inputs" | "outputs">;
const paysUs = (tx: TxIo, script: string | null): boolean => tx.outputs.some((output) => output.script === script);

/**
 * Refuses a dry run that does not pay the commitment's output to the wallet's address. One that gives only txids cannot
 * be checked here, and is checked on the chain after the broadcast.
 */
export function faultInPackage(
  txid: string,
  walletScript: string | null,
  { txids, txs }: InstructionResult & { ok: true },
): Refusal | null {
  const paysUsFromCommitment = txs.some(
    (tx) => tx.inputs.some(({ outpoint }) => txidOf(outpoint) === txid) && paysUs(tx, walletScript),
  );
  if (txids.length > 0 && (txs.length === 0 || paysUsFromCommitment)) return null;
  return refusal(
    "WRONG_EFFECT",
    "our address",
    "another",
    `What the wallet built does not take ${txid} to the wallet's own address, so it is not broadcast.`,
  );
}

export function assessClaim(stepInput: ClaimInput, { txids, status: before }: Claim, evidence: Evidence): ClaimStatus {
  const { kind } = stepInput.step;
  const { txid: commitTxid, csvDelay } = commitmentOf(stepInput);
  const { at, limits, channelAddress } = evidence;
  const read = valueOf(evidence.wallet);
  const wallet = read?.address === stepInput.planContext.wallet ? read : null;
  const walletScript = wallet?.script ?? evidence.walletScript ?? before?.walletScript ?? null;
  const onChainCommitment = valueOf(evidence.onChainCommitment);
  const { commitment = null, txs = [] } = valueOf(evidence.claimProgress) ?? {};
  const claimedOutput = targetsOf(kind, commitment?.outputs ?? [], channelAddress?.script).at(-1);
  const claimTx = txs.find(
    (tx) => tx.inputs.some(({ outpoint }) => outpoint === claimedOutput?.outpoint) && paysUs(tx, walletScript),
  );

  // The transactions that must confirm. The wallet builds a sweep anew to broadcast it, so only the one found on the
  // chain counts. A penalty is signed in advance, so every txid of its dry run counts too.
  const due =
    kind === "sweep" ? (claimTx ? [claimTx.txid] : []) : [...new Set([...txids, ...(claimTx ? [claimTx.txid] : [])])];
  const trackedTxOf = (role: TrackedTx["role"], txid: string, confirmations: number | undefined): TrackedTx => ({
    role,
    layer: "btc_l1",
    txid,
    visible: confirmations !== undefined,
    confirmations: Math.min(confirmations ?? 0, limits.confirmations),
    required: limits.confirmations,
  });
  const trackedTxs = [
    trackedTxOf("commitment", commitTxid, commitment?.confirmations),
    ...due.map((txid) =>
      trackedTxOf(kind === "sweep" ? "sweep" : "penalty", txid, txs.find((tx) => tx.txid === txid)?.confirmations),
    ),
  ];
  const unread = evidence.claimProgress?.ok === false ? evidence.claimProgress.error : null;
  const left = (commitment?.outputs ?? []).filter(({ script, spent }) => script === channelAddress?.script && !spent);
  const { state, problems } = assessChannel(evidence, []);
  const mature = isMature(kind, commitment, csvDelay);
  const [estimate, fee] = [valueOf(evidence.claimProgress)?.feeRate, claimTx && minerFeeOf(claimTx)];
  const whileWaiting = Math.max(before?.fees?.estimate ?? 0, (claimTx?.confirmations === 0 && estimate) || 0);
  // An overdue sweep stops the operation. The next read therefore comes from `stp resume` or the watcher, and restarts
  // the wait.
  const unchanged = !before?.overdue && isEqual([before?.trackedTxs, before?.mature], [trackedTxs, mature]);
  const changedAt = before && unchanged ? before.changedAt : at;
  const overdue = kind === "sweep" && mature && claimedOutput?.spent === false && at - changedAt > limits.staleMs;
  return {
    at,
    changedAt,
    limits,
    gaps: [
      ...refusalsOf(checkIndexers(evidence).filter(({ id }) => id === "l1_indexer")),
      ...(unread === null
        ? []
        : [
            refusal(
              "MISSING_L1_TX_STATUS",
              "evidence",
              "unknown",
              `L1 could not be asked about ${commitTxid} (${unread}).`,
            ),
          ]),
    ],
    actor: wallet?.protection[kind] ?? before?.actor ?? "engine",
    walletScript,
    saved: onChainCommitment?.txid === commitTxid ? !!onChainCommitment.savedPenalty : !!before?.saved,
    blocksLeft: commitment ? blocksLeft(commitment, csvDelay) : null,
    mature,
    ...(overdue && { overdue }),
    ...(estimate !== undefined && { feeRate: Math.min(estimate, limits.feeRateMax) }),
    ...(claimTx &&
      fee && {
        fees: {
          sats: fee,
          complete: true,
          inputs: claimTx.inputs.length,
          fromWallet: leftScript([claimTx], walletScript),
          ...(whileWaiting > 0 && { estimate: whileWaiting }),
        },
      }),
    trackedTxs,
    taken: !!claimTx && (kind === "sweep" || (evidence.onChainCommitment.ok && !onChainCommitment?.halfPunished)),
    contestedAt: claimedOutput?.spent && !claimTx ? (before?.contestedAt ?? at) : null,
    stranded: plus(...left.map(({ sats }) => sats)),
    channel: { id: channelAddress?.address ?? null, state, problems },
  };
}

const isMature = (kind: ClaimKind, commitment: { confirmations: number } | null, csvDelay: number): boolean =>
  !!commitment && (kind === "punish" || commitment.confirmations > csvDelay);

/** How long a sweep may wait in the mempool before it is priced again: about six blocks. */
const REPRICE_MS = 3_600_000;

/** A sweep is planned days before it can be sent, so it pays the rate of its own day. */
export const sweepRateOf = ({ step }: ClaimInput, { status }: Claim): number =>
  step.fixedRate ? step.feeRate : (status?.feeRate ?? step.feeRate);

export function isUnderpriced(stepInput: ClaimInput, claim: Claim): boolean {
  const { status: it, offered, sentRate } = claim;
  if (!it?.taken || !offered || it.actor !== "engine" || it.trackedTxs.at(-1)?.confirmations !== 0) return false;
  return it.at - offered.at > REPRICE_MS && sweepRateOf(stepInput, claim) > (sentRate ?? offered.feeRate);
}

/**
 * The most that a sweep should have cost, at the rate that it was asked for. A wallet's own is held to the estimate of
 * its day, or to the policy's highest rate if it was mined before the engine saw it.
 */
export function sweepFeeMax({ status, offered }: Claim): Amount | undefined {
  if (!status?.fees) return undefined;
  const { inputs, estimate = status.limits.feeRateMax } = status.fees;
  const fee = minerFee(VBYTES.overhead + inputs * (VBYTES.channelInput + VBYTES.output), offered?.feeRate ?? estimate);
  return offered ? plus(fee, DUST) : plus(fee, OVERPAYMENT_MAX);
}

export const claimDone = (it: ClaimStatus): boolean => it.taken && it.trackedTxs.every(isConfirmed);
export const claimOut = (it: ClaimStatus): boolean => it.taken && it.trackedTxs.every(({ visible }) => visible);

export const contested = (stepInput: ClaimInput): Refusal =>
  refusal(
    "CLAIM_CONTESTED",
    "our address",
    "unknown",
    `The delayed output of ${commitmentOf(stepInput).txid} is spent, and not by a transaction that the engine can find paying us. ` +
      "The Core Node may have taken it. If it was ours, name it with --applied.",
  );

export const absent = (stepInput: ClaimInput): Refusal =>
  refusal(
    "NO_COMMITMENT_ON_CHAIN",
    "on L1",
    "not seen",
    `L1 has not shown ${commitmentOf(stepInput).txid} for hours. Resume to look again, or abandon this.`,
  );

const OVERDUE =
  "No sweep has reached a mempool for hours. Keep the wallet running and unlocked, and try again with stp resume. " +
  "If that does not help, ask the wallet's maker.";

export function unclaimable({ step }: ClaimInput, it: ClaimStatus | null, why: string): Refusal {
  const clock =
    step.kind === "punish" && typeof it?.blocksLeft === "number"
      ? ` ${it.blocksLeft} blocks are left to punish in.`
      : "";
  return refusal(
    step.kind === "punish" ? "PUNISH_COVERAGE_MISSING" : "CLAIM_UNAVAILABLE",
    "broadcast",
    "not broadcast",
    it?.overdue ? OVERDUE : why + clock,
  );
}

export const strandedRisks = ({ stranded }: ClaimStatus): string[] =>
  positive(stranded)
    ? [`${quantity(stranded)} of ours lie at the channel's address, which needs the Core Node. Use stp.recover.`]
    : [];
