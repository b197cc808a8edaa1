import QuickLRU from "quick-lru";
import type { z } from "zod";
import {
  PLAIN_SATS,
  protocolOf,
  SATS,
  type Asset,
  type AssetId,
  type Balances,
} from "../../../../machines/stp/model/asset.ts";
import type { Layer } from "../../../../machines/stp/model/evidence.ts";
import { parseOften } from "../../../common/compiled.ts";
import { askService, ReplyTooLarge, ServiceRefusal, unless, type Endpoint } from "../../../common/http.ts";
import { holdingsSchema } from "./assets.ts";
import { hexSchema, txidSchema } from "./bytes.ts";
import { decodeL1, decodeL2, type Decoded } from "./decode.ts";
import * as json from "./indexer-json.ts";

export interface Depth {
  confirmations: number;
  height: number | null;
  /** Its block's date, in milliseconds. */
  time?: number;
}

/** An address's outputs. */
export interface Listing {
  utxos: json.ListedUtxo[];
  /**
   * Why `utxos` is empty without proving that the address is. `no_record`: the indexer says "not found", both of an
   * address that holds nothing and when its database fails. `too_large`: the list is past the limit on a reply.
   */
  gap?: "no_record" | "too_large";
}

const BATCH = 500;
/** Not-found and failure share a code, so only the node's own words count as "not there". */
const NOT_FOUND = /No such mempool or blockchain transaction|No information available about transaction/i;
const NOT_IN_A_BLOCK = /tx is not be indexed yet|Block not found/i;

const NO_RECORD = /^not found$/i;
const NO_TICKER = /can't find ticker/i;
const NO_UTXO = /can't find utxo/i;
const SPENT_IN_MEMPOOL = /is spent/i;

/** No transaction has this id. It is what the input of a coinbase names. */
export const NO_TXID = "0".repeat(64);

/** No asset has this name, so its list is empty for any address that the indexer has a record of. */
const NO_ASSET = "ordx:f:_";

const inBatches = <T>(items: T[]): T[][] =>
  Array.from({ length: Math.ceil(items.length / BATCH) }, (_none, at) => items.slice(at * BATCH, (at + 1) * BATCH));

const says = (error: unknown, words: RegExp): boolean => error instanceof ServiceRefusal && error.says(words);

const segment = (asset: AssetId): string => encodeURIComponent(asset).replaceAll("%3A", ":");

/** One chain's indexer. Every call rejects when the indexer could not be asked. */
export class Indexer {
  private readonly decoded = new QuickLRU<string, Decoded>({ maxSize: 4096 });
  private readonly assets = new QuickLRU<AssetId, Asset>({ maxSize: 256 });

  constructor(
    readonly layer: Layer,
    private readonly endpoint: Endpoint,
  ) {}

  /**
   * The node's tip is read first, so that a block between the two reads does not look like a lag. The node counts
   * confirmations from its tip, so a `depth` that it has just given for a mined transaction saves that call. The other
   * is saved when the tip is still the height that was `indexed` at an earlier read.
   */
  async heights({ depth, indexed }: { depth?: Depth | null; indexed?: number } = {}): Promise<{
    tip: number;
    indexed: number;
  }> {
    const tip = depth?.height
      ? depth.height + depth.confirmations - 1
      : await this.ask(json.heightSchema, "/btc/block/bestblockheight");
    return { tip, indexed: indexed === tip ? tip : (await this.ask(json.indexedSchema, "/bestheight")).height };
  }

  /** L1 only. `null` when there is no such asset. A Rune is also found without its spacers, or by its id. */
  async asset(id: AssetId): Promise<Asset | null> {
    const known = id === SATS ? PLAIN_SATS : this.assets.get(id);
    if (known) return known;
    const info = await this.ask(json.tickerSchema, `/v3/tick/info/${segment(id)}`).catch(unless(NO_TICKER));
    if (!info) return null;
    const letters = (name: string): string => name.replaceAll("•", "");
    if (letters(info.name) !== letters(id) && `runes:f:${info.displayname}` !== id)
      throw new Error(`it answered for ${id} with another asset`);
    const binding = id.startsWith("ordx:") ? Math.max(info.n, 1) : 0;
    const asset = {
      id: info.name,
      decimals: info.divisibility,
      binding,
      deployTx: txidSchema.safeParse(info.deployTx).data ?? null,
    };
    this.assets.set(id, asset);
    return asset;
  }

