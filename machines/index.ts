import type { AnyStateMachine } from "xstate";
import { OPERATIONS } from "./operations/index.ts";
import { gate } from "./steps/gate.ts";
import { tracking } from "./steps/tracking.ts";
import { unknownResult } from "./steps/unknown-result.ts";
import { enter } from "./workflows/enter.ts";
import { exit } from "./workflows/exit.ts";

export { withEffects, type Effects } from "./effects.ts";

/** Every machine, by its id. */
export const machines: Record<string, AnyStateMachine> = Object.fromEntries(
  [enter, exit, ...Object.values(OPERATIONS), gate, unknownResult, tracking].map((machine) => [machine.id, machine]),
);
