import { plus } from "../../../../machines/amount.ts";
import { assetsIn, balanceOf, SATS, type AssetId, type Balances } from "../../../../machines/stp/model/asset.ts";
import {
  txidOf,
  type ChainL1,
  type ChainL2,
  type Channel,
  type Layer,
  type AddressWithScript,
  type Query,
  type Utxo,
  type Wallet,
} from "../../../../machines/stp/model/evidence.ts";
import { layerOf, STEP_RULES } from "../../../../machines/stp/rules/steps/index.ts";
import { spendsFrom } from "../../../../machines/stp/rules/steps/types.ts";
import { totalOf } from "../chain/assets.ts";
import type { ListedUtxo } from "../chain/indexer-json.ts";
import type { Depth, Indexer, Listing } from "../chain/indexer.ts";
import type { Sources } from "./sources.ts";
import { bySize } from "./trim.ts";

const satsIn = (utxos: Utxo[]): string => utxos.reduce((sum, { sats }) => sum + BigInt(sats), 0n).toString();
export const outpointsOf = (utxos: Utxo[]): string[] => [...new Set(utxos.map(({ outpoint }) => outpoint))];

/** The layer on which the query's step spends only the wallet's own outputs, if it does. */
export const ownLayerOf = ({ step }: Pick<Query, "step">): Layer | null =>
  step && STEP_RULES[step.kind].needs === "wallet" ? layerOf(step) : null;

async function readPointTx(indexer: Indexer, channel: Channel, depth: Depth | null): Promise<ChainL1["pointTx"]> {
  const contents = depth && (await indexer.contents(txidOf(channel.point)));
  return contents && { confirmations: depth.confirmations, spendsChannel: spendsFrom(contents, channel.script) };
}

/** Confirmed outputs that carry no asset. */
export const plainAmong = (utxos: ListedUtxo[]): Utxo[] =>
  utxos.filter(({ assets, others, unconfirmed }) => !unconfirmed && !others && assetsIn(assets).length === 0);

const NAMED_COINS_MAX = 500;

/** The wallet spends what the indexer lists as plain, whether or not it has confirmed. */
function coinsAmong(
  utxos: ListedUtxo[],
  locks: Set<string>,
  { step, since }: Query,
): Pick<ChainL1, "coins" | "lockedCoins" | "largest"> {
  if (since || !step) return {};
  const sorted = utxos.toSorted(bySize(({ sats }) => sats));
  const free = sorted.filter(({ outpoint }) => !locks.has(outpoint));
  const locked = sorted.filter(({ outpoint }) => locks.has(outpoint));
  const named = STEP_RULES[step.kind].namedSpend && free.length > 1 ? plainAmong(free) : [];
  return {
    coins: free.map(({ sats }) => sats),
    ...(locked.length > 0 && { lockedCoins: locked.map(({ sats }) => sats) }),
    ...(named.length > 0 && {
      largest: named.slice(0, NAMED_COINS_MAX).map(({ outpoint, sats }) => ({ outpoint, sats })),
    }),
  };
}

/** Bounds the calls that ask what became of outputs which the wallet's list no longer has. */
const VANISHED_MAX = 20;

/** A commitment spends all of the channel's outputs, so it cannot be mined before the transactions that made them. */
async function readUnminedParent(indexer: Indexer, { point, outpointsL1 }: Channel): Promise<ChainL1["unminedParent"]> {
  const parents = [...new Set(outpointsL1.map(txidOf))].filter((txid) => txid !== txidOf(point));
  const depths = await indexer.statuses(parents);
  const txid = parents.find((it) => !depths.has(it)) ?? parents.find((it) => depths.get(it)?.confirmations === 0);
  return txid === undefined ? undefined : { txid, inMempool: depths.has(txid) };
}

