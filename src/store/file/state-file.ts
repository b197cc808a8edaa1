import { join } from "node:path";
import type { SyncAdapter } from "lowdb";
import { z } from "zod";
import { EngineError } from "../../common/errors.ts";
import { damaged, type Live } from "../document.ts";
import { readIfPresent, replaceAtomically, stampOf } from "./files.ts";
import { checksumOf } from "./journal.ts";

const FORMAT = "stp.store/v2";
/** The same document, in a directory with no compressed file and no unsynced commit. */
const FORMAT_1 = "stp.store/v1";
/** The same document, in a directory that has been moved into a database. */
const MOVED = "stp.moved/v1";
const moveSchema = z.object({ id: z.uuid(), destination: z.string() });
export type DirectoryMove = z.infer<typeof moveSchema>;
const fileSchema = z.object({
  format: z.string(),
  checksum: z.string(),
  document: z.unknown(),
  move: moveSchema.optional(),
});
/** Rows are pairs, since a key may be any text, `__proto__` included. */
const documentSchema = z.object({
  generation: z.int(),
  live: z.record(z.string(), z.array(z.tuple([z.string(), z.unknown()]))),
});

export interface Document {
  /** Counts the writes of the document, so that the journal can say which one it follows. */
  generation: number;
  live: Live;
}

/** lowdb's own adapters never sync, and read a missing file as an empty one. */
export class StateFile implements SyncAdapter<Document> {
  readonly path: string;
  /** Whether it was in the earlier format when it was last read or written. */
  isOutdated = false;

  constructor(private readonly dir: string) {
    this.path = join(dir, "state.json");
  }

  stamp(): string {
    return stampOf(this.path);
  }

  read(): Document {
    const { move, ...document } = this.readEvenIfMoved();
    if (!move) return document;
    throw new EngineError("not_configured", `The state in ${this.dir} was moved to a database. Set STP_DATABASE_URL.`);
  }

  readEvenIfMoved(): Document & { move: DirectoryMove | undefined } {
    const text = readIfPresent(this.path);
    if (text === undefined) throw damaged(this.dir, "state.json is gone");
    let file: z.infer<typeof fileSchema>;
    try {
      file = fileSchema.parse(JSON.parse(text));
    } catch {
      throw damaged(this.dir, "state.json is cut short or is not a store");
    }
    this.isOutdated = file.format === FORMAT_1;
    if (!(file.move ? [MOVED] : [FORMAT, FORMAT_1]).includes(file.format)) {
      throw new EngineError("error", `${this.path} is not ${FORMAT}; a newer release may have written it. Upgrade.`);
    }
    if (checksumOf(JSON.stringify(file.document ?? null)) !== file.checksum)
      throw damaged(this.dir, "state.json does not match its checksum");
    const { generation, live } = documentSchema.parse(file.document);
    const tables = Object.entries(live).map(
      ([name, rows]) => [name, new Map(rows.map(([key, row]) => [key, JSON.stringify(row)]))] as const,
    );
    return { generation, live: new Map(tables), move: file.move };
  }

  write({ generation, live }: Document, move?: DirectoryMove): void {
    const tables = [...live].map(
      ([name, rows]) => [name, [...rows].map(([key, row]) => [key, JSON.parse(row) as unknown])] as const,
    );
    const text = JSON.stringify({ generation, live: Object.fromEntries(tables) });
    const head = move ? `"format":"${MOVED}","move":${JSON.stringify(move)}` : `"format":"${FORMAT}"`;
    replaceAtomically(this.path, `{${head},"checksum":"${checksumOf(text)}","document":${text}}\n`);
    this.isOutdated = false;
  }
}
