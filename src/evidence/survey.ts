import { assetsIn } from "../../machines/model/asset.ts";
import type { Channel, Place, Survey } from "../../machines/model/evidence.ts";
import type { Sources } from "./sources.ts";

/** What lies at the channel's address on L1 outside the channel, and the ledger's history of that address. */
export async function readSurvey({ indexers }: Sources, place: Place | null, channel: Channel | null): Promise<Survey> {
  if (!place) return { unmanaged: [], ledger: [] };
  const { btc_l1: l1, satoshinet: l2 } = indexers;
  const assets = assetsIn(await l1.summary(place.address));
  const lists = await Promise.all([
    l1.plainUtxos(place.address),
    ...assets.map((asset) => l1.carriers(place.address, asset)),
  ]);
  const byOutpoint = new Map(lists.flat().map((utxo) => [utxo.outpoint, utxo]));
  for (const outpoint of channel?.outpointsL1 ?? []) byOutpoint.delete(outpoint);
  for (const outpoint of await l1.spentAmong([...byOutpoint.keys()])) byOutpoint.delete(outpoint);
  // The ledger comes last, so that an anchor made during the read is seen.
  const ledger = (await l2.ledger(place.address)).map(({ entry }) => entry);
  return { unmanaged: [...byOutpoint.values()], ledger };
}
