import { assetsIn, balanceOf, protocolOf, SATS } from "../../../../machines/stp/model/asset.ts";
import {
  txidOf,
  valueOf,
  type Activity,
  type Evidence,
  type Layer,
  type Reading,
  type Tx,
  type TxRef,
  type Utxo,
} from "../../../../machines/stp/model/evidence.ts";
import type { Baseline, Step } from "../../../../machines/stp/model/step.ts";
import { isNew } from "../../../../machines/stp/rules/attribution.ts";
import { isPreceded } from "../../../../machines/stp/rules/steps/l1-asset-outputs.ts";
import { isNegotiated, STEP_RULES, usesL2 } from "../../../../machines/stp/rules/steps/index.ts";
import { spendsFrom, type MatchContext } from "../../../../machines/stp/rules/steps/types.ts";
import type { Depth, Indexer } from "../chain/indexer.ts";
import { outpointsOf, ownLayerOf } from "./chains.ts";
import { CONCURRENCY, withInputs } from "./inputs.ts";
import { txOwners } from "./tables.ts";
import { reading, type Sources } from "./sources.ts";
import { bySize } from "./trim.ts";

/** How many of an address's outputs are followed for their size alone. What the channel makes is seldom small. */
const LARGEST_MAX = 20;
/** A wallet pays from a few outputs, and one of ours among them is enough to tell. */
const INPUTS_TRACED = 20;

export type Seen = Pick<Evidence, "asset" | "wallet" | "peer" | "l1" | "l2">;

export interface Search {
  step: Step;
  baseline: Baseline;
  /** Transactions that someone has named. */
  txs: TxRef[];
  /** Those that the wallet or a person says are the request's. */
  named?: string[];
}

/**
 * `parents` says how far to follow the first input back: to an inscription's reveal and commit.
 * A lead that is only `listed` at an address may be a stranger's.
 */
type Lead = TxRef & { parents?: number; listed?: boolean };

const on = (layer: Layer, ids: (string | null | undefined)[]): TxRef[] =>
  ids.flatMap((id) => (id ? [{ layer, txid: txidOf(id) }] : []));

function leadsIn(seen: Seen, { step, baseline }: Search): TxRef[] {
  const wallet = valueOf(seen.wallet);
  const channel = wallet?.channel;
  const reserved = (wallet?.reservations ?? []).flatMap((it) => (baseline.reservations.includes(it.id) ? [] : it.txs));
  if (step.kind === "deploy_runes") return [...reserved, ...on("btc_l1", [valueOf(seen.asset)?.deployTx])];
  if (!isNegotiated(step)) return [];
  return [
    ...reserved.map(({ layer, txid }) => ({ layer, txid })),
    ...on("btc_l1", [
      ...(channel?.outpointsL1 ?? []),
      wallet?.inactiveChannel?.point,
      valueOf(seen.peer)?.channel?.point,
    ]),
    ...on("satoshinet", [channel?.lastPaymentId, ...(channel?.outpointsL2 ?? [])]),
  ];
}

const listedOn = (layer: Layer, outpoints: string[]): Lead[] =>
  on(layer, outpoints).map((it) => ({ ...it, listed: true }));

const sizeOf =
  ({ asset }: Step) =>
  ({ sats, assets }: Utxo): string =>
    asset === SATS ? sats : balanceOf(assets, asset);
const exactly = (utxos: Utxo[], step: Step): Utxo[] => utxos.filter((it) => sizeOf(step)(it) === step.amount);

/** Says what the first output carries on L1, which only the indexer knows. */
async function withAssets(indexer: Indexer, tx: Tx, step: Step): Promise<Tx> {
  const [first, ...rest] = tx.outputs;
  if (!first || tx.layer !== "btc_l1" || step.asset === SATS || tx.confirmations === 0) return tx;
  const output = await indexer.output(`${tx.txid}:0`);
  return typeof output === "string"
    ? tx
    : { ...tx, outputs: [{ ...first, assets: output.assets }, ...rest], assetsKnown: true };
}

/** No indexer lists an address's transactions, so they are found from its outputs, back to the baseline. */
class Finder {
  readonly txs: Tx[] = [];
  private readonly visited: Set<string>;
  private readonly inscribed: number;

