import { z } from "zod";
import { assetsIn } from "../assets/units.ts";
import { crossingsUpTo, type Crossing } from "../backing.ts";
import { addressOf, isMarker, scriptOf } from "../scripts.ts";
import { splitOutpoint } from "../serialize.ts";
import { hexOf } from "../signing.ts";
import type { Coin } from "../state.ts";
import { total } from "../transaction.ts";
import type { World } from "../world.ts";
import { assetsJson } from "./asset-json.ts";
import { summary, tickerInfo, utxoJson, utxosWith, type Indexer } from "./holdings.ts";
import { ServiceError, route, type Routes } from "./routes.ts";

const FEE_RATES = { slow: 1, normal: 2, fast: 3 };
const batch = z.array(z.string()).max(500);
const outpointsSchema = z.object({ outpoints: batch });
const txidsSchema = z.object({ txids: batch });

function missingTx({ layer }: Indexer, txid: string): ServiceError {
  return new ServiceError(
    layer === "l1"
      ? "-5: No such mempool or blockchain transaction. Use gettransaction for wallet transactions."
      : `-5: No information available about transaction ${txid}`,
  );
}

function addressScript({ world }: Indexer, address: string): string {
  const script = scriptOf(address, world.state.chain);
  if (script === undefined) throw new ServiceError(`invalid address ${address}`);
  return script;
}

function coinsAt(indexer: Indexer, address = ""): Coin[] {
  return indexer.chain.indexedCoins(addressScript(indexer, address), indexer.indexed);
}

function indexedCoin({ chain, indexed }: Indexer, outpoint: string): Coin | undefined {
  return chain.isConfirmed(splitOutpoint(outpoint).txid, indexed) ? chain.coin(outpoint) : undefined;
}

function simpleInfo(indexer: Indexer, txid: string): object {
  const { world, layer, chain, indexed } = indexer;
  const entry = chain.entry(txid);
  if (!entry) throw missingTx(indexer, txid);
  const { version } = world.tx(txid);
  if (entry.height === null) {
    if (layer === "l2") throw new ServiceError("-5: Block not found");
    return { txid, version, confirmations: 0, block_height: 0, block_time: 0 };
  }
  if (entry.height > indexed) throw new ServiceError("tx is not be indexed yet");
  const confirmations = indexed - entry.height + 1;
  return { txid, version, confirmations, block_height: entry.height, block_time: Math.floor(entry.time / 1000) };
}

const SHARED_ROUTES: Routes<Indexer> = {
  "GET /btc/tx/simpleinfo/:": (indexer, [txid = ""]) => ({ data: simpleInfo(indexer, txid) }),
  "GET /btc/rawtx/:": (indexer, [txid = ""]) => {
    if (!indexer.chain.entry(txid)) throw missingTx(indexer, txid);
    return { data: hexOf(indexer.world.tx(txid), indexer.world.keys) };
  },
  "GET /bestheight": ({ indexed }) => ({ data: { height: indexed } }),
  "GET /btc/block/bestblockheight": ({ chain }) => ({ data: chain.height }),
  "GET /v3/address/summary/:": (indexer, [address = ""]) => ({
    data: summary(indexer, addressScript(indexer, address)),
  }),
  "GET /v3/address/asset/:/:": (indexer, [address = "", asset = ""]) => ({
    data: utxosWith(indexer, addressScript(indexer, address), asset),
  }),
  "GET /v3/utxo/info/:": (indexer, [outpoint = ""]) => {
    const coin = indexedCoin(indexer, outpoint);
    if (!coin) throw new ServiceError(`can't find utxo ${outpoint}`);
    if (indexer.chain.isSpentAsOf(outpoint, indexer.indexed)) throw new ServiceError(`utxo ${outpoint} is spent`);
    return { data: utxoJson(indexer, coin) };
  },
  "POST /v3/utxos/existing": (indexer, _params, body) => ({
    data: z
      .object({ utxos: batch })
      .parse(body)
      .utxos.filter((utxo) => indexedCoin(indexer, utxo) && !indexer.chain.isSpentAsOf(utxo, indexer.indexed)),
  }),
};

