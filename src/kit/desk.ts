import type { Refusal } from "../errors.ts";
import type { Clock } from "../runtime/clock.ts";
import type { Store } from "../store/store.ts";
import type { Action, Standing } from "./action.ts";
import type { Signing } from "./receipts.ts";

/** The policy as it stands now. */
export interface Mandate {
  digest: string;
  intentTtlMs: number;
  /** Refusals that apply to any operation. */
  refusals: Refusal[];
  /** Why a person must approve any operation. */
  approval: string[];
}

/** What the kit works with. `Context` is handed to the actions unopened. */
export interface Desk<Context = unknown, Report extends Standing = Standing> {
  actions: Action<Context, Report>[];
  context: Context;
  /** The chain's name in receipts. */
  chain: string;
  store: Store;
  clock: Clock;
  mandate(): Mandate;
}

export const signingOf = (desk: Pick<Desk, "chain" | "clock" | "mandate">): Signing => ({
  chain: desk.chain,
  policyDigest: desk.mandate().digest,
  at: desk.clock.now(),
});
