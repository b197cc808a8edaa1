import { balanceOf, SATS } from "../../../../machines/stp/model/asset.ts";
import {
  txidOf,
  type Duplicate,
  type Layer,
  type AddressWithScript,
  type Tx,
  type Wallet,
} from "../../../../machines/stp/model/evidence.ts";
import type { Baseline, Step } from "../../../../machines/stp/model/step.ts";
import { repliedTxs } from "../../../../machines/stp/rules/attribution.ts";
import { layerOf, STEP_RULES } from "../../../../machines/stp/rules/steps/index.ts";
import { spendsFrom, type MatchContext } from "../../../../machines/stp/rules/steps/types.ts";
import { PLAN_MS } from "../../../../machines/stp/rules/timing.ts";
import { holdersOf } from "../../../core/locks.ts";
import { intentOf } from "../../../core/operation-status.ts";
import { runs } from "../../../runtime/tables.ts";
import type { Transaction } from "../../../store/store.ts";
import { WALLET_LOCK } from "../plan.ts";
import { isStpAction } from "../reports/reporter.ts";
import { stepsOf } from "../reports/steps.ts";
import type { Depth } from "../chain/indexer.ts";
import type { ListedUtxo } from "../chain/indexer-json.ts";
import { CONCURRENCY, withInputs } from "./inputs.ts";
import { accounted, txOwners } from "./tables.ts";
import type { Sources } from "./sources.ts";
import { bySize } from "./trim.ts";

// A state directory that was restored from a backup has forgotten its latest operations, and their idempotency keys.
// Only the chains remember them: as transactions of this wallet that the store has no claim on.

const REPEATABLE: Step["kind"][] = ["send_assets", "splicing_out", "splicing_in", "unlock", "lock"];
/** How many transactions are followed back from the wallet's own outputs or the channel's. */
const HISTORY_MAX = 100;
/** How many of an address's newest outputs are looked at, and how many of the wallet's largest. */
const OUTPUTS_MAX = 20;
const DUPLICATES_MAX = 20;
const INPUTS_TRACED = 3;
/** A walk that found nothing is saved once it is this long, so that most sends need no extra write. */
const SAVED_FROM = 8;

const newest = (utxos: ListedUtxo[]): ListedUtxo[] =>
  utxos.toSorted((a, b) => (b.utxoId ?? 0) - (a.utxoId ?? 0)).slice(0, OUTPUTS_MAX);
const txidsOf = (parts: { outpoint: string }[]): string[] => parts.map(({ outpoint }) => txidOf(outpoint));

class Search {
  readonly found: Duplicate[] = [];
  private readonly visited = new Set<string>();
  private readonly layer: Layer;
  private readonly paysAnother: boolean;
  /** Whether it has met a recent transaction of this wallet that the store lacks, with any effect. */
  private unaccounted = false;

  constructor(
    private readonly sources: Sources,
    private readonly matchContext: MatchContext,
  ) {
    const { step } = matchContext;
    this.layer = layerOf(step);
    this.paysAnother = !!step.to && step.to.script !== sources.owner.script;
  }

  /** A payee that has not spent the payment shows it, however much the wallet has done since. */
  async atPayee(): Promise<void> {
    const { step } = this.matchContext;
    if (!this.paysAnother || !step.to) return;
    const { utxos } = await this.sources.indexers[this.layer].carriers(step.to.address, step.asset);
    const exact = utxos.filter(
      ({ sats, assets }) => (step.asset === SATS ? sats : balanceOf(assets, step.asset)) === step.amount,
    );
    await this.visit(txidsOf(newest(exact)), OUTPUTS_MAX);
  }

  /** Goes back through the wallet's transactions, the store's own too: one made since a restore hides those before it. */
  async backFrom(tips: string[]): Promise<void> {
    for (let txids = tips; txids.length > 0;) txids = await this.visit(txids, HISTORY_MAX - this.visited.size);
    if (this.unaccounted || this.visited.size < SAVED_FROM) return;
    await this.sources.store.transact((tx) => {
      for (const txid of this.visited) tx.archive(accounted, txid, "stp.accounted/v1");
    });
  }

  /** Reads up to `count` of the transactions that are new to it, and gives those that the wallet's among them spend from. */
  private async visit(all: string[], count: number): Promise<string[]> {
    const txids = [...new Set(all)].filter((txid) => !this.visited.has(txid)).slice(0, HISTORY_MAX);
    if (txids.length === 0) return [];
    const known = await this.sources.store.transact((tx) =>
      Promise.all(
        txids.map(async (txid) => ({
          txid,
          done: !!(await tx.getArchived(accounted, txid)),
          claimed: !!(await tx.getArchived(txOwners, txid)),
        })),
      ),
    );
    const due = known.filter(({ done }) => !done).slice(0, count);
    for (const { txid } of due) this.visited.add(txid);
    const parents: string[][] = [];
    for (let at = 0; at < due.length; at += CONCURRENCY)
      parents.push(...(await Promise.all(due.slice(at, at + CONCURRENCY).map((it) => this.read(it.txid, it.claimed)))));
    return parents.flat();
  }

