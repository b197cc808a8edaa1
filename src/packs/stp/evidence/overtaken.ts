import { valueOf, type Query } from "../../../../machines/stp/model/evidence.ts";
import type { Observation } from "../../../../machines/stp/model/observation.ts";
import { interpret } from "../../../../machines/stp/rules/interpret.ts";
import { hasMovedOn, mayBeOvertaken } from "../../../../machines/stp/rules/overtaken.ts";
import { reading, type Sources } from "./sources.ts";

/** Whether a request was carried out in the middle of a read. */
export async function wasOvertaken(sources: Sources, query: Query, observation: Observation): Promise<boolean> {
  const [{ address }, first] = [sources.owner, valueOf(observation.wallet)];
  // An operation's own reads are made while it holds the wallet.
  if (!first || query.operationId !== null || !mayBeOvertaken(interpret(observation), address)) return false;
  const known = { address, channelId: observation.channelAddress?.address ?? null };
  const second = valueOf(await reading(() => sources.wallet.read(query.channelId, known), query.timeoutMs));
  return !!second && hasMovedOn(first, second.wallet);
}
