import { createHash } from "node:crypto";
import { z } from "zod";
import { parseOften } from "../common/compiled.ts";
import { EngineError, messageOf } from "../common/errors.ts";
import { fromJson, toJson } from "../common/json.ts";
import { storedForm, type Store, type Table, type Transaction } from "./store.ts";

/** A write to a history file. It names its offset, so doing it twice is the same as doing it once. */
const fileWriteSchema = z.object({
  file: z.string(),
  offset: z.number(),
  text: z.string(),
  /** The text is the whole file, and is worth compressing. */
  compress: z.literal(true).optional(),
});
export type FileWrite = z.infer<typeof fileWriteSchema>;

/** No record or log is empty, so a write of no text stands for deleting the file. */
export const isDeletion = ({ text }: FileWrite): boolean => text === "";

export const commitSchema = z.object({
  /** A table, a key, and the row as JSON or, if it is deleted, `null`. */
  rows: z.array(z.tuple([z.string(), z.string(), z.string().nullable()])),
  outbox: z.array(fileWriteSchema),
});
export type Commit = z.infer<typeof commitSchema>;

/** Each row as JSON, by table and key. */
export type Live = Map<string, Map<string, string>>;

export function applyRows(live: Live, rows: Commit["rows"]): void {
  for (const [name, key, text] of rows) {
    const table = live.get(name) ?? new Map<string, string>();
    if (text === null) table.delete(key);
    else live.set(name, table.set(key, text));
  }
}

