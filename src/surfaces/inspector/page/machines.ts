import type { ActorView } from "../views.ts";
import { Chart } from "./chart.ts";
import { button, el, patch } from "./dom.ts";

/** A run of a machine, or a child of one that has not started. */
type Choice = { key: number } | { parent: number; state: string; machine: string };

/** The chart, and the way between a machine and its children. */
export class MachinePane {
  private readonly chart: Chart;
  private readonly crumbs = el("nav", { class: "crumbs grow", "aria-label": "Machines" });
  readonly element: HTMLElement;
  private actors: ActorView[] = [];
  private shown: ActorView | undefined;
  /** `null` follows the operation that is at work. */
  private choice: Choice | null = null;

  constructor(operationId: string) {
    this.chart = new Chart(operationId, (state, machine) =>
      this.choose({ parent: this.shown?.key ?? -1, state, machine }),
    );
    this.element = el(
      "section",
      { class: "machines", "aria-label": "Statechart" },
      el("div", { class: "toolbar" }, this.crumbs, this.chart.controls),
      this.chart.element,
      el(
        "div",
        { class: "toolbar legend muted" },
        ...["active", "taken", "now"].map((kind, index) =>
          el("span", { class: `key ${kind}` }, ["Active", "Path taken", "This step"][index]),
        ),
        el("span", { class: "grow aside" }, "Click a state that invokes a machine to open it"),
      ),
    );
  }

  choose(choice: Choice | null): void {
    this.choice = choice;
    this.show(this.actors, true);
  }

  /** `null` is a step that could not be loaded. Unless the reader has `chosen` the step, the chart stays where they put it. */
  show(given: ActorView[] | null, chosen: boolean): void {
    const actors = (this.actors = given ?? []);
    if (!given) {
      patch(this.crumbs);
      this.chart.clear("It appears when the inspector answers again.");
      return;
    }
    const { choice } = this;
    const byKey = (key: number | null): ActorView | undefined => actors.find((actor) => actor.key === key);
    const blank = choice && "state" in choice ? choice : null;
    const child =
      blank && actors.findLast(({ parent, invokedIn }) => parent === blank.parent && invokedIn === blank.state);
    const picked = child ?? (choice && "key" in choice ? byKey(choice.key) : undefined);
    // The phases come and go at every poll, so following stops at the machine that invokes them.
    const running = actors.filter((actor) => actor.running);
    const working = running.findLast(({ phase }) => !phase);
    this.shown = picked ?? (blank ? undefined : (working ?? actors[0]));
    const machine = this.shown?.machine ?? blank?.machine;
    if (!machine) {
      this.chart.clear("Today's machines could not start this operation.");
      return;
    }

    const trail: ActorView[] = [];
    for (let at = this.shown ?? byKey(blank?.parent ?? null); at; at = byKey(at.parent)) trail.unshift(at);
    if (this.shown?.running) trail.push(...running.slice(running.indexOf(this.shown) + 1));
    patch(
      this.crumbs,
      ...trail.map((actor) =>
        button(actor.machine, () => this.choose({ key: actor.key }), {
          class: "crumb",
          "aria-current": `${actor === this.shown}`,
        }),
      ),
      !this.shown && el("span", { class: "crumb muted" }, `${machine} (not started)`),
      choice && button("Follow the work", () => this.choose(null), { class: "link" }),
    );
    void this.chart.show(machine, this.shown, chosen);
  }
}
