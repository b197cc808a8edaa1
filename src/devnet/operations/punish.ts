import { CS, WalletError } from "../protocol.ts";
import type { Channel, Party } from "../state.ts";
import type { World } from "../world.ts";

export type PunishRecord = Party["punishRecords"][number];

export function punishRecords(world: World): PunishRecord[] {
  return world.condition("coverage_lost") ? [] : world.state.wallet.punishRecords;
}

export function requirePunishRecord(world: World, txid: string): PunishRecord {
  const record = punishRecords(world).find(({ commitTxid }) => commitTxid === txid);
  if (!record) throw new WalletError("MISSING_PUNISH_COVERAGE", `no punish transaction for commitment ${txid}`);
  return record;
}

/** Sends whatever of the package is missing, and says whether all of it is now out. */
export function broadcastPunishment(world: World, channel: Channel, { punishTxids }: PunishRecord): boolean {
  if (!punishTxids.every((txid) => world.broadcast(txid))) return false;
  channel.status = CS.CLOSED_UNEXPECTED;
  return true;
}

export function punishOrRefuse(world: World, channel: Channel, record: PunishRecord, interrupted: boolean): void {
  const { commitTxid, punishTxids } = record;
  if (!world.isVisible(commitTxid)) {
    throw new WalletError("MISSING_L1_TX_STATUS", `commitment ${commitTxid} is not visible`);
  }
  if (interrupted) {
    for (const txid of punishTxids.slice(0, 1)) world.broadcast(txid);
    throw new WalletError("BROADCAST_FAILED", "broadcast punish package: i/o timeout");
  }
  if (!broadcastPunishment(world, channel, record)) {
    throw new WalletError("BROADCAST_FAILED", `punish for ${commitTxid}: bad-txns-inputs-missingorspent`);
  }
}
