import QuickLRU from "quick-lru";
import { z } from "zod";
import { PLAIN_SATS, SATS, type Asset, type AssetId, type Balances } from "../../machines/model/asset.ts";
import type { Layer, LedgerEntry, Utxo } from "../../machines/model/evidence.ts";
import { parseOften } from "../compiled.ts";
import { askService, ServiceRefusal, unless, type Endpoint } from "../http.ts";
import { assetNameSchema, balanceRowsSchema, listOf, satsSchema } from "./assets.ts";
import { hexSchema, outpointSchema, txidSchema } from "./bytes.ts";
import { decodeL1, decodeL2, type Decoded } from "./decode.ts";

export interface Crossing {
  entry: LedgerEntry;
  operation: string;
  l2Height: number;
}

export interface Depth {
  confirmations: number;
  height: number | null;
}

const BATCH = 500;
/** Not-found and failure share a code, so only the node's own words count as "not there". */
const NOT_FOUND = /No such mempool or blockchain transaction|No information available about transaction/i;
const NOT_IN_A_BLOCK = /tx is not be indexed yet|Block not found/i;

const NO_TICKER = /can't find ticker/i;
const NO_UTXO = /can't find utxo|is spent/i;

const height = z.int().min(0);
const utxoSchema = z
  .object({ Outpoint: outpointSchema, Value: satsSchema, Assets: balanceRowsSchema })
  .transform(({ Outpoint, Value, Assets }): Utxo => ({ outpoint: Outpoint, sats: Value, assets: Assets }));
const dataSchema = z.object({ data: z.unknown().optional() });
const indexedSchema = z.object({ height });
const feeRateSchema = z.object({ normal: z.number().positive() });
const utxosSchema = listOf(utxoSchema);
const tickerSchema = z.object({
  name: assetNameSchema,
  displayname: z.string().nullish(),
  divisibility: z.int().min(0).max(38).default(0),
  n: z.int().min(0).default(0),
  deployTx: z.string().nullish(),
});
const statusesSchema = z.array(z.object({ txid: z.string(), exists: z.boolean(), error: z.string().optional() }));
const depthSchema = z.object({ confirmations: height, block_height: height });
const outspendsSchema = z.array(z.object({ outpoint: z.string(), spent: z.boolean(), error: z.string().optional() }));
const ledgerSchema = listOf(
  z.object({
    direction: z.enum(["ascending", "descending"]),
    l2TxId: txidSchema,
    l2Height: height,
    l1TxId: z.union([txidSchema, z.literal("")]).nullish(),
    l1Outpoints: listOf(outpointSchema),
    returnedChannelOutputs: listOf(outpointSchema),
    operation: z.string().max(100).default(""),
    legacy: z.boolean().default(false),
    assets: balanceRowsSchema,
  }),
);

const says = (error: unknown, words: RegExp): boolean => error instanceof ServiceRefusal && words.test(error.message);

const segment = (asset: AssetId): string => encodeURIComponent(asset).replaceAll("%3A", ":");

/** One chain's indexer. Every call rejects when the indexer could not be asked. */
export class Indexer {
  private readonly decoded = new QuickLRU<string, Decoded>({ maxSize: 512 });
  private readonly assets = new QuickLRU<AssetId, Asset>({ maxSize: 256 });

  constructor(
    readonly layer: Layer,
    private readonly endpoint: Endpoint,
  ) {}

  /** The node's tip is read first, so that a block between the two reads does not look like a lag. */
  async heights(): Promise<{ tip: number; indexed: number }> {
    const tip = await this.ask(height, "/btc/block/bestblockheight");
    return { tip, indexed: (await this.ask(indexedSchema, "/bestheight")).height };
  }

