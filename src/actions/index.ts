import type { StpAction } from "./define.ts";
import { enter, exit } from "./goals.ts";
import { operations } from "./operations.ts";
import { reads } from "./reads.ts";

export const ACTIONS: StpAction[] = [enter, exit, ...operations, ...reads];
