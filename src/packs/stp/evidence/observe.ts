import {
  UNASKED,
  valueOf,
  type AddressWithScript,
  type Query,
  type Reading,
} from "../../../../machines/stp/model/evidence.ts";
import type { Observation } from "../../../../machines/stp/model/observation.ts";
import { sameChannel } from "../../../../machines/stp/rules/attempt-status.ts";
import { interpret } from "../../../../machines/stp/rules/interpret.ts";
import { usesL2 } from "../../../../machines/stp/rules/steps/index.ts";
import { endGeneration, endsGeneration, updateRows } from "../../../../machines/stp/rules/stored-rows.ts";
import { passMs } from "../../../../machines/stp/rules/timing.ts";
import { breachIn } from "../../../../machines/stp/rules/watch.ts";
import { placeOf } from "../chain/addresses.ts";
import { displacerOf } from "../../../core/locks.ts";
import { readOffer, readPeer } from "../wallet/core-node.ts";
import { WALLET_LOCK } from "../plan.ts";
import { readActivity } from "./activity.ts";
import { readL1, readL2 } from "./chains.ts";
import { readClosing } from "./closing.ts";
import { findCommitment, pointsOf, readClaimProgress, savedPenaltyOf } from "./on-chain-commitment.ts";
import { findDuplicates } from "./duplicates.ts";
import { searchAbandoned } from "./late-arrivals.ts";
import { ledgerRowsOf } from "./ledger-rows.ts";
import { wasOvertaken } from "./overtaken.ts";
import { savePenalties } from "./penalties.ts";
import { loadRows, NO_ROWS, saveRows } from "./stored-rows.ts";
import {
  channelAddresses,
  checkpoints,
  checkedGenerations,
  commitmentsOn,
  earlierGenerations,
  lockedCoins,
  overcharges,
  refusedOpenings,
  unfinishedWork,
} from "./tables.ts";
import { readSafety } from "./safety.ts";
import { reading, type Sources } from "./sources.ts";
import { scanAddress } from "./address-scan.ts";
import { trimmed } from "./trim.ts";
import { isStillUnlisted, readLockedSince, readUnfinished } from "./unfinished.ts";

const part = <T, K extends keyof T>(whole: Reading<T>, key: K): Reading<T[K]> =>
  whole.ok ? { ok: true, value: whole.value[key] } : whole;

const bare = (place: AddressWithScript | null): AddressWithScript | null =>
  place && { address: place.address, script: place.script };

/** Asks the store which commitments there are, and L1 whether one is out. No other source can fail it or hold it up. */
async function scanForBreach(sources: Sources, { timeoutMs }: Query): Promise<Observation> {
  const at = sources.now();
  const [address, channel = null] = await sources.store.transact(async (tx) => {
    const stored = await tx.get(channelAddresses, "own");
    return [stored, stored === undefined ? null : await tx.get(checkpoints, stored)] as const;
  });
  const read = { wallet: UNASKED, safety: null, l1: UNASKED };
  return {
    at,
    limits: sources.limits(),
    owner: sources.owner.address,
    walletScript: sources.owner.script,
    channelAddress: address === undefined ? null : bare(placeOf(address)),
    ...{ asset: UNASKED, peer: null, l2: UNASKED, activity: null, addressScan: null, claimProgress: null, ...read },
    ...{ ledger: null, unlistedCommitments: [], abandoned: [], remembered: { displacedBy: null } },
    rows: { ...NO_ROWS, checkpoint: channel },
    foundCommitment: await findCommitment(sources, { ...read, memory: { channel } }, {}, timeoutMs),
  };
}

