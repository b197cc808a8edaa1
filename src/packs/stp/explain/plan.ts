import type { AnyStep } from "../../../../machines/stp/model/step.ts";
import type { StpPlan } from "../plan.ts";

type Input = { planContext: Pick<StpPlan, "wallet" | "channelId"> } & ({ step: AnyStep } | { steps: AnyStep[] });

/** A machine is not told the network, nor the words for where the amount goes from and to. */
export function planIn(input: Input, machine: string): Partial<StpPlan> {
  const steps = "step" in input ? [input.step] : input.steps;
  const [{ wallet, channelId }, last] = [input.planContext, steps.at(-1)];
  return {
    ...{ machine, wallet, channelId, steps, asset: last?.asset, amount: last?.amount },
    fees: steps.map(({ feeMax = "0" }) => feeMax),
  };
}
