import type { MoveKind } from "../model/move.ts";
import { close } from "./close.ts";
import { lockWithExpand } from "./lock-with-expand.ts";
import { lock } from "./lock.ts";
import { open } from "./open.ts";
import type { OperationMachine } from "./operation.ts";
import { splicingIn } from "./splicing-in.ts";
import { splicingOut } from "./splicing-out.ts";
import { unlock } from "./unlock.ts";

export const OPERATIONS: Record<MoveKind, OperationMachine> = {
  open,
  splicing_in: splicingIn,
  splicing_out: splicingOut,
  unlock,
  lock,
  lock_with_expand: lockWithExpand,
  close,
};