  /** L1 only. `null` when there is no such asset. A Rune is also found without its spacers, or by its id. */
  async asset(id: AssetId): Promise<Asset | null> {
    const known = id === SATS ? PLAIN_SATS : this.assets.get(id);
    if (known) return known;
    const info = await this.ask(tickerSchema, `/v3/tick/info/${segment(id)}`).catch(unless(NO_TICKER));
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

  summary(address: string): Promise<Balances> {
    return this.ask(balanceRowsSchema, `/v3/address/summary/${address}`);
  }

  /** The outputs that carry an asset. For BRC-20 those are transfer inscriptions, used ones too. */
  carriers(address: string, asset: AssetId): Promise<Utxo[]> {
    return this.ask(utxosSchema, `/v3/address/asset/${address}/${segment(asset)}`);
  }

  /** `null` until the output is indexed, and once it is spent. */
  async assetsOn(outpoint: string): Promise<Balances | null> {
    return (await this.ask(utxoSchema, `/v3/utxo/info/${outpoint}`).catch(unless(NO_UTXO)))?.assets ?? null;
  }

  /** Indexed outputs that carry no asset. An output that is not indexed is never assumed to be plain. */
  async plainUtxos(address: string): Promise<Utxo[]> {
    const utxos = await this.carriers(address, SATS);
    return utxos.filter(({ assets }) => Object.keys(assets).every((asset) => asset === SATS));
  }

  /** SatoshiNet only. */
  utxos(address: string): Promise<Utxo[]> {
    return this.ask(utxosSchema, `/v3/address/utxos/${address}`);
  }

  /** `null` when the node has it neither in a block nor in its mempool. */
  async depth(txid: string): Promise<Depth | null> {
    try {
      const info = await this.ask(depthSchema, `/btc/tx/simpleinfo/${txid}`);
      return { confirmations: info.confirmations, height: info.confirmations > 0 ? info.block_height : null };
    } catch (error) {
      if (says(error, NOT_IN_A_BLOCK)) return { confirmations: 0, height: null };
      if (says(error, NOT_FOUND)) return null;
      throw error;
    }
  }

  /** What a transaction says, which never changes. It may have left the chain since; `depth` tells. */
  async contents(txid: string): Promise<Decoded | null> {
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

  /** L1 only. A spend in the mempool counts. */
  async spentAmong(outpoints: string[]): Promise<string[]> {
    if (outpoints.length === 0) return [];
    const batch = outpoints.slice(0, BATCH);
    const answers = await this.ask(outspendsSchema, "/v3/bitcoin/outspends/batch", { outpoints: batch });
    const spent = batch.filter((outpoint) => {
      const answer = answers.find((it) => it.outpoint === outpoint);
      if (!answer || answer.error) throw new Error(`it cannot say whether ${outpoint} is spent`);
      return answer.spent;
    });
    return [...spent, ...(await this.spentAmong(outpoints.slice(BATCH)))];
  }

  /** L1 only: those that are in a block or in the mempool. */
  async existingAmong(txids: string[]): Promise<string[]> {
    if (txids.length === 0) return [];
    const batch = txids.slice(0, BATCH);
    const answers = new Map(
      (await this.ask(statusesSchema, "/v3/bitcoin/tx/status/batch", { txids: batch })).map((it) => [it.txid, it]),
    );
    const existing = batch.filter((txid) => {
      const answer = answers.get(txid);
      if (!answer || (answer.error && !NOT_FOUND.test(answer.error)))
        throw new Error(`it cannot say whether ${txid} exists`);
      return answer.exists;
    });
    return [...existing, ...(await this.existingAmong(txids.slice(BATCH)))];
  }

  /** L1 only, in sat/vB. */
  async feeRate(): Promise<number> {
    return Math.ceil((await this.ask(feeRateSchema, "/v3/bitcoin/fee-rate")).normal);
  }

  /** SatoshiNet only: what has crossed between the layers at a channel's address. */
  async ledger(address: string): Promise<Crossing[]> {
    const entries = await this.ask(ledgerSchema, `/v3/channel/ledger/${address}`);
    return entries.map(
      ({ direction, l2TxId, l2Height, l1TxId, l1Outpoints, returnedChannelOutputs, operation, legacy, assets }) => {
        const l1TxIds = [...new Set([...(l1TxId ? [l1TxId] : []), ...l1Outpoints.map((it) => it.slice(0, 64))])];
        const outpoints = [...l1Outpoints, ...returnedChannelOutputs];
        return {
          entry: { direction, l2TxId, l1TxIds, outpoints, legacy, assets, adoption: /open|expand/i.test(operation) },
          operation,
          l2Height,
        };
      },
    );
  }

  private async ask<T>(data: z.ZodType<T>, path: string, body?: unknown): Promise<T> {
    return parseOften(data, (await askService(this.endpoint, dataSchema, path, body)).data);
  }
}