/** Where the live state and the history files are kept. */
export interface Backend extends Pick<Store, "lease" | "isLeased" | "close"> {
  name: string;
  exclusively<T>(work: () => Promise<T>): Promise<T>;
  /** The live state. From here on, `read` and `endOf` include every outbox. */
  load(): Live;
  /** Lands a commit in one write. With `sync`, that and every earlier commit are then durable. */
  save(commit: Commit, sync: boolean): void;
  /** Makes every commit durable, if the disk lets it. A backend without it does so in each `save`. */
  sync?(): void;
  read(file: string): string | undefined;
  /** Where the next entry of a log goes. `torn` when something other than the store has cut it in mid-line. */
  endOf(file: string): { size: number; torn: boolean };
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

const recordFile = (name: string, key: string): string => `history/${name}/${fileName(key)}.json`;
const leaseFile = (name: string): string => `${fileName(name)}.lease`;
const logFile = (name: string): string => `${name}.jsonl`;

/** A smaller file takes one block of the disk whatever its size. */
const COMPRESSED_FROM = 4096;

/** The longest that a commit stays unsynced. An operation's reads and steps within it share one sync. */
const SYNC_DELAY_MS = 50;

interface OpenTransaction {
  tx: Transaction;
  commit: () => Commit;
  isDeferred: () => boolean;
}

function openTransaction(backend: Backend, live: Live): OpenTransaction {
  let isDeferred = false;
  const pending = new Map<string, FileWrite>();
  const changed: Live = new Map();
  const decode = <T>(what: string, parse: () => T): Promise<T> => {
    try {
      return Promise.resolve(parse());
    } catch (error) {
      return Promise.reject(damaged(backend.name, `${what}: ${messageOf(error)}`));
    }
  };
  const rows = ({ name }: Table<unknown>): Map<string, string> | undefined => changed.get(name) ?? live.get(name);
  function draft({ name }: Table<unknown>): Map<string, string> {
    const table = changed.get(name) ?? new Map(live.get(name));
    changed.set(name, table);
    return table;
  }
  const parse = <T>({ schema }: Table<T>, text: string): T => parseOften(schema, fromJson(text));
  const replace = (file: string, text: string): void =>
    void pending.set(file, { file, offset: 0, text, ...(text.length >= COMPRESSED_FROM && { compress: true }) });
  const remove = (file: string): void => replace(file, "");
  function textOfLog(file: string): string {
    const own = pending.get(file);
    return own?.offset === 0 ? own.text : (backend.read(file) ?? "") + (own?.text ?? "");
  }

  const tx: Transaction = {
    get(table, key) {
      const text = rows(table)?.get(key);
      return decode(table.name, () => (text === undefined ? undefined : parse(table, text)));
    },
    list: (table) => decode(table.name, () => [...(rows(table)?.values() ?? [])].map((text) => parse(table, text))),
    put: (table, key, value) => void draft(table).set(key, toJson(storedForm(table, value))),
    delete: (table, key) => void draft(table).delete(key),
    getArchived(table, key) {
      const file = recordFile(table.name, key);
      const own = pending.get(file);
      const text = own && isDeletion(own) ? undefined : (own?.text ?? backend.read(file));
      return decode(file, () =>
        text === undefined ? undefined : parseOften(table.schema, parseOften(recordSchema, fromJson(text)).value),
      );
    },
    archive: (table, key, value) =>
      replace(recordFile(table.name, key), toJson({ format: RECORD_FORMAT, value: storedForm(table, value) })),
    deleteArchived: (table, key) => remove(recordFile(table.name, key)),
    deleteLog: (log) => remove(logFile(log.name)),
    readLog(log) {
      const file = logFile(log.name);
      const lines = textOfLog(file).split("\n").filter(Boolean);
      return decode(file, () => lines.map((line) => parse(log, line)));
    },
    closeLog(log) {
      const text = textOfLog(logFile(log.name));
      if (text.length >= COMPRESSED_FROM) replace(logFile(log.name), text);
    },
    deferSync: () => void (isDeferred = true),
    append(log, entry) {
      const file = logFile(log.name);
      const end = pending.has(file) ? null : backend.endOf(file);
      const { offset, text } = pending.get(file) ?? { offset: end?.size ?? 0, text: end?.torn ? "\n" : "" };
      pending.set(file, { file, offset, text: `${text}${toJson(storedForm(log, entry))}\n` });
    },
  };
  const differences = ([name, table]: [string, Map<string, string>]): Commit["rows"] =>
    [...new Set([...table.keys(), ...(live.get(name)?.keys() ?? [])])]
      .filter((key) => table.get(key) !== live.get(name)?.get(key))
      .map((key) => [name, key, table.get(key) ?? null]);
  const commit = (): Commit => ({ rows: [...changed].flatMap(differences), outbox: [...pending.values()] });
  return { tx, commit, isDeferred: () => isDeferred };
}

/** A store whose live state is one document. History leaves through each commit's outbox, so one write commits all. */
export function documentStore(backend: Backend): Store {
  let queue: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;
  let syncTimer: NodeJS.Timeout | undefined;

  function cancelSync(): void {
    clearTimeout(syncTimer);
    syncTimer = undefined;
  }
  function syncSoon(): void {
    // What fails here also fails the next ordinary commit, which has a caller to tell.
    const sync = (): void => void store.transact(() => undefined).catch(cancelSync);
    if (backend.sync) syncTimer ??= setTimeout(sync, SYNC_DELAY_MS).unref();
  }
  function finish({ commit, isDeferred }: OpenTransaction): void {
    const made = commit();
    const wrote = made.rows.length + made.outbox.length > 0;
    if (wrote) backend.save(made, !isDeferred());
    else if (!isDeferred()) backend.sync?.();
    if (!isDeferred()) cancelSync();
    else if (wrote) syncSoon();
  }

  const store: Store = {
    transact(work) {
      // The lock's descriptor may by now belong to another file.
      if (closing) return Promise.reject(new EngineError("error", `The store at ${backend.name} is closed.`));
      const result = queue.then(() =>
        backend.exclusively(async () => {
          const transaction = openTransaction(backend, backend.load());
          const value = await work(transaction.tx);
          finish(transaction);
          return value;
        }),
      );
      queue = result.catch(() => undefined);
      return result;
    },
    async lease(name) {
      const lease = await backend.lease(leaseFile(name));
      let released: Promise<void> | undefined;
      // A second release would end someone else's lease.
      return lease && { release: (forGood) => (released ??= lease.release(forGood)) };
    },
    isLeased: (name) => backend.isLeased(leaseFile(name)),
    close: () => (closing ??= queue.then(cancelSync).then(() => backend.close())),
  };
  return store;
}