  constructor(
    private readonly sources: Sources,
    private readonly matchContext: MatchContext,
    private readonly crossings: Set<string>,
  ) {
    const { step, baseline } = matchContext;
    this.visited = new Set(baseline.txids.flatMap((txid) => [`btc_l1${txid}`, `satoshinet${txid}`]));
    const closing = step.kind === "close" || step.kind === "force_close";
    const assets = closing ? assetsIn(baseline.channel?.local ?? {}, baseline.channel?.remote ?? {}) : [step.asset];
    const inscribes = assets.some((asset) => protocolOf(asset) === "brc20");
    this.inscribed = inscribes ? 2 : step.kind === "deploy_runes" || isPreceded(step) ? 1 : 0;
  }

  /** Follows the leads, and then those that they give. */
  async follow(all: Lead[]): Promise<void> {
    const leads = all.filter(({ layer, txid }) => {
      if ((layer === "satoshinet" && !usesL2(this.matchContext.step)) || this.visited.has(layer + txid)) return false;
      return !!this.visited.add(layer + txid);
    });
    if (leads.length === 0) return;
    const depths = await this.sources.indexers.btc_l1.statuses(
      leads.flatMap((it) => (it.layer === "btc_l1" && it.listed ? it.txid : [])),
    );
    const next: Lead[] = [];
    for (let at = 0; at < leads.length; at += CONCURRENCY) {
      const batch = leads.slice(at, at + CONCURRENCY);
      for (const [index, tx] of (await Promise.all(batch.map((lead) => this.read(lead, depths)))).entries()) {
        if (!tx) continue;
        this.txs.push(tx);
        next.push(...this.leadsFrom(tx, batch[index]?.parents ?? this.inscribed));
      }
    }
    await this.follow(next);
  }

  /** Contents never change and are cached, so a stranger's transaction is dropped on them before its depth is asked. */
  private async read({ layer, txid, listed }: Lead, depths: Map<string, Depth>): Promise<Tx | null> {
    const { step, baseline } = this.matchContext;
    const indexer = this.sources.indexers[layer];
    const isOld = (depth: Depth | null | undefined): boolean => !depth || !isNew({ layer, txid, ...depth }, baseline);
    const { probed } = this.sources;
    const known = probed?.layer === layer && probed.txid === txid ? probed.depth : undefined;
    const first = !listed
      ? (known ?? (await indexer.depth(txid)))
      : layer === "btc_l1"
        ? (depths.get(txid) ?? null)
        : undefined;
    const contents = first !== undefined && isOld(first) ? null : await indexer.contents(txid);
    if (!contents) return null;
    const bare = {
      layer,
      txid,
      confirmations: 0,
      height: null,
      ...contents,
      assetsKnown: layer === "satoshinet",
      claimedBy: null,
    };
    const tx = ownLayerOf({ step }) ? await withInputs(indexer, bare, INPUTS_TRACED) : bare;
    if (listed && !this.concerns(tx)) return null;
    const depth = listed ? await indexer.depth(txid) : first;
    if (!depth || isOld(depth)) return null;
    const { confirmations, height } = depth;
    // Its inputs' values give its fee. An anchor's input is on the other chain, and a stranger's are not needed.
    const priced = !this.crossings.has(txid) && (!listed || STEP_RULES[step.kind].matchesTx(tx, this.matchContext));
    return withAssets(indexer, { ...(priced ? await withInputs(indexer, tx) : tx), confirmations, height }, step);
  }

  private concerns(tx: Tx): boolean {
    const { step, baseline, channelScript } = this.matchContext;
    if (ownLayerOf({ step })) return spendsFrom(tx, baseline.wallet.script);
    // On L1 the channel's outputs were chosen before they were read, and a contract's payment is among them.
    return (
      tx.layer === "btc_l1" || spendsFrom(tx, channelScript) || STEP_RULES[step.kind].matchesTx(tx, this.matchContext)
    );
  }

  private leadsFrom({ layer, inputs }: Tx, parents: number): Lead[] {
    const fromChannel = inputs
      .filter(({ script }) => script === this.matchContext.channelScript)
      .map(({ outpoint }) => outpoint);
    const parent = layer === "btc_l1" && parents > 0 ? on(layer, [inputs[0]?.outpoint]) : [];
    return [...on(layer, fromChannel), ...parent.map((it) => ({ ...it, parents: parents - 1 }))];
  }
}

