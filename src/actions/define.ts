import type { z } from "zod";
import { PLAN_MS } from "../../machines/rules/timing.ts";
import { OPERATIONS } from "../../machines/operations/index.ts";
import type { Action, OperationAction } from "../kit/action.ts";
import { recordStep } from "./books.ts";
import type { Context } from "./context.ts";
import { propose, type Asked, type Itinerary, type Route } from "./propose.ts";
import { reportRun, type StpReport } from "./report.ts";

export type StpAction = Action<Context, StpReport>;

interface Described<Input extends z.ZodObject> {
  id: string;
  title: string;
  description: string;
  input: Input;
}

export function defineRead<Input extends z.ZodObject>(
  action: Described<Input> & { run: (input: z.output<Input>, context: Context) => Promise<unknown> },
): StpAction {
  return { ...action, kind: "read", run: (input, context) => action.run(input as z.output<Input>, context) };
}

const launch: OperationAction["launch"] = (plan, { operationId, at }) => {
  const { machine, wallet, channelId, moves } = plan as Itinerary;
  const terms = { operationId, wallet, channelId, deadline: at + PLAN_MS };
  const single = Object.values(OPERATIONS).some(({ id }) => id === machine);
  return { machine, input: single ? { terms, move: moves[0], step: 0 } : { terms, moves } };
};

export function defineMoving<Input extends z.ZodObject, Terms extends Asked>(
  action: Described<Input> & { terms: (input: z.output<Input>, context: Context) => Terms | Promise<Terms> },
  route: Route<NoInfer<Terms>>,
): StpAction {
  const { id, title, description, input } = action;
  return {
    kind: "operation",
    id,
    title,
    description,
    input,
    terms: async (given, context) => action.terms(given as z.output<Input>, context),
    propose: (terms, context) => propose(route, terms as Terms, context),
    launch,
    report: (run, plan) => reportRun(run, plan as Itinerary),
    onCommit: recordStep,
  };
}
