import { refusal } from "../../../machines/refusal.ts";
import { isDelivered, type Plan, type PurchaseContext } from "../../../machines/x402/model.ts";
import type { ActionReport, SavedOperation } from "../../core/action.ts";
import { leafOf } from "../../runtime/tree.ts";
import type { Resource } from "./records.ts";

export interface PurchaseReport extends ActionReport {
  /** The seller's answer to the paid request, once there is one. A `progress` event has `null` here. */
  resource: Resource | null;
  /** Whether that answer is a success. */
  delivered: boolean;
}

function standingOf(state: string, id: string, { sighting, refusals, problem }: PurchaseContext): ActionReport {
  const answer = sighting?.status ? `answered HTTP ${sighting.status}` : "gave no answer";
  const abandon = `To stop following it, run: stp resolve ${id} --abandon`;
  const because = (rule: string, message: string): Pick<ActionReport, "refusals"> => ({
    refusals: [...refusals, refusal(rule, "delivered", answer, message)],
  });
  const states: Record<string, ActionReport> = {
    delivered: { outcome: "confirmed", moved: "all" },
    undelivered: {
      outcome: "blocked",
      moved: "all",
      ...because(
        "PAID_NOT_DELIVERED",
        `It was paid in ${sighting?.payment?.hash}, and the seller ${answer}. Buying it again pays again.`,
      ),
    },
    unpaid: {
      outcome: "failed",
      moved: "none",
      ...because(
        "NOT_PAID",
        `The seller ${answer}, and the authorization has ${sighting?.ended === "cancelled" ? "been cancelled" : "expired"} unused. To try again, prepare it anew, with another idempotency_key if it had one.`,
      ),
    },
    refused: { outcome: "failed", moved: "none", refusals },
    untraced: {
      outcome: "needs_operator",
      moved: "unknown",
      nextCheck: `The RPC's history may be behind, or too short. Wait or use another RPC, and run stp resume. ${abandon}`,
    },
  };
  const held = sighting
    ? `The seller ${answer}. It can use the authorization until that expires, and the amount is held till then.`
    : undefined;
  const moved = ["checking", "unreadable"].includes(state) ? "none" : "unknown";
  return states[state] ?? { outcome: "pending", moved, refusals, nextCheck: problem ? `${problem} ${abandon}` : held };
}

export function report({ id, plan, value, context }: SavedOperation<Plan>): PurchaseReport {
  const [state, { sighting }] = [leafOf(value), context as PurchaseContext];
  const standing = standingOf(state, id, context as PurchaseContext);
  const { hash, confirmations = 0 } = sighting?.payment ?? {};
  const transactions = hash
    ? [{ role: "payment", layer: plan.network.chain, txid: hash, visible: true, confirmations, required: 1 }]
    : [];
  const ended = {
    confirmed: "confirmed",
    failed: "failed",
    blocked: "blocked",
    needs_operator: "needsOperator",
    pending: undefined,
  }[standing.outcome];
  return {
    ...{ ...standing, resource: null, delivered: isDelivered(sighting?.status), txIds: hash ? [hash] : [] },
    steps: [{ description: plan.description, state: ended ?? (sighting ? state : "sending"), transactions }],
  };
}
