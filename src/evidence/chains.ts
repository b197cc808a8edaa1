import { plus } from "../../machines/model/amount.ts";
import { assetsIn, SATS } from "../../machines/model/asset.ts";
import {
  txidOf,
  type ChainL1,
  type ChainL2,
  type Channel,
  type Layer,
  type Place,
  type Query,
  type Utxo,
  type Wallet,
} from "../../machines/model/evidence.ts";
import { layerOf, MOVES } from "../../machines/rules/moves/index.ts";
import { spendsFrom } from "../../machines/rules/moves/shape.ts";
import type { Indexer } from "../chain/indexer.ts";
import type { Sources } from "./sources.ts";

const satsIn = (utxos: Utxo[]): string => plus(...utxos.map(({ sats }) => sats));
export const outpointsOf = (utxos: Utxo[]): string[] => [...new Set(utxos.map(({ outpoint }) => outpoint))];

/** The layer on which the query's move spends only the wallet's own outputs, if it does. */
export const ownLayerOf = ({ move }: Pick<Query, "move">): Layer | null =>
  move && MOVES[move.kind].needs === "wallet" ? layerOf(move) : null;

async function readPointTx(indexer: Indexer, channel: Channel): Promise<ChainL1["pointTx"]> {
  const txid = txidOf(channel.point);
  const depth = await indexer.depth(txid);
  const contents = depth && (await indexer.contents(txid));
  return contents && { confirmations: depth.confirmations, spendsChannel: spendsFrom(contents, channel.script) };
}

/** `watched` are outpoints to report on beside the channel's own. */
export async function readL1(
  { indexers, owner }: Sources,
  query: Query,
  wallet: Wallet | null,
  watched: string[],
): Promise<ChainL1> {
  const indexer = indexers.btc_l1;
  const channel = wallet?.channel;
  const { tip, indexed } = await indexer.heights();
  const [utxos, summary, carriers, channelAssets, pointTx] = await Promise.all([
    indexer.plainUtxos(owner.address),
    indexer.summary(owner.address),
    query.asset === SATS || query.move?.kind === "deploy_runes" ? [] : indexer.carriers(owner.address, query.asset),
    channel && assetsIn(channel.local, channel.remote).length > 0 ? indexer.summary(channel.address) : {},
    channel ? readPointTx(indexer, channel) : null,
  ]);
  const own = ownLayerOf(query) === "btc_l1" ? outpointsOf([...utxos, ...carriers]) : [];
  const spent = await indexer.spentAmong([...new Set([...(channel?.outpointsL1 ?? []), ...watched, ...own])]);
  const locked = utxos.filter(({ outpoint }) => wallet?.lockedUtxos?.includes(outpoint));
  return {
    tip,
    indexed,
    balances: { ...summary, [SATS]: satsIn(utxos) },
    own,
    lockedSats: satsIn(locked),
    carriers,
    channelAssets,
    spent,
    pointTx,
  };
}

export async function readL2({ indexers, owner }: Sources, query: Query, channelPlace: Place | null): Promise<ChainL2> {
  const indexer = indexers.satoshinet;
  const { tip, indexed } = await indexer.heights();
  const [summary, own, atChannel] = await Promise.all([
    indexer.summary(owner.address),
    ownLayerOf(query) === "satoshinet" ? indexer.utxos(owner.address) : [],
    channelPlace ? indexer.utxos(channelPlace.address) : [],
  ]);
  return {
    tip,
    indexed,
    balances: { [SATS]: "0", ...summary },
    own: outpointsOf(own),
    channelOutpoints: outpointsOf(atChannel),
  };
}
