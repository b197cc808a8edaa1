import type { AccountView, Check } from "../views.ts";
import { badge, el, numeral, type Child } from "./dom.ts";

/** What blocks comes first. */
const ORDER: Check["status"][] = ["failed", "missing", "waived", "attested", "verified"];

export const checkOf = ({ id, status, message }: Check): HTMLElement =>
  el("li", { class: "guard check" }, badge(status), el("code", {}, id), el("p", {}, message));

/** The checks that did not pass at the latest read, which come before all else. */
export function failedChecksOf({ checks, gate, step }: AccountView): Child[] {
  const latest = gate?.step === step ? gate.checks : checks;
  const failed = ORDER.slice(0, 2).flatMap((status) => latest.filter((check) => check.status === status));
  return failed.length === 0
    ? []
    : [el("h3", {}, "Checks that did not pass"), el("ul", { class: "failed-checks" }, ...failed.map(checkOf))];
}

function checksOf(title: string, checks: Check[], open: boolean): Child {
  const groups = ORDER.map((status) => checks.filter((check) => check.status === status));
  const tally = groups.flatMap((group) =>
    group[0] ? badge(group[0].status, `${group.length} ${group[0].status}`) : [],
  );
  const rows = groups.flat().map(checkOf);
  return (
    checks.length > 0 &&
    el(
      "details",
      { class: "move", ...(open && { open: "" }) },
      el("summary", {}, title, el("span", { class: "tally" }, ...tally)),
      el("ul", {}, ...rows),
    )
  );
}

const tableOf = (caption: string, rows: AccountView["assets"][number]["places"]): HTMLElement =>
  el(
    "table",
    {},
    el("caption", {}, caption),
    ...rows.map(([name, value, stale]) =>
      el(
        "tr",
        stale ? { class: "is-stale" } : {},
        el("th", { scope: "row" }, name, " ", !!stale && badge("caution", "Stale")),
        el("td", value === null || value === "0" ? { class: "muted" } : {}, value ?? "unknown"),
      ),
    ),
  );

/** The channel, as the latest read up to a step showed it. */
export function channelDetails(channel: AccountView | null): Child[] {
  if (!channel) {
    return [
      el("h2", {}, "Nothing read yet"),
      el("p", { class: "muted" }, "Step forward, to the first read of the wallet and the chains."),
    ];
  }
  const { state, step, id, assets, heights, checks, gate } = channel;
  const stale = assets.flatMap(({ places }) => places).find(([, , why]) => why)?.[2];
  return [
    el("h2", {}, state),
    el("p", { class: "muted" }, `As read at step ${numeral(step)}`, id !== null && el("code", { class: "block" }, id)),
    ...failedChecksOf(channel),
    el("h3", {}, "Commit height"),
    el(
      "div",
      { class: "heights" },
      ...heights.map(([source, height]) => el("p", { class: "muted" }, el("strong", {}, `${height ?? "–"}`), source)),
    ),
    el("h3", {}, "Where each asset is"),
    // Empty places are listed only for the first asset, sats, so that the checks stay in sight.
    ...assets.map(({ name, places }, index) =>
      tableOf(
        name,
        places.filter(([, amount]) => index === 0 || amount !== "0"),
      ),
    ),
    !!stale && el("p", { class: "warning small" }, `Stale: ${stale}`),
    el("h3", {}, "Safety checks"),
    gate?.step !== step && checksOf("The channel, at this read", checks, !gate),
    gate && checksOf(`The gate, at step ${numeral(gate.step)}`, gate.checks, true),
    !gate && checks.length === 0 && el("p", { class: "muted" }, "There is no ready channel to check."),
  ];
}
