import type { Row } from "../views.ts";

export type Child = Node | string | false | null | undefined;

const nodesOf = (children: Child[]): Node[] =>
  children.flatMap((child) => (!child ? [] : typeof child === "string" ? document.createTextNode(child) : child));

/** Every element is made here, and a string only ever becomes a text node. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  fill(element, ...children);
  return element;
}

export const fill = (parent: Element, ...children: Child[]): void => parent.replaceChildren(...nodesOf(children));

const keyOf = (node: Node): string => `${node.nodeName} ${(node instanceof HTMLElement && node.dataset.key) || ""}`;

function update(old: Node, wanted: Node): void {
  if (!(old instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return;
  }
  // Whether a <details> is open is the reader's choice.
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  old.onclick = wanted.onclick;
  patch(old, ...wanted.childNodes);
}

/** `fill` that keeps each node that is still wanted, and so the focus, the selection and the scroll. `data-key` names one. */
export function patch(parent: Element, ...children: Child[]): void {
  const spare = new Map<string, ChildNode[]>();
  for (const node of parent.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  const nodes = nodesOf(children).map((wanted) => {
    const old = spare.get(keyOf(wanted))?.shift();
    if (old && old !== wanted) update(old, wanted);
    return old ?? wanted;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

export function button(
  label: string,
  press: (element: HTMLElement) => void,
  attributes: Record<string, string> = {},
): HTMLButtonElement {
  const element = el("button", { type: "button", ...attributes }, label);
  element.onclick = ({ currentTarget }) => press(currentTarget as HTMLElement);
  return element;
}

const COPIED_MS = 1500;

/** The text is the element before it, which is selected if the clipboard refuses. */
export const copyButton = (text: string, what: string): HTMLElement =>
  button(
    "Copy",
    (element) => {
      const say = (words: string): void => {
        const note = el("p", { class: "toast", role: "status" }, words);
        document.body.append(note);
        setTimeout(() => note.remove(), COPIED_MS);
      };
      navigator.clipboard.writeText(text).then(
        () => say("Copied"),
        () => {
          getSelection()?.selectAllChildren(element.previousElementSibling ?? element);
          say("The browser did not allow it. The text is selected.");
        },
      );
    },
    { class: "copy", "aria-label": `Copy ${what}` },
  );

export const commandOf = (command: string): HTMLElement =>
  el("div", { class: "command", "data-key": command }, el("code", {}, command), copyButton(command, command));

export const notice = (title: string, ...body: Child[]): HTMLElement =>
  el("section", { class: "notice" }, el("h2", {}, title), ...body);

export const badge = (kind: string, text = kind): HTMLElement => el("span", { class: `badge ${kind}` }, text);

export const badgeOf = ({ badge: { tone, text } }: Row): HTMLElement => badge(tone, text);

export const isUnfinished = ({ outcome }: Row): boolean => outcome === "pending" || outcome === "needs_operator";

export const factsOf = (facts: [name: string, value: Child][]): HTMLElement =>
  el("dl", {}, ...facts.flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])));

export const dateOf = (at: number | string): string =>
  new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
export const numeral = (count: number): string => count.toLocaleString("en");

export function spanOf(ms: number): string {
  const units = [
    ["d", 86_400_000],
    ["h", 3_600_000],
    ["min", 60_000],
  ] as const;
  const [unit, size] = units.find(([, length]) => ms >= 2 * length) ?? ["s", 1000];
  return `${Math.round((10 * ms) / size) / 10} ${unit}`;
}
