import type { Decision } from "../../machines/model/attempt.ts";
import { claimantOf } from "../../machines/model/move.ts";
import { abandonedMarks, claims } from "../evidence/records.ts";
import type { Run } from "../runtime/records.ts";
import type { Transaction } from "../store/store.ts";
import { stepsOf, type StepView } from "./steps.ts";

const claimedBy = (step: StepView | undefined): string[] =>
  step?.attempt?.sighting?.principal ? step.attempt.sighting.txs.map(({ txid }) => txid) : [];

/** Saves what later operations must know of a step. Resolves to a person's decision, if the step upheld one. */
export function recordStep(tx: Transaction, run: Run, before: Run | null): Promise<Decision | null> {
  const earlier = before ? stepsOf(before.tree) : [];
  let upheld: Decision | null = null;
  for (const [index, step] of stepsOf(run.tree).entries()) {
    const was = earlier[index];
    for (const txid of claimedBy(step)) {
      if (!claimedBy(was).includes(txid)) tx.archive(claims, txid, claimantOf(step.order));
    }
    for (const mark of step.abandoned) {
      const known = was?.abandoned.some(({ requestId, at }) => requestId === mark.requestId && at === mark.at);
      if (!known) tx.put(abandonedMarks, mark.requestId, { ...mark, arrived: null });
    }
    // A request that was given up and then found by its own step is no longer lost.
    const id = step.attempt?.request.id;
    if (id && claimedBy(step).length > 0 && !step.attempt?.sighting?.replaced) tx.delete(abandonedMarks, id);
    const { resolution } = step;
    if (resolution?.reviewed && !resolution.objection && !was?.resolution?.reviewed) upheld = resolution.decision;
  }
  return Promise.resolve(upheld);
}
