import { z } from "zod";
import type { ChannelMarks } from "../../machines/model/evidence.ts";
import type { Abandoned } from "../../machines/model/move.ts";
import { table, type Table } from "../store/store.ts";

/** By channel id. */
export const channelMarks = table<ChannelMarks>(
  "channels",
  z.object({ life: z.int(), height: z.int(), point: z.string(), remoteCommitment: z.string() }),
);

/** Each remote commitment seen on a channel point. Any of them can be mined until that point is spent. */
export const commitmentsOn = (point: string): Table<{ format: "stp.commitment/v1"; txid: string; height: number }> =>
  table(
    `history/commitments/${point.replace(":", "-")}`,
    z.object({ format: z.literal("stp.commitment/v1"), txid: z.string(), height: z.int() }),
  );

/** By layer: the indexer's height, and when it was first seen. */
export const tips = table("tips", z.object({ height: z.int(), since: z.number() }));

/** By txid: the step that a transaction belongs to, so that no other can take it for its own. */
export const claims = table("claims", z.string());

/** By operation id: the transactions that a person took for its lost requests. */
export const arrivals = table("arrivals", z.array(z.string()));

export interface Mark extends Abandoned {
  /** A transaction with the request's effect that turned up after it was given up. */
  arrived: string | null;
}

/** By request id. The move and the baseline are a machine's context, which the machine's version covers. */
export const abandonedMarks = table<Mark>(
  "abandoned",
  z.object({
    requestId: z.string(),
    operationId: z.string(),
    move: z.custom<Mark["move"]>(Boolean),
    baseline: z.custom<Mark["baseline"]>(Boolean),
    at: z.number(),
    arrived: z.string().nullable(),
  }),
);
