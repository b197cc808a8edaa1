import type { ActorView } from "../views.ts";
import { isConnected } from "./client.ts";
import { button, el, fill, notice } from "./dom.ts";

/** At 1, text has the size that the chart was laid out for. */
const SCALE = { min: 0.2, readable: 0.85, fitted: 1.1, max: 2 };
const MARGIN = 16;
const charts = new Map<string, Promise<Element>>();

/** The server's drawing. A request parses it, since the page's policy lets no string be parsed as markup. */
function load(operationId: string, machine: string): Promise<Element> {
  const url = `api/charts/${operationId}?machine=${encodeURIComponent(machine)}`;
  const chart =
    charts.get(url) ??
    new Promise<Element>((resolve, reject) => {
      if (!isConnected()) throw new Error("It appears when the inspector answers again.");
      const request = new XMLHttpRequest();
      request.open("GET", url);
      request.addEventListener("loadend", () => {
        if (request.responseXML) {
          resolve(request.responseXML.documentElement);
          return;
        }
        reject(new Error(`The chart of the ${machine} machine could not be loaded.`));
      });
      request.send();
    });
  charts.set(url, chart);
  chart.catch(() => charts.delete(url));
  return chart;
}

const tagOf = (element: Element, prefix: string): string | undefined =>
  [...element.classList].find((name) => name.startsWith(prefix))?.slice(prefix.length);

/** A statechart, with the active state and the path taken. */
export class Chart {
  readonly element = el("div", { class: "canvas", tabindex: "0", role: "group", "aria-label": "Chart" });
  readonly controls = el(
    "span",
    { class: "zoom" },
    button("−", () => this.zoom(this.scale / 1.25), { "aria-label": "Zoom out" }),
    button("Fit", () => this.zoom(this.fit())),
    button("+", () => this.zoom(this.scale * 1.25), { "aria-label": "Zoom in" }),
  );
  private svg: SVGSVGElement | null = null;
  private machine = "";
  private wanted = "";
  private scale = 1;
  /** Where the chart was last scrolled to here. If it is elsewhere, the reader has moved it. */
  private revealedAt = "";
  private readonly chosenScales = new Map<string, number>();

  constructor(
    private readonly operationId: string,
    private readonly open: (state: string, machine: string) => void,
  ) {
    this.element.addEventListener("pointermove", ({ buttons, pointerType, movementX, movementY }) => {
      if (buttons === 1 && pointerType === "mouse") this.element.scrollBy(-movementX, -movementY);
    });
  }

  /** Without an actor, the machine is drawn as one that has not run. */
  async show(machine: string, actor: ActorView | undefined, chosen: boolean): Promise<void> {
    this.wanted = machine;
    const reveals = chosen || this.machine !== machine || this.scrolledTo() === this.revealedAt;
    if (this.machine !== machine) {
      const drawing = await load(this.operationId, machine).catch((error: unknown) => error as Error);
      if (this.wanted !== machine) return;
      if (drawing instanceof Error) {
        this.clear(drawing.message);
        return;
      }
      this.mount(machine, document.importNode(drawing, true) as SVGSVGElement);
    }
    const { path = [], states = [] } = actor ?? {};
    for (const state of this.element.querySelectorAll(".state")) {
      const id = tagOf(state, "is:") ?? "";
      state.classList.toggle("active", states.includes(id));
      state.classList.toggle(
        "visited",
        path.some(({ from, to }) => from === id || to === id),
      );
    }
    for (const arrow of this.element.querySelectorAll(".arrow")) {
      const taken = path.filter(({ from, to }) => arrow.classList.contains(`go:${from}:${to}`));
      arrow.classList.toggle("taken", taken.length > 0);
      arrow.classList.toggle(
        "now",
        taken.some(({ now }) => now),
      );
    }
    if (!reveals) return;
    this.reveal();
    this.revealedAt = this.scrolledTo();
  }

  private scrolledTo(): string {
    return `${this.element.scrollLeft} ${this.element.scrollTop}`;
  }

  clear(why: string): void {
    [this.machine, this.wanted, this.svg] = ["", "", null];
    fill(this.element, notice("No chart", el("p", {}, why)));
  }

  private mount(machine: string, svg: SVGSVGElement): void {
    [this.machine, this.svg] = [machine, svg];
    // The heading and its key are about the happy path, and this page shows the path taken.
    for (const part of svg.querySelectorAll(".graph > text, .graph > polygon")) part.remove();
    svg.setAttribute("aria-label", `The ${machine} statechart`);
    fill(this.element, svg);
    const { x, y, width, height } = svg.getBBox();
    svg.setAttribute("viewBox", `${x - MARGIN} ${y - MARGIN} ${width + 2 * MARGIN} ${height + 2 * MARGIN}`);
    this.resize(this.chosenScales.get(machine) ?? Math.max(this.fit(), SCALE.readable));
    for (const state of svg.querySelectorAll<SVGElement>(".state")) {
      const [id, child] = [tagOf(state, "is:"), tagOf(state, "opens:")];
      if (!id || !child) continue;
      state.setAttribute("tabindex", "0");
      state.setAttribute("role", "button");
      state.addEventListener("click", () => this.open(id, child));
      state.addEventListener("keydown", ({ key }) => key === "Enter" && this.open(id, child));
    }
  }

  private fit(): number {
    const { width = 1, height = 1 } = this.svg?.viewBox.baseVal ?? {};
    return Math.min((this.element.offsetWidth - 2) / width, (this.element.offsetHeight - 2) / height, SCALE.fitted);
  }

  private zoom(scale: number): void {
    this.resize(scale);
    this.chosenScales.set(this.machine, this.scale);
    this.reveal();
  }

  private resize(scale: number): void {
    if (!this.svg) return;
    this.scale = Math.min(Math.max(scale, SCALE.min), SCALE.max);
    this.svg.setAttribute("width", `${this.svg.viewBox.baseVal.width * this.scale}`);
    this.svg.setAttribute("height", `${this.svg.viewBox.baseVal.height * this.scale}`);
  }

  /** Centres the active state, unless it is already well in view. */
  private reveal(): void {
    const target = this.element.querySelector(".node.active") ?? this.element.querySelector(".start");
    if (!target) return;
    const [box, view] = [target.getBoundingClientRect(), this.element.getBoundingClientRect()];
    const room = Math.min(box.left - view.left, view.right - box.right, box.top - view.top, view.bottom - box.bottom);
    if (room > 3 * MARGIN) return;
    const { left, right, top, bottom } = box;
    this.element.scrollBy((left + right - view.left - view.right) / 2, (top + bottom - view.top - view.bottom) / 2);
  }
}
