import type fc from "fast-check";
import type { Fault } from "../devnet/index.ts";
import type { Agent } from "./agent.ts";

/** What a run remembers of itself. */
export interface Model {
  payees: number;
  /** A request has arrived after it was given up, and the run ends with that. */
  over: boolean;
}

export type Command = fc.AsyncCommand<Model, Agent>;

export const command = (label: string, run: Command["run"]): Command => ({
  check: ({ over }) => !over,
  run,
  toString: () => label,
});

/** A fault may not fit the moment, such as a rollback with no earlier state. */
export const inject = ({ stage }: Agent, fault: Fault): Promise<boolean> =>
  stage.devnet.fault(fault).then(
    () => true,
    () => false,
  );

/** For a label: without the fields that are `null`. */
export const brief = (value: object): string => JSON.stringify(value, (_key, inner: unknown) => inner ?? undefined);
