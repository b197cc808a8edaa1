import { z } from "zod";
import { count, FaultList, flag, method, positive, rate, whole } from "../../evm/devnet/fault-list.ts";

const serviceName = z.enum(["jupiter", "sato"]);
const lie = z.enum([
  "other_recipient",
  "larger_input",
  "zero_minimum",
  "stale_price",
  "sets_delegate",
  "changes_owner",
  "closes_account",
  "drains_other_token",
  "extra_lamports",
  "assigns_account",
  "unknown_program",
  "high_priority_fee",
  "durable_nonce",
  "other_fee_payer",
]);

/** A fault with a `count` strikes that often. A fork happens at once. The rest last until healed. */
export const solanaFaultSchema = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("request_lost"), method: method.default("sendTransaction"), count }),
  z.strictObject({ kind: z.literal("reply_lost"), method: method.default("sendTransaction"), count }),
  z.strictObject({ kind: z.literal("error_reply"), method, message: z.string(), applied: flag.default(false), count }),
  z.strictObject({ kind: z.literal("dropped"), count: positive.optional() }),
  z.strictObject({ kind: z.literal("status_hidden") }),
  z.strictObject({ kind: z.literal("history_missing") }),
  z.strictObject({ kind: z.literal("archive_down") }),
  z.strictObject({ kind: z.literal("index_stalled"), height: whole.optional() }),
  z.strictObject({ kind: z.literal("lag"), blocks: positive }),
  z.strictObject({ kind: z.literal("fork"), depth: positive }),
  z.strictObject({ kind: z.literal("fee_market"), micro_lamports: positive }),
  z.strictObject({ kind: z.literal("method_missing"), method }),
  z.strictObject({ kind: z.literal("genesis"), cluster: z.enum(["mainnet", "testnet"]) }),
  z.strictObject({ kind: z.literal("random"), seed: whole, rate }),
  z.strictObject({ kind: z.literal("service_down"), service: serviceName }),
  z.strictObject({ kind: z.literal("venue_lies"), how: lie }),
  z.strictObject({ kind: z.literal("price"), usdc_per_sol: positive }),
]);

export type SolanaFault = z.input<typeof solanaFaultSchema>;
export type ServiceName = z.output<typeof serviceName>;
export type Lie = z.output<typeof lie>;

export class Faults extends FaultList<z.output<typeof solanaFaultSchema>> {}
