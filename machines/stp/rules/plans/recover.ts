import { plus } from "../../../amount.ts";
import { SATS } from "../../model/asset.ts";
import { CS_CLOSED, refusal } from "../../model/codes.ts";
import { valueOf, type Wallet } from "../../model/evidence.ts";
import type { Step } from "../../model/step.ts";
import { refusalsOf } from "../check.ts";
import { checkBreach } from "../on-chain-commitment.ts";
import { openMin } from "../core-fees.ts";
import { expandable, lostChannelPicks, worthCollecting, type UnmanagedUtxo } from "../provenance.ts";
import { isBehind } from "../recovery-checks.ts";
import { fundingReplaced, stuckWork } from "../stuck.ts";
import { expandEach, leftBehind, rebuildStep, unmanagedUtxosAfter } from "./adoption.ts";
import { openingStep } from "./enter.ts";
import { stepOf, refusing, type DraftPlan, type PlannerInput } from "./forecast.ts";

/** The steps that leave the wallet with a channel, for what lies at the address to be taken into. */
function regainChannel({ channel, inactiveChannel, reservations }: Wallet, plannerInput: PlannerInput): Step[] {
  const { evidence } = plannerInput;
  const unmanagedUtxos = unmanagedUtxosAfter([], plannerInput);
  const worthAChannel = worthCollecting(unmanagedUtxos.filter(({ provenance }) => provenance === "fresh"));
  // A splice that lost to a commitment stays unfinished, and keeps the wallet busy, until the record goes.
  const waiting =
    (inactiveChannel?.status ?? CS_CLOSED) > CS_CLOSED || reservations.some(({ state }) => state === "pending");
  const stale =
    channel ?? (fundingReplaced(evidence) || (valueOf(evidence.onChainCommitment) && !!inactiveChannel && waiting));
  if (channel && !valueOf(evidence.onChainCommitment) && !evidence.closedBy) return [];
  // A reopening needs the old record, so once that is deleted only an ordinary open is left.
  if (stale)
    return [
      stepOf("clean_channel", "0", plannerInput),
      ...(worthAChannel ? [stepOf("open", openMin(plannerInput.position.fees), plannerInput)] : []),
    ];
  if (lostChannelPicks(unmanagedUtxos, evidence).length > 0 && valueOf(evidence.l2)?.channelOutpoints.length) {
    // With nothing to show whether the Core Node still has the channel, the backup is tried first: it changes nothing on chain.
    const unknown = !inactiveChannel && !evidence.peer?.ok && !evidence.memory.channel;
    return [unknown ? stepOf("restore", "0", plannerInput) : rebuildStep(plannerInput)];
  }
  return worthAChannel ? [openingStep(null, plannerInput)] : [];
}

/** SAT20's recovery playbook. What the ledger cannot account for is left where it is, and named. */
export function planRecover(plannerInput: PlannerInput): DraftPlan {
  const { evidence } = plannerInput;
  const wallet = valueOf(evidence.wallet);
  const due = refusalsOf(checkBreach(evidence));
  if (wallet && due.length > 0 && !wallet.channel && !wallet.inactiveChannel)
    return { steps: [stepOf("restore", "0", plannerInput)], amount: "0", refusals: [] };
  if (!wallet || due.length > 0) return refusing("0", ...due);
  const stuck = stuckWork(evidence);
  const over = fundingReplaced(evidence) || (!!stuck && !!valueOf(evidence.onChainCommitment));
  if ((wallet.inactiveChannel?.status ?? CS_CLOSED) > CS_CLOSED && !over) {
    return refusing(
      "0",
      stuck ??
        refusal(
          "CHANNEL_BUSY",
          "idle",
          "opening or closing",
          "The channel is opening or closing. Wait for that to end.",
        ),
    );
  }
  // Which outputs are unmanaged depends on the channel's record, so nothing more can be planned until that is restored.
  if (isBehind(wallet, evidence)) return { steps: [stepOf("restore", "0", plannerInput)], amount: "0", refusals: [] };

  const steps = regainChannel(wallet, plannerInput);
  const endsOpen =
    steps.length > 0 ? ["open", "reopen", "rebuild"].includes(steps.at(-1)?.kind ?? "") : !!wallet.channel;
  if (endsOpen) steps.push(...expandEach(steps, plannerInput));
  // Only an expand can take up an anchor, and that needs a channel.
  const isStuck = (it: UnmanagedUtxo): boolean => (endsOpen ? !expandable(it) : it.provenance !== "fresh");
  const alreadyAnchored = steps[0]?.kind === "restore" ? [] : unmanagedUtxosAfter(steps, plannerInput).filter(isStuck);
  const left = `${alreadyAnchored.map(({ outpoint }) => outpoint).join(", ")} already backs assets on SatoshiNet, so it is not anchored again.`;
  const unwanted = steps[0]?.kind === "restore" ? [] : leftBehind(steps, plannerInput);
  if (steps.length === 0) {
    if (stuck) return refusing("0", stuck);
    return alreadyAnchored.length > 0
      ? refusing(
          "0",
          refusal(
            "AMBIGUOUS_EVIDENCE",
            "clear evidence",
            "otherwise",
            `${left} A person must look, with the Core Node's operator.`,
          ),
        )
      : refusing(
          "0",
          refusal(
            "NOTHING_TO_RECOVER",
            "something lost",
            "nothing",
            `No channel is lost or stale. ${unwanted[0] ?? "Nothing lies at the channel's address."}`,
          ),
        );
  }
  const amount = plus(
    ...steps.filter(({ asset, subjects }) => asset === SATS && subjects?.length).map((step) => step.amount),
  );
  return { steps, amount, refusals: [], risks: [...(alreadyAnchored.length > 0 ? [left] : []), ...unwanted] };
}
