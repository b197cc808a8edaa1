import { flatten, type Chart, type ChartState, type ChartTransition } from "./chart.ts";

/** One line on the page, for all the transitions between two states. */
export interface Arrow {
  from: string;
  to: string;
  transitions: ChartTransition[];
  /** Every state inside `from` has these transitions, so they are drawn once. */
  fromEach: boolean;
  /** `happy` leads to the first final state; `back` closes a loop. */
  course: "happy" | "aside" | "back";
}

/** Events from outside are upper case; the rest come from invokes and delays. */
export const isOutsideEvent = ({ trigger }: ChartTransition): boolean => trigger !== null && /^[A-Z]/.test(trigger);

const sameExit = (a: ChartTransition, b: ChartTransition): boolean =>
  a.to === b.to && a.trigger === b.trigger && a.guard === b.guard && a.order === b.order;

function bundle({ root, transitions }: Chart): Arrow[] {
  const arrows = new Map<string, Arrow>();
  const parents = flatten(root).filter((state) => state !== root && state.children.length > 1);
  for (const transition of transitions) {
    const parent = parents.find(({ children }) => children.some(({ id }) => id === transition.from));
    const fromEach = !!parent?.children.every(({ id }) =>
      transitions.some((other) => other.from === id && sameExit(other, transition)),
    );
    const from = parent && fromEach ? parent.id : transition.from;
    const key = JSON.stringify([from, transition.to, fromEach]);
    const arrow = arrows.get(key) ?? { from, to: transition.to, transitions: [], fromEach, course: "aside" };
    if (!arrow.transitions.some((other) => sameExit(other, transition))) arrow.transitions.push(transition);
    arrows.set(key, arrow);
  }
  return [...arrows.values()];
}

/** The states that are entered with `state`, from the outside in. */
export function entered(state: ChartState): ChartState[] {
  const initial = state.children.find(({ id }) => id === state.initial);
  return [state, ...(initial ? entered(initial) : [])];
}

/** Follows the machine's own transitions in their order, so that the walk is the one that needs no person. */
function markHappyPath({ root }: Chart, arrows: Arrow[]): void {
  const states = flatten(root);
  const goal = root.children.find((state) => state.final);
  const seen = new Set<ChartState>();
  const reaches = (state: ChartState | undefined): boolean => {
    const leaf = state && entered(state).at(-1);
    if (!leaf || seen.has(leaf)) return false;
    seen.add(leaf);
    const next = arrows
      .filter(({ from, transitions }) => from === leaf.id && !transitions.every(isOutsideEvent))
      .find(({ to }) => reaches(states.find(({ id }) => id === to)));
    if (next) next.course = "happy";
    return leaf === goal || !!next;
  };
  reaches(root);
}

/** A layout ranks states along arrows, so each loop needs one arrow that points up. The earliest ones point down. */
function markLoops({ root }: Chart, arrows: Arrow[]): void {
  const outermost = (id: string): string =>
    root.children.find((state) => flatten(state).some((inner) => inner.id === id))?.id ?? id;
  const down = arrows.filter(({ course }) => course === "happy");
  const leads = (from: string, to: string): boolean =>
    from === to ||
    down.some(
      (arrow) => outermost(arrow.from) === from && outermost(arrow.to) !== from && leads(outermost(arrow.to), to),
    );
  for (const arrow of arrows.filter(({ course }) => course !== "happy")) {
    if (leads(outermost(arrow.to), outermost(arrow.from))) arrow.course = "back";
    else down.push(arrow);
  }
}

export function arrowsOf(chart: Chart): Arrow[] {
  const arrows = bundle(chart);
  markHappyPath(chart, arrows);
  markLoops(chart, arrows);
  return arrows;
}
