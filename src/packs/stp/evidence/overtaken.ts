import { isDeepStrictEqual } from "node:util";
import { valueOf, type Query, type Wallet } from "../../../../machines/stp/model/evidence.ts";
import type { Observation } from "../../../../machines/stp/model/observation.ts";
import { interpret } from "../../../../machines/stp/rules/interpret.ts";
import { channelWatchOf } from "../../../../machines/stp/rules/watch.ts";
import { reading, type Sources } from "./sources.ts";

/** Every request that changes the channel changes one of these. */
const progressOf = ({ channel, inactiveChannel }: Wallet): unknown[] => [
  channel?.point,
  channel?.height,
  channel?.status,
  inactiveChannel?.point,
  inactiveChannel?.status,
];

/**
 * The wallet is asked before the chains and the Core Node. If a request is carried out in between, they are ahead of its
 * answer, just as they would be of a wallet that had lost its state. Only asking it again tells the two apart.
 */
export async function wasOvertaken(sources: Sources, query: Query, observation: Observation): Promise<boolean> {
  const [{ address }, first] = [sources.owner, valueOf(observation.wallet)];
  // An operation's own reads are made while it holds the wallet.
  if (!first || query.operationId !== null) return false;
  const { state, alarm } = channelWatchOf(address, interpret(observation));
  if (!alarm || !["UNSAFE", "NO_CHANNEL", "READY_DEGRADED"].includes(state)) return false;
  const known = { address, channelId: observation.channelAddress?.address ?? null };
  const second = valueOf(await reading(() => sources.wallet.read(query.channelId, known), query.timeoutMs));
  return !!second && !isDeepStrictEqual(progressOf(first), progressOf(second.wallet));
}