function txStatus({ chain }: Indexer, txid: string): object {
  const height = chain.entry(txid)?.height;
  const confirmed = typeof height === "number";
  const depth = confirmed ? { confirmations: chain.height - height + 1, block_height: height } : {};
  return { txid, exists: height !== undefined, in_mempool: height === null, confirmed, ...depth };
}

const L1_ROUTES: Routes<Indexer> = {
  ...SHARED_ROUTES,
  "GET /v3/tick/info/:": (indexer, [asset = ""]) => ({ data: tickerInfo(indexer, asset) }),
  "POST /v3/bitcoin/outspends/batch": ({ chain }, _params, body) => {
    const { outpoints } = outpointsSchema.parse(body);
    return {
      data: outpoints.map((outpoint) => ({ outpoint, exists: !!chain.coin(outpoint), spent: chain.isSpent(outpoint) })),
    };
  },
  "POST /v3/bitcoin/tx/status/batch": (indexer, _params, body) => {
    const { txids } = txidsSchema.parse(body);
    return { data: txids.map((txid) => txStatus(indexer, txid)) };
  },
  "GET /v3/bitcoin/fee-rate": () => ({ data: { ...FEE_RATES, unit: "sat/vB" } }),
  "GET /btc/fee/summary": () => ({
    data: { list: Object.entries(FEE_RATES).map(([title, rate]) => ({ title, desc: title, feeRate: `${rate}` })) },
  }),
};

const crossings = ({ world, indexed }: Indexer): Crossing[] => crossingsUpTo(world, indexed);

function ledgerEntry({ chain }: Indexer, channel: string, { txid, kind, outputs, crossing }: Crossing): object {
  const ascending = kind === "anchor";
  const crossed = outputs.filter(({ script }) => ascending || isMarker(script));
  const { operation, l1TxId, l1Outpoints } = crossing;
  return {
    channel,
    direction: ascending ? "ascending" : "descending",
    operation,
    l2TxId: txid,
    l2Height: chain.entry(txid)?.height,
    l1TxId,
    [ascending ? "l1Outpoints" : "returnedChannelOutputs"]: l1Outpoints.length > 0 ? l1Outpoints : undefined,
    value: Number(total(crossed)),
    assets: assetsJson(assetsIn(crossed)),
    legacy: false,
  };
}

function ascendData(indexer: Indexer, outpoint: string): object {
  const { world, chain } = indexer;
  const anchor = crossings(indexer).find((tx) => tx.kind === "anchor" && tx.crossing.l1Outpoints.includes(outpoint));
  if (!anchor) throw new ServiceError(`GetAscendData ${outpoint} failed`);
  const signers = world.keys.multisigFor(anchor.crossing.script)?.signers ?? [];
  const [pubKeyA, puKeyB] = signers.map(({ pubkey }) => Buffer.from(pubkey).toString("base64"));
  return {
    height: chain.entry(anchor.txid)?.height,
    fundingUtxo: outpoint,
    anchorTxId: anchor.txid,
    value: Number(total(anchor.outputs)),
    assets: assetsJson(assetsIn(anchor.outputs)),
    address: addressOf(anchor.crossing.script, world.state.chain),
    pubKeyA,
    // The real indexer's spelling.
    puKeyB,
  };
}

const L2_ROUTES: Routes<Indexer> = {
  ...SHARED_ROUTES,
  "GET /v3/address/utxos/:": (indexer, [address]) => ({
    data: coinsAt(indexer, address).map((coin) => utxoJson(indexer, coin)),
  }),
  "GET /v3/ascend/:": (indexer, [outpoint = ""]) => ({ data: ascendData(indexer, outpoint) }),
  "GET /v3/channel/ledger/:": (indexer, [address = ""]) => {
    const script = addressScript(indexer, address);
    const entries = crossings(indexer).filter(({ crossing }) => crossing.script === script);
    return { data: entries.map((tx) => ledgerEntry(indexer, address, tx)) };
  },
};

export function askIndexer(world: World, layer: "l1" | "l2", path: string, body: unknown): object {
  if (world.condition("indexer_error", layer)) return { code: -1, msg: "rpc backend: work queue depth exceeded" };
  const chain = world[layer];
  const indexed = world.condition("indexer_lag", layer)?.frozenHeight ?? chain.height;
  return route(layer === "l1" ? L1_ROUTES : L2_ROUTES, { world, layer, chain, indexed }, path, body);
}
