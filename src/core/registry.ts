import { fromPromise, type AnyActorLogic, type AnyStateMachine } from "xstate";
import { EngineError, plainText } from "../common/errors.ts";
import { childMachine } from "../runtime/machines.ts";
import { statesIn, unsupportedIn } from "../runtime/unsupported.ts";
import type { Action } from "./action.ts";
import { toolNameOf } from "./find-action.ts";
import type { Pack } from "./pack.ts";
import { isCoreKey } from "./policy/schema.ts";
import type { Reporter } from "./summary.ts";

export const ID_LENGTH_MAX = 40;
/** The tools that every engine has, whose names an action's tool must not take. */
const RESERVED_TOOLS = ["actions_search", "actions_describe"];

function misconfigured(message: string): never {
  throw new EngineError("not_configured", message);
}

function requireUnique(what: string, names: string[]): void {
  const taken = names.find((name, index) => names.indexOf(name) !== index);
  if (taken !== undefined) misconfigured(`Two ${what} are named "${plainText(taken)}". Rename yours.`);
}

/** XState works out an invoke's input only for an actor that it knows, though the runtime never starts that actor. */
function withStandIns(machine: AnyStateMachine, effects: string[]): AnyStateMachine {
  const invoked = statesIn(machine.root).flatMap(({ invoke }) => invoke.map(({ src }) => src));
  const added = invoked.flatMap((name): [string, AnyActorLogic][] => {
    if (typeof name !== "string") return [];
    const child = childMachine(machine, name);
    const provided = child && withStandIns(child, effects);
    if (provided) return provided === child ? [] : [[name, provided]];
    const lacking = effects.includes(name) && !(name in machine.implementations.actors);
    return lacking ? [[name, fromPromise(() => Promise.reject(new Error(name)))]] : [];
  });
  // Providing builds a machine anew, which is slow, so one that declares its effects is left as it is.
  return added.length > 0 ? machine.provide({ actors: Object.fromEntries(added) }) : machine;
}

function runnableMachines(pack: Pack): Record<string, AnyStateMachine> {
  const { id, machines = [] } = pack;
  const effects = Object.keys(pack.effects ?? {});
  requireUnique(
    `machines of ${id}`,
    machines.map((machine) => machine.id),
  );
  const entries = machines.map((machine): [string, AnyStateMachine] => {
    if (!machine.version)
      misconfigured(`The machine "${machine.id}" of ${id} needs an id and a version. Give it both.`);
    const runnable = withStandIns(machine, effects);
    const unsupported = unsupportedIn(runnable, effects);
    if (unsupported.length > 0) misconfigured(`The machine of ${id} cannot be run durably. ${unsupported.join(" ")}`);
    return [machine.id, runnable];
  });
  return Object.fromEntries(entries);
}

/** A worker opens an engine for each job, on the same packs. */
const checked = new WeakMap<Pack, Record<string, AnyStateMachine>>();

/** An engine's packs, checked, and indexed by action. It needs no store and no connection. */
export class Registry {
  readonly actions: Action[];

  constructor(readonly packs: readonly Pack[]) {
    if (packs.length === 0) misconfigured("The engine has no pack. Pass one in packs, or leave packs out for STP.");
    if (!packs.every((pack) => typeof pack === "object" && Array.isArray(pack.actions)))
      misconfigured(
        "Each of packs must be a pack, such as stp() or the result of definePack. Check that it is called.",
      );
    this.actions = packs.flatMap(({ actions }): readonly Action[] => actions);
    requireUnique("actions", [...RESERVED_TOOLS, ...this.actions.map(({ id }) => toolNameOf(id))]);
    requireUnique(
      "packs",
      packs.map(({ id }) => id),
    );
    for (const { id } of this.actions)
      if (!/^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)+$/.test(id) || id.length > ID_LENGTH_MAX)
        misconfigured(
          `The action "${plainText(id)}" needs an id of at most ${ID_LENGTH_MAX} characters, such as shop.pay.`,
        );
    // Packs may share a key only by sharing its schema. Otherwise one would replace the other's default and bounds.
    const keys = packs.flatMap(({ policy }) => Object.entries(policy?.keys ?? {}));
    const distinct = keys.filter(
      ([key, schema], at) => keys.findIndex((it) => it[0] === key && it[1] === schema) === at,
    );
    requireUnique(
      "policy keys",
      distinct.map(([key]) => key),
    );
    for (const pack of packs) {
      const taken = Object.keys(pack.policy?.keys ?? {}).find(isCoreKey);
      if (taken) misconfigured(`The policy key ${taken} of ${pack.id} is one of the engine's own. Rename it.`);
      this.machinesOf(pack);
    }
  }

  /** `undefined` for an action that another program has. */
  packOf(actionId: string): Pack | undefined {
    return this.packs.find(({ actions }) => actions.some(({ id }) => id === actionId));
  }

  /** By id. */
  machinesOf(pack: Pack | undefined): Record<string, AnyStateMachine> {
    if (!pack) return {};
    const machines = checked.get(pack) ?? runnableMachines(pack);
    checked.set(pack, machines);
    return machines;
  }

  reporterOf = (actionId: string): Reporter | undefined => {
    const [pack, action] = [this.packOf(actionId), this.actions.find(({ id }) => id === actionId)];
    return pack && action?.kind === "operation" ? { action, pack, machines: this.machinesOf(pack) } : undefined;
  };
}
