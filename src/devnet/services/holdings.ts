import type { Carried } from "../assets/asset-index.ts";
import { SATS, amountIn, assetsIn, holding, isBrc20, merge, sum, toText } from "../assets/units.ts";
import { PLAIN_SATS } from "../protocol.ts";
import { fromHex } from "../scripts.ts";
import type { Coin } from "../state.ts";
import { total } from "../transaction.ts";
import type { UtxoChain } from "../utxo-chain.ts";
import type { World } from "../world.ts";
import { assetJson, assetsJson, nameJson } from "./asset-json.ts";
import { ServiceError } from "./routes.ts";
import { utxoId } from "./sdk-json.ts";

export interface Indexer {
  world: World;
  layer: "l1" | "l2";
  chain: UtxoChain;
  /** The last block indexed, which is behind the node's tip while the indexer lags. */
  indexed: number;
}

const ALL_SATS = { ...SATS, name: ":*:" };

function carried({ world, layer }: Indexer, coin: Coin): Carried[] {
  return layer === "l1" ? world.assets.carried(coin) : (coin.assets ?? []);
}

/** On L1 an output is plain or it is not; on L2 whatever carries no ORDX is. */
function plainSats({ world, layer }: Indexer, coin: Coin): bigint {
  if (layer === "l2") return amountIn([coin], SATS);
  return world.assets.isPlain(coin) ? coin.value : 0n;
}

export function utxoJson(indexer: Indexer, coin: Coin, items: Carried[] = carried(indexer, coin)): object {
  const { outpoint, value, script } = coin;
  const PkScript = fromHex(script).toString("base64");
  return { UtxoId: utxoId(outpoint), Outpoint: outpoint, Value: Number(value), PkScript, Assets: assetsJson(items) };
}

export function summary(indexer: Indexer, script: string): object[] {
  const { world, layer, chain, indexed } = indexer;
  const coins = chain.indexedCoins(script, indexed);
  const sats = [holding(ALL_SATS, total(coins)), holding(SATS, sum(coins.map((coin) => plainSats(indexer, coin))))];
  const assets =
    layer === "l2"
      ? assetsIn(coins)
      : merge([
          ...coins.flatMap((coin) => carried(indexer, coin)).filter((item) => !isBrc20(item)),
          ...world.assets.brc20Movements(indexed).filter((movement) => movement.script === script),
        ]);
  return [...sats.filter(({ amount }) => amount > 0n), ...assets].map(assetJson);
}

export function utxosWith(indexer: Indexer, script: string, asset: string): object[] {
  const name = indexer.world.assets.find(asset)?.name;
  return indexer.chain.indexedCoins(script, indexer.indexed).flatMap((coin) => {
    const items = carried(indexer, coin).filter((item) => !item.used || item.name === name);
    const listed = asset === PLAIN_SATS ? plainSats(indexer, coin) > 0n : items.some((item) => item.name === name);
    return listed ? [utxoJson(indexer, coin, items)] : [];
  });
}

export function tickerInfo({ world, indexed }: Indexer, asset: string): object {
  if (asset === PLAIN_SATS) return { name: nameJson(SATS), displayname: "sats", n: 1 };
  const ticker = world.assets.find(asset, indexed);
  if (!ticker) throw new ServiceError(`can't find ticker ${asset}`);
  return {
    name: nameJson(ticker),
    displayname: world.assets.displayName(ticker),
    divisibility: ticker.precision || undefined,
    n: ticker.bindingSat,
    deployTx: ticker.deployTx,
    maxSupply: toText(ticker, ticker.maxSupply),
  };
}
