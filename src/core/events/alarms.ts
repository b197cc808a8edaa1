import { z } from "zod";
import { isoDate } from "../../runtime/clock.ts";
import { table, type Transaction } from "../../store/store.ts";
import type { EngineCore } from "../core.ts";
import type { Alarm } from "../pack.ts";
import { enqueue, messageOfEvent } from "./outbox.ts";
import type { Webhook } from "./webhook.ts";

const raisedSchema = z.object({
  format: z.literal("stp.alarm/v1"),
  subject: z.string(),
  state: z.string(),
  problems: z.array(z.object({ rule: z.string(), message: z.string() })),
  since: z.string(),
});
export type RaisedAlarm = Omit<z.infer<typeof raisedSchema>, "format">;

/** By subject: what was wrong when it was last looked at. */
const raised = table("alarms", raisedSchema);

export const raisedAlarms = async (tx: Transaction): Promise<RaisedAlarm[]> =>
  (await tx.list(raised)).map(({ format: _format, ...alarm }) => alarm);

/** A problem's words may count blocks down, so only its rule tells a new alarm from the last. */
const identityOf = (alarm: Alarm | null | undefined): string =>
  alarm ? [alarm.state, ...alarm.problems.map(({ rule }) => rule)].join() : "";

/** Turns what packs see at each poll into one `alarm` event for each change. */
export class Alarms {
  private readonly told = new Map<string, string>();

  constructor(
    private readonly core: Pick<EngineCore, "store" | "clock" | "announce">,
    private readonly webhook: Webhook | undefined,
  ) {}

  /** The listeners are told without waiting for the store, which may be what is wrong. */
  set(subject: string, given: Alarm | null): void {
    const [{ store, clock, announce }, identity] = [this.core, identityOf(given)];
    if (this.told.get(subject) === identity) return;
    this.told.set(subject, identity);
    const problems = given?.problems.map(({ rule, message }) => ({ rule, message })) ?? [];
    const alarm = given && { subject, state: given.state, problems, since: isoDate(clock, clock.now()) };
    const message = alarm && messageOfEvent(clock, "alarm", alarm);
    if (alarm) announce("alarm", alarm);
    store
      .transact(async (tx) => {
        if (identityOf(await tx.get(raised, subject)) === identity) return;
        if (alarm) tx.put(raised, subject, { format: "stp.alarm/v1", ...alarm });
        else tx.delete(raised, subject);
        if (message) await enqueue(tx, () => message);
      })
      .then(
        () => this.webhook?.wake(),
        () => message && this.webhook?.sendUnsaved(message),
      );
  }
}
