import type { Asset, Holding, Range } from "../state.ts";

export interface Ticker extends Asset {
  deployTx: string;
  maxSupply: bigint;
  /** What one mint of a rune gives; 0 when it is closed to minting. */
  mintAmount: bigint;
  /** What has been minted so far. */
  supply: bigint;
}

/** What an L1 output holds besides its sats. */
export interface OutputAssets {
  runes: Map<string, bigint>;
  /** The sats that ORDX is bound to. */
  ranges: (Range & { name: string })[];
  /** BRC-20 transfer inscriptions. One that has moved is `used`, and stays marked only where it landed. */
  transfers: (Range & { name: string; amount: bigint; used: boolean })[];
  /** A name, an NFT, a rare sat or an Atomical. The wallet never spends such an output, so nothing follows it. */
  other?: Holding;
}

const noAssets = (): OutputAssets => ({ runes: new Map(), ranges: [], transfers: [] });

/** What the asset index has read from L1, mempool included. */
export class AssetState {
  readonly tickers = new Map<string, Ticker>();
  /** By outpoint, spent or not. */
  readonly contents = new Map<string, OutputAssets>();
  /** BRC-20 belongs to addresses. Each change names its transaction, so that an earlier block's view can be had. */
  readonly movements: { txid: string; script: string; name: string; change: bigint }[] = [];
  readonly #available = new Map<string, bigint>();

  at(outpoint: string): OutputAssets {
    const contents = this.contents.get(outpoint) ?? noAssets();
    this.contents.set(outpoint, contents);
    return contents;
  }

  /** A BRC-20 balance less what transfer inscriptions have set aside. */
  available(script: string, name: string): bigint {
    return this.#available.get(`${script} ${name}`) ?? 0n;
  }

  addAvailable(script: string, name: string, change: bigint): void {
    this.#available.set(`${script} ${name}`, this.available(script, name) + change);
  }

  credit(txid: string, script: string, name: string, change: bigint): void {
    this.movements.push({ txid, script, name, change });
    this.addAvailable(script, name, change);
  }
}
