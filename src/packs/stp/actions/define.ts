import type { z } from "zod";
import { grouped } from "../../../../machines/amount.ts";
import { STEP_MACHINES } from "../../../../machines/stp/index.ts";
import { PLAN_MS } from "../../../../machines/stp/rules/timing.ts";
import { defineRead, type OperationAction, type ReadAction } from "../../../core/action.ts";
import type { StpContext } from "../context.ts";
import { needsLock } from "../locks.ts";
import { planOf, type Preview, type StpPlan, type StpProposal } from "../plan.ts";
import { movementsOf } from "../reports/movements.ts";
import type { StpReport } from "../reports/report.ts";
import { stpReporter } from "../reports/reporter.ts";
import { recordStep } from "../step-records.ts";
import { propose, type NormalizedInput, type Route } from "./propose.ts";
import { withSharedOutputs } from "./shared-outputs.ts";

export type StpOperation<Id extends string, Input extends z.ZodObject> = OperationAction<
  Id,
  Input,
  StpPlan,
  Preview,
  StpReport,
  StpContext,
  object
>;

export const defineStpRead: <const Id extends string, Input extends z.ZodObject, Result>(
  action: Omit<ReadAction<Id, Input, Result, StpContext>, "kind">,
) => ReadAction<Id, Input, Result, StpContext> = defineRead;

const start: OperationAction["start"] = (plan, { operationId, now }) => {
  const { machine, wallet, channelId, steps } = planOf(plan);
  const planContext = { operationId, wallet, channelId, deadline: now + PLAN_MS };
  const single = Object.values(STEP_MACHINES).some(({ id }) => id === machine);
  return { machine, input: single ? { planContext, step: steps[0], index: 0 } : { planContext, steps } };
};

const reviewOf = ({ asset, to, fees_sats, fee_rate, channel_id }: Preview): StpProposal["review"] => [
  ["Amount", `${grouped(asset.amount)} ${asset.name}`],
  ["Destination", to],
  ["Fees", `up to ${grouped(fees_sats)} sats${fee_rate === null ? "" : `, at ${fee_rate} sat/vB`}`],
  ["Channel", channel_id ?? "none"],
];

interface AmendOption {
  /** What the policy must know of an action beyond its steps. */
  amend?: (proposal: StpProposal) => StpProposal;
}

/** An action that is planned as STP steps. `routeFor` says how, for a normalized input. */
export function defineStpOperation<
  const Id extends string,
  Input extends z.ZodObject,
  Normalized extends NormalizedInput,
>(
  action: Pick<StpOperation<Id, Input>, "id" | "title" | "description" | "input" | "featured" | "keywords"> & {
    normalize: (input: z.output<Input>, context: StpContext) => Normalized | Promise<Normalized>;
  },
  routeFor: (normalized: NoInfer<Normalized>) => Route<NoInfer<Normalized>> & AmendOption,
): StpOperation<Id, Input> {
  return {
    ...action,
    ...stpReporter.action,
    kind: "operation",
    async propose(normalized: Normalized, context) {
      const route = routeFor(normalized);
      const proposal = await withSharedOutputs(await propose(route, normalized, context), context);
      return { ...(route.amend?.(proposal) ?? proposal), review: reviewOf(proposal.preview) };
    },
    start,
    needsLock,
    movements: movementsOf,
    onCommit: recordStep,
  };
}