  /** Empty both for an address that holds nothing and when the indexer's database fails. `null` when too large. */
  async summary(address: string): Promise<Balances | null> {
    try {
      return (await this.ask(holdingsSchema, `/v3/address/summary/${address}`)).balances;
    } catch (error) {
      if (error instanceof ReplyTooLarge) return null;
      if (says(error, NO_RECORD)) return {};
      throw error;
    }
  }

  /** The outputs that carry an asset, less those that the mempool spends. */
  async carriers(address: string, asset: AssetId): Promise<Listing> {
    const path = `/v3/address/asset/${address}/${segment(asset)}`;
    if (this.layer !== "btc_l1" || protocolOf(asset) !== "brc20") return this.list(path);
    // BRC-20 arrives on a transfer inscription, which is then used up, and L1 has a separate list for those.
    const [unused, used] = await Promise.all([this.list(path), this.list(`${path}?invalid=true`)]);
    return { ...used, ...unused, utxos: [...unused.utxos, ...used.utxos] };
  }

  /** SatoshiNet only. */
  utxos(address: string): Promise<Listing> {
    return this.list(`/v3/address/utxos/${address}`);
  }

  async hasRecordOf(address: string): Promise<boolean> {
    return (await this.carriers(address, NO_ASSET)).gap !== "no_record";
  }

  /** Those of some outputs that are indexed and unspent. */
  async unspentAmong(outpoints: string[]): Promise<string[]> {
    const unspent: string[] = [];
    for (const utxos of inBatches(outpoints))
      unspent.push(...(await this.ask(json.outpointsSchema, "/v3/utxos/existing", { utxos })));
    return unspent;
  }

  /** `unindexed` before the output's block is indexed, and again once the block that spends it is. */
  async output(outpoint: string): Promise<json.ListedUtxo | "spent_in_mempool" | "unindexed"> {
    try {
      return await this.ask(json.utxoSchema, `/v3/utxo/info/${outpoint}`);
    } catch (error) {
      if (says(error, SPENT_IN_MEMPOOL)) return "spent_in_mempool";
      if (says(error, NO_UTXO)) return "unindexed";
      throw error;
    }
  }

  /** `null` when the node has it neither in a block nor in its mempool. */
  async depth(txid: string): Promise<Depth | null> {
    try {
      const info = await this.ask(json.depthSchema, `/btc/tx/simpleinfo/${txid}`);
      const { confirmations, block_height, block_time } = info;
      return confirmations > 0
        ? { confirmations, height: block_height, ...(!!block_time && { time: block_time * 1000 }) }
        : { confirmations, height: null };
    } catch (error) {
      if (says(error, NOT_IN_A_BLOCK)) return { confirmations: 0, height: null };
      if (says(error, NOT_FOUND)) return null;
      throw error;
    }
  }

  /** What a transaction says, which never changes. It may have left the chain since; `depth` tells. */
  async contents(txid: string): Promise<Decoded | null> {
    if (txid === NO_TXID) return null;
    const known = this.decoded.get(txid);
    if (known) return known;
    try {
      const hex = await this.ask(hexSchema, `/btc/rawtx/${txid}`);
      const { inputs, outputs, ...rest } = this.layer === "btc_l1" ? decodeL1(hex) : { txid, ...decodeL2(hex) };
      if (rest.txid !== txid) throw new Error(`it answered for ${txid} with another transaction`);
      this.decoded.set(txid, { inputs, outputs });
      return { inputs, outputs };
    } catch (error) {
      if (says(error, NOT_FOUND)) return null;
      throw error;
    }
  }

