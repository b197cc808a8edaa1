import type { AnyStateMachine } from "xstate";

/** These are code, which the editor has no use for. */
const CODE = ["context", "input", "output"];

/** The machine as a `createMachine` call on plain data, which is what Stately's editor imports. */
export function definitionOf(machine: AnyStateMachine): string {
  const config = JSON.stringify(machine.config, (key, value: unknown) => {
    if (CODE.includes(key)) return undefined;
    // An inline action has only its kind for a name.
    return typeof value === "function" ? { type: value.name } : value;
  });
  return `import { createMachine } from "xstate";\n\nexport const machine = createMachine(${config});\n`;
}
