import { untilAborted } from "../common/abort.ts";
import { messageOf, plainText, redactingErrors } from "../common/errors.ts";
import type { Effect } from "../runtime/driver.ts";
import { sendRefusals } from "./admission.ts";
import type { EngineCore } from "./core.ts";
import type { IdempotentEffect, Pack, ReadEffect, SendEffect, SendOutcome } from "./pack.ts";

const repeatable = (core: EngineCore, pack: Pack, effect: ReadEffect | IdempotentEffect): Effect => ({
  once: false,
  onlyReads: effect.kind === "read",
  async run(input, signal, operationId) {
    const reading = core
      .contextOf(pack)
      .then((context) => redactingErrors(() => effect.run(input as never, context, { operationId, signal })));
    if (effect.kind === "idempotent" || effect.awaitedOnClose) return reading;
    // A read that ignores its signal and hangs must not keep its operation from being closed or abandoned.
    const output = await untilAborted([signal], (_stop, aborted) => Promise.race([reading, aborted]));
    signal.throwIfAborted();
    return output;
  },
});

/**
 * Checks the policy just before each send. It may have changed, or a lock may have been taken over, since the machine
 * decided to send.
 */
const send = (core: EngineCore, pack: Pack, effect: SendEffect): Effect => ({
  once: true,
  async run(input, signal, operationId) {
    const context = await core.contextOf(pack);
    const refusals = await sendRefusals(core, operationId);
    if (refusals.length > 0)
      return effect.refused?.(refusals, context) ?? ({ refused: refusals } satisfies SendOutcome);
    // The machine may have left the sending state while the policy was checked. It would then never get this send's
    // result, so nothing is sent.
    signal.throwIfAborted();
    const sending = (): Promise<unknown> =>
      redactingErrors(() => effect.run(input as never, context, { operationId, signal }));
    if (effect.refused) return sending();
    return sending().then(
      (result): SendOutcome => ({ result }),
      (error: unknown): SendOutcome => ({ unknown: plainText(messageOf(error)) }),
    );
  },
});

/** A pack's effects as the runtime runs them. An effect is repeated only if its kind says that it may be. */
export const effectsOf = (core: EngineCore, pack: Pack): Record<string, Effect> =>
  Object.fromEntries(
    Object.entries(pack.effects ?? {}).map(([name, effect]) => [
      name,
      effect.kind === "read" || effect.kind === "idempotent"
        ? repeatable(core, pack, effect)
        : send(core, pack, effect),
    ]),
  );
