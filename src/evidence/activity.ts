import {
  txidOf,
  valueOf,
  type Activity,
  type Evidence,
  type Layer,
  type Reading,
  type Tx,
  type TxRef,
} from "../../machines/model/evidence.ts";
import type { Baseline } from "../../machines/model/move.ts";
import { isNew } from "../../machines/rules/sighting.ts";
import { claims } from "./records.ts";
import { reading, type Sources } from "./sources.ts";

/** Bounds one read. Past it the read fails, since a partial list could hide the very transaction sought. */
const TRANSACTIONS_MAX = 500;

export type Seen = Pick<Evidence, "wallet" | "peer" | "l2">;

const on = (layer: Layer, ids: (string | null | undefined)[]): TxRef[] =>
  ids.flatMap((id) => (id ? [{ layer, txid: txidOf(id) }] : []));

function leadsIn(seen: Seen, baseline: Baseline): TxRef[] {
  const wallet = valueOf(seen.wallet);
  const channel = wallet?.channel;
  return [
    ...(wallet?.reservations ?? []).flatMap((it) => (baseline.reservations.includes(it.id) ? [] : it.txs)),
    ...on("btc_l1", [...(channel?.outpointsL1 ?? []), valueOf(seen.peer)?.channel?.point]),
    ...on("satoshinet", [channel?.lastPaymentId, ...(channel?.outpointsL2 ?? [])]),
    ...on("satoshinet", valueOf(seen.l2)?.channelOutpoints ?? []),
  ];
}

/** No indexer lists an address's transactions, so they are found from its outputs, back to the baseline. */
async function follow(sources: Sources, leads: TxRef[], baseline: Baseline, channelScript?: string): Promise<Tx[]> {
  const visited = new Set<string>();
  const txs: Tx[] = [];
  for (const { layer, txid } of leads) {
    if (baseline.txids.includes(txid) || visited.has(layer + txid)) continue;
    if (visited.add(layer + txid).size > TRANSACTIONS_MAX) {
      throw new Error(`more than ${TRANSACTIONS_MAX} transactions are new at the channel's address`);
    }
    const depth = await sources.indexers[layer].depth(txid);
    const contents = depth && (await sources.indexers[layer].contents(txid));
    const tx = contents && { layer, txid, ...depth, ...contents, claimedBy: null };
    if (!tx || !isNew(tx, baseline)) continue;
    txs.push(tx);
    const fromChannel = tx.inputs.filter(({ script }) => script === channelScript).map(({ outpoint }) => outpoint);
    leads.push(...on(layer, fromChannel));
  }
  return txs;
}

async function gather(sources: Sources, seen: Seen, baseline: Baseline, named: TxRef[]): Promise<Activity> {
  const place = baseline.channelPlace ?? valueOf(seen.wallet)?.channelPlace;
  const [entries, atChannel] = await Promise.all([
    place ? sources.indexers.satoshinet.ledger(place.address) : [],
    place ? sources.indexers.btc_l1.plainUtxos(place.address) : [],
  ]);
  const ledger = entries
    .filter(({ l2Height }) => l2Height > baseline.heightL2)
    .map(({ direction, l2TxId, l1TxIds }) => ({ direction, l2TxId, l1TxIds }));
  const leads = [
    ...named,
    ...leadsIn(seen, baseline),
    ...on("btc_l1", [...atChannel.map((it) => it.outpoint), ...ledger.flatMap((it) => it.l1TxIds)]),
    ...ledger.flatMap((it) => on("satoshinet", [it.l2TxId])),
  ];
  return { ledger, txs: await follow(sources, leads, baseline, place?.script) };
}

/** What the chains show since a baseline, with who has claimed each transaction. */
export async function readActivity(
  sources: Sources,
  seen: Seen,
  baseline: Baseline,
  named: TxRef[],
): Promise<Reading<Activity>> {
  const activity = await reading(() => gather(sources, seen, baseline, named));
  if (!activity.ok || activity.value.txs.length === 0) return activity;
  await sources.store.transact(async (tx) => {
    for (const found of activity.value.txs) found.claimedBy = (await tx.recall(claims, found.txid)) ?? null;
  });
  return activity;
}
