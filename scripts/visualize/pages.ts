import { instance } from "@viz-js/viz";
import type { AnyStateMachine } from "xstate";
import { chartOf, flatten, type Chart } from "./chart.ts";
import { dotOf } from "./dot.ts";

const link = (id: string): string => `[${id}](${id}.svg)`;

function indexOf(charts: Chart[]): string {
  const rows = charts.map(({ id, root }) => {
    const children = new Set(flatten(root).flatMap(({ invokes }) => invokes.flatMap(({ machine }) => machine ?? [])));
    return `| ${link(id)} | ${root.description} | ${[...children].map(link).join(", ")} |`;
  });
  return [
    "# Statecharts",
    "",
    "`npm run visualize` draws these from `machines/`. `npm run visualize -- --check` fails when they are out of date.",
    "",
    "| Machine | What it does | Invokes |",
    "|---|---|---|",
    ...rows,
    "",
    "An arrow's label is its trigger, then its guard in brackets. `done` and `error` are the results of what the state",
    "invokes, and `after` names a delay. Numbered guards are tried in order, and `else` is taken when none holds.",
    "",
  ].join("\n");
}

/** Drops the prologue, which names Graphviz's version, and lists fonts as wide as the one that the text was fitted to. */
const portable = (svg: string): string =>
  svg
    .slice(svg.indexOf("<svg"))
    .replace(/font-family="[^"]*"/g, 'font-family="Helvetica,Arial,Liberation Sans,sans-serif"');

/** The text of every file in `visualizations/`, by name. */
export async function pagesOf(machines: AnyStateMachine[]): Promise<Map<string, string>> {
  const viz = await instance();
  const charts = machines.map(chartOf);
  const draw = (chart: Chart): string => portable(viz.renderString(dotOf(chart), { format: "svg" }));
  return new Map([...charts.map((chart) => [`${chart.id}.svg`, draw(chart)] as const), ["README.md", indexOf(charts)]]);
}
