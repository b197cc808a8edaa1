import { PLAIN_SATS, SATS, type Asset, type AssetId } from "../../machines/model/asset.ts";
import { valueOf, type Evidence, type Query, type Reading } from "../../machines/model/evidence.ts";
import { readPeer } from "../wallet/core-node.ts";
import { readActivity } from "./activity.ts";
import { readL1, readL2 } from "./chains.ts";
import { findLateArrivals } from "./late-arrivals.ts";
import { remember } from "./memory.ts";
import { channelMarks } from "./records.ts";
import { readSafety } from "./safety.ts";
import { reading, type Sources } from "./sources.ts";

export const readAsset = (asset: AssetId): Reading<Asset> =>
  asset === SATS ? { ok: true, value: PLAIN_SATS } : { ok: false, error: "only sats are supported" };

const part = <T, K extends keyof T>(whole: Reading<T>, key: K): Reading<T[K]> =>
  whole.ok ? { ok: true, value: whole.value[key] } : whole;

/** One read of the world. The wallet comes first, so that whatever it has done, the chains are asked after it. */
export async function observe(sources: Sources, query: Query): Promise<Evidence> {
  const { store, coreNode, owner } = sources;
  const [at, limits] = [sources.now(), sources.limits()];
  const walletRead = await reading(() => sources.wallet.read(query.channelId));
  const wallet = part(walletRead, "wallet");
  // Another account's channel says nothing about ours, and must not touch our marks.
  const own = walletRead.ok && walletRead.value.wallet.address === owner.address ? walletRead.value : null;
  const channel = own?.wallet.channel;
  const place = query.since?.baseline.channelPlace ?? own?.wallet.channelPlace ?? null;
  const marks = place && (await store.transact((tx) => tx.get(channelMarks, place.address)));
  const watched = [...(query.since?.outpoints ?? []), ...(marks ? [marks.point] : [])];

  const [audited, peer, l1, l2] = await Promise.all([
    channel ? reading(() => readSafety(sources, channel, own)) : null,
    coreNode && place ? reading(() => readPeer(coreNode, place.address)) : null,
    reading(() => readL1(sources, own?.wallet ?? null, watched)),
    reading(() => readL2(sources, place)),
  ]);
  const read = {
    at,
    limits,
    asset: readAsset(query.asset),
    wallet,
    safety: audited && part(audited, "safety"),
    peer,
    l1,
    l2,
  };
  const activity = query.since && (await readActivity(sources, read, query.since.baseline, query.since.txs));
  const covered = valueOf(audited)?.covered ?? [];
  const memory = await store.transact((tx) => remember(tx, place?.address ?? null, read, covered));
  const evidence: Evidence = { ...read, activity, memory: { ...memory, lateArrivals: [] } };
  if (!query.since && own) evidence.memory.lateArrivals = await findLateArrivals(sources, query.operationId, evidence);
  return evidence;
}
