import { balanceOf, SATS } from "../../machines/model/asset.ts";
import { txidOf, type Duplicate, type Layer, type Place, type Tx, type Wallet } from "../../machines/model/evidence.ts";
import type { Baseline, Move } from "../../machines/model/move.ts";
import { layerOf, MOVES } from "../../machines/rules/moves/index.ts";
import { spendsFrom, type Scene } from "../../machines/rules/moves/shape.ts";
import { PLAN_MS } from "../../machines/rules/timing.ts";
import { withInputs } from "./inputs.ts";
import { claims } from "./records.ts";
import type { Sources } from "./sources.ts";
import { bySize } from "./trim.ts";

// A state directory that was restored from a backup has forgotten its latest operations, and their idempotency keys.
// Only the chains remember them: as transactions of this wallet that the store has no claim on.

const REPEATABLE: Move["kind"][] = ["send_assets", "splicing_out", "splicing_in", "unlock", "lock"];
/** How many transactions are followed back from the wallet's own outputs or the channel's. */
const HISTORY_MAX = 50;
const OWN_OUTPUTS_MAX = 20;
const DUPLICATES_MAX = 20;
const INPUTS_TRACED = 3;
/** A week of blocks, and some to spare. */
const L1_BLOCKS_MAX = 1_200;

class Search {
  readonly found: Duplicate[] = [];
  private readonly visited = new Set<string>();
  private readonly layer: Layer;
  private readonly paysAnother: boolean;

  constructor(
    private readonly sources: Sources,
    private readonly scene: Scene,
  ) {
    const { move } = scene;
    this.layer = layerOf(move);
    this.paysAnother = !!move.to && move.to.script !== sources.owner.script;
  }

  /** A payee that has not spent the payment shows it, however much the wallet has done since. */
  async atPayee(): Promise<void> {
    const { move } = this.scene;
    if (!this.paysAnother || !move.to) return;
    const indexer = this.sources.indexers[this.layer];
    const { utxos } = await indexer.carriers(move.to.address, move.asset);
    const exact = utxos.filter(
      ({ sats, assets }) => (move.asset === SATS ? sats : balanceOf(assets, move.asset)) === move.amount,
    );
    const txids = await this.unclaimed(exact.map(({ outpoint }) => txidOf(outpoint)));
    const depths = this.layer === "btc_l1" ? await indexer.statuses(txids) : null;
    for (const txid of txids)
      if (!depths || (depths.get(txid)?.confirmations ?? Infinity) <= L1_BLOCKS_MAX) await this.judge(txid);
  }

  /** Goes back through the wallet's own transactions, until those that the store knows. */
  async backFrom(tips: string[]): Promise<void> {
    let budget = HISTORY_MAX;
    for (let txids = await this.unclaimed(tips); txids.length > 0 && budget > 0; budget -= txids.length) {
      const parents: string[] = [];
      for (const txid of txids.slice(0, budget)) parents.push(...(await this.judge(txid)));
      txids = await this.unclaimed(parents);
    }
  }

  private async unclaimed(all: string[]): Promise<string[]> {
    const txids = [...new Set(all)].filter((txid) => !this.visited.has(txid));
    if (txids.length === 0) return [];
    const claimed = await this.sources.store.transact((tx) =>
      Promise.all(txids.map((txid) => tx.recall(claims, txid))),
    );
    for (const txid of txids) this.visited.add(txid);
    return txids.filter((_txid, index) => claimed[index] === undefined);
  }

  /** Notes a transaction if it has the move's effect. Gives the transactions of ours that it spends from. */
  private async judge(txid: string): Promise<string[]> {
    const { sources, scene, layer } = this;
    const indexer = sources.indexers[layer];
    const contents = await indexer.contents(txid);
    if (!contents) return [];
    const ours = [sources.owner.script, scene.channelScript];
    const bare: Tx = {
      layer,
      txid,
      confirmations: 0,
      height: null,
      ...contents,
      assetsKnown: layer === "satoshinet",
      claimedBy: null,
    };
    const tx = spendsFrom(bare, scene.channelScript) ? bare : await withInputs(indexer, bare, INPUTS_TRACED);
    const parents = tx.inputs
      .filter(({ script }) => ours.includes(script ?? ""))
      .map(({ outpoint }) => txidOf(outpoint));
    const depth = parents.length > 0 ? await indexer.depth(txid) : null;
    if (!depth || !this.isRecent(depth)) return [];
    if (this.found.length < DUPLICATES_MAX && (await this.hasEffect(tx)))
      this.found.push({ layer, txid, confirmations: depth.confirmations });
    return parents;
  }

  /** Moving the wallet's own money again loses only fees, so that counts only since this very plan was made. */
  private isRecent({ height, time }: { height: number | null; time?: number }): boolean {
    if (height === null) return true;
    // Either the date or the engine's own time may be the one that is ahead, and would make a new payment look old.
    const now = this.sources.now();
    if (this.paysAnother) return (time ?? Infinity) > Math.min(now, this.sources.toWallTime(now)) - PLAN_MS;
    return height > (this.scene.move.plannedAt?.[this.layer] ?? Infinity);
  }

  /** On L1 only the indexer knows an output's assets, and only until it is spent. Unknown ones could be these. */
  private async hasEffect(tx: Tx): Promise<boolean> {
    const { move } = this.scene;
    const [first, ...rest] = tx.outputs;
    if (!first || !MOVES[move.kind].hasEffect(tx, this.scene)) return false;
    if (tx.assetsKnown || move.asset === SATS) return true;
    const output = await this.sources.indexers.btc_l1.output(`${tx.txid}:0`);
    return (
      typeof output === "string" ||
      MOVES[move.kind].hasEffect(
        { ...tx, assetsKnown: true, outputs: [{ ...first, assets: output.assets }, ...rest] },
        this.scene,
      )
    );
  }
}

async function latestOf({ indexers, owner }: Sources, move: Move, { channel }: Wallet): Promise<string[]> {
  const layer = layerOf(move);
  if (MOVES[move.kind].needs !== "wallet")
    return [(layer === "btc_l1" ? channel?.point : channel?.lastPaymentId) ?? []].flat().map(txidOf);
  const { utxos } = await indexers[layer].carriers(owner.address, SATS);
  return utxos
    .sort(bySize(({ sats }) => sats))
    .slice(0, OWN_OUTPUTS_MAX)
    .map(({ outpoint }) => txidOf(outpoint));
}

/** The recent transactions of this wallet that have a move's effect, and that no operation in the store has made. */
export async function findDuplicates(
  sources: Sources,
  move: Move,
  wallet: Wallet,
  channelPlace: Place | null,
): Promise<Duplicate[]> {
  if (!REPEATABLE.includes(move.kind) || move.amount === "0") return [];
  // None of these moves is recognised by more of a baseline than whose wallet it is.
  const baseline = { wallet: sources.owner } as Baseline;
  const search = new Search(sources, { move, baseline, channelScript: channelPlace?.script ?? "" });
  await search.backFrom(await latestOf(sources, move, wallet));
  await search.atPayee();
  return search.found;
}
