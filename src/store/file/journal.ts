import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { commitSchema, damaged, type Commit } from "../document.ts";
import { openPrivate, readRange, syncDirectory, writeAt } from "./files.ts";

export const JOURNAL = "state.journal";
const FORMAT = "stp.journal/v1";
const entrySchema = commitSchema.extend({
  format: z.literal(FORMAT),
  generation: z.int(),
  /** How much of the journal had been synced when this was written. Without it, all that comes before. */
  synced: z.int().optional(),
});

export const checksumOf = (text: string): string => createHash("sha256").update(text).digest("hex");
const CHECKSUM_LENGTH = 64;
const MARK_LENGTH = 32;

function entryIn(line: string): z.infer<typeof entrySchema> | null {
  const text = line.slice(CHECKSUM_LENGTH);
  return checksumOf(text) === line.slice(0, CHECKSUM_LENGTH) ? entrySchema.parse(JSON.parse(text)) : null;
}

/**
 * The commits since the document was last written, a line each. One sync makes them all durable, where replacing the
 * document and delivering its history takes five or more. The caller holds the store's lock.
 */
export class Journal {
  /** How much of the file has been read or written here. */
  length = 0;
  /** The lines at its end that are not known to be synced. */
  private unsynced = "";
  /** Whether they were read from the file, so that their writer may have died, or seen their sync fail. */
  private isUnsyncedForeign = false;
  private readonly fd: number;

  /** `markFd` is a file that notes how long the journal was at its last sync, which tells a cut from a torn write. */
  constructor(
    private readonly dir: string,
    private readonly markFd: number,
  ) {
    this.fd = openPrivate(join(dir, JOURNAL));
  }

  get isSynced(): boolean {
    return this.unsynced === "";
  }

  /** The commits that others have made since the last call. */
  readOn(generation: number): Commit[] {
    const { size, nlink } = fs.fstatSync(this.fd);
    if (nlink === 0 || size < this.length) throw damaged(this.dir, `${JOURNAL} is gone or cut short`);
    if (size === this.length && size > 0) return [];
    const commits: Commit[] = [];
    const lines = readRange(this.fd, this.length, size).toString().split("\n").slice(0, -1);
    let length = this.length;
    for (const [index, line] of lines.entries()) {
      const entry = entryIn(line);
      if (!entry) {
        // A power cut can tear any line that was not synced, and nothing was done on the strength of those.
        const later = lines.slice(index + 1).map(entryIn);
        if (!later.some((it) => it?.generation === generation && (it.synced ?? Infinity) > length)) break;
        throw damaged(this.dir, `${JOURNAL} does not match its checksums`);
      }
      if (entry.generation > generation) throw damaged(this.dir, `state.json is older than ${JOURNAL}`);
      // The document was written, and its writer died before it emptied the journal.
      if (entry.generation < generation) {
        syncDirectory(this.dir);
        break;
      }
      commits.push(entry);
      length += Buffer.byteLength(line) + 1;
    }
    const [marked, synced = 0] = this.mark();
    if (marked === generation && length < synced) throw damaged(this.dir, `${JOURNAL} has lost its end`);
    if (length < size) fs.ftruncateSync(this.fd, length);
    const durable = Math.max(this.syncedLength(), marked === generation ? synced : 0);
    this.unsynced = readRange(this.fd, durable, length).toString();
    this.isUnsyncedForeign = !this.isSynced;
    this.length = length;
    return commits;
  }

  append(generation: number, commit: Commit, sync: boolean): void {
    const text = JSON.stringify({ format: FORMAT, generation, synced: this.syncedLength(), ...commit });
    const line = `${checksumOf(text)}${text}\n`;
    const length = this.length + writeAt(this.fd, this.length, line);
    if (sync) {
      this.syncUpTo(generation, length);
      return;
    }
    this.length = length;
    this.unsynced += line;
  }

  sync(generation: number): void {
    if (!this.isSynced) this.syncUpTo(generation, this.length);
  }

  /** The generation that was last noted. A file's stamp alone could miss two quick writes of the document. */
  noted(): number {
    return this.mark()[0] ?? 0;
  }

  empty(generation: number): void {
    fs.ftruncateSync(this.fd, (this.length = 0));
    this.unsynced = "";
    this.note(generation);
  }

  close(): void {
    fs.closeSync(this.fd);
  }

  private syncedLength(): number {
    return this.length - Buffer.byteLength(this.unsynced);
  }

  private syncUpTo(generation: number, length: number): void {
    // After a sync has failed, the next can succeed without the lines having reached the disk, unless they are written again.
    const rewrite = (): number => writeAt(this.fd, this.syncedLength(), this.unsynced);
    try {
      if (this.isUnsyncedForeign) rewrite();
      fs.fdatasyncSync(this.fd);
    } catch (error) {
      // A new commit is taken back. Those before it have landed, and others may have read them.
      fs.ftruncateSync(this.fd, this.length);
      rewrite();
      throw error;
    }
    this.length = length;
    this.unsynced = "";
    this.isUnsyncedForeign = false;
    try {
      this.note(generation);
    } catch {
      // The commits are durable, and a mark that is behind only costs the next reader a sync.
    }
  }

  private mark(): number[] {
    return readRange(this.markFd, 0, MARK_LENGTH).toString().split(" ").map(Number);
  }

  private note(generation: number): void {
    writeAt(this.markFd, 0, `${generation} ${this.length} `.padEnd(MARK_LENGTH));
  }
}
