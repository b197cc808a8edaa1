import { checkClean, checkRestore } from "../recovery-checks.ts";
import type { StepRules } from "./types.ts";

/** These change only the wallet's record of the channel. */
const offChain = {
  needs: "own",
  reservationType: null,
  layer: "btc_l1",
  commitHeightIncrease: () => null,
  refuse: () => [],
  matchesTx: () => false,
  trackedTxs: () => [],
} satisfies Partial<StepRules>;

export const restore: StepRules = {
  ...offChain,
  describe: () => "Restore the wallet's record of the channel from its backup or the Core Node",
  checks: checkRestore,
  predict: (_move, position) => ({
    position,
    fees: [],
    risks: ["The wallet deletes its own record before it looks for the backup."],
  }),
  shown: ({ channel, inactiveChannel }, { baseline }) =>
    channel
      ? channel.height !== baseline.channel?.height || channel.point !== baseline.channel.point
      : !!inactiveChannel && !baseline.inactiveChannel && !baseline.channel,
  walletShows({ channel, inactiveChannel }, _scene, { memory }) {
    if (channel && channel.height < (memory.channel?.height ?? 0)) return "wrongly";
    return (channel ?? inactiveChannel) ? "yes" : "not yet";
  },
};

export const cleanChannel: StepRules = {
  ...offChain,
  describe: () => "Delete the wallet's stale record of a channel that has ended",
  checks: checkClean,
  predict: (_move, position) => ({ position: { ...position, channel: null, mayBeFreed: true }, fees: [], risks: [] }),
  shown: ({ channel, inactiveChannel }) => !channel && !inactiveChannel,
  walletShows: ({ channel, inactiveChannel }) => ((channel ?? inactiveChannel) ? "not yet" : "yes"),
};
