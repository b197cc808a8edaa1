import type { BridgeInput, BridgeResult } from "./bridge.ts";

// The states in which a machine whose deposit has left follows it to the other chain.

type Done = (args: { event: { output: BridgeResult } }) => BridgeResult;
interface Ending {
  target: string;
  guard?: { type: "arrivedInFull"; params: Done };
  actions: { type: "noteArrival"; params: Done };
}
interface Bridging<Context> {
  description: string;
  invoke: { id: "bridge"; src: "bridge"; input: (args: { context: Context }) => BridgeInput; onDone: Ending[] };
}

const params: Done = ({ event }) => event.output;
const actions = { type: "noteArrival", params } as const;

export const arrivedInFull = (_: unknown, { verdict }: BridgeResult): boolean => verdict === "arrived";

/** Its machine gives it the actor `bridge`, the guard `arrivedInFull`, the action `noteArrival` and both targets. */
export const bridging = <Context>(departure: (context: Context) => BridgeInput): Bridging<Context> => ({
  description: "Waiting for the money on the other chain",
  invoke: {
    id: "bridge",
    src: "bridge",
    input: ({ context }) => departure(context),
    onDone: [
      { guard: { type: "arrivedInFull", params }, target: "confirmed", actions },
      { target: "undelivered", actions },
    ],
  },
});

export const undelivered = {
  description: "The bridge delivered something else, or gave the money back",
  type: "final",
} as const;
