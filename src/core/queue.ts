import { setTimeout } from "node:timers/promises";
import { EngineError, refused, type Refusal } from "../common/errors.ts";
import { isRejected } from "./approvals.ts";
import { startedBy } from "./idempotency.ts";
import { loadIntent, type IntentRecord } from "./intents.ts";
import { busyRefusals, holdersOf, locksOf } from "./locks.ts";
import type { OpenCore } from "./open.ts";

/** How often a lock is looked at while its holder goes on, or is driven by another process. */
const POLL_MS = 100;

const isBusy = (error: unknown): error is EngineError & { refusals: Refusal[] } =>
  error instanceof EngineError && !!error.refusals?.every(({ retryable }) => retryable);

/** The calls of one engine that wait their turn for a lock, in the order in which they came. */
export class LockQueue {
  private readonly line: { locks: string[]; left: Promise<unknown> }[] = [];

  constructor(private readonly core: OpenCore) {}

  /** Starts an intent once its locks are free. If `stop` aborts first, nothing starts and the busy refusal is thrown. */
  async start(intentId: string, stop: AbortSignal, stopped: Promise<null>, cancel?: AbortSignal): Promise<string> {
    const intent = await this.core.store.transact((tx) => loadIntent(tx, intentId));
    const locks = locksOf(intent);
    const ahead = this.line.filter((it) => it.locks.some((lock) => locks.includes(lock))).map(({ left }) => left);
    const turn = Promise.race([Promise.allSettled(ahead), stopped]);
    const place = { locks, left: this.takeTurn(intent, turn, ahead.length > 0, stop, cancel) };
    this.line.push(place);
    return place.left.finally(() => this.line.splice(this.line.indexOf(place), 1));
  }

  private async takeTurn(
    intent: IntentRecord,
    turn: Promise<unknown>,
    waited: boolean,
    stop: AbortSignal,
    cancel?: AbortSignal,
  ): Promise<string> {
    const { core } = this;
    const queuedAt = core.clock.now();
    await turn;
    if (waited && stop.aborted) throw await this.gaveUp(intent);
    for (;;) {
      try {
        return (await core.operations.start(intent.id, {}, cancel, { queuedAt })).id;
      } catch (error) {
        if (!isBusy(error)) throw error;
      }
      await this.whileBusy(intent, stop);
      if (stop.aborted) throw await this.gaveUp(intent);
    }
  }

  /** The holder is driven meanwhile, since its own process may have died. */
  private async whileBusy(intent: IntentRecord, stop: AbortSignal): Promise<void> {
    const { core } = this;
    while (!stop.aborted) {
      const holder = await core.store.transact(async (tx) => {
        if ((await isRejected(tx, intent.id)) || (await startedBy(tx, intent))) return undefined;
        const holders = await holdersOf(tx, intent);
        const refusals = await busyRefusals(core, tx, intent.action, holders);
        return refusals.every(({ retryable }) => retryable) ? holders[0] : undefined;
      });
      if (!holder) return;
      const drive = core.configuration.handOff ? null : await core.operations.drive(holder.operationId);
      await Promise.race([setTimeout(POLL_MS), ...(drive ? [drive.rested] : [])]);
    }
  }

  private async gaveUp(intent: IntentRecord): Promise<EngineError> {
    const { core } = this;
    const busy = await core.store.transact(async (tx) =>
      busyRefusals(core, tx, intent.action, await holdersOf(tx, intent)),
    );
    const message = "The wait ended before its turn came, so it has not started. Execute it again.";
    return refused([...busy, { rule: "NOT_STARTED", limit: "its turn", observed: "queued", message, retryable: true }]);
  }
}
