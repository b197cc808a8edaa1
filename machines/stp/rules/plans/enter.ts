import { lt, max, plus, positive, saturatingSub, type Amount } from "../../../amount.ts";
import { balanceOf, quantity, SATS } from "../../model/asset.ts";
import { valueOf } from "../../model/evidence.ts";
import type { Step } from "../../model/step.ts";
import { openMin } from "../core-fees.ts";
import { availableInChannel, DUST, L2_FEE, sidesOf } from "../economics.ts";
import { unlockFeeFromChannel } from "../steps/unlock.ts";
import { carrying, reopenPick, totalOn, worthAdopting } from "../provenance.ts";
import { canReopen } from "../recovery-checks.ts";
import { expandStep, reopenStep, unmanagedUtxosAfter } from "./adoption.ts";
import { unlockForFees } from "./fee-sats.ts";
import { forecast, inSats, stepOf, type DraftPlan, type PlannerInput } from "./forecast.ts";

export interface EnterGoal {
  amount: Amount;
  unlock: boolean;
  openSats: Amount | null;
}

/**
 * The step that gives the wallet a channel. Reopening saves the opening fee, so it is preferred, unless the caller
 * names an amount, which it cannot take, or the wallet would reopen on a splice's change and so anchor those sats
 * twice.
 */
export function openingStep(openSats: Amount | null, plannerInput: PlannerInput): Step {
  const wallet = valueOf(plannerInput.evidence.wallet);
  const { fees } = plannerInput.position;
  const pick = reopenPick(unmanagedUtxosAfter([], plannerInput), fees);
  // The wallet takes the Core Node's reserve out of the opening fee, and refuses to fund a channel that has none to pay.
  const canFund = pick ? pick.provenance !== "continued" : !positive(fees.reserve);
  const reopens = openSats === null && wallet && canFund && canReopen(wallet, plannerInput.evidence);
  return reopens ? reopenStep(plannerInput) : stepOf("open", openSats ?? openMin(fees), inSats(plannerInput));
}

/**
 * Follows the specification's order: get a channel, adopt what is at its address, and splice the rest in from the
 * wallet.
 */
export function planEnter({ amount, unlock, openSats }: EnterGoal, plannerInput: PlannerInput): DraftPlan {
  const asset = plannerInput.asset.id;
  const steps = plannerInput.position.channel ? [] : [openingStep(openSats, plannerInput)];
  const unmanaged = carrying(unmanagedUtxosAfter(steps, plannerInput), asset);
  const adopts =
    !valueOf(plannerInput.evidence.wallet)?.lacks?.includes("expand") &&
    worthAdopting(unmanaged, asset, plannerInput.evidence);
  const adopted = adopts ? totalOn(unmanaged, asset) : "0";
  if (positive(adopted))
    steps.push(expandStep(unmanaged.length === 1 ? "expand" : "expand_all", asset, unmanaged, plannerInput));

  const { after } = forecast(steps, plannerInput);
  // The unlock's fee may come out of the channel. If the channel has no sats to spare, the splice must bring that in
  // too.
  const forFee = unlock
    ? saturatingSub(unlockFeeFromChannel(after, asset), saturatingSub(availableInChannel(after, SATS), adopted))
    : "0";
  // A channel that was rebuilt on a small output may hold less than the sats that must stay in it.
  const toRelease =
    unlock && asset === SATS
      ? saturatingSub(
          plus(amount, unlockFeeFromChannel(after, asset), after.fees.commitment),
          balanceOf(sidesOf(after).local, SATS),
        )
      : "0";
  const rest = max(saturatingSub(plus(amount, forFee), adopted), toRelease);
  if (positive(rest))
    steps.push(stepOf("splicing_in", asset === SATS && positive(adopted) ? max(rest, DUST) : rest, plannerInput));
  if (unlock && asset !== SATS) steps.push(...unlockForFees(L2_FEE, after, plannerInput));
  if (unlock) steps.push(stepOf("unlock", amount, plannerInput, { to: plannerInput.wallet }));
  const risks = lt(amount, adopted)
    ? [
        `All ${quantity(adopted, asset)} that lie at the channel's address are taken in, and the rest stays in the channel.`,
      ]
    : [];
  return { steps, amount, refusals: [], risks };
}
