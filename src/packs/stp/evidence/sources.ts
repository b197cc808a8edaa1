import type { Layer, AddressWithScript, Reading, TxRef } from "../../../../machines/stp/model/evidence.ts";
import type { Limits } from "../../../../machines/stp/model/step.ts";
import type { ChannelWatch } from "../../../../machines/stp/rules/watch.ts";
import type { Depth, Indexer } from "../chain/indexer.ts";
import { messageOf, plainText } from "../../../common/errors.ts";
import { within } from "../../../common/abort.ts";
import { type Endpoint } from "../../../common/http.ts";
import type { Store } from "../../../store/store.ts";
import type { Dialect } from "../wallet/dialect.ts";

/** Everything that evidence is read from. */
export interface Sources {
  /** The wallet that the store belongs to. */
  owner: AddressWithScript;
  wallet: Dialect;
  indexers: Record<Layer, Indexer>;
  coreNode: Endpoint | null;
  store: Store;
  now(): number;
  toWallTime(at: number): number;
  limits: () => Limits;
  /** What the probe has just found, which the read that follows it does not ask again. */
  probed?: TxRef & { depth: Depth };
  /** Hears of each read that shows a revoked commitment on L1, unpunished. */
  onBreach?: (seen: ChannelWatch) => void;
}

/** Turns a source's failure into a value. Store errors must not pass through here: they stop the engine. */
export async function reading<T>(read: () => Promise<T>, timeoutMs?: number): Promise<Reading<T>> {
  try {
    return { ok: true, value: await (timeoutMs === undefined ? read() : within(timeoutMs, read())) };
  } catch (error) {
    return { ok: false, error: plainText(messageOf(error)) };
  }
}
