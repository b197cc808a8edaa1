import { z } from "zod";
import type { ChannelMarks } from "../../machines/model/evidence.ts";
import type { Abandoned } from "../../machines/model/move.ts";
import { table, type Table } from "../store/store.ts";

/** By channel id. */
export const channelMarks = table<ChannelMarks>(
  "channels",
  z.object({
    life: z.int(),
    height: z.int(),
    point: z.string(),
    remoteCommitment: z.string(),
    csvDelay: z.int(),
    former: z.array(z.string()),
    ended: z.boolean(),
  }),
);

/** The wallet's channel address, for when the wallet is down or has no channel to name. */
export const channelAddresses = table("channel_address", z.string());

/** By channel id. `null` when the channel had a life that the engine did not see. */
export const earlierLives = table(
  "earlier_lives",
  z.object({
    revokedBelow: z.int().nullable(),
    /** The engine saw the last height of the latest life. */
    sealed: z.boolean(),
    /** It then asked for the next life itself, so that none can lie between. */
    succeeded: z.boolean(),
  }),
);

/** By request id: requests that may have reached the Core Node at a height that the channel has not passed. */
export const doubts = table("doubts", z.object({ requestId: z.string(), height: z.int() }));

const commitmentSchema = z.object({
  format: z.literal("stp.commitment/v1"),
  txid: z.string(),
  ours: z.string().nullable(),
  height: z.int(),
  life: z.int(),
});

/** Each remote commitment seen on a channel point. Any of them can be mined until that point is spent. */
export const commitmentsOn = (point: string): Table<z.infer<typeof commitmentSchema>> =>
  table(`history/commitments/${point.replace(":", "-")}`, commitmentSchema);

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
