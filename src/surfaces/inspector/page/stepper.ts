import type { Fold } from "../../../recording/fold.ts";
import type { StepView, StoryLine, TimelineView } from "../views.ts";
import { channelDetails } from "./channel.ts";
import { ask, showError } from "./client.ts";
import { stepDetails } from "./details.ts";
import { button, el, fill, numeral, patch, setText, type Child } from "./dom.ts";
import { MachinePane } from "./machines.ts";
import { StepList } from "./steps.ts";
import { Tabs } from "./tabs.ts";

/** An operation's steps so far. */
export interface Story extends TimelineView {
  folds: Fold[];
}

/** A step that the reader chose, or `live` to follow the newest. */
export type Position = number | "live";

const PAGE_ROWS = 10;
const ROW_STRIDES: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -PAGE_ROWS, PageDown: PAGE_ROWS };
const STEP_STRIDES: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/** An operation step by step: its timeline, its statechart, and the step or the channel. */
export class Stepper {
  readonly element: HTMLElement;
  position: Position = 1;
  private readonly counter = el("span", { class: "grow", role: "status" });
  private readonly follow = button("Follow live", () => this.go(this.position === "live" ? this.step : "live"));
  private readonly tabs: Tabs<"Step" | "Channel">;
  private readonly machines: MachinePane;
  private readonly list: StepList;
  private shown: { step: number; view: StepView | null } | null = null;
  private step = 0;
  private fetching = false;
  /** The reader has chosen a step, so the list, the chart and the details go to it. */
  private chosen = true;

  constructor(
    private readonly id: string,
    private story: Story,
    private readonly signal: AbortSignal,
  ) {
    this.machines = new MachinePane(id);
    this.list = new StepList((step) => this.go(step), signal);
    this.tabs = new Tabs(story.hasAccount ? ["Step", "Channel"] : ["Step"], () => this.drawPanel(true));
    const keys = `↑ ↓ rows · ← → single steps${story.hasAccount ? " · C channel" : ""}`;
    this.element = el(
      "div",
      { class: "columns" },
      el(
        "section",
        { "aria-label": "Timeline" },
        el("div", { class: "toolbar" }, this.counter, this.follow),
        this.list.element,
        el("div", { class: "toolbar legend muted" }, keys),
      ),
      this.machines.element,
      el("section", { "aria-label": "Details" }, this.tabs.element, this.tabs.panel),
    );
    addEventListener("keydown", (event) => this.press(event), { signal });
  }

  take(story: Story, canFollow: boolean): void {
    this.story = story;
    this.follow.hidden = !canFollow;
    this.select(false);
  }

  /** The address names the step, even the newest, so that a link to it does not drift. */
  go(position: Position): void {
    this.position = position;
    this.chosen = true;
    history.replaceState(null, "", `#/${this.id}/${position}`);
    this.select(true);
  }

  private press(event: KeyboardEvent): void {
    const { key, target, ctrlKey, metaKey, altKey, defaultPrevented } = event;
    if (!this.element.isConnected || ctrlKey || metaKey || altKey || defaultPrevented) return;
    if (key.toLowerCase() === "c") {
      this.tabs.next();
      return;
    }
    // There the keys scroll.
    if (target instanceof Element && target.closest(".panel, .canvas")) return;
    const { folds, lines } = this.story;
    const within = (wanted: number, most: number): number => Math.min(Math.max(wanted, 1), most);
    const [rows, steps] = [ROW_STRIDES[key], STEP_STRIDES[key]];
    if (rows === undefined && steps === undefined) return;
    event.preventDefault();
    const fold = folds[within(this.list.rowAt(this.step) + 1 + (rows ?? 0), folds.length) - 1];
    this.go(steps === undefined ? (fold?.last ?? 1) : within(this.step + steps, lines.length));
  }

  private select(reveal: boolean): void {
    const { lines, folds, total } = this.story;
    const step = Math.max(1, Math.min(this.position === "live" ? Infinity : this.position, lines.length));
    const isLoading = lines.length < total;
    setText(this.counter, `Step ${numeral(step)} of ${numeral(total)}${isLoading ? " · replaying…" : ""}`);
    this.follow.setAttribute("aria-pressed", `${this.position === "live"}`);
    this.step = step;
    this.list.show(folds, step, reveal);
    void this.fetchStep();
  }

  /** One request at a time, so that a held key skips the steps in between. One that fails is made again at the next poll. */
  private async fetchStep(): Promise<void> {
    if (this.fetching || (this.shown?.step === this.step && this.shown.view)) return;
    this.fetching = true;
    do {
      const { step, chosen } = this;
      this.chosen = false;
      const view = await ask<StepView>(`operations/${this.id}?step=${step}`, this.signal).catch((error: unknown) => {
        if (!this.signal.aborted) showError(error);
        return null;
      });
      const isFirstView = !this.shown?.view;
      this.shown = { step, view };
      this.machines.show(view?.actors ?? null, chosen || isFirstView);
      this.drawPanel(chosen && this.tabs.current === "Step");
    } while (this.shown.step !== this.step && !this.signal.aborted);
    this.fetching = false;
  }

  private drawPanel(afresh: boolean): void {
    const line = this.story.lines[(this.shown?.step ?? 0) - 1];
    if (!this.shown || !line) return;
    const { panel } = this.tabs;
    const hadFocus = panel.contains(document.activeElement);
    (afresh ? fill : patch)(panel, ...this.detailsOf(this.shown.step, line, this.shown.view));
    if (afresh) panel.scrollTop = 0;
    if (hadFocus && !panel.contains(document.activeElement)) panel.focus({ preventScroll: true });
  }

  private detailsOf(step: number, line: StoryLine, view: StepView | null): Child[] {
    if (!view)
      return [
        el("h2", { class: line.tone }, line.event),
        el("p", { class: "muted" }, `The details of step ${numeral(step)} appear when the inspector answers again.`),
      ];
    if (this.tabs.current === "Channel") return channelDetails(view.account);
    return stepDetails({ view, step, line, divergence: this.story.divergence }, (key) => this.machines.choose({ key }));
  }
}
