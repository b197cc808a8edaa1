import { sweepHeight } from "./claims.ts";
import { walletFeeRate } from "./fee-market.ts";
import { broadcastSweep, sweepOf } from "./operations/force-close.ts";
import { broadcastPunishment, punishRecords } from "./operations/punish.ts";
import { CS } from "./protocol.ts";
import type { Channel } from "./state.ts";
import { isLive, type World } from "./world.ts";

const canAct = (world: World): boolean =>
  !(["monitor_stopped", "wallet_locked", "wallet_absent"] as const).some((kind) => world.condition(kind));

/** If the Core Node took the output first, the sweep is refused for ever and the status stays where it is. */
function followForceClose(world: World, channel: Channel): void {
  const confirmed = (txid: string): boolean => world.broadcast(txid) && world.isConfirmed(txid);
  if (channel.status === CS.FORCE_BROADCASTED && confirmed(channel.localCommitment)) {
    channel.status = CS.FORCE_CONFIRMED;
  }
  const due = (): boolean => world.l1.height >= sweepHeight(world, world.tx(channel.localCommitment));
  if (channel.status === CS.FORCE_CONFIRMED && canAct(world) && due()) {
    const sweep = sweepOf(world, channel, walletFeeRate(world));
    if (sweep) broadcastSweep(world, channel, sweep);
    else channel.status = CS.CLOSED_FORCELY;
  }
  if (channel.status === CS.SWEEP_BROADCASTED && channel.sweep !== undefined && confirmed(channel.sweep)) {
    channel.status = CS.CLOSED_FORCELY;
  }
}

/** Sees the wallet's force close through, and reacts to the Core Node's commitments. */
export function watchAsWallet(world: World): void {
  const { wallet, published, settings } = world.state;
  const { channel } = wallet;
  if (!isLive(channel)) return;
  followForceClose(world, channel);
  for (const { txid, life, revoked } of published) {
    if (life !== channel.openedAt || world.tx(txid).kind !== "remote_commitment") continue;
    if (!revoked && world.isConfirmed(txid)) channel.status = CS.CLOSED_FORCELY;
    const record = punishRecords(world).find(({ commitTxid }) => commitTxid === txid);
    if (record && settings.walletPunishes && canAct(world)) broadcastPunishment(world, channel, record);
  }
}

export function walletDueHeights(world: World): number[] {
  const { channel } = world.state.wallet;
  const waiting = channel?.status === CS.FORCE_BROADCASTED || channel?.status === CS.FORCE_CONFIRMED;
  return waiting ? [sweepHeight(world, world.tx(channel.localCommitment))] : [];
}
