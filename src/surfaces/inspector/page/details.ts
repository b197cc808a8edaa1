import type { Divergence, GuardVerdict, StoryLine, TransitionView, StepView } from "../views.ts";
import { failedChecksOf } from "./channel.ts";
import { badge, button, dateOf, el, factsOf, type Child } from "./dom.ts";

const guardOf = ({ name, holds, reason }: GuardVerdict): HTMLElement =>
  el(
    "li",
    { class: `guard ${holds ? "held" : ""}` },
    badge(holds ? "yes" : "no"),
    el("code", {}, name),
    el("p", {}, reason),
  );

function stepOf(
  { actor, machine, from, to, description, guards }: TransitionView,
  open: (actor: number) => void,
): HTMLElement {
  const tried = guards.filter(({ holds }) => holds !== null);
  const untried = guards.filter(({ holds }) => holds === null).map(({ name }) => name);
  const held = tried.filter(({ holds }) => holds);
  const failed = tried.filter(({ holds }) => !holds);
  // A long row of guards that did not hold would push the one that decided out of sight.
  const folded =
    failed.length > 3 &&
    el("details", {}, el("summary", {}, `${failed.length} guards did not hold`), el("ul", {}, ...failed.map(guardOf)));
  return el(
    "section",
    { class: "move" },
    el(
      "h4",
      {},
      button(machine, () => open(actor), { class: "link", title: "Show this machine" }),
      ` ${from} → ${to}`,
    ),
    folded,
    el("ul", {}, ...(folded ? held : tried).map(guardOf)),
    untried.length > 0 && el("p", { class: "muted" }, `Not tried: ${untried.join(", ")}`),
    held.length === 0 && el("p", { class: "muted" }, `Next: ${description}`),
  );
}

const listOf = (title: string, taken: string[]): HTMLElement =>
  el("section", { class: "move" }, el("h4", {}, title), ...taken.map((it) => el("p", {}, el("code", {}, it))));

function unreplayed(view: StepView, step: number, divergence: Divergence | null): Child[] {
  return [
    el(
      "p",
      {},
      divergence?.step === step ? divergence.message : "Replay stopped earlier, so guards cannot be shown here.",
    ),
    el("p", { class: "muted" }, "The chart and the channel stay at the last step that agreed."),
    listOf("Recorded", view.recorded),
    view.today && listOf("Today", view.today),
  ];
}

/** One step: what came in, and what each guard made of it. */
export function stepDetails(
  { view, step, line, divergence }: { view: StepView; step: number; line: StoryLine; divergence: Divergence | null },
  open: (actor: number) => void,
): Child[] {
  return [
    el("h2", { class: line.tone }, line.event),
    el("p", { class: "muted" }, `${dateOf(line.at)} · ${line.state}`),
    ...(view.account?.step === step ? failedChecksOf(view.account) : []),
    view.transitions.length > 0 && el("h3", {}, "Decisions"),
    ...(view.replayed ? view.transitions.map((move) => stepOf(move, open)) : unreplayed(view, step, divergence)),
    el("h3", {}, step === 1 ? "Plan" : "Evidence"),
    factsOf(view.facts),
    el("details", {}, el("summary", {}, "As recorded"), el("pre", {}, JSON.stringify(view.raw, null, 2))),
  ];
}
