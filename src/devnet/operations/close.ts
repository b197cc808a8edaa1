import { buildClosingDeAnchor } from "../anchors.ts";
import { settlement } from "../commitments.ts";
import type { Plan } from "../handshake.ts";
import { CS, RS, WalletError } from "../protocol.ts";
import type { Channel } from "../state.ts";
import type { World } from "../world.ts";

export function planClose(world: World, channel: Channel, feeRate: number): Plan {
  const { keys } = world;
  // The de-anchor spends pending outputs too, so SatoshiNet would not accept it yet.
  if (channel.pendingUtxosL2.length > 0) throw new WalletError("CHANNEL_BUSY", `channel is busy ${world.channelId}`);

  const server = { script: keys.contract.script, value: channel.remote };
  const closing = settlement("closing", channel, feeRate, server, { script: keys.walletScript, value: channel.local });
  if (closing.outputs.length === 0) throw new WalletError("INSUFFICIENT_L1_FEE_BALANCE", "no enough fee");
  const deAnchor = buildClosingDeAnchor(world, channel, closing.txid);
  return {
    feeRate,
    txs: [closing, deAnchor],
    reservation: { kind: "close", id: world.nextId(), status: RS.INIT, l1: closing.txid, l2: deAnchor.txid },
    terms: { ...channel, status: CS.CLOSING_STARTED },
  };
}
