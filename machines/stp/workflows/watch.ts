import { assign, fromPromise, setup } from "xstate";
import { evidenceIn, instruct, isUnchanged, observe, outputOf, unprovided } from "../effects.ts";
import { SATS } from "../model/asset.ts";
import type { InstructionResult, ChannelState, DueClaim, Instruction } from "../model/attempt.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import { valueOf, type Evidence, type IdleProbe, type Query } from "../model/evidence.ts";
import type { ClaimKind } from "../model/step.ts";
import { faultInPackage } from "../rules/claim.ts";
import { idleProbeOf } from "../rules/probes.ts";
import { POLL_TIMEOUT_MS, PENALTY_TIMEOUT_MS, WATCH_INTERVAL_POLLS } from "../rules/timing.ts";
import { breachIn, channelWatchOf, type ChannelWatch } from "../rules/watch.ts";

export type { ChannelWatch };

export interface WatchInput {
  wallet: string;
  seen?: ChannelWatch | null;
  /** While the channel is idle: what stands in for the next full read. */
  probe?: IdleProbe | null;
  /** How long each source may take. */
  timeoutMs?: number;
}

export interface WatchContext extends Required<WatchInput> {
  walletScript: string | null;
  /** Whether the engine has its own copy of the penalty for the commitment in `seen`. */
  penaltySaved: boolean;
  /** Why the last try did not broadcast the penalty. */
  penaltyFault: Refusal | null;
  pauseMs: number;
}

const noted = (seen: ChannelWatch | null, evidence: Evidence): Partial<WatchContext> => ({
  seen,
  probe: seen && idleProbeOf(seen, evidence),
  walletScript: evidence.walletScript ?? valueOf(evidence.wallet)?.script ?? null,
  penaltySaved: !!valueOf(evidence.onChainCommitment)?.savedPenalty,
  pauseMs: WATCH_INTERVAL_POLLS * evidence.limits.pollMs,
  ...(seen?.state !== "PUNISH_REQUIRED" && { penaltyFault: null }),
});

function faultIn({ seen, walletScript }: WatchContext, answer: InstructionResult): Refusal | null {
  if (answer.ok) return faultInPackage(seen?.commitment ?? "", walletScript, answer);
  return refusal("CLAIM_UNAVAILABLE", "broadcast", "not broadcast", `The penalty was not broadcast (${answer.error}).`);
}

const is =
  (state: ChannelState) =>
  ({ context }: { context: WatchContext }): boolean =>
    context.seen?.state === state;

const base = setup({
  types: { input: {} as WatchInput, context: {} as WatchContext },
  actors: { observe, instruct, startDueClaim: fromPromise<unknown, DueClaim>(() => unprovided("startDueClaim")) },
  guards: {
    breachFound: ({ event }) => breachIn(evidenceIn(event)) !== null,
    nothingNew: ({ event }) => isUnchanged(event),
    dryRunSound: ({ context, event }) => faultIn(context, outputOf(event)) === null,
    penaltySaved: ({ context }) => context.penaltySaved,
    revokedCommitmentOnChain: is("PUNISH_REQUIRED"),
    ourCommitmentOnChain: is("FORCE_CLOSING"),
    theirCommitmentOnChain: is("REMOTE_COMMIT_SEEN"),
    evidenceContradicts: is("UNSAFE"),
    noChannel: is("NO_CHANNEL"),
    fundingUnconfirmed: is("OPENING"),
    peerOffline: is("PEER_OFFLINE"),
    everyCheckPasses: is("READY_SAFE"),
  },
  delays: { pause: ({ context }) => context.pauseMs },
  actions: {
    noteBreach: assign(({ event }) => noted(breachIn(evidenceIn(event)), evidenceIn(event))),
    noteRead: assign(({ context, event }) => {
      const evidence = evidenceIn(event);
      return noted(channelWatchOf(context.wallet, evidence), evidence);
    }),
    noteAnswer: assign({ penaltyFault: ({ context, event }) => faultIn(context, outputOf(event)) }),
  },
});

type StateConfig = Parameters<typeof base.createStateConfig>[0];

const queryOf = ({ timeoutMs }: WatchContext): Query => ({
  operationId: null,
  channelId: null,
  asset: SATS,
  since: null,
  timeoutMs,
});

const dueClaimOf = ({ seen }: WatchContext, kind?: ClaimKind): DueClaim => ({
  claim: kind && seen?.commitment && seen.blocksRemaining !== null ? { kind, commitment: seen.commitment } : null,
});

const penaltyCall = ({ seen, penaltySaved }: WatchContext, kind: Instruction["kind"]): Instruction => ({
  kind,
  channelId: seen?.channelId ?? "",
  commitment: { txid: seen?.commitment ?? "", height: 0, csvDelay: 0 },
  ...(penaltySaved && kind !== "relay_penalty" && { timeoutMs: PENALTY_TIMEOUT_MS }),
});

