import { buildAnchor, channelMarker } from "../anchors.ts";
import { selectL1 } from "../coins.ts";
import type { Terms } from "../commitments.ts";
import type { Plan } from "../handshake.ts";
import { RS, minerFee } from "../protocol.ts";
import type { Channel, Coin, Tx } from "../state.ts";
import { coinOf, makeTx, total, unlessDust } from "../transaction.ts";
import type { World } from "../world.ts";
import { requireAboveDust } from "./balance.ts";

export function ascend(world: World, channel: Channel, operation: string, funding: Coin): { anchor: Tx; terms: Terms } {
  const marker = channelMarker(world.channelId, channel.height);
  return {
    anchor: buildAnchor({ operation, holder: world.keys.channel, funding, marker }),
    terms: {
      ...channel,
      height: channel.height + 1,
      local: channel.local + funding.value,
      fundingUtxos: [...channel.fundingUtxos, funding],
    },
  };
}

export function planSplicingIn(world: World, channel: Channel, amount: bigint, feeRate: number): Plan {
  const { keys } = world;
  requireAboveDust(amount);
  // The SDK pays for an asset change output that plain sats never have.
  const fee = (taprootInputs: number): bigint => minerFee(feeRate, { taprootInputs, multisigInputs: 1, outputs: 4 });
  const inputs = selectL1(world, amount, fee);
  const splice = makeTx({
    layer: "l1",
    kind: "splicing_in",
    inputs: [...inputs, channel.chanPoint],
    outputs: [
      { script: keys.channel.script, value: amount },
      { script: keys.channel.script, value: channel.chanPoint.value },
      ...unlessDust(keys.walletScript, total(inputs) - amount - fee(inputs.length)),
    ],
    continuations: [1],
  });
  const { anchor, terms } = ascend(world, channel, "splicing_in", coinOf(splice, 0));
  const status = RS.SPLICINGIN_STARTED;
  return {
    feeRate,
    txs: [splice, anchor],
    reservation: { kind: "splicing_in", id: world.nextId(), status, l1: splice.txid, l2: anchor.txid },
    terms: { ...terms, chanPoint: coinOf(splice, 1), pendingUtxosL2: [...terms.pendingUtxosL2, coinOf(anchor, 0)] },
  };
}
