import type { Amount } from "../../../machines/amount.ts";
import { nameOf, type AssetId, type Balances } from "../../../machines/stp/model/asset.ts";
import type { AnyStep, Network } from "../../../machines/stp/model/step.ts";
import type { Check } from "../../../machines/stp/rules/check.ts";
import type { Fee, Position } from "../../../machines/stp/rules/economics.ts";
import type { Refusal } from "../../common/errors.ts";
import type { Proposal } from "../../core/action.ts";
import type { Spending } from "../../core/policy/evaluate.ts";
import { inVersion2 } from "./migrate.ts";

/** What an intent fixes. */
export interface StpPlan {
  machine: string;
  network: Network;
  wallet: string;
  channelId: string | null;
  asset: AssetId;
  amount: Amount;
  from: string;
  to: string;
  steps: AnyStep[];
  /** What shared an output with the asset at `prepare`, by the policy's names. */
  companions?: Record<string, Amount>;
  /** The most that each step may cost in fees, in sats. */
  fees: Amount[];
}

/** An intent is sealed, so one that version 1 of the machines planned keeps its spelling in the store. */
export const planOf = (stored: unknown): StpPlan =>
  ("moves" in (stored as object) ? inVersion2(stored) : stored) as StpPlan;

/** An operation holds this from its start, since a wallet runs one at a time. */
export const WALLET_LOCK = "wallet";
/** An operation that may use the wallet's coins on L1 holds this too, and an L1 payment keeps it after releasing the first. */
export const L1_LOCK = "wallet on L1";

export interface Holdings {
  l1: Balances;
  channel: Balances | null;
  satoshinet: Balances;
}

export interface Preview {
  network: string;
  asset: { name: string; amount: Amount };
  from: string;
  to: string;
  channel_id: string | null;
  fee_rate: number | null;
  steps: { action: string; description: string; fees: Fee[] }[];
  fees_sats: Amount;
  /** `null` when they could not be read. */
  balances: { before: Holdings; after: Holdings } | null;
  risks: string[];
  waivers: string[];
  checks: Check[];
}

export type StpProposal = Proposal<StpPlan, Preview> & { spending: Spending; preview: Preview; refusals: Refusal[] };

export const named = (balances: Balances): Balances =>
  Object.fromEntries(Object.entries(balances).map(([asset, amount]) => [nameOf(asset), amount]));

export const holdingsOf = ({ l1, l2, channel }: Position): Holdings => ({
  l1: named(l1),
  channel: channel && named(channel.local),
  satoshinet: named(l2),
});

export const isWaiver = ({ id, status }: Check): boolean =>
  status === "waived" && (id === "state_backup" || id === "peer_state");
export const waiversIn = (checks: Check[]): string[] => [...new Set(checks.filter(isWaiver).map(({ id }) => id))];
