import type { Multisig } from "./keys.ts";
import { PLAIN_SATS } from "./protocol.ts";
import { anchorScript, markerScript } from "./scripts.ts";
import { splitOutpoint } from "./serialize.ts";
import type { Channel, Coin, Output, Tx } from "./state.ts";
import { makeTx, total } from "./transaction.ts";
import type { World } from "./world.ts";

/** Name, maximum supply, divisibility and units a sat. */
const TICKER_INFO = `${PLAIN_SATS}-21000000000000000-0-1`;

export function channelMarker(channelId: string, height: number): Output {
  return { script: markerScript("channelId", `${channelId}-${height}`), value: 0n };
}

export interface Ascent {
  operation: string;
  holder: Multisig;
  /** The L1 output that backs the new L2 sats. */
  funding: Coin;
  to?: string;
  marker?: Output;
}

export function buildAnchor({ operation, holder, funding, to = holder.script, marker }: Ascent): Tx {
  const { outpoint, value } = funding;
  return makeTx({
    layer: "l2",
    kind: "anchor",
    inputs: [],
    mintScript: anchorScript(outpoint, holder.witnessScript, value),
    outputs: [
      { script: to, value },
      { script: markerScript("ascending", TICKER_INFO), value: 0n },
      ...(marker ? [marker] : []),
    ],
    crossing: { script: holder.script, operation, l1TxId: splitOutpoint(outpoint).txid, l1Outpoints: [outpoint] },
  });
}

export interface Descent {
  operation: string;
  holder: Multisig;
  /** The L1 transaction that releases the sats burnt here, and those of its outputs that the payload names. */
  l1TxId: string;
  returned?: Coin[];
  inputs: Coin[];
  value: bigint;
  change: Output[];
  marker?: Output;
}

export function buildDeAnchor({
  operation,
  holder,
  l1TxId,
  returned = [],
  inputs,
  value,
  change,
  marker,
}: Descent): Tx {
  return makeTx({
    layer: "l2",
    kind: "deanchor",
    inputs,
    outputs: [...change, { script: markerScript("descending", l1TxId), value }, ...(marker ? [marker] : [])],
    crossing: {
      script: holder.script,
      operation,
      l1TxId,
      l1Outpoints: returned.map(({ outpoint }) => outpoint),
    },
  });
}

/** Burns all that the channel holds on L2. As in the real wallet, it names no returned output. */
export function buildClosingDeAnchor(world: World, channel: Channel, l1TxId: string): Tx {
  const inputs = [...channel.utxosL2, ...channel.pendingUtxosL2];
  const marker = channelMarker(world.channelId, channel.height);
  const holder = world.keys.channel;
  return buildDeAnchor({ operation: "close", holder, l1TxId, inputs, value: total(inputs), change: [], marker });
}
