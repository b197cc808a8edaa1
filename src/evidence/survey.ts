import { below } from "../../machines/model/amount.ts";
import { assetsIn } from "../../machines/model/asset.ts";
import { txidOf, type Channel, type Place, type Survey, type Utxo } from "../../machines/model/evidence.ts";
import { COMMITMENT_RESERVE } from "../../machines/rules/economics.ts";
import { spendsFrom } from "../../machines/rules/moves/shape.ts";
import type { Indexer } from "../chain/indexer.ts";
import type { Sources } from "./sources.ts";

/** A splice spends the channel and the wallet's own coins together. A commitment has no coin of the wallet's. */
async function isSplicePoint(l1: Indexer, { outpoint, sats }: Utxo, { script }: Place): Promise<boolean> {
  // Anyone can send dust, which must not cost a read each.
  if (below(sats, COMMITMENT_RESERVE)) return false;
  const tx = await l1.contents(txidOf(outpoint));
  if (!tx) throw new Error(`it lists ${outpoint}, but not its transaction`);
  return spendsFrom(tx, script) && tx.inputs.some((input) => input.script === null);
}

/** What lies at the channel's address on L1 outside the channel, and the ledger's history of that address. */
export async function readSurvey({ indexers }: Sources, place: Place | null, channel: Channel | null): Promise<Survey> {
  if (!place) return { unmanaged: [], splicePoints: [], ledger: [] };
  const { btc_l1: l1, satoshinet: l2 } = indexers;
  const assets = assetsIn(await l1.summary(place.address));
  const lists = await Promise.all([
    l1.plainUtxos(place.address),
    ...assets.map((asset) => l1.carriers(place.address, asset)),
  ]);
  const byOutpoint = new Map(lists.flat().map((utxo) => [utxo.outpoint, utxo]));
  for (const outpoint of channel?.outpointsL1 ?? []) byOutpoint.delete(outpoint);
  for (const outpoint of await l1.spentAmong([...byOutpoint.keys()])) byOutpoint.delete(outpoint);
  const unmanaged = [...byOutpoint.values()];
  const splicePoints: string[] = [];
  for (const utxo of unmanaged) if (await isSplicePoint(l1, utxo, place)) splicePoints.push(utxo.outpoint);
  // The ledger comes last, so that an anchor made during the read is seen.
  const ledger = (await l2.ledger(place.address)).map(({ entry }) => entry);
  return { unmanaged, splicePoints, ledger };
}
