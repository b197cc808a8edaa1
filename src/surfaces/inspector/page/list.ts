import type { ListView, Row } from "../views.ts";
import { ask, poll, showSource } from "./client.ts";
import { badgeOf, button, dateOf, el, fill, notice, numeral, patch, setText, spanOf, type Child } from "./dom.ts";
import { overviewOf } from "./overview.ts";

const PAGE = 100;
const OUTCOMES = {
  "": "Any outcome",
  confirmed: "Confirmed",
  pending: "Unfinished",
  needs_operator: "Needs a person",
  blocked: "Blocked",
  failed: "Failed",
};

/** Where the reader was, for when they come back from an operation. */
const place = { query: "", limit: PAGE, scrollTop: 0, opened: "" };

export const listAddress = (): string => `#/${place.query && `?${place.query}`}`;

function rowOf(row: Row): HTMLElement {
  const { id, summary, status, memo, planId, startedAt, updatedAt } = row;
  const link = el(
    "a",
    { class: "operation-row", href: `#/${id}`, "data-key": id },
    badgeOf(row),
    el(
      "span",
      { class: "gist" },
      el("strong", {}, summary),
      el(
        "span",
        { class: "muted" },
        [memo && `“${memo}”`, planId && "Part of a plan", status].filter(Boolean).join(" · "),
      ),
    ),
    el(
      "span",
      { class: "muted aside" },
      el("span", {}, `${dateOf(startedAt)} · ${spanOf(updatedAt - startedAt)}`),
      el("code", {}, id),
    ),
  );
  link.onclick = () => void (place.opened = id);
  return link;
}

function emptyOf({ file, incomplete }: ListView): Child {
  if (incomplete) return null;
  if (place.query)
    return notice("No operation matches", el("p", {}, "Every word must be found. An amount must be the whole amount."));
  if (file !== null) return notice("This recording has no operations");
  return notice(
    "No operations yet",
    el("p", {}, "Each one appears here as it starts, from any process that uses this store. On the devnet, try:"),
    el("pre", {}, "stp run stp.enter --asset sats --amount 25000 --unlock"),
    el("p", { class: "muted" }, "Expected some? Run stp inspect in the agent's folder, with the same STP_DIR."),
  );
}

export function showList(main: Element, query: URLSearchParams, signal: AbortSignal): Promise<void> {
  const search = el("input", {
    ...{ type: "search", "aria-label": "Search", maxlength: "500", value: query.get("search") ?? "" },
    placeholder: "Amount, recipient, transaction or memo",
  });
  const options = Object.entries(OUTCOMES).map(([value, text]) =>
    el("option", { value, ...(value === query.get("outcome") && { selected: "" }) }, text),
  );
  const outcome = el("select", { "aria-label": "Outcome" }, ...options);
  const [header, above] = [el("header", { class: "bar" }), el("div", { class: "stack" })];
  const count = el("span", { class: "muted", role: "status" });
  const rows = el("nav", { class: "operations", "aria-label": "Operations" });
  const filters = el(
    "div",
    { class: "filters", role: "search" },
    el("h2", { class: "label" }, "Operations"),
    count,
    search,
    outcome,
  );
  const sheet = el("div", { class: "sheet" }, above, filters, rows);
  const wake = new EventTarget();
  let total: number | null = null;

  function filter(): void {
    const given = Object.entries({ search: search.value.trim(), outcome: outcome.value }).filter(([, value]) => value);
    const wanted = new URLSearchParams(given).toString();
    if (wanted === place.query) return;
    Object.assign(place, { query: wanted, limit: PAGE, scrollTop: 0, opened: "" });
    total = null;
    history.replaceState(null, "", listAddress());
    wake.dispatchEvent(new Event("wake"));
  }
  filter();
  filters.addEventListener("input", filter);
  sheet.addEventListener("scroll", () => (place.scrollTop = sheet.scrollTop));

  function showOlder(): void {
    place.limit += PAGE;
    wake.dispatchEvent(new Event("wake"));
  }

  function draw(view: ListView): void {
    const { file, operations, stately, overview, incomplete } = view;
    const older = view.total - operations.length;
    showSource(view);
    patch(
      header,
      el("h1", {}, "STP inspector"),
      el("span", { class: "muted grow" }, file === null ? "Live from the store · read-only" : ""),
      stately !== null && el("a", { href: "#/stately" }, "Open in Stately"),
    );
    patch(above, ...(overview ? overviewOf(overview) : []));
    setText(count, `${numeral(view.total)}${place.query ? " found" : ""}${incomplete ? " · replaying…" : ""}`);
    patch(
      rows,
      ...operations.map(rowOf),
      view.total === 0 && emptyOf(view),
      older > 0 && button(`Show older (${numeral(older)} more)`, showOlder),
    );
    if (sheet.isConnected) return;
    fill(main, header, sheet);
    sheet.scrollTop = place.scrollTop;
    rows.querySelector<HTMLElement>(`[data-key="${place.opened}"]`)?.focus({ preventScroll: true });
  }

  return poll(
    signal,
    async () => {
      const asked = place.query;
      const view = await ask<ListView>(`operations?limit=${place.limit}&${asked}`, signal);
      if (asked !== place.query) return "more";
      // A new operation must not push the last row, which the reader may be at, out of the list.
      const added = view.total - (total ?? view.total);
      total = view.total;
      if (added > 0 && view.total > place.limit && sheet.scrollTop > 0) {
        place.limit += added;
        return "more";
      }
      draw(view);
      return view.incomplete ? "more" : view.file === null ? "soon" : "later";
    },
    wake,
  );
}
