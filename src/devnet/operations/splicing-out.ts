import { buildDeAnchor, channelMarker } from "../anchors.ts";
import { selectChannelL2, selectL1 } from "../coins.ts";
import { channelCoins } from "../commitments.ts";
import type { Plan } from "../handshake.ts";
import { DUST, RS, SPLICING_OUT_FEE, minerFee } from "../protocol.ts";
import type { Channel, Coin } from "../state.ts";
import { coinOf, coinsAt, gather, makeTx, total, unlessDust, unlessEmpty, without } from "../transaction.ts";
import type { World } from "../world.ts";
import { requireAboveDust, requireAvailable } from "./balance.ts";

/** How the change of the coins drawn divides between a funding output and the new channel point. */
function divideChange(channel: Channel, drawn: Coin[], change: bigint): { kept: bigint; chanPoint: bigint } {
  if (!drawn.includes(channel.chanPoint)) return { kept: change, chanPoint: channel.chanPoint.value };
  return change >= 2n * DUST ? { kept: change - DUST, chanPoint: DUST } : { kept: 0n, chanPoint: change };
}

export function planSplicingOut(world: World, channel: Channel, amount: bigint, to: string, feeRate: number): Plan {
  const { keys } = world;
  requireAboveDust(amount);
  requireAvailable(channel, amount);
  const coins = channelCoins(channel);
  const drawn = gather(coins, () => amount) ?? coins;
  const change = total(drawn) - amount;
  // Change under dust is made up from the wallet's fee coins, and no balance records the difference.
  const topUp = change > 0n && change < DUST ? DUST - change : 0n;
  const { kept, chanPoint } = divideChange(channel, drawn, change + topUp);

  const shape = { multisigInputs: drawn.length + 1, outputs: change > 0n ? 5 : 4 };
  const cost = (taprootInputs: number): bigint =>
    minerFee(feeRate, { ...shape, taprootInputs }) + SPLICING_OUT_FEE + topUp;
  const feeCoins = selectL1(world, 0n, cost);
  const keptOutputs = unlessEmpty(keys.channel.script, kept);
  const splice = makeTx({
    layer: "l1",
    kind: "splicing_out",
    inputs: [...drawn, ...without([channel.chanPoint], drawn), ...feeCoins],
    outputs: [
      { script: to, value: amount },
      ...keptOutputs,
      { script: keys.channel.script, value: chanPoint },
      { script: keys.coreScript, value: SPLICING_OUT_FEE },
      ...unlessDust(keys.walletScript, total(feeCoins) - cost(feeCoins.length)),
    ],
    continuations: kept > 0n ? [1, 2] : [1],
    serviceFee: SPLICING_OUT_FEE,
  });

  const burnt = selectChannelL2(channel, amount);
  const deAnchor = buildDeAnchor({
    operation: "splicing_out",
    holder: keys.channel,
    l1TxId: splice.txid,
    returned: coinsAt(splice, keys.channel.script),
    inputs: burnt,
    value: amount,
    change: [{ script: keys.channel.script, value: total(burnt) - amount }],
    marker: channelMarker(world.channelId, channel.height),
  });
  const status = RS.SPLICINGOUT_STARTED;
  return {
    feeRate,
    txs: [splice, deAnchor],
    reservation: { kind: "splicing_out", id: world.nextId(), status, l1: splice.txid, l2: deAnchor.txid },
    terms: {
      ...channel,
      height: channel.height + 1,
      local: channel.local - amount,
      chanPoint: coinOf(splice, 1 + keptOutputs.length),
      fundingUtxos: [...without(channel.fundingUtxos, drawn), ...keptOutputs.map(() => coinOf(splice, 1))],
      utxosL2: without(channel.utxosL2, burnt),
      pendingUtxosL2: [...channel.pendingUtxosL2, coinOf(deAnchor, 0)],
    },
  };
}
