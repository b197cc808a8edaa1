import type { OverviewView } from "../views.ts";
import { badge, commandOf, dateOf, el, factsOf, type Child } from "./dom.ts";

/** Anyone can send a wallet tokens, so a place may hold a great many. */
const ASSETS_SHOWN = 4;

function holdingOf({ place, address, amounts, readAt, stale }: OverviewView["balances"][number]): HTMLElement {
  const lines = amounts.map(([asset, amount]) => el("p", { class: "amount" }, el("strong", {}, amount), ` ${asset}`));
  const rest = lines.splice(ASSETS_SHOWN);
  return el(
    "div",
    { class: `card holding ${stale ? "is-stale" : ""}`, "data-key": `${place} ${address}` },
    el("h3", { title: address }, place, stale !== null && badge("caution", "Stale")),
    ...(lines.length > 0 ? lines : [el("p", { class: "amount muted" }, "Nothing")]),
    rest.length > 0 && el("details", {}, el("summary", {}, `${rest.length} more`), ...rest),
    el("p", { class: "muted small" }, stale ?? (readAt && `Read ${dateOf(readAt)}`)),
  );
}

/** What needs a person comes first. */
export const overviewOf = ({ alarms, approvals, balances }: OverviewView): Child[] => [
  ...alarms.map(({ subject, state, since, problems }) =>
    el(
      "section",
      { class: "card callout bad alarm", "data-key": `alarm ${subject}` },
      el("h2", {}, `Alarm: ${state}`),
      el("p", {}, problems[0]),
      problems.length > 1 &&
        el(
          "details",
          {},
          el("summary", {}, `${problems.length - 1} more`),
          ...problems.slice(1).map((it) => el("p", {}, it)),
        ),
      el("p", { class: "muted small" }, `${subject} · since ${dateOf(since)}`),
    ),
  ),
  approvals.length > 0 &&
    el(
      "section",
      { class: "card callout caution approvals", "data-key": "approvals" },
      el("h2", {}, `Waiting for approval (${approvals.length})`),
      ...approvals.map(({ summary, terms, expiresAt }, index) =>
        el(
          "details",
          { "data-key": `${expiresAt} ${summary}`, ...(index === 0 && { open: "" }) },
          el("summary", {}, summary),
          factsOf([...terms, ["Expires", dateOf(expiresAt)]]),
        ),
      ),
      commandOf("stp approvals"),
    ),
  balances.length > 0 &&
    el(
      "section",
      { "aria-label": "Balances", "data-key": "balances" },
      el("h2", { class: "label" }, "Balances"),
      el("div", { class: "holdings" }, ...balances.map(holdingOf)),
      el(
        "p",
        { class: "muted small" },
        "As last read, plus what has ended since. To read them now, run ",
        el("code", {}, "stp balance"),
        ".",
      ),
    ),
];