/** A payment from the wallet's own outputs shows as its change, or as the very amount at the payee. */
async function findPayment(
  { indexers }: Sources,
  seen: Seen,
  { step }: Search,
  finder: Finder,
  layer: Layer,
): Promise<void> {
  const payee =
    step.kind === "send_assets" && step.to ? await indexers[layer].carriers(step.to.address, step.asset) : null;
  const own = (layer === "btc_l1" ? valueOf(seen.l1) : valueOf(seen.l2))?.own ?? [];
  await finder.follow(listedOn(layer, [...own, ...outpointsOf(exactly(payee?.utxos ?? [], step))]));
}

async function gather(sources: Sources, seen: Seen, search: Search): Promise<Activity> {
  const { step, baseline, named = [] } = search;
  const { btc_l1: l1, satoshinet: l2 } = sources.indexers;
  const place = isNegotiated(step) ? (baseline.channelAddress ?? valueOf(seen.wallet)?.channelAddress) : null;
  const matchContext = {
    step,
    baseline,
    channelScript: (place ?? (step.kind === "force_close" ? baseline.channelAddress : null))?.script ?? "",
  };
  const onL1 = STEP_RULES[step.kind].onlyOnL2 ? null : place;
  // The ledger tells anchors and de-anchors from payments. An anchor can pass for a lock, and the wallet names an unlock.
  const needsLedger = step.kind !== "unlock" || named.length === 0;
  const [entries, plain, carriers] = await Promise.all([
    place && needsLedger ? l2.ledger(place.address) : [],
    onL1 ? l1.carriers(onL1.address, SATS) : null,
    onL1 && step.asset !== SATS ? l1.carriers(onL1.address, step.asset) : null,
  ]);
  const finder = new Finder(sources, matchContext, new Set(entries.map(({ entry }) => entry.l2TxId)));
  const ledger = entries.filter(({ l2Height }) => l2Height > baseline.heightL2).map(({ entry }) => entry);
  await finder.follow([
    ...search.txs,
    ...leadsIn(seen, search),
    ...on(
      "btc_l1",
      ledger.flatMap((it) => it.l1TxIds),
    ),
    ...on(
      "satoshinet",
      ledger.map((it) => it.l2TxId),
    ),
  ]);

  const layer = ownLayerOf({ step });
  const settled = finder.txs.some((tx) => named.includes(tx.txid) && STEP_RULES[step.kind].matchesTx(tx, matchContext));
  if (layer && !settled) await findPayment(sources, seen, search, finder, layer);
  if (!place) return { ledger, txs: finder.txs };
  const likely = (utxos: Utxo[], of: Step): Utxo[] => [
    ...exactly(utxos, of).slice(0, LARGEST_MAX),
    ...utxos.toSorted(bySize(sizeOf(of))).slice(0, LARGEST_MAX),
  ];
  await finder.follow([
    ...listedOn(
      "btc_l1",
      outpointsOf([...likely(plain?.utxos ?? [], { ...step, asset: SATS }), ...likely(carriers?.utxos ?? [], step)]),
    ),
    ...listedOn("satoshinet", valueOf(seen.l2)?.channelOutpoints ?? []),
  ]);
  // An address that holds a channel is never empty, and an opening is proven by the wallet's own outputs instead.
  const incomplete = plain?.gap === "too_large" || (plain?.gap === "no_record" && !!baseline.channel);
  return { ledger, txs: finder.txs, ...(incomplete && { incomplete }) };
}

/** What the chains show since a baseline, with who has claimed each transaction. */
export async function readActivity(sources: Sources, seen: Seen, search: Search): Promise<Reading<Activity>> {
  const activity = await reading(() => gather(sources, seen, search));
  if (!activity.ok || activity.value.txs.length === 0) return activity;
  await sources.store.transact(async (tx) => {
    for (const found of activity.value.txs) found.claimedBy = (await tx.getArchived(txOwners, found.txid)) ?? null;
  });
  return activity;
}