  /** L1 only. A spend in the mempool counts. The output of a transaction that the node does not have is not spent. */
  async spentAmong(all: string[]): Promise<string[]> {
    const spent: string[] = [];
    for (const outpoints of inBatches(all)) {
      const rows = await this.ask(json.outspendsSchema, "/v3/bitcoin/outspends/batch", { outpoints });
      const answers = new Map(rows.map((it) => [it.outpoint, it]));
      for (const outpoint of outpoints) {
        const answer = answers.get(outpoint);
        if (!answer || (answer.error && !NOT_FOUND.test(answer.error)))
          throw new Error(`it cannot say whether ${outpoint} is spent`);
        if (answer.spent) spent.push(outpoint);
      }
    }
    return spent;
  }

  /** L1 only: the depth of each of those that are in a block or in the mempool. */
  async statuses(all: string[]): Promise<Map<string, Depth>> {
    const depths = new Map<string, Depth>();
    for (const txids of inBatches(all)) {
      const rows = await this.ask(json.statusesSchema, "/v3/bitcoin/tx/status/batch", { txids });
      const answers = new Map(rows.map((it) => [it.txid, it]));
      for (const txid of txids) {
        const answer = answers.get(txid);
        if (!answer || (answer.error && !NOT_FOUND.test(answer.error)))
          throw new Error(`it cannot say whether ${txid} exists`);
        const { exists, confirmations, block_height: height = null } = answer;
        if (exists) depths.set(txid, { confirmations, height: confirmations > 0 ? height : null });
      }
    }
    return depths;
  }

  /** L1 only, in sat/vB. The first call fails whole when the node lacks one of its three estimates. */
  async feeRates(): Promise<{ normal: number; fast: number | null }> {
    const rates = await this.ask(json.feeRatesSchema, "/v3/bitcoin/fee-rate").catch(unless(/returned no rate/i));
    if (rates) return rates;
    const { slow, normal, fast } = await this.ask(json.feeSummarySchema, "/btc/fee/summary");
    const nearest = normal ?? fast ?? slow;
    if (nearest === undefined) throw new Error("its node has no fee estimate");
    return { normal: nearest, fast: fast ?? null };
  }

  /** L1 only: what SAT20's wallet pays where its caller names no rate. */
  walletFeeRate(): Promise<number> {
    return this.ask(json.walletFeeRateSchema, "/btc/fee/summary");
  }

  /** L1 only. A transaction that the node has already counts as accepted. */
  async broadcast(hex: string): Promise<void> {
    await askService(this.endpoint, json.dataSchema, "/btc/tx", { signedTxHex: hex });
  }

  /** SatoshiNet only: what has crossed between the layers at a channel's address, oldest first. */
  async ledger(address: string): Promise<json.Crossing[]> {
    const rows = await this.ask(json.ledgerSchema, `/v3/channel/ledger/${address}`);
    return rows.sort((a, b) => a.l2Height - b.l2Height || a.entry.l2TxId.localeCompare(b.entry.l2TxId));
  }

  /** The ledger, for a decision that rests on what it lacks. When its database fails, the indexer gives part of it as all. */
  async wholeLedger(address: string): Promise<json.Crossing[]> {
    const rows = await this.ledger(address);
    if (rows.length === 0 || (await this.hasRecordOf(address))) return rows;
    throw new Error(
      "it has a ledger for the channel's address but no record of that address, so its database is failing",
    );
  }

  private async list(path: string): Promise<Listing> {
    try {
      return { utxos: await this.ask(json.utxosSchema, path) };
    } catch (error) {
      if (error instanceof ReplyTooLarge) return { utxos: [], gap: "too_large" };
      if (says(error, NO_RECORD)) return { utxos: [], gap: "no_record" };
      throw error;
    }
  }

  private async ask<T>(data: z.ZodType<T>, path: string, body?: unknown): Promise<T> {
    return parseOften(data, (await askService(this.endpoint, json.dataSchema, path, body)).data);
  }
}
