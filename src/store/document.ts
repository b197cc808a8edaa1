import { createHash } from "node:crypto";
import { z } from "zod";
import { EngineError, messageOf } from "../errors.ts";
import type { Store, Table, Transaction } from "./store.ts";

/** A write to a history file. It names its offset, so doing it twice is the same as doing it once. */
const deliverySchema = z.object({ file: z.string(), offset: z.number(), text: z.string() });
export type Delivery = z.infer<typeof deliverySchema>;

export const documentSchema = z.object({
  live: z.record(z.string(), z.record(z.string(), z.unknown())),
  outbox: z.array(deliverySchema),
});
export type Document = z.infer<typeof documentSchema>;

/** Where a document and its history files are kept. */
export interface Medium extends Pick<Store, "lease" | "close"> {
  name: string;
  exclusively<T>(work: () => Promise<T>): Promise<T>;
  /** The document, with its outbox delivered. */
  load(): Document;
  /** Saves the document atomically, then delivers its outbox. */
  save(document: Document): void;
  read(file: string): string | undefined;
  size(file: string): number;
  /** Whether something other than the store has cut the file in mid-line. */
  torn?(file: string): boolean;
}

export const damaged = (where: string, cause: string): EngineError =>
  new EngineError(
    "error",
    `The store at ${where} is damaged (${cause}). The engine has stopped and sends nothing. ` +
      "Restore it from a backup. Do not delete it: it may record a transfer that is still under way.",
  );

const RECORD_FORMAT = "stp.record/v1";
export const recordSchema = z.object({ format: z.literal(RECORD_FORMAT), value: z.unknown() });

/** File systems allow 255 bytes, and an outbox that names a longer file could never be delivered. */
const FILE_NAME_MAX = 120;

/** Keys come from outside, so they are spelled out in a form that is safe and distinct on every file system. */
export function fileName(key: string): string {
  const name = key.replace(/[^a-z0-9_-]/g, (char) => `%${char.charCodeAt(0).toString(16)}.`);
  return name.length <= FILE_NAME_MAX ? name : `~${createHash("sha256").update(name).digest("hex")}`;
}

/** Assigning to `__proto__` stores nothing, so that key is escaped, and so is any that looks escaped. */
const rowName = (key: string): string => (/^~*__proto__$/.test(key) ? `~${key}` : key);
export const keyOfRow = (row: string): string => (/^~+__proto__$/.test(row) ? row.slice(1) : row);
const recordFile = (name: string, key: string): string => `history/${name}/${fileName(key)}.json`;
const logFile = (name: string): string => `${name}.jsonl`;

function openTransaction(medium: Medium, live: Document["live"]): { tx: Transaction; outbox: () => Delivery[] | null } {
  const pending = new Map<string, Delivery>();
  let changed = false;
  const decode = <T>(what: string, parse: () => T): Promise<T> => {
    try {
      return Promise.resolve(parse());
    } catch (error) {
      return Promise.reject(damaged(medium.name, `${what}: ${messageOf(error)}`));
    }
  };
  const rows = ({ name }: Table<unknown>): Record<string, unknown> => (live[name] ??= {});
  const has = (table: Table<unknown>, key: string): boolean => Object.hasOwn(rows(table), rowName(key));

  const tx: Transaction = {
    get: (table, key) =>
      decode(table.name, () => (has(table, key) ? table.schema.parse(rows(table)[rowName(key)]) : undefined)),
    list: (table) => decode(table.name, () => Object.values(rows(table)).map((row) => table.schema.parse(row))),
    put(table, key, value) {
      rows(table)[rowName(key)] = value;
      changed = true;
    },
    delete(table, key) {
      changed ||= has(table, key);
      Reflect.deleteProperty(rows(table), rowName(key));
    },
    recall(table, key) {
      const file = recordFile(table.name, key);
      const text = pending.get(file)?.text ?? medium.read(file);
      return decode(file, () =>
        text === undefined ? undefined : table.schema.parse(recordSchema.parse(JSON.parse(text)).value),
      );
    },
    archive(table, key, value) {
      const file = recordFile(table.name, key);
      pending.set(file, { file, offset: 0, text: JSON.stringify({ format: RECORD_FORMAT, value }) });
    },
    readLog(log) {
      const file = logFile(log.name);
      const lines = ((medium.read(file) ?? "") + (pending.get(file)?.text ?? "")).split("\n").filter(Boolean);
      return decode(file, () => lines.map((line) => log.schema.parse(JSON.parse(line))));
    },
    append(log, entry) {
      const file = logFile(log.name);
      const { offset, text } = pending.get(file) ?? {
        offset: medium.size(file),
        text: medium.torn?.(file) ? "\n" : "",
      };
      pending.set(file, { file, offset, text: `${text}${JSON.stringify(entry)}\n` });
    },
  };
  return { tx, outbox: () => (changed || pending.size > 0 ? [...pending.values()] : null) };
}

/** A store whose live state is one document. History leaves through the document's outbox, so one write commits all. */
export function documentStore(medium: Medium): Store {
  let queue: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;
  let delivered = false;

  /** A delivered outbox that stayed would quietly undo, and so hide, a later edit to the history. */
  async function emptyOutbox(): Promise<void> {
    if (delivered)
      await medium.exclusively(() => Promise.resolve(medium.save({ live: medium.load().live, outbox: [] })));
  }

  return {
    transact(work) {
      // The lock's descriptor may by now belong to another file.
      if (closing) return Promise.reject(new EngineError("error", `The store at ${medium.name} is closed.`));
      const result = queue.then(() =>
        medium.exclusively(async () => {
          const { live } = medium.load();
          const transaction = openTransaction(medium, live);
          const value = await work(transaction.tx);
          const outbox = transaction.outbox();
          if (outbox) medium.save({ live, outbox });
          delivered = outbox ? outbox.length > 0 : delivered;
          return value;
        }),
      );
      queue = result.catch(() => undefined);
      return result;
    },
    async lease(name) {
      const lease = await medium.lease(`${fileName(name)}.lease`);
      let released: Promise<void> | undefined;
      // A second release would end someone else's lease.
      return lease && { release: (forGood) => (released ??= lease.release(forGood)) };
    },
    close: () =>
      (closing ??= queue
        .then(emptyOutbox)
        .catch(() => undefined)
        .then(() => medium.close())),
  };
}
