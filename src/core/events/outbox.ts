import { randomBytes } from "node:crypto";
import { z } from "zod";
import { toPlainJson } from "../../common/json.ts";
import { isoDate, type Clock } from "../../runtime/clock.ts";
import { table, type Transaction } from "../../store/store.ts";

// The events that a webhook has yet to take, in order. Each is written in the transaction of what it tells, so that no
// crash can lose it.

export type EventType = "finished" | "approval_required" | "needs_operator" | "stalled" | "alarm";

const FORMAT = "stp.event/v1";
const messageSchema = z.object({ format: z.literal(FORMAT), id: z.string(), body: z.string() });
export type Message = z.infer<typeof messageSchema>;

/** By number. They are archived, so that a receiver that is down for long does not swell the live state. */
const messages = table("outbox", messageSchema);
/** The numbers of the first message and of the next. From when it exists, every process queues its events. */
const ends = table("outbox_ends", z.object({ format: z.literal("stp.outbox/v1"), first: z.int(), next: z.int() }));
const KEY = "webhook";

export async function openOutbox(tx: Transaction): Promise<void> {
  if (!(await tx.get(ends, KEY))) tx.put(ends, KEY, { format: "stp.outbox/v1", first: 0, next: 0 });
}

export const messageOfEvent = (clock: Clock, type: EventType, data: object): Message => ({
  format: FORMAT,
  id: `msg_${randomBytes(16).toString("hex")}`,
  body: toPlainJson({ type, timestamp: isoDate(clock, clock.now()), data }),
});

export async function enqueue(tx: Transaction, message: () => Message): Promise<void> {
  const row = await tx.get(ends, KEY);
  if (!row) return;
  tx.archive(messages, String(row.next), message());
  tx.put(ends, KEY, { ...row, next: row.next + 1 });
}

export const publish = (tx: Transaction, clock: Clock, type: EventType, data: object): Promise<void> =>
  enqueue(tx, () => messageOfEvent(clock, type, data));

/** Up to `most` of the oldest messages, and the number of the first. */
export async function oldest(tx: Transaction, most: number): Promise<{ first: number; batch: Message[] }> {
  const { first = 0, next = 0 } = (await tx.get(ends, KEY)) ?? {};
  const numbers = Array.from({ length: Math.min(most, next - first) }, (_, at) => String(first + at));
  const found = await Promise.all(numbers.map((number) => tx.getArchived(messages, number)));
  return { first, batch: found.filter((it) => it !== undefined) };
}

/** Takes `count` messages off the front, unless another process has, and puts `again` at the back. */
export async function dequeue(tx: Transaction, first: number, count: number, again: Message[]): Promise<void> {
  const row = await tx.get(ends, KEY);
  if (row?.first !== first) return;
  for (let number = first; number < first + count; number++) tx.deleteArchived(messages, String(number));
  tx.put(ends, KEY, { ...row, first: first + count });
  for (const message of again) await enqueue(tx, () => message);
}
