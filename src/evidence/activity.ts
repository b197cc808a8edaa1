import { balanceOf, protocolOf, SATS } from "../../machines/model/asset.ts";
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
import type { Baseline, Move } from "../../machines/model/move.ts";
import { isNew } from "../../machines/rules/attribution.ts";
import { isNegotiated, usesL2 } from "../../machines/rules/moves/index.ts";
import type { Indexer } from "../chain/indexer.ts";
import { outpointsOf, ownLayerOf } from "./chains.ts";
import { claims } from "./records.ts";
import { reading, type Sources } from "./sources.ts";

/** Bounds one read. Past it the read fails, since a partial list could hide the very transaction sought. */
const TRANSACTIONS_MAX = 500;
/** A wallet pays from a few outputs, and one of ours among them is enough to tell. */
const INPUTS_TRACED = 20;

export type Seen = Pick<Evidence, "asset" | "wallet" | "peer" | "l1" | "l2">;

export interface Search {
  move: Move;
  baseline: Baseline;
  /** Transactions that someone has named. */
  txs: TxRef[];
}

/** `parents` says how far to follow the first input back: to an inscription's reveal and commit. */
type Lead = TxRef & { parents?: number };

const on = (layer: Layer, ids: (string | null | undefined)[]): TxRef[] =>
  ids.flatMap((id) => (id ? [{ layer, txid: txidOf(id) }] : []));

function leadsIn(seen: Seen, { move, baseline }: Search): TxRef[] {
  const wallet = valueOf(seen.wallet);
  const channel = wallet?.channel;
  const reserved = (wallet?.reservations ?? []).flatMap((it) => (baseline.reservations.includes(it.id) ? [] : it.txs));
  if (move.kind === "deploy_runes") return [...reserved, ...on("btc_l1", [valueOf(seen.asset)?.deployTx])];
  if (!isNegotiated(move)) return [];
  return [
    ...reserved.map(({ layer, txid }) => ({ layer, txid })),
    ...on("btc_l1", [...(channel?.outpointsL1 ?? []), wallet?.dormant?.point, valueOf(seen.peer)?.channel?.point]),
    ...on("satoshinet", [
      channel?.lastPaymentId,
      ...(channel?.outpointsL2 ?? []),
      ...(valueOf(seen.l2)?.channelOutpoints ?? []),
    ]),
  ];
}

/** A payment from the wallet's own outputs shows as its change, or as the very amount at the payee. */
async function paymentLeads({ indexers }: Sources, seen: Seen, { move }: Search): Promise<TxRef[]> {
  const layer = ownLayerOf({ move });
  if (!layer) return [];
  const atPayee =
    move.kind === "send_assets" && move.to ? await indexers[layer].carriers(move.to.address, move.asset) : [];
  const exact = atPayee.filter(
    ({ sats, assets }) => (move.asset === SATS ? sats : balanceOf(assets, move.asset)) === move.amount,
  );
  return on(layer, [...((layer === "btc_l1" ? valueOf(seen.l1) : valueOf(seen.l2))?.own ?? []), ...outpointsOf(exact)]);
}

/** Adds what the transaction's own bytes do not say: whose outputs it spends, and what its first one carries on L1. */
async function complete(indexer: Indexer, tx: Tx, move: Move): Promise<Tx> {
  const inputs = [...tx.inputs];
  for (const [index, { outpoint, script }] of (ownLayerOf({ move }) ? inputs.slice(0, INPUTS_TRACED) : []).entries()) {
    const spent = script ? null : (await indexer.contents(txidOf(outpoint)))?.outputs[Number(outpoint.slice(65))];
    if (spent) inputs[index] = { outpoint, script: spent.script };
  }
  const [first, ...rest] = tx.outputs;
  const asks = tx.layer === "btc_l1" && move.asset !== SATS && tx.confirmations > 0;
  const assets = asks ? await indexer.assetsOn(`${tx.txid}:0`) : null;
  return first && assets
    ? { ...tx, inputs, outputs: [{ ...first, assets }, ...rest], assetsKnown: true }
    : { ...tx, inputs };
}

/** No indexer lists an address's transactions, so they are found from its outputs, back to the baseline. */
async function follow(
  sources: Sources,
  leads: Lead[],
  { move, baseline }: Search,
  channelScript?: string,
): Promise<Tx[]> {
  const inscribed = protocolOf(move.asset) === "brc20" ? 2 : move.kind === "deploy_runes" ? 1 : 0;
  const visited = new Set<string>();
  const txs: Tx[] = [];
  for (const { layer, txid, parents = inscribed } of leads) {
    if (layer === "satoshinet" && !usesL2(move)) continue;
    if (baseline.txids.includes(txid) || visited.has(layer + txid)) continue;
    if (visited.add(layer + txid).size > TRANSACTIONS_MAX)
      throw new Error(`more than ${TRANSACTIONS_MAX} transactions could be the one`);
    const indexer = sources.indexers[layer];
    const depth = await indexer.depth(txid);
    const contents = depth && (await indexer.contents(txid));
    const tx = contents && { layer, txid, ...depth, ...contents, assetsKnown: layer === "satoshinet", claimedBy: null };
    if (!tx || !isNew(tx, baseline)) continue;
    txs.push(await complete(indexer, tx, move));
    const fromChannel = tx.inputs.filter(({ script }) => script === channelScript).map(({ outpoint }) => outpoint);
    const parent = layer === "btc_l1" && parents > 0 ? on(layer, [tx.inputs[0]?.outpoint]) : [];
    leads.push(...on(layer, fromChannel), ...parent.map((it) => ({ ...it, parents: parents - 1 })));
  }
  return txs;
}

async function gather(sources: Sources, seen: Seen, search: Search): Promise<Activity> {
  const { move, baseline } = search;
  const { btc_l1: l1, satoshinet: l2 } = sources.indexers;
  const place = isNegotiated(move) ? (baseline.channelPlace ?? valueOf(seen.wallet)?.channelPlace) : null;
  const [entries, plain, carriers, payments] = await Promise.all([
    place ? l2.ledger(place.address) : [],
    place ? l1.plainUtxos(place.address) : [],
    place && move.asset !== SATS ? l1.carriers(place.address, move.asset) : [],
    paymentLeads(sources, seen, search),
  ]);
  const ledger = entries.filter(({ l2Height }) => l2Height > baseline.heightL2).map(({ entry }) => entry);
  const leads = [
    ...search.txs,
    ...leadsIn(seen, search),
    ...payments,
    ...on("btc_l1", [...outpointsOf([...plain, ...carriers]), ...ledger.flatMap((it) => it.l1TxIds)]),
    ...ledger.flatMap((it) => on("satoshinet", [it.l2TxId])),
  ];
  return { ledger, txs: await follow(sources, leads, search, place?.script) };
}

/** What the chains show since a baseline, with who has claimed each transaction. */
export async function readActivity(sources: Sources, seen: Seen, search: Search): Promise<Reading<Activity>> {
  const activity = await reading(() => gather(sources, seen, search));
  if (!activity.ok || activity.value.txs.length === 0) return activity;
  await sources.store.transact(async (tx) => {
    for (const found of activity.value.txs) found.claimedBy = (await tx.recall(claims, found.txid)) ?? null;
  });
  return activity;
}
