import { flatten, type Chart, type ChartState, type ChartTransition } from "./chart.ts";

/** One line on the page, for all the transitions between two states. */
export interface Arrow {
  from: string;
  to: string;
  transitions: ChartTransition[];
  /** Every state inside `from` has these transitions, so they are drawn once. */
  fromEach: boolean;
  /** For a detour: the transitions by which it comes straight back, drawn on the same line. */
  returns: ChartTransition[];
  /** Every transition that the line stands for. */
  covers: ChartTransition[];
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
    const arrow = arrows.get(key) ?? {
      from,
      to: transition.to,
      transitions: [],
      returns: [],
      covers: [],
      fromEach,
      course: "aside",
    };
    arrow.covers.push(transition);
    if (!arrow.transitions.some((other) => sameExit(other, transition))) arrow.transitions.push(transition);
    arrows.set(key, arrow);
  }
  return [...arrows.values()];
}

/** The states that are entered with `state`, from the outside in. */
function entered(state: ChartState): ChartState[] {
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

/** Where the usual course is not the first way to a final state, because it goes round a loop or never ends. */
const CLAIM = ["reading", "judging", "dryRun", "broadcasting", "confirming"];
const USUAL: Record<string, string[]> = {
  punish: CLAIM,
  sweep: CLAIM,
  watch: ["scanning", "reading", "judging", "READY_SAFE"],
};

export function usualCourse({ id, root }: Chart): string[] {
  return (USUAL[id] ?? []).map((name) => {
    const state = root.children.find((it) => it.name === name);
    if (!state)
      throw new Error(
        `${id} has no state ${name}. Correct its usual course in src/surfaces/inspector/chart/arrows.ts.`,
      );
    return state.id;
  });
}

function markUsualCourse(chart: Chart, arrows: Arrow[]): void {
  const course = usualCourse(chart);
  for (const arrow of arrows) {
    if (course.includes(arrow.from) && course[course.indexOf(arrow.from) + 1] === arrow.to) arrow.course = "happy";
  }
}

/** Two lines to each of a hub's many detours cannot be told apart, so the way back shares the way there. */
function joinDetours(arrows: Arrow[]): Arrow[] {
  const joined = new Set<Arrow>();
  for (const arrow of arrows.filter(({ course }) => course === "aside")) {
    const [back, ...others] = arrows.filter((it) => it !== arrow && [it.from, it.to].includes(arrow.to));
    if (others.length > 0 || back?.from !== arrow.to || back.to !== arrow.from) continue;
    arrow.returns = back.transitions;
    arrow.covers.push(...back.covers);
    joined.add(back);
  }
  return arrows.filter((arrow) => !joined.has(arrow));
}

/** A layout ranks states along arrows, so each loop needs one arrow that points up. The earliest ones point down. */
function markLoops({ root }: Chart, arrows: Arrow[]): void {
  const outermost = (id: string): string =>
    root.children.find((state) => flatten(state).some((inner) => inner.id === id))?.id ?? id;
  const down = arrows.filter(({ course }) => course === "happy");
  const isInner = ({ from, to }: Arrow): boolean => outermost(from) === outermost(to);
  const closesLoop = (arrow: Arrow): boolean => {
    // A parent is ranked as one state among its siblings, and its children among themselves.
    const ranked = (id: string): string => (isInner(arrow) ? id : outermost(id));
    const peers = down.filter((it) => isInner(it) === isInner(arrow));
    const leadsBack = (id: string): boolean =>
      id === ranked(arrow.from) || peers.some((it) => ranked(it.from) === id && leadsBack(ranked(it.to)));
    return leadsBack(ranked(arrow.to));
  };
  for (const arrow of arrows.filter(({ course }) => course !== "happy")) {
    if (closesLoop(arrow)) arrow.course = "back";
    else down.push(arrow);
  }
}

export function arrowsOf(chart: Chart): Arrow[] {
  const arrows = bundle(chart);
  markHappyPath(chart, arrows);
  markUsualCourse(chart, arrows);
  markLoops(chart, arrows);
  return joinDetours(arrows);
}
