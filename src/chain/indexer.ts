import QuickLRU from "quick-lru";
import { z } from "zod";
import type { Amount } from "../../machines/model/amount.ts";
import { SATS, type Balances } from "../../machines/model/asset.ts";
import type { Layer, LedgerEntry } from "../../machines/model/evidence.ts";
import { askService, ServiceRefusal, type Endpoint } from "../http.ts";
import { balanceRowsSchema, listOf, satsSchema } from "./assets.ts";
import { hexSchema, outpointSchema, txidSchema } from "./bytes.ts";
import { decodeL1, decodeL2, type Decoded } from "./decode.ts";

export interface Utxo {
  outpoint: string;
  sats: Amount;
  assets: Balances;
}

export interface Depth {
  confirmations: number;
  height: number | null;
}

const BATCH = 500;
/** Not-found and failure share a code, so only the node's own words count as "not there". */
const NOT_FOUND = /No such mempool or blockchain transaction|No information available about transaction/i;
const NOT_IN_A_BLOCK = /tx is not be indexed yet|Block not found/i;

const height = z.int().min(0);
const utxosSchema = listOf(
  z
    .object({ Outpoint: outpointSchema, Value: satsSchema, Assets: balanceRowsSchema })
    .transform(({ Outpoint, Value, Assets }): Utxo => ({ outpoint: Outpoint, sats: Value, assets: Assets })),
);
const depthSchema = z.object({ confirmations: height, block_height: height });
const outspendsSchema = z.array(z.object({ outpoint: z.string(), spent: z.boolean(), error: z.string().optional() }));
const ledgerSchema = listOf(
  z.object({
    direction: z.enum(["ascending", "descending"]),
    l2TxId: txidSchema,
    l2Height: height,
    l1TxId: z.union([txidSchema, z.literal("")]).nullish(),
    l1Outpoints: listOf(outpointSchema),
  }),
);

const says = (error: unknown, words: RegExp): boolean => error instanceof ServiceRefusal && words.test(error.message);

/** One chain's indexer. Every call rejects when the indexer could not be asked. */
export class Indexer {
  private readonly decoded = new QuickLRU<string, Decoded>({ maxSize: 512 });

  constructor(
    readonly layer: Layer,
    private readonly endpoint: Endpoint,
  ) {}

  /** The node's tip is read first, so that a block between the two reads does not look like a lag. */
  async heights(): Promise<{ tip: number; indexed: number }> {
    const tip = await this.ask(height, "/btc/block/bestblockheight");
    return { tip, indexed: (await this.ask(z.object({ height }), "/bestheight")).height };
  }

  /** Indexed outputs that carry no asset. An output that is not indexed is never assumed to be plain. */
  async plainUtxos(address: string): Promise<Utxo[]> {
    const utxos = await this.ask(utxosSchema, `/v3/address/asset/${address}/${SATS}`);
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

  /** L1 only, in sat/vB. */
  async feeRate(): Promise<number> {
    return Math.ceil((await this.ask(z.object({ normal: z.number().positive() }), "/v3/bitcoin/fee-rate")).normal);
  }

  /** SatoshiNet only: what has crossed between the layers at a channel's address. */
  async ledger(address: string): Promise<(LedgerEntry & { l2Height: number })[]> {
    const entries = await this.ask(ledgerSchema, `/v3/channel/ledger/${address}`);
    return entries.map(({ direction, l2TxId, l2Height, l1TxId, l1Outpoints }) => ({
      direction,
      l2TxId,
      l2Height,
      l1TxIds: [...new Set([...(l1TxId ? [l1TxId] : []), ...l1Outpoints.map((it) => it.slice(0, 64))])],
    }));
  }

  private async ask<T>(data: z.ZodType<T>, path: string, body?: unknown): Promise<T> {
    return (await askService(this.endpoint, z.object({ data }), path, body)).data;
  }
}
