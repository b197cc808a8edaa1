import { instance } from "@viz-js/viz";
import type { AnyStateMachine } from "xstate";
import { childMachine } from "../../../runtime/machines.ts";
import { chartOf } from "./chart.ts";
import { dotOf } from "./dot.ts";

/** Drops Graphviz's version and inner names, and lists fonts as wide as the one that the text was fitted to. */
const portable = (svg: string): string =>
  svg
    .slice(svg.indexOf("<svg"))
    .replace(/^(<!--.*-->|<title>.*<\/title>)\n/gm, "")
    .replace(/font-family="[^"]*"/g, 'font-family="Helvetica,Arial,Liberation Sans,sans-serif"');

let graphviz: ReturnType<typeof instance> | undefined;

/** A machine's statechart, as the text of an SVG. */
export async function drawMachine(machine: AnyStateMachine): Promise<string> {
  const viz = await (graphviz ??= instance());
  return portable(viz.renderString(dotOf(chartOf(machine)), { format: "svg" }));
}

/** The machine with this id, among these and those that they invoke. */
export function machineAmong(machines: AnyStateMachine[], id: string): AnyStateMachine | undefined {
  if (machines.length === 0) return undefined;
  const children = machines.flatMap((it) =>
    Object.keys(it.implementations.actors).flatMap((name) => childMachine(it, name) ?? []),
  );
  return machines.find((machine) => machine.id === id) ?? machineAmong([...new Set(children)], id);
}
