import { toPlainJson } from "../common/json.ts";
import type { Explanation, Fact, Happening } from "../core/explanation.ts";
import type { ReplayedStep } from "../runtime/replayed-step.ts";
import { INTERRUPTED, nodesOf } from "../runtime/tree.ts";
import { WAIT_ENDED, type StoryLine } from "./fold.ts";

export type { StoryLine };

function happeningOf({ stimulus, effect }: ReplayedStep): Happening {
  if (!stimulus) return { event: "Started", tone: "plain" };
  if (stimulus.type === "timer") return { event: WAIT_ENDED, tone: "quiet" };
  if (stimulus.type === "done") return { event: `${effect ?? "An effect"} answered`, tone: "plain" };
  if (stimulus.type === "error") {
    const event =
      stimulus.error === INTERRUPTED ? "Restarted mid-send" : `${effect ?? "An effect"} failed: ${stimulus.error}`;
    return { event, tone: "trouble" };
  }
  const { type, decision } = stimulus.event;
  if (type === "RECHECK") return { event: "Asked to look again", tone: "person" };
  return { event: type === "RESOLVE" ? `A person decided: ${String(decision)}` : type, tone: "person" };
}

const nameOfState = (value: unknown): string =>
  typeof value === "object" && value !== null ? nameOfState(Object.values(value)[0]) : String(value);

export const describeStates = (states: { machine: string; value?: unknown }[]): string =>
  states.map(({ machine, value }) => `${machine}.${nameOfState(value)}`).join(" › ");

export function lineOf(step: ReplayedStep, at: number, explain: Explanation = {}): StoryLine {
  const nodes = nodesOf(step.tree.root);
  const { description, value } = nodes.findLast(({ machine }) => !explain.phases?.includes(machine)) ?? step.tree.root;
  return {
    at,
    ...(explain.event?.(step) ?? happeningOf(step)),
    state: describeStates(nodes),
    description: description || nameOfState(value),
  };
}

/** Each field that says something, leaving out times. */
export function factsIn(value: unknown): Fact[] {
  if (typeof value !== "object" || value === null) return value === undefined ? [] : [["value", toPlainJson(value)]];
  return Object.entries(value).flatMap(([key, field]: [string, unknown]): Fact[] =>
    field === null || field === undefined || key === "type" || /^at$|At$/.test(key)
      ? []
      : [[key, typeof field === "string" || typeof field === "bigint" ? String(field) : toPlainJson(field)]],
  );
}

/** The gist of what a step brought. */
export function factsOf(step: ReplayedStep, explain: Explanation = {}): Fact[] {
  const { stimulus, machineSteps } = step;
  const brought: unknown = !stimulus
    ? machineSteps[0]?.event.input
    : stimulus.type === "event"
      ? stimulus.event
      : stimulus.type === "done"
        ? stimulus.output
        : undefined;
  return explain.facts?.(step) ?? factsIn(brought);
}
