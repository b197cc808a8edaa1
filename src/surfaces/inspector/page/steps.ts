import type { Fold } from "../../../recording/fold.ts";
import { el, numeral, patch, spanOf } from "./dom.ts";

/** As in operation.css. */
const ROW_PX = 48;

const SPARE_ROWS = 5;

/** The timeline. Only the rows in view exist, so its cost does not grow with the recording. */
export class StepList {
  readonly element = el("div", { class: "steps", role: "listbox", tabindex: "0", "aria-label": "Steps" });
  private readonly sheet = el("div");
  private folds: Fold[] = [];
  private selected = 0;

  constructor(
    private readonly pick: (step: number) => void,
    signal: AbortSignal,
  ) {
    this.element.append(this.sheet);
    this.element.addEventListener("scroll", () => this.draw());
    addEventListener("resize", () => this.draw(), { signal });
  }

  /** The row of a step, from 0. */
  rowAt(step: number): number {
    return this.folds.findLastIndex(({ first }) => first <= step);
  }

  /** It scrolls to the step if asked to, or if the selected row was in view, so that following live undoes no scrolling. */
  show(folds: Fold[], step: number, reveal: boolean): void {
    const { element } = this;
    const was = this.rowAt(this.selected) * ROW_PX - element.scrollTop;
    const wasInView = was > -ROW_PX && was < element.clientHeight;
    const before = this.rowAt(this.selected);
    [this.folds, this.selected] = [folds, step];
    this.draw();
    const row = this.rowAt(step);
    element.setAttribute("aria-activedescendant", `step-${folds[row]?.first ?? 0}`);
    if (!reveal && (!wasInView || row === before)) return;
    const top = row * ROW_PX;
    element.scrollTop = Math.min(Math.max(element.scrollTop, top + 2 * ROW_PX - element.clientHeight), top - ROW_PX);
    this.draw();
  }

  private draw(): void {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PX) - SPARE_ROWS);
    const visible = this.folds.slice(first, first + Math.ceil(clientHeight / ROW_PX) + 2 * SPARE_ROWS);
    this.sheet.style.height = `${this.folds.length * ROW_PX}px`;
    this.sheet.style.paddingTop = `${first * ROW_PX}px`;
    patch(this.sheet, ...visible.map((fold) => this.rowOf(fold)));
  }

  private rowOf({ first, last, line: { at, event, description, state, tone } }: Fold): HTMLElement {
    const [isSelected, isRun] = [first <= this.selected && this.selected <= last, last > first];
    // Most steps are a read, which says less than where it led.
    const [title, below] = tone === "plain" ? [description, event] : [event, description];
    const row = el(
      "div",
      {
        ...{ id: `step-${first}`, "data-key": `${first}`, class: `step ${tone} ${isRun ? "run" : ""}` },
        ...{ role: "option", "aria-selected": `${isSelected}`, title: `${event}\n${description}\n${state}` },
      },
      el("span", { class: "number" }, numeral(isSelected ? this.selected : first)),
      el("span", { class: "event" }, isRun ? `${numeral(last - first + 1)} steps of polling` : title),
      el("span", { class: "when" }, `+${spanOf(at - (this.folds[0]?.line.at ?? at))}`),
      el("span", { class: "place" }, isRun ? (tone === "trouble" ? event : description) : below),
    );
    row.onclick = () => this.pick(last);
    return row;
  }
}
