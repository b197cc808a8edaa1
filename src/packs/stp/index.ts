import { machines } from "../../../machines/stp/index.ts";
import type { Instruction } from "../../../machines/stp/model/attempt.ts";
import type { Query } from "../../../machines/stp/model/evidence.ts";
import type { Pack, PackHost } from "../../core/pack.ts";
import { withDeferredSync } from "../../store/store.ts";
import { ACTIONS } from "./actions/index.ts";
import { chainOf } from "./chain-name.ts";
import { parseAddress } from "./chain/addresses.ts";
import { timeOf } from "./config/connect.ts";
import { findWalletState } from "./config/find-state.ts";
import { openState, type OwnedConnection } from "./config/open.ts";
import { readEvidence, type StpContext } from "./context.ts";
import { probeOrObserve } from "./evidence/probe.ts";
import { explanation } from "./explain/index.ts";
import { holdingsIn } from "./holdings.ts";
import { instruct } from "./instruct.ts";
import { migrateRecording } from "./migrate.ts";
import { payer } from "./payer.ts";
import { parsePolicyAsset } from "./policy-names.ts";
import { policyKeys, type StpPolicyKeys } from "./policy.ts";
import { stpReporter } from "./reports/reporter.ts";
import { stepsOf } from "./reports/steps.ts";
import { resolveOperation } from "./resolve.ts";
import { send } from "./send.ts";
import { ChannelEvents } from "./watch/channel-events.ts";
import { watchChannel } from "./watch/watcher.ts";

export type StpPack = Pack<typeof ACTIONS, StpContext, StpPolicyKeys>;
export type StpAction = (typeof ACTIONS)[number];

function connect(
  { store, clock, operations, emit, setAlarm }: PackHost<StpPolicyKeys>,
  connection: OwnedConnection,
): StpContext {
  const { wallet, adapter, indexers, coreNode, policy, limits, owner } = connection;
  const channelEvents = new ChannelEvents(
    (seen) => emit("channel", seen),
    (alarm) => setAlarm("channel", alarm),
  );
  return {
    ...{ wallet, adapter, indexers, coreNode, policy, limits, owner, store, clock, operations, channelEvents },
    ...timeOf(clock),
    onBreach: (seen) => channelEvents.noteBreach(seen),
  };
}

const pack: StpPack = {
  id: "stp",
  chains: ({ network }) => [chainOf(network)],
  openState,
  findState: findWalletState,
  connect,
  actions: ACTIONS,
  // The watcher's machine is never saved, and runs in `watch`.
  machines: Object.values(machines).filter(({ id }) => id !== "watch"),
  effects: {
    observe: {
      kind: "read",
      awaitedOnClose: true,
      // What a read saves is synced with the step that acts on it.
      run: (query: Query, context) => probeOrObserve({ ...context, store: withDeferredSync(context.store) }, query),
    },
    instruct: { kind: "idempotent", run: (instruction: Instruction, context) => instruct(context, instruction) },
    send,
  },
  policy: {
    ...policyKeys,
    parseAsset: parsePolicyAsset,
    parseRecipient(typed, { network }) {
      const parsed = parseAddress(typed, network);
      return parsed.ok ? { ok: true, value: parsed.value.address } : parsed;
    },
  },
  explain: explanation,
  ...stpReporter.pack,
  migrateRecording,
  payer,
  holdings: async (context) => holdingsIn(await readEvidence(context), context.owner.address),
  // A step that waits at its gate has sent nothing, and abandoning it then ends it as refused.
  cancelEvent({ tree }) {
    const { state, attempts } = stepsOf(tree).at(-1) ?? {};
    return state === "gating" && attempts === 0 ? { type: "RESOLVE", decision: "abandon" } : undefined;
  },
  lockHeld: (operationId) => ({
    rule: "CHANNEL_BUSY",
    limit: "one operation a wallet",
    observed: operationId,
    message: `The operation ${operationId} is unfinished, and a wallet runs one at a time. Finish it first: stp resume.`,
  }),
  resolve: resolveOperation,
  watch: (context, options) => watchChannel(context, options, (seen) => context.channelEvents.announce(seen)),
  drivesOperations: true,
};

/** SAT20's STP channels, between Bitcoin L1 and SatoshiNet. The engine's options and the environment say how to reach them. */
export const stp = (): StpPack => pack;
