import { z } from "zod";

/** Of the property tests. It is 1 in CI, so that a change never fails by chance, and `npm run test:fresh` draws another. */
export const SEED = z.coerce
  .number("SEED must be a whole number")
  .int()
  .min(0)
  .max(10_000_000)
  .parse(process.env.SEED || 1);
