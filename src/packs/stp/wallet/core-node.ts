import { z } from "zod";
import type { CoreFees, Peer } from "../../../../machines/stp/model/evidence.ts";
import { listOf } from "../chain/assets.ts";
import { outpointSchema } from "../chain/bytes.ts";
import { askService, unless, type Endpoint } from "../../../common/http.ts";
import { detailsTextSchema, reservationIdSchema } from "./sdk-json.ts";

const channelSchema = z.object({
  channel: z
    .object({ status: z.int(), chanPoint: outpointSchema, commitHeight: z.int().min(0) })
    .transform(({ status, chanPoint, commitHeight }) => ({ status, point: chanPoint, height: commitHeight })),
});
const reservationSchema = z.object({ resvs: detailsTextSchema });
const reservationsSchema = z.object({ resvs: listOf(z.object({ id: reservationIdSchema })) });

const sats = z.int().min(0);
const offerSchema = z.object({
  info: z.object({
    openFee: z.object({
      manageFee: sats,
      mortgageFee: sats,
      minReserveSats: sats,
      commitmentFee: sats,
      splicingOutFee: sats,
    }),
  }),
});

/** The fees that a channel opened now would get. Only later versions of the Core Node have this call. */
export async function readOffer(endpoint: Endpoint): Promise<CoreFees> {
  const fees = (await askService(endpoint, offerSchema, "/info/channel/fee")).info.openFee;
  return {
    open: String(fees.manageFee + fees.mortgageFee),
    commitment: String(fees.commitmentFee),
    reserve: String(fees.minReserveSats),
    splicingOut: String(fees.splicingOutFee),
  };
}

/** The Core Node's unfinished work on one channel, through its management RPC. */
export async function readPeerReservations(endpoint: Endpoint, channelId: string): Promise<string[]> {
  const { resvs } = await askService(endpoint, reservationsSchema, "/info/resvs");
  const reservations: string[] = [];
  for (const { id } of resvs) {
    const found = await askService(endpoint, reservationSchema, `/info/resv/${id}`).catch(
      unless(/reservation not found/i),
    );
    if (found && (found.resvs.ChannelId ?? channelId) === channelId) reservations.push(id);
  }
  return reservations;
}

export async function readPeerChannel(endpoint: Endpoint, channelId: string): Promise<Peer["channel"]> {
  const found = await askService(endpoint, channelSchema, `/info/channel/${channelId}`).catch(
    unless(/can't find channel/i),
  );
  return found?.channel ?? null;
}

export async function readPeer(endpoint: Endpoint, channelId: string, withReservations: boolean): Promise<Peer> {
  // Reservations first: one that finishes between the two reads has by then moved the channel.
  const reservations = withReservations && (await readPeerReservations(endpoint, channelId));
  return { channel: await readPeerChannel(endpoint, channelId), ...(reservations && { reservations }) };
}
