import fc from "fast-check";
import type { Report } from "../../../engine.ts";
import { EngineError } from "../../../common/errors.ts";
import { operationIdOf } from "../../../core/intents.ts";
import { assertNoSecrets, type Agent } from "./agent.ts";
import { between, goalTemplates, type GoalTemplate } from "./arbitraries.ts";
import { command, goalOf, type Command } from "./command.ts";
import type { TrackedGoal } from "./tracked-goals.ts";
import { assertInvariants } from "./world.ts";

interface Caller {
  tracked: TrackedGoal;
  intentId: string;
}

function unlessRefused(error: unknown): null {
  if (
    error instanceof EngineError &&
    (error.refusals || /not known to the indexer|indexer could not be asked/.test(error.message))
  )
    return null;
  throw error;
}

async function prepare({ world: { engine } }: Agent, tracked: TrackedGoal): Promise<Caller[]> {
  const { goal, tag } = tracked;
  const intent = assertNoSecrets(
    await engine.prepare(goal.action, { ...goal.input, idempotency_key: tag }).catch(unlessRefused),
  );
  if (!intent?.policy.ok) return [];
  if (intent.approval.length > 0) await engine.approve(intent.intent_id);
  return [{ tracked, intentId: intent.intent_id }];
}

/** Executes all at once. Resolves to the callers that were turned away. */
async function execute(agent: Agent, callers: Caller[]): Promise<Caller[]> {
  const { world } = agent;
  // Requests are tagged with the operation that last made progress. That is right while only one holds the wallet's
  // lock; if two did, a wrong tag would break an invariant.
  const retag = ({ operationId }: Report): void => {
    world.tag = callers.find(({ intentId }) => operationIdOf(intentId) === operationId)?.tracked.tag ?? world.tag;
  };
  world.engine.on("progress", retag);
  const reports = await Promise.all(
    callers.map(({ intentId }) => world.engine.execute({ intent_id: intentId }).catch(unlessRefused)),
  );
  world.engine.off("progress", retag);
  for (const [index, { tracked }] of callers.entries()) {
    const report = assertNoSecrets(reports[index]);
    if (!report) continue;
    if (!tracked.report) await agent.checkAndRelease(tracked, report);
    else
      assertInvariants(
        tracked.report.operationId === report.operationId ? null : "one idempotency key started two operations",
      );
  }
  return callers.filter((_caller, index) => !reports[index]);
}

/**
 * Several callers prepare at once and execute at once. Each goal has `copies` callers, which share one idempotency key.
 */
export const concurrentCalls = (wanted: [goalTemplate: GoalTemplate, copies: number][]): Command =>
  command(
    `at once: ${wanted.map(([{ label }, copies]) => `${copies} of ${label}`).join(", ")}`,
    async (model, agent) => {
      const trackedGoals = wanted.flatMap(([goalTemplate, copies]) =>
        Array<TrackedGoal>(copies).fill(agent.begin(goalOf(goalTemplate, model, agent))),
      );
      let waiting = (await Promise.all(trackedGoals.map((tracked) => prepare(agent, tracked)))).flat();
      agent.stats.callers += waiting.length;
      // Callers that found the wallet locked retry with the same intent. It was prepared before the others spent, so
      // `execute` must check the caps again.
      for (let before = Infinity; waiting.length > 0 && waiting.length < before;) {
        before = waiting.length;
        waiting = await execute(agent, waiting);
      }
    },
  );

export const concurrentCallers: fc.Arbitrary<Command> = fc
  .array(fc.tuple(goalTemplates, between(1, 2)), { minLength: 2, maxLength: 4 })
  .map(concurrentCalls);
