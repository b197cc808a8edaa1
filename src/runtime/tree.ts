import type { StateValue } from "xstate";
import { z } from "zod";

/** A machine's snapshot with everything that it is waiting for. */
export interface Node {
  machine: string;
  version: string;
  value: StateValue;
  /** The state's own, so that a report needs no machine. */
  description: string;
  context: unknown;
  done: boolean;
  output?: unknown;
  /** By invoke id. A child machine is a node; anything else is an effect that the driver runs. */
  invokes: Record<string, { activation: number; src: string; input?: unknown; child?: Node }>;
  /** By event type. Deadlines are absolute, so they outlive a restart. */
  timers: Record<string, { activation: number; at: number }>;
}

export interface Tree {
  root: Node;
  /** Each invoke and timer gets the next number, so a result can answer only the one that asked. */
  activations: number;
}

const stateValueSchema: z.ZodType<StateValue> = z.lazy(() =>
  z.union([z.string(), z.record(z.string(), stateValueSchema)]),
);
const nodeSchema: z.ZodType<Node> = z.object({
  machine: z.string(),
  version: z.string(),
  value: stateValueSchema,
  description: z.string(),
  context: z.unknown(),
  done: z.boolean(),
  output: z.unknown().optional(),
  invokes: z.record(
    z.string(),
    z.object({
      activation: z.int(),
      src: z.string(),
      input: z.unknown().optional(),
      child: z.lazy(() => nodeSchema).optional(),
    }),
  ),
  timers: z.record(z.string(), z.object({ activation: z.int(), at: z.number() })),
});
export const treeSchema: z.ZodType<Tree> = z.object({ root: nodeSchema, activations: z.int() });

/** What advances a run: an effect's result, a timer, or an event from outside. A recording stores it as `stimulus`. */
export const runInputSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("done"), activation: z.int(), output: z.unknown().optional() }),
  z.object({ type: z.literal("error"), activation: z.int(), error: z.string() }),
  z.object({ type: z.literal("timer"), activation: z.int() }),
  z.object({ type: z.literal("event"), event: z.looseObject({ type: z.string() }) }),
]);
export type RunInput = z.infer<typeof runInputSchema>;

/** The error of a send whose driver stopped while it ran. */
export const INTERRUPTED = "interrupted";

export const nodesOf = (node: Node): Node[] => [
  node,
  ...Object.values(node.invokes).flatMap(({ child }) => (child ? nodesOf(child) : [])),
];

export interface Awaited {
  effects: { activation: number; src: string; input?: unknown }[];
  timers: { activation: number; at: number }[];
}

export function awaitedBy(tree: Tree): Awaited {
  const nodes = nodesOf(tree.root);
  return {
    effects: nodes.flatMap((node) => Object.values(node.invokes).filter((invoke) => !invoke.child)),
    timers: nodes.flatMap((node) => Object.values(node.timers)),
  };
}

/** A run that awaits nothing is offered the event `RECHECK` this often. */
export const RECHECK_MS = 3_600_000;

/** Only an outside event can move such a tree. */
export function awaitsNothing(tree: Tree): boolean {
  const { effects, timers } = awaitedBy(tree);
  return effects.length + timers.length === 0;
}

/** The name of the innermost state. Of parallel regions, it takes the first. */
export const leafOf = (value: StateValue): string =>
  typeof value === "string" ? value : leafOf(Object.values(value)[0] ?? "");
