import { buildDeAnchor, channelMarker } from "../anchors.ts";
import { settlement } from "../commitments.ts";
import type { Plan } from "../handshake.ts";
import { CS, RS, WalletError } from "../protocol.ts";
import type { Channel } from "../state.ts";
import { total } from "../transaction.ts";
import type { World } from "../world.ts";

export function planClose(world: World, channel: Channel, feeRate: number): Plan {
  const { keys } = world;
  // The de-anchor spends pending outputs too, so SatoshiNet would not accept it yet.
  if (channel.pendingUtxosL2.length > 0) throw new WalletError("CHANNEL_BUSY", `channel is busy ${world.channelId}`);

  const server = { script: keys.contract.script, value: channel.remote };
  const closing = settlement("closing", channel, feeRate, server, { script: keys.walletScript, value: channel.local });
  if (closing.outputs.length === 0) throw new WalletError("INSUFFICIENT_L1_FEE_BALANCE", "no enough fee");
  const deAnchor = buildDeAnchor({
    operation: "close",
    holder: keys.channel,
    release: closing,
    inputs: channel.utxosL2,
    value: total(channel.utxosL2),
    change: [],
    marker: channelMarker(world.channelId, channel.height),
  });
  return {
    feeRate,
    txs: [closing, deAnchor],
    reservation: { kind: "close", id: world.nextId(), status: RS.INIT, l1: closing.txid, l2: deAnchor.txid },
    terms: { ...channel, status: CS.CLOSING_STARTED },
  };
}
