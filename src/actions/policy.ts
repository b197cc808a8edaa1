import { z } from "zod";
import type { Limits } from "../../machines/model/move.ts";
import type { Mandate } from "../kit/desk.ts";
import { digestOf } from "../kit/digest.ts";

const seconds = (fallback: number): z.ZodDefault<z.ZodNumber> => z.number().positive().max(604_800).default(fallback);
const blocks = (fallback: number): z.ZodDefault<z.ZodInt> => z.int().min(1).max(65_535).default(fallback);

export const policySchema = z.strictObject({
  schema: z.enum(["stp.policy/v1", "sato.policy/v1"]),
  network: z
    .enum(["devnet", "fork", "testnet", "mainnet"])
    .default("devnet")
    .transform((network) => (network === "fork" ? "devnet" : network)),
  waive: z.array(z.enum(["state_backup", "peer_state"])).default([]),
  csv_delay: z
    .strictObject({ min: blocks(144), max: blocks(2016) })
    .refine(({ min, max }) => min <= max, "min must not be above max")
    .prefault({}),
  max_fee_rate: z.int().min(1).default(200),
  confirmations: z.int().min(1).max(100).default(1),
  intent_ttl_s: z.int().min(1).max(3600).default(300),
  timing: z
    .strictObject({
      request_timeout_s: seconds(130),
      settle_s: seconds(300),
      poll_s: seconds(5),
      stale_s: seconds(21_600),
    })
    .prefault({}),
});
export type PolicyInput = z.input<typeof policySchema>;
export type Policy = z.output<typeof policySchema>;

export const limitsOf = ({ network, waive, csv_delay, max_fee_rate, confirmations, timing }: Policy): Limits => ({
  network,
  waive,
  csvDelayMin: csv_delay.min,
  csvDelayMax: csv_delay.max,
  feeRateMax: max_fee_rate,
  confirmations,
  requestTimeoutMs: Math.ceil(timing.request_timeout_s * 1000),
  settleMs: Math.ceil(timing.settle_s * 1000),
  pollMs: Math.ceil(timing.poll_s * 1000),
  staleMs: Math.ceil(timing.stale_s * 1000),
});

const MAINNET = {
  rule: "network_mainnet_not_enabled",
  limit: "devnet or testnet",
  observed: "mainnet",
  message: "Moving value on mainnet needs a person's approval, which this release cannot take. Use testnet.",
};

export const mandateOf = (policy: Policy): Mandate => ({
  digest: digestOf(policy),
  intentTtlMs: policy.intent_ttl_s * 1000,
  refusals: policy.network === "mainnet" ? [MAINNET] : [],
  approval: [],
});
