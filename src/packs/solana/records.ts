import { z } from "zod";
import { table } from "../../store/store.ts";

const attemptSchema = z.object({
  signature: z.string(),
  /** The signed bytes, in base64. */
  wire: z.string(),
  blockhash: z.string(),
  lastValidHeight: z.int(),
  signedAt: z.int(),
  /** The sender's lamports at the signing, in decimal. */
  held: z.string().regex(/^\d+$/),
});
export type SavedAttempt = z.infer<typeof attemptSchema>;

/** By operation id. Signed bytes are here and nowhere else. Each attempt but the last has provably expired. */
export const transactions = table(
  "solana_transactions",
  z.object({ format: z.literal("solana.transaction/v1"), attempts: z.array(attemptSchema).min(1) }),
);
