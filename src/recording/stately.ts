import { setTimeout } from "node:timers/promises";
import { createInspector, type StatelyInspectionEvent } from "@statelyai/inspect";
import type { InspectionEvent, Snapshot } from "xstate";
import { toPlainJson } from "../common/json.ts";
import { inspectWith } from "../runtime/inspection.ts";
import type { Player } from "./player.ts";
import type { Entry } from "./seal.ts";

const SECRET =
  /mnemonic|password|passphrase|secret|seed|private|preimage|revocation_?key|token|api_?key|authorization|^wif$/i;
/** Whatever a person or a wallet wrote could quote a secret, and messages quote the wallet. */
const FREE_TEXT = /^(memo|reason|more|error|message|detail|observed)$/;

export const withoutSecrets = <T>(value: T): T =>
  JSON.parse(
    JSON.stringify(JSON.parse(toPlainJson(value)), (key, inner: unknown) =>
      SECRET.test(key) || (FREE_TEXT.test(key) && typeof inner === "string") ? "[removed]" : inner,
    ),
  ) as T;

/** The library's default of 10 would cut a nested state's transitions out of the definition. */
const DEPTH_MAX = 24;

/**
 * The library would round a snapshot's `bigint` to a float. It also asks a new actor for its snapshot only in a timer,
 * by when a replay has run on.
 */
function frozen(event: InspectionEvent): InspectionEvent {
  const plain = (snapshot: unknown): Snapshot<unknown> => JSON.parse(toPlainJson(snapshot)) as Snapshot<unknown>;
  if (event.type === "@xstate.snapshot") return { ...event, snapshot: plain(event.snapshot) };
  if (event.type !== "@xstate.actor") return event;
  const snapshot = plain(event.actorRef.getSnapshot());
  return { ...event, actorRef: { ...event.actorRef, getSnapshot: () => snapshot } };
}

/** Turns an operation's steps, in order, into the events that Stately's page takes. */
export class StatelyFeed {
  /** How many steps it has been given. */
  position = 0;
  private readonly onInspect: ReturnType<typeof inspectWith>;
  private readonly converted: StatelyInspectionEvent[] = [];
  private readonly times: number[] = [];
  private at = 0;
  private sent = 0;

  constructor(private readonly player: Player) {
    // The library leaves `id` null, where its own types ask for a string.
    const send = (event: StatelyInspectionEvent): void =>
      void this.converted.push({
        ...withoutSecrets(event),
        id: `${event.sessionId}/${++this.sent}`,
        createdAt: String(this.times.shift()),
      });
    const { inspect } = createInspector({ send }, { serializationDepthLimit: DEPTH_MAX });
    this.onInspect = inspectWith((event) => {
      this.times.push(this.at);
      inspect.next?.(frozen(event));
    });
  }

  async take(entries: Entry[]): Promise<StatelyInspectionEvent[]> {
    this.position += entries.length;
    for (const entry of entries) {
      const played = this.player.play(entry);
      if (!played) break;
      this.at = entry.at;
      this.onInspect(played, played.machine);
    }
    // The library converts each event in a timer of its own, and timers fire in order.
    await setTimeout(0);
    return this.converted.splice(0);
  }
}
