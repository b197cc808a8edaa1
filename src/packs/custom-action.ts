import type { AnyStateMachine, StateValue } from "xstate";
import type { z } from "zod";
import type { Refusal } from "../common/errors.ts";
import {
  defineOperation,
  defineRead,
  type Action,
  type Moved,
  type OperationAction,
  type Outcome,
  type ReadAction,
} from "../core/action.ts";
import type { Pack } from "../core/pack.ts";
import type { Policy } from "../core/policy/schema.ts";

interface Described<Input extends z.ZodObject, Id extends string> {
  /** Dotted lower-case words, such as `shop.pay`. */
  id: Id;
  title: string;
  description: string;
  input: Input;
}

/** A user's own action that moves value: a pack with one action and one machine. */
export interface CustomAction<Input extends z.ZodObject = z.ZodObject, Id extends string = string> extends Described<
  Input,
  Id
> {
  chain: string;
  /** Whether its `sends` move real money, so that a person must approve each intent. By default the engine judges that. */
  live?: boolean;
  /** The assets that it moves, as the policy's lists and caps name them. */
  assets: string[];
  /** It gets `{ operationId, plan }` as its input. Its context must be JSON, which may hold a `bigint`. What cannot be saved is refused. */
  machine: AnyStateMachine;
  /** Its actors that may be repeated. One that throws raises an error, as `{ message }`. */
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
    amounts: Record<string, string | bigint>;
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

/** A user's own action that moves nothing. */
export interface CustomRead<
  Input extends z.ZodObject = z.ZodObject,
  Id extends string = string,
  Result = unknown,
> extends Described<Input, Id> {
  chain?: string;
  run(input: z.output<Input>): Promise<Result> | Result;
}

/** An action that joins one of the engine's packs, and so has its context, machines and policy. Importers make these. */
export interface PackAction<A extends Action = Action> {
  pack: string;
  action: A;
}

/** What `createEngine({ actions })` takes. */
export type OwnAction = CustomAction | CustomRead | PackAction;

interface CustomPreview {
  /** The first of its amounts. */
  asset: { name: string; amount: string };
  to: string;
}

/** The action that an engine has for a custom one. */
export type ActionOf<Custom> =
  Custom extends CustomRead<infer Input, infer Id, infer Result>
    ? ReadAction<Id, Input, Result>
    : Custom extends CustomAction<infer Input, infer Id>
      ? OperationAction<Id, Input, unknown, CustomPreview>
      : Custom extends PackAction<infer A>
        ? A
        : never;

/**
 * Types an action for `createEngine({ actions })`: one that moves value, or with `run` one that only reads.
 *
 * @example
 * ```ts
 * import { createEngine, defineAction } from "stp-engine";
 * import { z } from "zod";
 *
 * const price = defineAction({
 *   id: "shop.price",
 *   title: "Ask a price",
 *   description: "Says what an item costs.",
 *   input: z.object({ item: z.string() }),
 *   run: ({ item }) => ({ item, points: 3n }),
 * });
 * const engine = await createEngine({ actions: [price] });
 * const { points } = await engine.read("shop.price", { item: "tea" });
 * console.log(points * 2n);
 * ```
 */
export function defineAction<Input extends z.ZodObject, const Id extends string>(
  action: CustomAction<Input, Id>,
): CustomAction<Input, Id>;
export function defineAction<Input extends z.ZodObject, const Id extends string, Result>(
  action: CustomRead<Input, Id, Result>,
): CustomRead<Input, Id, Result>;
export function defineAction(action: CustomAction | CustomRead): CustomAction | CustomRead {
  return action;
}

/** The chain of the engine's wallet, whose network the engine has checked, and the locks of that wallet. */
export type WalletChain = (policy: Policy) => { chain: string; locks: string[] } | undefined;

const PUBLIC_CHAIN =
  /bitcoin|btc|satoshi|lightning|eth|evm|eip155|base|arbitrum|optimism|polygon|bnb|bsc|avalanche|sol|tron|mainnet|^\d+$/i;

/**
 * The engine checks which network its wallet is on. Any other chain is only a name, so it is taken for real unless it
 * names no public chain, the policy is for the devnet, and a daily cap bounds what a mistake could cost.
 */
function mayBeRealMoney(
  { chain, sends }: CustomAction,
  assets: string[],
  policy: Policy,
  walletChain?: string,
): boolean {
  if (Object.keys(sends).length === 0 || chain === walletChain) return false;
  const capped = assets.length > 0 && assets.every((asset) => Object.hasOwn(policy.max_per_day, asset));
  return PUBLIC_CHAIN.test(chain) || policy.network !== "devnet" || !capped;
}

function operationOf(custom: CustomAction, walletChain: WalletChain): Pack["actions"][number] {
  const { id, title, description, input, chain, machine } = custom;
  return defineOperation({
    ...{ id, title, description, input, featured: true },
    async propose(given: Record<string, unknown>, policy: () => Policy) {
      const { amounts, recipients, ...proposed } = await custom.propose(given);
      const wallet = walletChain(policy());
      const [[name, amount] = ["", "0"]] = Object.entries({ ...amounts });
      const { summary, plan, risks, refusals } = proposed;
      return {
        ...{ summary, plan, risks, refusals, spending: { amounts, recipients } },
        preview: { asset: { name, amount: String(amount) }, to: [recipients].flat().join(", ") },
        live: custom.live ?? mayBeRealMoney(custom, Object.keys({ ...amounts }), policy(), wallet?.chain),
        locks: chain === wallet?.chain ? wallet.locks : [chain],
      };
    },
    start: (plan, { operationId }) => ({ machine: machine.id, input: { operationId, plan } }),
    report({ value, context, done }) {
      const { outcome, moved, txIds, refusals } = custom.report({ value, context: context as never, done });
      return { outcome, moved, txIds, refusals };
    },
  });
}

export function packOfAction(custom: CustomAction | CustomRead, walletChain: WalletChain): Pack {
  const { id, title, description, input, chain } = custom;
  const chains = chain === undefined ? [] : [chain];
  if ("run" in custom)
    return {
      id,
      chains,
      actions: [defineRead({ id, title, description, input, featured: true, run: (given) => custom.run(given) })],
    };
  const effects = (kind: "read" | "send", named: CustomAction["sends"] = {}): Pack["effects"] =>
    Object.fromEntries(Object.entries(named).map(([name, run]) => [name, { kind, run: (given: never) => run(given) }]));
  return {
    id,
    chains,
    connect: ({ policy }) => policy,
    actions: [operationOf(custom, walletChain)],
    machines: [custom.machine],
    effects: { ...effects("read", custom.reads), ...effects("send", custom.sends) },
    policy: {
      assets: custom.assets,
      isLive: (policy, { assets }) => custom.live ?? mayBeRealMoney(custom, assets, policy, walletChain(policy)?.chain),
    },
  };
}
