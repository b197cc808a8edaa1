import { z } from "zod";
import { outpointSchema } from "../chain/bytes.ts";
import { unlessTooLarge } from "../../../common/http.ts";
import { FIRST_FAULT } from "../../../common/compiled.ts";
import { noSuchChannel, succeeded } from "./adapter.ts";
import type { WalletConnection } from "./dialect.ts";
import { commitmentSchema } from "./sdk-channels.ts";
import { nodeReservationSchema } from "./sdk-json.ts";
import { channelIdsSchema, channelReplySchema, NO_RESERVATION, reservationIdsSchema } from "./transcend-rpc.ts";
import type { TranscendNode } from "./transcend.ts";

const fine = { code: z.literal(0) };
const finished = z.object({ msg: z.string().regex(NO_RESERVATION) }).transform(() => null);

/** It answers `ok` though some of its calls to the node failed, so each part must be there. */
const statusSchema = z
  .object({
    channels: channelIdsSchema.extend(fine),
    reservations: reservationIdsSchema.extend(fine),
    channel_details: z.array(channelReplySchema).default([]),
    reservation_details: z.array(z.union([finished, nodeReservationSchema])).default([]),
  })
  .refine(
    (it) =>
      it.channel_details.length === (it.channels.channels?.length ?? 0) &&
      it.reservation_details.length === (it.reservations.resvs?.length ?? 0),
    "the lists and their details differ",
  );

const plannedStatusSchema = z
  .object({ channel_status: z.int() })
  .transform((it) => ({ raw_status: it.channel_status }));

const exportSchema = z.object({
  chan_point: outpointSchema,
  commit_height: z.int().min(0),
  csv_delay: z.int().min(0),
  local_commitment: commitmentSchema,
  remote_commitment: commitmentSchema,
});

/** SAT20's Python adapter, which passes a transcend node's replies on under `result`. */
export function pythonAdapter({ endpoint, network }: WalletConnection): TranscendNode {
  const call = (request: object): Promise<unknown> => endpoint("/", { ...request, chain: network });
  const ask = async <T>(schema: z.ZodType<T>, op: string, channel_id?: string): Promise<T> =>
    schema.parse(succeeded(await call({ op, channel_id })).result, FIRST_FAULT);
  return {
    name: "python",
    call,
    async status() {
      const it = await ask(statusSchema, "stp.status");
      return {
        channels: it.channel_details.map(({ channel }) => channel),
        reservations: it.reservation_details.flatMap((one) => one ?? []),
      };
    },
    async record(id) {
      const { raw_status: status } =
        (await ask(z.object({ raw_status: z.int().nullable() }), "stp.safety_snapshot", id).catch(unlessTooLarge)) ??
        // The snapshot holds the list of penalties twice. The only other call with the status is this one.
        (await ask(plannedStatusSchema, "stp.force_close_plan", id));
      // The snapshot is empty both for no channel and for a failure. Only this call passes the node's words on.
      if (status === null) {
        const absent = await ask(z.unknown(), "stp.force_close_plan", id).then(() => false, noSuchChannel);
        if (absent) return null;
        throw new Error("the adapter cannot say whether the channel exists");
      }
      const it = await ask(exportSchema, "stp.commitment_export", id);
      return {
        status,
        point: it.chan_point,
        height: it.commit_height,
        csvDelay: it.csv_delay,
        localCommitment: it.local_commitment.txid,
        remoteCommitment: it.remote_commitment.txid,
      };
    },
    async commitments(id) {
      const it = await ask(exportSchema, "stp.commitment_export", id);
      return {
        point: it.chan_point,
        height: it.commit_height,
        local: it.local_commitment,
        remote: it.remote_commitment,
        parents: [],
      };
    },
  };
}