/** A list drops an output once the mempool spends it, and the spender may have no output that any list shows yet. */
async function spentInMempool(indexer: Indexer, { since }: Query, listed: string[]): Promise<string[]> {
  const present = new Set(listed);
  const vanished = (since?.baseline.own ?? []).filter((it) => !present.has(it)).slice(0, VANISHED_MAX);
  const states = await Promise.all(vanished.map((outpoint) => indexer.output(outpoint)));
  return vanished.filter((_outpoint, index) => states[index] === "spent_in_mempool");
}

const DATABASE_FAILING = "it shows nothing at an address that holds funds, so its database is failing";

const isEmpty = (summary: Balances | null): boolean => summary !== null && Object.keys(summary).length === 0;

/** Where a summary is too large to read, the assets that a decision needs are added up from their outputs. */
async function sumOfCarriers(indexer: Indexer, address: string, assets: AssetId[]): Promise<Balances> {
  const lists = await Promise.all(
    assets.map(async (asset) =>
      (await indexer.carriers(address, asset)).utxos.map((it) => ({ [asset]: balanceOf(it.assets, asset) })),
    ),
  );
  return totalOf(lists.flat());
}

/**
 * Only the bound on a close's fees needs this, so an output that the index cannot show bars no way out. A preview counts
 * it as plain, so that its bound is not too low. The gate leaves it out, so that the same fault does not pass that bound.
 */
async function plainSatsOf(indexer: Indexer, { outpointsL1 }: Channel, isPreview: boolean): Promise<string> {
  async function plainSatsAt(outpoint: string): Promise<string | undefined> {
    const output = await indexer.output(outpoint).catch(() => "unindexed" as const);
    if (typeof output !== "string") return assetsIn(output.assets).length > 0 ? undefined : output.sats;
    const contents = isPreview ? await indexer.contents(txidOf(outpoint)).catch(() => null) : null;
    return contents?.outputs[Number(outpoint.split(":")[1])]?.sats;
  }
  return plus(...(await Promise.all(outpointsL1.map(plainSatsAt))).map((sats) => sats ?? "0"));
}

const UNREAD: Listing = { utxos: [] };
const NO_BALANCES: Balances = {};

