import type { EventEmitter } from "node:events";
import { messageOf, redactingErrors } from "../common/errors.ts";
import { storeWithClock } from "../runtime/stored-clock.ts";
import type { Store } from "../store/store.ts";
import type { Configuration } from "./configuration.ts";
import type { EngineCore } from "./core.ts";
import { Alarms } from "./events/alarms.ts";
import { Webhook, webhookOf } from "./events/webhook.ts";
import { PAYMENTS_SEND } from "./intents.ts";
import { controlOf } from "./operation-control.ts";
import { Operations } from "./operations.ts";
import type { OperationControl, Pack } from "./pack.ts";
import { resolvedPolicySource } from "./policy/resolve.ts";
import { policySource } from "./policy/source.ts";
import { Registry } from "./registry.ts";
import { databaseOf, openAccountState } from "./state.ts";

/** An `EngineCore` whose store is open. `Engine` is its public facade. */
export interface OpenCore extends EngineCore {
  configuration: Configuration;
  operations: Operations;
  control: OperationControl;
  /** The engine's own, which it must close. */
  webhook: Webhook | undefined;
  /** Tells the engine's listeners of something that is no event of the outbox. */
  emit: (event: string, value: unknown) => void;
}

/** A listener is the user's code. One that throws must not end the process, which may be in the middle of a send. */
function emitSafely(events: EventEmitter, event: string, ...values: unknown[]): void {
  const warn = (error: unknown): void => process.emitWarning(`A listener for "${event}" threw: ${messageOf(error)}`);
  for (const listener of events.rawListeners(event) as ((...values: unknown[]) => unknown)[]) {
    try {
      Promise.resolve(listener.apply(events, values)).catch(warn);
    } catch (error) {
      warn(error);
    }
  }
}

/** Checks the packs and the policy, and opens the state. A store that was given is closed if any of that fails. `events` hears of progress, halts and what packs emit. */
export async function openCore(
  packsOf: () => readonly Pack[],
  configuration: Configuration,
  events: EventEmitter,
): Promise<OpenCore> {
  let { store }: { store?: Pick<Store, "close"> } = configuration;
  try {
    const registry = new Registry(packsOf());
    const { packs } = registry;
    const policyFile = policySource(configuration, packs);
    const movers = packs.filter(({ actions }) =>
      actions.some(({ id, kind }) => kind === "operation" && id !== PAYMENTS_SEND),
    );
    const policy = resolvedPolicySource(policyFile, {
      actions: registry.actions.map(({ id }) => id),
      packs: movers.map((pack) => pack.policy ?? {}),
    });
    const target = configuration.deliverer ? undefined : webhookOf(configuration);
    const database = await databaseOf(configuration);
    store ??= database;
    const owner = packs.find((pack) => pack.openState !== undefined);
    const state = await (owner?.openState?.(configuration, policyFile, database) ??
      openAccountState(configuration, policyFile, database));
    ({ store } = state);

    const contexts = new Map<Pack, Promise<unknown>>();
    const emit = (event: string, value: unknown): void => queueMicrotask(() => emitSafely(events, event, value));
    const core: EngineCore = {
      announce(event, value) {
        emit(event, value);
        webhook?.wake();
      },
      ...{ registry, policy, prices: configuration.prices, reporterOf: registry.reporterOf },
      clock: state.clock,
      store: await storeWithClock(state.store, state.clock),
      contextOf(pack) {
        const context = contexts.get(pack) ?? connect(pack);
        contexts.set(pack, context);
        return context;
      },
    };
    const own = target && new Webhook(target, core.store);
    const webhook = own ?? configuration.deliverer;
    const alarms = new Alarms(core, webhook);
    const operations = new Operations(core, configuration, {
      onProgress: (describe) => events.listenerCount("progress") > 0 && emitSafely(events, "progress", describe()),
      // Deferred, so that a halt while the engine opens reaches listeners that are added once it has.
      onHalt: (id, error) => void setImmediate(() => emitSafely(events, "halt", id, error)),
    });
    const control = controlOf(core, operations);
    const host = {
      ...{ configuration, policy: policyFile, store: core.store, clock: core.clock, operations: control },
      contextOf: (id: string) => packs.filter((pack) => pack.id === id).map((pack) => core.contextOf(pack))[0],
      emit,
      setAlarm: alarms.set.bind(alarms),
    };
    const open = { ...core, configuration, operations, control, webhook: own, emit };
    // The payments pack has no service of its own. It pays through the others, so it connects to the core.
    const connectionOf = (pack: Pack): unknown =>
      pack === owner ? state.connection : pack === registry.packOf(PAYMENTS_SEND) ? open : undefined;
    const connect = (pack: Pack): Promise<unknown> =>
      redactingErrors(() => pack.connect?.(host, connectionOf(pack))).catch((error: unknown) => {
        contexts.delete(pack);
        throw error;
      });
    await own?.start();
    return open;
  } catch (error) {
    await store?.close();
    throw error;
  }
}