  /** Notes a transaction if it has the step's effect and no claim. Gives the transactions that it spends from, if it is ours. */
  private async read(txid: string, claimed: boolean): Promise<string[]> {
    const { sources, matchContext, layer } = this;
    const indexer = sources.indexers[layer];
    const contents = await indexer.contents(txid);
    // An anchor spends an output of the other chain, which this one does not have.
    if (!contents) return [];
    if (claimed) return txidsOf(contents.inputs);
    const ours = [sources.owner.script, matchContext.channelScript];
    const bare: Tx = {
      layer,
      txid,
      confirmations: 0,
      height: null,
      ...contents,
      assetsKnown: layer === "satoshinet",
      claimedBy: null,
    };
    const tx = spendsFrom(bare, matchContext.channelScript) ? bare : await withInputs(indexer, bare, INPUTS_TRACED);
    const parents = txidsOf(tx.inputs.filter(({ script }) => ours.includes(script ?? "")));
    const depth = parents.length > 0 ? await indexer.depth(txid) : null;
    if (parents.length === 0 || (depth && this.isOld(depth))) return [];
    this.unaccounted = true;
    if (!depth || !this.mayRepeat(depth)) return [];
    if ((await this.matchesTx(tx)) && this.found.length < DUPLICATES_MAX)
      this.found.push({ layer, txid, confirmations: depth.confirmations });
    return parents;
  }

  private isOld({ time = Infinity }: Depth): boolean {
    // Either the date or the engine's own time may be the one that is ahead, and would make a new payment look old.
    const now = this.sources.now();
    return time <= Math.min(now, this.sources.toWallTime(now)) - PLAN_MS;
  }

  /** Moving the wallet's own money again loses only fees, so that counts only since this very plan was made. */
  private mayRepeat({ height }: Depth): boolean {
    return this.paysAnother || height === null || height > (this.matchContext.step.plannedAt?.[this.layer] ?? Infinity);
  }

  /** On L1 only the indexer knows an output's assets, and only until it is spent. Unknown ones could be these. */
  private async matchesTx(tx: Tx): Promise<boolean> {
    const { step } = this.matchContext;
    const [first, ...rest] = tx.outputs;
    if (!first || !STEP_RULES[step.kind].matchesTx(tx, this.matchContext)) return false;
    if (tx.assetsKnown || step.asset === SATS) return true;
    const output = await this.sources.indexers.btc_l1.output(`${tx.txid}:0`);
    return (
      typeof output === "string" ||
      STEP_RULES[step.kind].matchesTx(
        { ...tx, assetsKnown: true, outputs: [{ ...first, assets: output.assets }, ...rest] },
        this.matchContext,
      )
    );
  }
}

async function latestOf({ indexers, owner }: Sources, step: Step, { channel }: Wallet): Promise<string[]> {
  const layer = layerOf(step);
  if (STEP_RULES[step.kind].needs !== "wallet")
    return [(layer === "btc_l1" ? channel?.point : channel?.lastPaymentId) ?? []].flat().map(txidOf);
  const { utxos } = await indexers[layer].carriers(owner.address, SATS);
  return txidsOf([...newest(utxos), ...utxos.toSorted(bySize(({ sats }) => sats)).slice(0, OUTPUTS_MAX)]);
}

/** What the wallet has named to the operation that holds it. That claims a transaction only once it has read it. */
async function namedToHolder(tx: Transaction): Promise<string[]> {
  const [holder] = await holdersOf(tx, { locks: [WALLET_LOCK] });
  const run = holder && (await tx.get(runs, holder.operationId));
  const attempt = run && isStpAction(intentOf(run).action) ? stepsOf(run.tree).at(-1)?.attempt : null;
  return attempt ? repliedTxs(attempt).map(({ txid }) => txid) : [];
}

/** The recent transactions of this wallet that have a step's effect, and that no operation in the store has made. */
export async function findDuplicates(
  sources: Sources,
  step: Step,
  wallet: Wallet,
  channelAddress: AddressWithScript | null,
): Promise<Duplicate[]> {
  if (!REPEATABLE.includes(step.kind) || step.amount === "0") return [];
  // None of these steps is recognised by more of a baseline than whose wallet it is.
  const baseline = { wallet: sources.owner } as Baseline;
  const search = new Search(sources, { step, baseline, channelScript: channelAddress?.script ?? "" });
  await search.backFrom(await latestOf(sources, step, wallet));
  await search.atPayee();
  const named = search.found.length > 0 ? await sources.store.transact(namedToHolder) : [];
  return search.found.filter(({ txid }) => !named.includes(txid)).sort((a, b) => a.txid.localeCompare(b.txid));
}
