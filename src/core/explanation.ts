import type { ReplayedStep } from "../runtime/replayed-step.ts";
import type { Taken } from "../runtime/taken.ts";
import type { Tree } from "../runtime/tree.ts";

export type Fact = [name: string, value: string];

/** What happened in one recorded step. */
export interface Happening {
  event: string;
  /** `quiet` is a poll that changed nothing. */
  tone: "plain" | "quiet" | "trouble" | "person";
}

export interface CheckView {
  id: string;
  status: "verified" | "attested" | "waived" | "missing" | "failed";
  message: string;
}

/** Where an account's assets were at one read, and how safe it was. Recorded steps count from 1. */
export interface AccountView {
  /** The recorded step of that read. */
  step: number;
  state: string;
  id: string | null;
  /** An amount is `null` where that source could not be read. `stale` says why one is out of date. */
  assets: { name: string; places: [place: string, amount: string | null, stale?: string][] }[];
  heights: [source: string, height: number | null][];
  checks: CheckView[];
  /** The checks before the latest send. */
  gate: { step: number; checks: CheckView[] } | null;
}

/** How a pack puts its operations into words, for replay and the inspector. Each part is optional, and pure. */
export interface Explanation {
  /** JSON that is recorded with each step. Replay fails where it differs. */
  verdicts?(tree: Tree): unknown;
  /**
   * As much of the plan as `report` needs, from the input of the machine with this id. A recording holds only that
   * input, since a plan may hold secrets. By default it is the input's `plan`, or else the input.
   */
  planIn?(input: never, machine: string): unknown;
  /** For a step that took an effect's result. */
  event?(step: ReplayedStep): Happening | undefined;
  /** What a step brought, in brief. */
  facts?(step: ReplayedStep): Fact[] | undefined;
  /** Why a guard held, or did not, on the way to a transition. */
  guard?(name: string, holds: boolean, taken: Taken): string | undefined;
  /** The account as it stood after these steps. */
  account?(steps: ReplayedStep[]): AccountView | null;
  /** The ids of child machines that every operation shares, whose states say less than the state that invokes them. */
  phases?: string[];
}
