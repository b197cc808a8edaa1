import { createHmac } from "node:crypto";
import { z } from "zod";
import { messageOf, parseOrExplain, plainText } from "../../common/errors.ts";
import type { Store } from "../../store/store.ts";
import { readVariables, variable, type Environment } from "../variables.ts";
import { dequeue, oldest, openOutbox, type Message } from "./outbox.ts";

const TIMEOUT_MS = 15_000;
/** How often the outbox is looked at for events that another process queued. */
const POLL_MS = 5_000;
const RETRY_MS_MAX = 60_000;
/** For how long a closing engine goes on sending. It sees the last request through, and what is left stays queued. */
const FLUSH_MS = 3_000;
const BATCH = 50;
/** These say that the receiver takes nothing now. Any other failure may be about the one event. */
const UNAVAILABLE = [429, 502, 503, 504];

const pauseAfter = (failures: number): number => Math.min(500 * 2 ** failures, RETRY_MS_MAX);

const ADVICE = "must be whsec_ and at least 16 bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)";
const targetSchema = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: "must be an http or https URL" })
    .refine(
      (url) => !URL.canParse(url) || !new URL(url).username,
      "must hold no login, since the signature stands for one",
    ),
  secret: z
    .string()
    .transform((secret) => secret.replace(/^whsec_/, ""))
    .pipe(z.base64(ADVICE).min(22, ADVICE)),
});
type Target = z.infer<typeof targetSchema>;

const variablesSchema = z.object({ STP_WEBHOOK_URL: variable(z.string()), STP_WEBHOOK_SECRET: variable(z.string()) });

/** The webhook that the options or the environment name. */
export function webhookOf({
  webhook,
  env = process.env,
}: {
  webhook?: { url: string; secret: string };
  env?: Environment;
}): Target | undefined {
  const given = webhook ? { STP_WEBHOOK_URL: webhook.url, STP_WEBHOOK_SECRET: webhook.secret } : env;
  const { STP_WEBHOOK_URL: url, STP_WEBHOOK_SECRET: secret } = readVariables(variablesSchema, given);
  const what = webhook ? "The option webhook is not valid" : "STP_WEBHOOK_URL and STP_WEBHOOK_SECRET are not valid";
  return (webhook ?? url) ? parseOrExplain(targetSchema, { url, secret }, "not_configured", what) : undefined;
}

const warn = (why: string): void =>
  process.emitWarning(`The webhook did not take an event (${why}). Its events are kept, and sent again.`);

/** Delivers a store's outbox in the Standard Webhooks form, at least once. It keeps no process alive. */
export class Webhook {
  private readonly closing = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  private rounds: Promise<void> = Promise.resolve();
  private isDue = false;
  private failures = 0;
  /** By id: the events that the receiver has turned down, and when each is tried again. */
  private readonly turnedDown = new Map<string, { count: number; dueAt: number }>();
  /** Alarms that the store would not take, as on a full disk. */
  private readonly unsaved: Message[] = [];

  constructor(
    private readonly target: Target,
    private readonly store: Store,
  ) {}

  /** A store that cannot be written must not keep the engine from watching, and each round tries again. */
  async start(): Promise<void> {
    await this.store.transact(openOutbox).catch(() => undefined);
    this.wake();
  }

  /** While the receiver is failing, a new event waits for the next retry. */
  wake(): void {
    if (this.failures === 0) this.schedule();
  }

  sendUnsaved(message: Message): void {
    this.unsaved.push(message);
    this.schedule();
  }

  async close(): Promise<void> {
    const limit = setTimeout(() => this.closing.abort(), FLUSH_MS);
    this.schedule();
    await this.rounds;
    this.closing.abort();
    clearTimeout(limit);
    clearTimeout(this.timer);
  }

  private schedule(): void {
    if (this.isDue || this.closing.signal.aborted) return;
    this.isDue = true;
    this.rounds = this.rounds.then(async () => {
      this.isDue = false;
      clearTimeout(this.timer);
      await this.round();
      const pauseMs =
        this.failures === 0 ? (this.turnedDown.size > 0 ? pauseAfter(1) : POLL_MS) : pauseAfter(this.failures);
      this.timer = setTimeout(() => this.schedule(), pauseMs).unref();
    });
  }

  private async round(): Promise<void> {
    try {
      while (this.unsaved[0] && (await this.post(this.unsaved[0])) === null) this.unsaved.shift();
      await this.drain();
      this.failures = 0;
    } catch (error) {
      if (this.failures++ === 0) warn(plainText(messageOf(error instanceof Error ? (error.cause ?? error) : error)));
    }
  }

  private async drain(): Promise<void> {
    const { store } = this;
    const next = (): ReturnType<typeof oldest> => store.transact((tx) => openOutbox(tx).then(() => oldest(tx, BATCH)));
    // Another process may have delivered those that were turned down here.
    if ((await next()).batch.length === 0) {
      this.turnedDown.clear();
      return;
    }
    const lease = await store.lease("webhook");
    if (!lease) return;
    try {
      // One pass: those that are put back come round again, and end it.
      const seen = new Set<string>();
      for (let isMore = true; isMore && !this.closing.signal.aborted;) {
        const { first, batch } = await next();
        const repeat = batch.findIndex(({ id }) => seen.has(id));
        const unseen = repeat < 0 ? batch : batch.slice(0, repeat);
        for (const { id } of unseen) seen.add(id);
        isMore = unseen.length > 0 && (await this.deliver(first, unseen));
      }
    } finally {
      await lease.release();
    }
  }

  /** An event that is turned down goes to the back, so that it holds up no other. `false` when the outbox has only such. */
  private async deliver(first: number, batch: Message[]): Promise<boolean> {
    const isDue = ({ id }: Message): boolean => performance.now() >= (this.turnedDown.get(id)?.dueAt ?? 0);
    if (batch.length < BATCH && !batch.some(isDue)) return false;
    const again: Message[] = [];
    let passed = 0;
    try {
      for (const message of batch) {
        if (this.closing.signal.aborted) break;
        if (!isDue(message) || !(await this.offer(message))) again.push(message);
        passed++;
      }
    } finally {
      if (passed > 0) await this.store.transact((tx) => dequeue(tx, first, passed, again));
    }
    return true;
  }

  private async offer(message: Message): Promise<boolean> {
    const status = await this.post(message);
    if (status !== null && UNAVAILABLE.includes(status)) throw new Error(`HTTP ${status}`);
    const count = (this.turnedDown.get(message.id)?.count ?? 0) + 1;
    if (status !== null && this.turnedDown.size === 0) warn(`HTTP ${status}`);
    if (status === null) this.turnedDown.delete(message.id);
    else this.turnedDown.set(message.id, { count, dueAt: performance.now() + pauseAfter(count) });
    return status === null;
  }

  /** Resolves to `null` when the receiver took it, and otherwise to its status. */
  private async post({ id, body }: Message): Promise<number | null> {
    // A receiver compares this with its own date, and the engine's clock may be a devnet's.
    const timestamp = String(Math.floor(Date.now() / 1000));
    const key = Buffer.from(this.target.secret, "base64");
    const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
    const response = await fetch(this.target.url, {
      ...{ method: "POST", body, signal: AbortSignal.timeout(TIMEOUT_MS), redirect: "manual" },
      headers: {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": `v1,${signature}`,
      },
    });
    await response.body?.cancel();
    return response.ok ? null : response.status;
  }
}
