import { parseOften } from "../../common/compiled.ts";
import { messageOf } from "../../common/errors.ts";
import { damaged, fileName } from "../document.ts";
import { fromJson, toJson } from "../../common/json.ts";
import { storedForm, type Table, type Transaction } from "../store.ts";

/** A wallet's live records as JSON, by table and key. */
export type Live = ReadonlyMap<string, ReadonlyMap<string, string>>;

export interface Write {
  kind: "put" | "delete" | "archive" | "append" | "delete_archived" | "delete_log";
  name: string;
  key: string;
  text: string;
}

/** What is too large to keep in memory. */
export interface History {
  archived(name: string, key: string): Promise<string | null>;
  log(name: string): Promise<string[]>;
}

/**
 * One run of a transaction's work, whose writes wait in memory. Keys are spelled as the embedded store's file names
 * are: that suits any key to a text column, and lets a directory be imported although long names are only hashes.
 */
export class TransactionBuffer {
  private readonly tables = new Map<string, Map<string, string>>();
  private readonly history: Write[] = [];

  constructor(
    private readonly where: string,
    private readonly base: Live,
    private readonly stored: History,
  ) {}

  readonly tx: Transaction = {
    get: (table, key) => Promise.resolve().then(this.reader(table, key)),
    list: (table) => {
      const texts = [...this.rows(table.name).values()];
      return Promise.resolve().then(() => texts.map((text) => this.decode(table, text)));
    },
    put: (table, key, value) => void this.rows(table.name).set(fileName(key), toJson(storedForm(table, value))),
    delete: (table, key) => void this.rows(table.name).delete(fileName(key)),
    getArchived: async (table, given) => {
      const key = fileName(given);
      const own = this.pending(table, "archive", "delete_archived").findLast((write) => write.key === key);
      if (own?.kind === "delete_archived") return undefined;
      const text = own?.text ?? (await this.stored.archived(table.name, key));
      return text === null ? undefined : this.decode(table, text);
    },
    archive: (table, key, value) =>
      void this.history.push({
        kind: "archive",
        name: table.name,
        key: fileName(key),
        text: toJson(storedForm(table, value)),
      }),
    deleteArchived: ({ name }, key) =>
      void this.history.push({ kind: "delete_archived", name, key: fileName(key), text: "" }),
    deleteLog: ({ name }) => void this.history.push({ kind: "delete_log", name, key: "", text: "" }),
    // PostgreSQL compresses large values by itself.
    closeLog: () => undefined,
    // Each commit builds on the last that was acknowledged, so none may be acknowledged and then lost.
    deferSync: () => undefined,
    readLog: async (log) => {
      if (this.pending(log, "delete_log").length > 0) return [];
      const own = this.pending(log, "append").map(({ text }) => text);
      return [...(await this.stored.log(log.name)), ...own].map((text) => this.decode(log, text));
    },
    append: (log, entry) =>
      void this.history.push({ kind: "append", name: log.name, key: "", text: toJson(storedForm(log, entry)) }),
  };

  /** The live records as they will be once this commits. */
  live(): Live {
    return new Map([...this.base, ...this.tables]);
  }

  /** A record that is put back unchanged is no write, so such a transaction costs no commit. */
  writes(): Write[] {
    const writes: Write[] = [];
    for (const [name, rows] of this.tables) {
      const before = this.base.get(name);
      for (const key of before?.keys() ?? []) if (!rows.has(key)) writes.push({ kind: "delete", name, key, text: "" });
      for (const [key, text] of rows) if (before?.get(key) !== text) writes.push({ kind: "put", name, key, text });
    }
    return [...writes, ...this.history];
  }

  /** Takes the record as it is now, and decodes it later, so that damage is a rejection. */
  private reader<T>(table: Table<T>, key: string): () => T | undefined {
    const text = this.rows(table.name).get(fileName(key));
    return () => (text === undefined ? undefined : this.decode(table, text));
  }

  private rows(name: string): Map<string, string> {
    const rows = this.tables.get(name) ?? new Map(this.base.get(name));
    this.tables.set(name, rows);
    return rows;
  }

  private pending({ name }: Table<unknown>, ...kinds: Write["kind"][]): Write[] {
    return this.history.filter((write) => kinds.includes(write.kind) && write.name === name);
  }

  private decode<T>({ name, schema }: Table<T>, text: string): T {
    try {
      return parseOften(schema, fromJson(text));
    } catch (error) {
      throw damaged(this.where, `${name}: ${messageOf(error)}`);
    }
  }
}
