import { hash } from "node:crypto";
import { z } from "zod";
import { feeEstimates } from "../fee-market.ts";
import { requireNode, txError, type Indexer } from "./indexer-view.ts";
import { ServiceError, type Routes } from "./routes.ts";

// These ask the node, not the index. They follow rpcserver/bitcoind/handler_evidence.go in the indexer repository. A
// batch has code 0 even when the node fails, and a row that then says `exists: false` differs from an absence only in
// the text of its `error`.

const MAX_BATCH = 500;
const TARGETS = [
  { estimate: "slow", blocks: 6, title: "Slow", desc: "About 1 hours" },
  { estimate: "normal", blocks: 3, title: "Normal", desc: "About 30 minutes" },
  { estimate: "fast", blocks: 1, title: "Fast", desc: "About 10 minutes" },
] as const;

const outpointsSchema = z.object({ outpoints: z.array(z.string()) });
const txidsSchema = z.object({ txids: z.array(z.string()) });

function batchOf(items: string[]): string[] {
  if (items.length === 0) throw new ServiceError("empty Bitcoin evidence batch");
  if (items.length > MAX_BATCH) throw new ServiceError(`Bitcoin evidence batch exceeds ${MAX_BATCH} items`);
  return items;
}

function txStatus(indexer: Indexer, txid: string): object {
  const { chain } = indexer;
  const [error, entry] = [txError(indexer, txid), chain.entry(txid)];
  if (error !== undefined || !entry) return { txid, exists: false, in_mempool: false, confirmed: false, error };
  const { height, time } = entry;
  if (height === null) return { txid, exists: true, in_mempool: true, confirmed: false };
  return {
    txid,
    exists: true,
    in_mempool: false,
    confirmed: true,
    block_height: height,
    block_hash: hash("sha256", `block ${height}`),
    block_time: Math.floor(time / 1000),
    confirmations: chain.height - height + 1,
  };
}

function outpointError(indexer: Indexer, outpoint: string): string | undefined {
  const [, txid, vout] = /^([0-9a-f]{64}):(\d+)$/.exec(outpoint) ?? [];
  if (txid === undefined) return `invalid outpoint ${JSON.stringify(outpoint)}`;
  const outside = indexer.chain.coin(outpoint) ? undefined : `output index ${vout} is outside transaction ${txid}`;
  return txError(indexer, txid) ?? outside;
}

function outspend(indexer: Indexer, outpoint: string): object {
  const error = outpointError(indexer, outpoint);
  const exists = error === undefined;
  return { outpoint, exists, spent: exists && indexer.chain.isSpent(outpoint), error };
}

/** The node answers in BTC per kvB and the indexer multiplies that as a float, so 3 can come out as 3.0000000000000004. */
const satsPerVbyte = (rate: number): number => (Math.round(rate * 1000) / 1e8) * 100_000;

function feeRates(indexer: Indexer): object {
  requireNode(indexer);
  const rates = feeEstimates(indexer.world);
  const missing = TARGETS.find(({ estimate }) => rates[estimate] === 0);
  if (missing) throw new ServiceError(`fee estimator returned no rate for ${missing.blocks} blocks`);
  return {
    slow: satsPerVbyte(rates.slow),
    normal: satsPerVbyte(rates.normal),
    fast: satsPerVbyte(rates.fast),
    unit: "sat/vB",
  };
}

/** A missing estimate is "0.000", and a failure comes with made-up rates: `feeSummary` in rpcserver/bitcoind/handler.go. */
function feeSummary({ world, nodeError }: Indexer): object {
  const rates = feeEstimates(world);
  const list = TARGETS.map(({ estimate, title, desc }, at) => {
    const feeRate = nodeError === undefined ? rates[estimate].toFixed(3) : ["20", "50", "100"][at];
    return { title, desc, feeRate };
  });
  return { ...(nodeError !== undefined && { code: -1, msg: nodeError }), data: { list } };
}

export const EVIDENCE_ROUTES: Routes<Indexer> = {
  "POST /v3/bitcoin/outspends/batch": (indexer, _params, body) => ({
    data: batchOf(outpointsSchema.parse(body).outpoints).map((outpoint) => outspend(indexer, outpoint)),
  }),
  "POST /v3/bitcoin/tx/status/batch": (indexer, _params, body) => ({
    data: batchOf(txidsSchema.parse(body).txids).map((txid) => txStatus(indexer, txid)),
  }),
  "GET /v3/bitcoin/fee-rate": (indexer) => ({ data: feeRates(indexer) }),
  "GET /btc/fee/summary": feeSummary,
};
