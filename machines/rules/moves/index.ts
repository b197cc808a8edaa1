import type { MoveKind } from "../../model/move.ts";
import { close } from "./close.ts";
import { lockWithExpand } from "./lock-with-expand.ts";
import { lock } from "./lock.ts";
import { open } from "./open.ts";
import type { MoveRules } from "./shape.ts";
import { splicingIn } from "./splicing-in.ts";
import { splicingOut } from "./splicing-out.ts";
import { unlock } from "./unlock.ts";

export const MOVES: Record<MoveKind, MoveRules> = {
  open,
  splicing_in: splicingIn,
  splicing_out: splicingOut,
  unlock,
  lock,
  lock_with_expand: lockWithExpand,
  close,
};
