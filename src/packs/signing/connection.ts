import { setTimeout } from "node:timers/promises";
import { within } from "../../common/abort.ts";
import { EngineError, messageOf, plainText } from "../../common/errors.ts";
import type { PackHost } from "../../core/pack.ts";
import { intentTtlOf } from "../../core/policy/schema.ts";
import { isoDate } from "../../runtime/clock.ts";
import type { SigningPolicyKeys } from "./policy.ts";

export type SigningHost = PackHost<SigningPolicyKeys>;

const LEASE_POLL_MS = 15;

/** What the context of each pack that signs has, whatever its chains. */
export class SigningConnection {
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor(readonly host: SigningHost) {}

  now(): string {
    return isoDate(this.host.clock, this.host.clock.now());
  }

  /** A signature that takes longer than an intent lasts is dropped, since what was checked is stale by then. */
  protected awaitSignature<T>(signing: () => Promise<T>): Promise<T> {
    return within(intentTtlOf(this.host.policy(), false) * 1000, Promise.resolve().then(signing)).catch(
      (error: unknown) => {
        // viem's errors go on to list the whole request.
        const [cause = ""] = messageOf(error).split("\n");
        const code = error instanceof EngineError ? error.code : "error";
        throw new EngineError(code, `The signer did not sign (${plainText(cause).replace(/\.$/, "")}).`);
      },
    );
  }

  /** Runs `work` while no other process or operation is in a turn of the same name. */
  inTurn<T>(name: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const leased = async (): Promise<T> => {
      for (;;) {
        signal.throwIfAborted();
        const lease = await this.host.store.lease(name);
        if (lease) return work().finally(() => lease.release());
        await setTimeout(LEASE_POLL_MS);
      }
    };
    const turn = (this.turns.get(name) ?? Promise.resolve()).then(leased, leased);
    this.turns.set(name, turn);
    return turn;
  }
}
