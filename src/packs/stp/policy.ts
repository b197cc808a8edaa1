import { z } from "zod";
import type { Limits } from "../../../machines/stp/model/step.ts";
import type { PackPolicy, Policy, PolicyFile } from "../../core/policy/schema.ts";
import { namesWallet } from "./config/settings.ts";

const seconds = (fallback: number): z.ZodDefault<z.ZodNumber> => z.number().positive().max(604_800).default(fallback);
const blocks = (fallback: number): z.ZodDefault<z.ZodInt> => z.int().min(1).max(65_535).default(fallback);

const keys = {
  waive: z.array(z.enum(["state_backup", "peer_state"])).default([]),
  csv_delay: z
    .strictObject({ min: blocks(144), max: blocks(2016) })
    .refine(({ min, max }) => min <= max, "min must not be above max")
    .prefault({}),
  max_fee_rate: z.int().min(1).default(200),
  confirmations: z.int().min(1).max(100).optional(),
  timing: z
    .strictObject({
      request_timeout_s: seconds(130),
      settle_s: seconds(300),
      poll_s: seconds(5),
      stale_s: seconds(21_600),
    })
    .prefault({}),
};

export type StpPolicyKeys = typeof keys;
export type PolicyInput = PolicyFile<StpPolicyKeys>;
export type StpPolicy = Policy<StpPolicyKeys>;

/** STP's keys of the policy. Only the embedded devnet runs without a policy file. */
export const policyKeys: PackPolicy<StpPolicyKeys> = { keys, isRequired: namesWallet, alwaysNeedsPerson: true };

export const limitsOf = ({ network, waive, csv_delay, max_fee_rate, confirmations, timing }: StpPolicy): Limits => ({
  network,
  waive,
  csvDelayMin: csv_delay.min,
  csvDelayMax: csv_delay.max,
  feeRateMax: max_fee_rate,
  confirmations: confirmations ?? (network === "mainnet" ? 3 : 1),
  requestTimeoutMs: Math.ceil(timing.request_timeout_s * 1000),
  settleMs: Math.ceil(timing.settle_s * 1000),
  pollMs: Math.ceil(timing.poll_s * 1000),
  staleMs: Math.ceil(timing.stale_s * 1000),
});
