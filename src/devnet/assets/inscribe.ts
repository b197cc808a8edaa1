import { p2tr_ord_reveal, type Inscription } from "micro-ordinals";
import type { Keys } from "../keys.ts";
import { DUST, REVEAL_VBYTES, minerFee, shapeOf } from "../protocol.ts";
import { toHex } from "../scripts.ts";
import type { Coin, Holding, Output, Tx } from "../state.ts";
import { coinOf, coinsOf, makeTx, total, unlessDust } from "../transaction.ts";
import { nameCommitment } from "./runestones.ts";
import { tickerOf, toText } from "./units.ts";

export function jsonInscription(message: Record<string, string>): Inscription {
  return { tags: { contentType: "text/plain;charset=utf-8" }, body: Buffer.from(JSON.stringify(message)) };
}

export function transferInscription(item: Holding): Inscription {
  return jsonInscription({ p: "brc-20", op: "transfer", tick: tickerOf(item), amt: toText(item, item.amount) });
}

/** An empty inscription whose rune field commits to the name. */
export function etchingInscription(runeName: string): Inscription {
  return { tags: { unknown: [[Uint8Array.of(13), nameCommitment(runeName)]] }, body: new Uint8Array() };
}

/** What inscribing takes out of `funds`: both miner fees and the inscription's own output. */
export function inscriptionCost(funds: Pick<Coin, "script">[], feeRate: number, postage = DUST): bigint {
  return minerFee(feeRate, shapeOf(funds, 2)) + BigInt(feeRate) * REVEAL_VBYTES + postage;
}

export interface Order {
  inscription: Inscription;
  /** Their change goes back to the first one's address. */
  funds: Coin[];
  to: string;
  feeRate: number;
  postage?: bigint;
  runestone?: Output;
}

export interface Inscribed {
  txs: [commit: Tx, reveal: Tx];
  coin: Coin;
  change: Coin[];
}

export function inscribe(keys: Keys, { inscription, funds, to, feeRate, postage = DUST, runestone }: Order): Inscribed {
  const tapscript = toHex(p2tr_ord_reveal(keys.inscriber.pubkey.subarray(1), [inscription]).script);
  const commit = makeTx({
    layer: "l1",
    kind: "inscription_commit",
    inputs: funds,
    outputs: [
      { script: keys.envelope(tapscript).script, value: postage + BigInt(feeRate) * REVEAL_VBYTES },
      ...unlessDust(funds[0]?.script ?? to, total(funds) - inscriptionCost(funds, feeRate, postage)),
    ],
  });
  const reveal = makeTx({
    layer: "l1",
    kind: "inscription_reveal",
    version: 2,
    inputs: [coinOf(commit, 0)],
    outputs: [{ script: to, value: postage }, ...(runestone ? [runestone] : [])],
    tapscript,
  });
  return { txs: [commit, reveal], coin: coinOf(reveal, 0), change: coinsOf(commit).slice(1) };
}
