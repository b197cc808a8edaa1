import type { AnyStateMachine } from "xstate";
import { chartOf, flatten, UNNAMED_GUARD, type Chart } from "../../src/surfaces/inspector/chart/chart.ts";
import { ANNOTATED_UNLOCK } from "./annotated-unlock.ts";
import { checkTable } from "./check-table.ts";
import { definitionOf } from "./definition.ts";
import { drawMachine } from "../../src/surfaces/inspector/chart/draw.ts";

const link = (id: string): string => `[${id}](${id}.svg)`;

const childrenOf = ({ root }: Chart): string[] => [
  ...new Set(flatten(root).flatMap(({ invokes }) => invokes.flatMap(({ machine }) => machine ?? []))),
];

function section(title: string, lead: string, charts: Chart[], invokes: boolean): string[] {
  const row = (chart: Chart): string[] => [
    link(chart.id),
    chart.root.description,
    ...(invokes ? [childrenOf(chart).map(link).join(", ")] : []),
    `[import](${chart.id}.machine.js)`,
  ];
  const head = ["Chart", "What it does", ...(invokes ? ["Invokes"] : []), "Stately"];
  const rows = [head, head.map(() => "---"), ...charts.map(row)];
  return [`## ${title}`, "", lead, "", ...rows.map((cells) => `| ${cells.join(" | ")} |`), ""];
}

function indexOf(charts: Chart[], signing: Chart[]): string {
  const operations = charts.filter((chart) => childrenOf(chart).includes("gate"));
  const phases = charts.filter(({ id }) => operations.some((chart) => childrenOf(chart).includes(id)));
  const others = charts.filter((chart) => !operations.includes(chart) && !phases.includes(chart));
  const workflows = others.filter((chart) => childrenOf(chart).length > 0);
  return [
    "# Statecharts",
    "",
    ...ANNOTATED_UNLOCK,
    "## Reading a chart",
    "",
    "`npm run visualize` draws these from `machines/`. `npm run visualize -- --check` fails when they are out of date.",
    "",
    "An arrow's label is its trigger, then its guard in brackets. `done` and `error` are the results of what the state",
    "invokes, and `after` names a delay. Numbered guards are tried in order, and `else` is taken when none holds.",
    "",
    "To edit a machine in [Stately's editor](https://stately.ai/editor), paste its `import` file into Import. It has",
    "the states and the names of the guards, actors and actions, and none of their code.",
    "",
    ...section(
      "Workflows",
      "A workflow runs its plan one step at a time. The plan is made at `prepare`, by `machines/stp/rules/plans/`, and the `nextStepIs` guards only follow it.",
      workflows,
      true,
    ),
    "![The exit workflow](exit.svg)",
    "",
    ...section(
      "Steps",
      "Each is one of the specification's channel operations. It passes the gate, sends once, and follows its own transactions.",
      operations,
      false,
    ),
    ...section("Phases", "Every step invokes these.", phases, false),
    ...section(
      "Protection",
      "What these do may be repeated safely.",
      others.filter((it) => !workflows.includes(it)),
      false,
    ),
    ...section(
      "EVM, Solana, x402 and payments",
      "Every transaction that the engine sends on an EVM chain or on Solana goes through `transaction`. `payments` starts one operation for each payment of a list, on any chain.",
      signing,
      true,
    ),
  ].join("\n");
}

/** The inspector draws any machine, but ours must be auditable from their charts alone. */
function requireReadable({ root, transitions }: Chart): void {
  const undescribed = flatten(root).find(({ description }) => !description);
  if (undescribed) throw new Error(`${undescribed.id} needs a description.`);
  const unnamed = transitions.find(({ guard }) => guard === UNNAMED_GUARD);
  if (unnamed) throw new Error(`${unnamed.from} has a guard with no name, which a diagram cannot show.`);
}

/** The text of every file in `visualizations/`, by name. */
export async function pagesOf(stp: AnyStateMachine[], signing: AnyStateMachine[]): Promise<Map<string, string>> {
  const machines = [...stp, ...signing];
  machines.map(chartOf).forEach(requireReadable);
  const drawings = await Promise.all(machines.map(async (it) => [`${it.id}.svg`, await drawMachine(it)] as const));
  return new Map([
    ...drawings,
    ...machines.map((machine) => [`${machine.id}.machine.js`, definitionOf(machine)] as const),
    ["checks.md", checkTable()],
    ["README.md", indexOf(stp.map(chartOf), signing.map(chartOf))],
  ]);
}
