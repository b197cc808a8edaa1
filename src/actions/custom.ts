import { fromPromise, type AnyStateMachine, type StateValue } from "xstate";
import { z } from "zod";
import { unprovided } from "../../machines/effects.ts";
import { EngineError, messageOf, parseOrExplain, type Refusal } from "../errors.ts";
import type { Moved, Outcome } from "../kit/action.ts";
import { amountsSchema, refusalSchema } from "../kit/intents.ts";
import type { Amounts } from "../kit/mandate.ts";
import type { Effect } from "../runtime/driver.ts";
import type { StpAction } from "./define.ts";
import type { Preview } from "./itinerary.ts";
import { bareReport, isBuiltIn, type StpReport } from "./report.ts";

/** A user's own action. It gets the policy, approval, durability and receipts that the built-in ones have. */
export interface CustomAction<Input extends z.ZodObject = z.ZodObject> {
  /** Dotted lower-case words, such as `shop.pay`. */
  id: string;
  title: string;
  description: string;
  chain: string;
  /** The assets that it moves, as the policy's lists and caps name them. */
  assets: string[];
  input: Input;
  /** It gets `{ operationId, plan }` as its input. Its context must be JSON, and its actors must be named. */
  machine: AnyStateMachine;
  /** Its actors that may be repeated. */
  reads?: Record<string, (input: never) => Promise<unknown>>;
  /**
   * Its actors that move value. None is ever run twice. Each is done with `{ result }`, with `{ refused }` when the
   * policy stopped it, or with `{ unknown }` when it threw. After a crash in mid-call it raises an error instead.
   */
  sends: Record<string, (input: never) => Promise<unknown>>;
  /** Reads, and sends nothing. `amounts` are decimal strings by asset, fees included. */
  propose(input: z.output<Input>): Promise<{
    summary: string;
    plan: unknown;
    amounts: Amounts;
    recipients: string[];
    risks?: string[];
    refusals?: Refusal[];
  }>;
  /** `failed` must mean that nothing moved. */
  report(snapshot: { value: StateValue; context: never; done: boolean }): {
    outcome: Outcome;
    moved: Moved;
    txIds?: string[];
    refusals?: Refusal[];
  };
}

/** Types `propose`'s input from the schema. */
export const defineAction = <Input extends z.ZodObject>(action: CustomAction<Input>): CustomAction<Input> => action;

const proposalSchema = z.object({
  summary: z.string().min(1),
  plan: z.json(),
  amounts: amountsSchema,
  recipients: z.array(z.string()),
  risks: z.array(z.string()).default([]),
  refusals: z.array(refusalSchema).default([]),
});

/** A report with none of a channel's particulars. */
export function adopt(custom: CustomAction, network: StpReport["network"]): StpAction {
  const { id, title, description, input, chain, machine } = custom;
  if (!/^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)+$/.test(id) || id.length > 40 || isBuiltIn(id) || !machine.version) {
    throw new EngineError(
      "not_configured",
      `The action "${id}" needs an id of at most 40 characters such as shop.pay, outside stp. and wallet., and a machine with a version.`,
    );
  }
  return {
    kind: "operation",
    id,
    title,
    description,
    chain,
    featured: true,
    input: input.strict(),
    terms: (given) => Promise.resolve(z.record(z.string(), z.unknown()).parse(JSON.parse(JSON.stringify(given)))),
    async propose(terms) {
      const { summary, plan, amounts, recipients, risks, refusals } = parseOrExplain(
        proposalSchema,
        await custom.propose({ ...terms }),
        "error",
        `${id} proposed something that is not valid`,
      );
      const [name = "", amount = "0"] = Object.entries(amounts)[0] ?? [];
      const empty = {
        from: chain,
        channel_id: null,
        fee_rate: null,
        steps: [],
        fees_sats: "0",
        balances: null,
        waivers: [],
        checks: [],
      };
      const preview: Preview = { ...empty, network, asset: { name, amount }, to: recipients.join(", "), risks };
      return { summary, plan, refusals, preview, spending: { amounts, assets: Object.keys(amounts), recipients } };
    },
    launch: (plan, { operationId }) => ({ machine: machine.id, input: { operationId, plan } }),
    report({ tree: { root } }) {
      const {
        outcome,
        moved,
        txIds = [],
        refusals = [],
      } = custom.report({ value: root.value, context: root.context as never, done: root.done });
      return bareReport(
        { outcome, moved, txIds, refusals, waivers: [] },
        typeof root.value === "string" ? root.value : JSON.stringify(root.value),
        network,
      );
    },
  };
}

/** XState works out an invoke's input only for an actor that it knows, though the runtime never starts it. */
export function chartOf({ machine, reads, sends }: CustomAction): AnyStateMachine {
  const actors = Object.keys({ ...reads, ...sends }).map(
    (name) => [name, fromPromise(() => unprovided(name))] as const,
  );
  return machine.provide({ actors: Object.fromEntries(actors) });
}

export function effectsOf(
  { reads = {}, sends }: CustomAction,
  objections: (operationId: string) => Promise<Refusal[]>,
): [string, Effect][] {
  const sending = (send: (input: never) => Promise<unknown>): Effect => ({
    once: true,
    async run(input, _signal, operationId) {
      const refused = await objections(operationId);
      if (refused.length > 0) return { refused };
      try {
        return { result: await send(input as never) };
      } catch (error) {
        return { unknown: messageOf(error) };
      }
    },
  });
  return [
    ...Object.entries(reads).map(([name, read]): [string, Effect] => [
      name,
      { once: false, run: (input) => read(input as never) },
    ]),
    ...Object.entries(sends).map(([name, send]): [string, Effect] => [name, sending(send)]),
  ];
}
