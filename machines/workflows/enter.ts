import { runStep, stopped, workflow } from "./workflow.ts";

export const enter = workflow.createMachine({
  id: "enter",
  version: "1",
  description: "The specification's workflow A: from L1 into the channel and, if asked, on to SatoshiNet.",
  context: ({ input }) => ({ ...input, finished: [] }),
  initial: "onL1",
  states: {
    onL1: {
      description: "The asset is at the wallet's L1 address",
      always: [
        { guard: "stepStopped", target: "stopped" },
        { guard: "noChannel", target: "opening" },
        { target: "splicingIn" },
      ],
    },
    opening: runStep("open", "Opening a channel", "onL1"),
    splicingIn: runStep("splicing_in", "Splicing it into the channel", "inChannel"),
    inChannel: {
      description: "The asset is in the channel",
      always: [
        { guard: "stepStopped", target: "stopped" },
        { guard: "wantedOnSatoshiNet", target: "unlocking" },
        { target: "arrived" },
      ],
    },
    unlocking: runStep("unlock", "Unlocking it to SatoshiNet", "inChannel"),
    arrived: { description: "The amount is where it was asked for", type: "final" },
    stopped,
  },
  output: ({ context }) => context,
});