/** The wallet comes first, so that whatever it has done, the chains are asked after it. */
async function readWorld(sources: Sources, query: Query): Promise<Observation> {
  const { store, coreNode, owner, indexers } = sources;
  const { step, since, claim, operationId, timeoutMs } = query;
  const [at, limits] = [sources.now(), sources.limits()];
  const ask = <T>(read: () => Promise<T>): Promise<Reading<T>> => reading(read, timeoutMs);
  const stored = await store.transact((tx) => tx.get(channelAddresses, "own"));
  const walletRead = await ask(() =>
    sources.wallet.read(query.channelId, { address: owner.address, channelId: stored ?? null }),
  );
  // Another account's channel says nothing about ours, and must not touch our checkpoint.
  const own = walletRead.ok && walletRead.value.wallet.address === owner.address ? walletRead.value : null;
  const channel = own?.wallet.channel ?? null;
  const unsupportedReason = step && sources.wallet.unsupportedReason(step, owner);
  if (own && unsupportedReason) own.wallet.unsupportedReason = unsupportedReason;
  const recalled = query.channelId ?? stored;
  const place = since?.baseline.channelAddress ?? own?.wallet.channelAddress ?? (recalled ? placeOf(recalled) : null);
  const [waiting, locked, refused, checkpoint, met, checked] = await store.transact((tx) =>
    Promise.all([
      tx.get(unfinishedWork, "wallet"),
      own?.wallet.lockedUtxos ? tx.get(lockedCoins, "wallet") : undefined,
      tx.get(refusedOpenings, "wallet"),
      place ? tx.get(checkpoints, place.address) : undefined,
      place ? tx.get(earlierGenerations, place.address) : undefined,
      place ? tx.get(checkedGenerations, place.address) : undefined,
    ]),
  );
  // A way out must not wait on SatoshiNet or the Core Node.
  const forcing = step?.kind === "force_close" && !since;
  const onL2 = !claim && query.scope !== "l1" && (!step || usesL2(step) || forcing);
  const beyondL1 = <T>(read: () => Promise<T>): Promise<Reading<T>> | Reading<T> =>
    onL2 ? reading(read, forcing ? passMs(limits) / 4 : timeoutMs) : UNASKED;
  const watched = [
    ...(since?.outpoints ?? []),
    own?.wallet.inactiveChannel?.point,
    checkpoint?.point,
    ...(checkpoint?.former ?? []),
  ];
  const sameGeneration = !!checkpoint && !checkpoint.ended && checkpoint.point === channel?.point;
  const needsLedger =
    !!own?.wallet.channelAddress && (!met || (!!channel && !(sameGeneration && checked === checkpoint.generation)));
  const mayBeUnsent = !!since && (!own || sameChannel(since.baseline, channel));
  const claimed = claim ? [...new Set([...claim.txids, ...(await savedPenaltyOf(sources, claim.commitment))])] : [];

  const [asset, audited, peer, offer, crossings, l1, l2, addressScan, claimProgress] = await Promise.all([
    ask(() => indexers.btc_l1.asset(query.asset)),
    channel && own ? ask(() => readSafety(sources, channel, own, checkpoint)) : null,
    coreNode && place ? beyondL1(() => readPeer(coreNode, place.address, mayBeUnsent)) : null,
    coreNode && !(sameGeneration && checkpoint.fees && !checkpoint.fees.unquoted)
      ? beyondL1(() => readOffer(coreNode))
      : null,
    place && needsLedger ? beyondL1(() => indexers.satoshinet.wholeLedger(place.address)) : null,
    ask(() =>
      readL1(
        sources,
        query,
        own?.wallet ?? null,
        watched.flatMap((it) => it ?? []),
      ),
    ),
    beyondL1(() => readL2(sources, query, place, channel)),
    query.addressScan ? ask(() => scanAddress(sources, query, place, channel)) : null,
    claim ? ask(() => readClaimProgress(sources, claim.commitment, claimed)) : null,
  ]);
  const read = {
    ...{ at, limits, asset, peer, l1, l2, addressScan, claimProgress },
    ...{ owner: owner.address, walletScript: owner.script, channelAddress: bare(place) },
    wallet: part(walletRead, "wallet"),
    safety: audited && part(audited, "safety"),
    ...(offer?.ok && { offer: offer.value }),
  };
  const penalties = valueOf(audited)?.penalties ?? own?.penalties ?? {};
  const { safety, showsBytes } = valueOf(audited) ?? {};
  const [channelId, ours] = [place?.address ?? null, safety?.localCommitment ?? null];
  // The rows are read and written in one transaction, so that no other process changes them in between.
  const { updated, remembered, ...fromStore } = await store.transact(async (tx) => {
    if (place && own?.wallet.channelAddress && stored === undefined) tx.put(channelAddresses, "own", place.address);
    const before = await loadRows(tx, channelId);
    const ledger = own && crossings?.ok ? ledgerRowsOf(crossings.value, own.wallet, before.checkpoint) : null;
    const after = updateRows(before, { ...read, ledger });
    saveRows(tx, channelId, { before, after }, ours);
    const seen = safety && safety.penaltyList !== "too_large" ? await tx.readLog(commitmentsOn(safety.point)) : [];
    const displacer = operationId === null ? null : await displacerOf(tx, { locks: [WALLET_LOCK] }, operationId);
    return {
      rows: before,
      updated: after,
      ledger,
      unlistedCommitments: seen.filter(({ txid }) => !Object.hasOwn(penalties, txid)),
      remembered: { displacedBy: displacer?.operationId ?? null, overcharges: await tx.list(overcharges) },
    };
  });
  const known = { ...read, memory: { channel: updated.checkpoint } };
  const foundCommitment = await findCommitment(sources, known, penalties, timeoutMs);
  // With a commitment out, the one penalty that matters is asked for by its claim, which must not wait for the others.
  const handsOver = own?.wallet.protection.punish === "engine" && !!showsBytes && !valueOf(foundCommitment);
  // A scan finds the copies from the checkpoint alone, and that never takes up a splice's point that L1 has not shown.
  const points = pointsOf({ ...known, wallet: updated.checkpoint ? UNASKED : read.wallet });
  const saved =
    handsOver && !!place && (await savePenalties(sources, place.address, points, Object.keys(penalties), timeoutMs));
  if (endsGeneration(updated, { ...read, foundCommitment })) {
    await store.transact(async (tx) => {
      const before = await loadRows(tx, channelId);
      saveRows(tx, channelId, { before, after: endGeneration(before, read) }, ours);
    });
  }
  const asksLedger = !since && (onL2 || step?.kind === "clean_channel") && !forcing;
  const unexplained = asksLedger && channel && !valueOf(foundCommitment) && valueOf(l1)?.spent.includes(channel.point);
  const [activity, unfinished, lockedSince, closing] = await Promise.all([
    since && step ? readActivity(sources, read, { step, ...since }) : null,
    own ? readUnfinished(sources, own.wallet, read, waiting) : undefined,
    own ? readLockedSince(sources, read, locked) : undefined,
    unexplained ? ask(() => readClosing(sources, channel, limits.confirmations)) : null,
  ]);
  const closedBy = valueOf(closing);
  const unlistedChannel = !!refused && !!own && (await isStillUnlisted(sources, own.wallet, read));
  const duplicates =
    step && !since && own && operationId !== null
      ? await ask(() => findDuplicates(sources, step, own.wallet, place))
      : null;
  const observation: Observation = {
    ...{ ...read, ...fromStore, activity, foundCommitment, abandoned: [] },
    remembered: {
      ...remembered,
      penaltiesSaved: saved && safety?.penaltyList !== "too_large",
      ...(handsOver && !saved && { penaltiesDue: true }),
      ...(unlistedChannel && { unlistedChannel }),
    },
    ...(unfinished && { unfinished }),
    ...(lockedSince !== undefined && { lockedSince }),
    ...(closedBy && { closedBy }),
    ...(duplicates && { duplicates }),
  };
  if (!since && !claim && own && query.scope !== "l1")
    observation.abandoned = await searchAbandoned(sources, operationId, interpret(observation));
  return step || operationId !== null ? trimmed(observation, query) : observation;
}

/** How often a read is made while requests keep overtaking it. */
const READS_MAX = 5;

/** One read of the services and the store. What it saves of the channel comes from the rules that `interpret` applies. */
export async function observe(sources: Sources, query: Query): Promise<Observation> {
  let observation = await (query.scope === "breach" ? scanForBreach : readWorld)(sources, query);
  for (let reads = 1; reads < READS_MAX && (await wasOvertaken(sources, query, observation)); reads++)
    observation = await readWorld(sources, query);
  const breach = valueOf(observation.foundCommitment) && breachIn(interpret(observation));
  if (breach) sources.onBreach?.(breach);
  return observation;
}
