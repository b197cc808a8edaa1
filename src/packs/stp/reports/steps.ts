import type { Attempt } from "../../../../machines/stp/model/attempt.ts";
import type { OperationContext, StepContext } from "../../../../machines/stp/operations/context.ts";
import type { Check } from "../../../../machines/stp/rules/check.ts";
import type { Claim } from "../../../../machines/stp/rules/claim.ts";
import { STEP_RULES } from "../../../../machines/stp/rules/steps/index.ts";
import type { WorkflowContext } from "../../../../machines/stp/workflows/workflow.ts";
import { leafOf, nodesOf, type Node, type Tree } from "../../../runtime/tree.ts";

/** One step of a run as it stands, with what its gate or tracker has learnt and not yet handed back. */
export interface StepProgress
  extends StepContext, Pick<OperationContext, "attempt" | "checks" | "abandoned" | "adopted"> {
  /** For a penalty or a sweep, which has no attempt. */
  claim: Claim | null;
  /** The name of the operation machine's state, or the step's ending. */
  state: string;
  description: string;
}

const EMPTY = { attempt: null, checks: [], abandoned: [], claim: null };

function viewOf(node: Node): StepProgress {
  const context = { ...EMPTY, ...(node.context as StepContext) };
  const inner = nodesOf(node)[1]?.context as { attempt?: Attempt; checks?: Check[] } | undefined;
  const asking = nodesOf(node).find(({ value }) => value === "askingUser");
  return {
    ...context,
    attempt: inner?.attempt ?? context.attempt,
    checks: inner?.checks ?? context.checks,
    state: context.ending ?? (node.value === "possibleDuplicate" ? "needsOperator" : leafOf((asking ?? node).value)),
    description: (asking ?? node).description,
  };
}

function stepsIn(root: Node): StepProgress[] {
  const { finished } = root.context as Partial<WorkflowContext>;
  if (!finished) return [viewOf(root)];
  const current = nodesOf(root)[1];
  const ended = finished.map((progress) => ({ ...EMPTY, ...progress, state: progress.ending ?? "", description: "" }));
  return current ? [...ended, viewOf(current)] : ended;
}

/** Cached, since a tree never changes and the step's records, the recording and the report each ask for its steps. */
const views = new WeakMap<Tree, readonly StepProgress[]>();

/** The steps that have begun, in order. */
export function stepsOf(tree: Tree): readonly StepProgress[] {
  const steps = views.get(tree) ?? stepsIn(tree.root);
  views.set(tree, steps);
  return steps;
}

/** The rules' verdicts, as data for the recording. */
export function verdictsOf(tree: Tree): unknown {
  const progress = stepsOf(tree).at(-1);
  if (!progress) return null;
  const { stepInput, checks, refusals, attempt, claim } = progress;
  const gated = attempt?.status ? {} : { checks: checks.map(({ id, status }) => `${id}: ${status}`) };
  return {
    index: stepInput.index,
    ...gated,
    refusals: refusals.map(({ rule }) => rule),
    trackedTxs: (attempt ?? claim)?.status?.trackedTxs ?? [],
  };
}

/** Whether the step ended with proof that its request did not do what it asked. */
export const tookNoEffect = ({ ending }: StepProgress): boolean => ending === "failed" || ending === "drained";

/** The contract's code, or the SDK's text. */
const CHANNEL_EXISTS = /CHANNEL_EXISTS|channel exists/;

/** Whether an opening was refused because a channel exists. Its gate had found none in the wallet. */
export function metUnlistedChannel({ stepInput: { step }, attempt, refusals }: StepProgress): boolean {
  if (step.kind === "punish" || step.kind === "sweep" || STEP_RULES[step.kind].needs !== "no_channel") return false;
  // A rejection that is proven at once drops its attempt, and leaves only a refusal.
  return attempt?.reply?.result === "rejected"
    ? CHANNEL_EXISTS.test(attempt.reply.error)
    : refusals.some(({ rule, message }) => rule === "WALLET_REJECTED" && CHANNEL_EXISTS.test(message));
}
