import type { StateValue } from "xstate";
import type { Attempt } from "../../machines/model/attempt.ts";
import type { OperationContext } from "../../machines/operations/context.ts";
import { machines } from "../../machines/index.ts";
import type { Check } from "../../machines/rules/check.ts";
import type { WorkflowContext } from "../../machines/workflows/workflow.ts";
import { activeStates, nodesOf, type Node, type Tree } from "../runtime/tree.ts";

/** One step of a run as it stands, with what its gate or tracker has learnt and not yet handed back. */
export interface StepView extends OperationContext {
  /** The name of the operation machine's state, or the step's ending. */
  state: string;
  description: string;
}

const leafOf = (value: StateValue): string =>
  typeof value === "string" ? value : leafOf(Object.values(value)[0] ?? "");

function viewOf(node: Node): StepView {
  const context = node.context as OperationContext;
  const inner = nodesOf(node)[1]?.context as { attempt?: Attempt; checks?: Check[] } | undefined;
  const machine = machines[node.machine];
  return {
    ...context,
    attempt: inner?.attempt ?? context.attempt,
    checks: inner?.checks ?? context.checks,
    state: context.ending ?? leafOf(node.value),
    description: (machine && activeStates(machine.root, node.value).at(-1)?.description) ?? "",
  };
}

/** The steps that have begun, in order. */
export function stepsOf({ root }: Tree): StepView[] {
  const { finished } = root.context as Partial<WorkflowContext>;
  if (!finished) return [viewOf(root)];
  const current = nodesOf(root)[1];
  const ended = finished.map((step) => ({ ...step, state: step.ending ?? "", description: "" }));
  return current ? [...ended, viewOf(current)] : ended;
}

/** The rules' verdicts, as data for the recording. */
export function verdictsOf(tree: Tree): unknown {
  const step = stepsOf(tree).at(-1);
  if (!step) return null;
  const { order, checks, refusals, attempt } = step;
  const gated = attempt?.sighting ? {} : { checks: checks.map(({ id, status }) => `${id}: ${status}`) };
  return {
    step: order.step,
    ...gated,
    refusals: refusals.map(({ rule }) => rule),
    legs: attempt?.sighting?.legs ?? [],
  };
}