/** `watched` are outpoints to report on beside the channel's own. */
export async function readL1(
  { indexers, owner, limits }: Sources,
  query: Query,
  wallet: Wallet | null,
  watched: string[],
): Promise<ChainL1> {
  const indexer = indexers.btc_l1;
  const channel = wallet?.channel;
  const onlyOnL2 = !!query.step && !!STEP_RULES[query.step.kind].onlyOnL2;
  // A preview shows the wallet's balances whatever the step.
  const walletUnread = onlyOnL2 && query.operationId !== null;
  const readDepth = async (): Promise<Depth | null> => (channel ? indexer.depth(txidOf(channel.point)) : null);
  const depth = onlyOnL2 ? readDepth() : null;
  // Once such a step is out, nothing that L1's index lists can confirm it or rule it out.
  const { tip, indexed } = await indexer.heights(
    depth ? { depth: await depth, indexed: query.since?.baseline.heightL1 } : {},
  );
  const token = query.asset !== SATS && query.step?.kind !== "deploy_runes" && !walletUnread;
  const isClose = query.step?.kind === "close" || query.step?.kind === "force_close";
  // A preview of every asset at the channel's address is asked for as one of sats.
  const mayMakeStubs = !!query.addressScan && !!query.step && !query.since && (token || query.operationId === null);
  const closes = isClose && !query.since;
  // The watcher, a claim and a close are the ways to safety, so a failure of this one call must not stop them.
  const unlessNeeded = (error: unknown): undefined => {
    if (query.step && !query.claim && !isClose) throw error;
  };
  const [listing, summary, carried, pointTx, unminedParent, channelSats, stubFeeRate] = await Promise.all([
    walletUnread ? UNREAD : indexer.carriers(owner.address, SATS),
    walletUnread ? NO_BALANCES : indexer.summary(owner.address),
    token ? indexer.carriers(owner.address, query.asset) : null,
    channel ? (depth ?? readDepth()).then((it) => readPointTx(indexer, channel, it)) : null,
    channel ? readUnminedParent(indexer, channel).catch(unlessNeeded) : null,
    channel && closes ? plainSatsOf(indexer, channel, query.operationId === null) : null,
    // On testnet the wallet always pays 1 sat/vB.
    mayMakeStubs && limits().network !== "testnet" ? indexer.walletFeeRate().catch(() => null) : null,
  ]);
  const [utxos, carriers] = [plainAmong(listing.utxos), carried?.utxos ?? []];
  const walletShows = channel ? assetsIn(channel.local, channel.remote) : [];
  // "Not found" means an empty wallet only if the indexer still knows the channel's address, which is not empty.
  const atChannel =
    channel && (walletShows.length > 0 || listing.gap === "no_record")
      ? await indexer.summary(channel.address)
      : undefined;

  const paysFromOwn =
    ownLayerOf(query) === "btc_l1" || (!!query.step && STEP_RULES[query.step.kind].needs === "no_channel");
  const listed = paysFromOwn ? outpointsOf([...listing.utxos, ...carriers]) : [];
  const own = [...listed, ...(paysFromOwn ? await spentInMempool(indexer, query, listed) : [])];
  const spent = await indexer.spentAmong([...new Set([...(channel?.outpointsL1 ?? []), ...watched, ...own])]);

  const funded = !!channel && !!pointTx && tip - pointTx.confirmations < indexed && !spent.includes(channel.point);
  if ((utxos.length > 0 && isEmpty(summary)) || (funded && atChannel && isEmpty(atChannel)))
    throw new Error(DATABASE_FAILING);
  const held = summary ?? (await sumOfCarriers(indexer, owner.address, token ? [query.asset] : []));
  const locked = new Set(wallet?.lockedUtxos);
  return {
    tip,
    indexed,
    balances: { ...held, [SATS]: listing.gap === "too_large" ? balanceOf(held, SATS) : satsIn(utxos) },
    own,
    ...(walletUnread && { walletUnread }),
    ...((walletUnread || !!(listing.gap ?? carried?.gap)) && { unlisted: true }),
    ...((!summary || isEmpty(summary)) && { unsummarised: true }),
    lockedSats: satsIn(utxos.filter(({ outpoint }) => locked.has(outpoint))),
    ...(!listing.gap && coinsAmong(listing.utxos, locked, query)),
    carriers,
    channelAssets:
      channel && atChannel === null ? await sumOfCarriers(indexer, channel.address, walletShows) : (atChannel ?? {}),
    ...(channelSats !== null && { channelSats }),
    ...(stubFeeRate !== null && { stubFeeRate }),
    spent,
    pointTx,
    ...(unminedParent && { unminedParent }),
  };
}

export async function readL2(
  { indexers, owner, probed }: Sources,
  query: Query,
  place: AddressWithScript | null,
  channel: Channel | null,
): Promise<ChainL2> {
  const indexer = indexers.satoshinet;
  const { tip, indexed } = await indexer.heights(probed?.layer === "satoshinet" ? probed : {});
  const [summary, own, atChannel] = await Promise.all([
    indexer.summary(owner.address),
    ownLayerOf(query) === "satoshinet" ? indexer.utxos(owner.address) : null,
    place ? indexer.utxos(place.address) : null,
  ]);
  // SatoshiNet keeps the record of an address for good, and a channel's anchor made one before its first payment.
  if (channel?.lastPaymentId && atChannel?.gap === "no_record") throw new Error(DATABASE_FAILING);
  const held = summary ?? (await sumOfCarriers(indexer, owner.address, query.asset === SATS ? [] : [query.asset]));
  const sats = summary ? "0" : satsIn(plainAmong((await indexer.carriers(owner.address, SATS)).utxos));
  return {
    tip,
    indexed,
    balances: { [SATS]: sats, ...held },
    own: outpointsOf(own?.utxos ?? []),
    ...(own?.gap && { unlisted: true }),
    channelOutpoints:
      atChannel?.gap === "too_large"
        ? await indexer.unspentAmong(channel?.outpointsL2 ?? [])
        : outpointsOf(atChannel?.utxos ?? []),
  };
}
