import { refusal, type Refusal } from "../../../machines/refusal.ts";
import type { Observation, Result } from "../../../machines/transaction/model.ts";
import type { StepSummary } from "../../core/action.ts";

// One transaction's part of a report.

/** What asks the transaction chart to end a signed transaction unmined, if the chain lets it. No person need be behind it. */
export const CANCEL = { type: "RESOLVE", decision: "not_applied", unattended: true };

export function transactionsOf(
  observation: (Observation & { fills?: { hash: string; fee: bigint | null }[] }) | null,
  layer: string,
  final: boolean,
): StepSummary["transactions"] {
  if (!observation) return [];
  const { attempts, inclusion, pooled, fills = [] } = observation;
  const row = (
    role: string,
    txid: string,
    confirmations: number,
    visible: boolean,
  ): StepSummary["transactions"][number] => ({
    ...{ role, layer, txid, visible, confirmations, required: 1 },
    ...(txid === inclusion?.hash && { final: final || inclusion.final }),
  });
  const roleOf = (kind: string): string =>
    kind === "cancel" ? "cancellation" : kind === "other" ? "replacement" : "transaction";
  const latest = inclusion
    ? [row(roleOf(inclusion.kind), inclusion.hash, inclusion.confirmations, true)]
    : attempts.map(({ kind, hash }) => row(roleOf(kind), hash, 0, pooled.includes(hash)));
  return [...fills.map(({ hash, fee }) => row("gap fill", hash, fee === null ? 0 : 1, fee !== null)), ...latest];
}

/** Why a transaction that has ended did not go through. */
export function failureOf({ verdict, observation, refusals, cancel }: Result): Refusal[] {
  const { hash = "", failure = "" } = observation?.inclusion ?? {};
  const because = (rule: string, message: string): Refusal[] => [refusal(rule, "confirmed", verdict, message)];
  if (verdict === "reverted") return because("REVERTED", `It reverted: ${failure}. Only its fee was paid.`);
  if (verdict === "expired")
    return because(cancel ? "CANCELLED" : "EXPIRED", `${cancel ?? ""} It expired, and was never mined.`.trim());
  if (verdict === "replaced")
    return because("REPLACED", `Its nonce was used by ${hash}, which this operation did not send.`);
  return verdict === "cancelled"
    ? because("CANCELLED", `${cancel} Its nonce went to the self-send ${hash}.`)
    : refusals;
}

/** The chart's states that wait for a person, and those before anything is signed. */
export const AT_REST = ["held", "untraced", "unproven"];
export const UNSIGNED = ["simulating", "unreadable", "checking"];

/** A step's `state` in a report, for a state of the chart. */
export function stepStateOf(leaf: string, observation: Observation | null | undefined): string {
  if (AT_REST.includes(leaf)) return "needsOperator";
  if (UNSIGNED.includes(leaf)) return "gating";
  return ["signing", "recovering", "broadcasting"].includes(leaf) && !observation ? "sending" : leaf;
}