const resting = (description: string, kind?: ClaimKind): StateConfig => ({
  description,
  invoke: { id: "startDueClaim", src: "startDueClaim", input: ({ context }) => dueClaimOf(context, kind) },
  after: { pause: "#scanning" },
});

/** The watcher sends the penalty itself, since the `punish` operation that records it cannot run on a full disk. */
const punishing = base.createStateConfig({
  description: "The Core Node has broadcast a revoked commitment, which must be punished before its delay ends",
  initial: "raisingAlarm",
  states: {
    raisingAlarm: {
      description: "Raising the alarm, and starting the operation that follows the penalty to its end",
      invoke: {
        id: "startDueClaim",
        src: "startDueClaim",
        input: ({ context }) => dueClaimOf(context, "punish"),
        onDone: "dryRun",
      },
    },
    dryRun: {
      description: "Having the wallet build the penalty, and checking that it pays us",
      invoke: {
        id: "instruct",
        src: "instruct",
        input: ({ context }) => penaltyCall(context, "build_punish"),
        onDone: [
          { guard: "dryRunSound", target: "broadcasting" },
          { guard: "penaltySaved", target: "relaying" },
          { target: "waiting", actions: "noteAnswer" },
        ],
      },
    },
    broadcasting: {
      description: "Having the wallet broadcast the penalty",
      invoke: {
        id: "instruct",
        src: "instruct",
        input: ({ context }) => penaltyCall(context, "broadcast_punish"),
        onDone: [
          { guard: "penaltySaved", target: "relaying" },
          { target: "waiting", actions: "noteAnswer" },
        ],
      },
    },
    relaying: {
      description: "Broadcasting the engine's own copy of the penalty through the indexer, whatever the wallet said",
      invoke: {
        id: "instruct",
        src: "instruct",
        input: ({ context }) => penaltyCall(context, "relay_penalty"),
        onDone: { target: "waiting", actions: "noteAnswer" },
      },
    },
    waiting: resting("Waiting for the next scan, which shows whether L1 has the penalty"),
  },
});

export const watch = base.createMachine({
  id: "watch",
  version: "2",
  description: "Watches the channel for ever, punishes and sweeps, and drives unfinished operations on.",
  context: ({ input }) => ({
    seen: null,
    probe: null,
    timeoutMs: POLL_TIMEOUT_MS,
    ...input,
    walletScript: null,
    penaltySaved: false,
    penaltyFault: null,
    pauseMs: 0,
  }),
  initial: "scanning",
  states: {
    scanning: {
      id: "scanning",
      description: "Checking L1 for a revoked commitment, without the wallet or the Core Node",
      invoke: {
        id: "observe",
        src: "observe",
        input: ({ context }) => ({ ...queryOf(context), scope: "breach" }),
        onDone: [{ guard: "breachFound", target: "PUNISH_REQUIRED", actions: "noteBreach" }, { target: "reading" }],
      },
    },
    reading: {
      description:
        "Reading the wallet, the Core Node and both chains, unless a probe shows that an idle channel still is",
      invoke: {
        id: "observe",
        src: "observe",
        input: ({ context }) => ({
          ...queryOf(context),
          addressScan: context.seen?.state !== "READY_SAFE" || context.seen.alarm,
          ...(context.probe && { probe: context.probe }),
        }),
        onDone: [
          { guard: "nothingNew", target: "judging" },
          { target: "judging", actions: "noteRead" },
        ],
      },
    },
    judging: {
      description: "What is on L1 outranks what the wallet says",
      always: [
        { guard: "revokedCommitmentOnChain", target: "PUNISH_REQUIRED" },
        { guard: "ourCommitmentOnChain", target: "FORCE_CLOSING" },
        { guard: "theirCommitmentOnChain", target: "REMOTE_COMMIT_SEEN" },
        { guard: "evidenceContradicts", target: "UNSAFE" },
        { guard: "noChannel", target: "NO_CHANNEL" },
        { guard: "fundingUnconfirmed", target: "OPENING" },
        { guard: "peerOffline", target: "PEER_OFFLINE" },
        { guard: "everyCheckPasses", target: "READY_SAFE" },
        { target: "READY_DEGRADED" },
      ],
    },
    NO_CHANNEL: resting("There is no channel"),
    OPENING: resting("The funding or its anchor is unconfirmed"),
    READY_SAFE: resting("Every check passes"),
    READY_DEGRADED: resting("Evidence is missing, so nothing is sent"),
    PEER_OFFLINE: resting("The Core Node is offline, so only a force close is possible"),
    FORCE_CLOSING: resting("Our commitment is on L1; our share is swept once its delay has passed", "sweep"),
    REMOTE_COMMIT_SEEN: resting("The Core Node has closed the channel; our share is at the channel's address"),
    PUNISH_REQUIRED: punishing,
    UNSAFE: resting("Evidence contradicts, so the channel is frozen"),
  },
});
