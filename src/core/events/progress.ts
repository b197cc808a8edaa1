import { z } from "zod";
import { table } from "../../store/store.ts";

/** By id: when each unfinished operation last moved on, and what has been told of it since. */
export const progress = table(
  "progress",
  z.object({
    format: z.literal("stp.progress/v1"),
    /** A digest of how far it has come. */
    position: z.string(),
    since: z.number(),
    stalledSince: z.string().optional(),
    toldNeedsOperator: z.literal(true).optional(),
  }),
);
