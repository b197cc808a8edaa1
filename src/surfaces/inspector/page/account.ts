import type { Fold } from "../../../recording/fold.ts";
import type { BalancesView, ReportedStep, ReportView } from "../views.ts";
import { checkOf } from "./channel.ts";
import { badge, commandOf, copyButton, dateOf, el, factsOf, numeral, spanOf, type Child } from "./dom.ts";

const MARKS = {
  planned: ["", "Not begun"],
  working: ["…", "Under way"],
  done: ["✓", "Done"],
  stopped: ["✕", "Stopped"],
  unknown: ["?", "Not known"],
} as const;
/** The latest of an operation's events. All are under its timeline. */
const EVENTS_SHOWN = 8;

const card = (title: string, kind: string, ...body: Child[]): HTMLElement =>
  el(
    "section",
    { class: `card ${kind}`, "data-key": title, "aria-label": title },
    el("h2", { class: "label" }, title),
    ...body,
  );

const txidOf = (txid: string): HTMLElement =>
  el("div", { class: "txid" }, el("code", {}, txid), copyButton(txid, "the transaction's id"));

/** A sentence in which each of `commands` is set apart, with a button that copies it. */
function withCommands(text: string, commands: string[], lead?: HTMLElement): HTMLElement[] {
  const [first] = commands
    .map((command) => ({ command, at: text.indexOf(command) }))
    .filter(({ at }) => at >= 0)
    .sort((a, b) => a.at - b.at || b.command.length - a.command.length);
  const words = text.slice(0, first?.at).trim();
  const before = words || lead ? [el("p", {}, lead, lead && " ", words)] : [];
  if (!first) return before;
  const rest = text.slice(first.at + first.command.length).replace(/^[.,]/, "");
  return [...before, commandOf(first.command), ...withCommands(rest, commands)];
}

const stepOf = ({ description, progress, transactions, operationId, reason }: ReportedStep): HTMLElement =>
  el(
    "li",
    { class: `planned-step ${progress}` },
    el("span", { class: "mark", role: "img", "aria-label": MARKS[progress][1] }, MARKS[progress][0]),
    el(
      "div",
      {},
      operationId === null
        ? el("strong", {}, description)
        : el("a", { href: `#/${operationId}` }, el("strong", {}, description)),
      reason !== null && el("p", {}, reason),
      ...transactions.flatMap(({ role, depth, txid }) => [
        el("p", { class: "muted" }, depth ? `${role}: ${depth}` : role),
        txid !== null && txidOf(txid),
      ]),
    ),
  );

function balancesOf({ rows, basis }: BalancesView): Child {
  const hasEnds = rows.some(({ before, after }) => (before ?? after) !== null);
  const columns = hasEnds ? (["before", "change", "after"] as const) : (["change"] as const);
  const head = columns.map((name) => el("th", { scope: "col" }, name));
  const body = rows.map((row) =>
    el(
      "tr",
      row.stale === null ? {} : { class: "is-stale" },
      el(
        "th",
        { scope: "row" },
        row.place,
        " ",
        el("span", { class: "muted" }, row.asset),
        " ",
        row.stale !== null && badge("caution", "Stale"),
      ),
      ...columns.map((name) =>
        el("td", { class: row[name] === null ? "muted" : name, "data-label": name }, row[name] ?? "not known"),
      ),
    ),
  );
  return (
    rows.length > 0 &&
    card(
      "Balances",
      "balances",
      el("table", {}, el("tr", { class: "head" }, el("td"), ...head), ...body),
      ...[...new Set(rows.flatMap(({ stale }) => stale ?? []))].map((why) =>
        el("p", { class: "warning small" }, `Stale: ${why}`),
      ),
      el("p", { class: "muted small" }, basis),
    )
  );
}

function eventsOf(id: string, folds: Fold[]): Child {
  const events = folds.filter(({ first, last, line }) => first === last && line.tone !== "quiet");
  // Trouble and decisions are kept before the reads between them.
  const notable = events.filter(({ line }) => line.tone !== "plain").slice(-EVENTS_SHOWN);
  const sparse = events.filter(
    (it, at) => it.line.description !== events[at - 1]?.line.description && !notable.includes(it),
  );
  const shown = [...notable, ...sparse.slice(Math.max(0, sparse.length - EVENTS_SHOWN + notable.length))].sort(
    (a, b) => a.first - b.first,
  );
  const start = folds[0]?.line.at ?? 0;
  return (
    shown.length > 0 &&
    card(
      "Latest events",
      "events",
      ...shown.map(({ first, line: { tone, event, description, at } }) =>
        el(
          "a",
          {
            href: `#/${id}/${first}`,
            class: `happening ${tone}`,
            "data-key": `${first}`,
            title: `Step ${numeral(first)}`,
          },
          el("span", { class: "muted when" }, `+${spanOf(at - start)}`),
          el("span", {}, tone === "plain" ? description : event),
        ),
      ),
    )
  );
}

/** An operation's report: what moved and what to do, then how. */
export function accountOf(view: ReportView, folds: Fold[]): Child[] {
  const {
    row,
    headline,
    status,
    stalledSince,
    steps,
    txIds,
    fees,
    balances,
    failedChecks,
    reasons,
    risks,
    next,
    commands,
  } = view;
  const isOver = row.outcome !== null && row.outcome !== "pending" && row.outcome !== "needs_operator";
  const verdict = el(
    "section",
    { class: `card callout verdict ${row.badge.tone}`, "data-key": "verdict" },
    el("h2", {}, headline),
    el("p", {}, status, stalledSince !== null && ` It has made no progress since ${dateOf(stalledSince)}.`),
    ...reasons.flatMap(([rule, message]) => withCommands(message, commands, el("code", { class: "rule" }, rule))),
    ...next.flatMap((line) => withCommands(line, commands, el("strong", {}, "Next:"))),
  );
  const left = [
    failedChecks.length > 0 && card("Checks that did not pass", "checks", el("ul", {}, ...failedChecks.map(checkOf))),
    risks.length > 0 &&
      card("Risks", "risks", el("ul", {}, ...risks.map((risk) => el("li", {}, ...withCommands(risk, commands))))),
    steps.length > 0 && card("Steps", "plan", el("ol", {}, ...steps.map(stepOf))),
    txIds.length > 0 && card("Transactions", "", ...txIds.map(txidOf)),
    balances && balancesOf(balances),
  ];
  const right = [
    (fees.previewed ?? fees.paid) !== null &&
      card(
        "Fees",
        "fees",
        factsOf([
          ["Previewed", fees.previewed && `up to ${fees.previewed}`],
          ["Paid", fees.paid],
        ]),
      ),
    card(
      "Details",
      "",
      factsOf([
        ...view.facts,
        ["Part of", row.planId !== null && el("a", { href: `#/${row.planId}` }, row.planId)],
        ["Started", dateOf(row.startedAt)],
        [isOver ? "Ended" : "Last step", dateOf(row.updatedAt)],
        ["Operation", el("code", {}, row.id)],
      ]),
      view.unrecorded !== null && el("p", { class: "muted" }, view.unrecorded),
    ),
    eventsOf(row.id, folds),
  ];
  const columns = [left, right].filter((cards) => cards.some(Boolean));
  return [verdict, el("div", { class: "halves" }, ...columns.map((cards) => el("div", { class: "stack" }, ...cards)))];
}
