import { valueOf, type IdleProbe, type Query, type TxProbe } from "../../../../machines/stp/model/evidence.ts";
import type { Observation, Unchanged } from "../../../../machines/stp/model/observation.ts";
import { idleStateOf } from "../../../../machines/stp/rules/probes.ts";
import type { Depth } from "../chain/indexer.ts";
import { readPeerChannel } from "../wallet/core-node.ts";
import { observe } from "./observe.ts";
import { savePenalties } from "./penalties.ts";
import { reading, type Sources } from "./sources.ts";
import { abandonedRequests, overcharges } from "./tables.ts";

async function isStillIdle(sources: Sources, { state }: IdleProbe): Promise<boolean> {
  const { store, owner, coreNode, indexers } = sources;
  // Only a full read searches for a request that was given up, and tells of an overcharge.
  const waiting = await store.transact(async (tx) => [await tx.list(abandonedRequests), await tx.list(overcharges)]);
  if (waiting.flat().length > 0) return false;
  const { wallet } = await sources.wallet.read(null, { address: owner.address, channelId: null });
  const { channel } = wallet;
  if (!channel || idleStateOf({ wallet: { ok: true, value: wallet }, limits: sources.limits() }) !== state)
    return false;
  // The Core Node is asked last, so that it cannot delay the read that finds its breach by not answering.
  if ((await indexers.btc_l1.spentAmong(channel.outpointsL1)).length > 0) return false;
  const theirs = coreNode ? await readPeerChannel(coreNode, channel.address) : channel;
  return theirs?.height === channel.height && theirs.point === channel.point;
}

const depthOf = async ({ indexers }: Sources, { layer, txid }: TxProbe): Promise<Depth | null> =>
  valueOf(await reading(() => indexers[layer].depth(txid)));

/** The `observe` effect: the query's probe, and a full read unless that shows no change. One that fails shows nothing. */
export async function probeOrObserve(sources: Sources, query: Query): Promise<Observation | Unchanged> {
  const [{ probe, timeoutMs }, at] = [query, sources.now()];
  if (!probe || at >= probe.until) return observe(sources, query);
  if ("state" in probe) {
    const isIdle = valueOf(await reading(() => isStillIdle(sources, probe), timeoutMs));
    return isIdle ? { unchangedAt: at } : observe(sources, query);
  }
  if ("revoked" in probe) {
    const isCopied = await savePenalties(sources, probe.channelId, [probe.point], [probe.revoked]);
    return isCopied ? { unchangedAt: at } : observe(sources, query);
  }
  const depth = await depthOf(sources, probe);
  if (depth?.confirmations === probe.confirmations) return { unchangedAt: at };
  // That a transaction is missing counts only if it was asked after the wallet, so that answer is not kept.
  return observe({ ...sources, ...(depth && { probed: { ...probe, depth } }) }, query);
}
