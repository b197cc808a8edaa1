import { button, el } from "./dom.ts";

/** Tabs over one panel. Their buttons are never redrawn, so that they keep the focus. */
export class Tabs<Name extends string> {
  readonly element = el("div", { class: "toolbar tabs", role: "tablist" });
  readonly panel = el("div", { class: "panel", id: "panel", role: "tabpanel", tabindex: "0" });
  current: Name;

  constructor(
    private readonly names: [Name, ...Name[]],
    private readonly onChange: () => void,
  ) {
    this.current = names[0];
    this.element.append(
      ...names.map((name) =>
        button(name, () => this.choose(name), { role: "tab", id: `tab-${name}`, "aria-controls": "panel" }),
      ),
    );
    this.element.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
      event.preventDefault();
      this.next();
      this.element.querySelector<HTMLElement>("[aria-selected=true]")?.focus();
    });
    this.mark();
  }

  next(): void {
    this.choose(this.names[this.names.indexOf(this.current) + 1] ?? this.names[0]);
  }

  private choose(name: Name): void {
    if (name === this.current) return;
    this.current = name;
    this.mark();
    this.onChange();
  }

  private mark(): void {
    for (const tab of this.element.children) tab.setAttribute("aria-selected", `${tab.textContent === this.current}`);
    this.panel.setAttribute("aria-labelledby", `tab-${this.current}`);
  }
}
