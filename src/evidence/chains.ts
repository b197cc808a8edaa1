import { plus } from "../../machines/model/amount.ts";
import { SATS } from "../../machines/model/asset.ts";
import {
  txidOf,
  type ChainL1,
  type ChainL2,
  type Channel,
  type Place,
  type Wallet,
} from "../../machines/model/evidence.ts";
import { spendsFrom } from "../../machines/rules/moves/shape.ts";
import type { Indexer, Utxo } from "../chain/indexer.ts";
import type { Sources } from "./sources.ts";

const satsIn = (utxos: Utxo[]): string => plus(...utxos.map(({ sats }) => sats));

async function readPointTx(indexer: Indexer, channel: Channel): Promise<ChainL1["pointTx"]> {
  const txid = txidOf(channel.point);
  const depth = await indexer.depth(txid);
  const contents = depth && (await indexer.contents(txid));
  return contents && { confirmations: depth.confirmations, spendsChannel: spendsFrom(contents, channel.script) };
}

/** `watched` are outpoints to report on beside the channel's own. */
export async function readL1({ indexers, owner }: Sources, wallet: Wallet | null, watched: string[]): Promise<ChainL1> {
  const indexer = indexers.btc_l1;
  const channel = wallet?.channel;
  const heights = await indexer.heights();
  const [utxos, spent, pointTx] = await Promise.all([
    indexer.plainUtxos(owner.address),
    indexer.spentAmong([...new Set([...(channel?.outpointsL1 ?? []), ...watched])]),
    channel ? readPointTx(indexer, channel) : null,
  ]);
  const locked = utxos.filter(({ outpoint }) => wallet?.lockedUtxos?.includes(outpoint));
  return { ...heights, balances: { [SATS]: satsIn(utxos) }, lockedSats: satsIn(locked), spent, pointTx };
}

export async function readL2({ indexers, owner }: Sources, channelPlace: Place | null): Promise<ChainL2> {
  const indexer = indexers.satoshinet;
  const heights = await indexer.heights();
  const [own, atChannel] = await Promise.all([
    indexer.plainUtxos(owner.address),
    channelPlace ? indexer.utxos(channelPlace.address) : [],
  ]);
  return { ...heights, balances: { [SATS]: satsIn(own) }, channelOutpoints: atChannel.map((it) => it.outpoint) };
}
