import { buildClosingDeAnchor } from "../anchors.ts";
import { CS, RS, WalletError } from "../protocol.ts";
import { fromHex, sha256, toHex } from "../scripts.ts";
import { splitOutpoint } from "../serialize.ts";
import { scaledJson } from "../services/asset-json.ts";
import type { Body } from "../services/requests.ts";
import { channelJson, channelTxJson, reservationJson, type ReservationJson } from "../services/sdk-json.ts";
import type { Channel, Reservation } from "../state.ts";
import { coinOf, toWire } from "../transaction.ts";
import { isLive, type World } from "../world.ts";

const LISTED: number[] = [CS.FUNDING_BROADCASTED, CS.FUNDING_CONFIRMED, CS.ANCHOR_BROADCASTED, CS.READY];

/** The SDK has no alias for sats: it takes any bare name for an ORDX ticker. */
export const sdkAsset = (name: string): string => (name.includes(":") ? name : `ordx:f:${name}`);

/** The SDK finds a channel by its id in any state. */
export function findChannel(world: World, id: string): Channel | undefined {
  const held = id === world.channelId && !world.condition("wallet_absent");
  return held ? (world.state.wallet.channel ?? undefined) : undefined;
}

/** It lists only one that is opening or ready. */
export function listedChannel(world: World): Channel | undefined {
  const channel = findChannel(world, world.channelId);
  return channel && LISTED.includes(channel.status) ? channel : undefined;
}

export function channelInfo(world: World, channel: Channel): Body {
  const deAnchor = (commitment: string): object | undefined =>
    world.withholds("commitment_hex")
      ? undefined
      : channelTxJson(world, buildClosingDeAnchor(world, channel, commitment), "local");
  return {
    ...channelJson(world, channel, "local"),
    localDeAnchorTx: deAnchor(channel.localCommitment),
    remoteDeAnchorTx: deAnchor(channel.remoteCommitment),
    // Stand-ins that change with the state, as the real roots do.
    staticMerkleRoot: toHex(sha256(`${world.channelId} ${channel.openedAt}`)),
    localAssetMerkleRoot: toHex(sha256(channel.localCommitment)),
    remoteAssetMerkleRoot: toHex(sha256(channel.remoteCommitment)),
  };
}

/** Go's default encoding of a transaction, with bytes in base64. The devnet leaves the witnesses out. */
function goTx(world: World, txid: string | undefined): object | null {
  if (txid === undefined) return null;
  const tx = world.tx(txid);
  const base64 = (hex: string): string | null => (hex === "" ? null : fromHex(hex).toString("base64"));
  return {
    Version: tx.version,
    TxIn: toWire(tx).inputs.map(({ outpoint, scriptSig, sequence: Sequence }) => {
      const { txid: Hash, vout: Index } = splitOutpoint(outpoint);
      return { PreviousOutPoint: { Hash, Index }, SignatureScript: base64(scriptSig), Witness: null, Sequence };
    }),
    TxOut: tx.outputs.map(({ value, script }, vout) => ({
      Value: Number(value),
      PkScript: base64(script),
      Assets: tx.layer === "l2" ? scaledJson(coinOf(tx, vout)) : undefined,
    })),
    LockTime: tx.lockTime ?? 0,
  };
}

/** A channel's reservations hold whole transactions, not their ids. */
function transactionsOf(world: World, reservation: Reservation): Body | undefined {
  const tx = (txid?: string): object | null => goTx(world, txid);
  switch (reservation.kind) {
    case "open":
      return { FundingTx: tx(reservation.l1), AnchorTx: tx(reservation.l2) };
    case "splicing_in":
    case "splicing_out":
      return { SplicingTx: tx(reservation.l1), AnchorTx: tx(reservation.l2) };
    case "expand":
      return { SplicingTx: null, AnchorTx: tx(reservation.l2) };
    case "pay":
      return { IsUnlock: world.tx(reservation.l2).kind === "unlock", PaymentTx: tx(reservation.l2) };
    case "close":
    case "force_close":
      return { CloseTx: tx(reservation.l1), DeAnchorTx: tx(reservation.l2) };
    case "lock_with_expand":
    case "deploy_runes":
      return undefined;
  }
}

function recordOf(world: World, reservation: Reservation): ReservationJson {
  const record = reservationJson(world, reservation);
  const txs = transactionsOf(world, reservation);
  if (!txs) return record;
  const { id: Id, status: Status } = reservation;
  return { ...record, json: JSON.stringify({ Id, IsInitiator: true, Status, ChannelId: world.channelId, ...txs }) };
}

/** One that succeeds is dropped. A force close has status 0 from the start, and stays until its sweep confirms. */
export function keptReservations(world: World): ReservationJson[] {
  const { channel, reservations } = world.state.wallet;
  const sweeping = (reservation: Reservation): boolean =>
    reservation.kind === "force_close" && isLive(channel) && channel.localCommitment === reservation.l1;
  return reservations
    .filter((reservation) => reservation.status !== RS.CLOSED || sweeping(reservation))
    .map((reservation) => recordOf(world, reservation));
}

export function requireReservation(world: World, id: string): ReservationJson {
  const found = keptReservations(world).find(({ reservation_id }) => reservation_id.toString() === id);
  if (!found) throw new WalletError("MISSING_RESERVATION_STATE", "reservation not found");
  return found;
}
