import { z } from "zod";

export const serviceSchema = z.enum(["wallet", "l1", "l2", "core"]);
export type Service = z.infer<typeof serviceSchema>;

export const layerSchema = z.enum(["btc_l1", "satoshinet"]);

export const mutationOpSchema = z.enum([
  "stp.open",
  "stp.splicing_in",
  "stp.splicing_out",
  "stp.unlock",
  "stp.lock",
  "stp.lock_with_expand",
  "stp.close",
  "stp.reopen",
  "stp.rebuild",
  "stp.restore",
  "stp.clean_channel",
  "stp.expand",
  "stp.expand_all",
  "stp.sweep_build",
  "stp.punish_broadcast",
  "stp.test_retain_server_commitment",
  "stp.test_broadcast_retained_server_commitment",
  "stp.deploy_runes",
  "wallet.send_assets",
]);
export type MutationOp = z.infer<typeof mutationOpSchema>;

/** An indexer goes by its layer's name or by its service's. */
const indexer = z.enum(["btc_l1", "satoshinet", "l1", "l2"]);
export const estimateSchema = z.enum(["slow", "normal", "fast"]);
export type Estimate = z.infer<typeof estimateSchema>;
const ms = z.number().positive();
export const layerOf = (name: z.infer<typeof indexer>): "l1" | "l2" =>
  name === "l1" || name === "btc_l1" ? "l1" : "l2";
const hits = { count: z.int().positive().optional(), op: z.string().pipe(mutationOpSchema).optional() };
const lasts = { ms: ms.optional() };

export const messageFaultSchema = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("request_lost"), ...hits }),
  z.strictObject({ kind: z.literal("reply_lost"), ...hits }),
  z.strictObject({ kind: z.literal("request_delayed"), ms, ...hits }),
  z.strictObject({ kind: z.literal("ack_lost"), message: z.string().optional(), ...hits }),
  z.strictObject({
    kind: z.literal("error_reply"),
    message: z.string(),
    code: z.string().optional(),
    applied: z.boolean().optional(),
    ...hits,
  }),
  z.strictObject({ kind: z.literal("partial_broadcast"), ...hits }),
  z.strictObject({ kind: z.literal("empty_ok"), ...hits }),
  z.strictObject({ kind: z.literal("reservation_fails"), ...hits }),
  z.strictObject({ kind: z.literal("reply_withheld"), ...hits }),
]);
export type MessageFault = z.infer<typeof messageFaultSchema>;

const standingFaultSchema = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("peer_offline"), ...lasts }),
  z.strictObject({ kind: z.literal("wallet_locked"), ...lasts }),
  z.strictObject({ kind: z.literal("wallet_not_ready"), ...lasts }),
  z.strictObject({ kind: z.literal("service_down"), service: serviceSchema, ...lasts }),
  z.strictObject({ kind: z.literal("indexer_error"), layer: indexer, ...lasts }),
  z.strictObject({ kind: z.literal("indexer_lag"), layer: indexer, ...lasts }),
  z.strictObject({ kind: z.literal("indexer_db_error"), layer: indexer, ...lasts }),
  z.strictObject({ kind: z.literal("node_error"), layer: indexer, ...lasts }),
  z.strictObject({ kind: z.literal("fee_market"), rate: z.number().min(1).max(10_000), ...lasts }),
  z.strictObject({ kind: z.literal("fee_estimate_missing"), estimate: estimateSchema.optional(), ...lasts }),
  z.strictObject({ kind: z.literal("wallet_absent"), ...lasts }),
  z.strictObject({ kind: z.literal("monitor_stopped"), ...lasts }),
  z.strictObject({ kind: z.literal("chain_stall"), ...lasts }),
  z.strictObject({ kind: z.literal("coverage_lost"), ...lasts }),
  z.strictObject({ kind: z.literal("approval_pending"), approve: z.boolean().optional(), ...lasts }),
]);
export type StandingFault = z.infer<typeof standingFaultSchema>;

const junkSchema = z.strictObject({
  kind: z.literal("junk"),
  layer: indexer,
  address: z.string().optional(),
  dust: z.int().min(0).max(20_000).optional(),
  sats: z.int().min(1).max(100_000_000).optional(),
  tokens: z.union([z.boolean(), z.int().min(0).max(2_000), z.string(), z.array(z.string()).max(2_000)]).optional(),
});
export type Junk = z.infer<typeof junkSchema>;

export const faultSchema = z.discriminatedUnion("kind", [
  ...messageFaultSchema.options,
  ...standingFaultSchema.options,
  z.strictObject({ kind: z.literal("eviction"), ...lasts }),
  z.strictObject({ kind: z.literal("replacement") }),
  z.strictObject({ kind: z.literal("reorg"), depth: z.int().min(1).max(100) }),
  z.strictObject({ kind: z.literal("wallet_rollback") }),
  z.strictObject({
    kind: z.literal("peer_broadcasts"),
    height: z.int().min(0).optional(),
    pays_miner: z.boolean().optional(),
  }),
  junkSchema,
  z.strictObject({ kind: z.literal("past_updates"), count: z.int().min(1).max(200_000) }),
  z.strictObject({ kind: z.literal("wallet_state_lost") }),
  z.strictObject({ kind: z.literal("channel_forgotten") }),
  z.strictObject({
    kind: z.literal("splice_interrupted"),
    asset: z.string().optional(),
    amount: z.union([z.string(), z.int()]).optional(),
  }),
  z.strictObject({ kind: z.literal("brc20_residue") }),
  z.strictObject({ kind: z.literal("random"), seed: z.int(), rate: z.number().min(0).max(1) }),
]);
export type Fault = z.input<typeof faultSchema>;
export type ParsedFault = z.output<typeof faultSchema>;
