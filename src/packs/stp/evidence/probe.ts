import { valueOf, type IdleProbe, type Query, type TxProbe } from "../../../../machines/stp/model/evidence.ts";
import type { Observation, Unchanged } from "../../../../machines/stp/model/observation.ts";
import { idleStateOf } from "../../../../machines/stp/rules/probes.ts";
import type { Depth } from "../chain/indexer.ts";
import { readPeerChannel } from "../wallet/core-node.ts";
import { observe } from "./observe.ts";
import { reading, type Sources } from "./sources.ts";
import { abandonedRequests, overcharges } from "./tables.ts";

async function isStillIdle(sources: Sources, { state }: IdleProbe): Promise<boolean> {
  const { store, owner, coreNode, indexers } = sources;
  // Only a full read searches for a request that was given up, and tells of an overcharge.
  const waiting = await store.transact(async (tx) => [await tx.list(abandonedRequests), await tx.list(overcharges)]);
  if (waiting.flat().length > 0) return false;
  const { wallet } = await sources.wallet.read(null, { address: owner.address, channelId: null });
  if (!wallet.channel) return false;
  const [channel, spent] = await Promise.all([
    coreNode && readPeerChannel(coreNode, wallet.channel.address),
    indexers.btc_l1.spentAmong(wallet.channel.outpointsL1),
  ]);
  const peer = coreNode && { ok: true as const, value: { channel } };
  return (
    spent.length === 0 && idleStateOf({ wallet: { ok: true, value: wallet }, peer, limits: sources.limits() }) === state
  );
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
  const depth = await depthOf(sources, probe);
  if (depth?.confirmations === probe.confirmations) return { unchangedAt: at };
  // That a transaction is missing counts only if it was asked after the wallet, so that answer is not kept.
  return observe({ ...sources, ...(depth && { probed: { ...probe, depth } }) }, query);
}
