import { assign, fromPromise, setup } from "xstate";
import { observe, unprovided } from "../effects.ts";
import { SATS } from "../model/asset.ts";
import type { ChannelState, Duty } from "../model/attempt.ts";
import { refusal, type Refusal } from "../model/codes.ts";
import { valueOf, type Evidence } from "../model/evidence.ts";
import type { ClaimKind } from "../model/move.ts";
import { assessChannel } from "../rules/channel-state.ts";
import { blocksLeft, claimable, csvDelayOf } from "../rules/closure.ts";
import { worthCollecting } from "../rules/provenance.ts";
import { checkIndexers, checkWallet } from "../rules/services.ts";

export interface ChannelWatch {
  state: ChannelState;
  channelId: string | null;
  /** The commitment on L1, if there is one, and the blocks until its owner can take the delayed output. */
  commitment: string | null;
  blocksRemaining: number | null;
  /** Whether someone should look now: funds are at risk, or the watcher is blind. */
  alarm: boolean;
  problems: Refusal[];
}

export interface WatchContext {
  wallet: string;
  seen: ChannelWatch | null;
  pauseMs: number;
}

/** A watcher polls less often than an operation does, since it runs for ever. */
export const POLLS_A_LOOK = 6;

const STRANDED = refusal(
  "CHANNEL_NOT_READY",
  "a channel",
  "none",
  "Funds lie at the channel's address, and no channel covers them. Use stp.recover.",
);

function look(wallet: string, evidence: Evidence): ChannelWatch {
  const { state, problems } = assessChannel(evidence, [...checkWallet(evidence, wallet), ...checkIndexers(evidence)]);
  const lying = state === "NO_CHANNEL" && worthCollecting(valueOf(evidence.survey)?.unmanaged ?? []);
  const open = claimable("punish", evidence) ?? claimable("sweep", evidence);
  const blind =
    !evidence.closure.ok ||
    problems.some(
      ({ rule, observed, limit }) =>
        ["WALLET_UNAVAILABLE", "WALLET_LOCKED", "MISSING_L1_TX_STATUS"].includes(rule) ||
        (rule === "INDEXER_STALE" && Number(limit) - Number(observed) !== 1),
    );
  return {
    state,
    channelId: evidence.channelPlace?.address ?? null,
    commitment: valueOf(evidence.closure)?.txid ?? null,
    blocksRemaining: open && blocksLeft(open, csvDelayOf(evidence) ?? 0),
    alarm:
      ["PUNISH_REQUIRED", "REMOTE_COMMIT_SEEN", "UNSAFE"].includes(state) || lying || (blind && state !== "NO_CHANNEL"),
    problems: lying ? [...problems, STRANDED] : problems,
  };
}

const is =
  (state: ChannelState) =>
  ({ context }: { context: WatchContext }): boolean =>
    context.seen?.state === state;

const base = setup({
  types: { input: {} as { wallet: string; seen?: ChannelWatch | null }, context: {} as WatchContext },
  actors: { observe, attend: fromPromise<unknown, Duty>(() => unprovided("attend")) },
  guards: {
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
});

const resting = (description: string, kind?: ClaimKind): Parameters<typeof base.createStateConfig>[0] => ({
  description,
  invoke: {
    id: "attend",
    src: "attend",
    input: ({ context: { seen } }) => ({
      claim: kind && seen?.commitment && seen.blocksRemaining !== null ? { kind, commitment: seen.commitment } : null,
    }),
  },
  after: { pause: "reading" },
});

export const watch = base.createMachine({
  id: "watch",
  version: "1",
  description: "Watches the channel for ever, punishes and sweeps, and drives unfinished operations on.",
  context: ({ input }) => ({ seen: null, ...input, pauseMs: 0 }),
  initial: "reading",
  states: {
    reading: {
      description: "Reading the wallet, the Core Node and both chains",
      invoke: {
        id: "observe",
        src: "observe",
        input: ({ context }) => ({
          operationId: null,
          channelId: null,
          asset: SATS,
          since: null,
          survey: context.seen?.state !== "READY_SAFE",
        }),
        onDone: {
          target: "judging",
          actions: assign(({ context, event }) => ({
            seen: look(context.wallet, event.output),
            pauseMs: POLLS_A_LOOK * event.output.limits.pollMs,
          })),
        },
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
    PEER_OFFLINE: resting("Only a force close is possible"),
    FORCE_CLOSING: resting("Sweeping once the delay has passed", "sweep"),
    REMOTE_COMMIT_SEEN: resting("Our share is at the channel's address"),
    PUNISH_REQUIRED: resting("Punishing, and raising the alarm", "punish"),
    UNSAFE: resting("Evidence contradicts, so the channel is frozen"),
  },
});
