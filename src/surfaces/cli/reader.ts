import { openForReading } from "../../packs/stp/config/reader.ts";
import type { Store } from "../../store/store.ts";
import { isPlainStp, optionsOf, type Flags } from "./flags.ts";

/** The store of a command that only reads it. With other packs than STP, only an engine knows where the state is. */
export async function openStore(flags: Flags): Promise<Store> {
  const options = await optionsOf(flags);
  if (isPlainStp(options)) return openForReading(options);
  // An engine that has a webhook delivers the store's waiting events, which is a write.
  const env = { ...(options.env ?? process.env), STP_WEBHOOK_URL: undefined, STP_WEBHOOK_SECRET: undefined };
  const idle = { ...options, env, webhook: undefined, resume: false, watch: false };
  const engine = await (await import("../../engine.ts")).Engine.open(idle);
  return { ...engine.core.store, close: () => engine.close() };
}
