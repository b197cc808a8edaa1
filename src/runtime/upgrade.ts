import type { AnyStateMachine } from "xstate";
import { messageOf } from "../common/errors.ts";
import { activeStates, childMachine, whyUnrunnable } from "./machines.ts";
import type { Run } from "./tables.ts";
import type { Node } from "./tree.ts";

/** Gives a saved machine in the form that today's version of it expects, or the same object if it is in that form. */
export type Migrate = (saved: Node) => Node;

function migrateAll(saved: Node, migrate: Migrate): Node {
  let node = migrate(saved);
  for (const [id, invoke] of Object.entries(node.invokes)) {
    const child = invoke.child && migrateAll(invoke.child, migrate);
    if (child !== invoke.child) node = { ...node, invokes: { ...node.invokes, [id]: { ...invoke, child } } };
  }
  return node;
}

/** A state whose invoke or timer was not carried over would wait for ever, and one that was added would never run. */
function requireComplete(machine: AnyStateMachine, node: Node): void {
  if (node.done) return;
  machine.resolveState({ value: node.value, context: node.context });
  const states = activeStates(machine.root, node.value);
  const wanted = {
    invokes: states.flatMap(({ invoke }) => invoke.map(({ id }) => id)),
    timers: states.flatMap(({ after }) => (after as { eventType: string }[]).map(({ eventType }) => eventType)),
  };
  for (const key of ["invokes", "timers"] as const) {
    const [expected, found] = [[...new Set(wanted[key])].sort().join(), Object.keys(node[key]).sort().join()];
    if (expected !== found) throw new Error(`${machine.id} needs the ${key} [${expected}], and has [${found}]`);
  }
  for (const { src, child } of Object.values(node.invokes)) {
    const logic = childMachine(machine, src);
    if (logic && child) requireComplete(logic, child);
  }
}

/** A run as today's machines expect it, and why they cannot go on with it if so. Without `machines`, that is not checked. */
export function upgrade(
  run: Run,
  { machines, migrate }: { machines?: Record<string, AnyStateMachine>; migrate?: Migrate },
): { run: Run; obstacle: string | null } {
  try {
    const root = migrate ? migrateAll(run.tree.root, migrate) : run.tree.root;
    const upgraded = root === run.tree.root ? run : { ...run, tree: { ...run.tree, root } };
    const obstacle = machines && !root.done ? whyUnrunnable(machines, upgraded.tree) : null;
    const machine = machines?.[root.machine];
    if (!obstacle && machine && upgraded !== run) requireComplete(machine, root);
    return { run: upgraded, obstacle };
  } catch (error) {
    return {
      run,
      obstacle: `Migrating this operation failed (${messageOf(error)}). It is left as it is. Correct migrate.`,
    };
  }
}
