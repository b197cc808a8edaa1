import type { Clock } from "../runtime/clock.ts";
import type { PriceSource } from "./configuration.ts";
import type { EventType } from "./events/outbox.ts";
import type { OperationReader } from "./operation-status.ts";
import type { Pack } from "./pack.ts";
import type { ResolvedPolicy } from "./policy/evaluate.ts";
import type { Registry } from "./registry.ts";

/** What `prepare`, the policy and the receipts work with. */
export interface EngineCore extends OperationReader {
  /** The packs and their actions. */
  registry: Registry;
  clock: Clock;
  prices?: PriceSource;
  policy: () => ResolvedPolicy;
  /** A pack's connected clients, as its `connect` gave them. */
  contextOf: (pack: Pack) => Promise<unknown>;
  /** Tells the engine's listeners of an event whose transaction has landed, and has the webhook deliver it. */
  announce: (event: EventType, value: unknown) => void;
}

export const chainsOf = ({ chains }: Pack, { policy }: Pick<EngineCore, "policy">): string[] =>
  typeof chains === "function" ? chains(policy().file) : chains;
