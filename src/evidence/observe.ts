import {
  valueOf,
  type Evidence,
  type Place,
  type Query,
  type Reading,
  type Wallet,
} from "../../machines/model/evidence.ts";
import { CS_CLOSED } from "../../machines/model/codes.ts";
import { usesL2 } from "../../machines/rules/moves/index.ts";
import { passMs } from "../../machines/rules/timing.ts";
import { placeOf } from "../chain/addresses.ts";
import type { Crossing } from "../chain/indexer.ts";
import { within } from "../http.ts";
import { displacerOf } from "../kit/hold.ts";
import { readPeer } from "../wallet/core-node.ts";
import { readActivity } from "./activity.ts";
import { readL1, readL2 } from "./chains.ts";
import { readClaiming, readClosure } from "./closure.ts";
import { findLateArrivals } from "./late-arrivals.ts";
import { endLife, remember } from "./memory.ts";
import { channelAddresses, channelMarks, earlierLives } from "./records.ts";
import { readSafety } from "./safety.ts";
import { reading, type Sources } from "./sources.ts";
import { readSurvey } from "./survey.ts";

const part = <T, K extends keyof T>(whole: Reading<T>, key: K): Reading<T[K]> =>
  whole.ok ? { ok: true, value: whole.value[key] } : whole;

const UNASKED = { ok: false, error: "not needed" } as const;

/** On first meeting a channel's address, notes whether the ledger shows a life that the engine did not see. */
async function meet(
  sources: Sources,
  place: Place,
  { channel, dormant }: Wallet,
  ledger: Crossing[] | null,
): Promise<void> {
  const beginnings = ledger?.filter(({ entry, operation }) => entry.legacy || /open|close|rebuild/i.test(operation));
  const first = channel
    ? (beginnings?.length ?? 0) <= 1
    : ledger?.every(({ entry }) => !!dormant && dormant.status > CS_CLOSED && entry.outpoints.includes(dormant.point));
  await sources.store.transact(async (tx) => {
    if (!(await tx.get(channelAddresses, "own"))) tx.put(channelAddresses, "own", place.address);
    if (ledger && !(await tx.get(earlierLives, place.address)))
      tx.put(earlierLives, place.address, { revokedBelow: first ? 0 : null, sealed: false, succeeded: false });
  });
}

/** One read of the world. The wallet comes first, so that whatever it has done, the chains are asked after it. */
export async function observe(sources: Sources, query: Query): Promise<Evidence> {
  const { store, coreNode, owner } = sources;
  const { move, since, claim, operationId } = query;
  const [at, limits] = [sources.now(), sources.limits()];
  const stored = await store.transact((tx) => tx.get(channelAddresses, "own"));
  const walletRead = await reading(() =>
    sources.wallet.read(query.channelId, { address: owner.address, channelId: stored ?? null }),
  );
  // Another account's channel says nothing about ours, and must not touch our marks.
  const own = walletRead.ok && walletRead.value.wallet.address === owner.address ? walletRead.value : null;
  const channel = own?.wallet.channel ?? null;
  const distortion = move && sources.wallet.distorts(move, owner);
  if (own && distortion) own.wallet.distortion = distortion;
  const recalled = query.channelId ?? stored;
  const place = since?.baseline.channelPlace ?? own?.wallet.channelPlace ?? (recalled ? placeOf(recalled) : null);
  const [marks, met] = place
    ? await store.transact((tx) =>
        Promise.all([tx.get(channelMarks, place.address), tx.get(earlierLives, place.address)]),
      )
    : [];
  // A way out must not wait on SatoshiNet or the Core Node.
  const forcing = move?.kind === "force_close" && !since;
  const onL2 = !claim && (!move || usesL2(move) || forcing);
  const beyondL1 = <T>(read: () => Promise<T>): Promise<Reading<T>> | Reading<T> =>
    onL2 ? reading(forcing ? () => within(passMs(limits) / 4, read()) : read) : UNASKED;
  if (place && own?.wallet.channelPlace && !met) {
    await meet(
      sources,
      place,
      own.wallet,
      valueOf(await beyondL1(() => sources.indexers.satoshinet.ledger(place.address))),
    );
  }
  const watched = [...(since?.outpoints ?? []), own?.wallet.dormant?.point, marks?.point, ...(marks?.former ?? [])];

  const [asset, audited, peer, l1, l2, survey, claiming] = await Promise.all([
    reading(() => sources.indexers.btc_l1.asset(query.asset)),
    channel && own ? reading(() => readSafety(sources, channel, own)) : null,
    coreNode && place ? beyondL1(() => readPeer(coreNode, place.address)) : null,
    reading(() =>
      readL1(
        sources,
        query,
        own?.wallet ?? null,
        watched.flatMap((it) => it ?? []),
      ),
    ),
    beyondL1(() => readL2(sources, query, place)),
    query.survey ? reading(() => readSurvey(sources, place, channel)) : null,
    claim ? reading(() => readClaiming(sources, claim.commitment, claim.txids)) : null,
  ]);
  const read = {
    at,
    limits,
    asset,
    wallet: part(walletRead, "wallet"),
    safety: audited && part(audited, "safety"),
    peer,
    l1,
    l2,
    survey,
    claiming,
  };
  const activity = since && move ? await readActivity(sources, read, { move, ...since }) : null;
  const penalties = valueOf(audited)?.penalties ?? own?.penalties ?? {};
  const memory = await store.transact(async (tx) => ({
    displacedBy: operationId === null ? null : await displacerOf(tx, operationId),
    lateArrivals: [],
    ...(await remember(tx, place?.address ?? null, read, Object.keys(penalties))),
  }));
  const closure = await readClosure(sources, { memory, ...read }, penalties);
  if (place && memory.channel?.ended === false && (valueOf(closure)?.confirmations ?? 0) >= limits.confirmations) {
    memory.channel = await store.transact((tx) => endLife(tx, place.address, read));
  }
  const channelPlace = place && { address: place.address, script: place.script };
  const evidence: Evidence = { channelPlace, activity, closure, memory, ...read };
  if (!since && !claim && own) evidence.memory.lateArrivals = await findLateArrivals(sources, operationId, evidence);
  return evidence;
}
