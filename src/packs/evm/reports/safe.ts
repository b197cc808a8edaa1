import type { SafePlan } from "../../../../machines/evm/plan.ts";
import type { ProposalContext } from "../../../../machines/evm/safe-proposal.ts";
import { refusal } from "../../../../machines/refusal.ts";
import type { ActionReport, SavedOperation } from "../../../core/action.ts";
import { leafOf } from "../../../runtime/tree.ts";

export interface ProposalReport extends ActionReport {
  /** Both are `null` until it is signed. */
  safeTxHash: string | null;
  safeNonce: number | null;
}

function standingOf(state: string, id: string, { signed, sighting, refusals, problem }: ProposalContext): ActionReport {
  const abandon = `To give it up, run: stp resolve ${id} --abandon`;
  const winner = sighting?.execution?.safeTxHash ?? "";
  const superseded = refusal(
    "SUPERSEDED",
    signed?.safeTxHash ?? "",
    winner,
    `The Safe executed ${winner} on the nonce ${signed?.nonce}.`,
  );
  const stopped = {
    outcome: "needs_operator",
    moved: "unknown",
    refusals,
    nextCheck: `${problem ?? ""} To look again, run stp resume. ${abandon}`.trim(),
  } as const;
  const states: Record<string, ActionReport> = {
    executed: { outcome: "confirmed", moved: "all" },
    refused: { outcome: "failed", moved: "none", refusals },
    superseded: { outcome: "failed", moved: "none", refusals: [superseded] },
    proposed: {
      outcome: "pending",
      moved: "none",
      nextCheck: "The Safe's owners must sign and execute it. stp resume looks again.",
    },
    unposted: stopped,
    untraced: stopped,
    unproven: {
      ...stopped,
      nextCheck: `It was executed, and its logs do not show the tokens arriving. Check the balances. If they arrived, run: stp resolve ${id} --applied ${sighting?.execution?.hash}. ${abandon}`,
    },
  };
  return states[state] ?? { outcome: "pending", moved: signed ? "unknown" : "none" };
}

export function reportProposal({ id, plan, value, context }: SavedOperation<SafePlan>): ProposalReport {
  const [state, { signed, sighting }] = [leafOf(value), context as ProposalContext];
  const standing = standingOf(state, id, context as ProposalContext);
  const execution = sighting?.execution?.safeTxHash === signed?.safeTxHash ? sighting?.execution : null;
  const { hash, confirmations = 0, final } = execution ?? {};
  const transactions = hash
    ? [{ role: "execution", layer: plan.network.chain, txid: hash, visible: true, confirmations, required: 1, final }]
    : [];
  const stepState = { confirmed: "confirmed", failed: "failed", needs_operator: "needsOperator" }[
    standing.outcome as string
  ];
  return {
    ...standing,
    steps: [{ description: plan.description, state: stepState ?? (sighting ? state : "sending"), transactions }],
    txIds: hash ? [hash] : [],
    safeTxHash: signed?.safeTxHash ?? null,
    safeNonce: signed?.nonce ?? null,
  };
}
